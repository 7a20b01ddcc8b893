//! Parquet files in a folder, as DuckDB reads them.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use supra_indexer_testkit::supra::samples::DEPOSIT;
use supra_indexer_testkit::supra::{Chain, Node};
use tempfile::TempDir;

use super::{Scene, TO_TIP, python};
use crate::support::{Db, Swaps, index, wait_until};
use crate::values::{deposit, everything};

on_both_databases!(
    duckdb_reads_every_type_and_its_sums_are_the_databases,
    a_repair_replaces_its_own_file_and_keeps_the_rows_that_are_pruned
);

pub(super) struct Lake(TempDir);

impl Lake {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn flag(&self) -> String {
        format!("--parquet-url {}/", self.path().display())
    }

    /// The rows of `sql`, in which `FILES(table)` stands for all files of that table.
    #[track_caller]
    pub fn query(&self, sql: &str) -> Vec<String> {
        let mut parts = sql.split("FILES(");
        let mut sql = parts.next().unwrap().to_owned();
        for (table, rest) in parts.map(|part| part.split_once(')').unwrap()) {
            sql += &format!(
                "read_parquet('{}/{table}/*', union_by_name = true){rest}",
                self.path().display()
            );
        }
        python("query.py", &["duckdb", &sql])
    }

    /// The blocks of each file of deposits, and the number that the file system has for it.
    fn files(&self) -> BTreeMap<(u64, u64), u64> {
        let entries =
            fs::read_dir(self.path().join("deposit")).into_iter().flatten().map(Result::unwrap);
        let describe = |entry: fs::DirEntry| {
            let name = entry.file_name().into_string().unwrap();
            let (first, last) = name.strip_suffix(".parquet").unwrap().split_once('-').unwrap();
            ((first.parse().unwrap(), last.parse().unwrap()), entry.metadata().unwrap().ino())
        };
        entries.map(describe).collect()
    }

    fn ranges(&self) -> Vec<(u64, u64)> {
        self.files().into_keys().collect()
    }

    #[track_caller]
    fn check_deposits(&self, amounts: impl Iterator<Item = u64>) {
        let expected = Vec::from_iter(amounts.map(|amount| amount.to_string()));
        assert_eq!(self.query("SELECT amount FROM FILES(deposit) ORDER BY block_height"), expected);
    }
}

/// Two rows with the largest value of each type, and one with small values.
pub(super) fn chain_of_everything() -> Chain {
    let chain = Chain::new();
    let mut small = everything();
    for wide in ["large", "larger", "largest"] {
        small[wide] = "7".into();
    }
    small["maybe"] = serde_json::json!({ "vec": ["5"] });
    for data in [everything(), everything(), small] {
        chain.push_events(&[("0xa::types::Everything", data)]);
    }
    chain
}

/// The sums of `large`, `larger` and `largest` in that chain.
pub(super) const WIDE_SUMS: [&str; 3] = [
    "36893488147419103237",
    "680564733841876926926749214863536422917",
    "231584178474632390847141970017375815706539969331281128078915168015826259279877",
];

fn duckdb_reads_every_type_and_its_sums_are_the_databases(db: &Db) {
    let (chain, lake) = (chain_of_everything(), Lake::new());
    index(
        &Node::start(&chain),
        db,
        &format!("--events everything --parquet-file-rows 2 {}", lake.flag()),
    )
    .succeeded();

    let sums = "SELECT count(*), sum(large), sum(larger::BIGNUM), sum(largest::BIGNUM) FROM FILES(everything)";
    assert_eq!(lake.query(sums), [format!("3 {}", WIDE_SUMS.join(" "))]);
    let sum = if db.is_postgres() { "sum" } else { "exact_sum" };
    // SQLite's exact sum ends at 256 bits.
    let stored = db.value(&format!("{sum}(large), {sum}(larger)"), "everything");
    assert_eq!(
        Vec::from_iter(stored.split(' ').map(|sum| sum.trim_start_matches('0'))),
        WIDE_SUMS[..2]
    );

    let columns = "flag, tiny, small, medium, signed, large, maybe, bytes, text";
    let values = format!(
        "SELECT {columns}, legs->>'$[0].amountIn' FROM FILES(everything) WHERE block_height = 1"
    );
    assert_eq!(
        lake.query(&values),
        [format!(
            "true 255 65535 {} {} {} NULL \\x00\\xFF a\u{fffd}'\"\\é 5",
            u32::MAX,
            i64::MIN,
            u64::MAX
        )]
    );
    assert_eq!(
        lake.query(&format!(
            "SELECT typeof(COLUMNS(*)) FROM (SELECT {columns} FROM FILES(everything)) LIMIT 1"
        )),
        ["BOOLEAN SMALLINT INTEGER BIGINT BIGINT DECIMAL(20,0) DECIMAL(20,0) BLOB VARCHAR"]
    );
}

#[test]
fn a_file_of_several_row_groups_has_each_row_once() {
    let (swaps, db, lake) = (Swaps::new(130_000, |n| n / 100), Db::postgres(), Lake::new());
    index(&Node::start(&swaps.chain), &db, &format!("--events swap {}", lake.flag())).succeeded();
    let totals = "count(*), count(DISTINCT \"timestamp\"), sum(x_in)";
    assert_eq!(
        lake.query(&format!("SELECT {totals} FROM FILES(swap)")),
        [db.value(totals, "swap")]
    );
    let file = lake.path().join("swap/000000000000-000000001299.parquet");
    assert_eq!(
        lake.query(&format!(
            "SELECT num_row_groups FROM parquet_file_metadata('{}')",
            file.display()
        )),
        ["2"]
    );
}

#[test]
fn the_last_rows_are_written_after_the_interval_and_are_not_pruned_before() {
    let (db, lake) = (Db::sqlite(), Lake::new());
    let scene = Scene::new(&db, 25);
    let flags = format!(
        "--events timed_deposit --keep timed_deposit=1blocks --parquet-file-rows 10 {}",
        lake.flag()
    );
    let count_stored = || db.value("count(*)", "timed_deposit");
    let waiting = scene.run("details", &flags);
    db.wait_for("parquet:timed_deposit", 20);
    wait_until("the written rows are pruned", || count_stored() == "5");
    drop(waiting);
    // A run that lacks the sink leaves its rows too.
    scene
        .run("details", &format!("--events timed_deposit --keep timed_deposit=1blocks {TO_TIP}"))
        .finish()
        .succeeded();
    assert_eq!(count_stored(), "5");

    let _running = scene.run("details", &format!("{flags} --parquet-interval 1s"));
    wait_until("all but the last are pruned", || count_stored() == "1");
    let newest = "SELECT count(*), epoch_us(max(block_time)), typeof(max(block_time)) FROM FILES(timed_deposit)";
    assert_eq!(
        lake.query(newest),
        [format!("25 {} TIMESTAMP WITH TIME ZONE", scene.chain.time_of(25).unix_micros())]
    );
}

fn a_repair_replaces_its_own_file_and_keeps_the_rows_that_are_pruned(db: &Db) {
    let (scene, lake) = (Scene::new(db, 0), Lake::new());
    for height in 1..=32 {
        let amount =
            if height % 10 == 8 && height > 10 { format!("{height}?") } else { height.to_string() };
        scene.chain.push_events(&[(DEPOSIT, deposit(amount))]);
    }
    let run = |flags: &str| {
        let all = format!("--events deposit --parquet-file-rows 10 {} {flags}", lake.flag());
        scene.run("", &all).finish().succeeded()
    };
    let repair = |height: u64| {
        db.execute(&format!(
            "UPDATE ingestion_errors SET raw_event = replace(raw_event, '{height}?', '{height}')"
        ));
        scene.run("", "replay").finish();
        run(TO_TIP);
    };
    run(TO_TIP);
    let before = lake.files();
    assert_eq!(lake.ranges(), [(0, 10), (11, 21), (22, 32)]);

    repair(18);
    let is_replaced = lake.files().into_iter().map(|(blocks, inode)| before[&blocks] != inode);
    assert_eq!(Vec::from_iter(is_replaced), [false, true, false]);
    lake.check_deposits((1..=32).filter(|amount| *amount != 28));

    run(&format!("--keep deposit=7blocks {TO_TIP}"));
    assert_eq!(db.value("min(block_height)", "deposit"), "26");
    repair(28);
    lake.check_deposits(1..=32);
    assert_eq!(lake.ranges(), [(0, 10), (11, 21), (22, 32)]);
}

#[test]
fn a_file_from_before_a_column_was_added_is_read_and_replaced_beside_the_new() {
    let (chain, db, lake) = (chain_of_everything(), Db::sqlite(), Lake::new());
    let node = Node::start(&chain);
    let run = |flags: &str| {
        index(&node, &db, &format!("--events everything {} {flags}", lake.flag())).succeeded()
    };
    run("--keep everything=1blocks");
    let old = lake.path().join("everything/000000000000-000000000003.parquet");
    lake.query(&format!(
        "COPY (SELECT * EXCLUDE (maybe_byte) FROM FILES(everything)) TO '{}' (COMPRESSION zstd)",
        old.display()
    ));
    chain.push_events(&[("0xa::types::Everything", everything())]);
    run("");
    let values =
        || lake.query("SELECT maybe_byte, large FROM FILES(everything) ORDER BY block_height");
    let largest = |byte: &str| format!("{byte} {}", u64::MAX);
    assert_eq!(values(), [largest("NULL"), largest("NULL"), "NULL 7".into(), largest("7")]);

    run("rebuild parquet");
    assert_eq!(values(), [largest("NULL"), largest("NULL"), "7 7".into(), largest("7")]);
}

#[test]
fn files_keep_their_blocks_for_a_database_that_has_lost_track_of_them() {
    let (db, lake) = (Db::sqlite(), Lake::new());
    let scene = Scene::new(&db, 30);
    let run = |db: &Db, flags: &str| {
        crate::support::indexer(
            &scene.node.url(),
            db,
            &format!("--events deposit {} {flags}", lake.flag()),
        )
    };
    run(&db, &format!("--first-block 11 --parquet-file-rows 10 {TO_TIP}")).finish().succeeded();
    fs::create_dir_all(lake.path().join("_unfinished/deposit")).unwrap();
    fs::write(lake.path().join("_unfinished/deposit/left#1"), "PAR1").unwrap();

    let other = Db::sqlite();
    run(&other, "--parquet-file-rows 7 --last-block 25").finish().exited(0, &["stays as it is"]);
    lake.check_deposits(1..=30);
    scene.grow(2);
    run(&other, &format!("--parquet-file-rows 7 {TO_TIP}")).finish().succeeded();
    assert_eq!(lake.ranges(), [(0, 7), (8, 10), (11, 20), (21, 30), (31, 32)]);
    lake.check_deposits(1..=32);
    assert!(!lake.path().join("_unfinished/deposit/left#1").exists());

    fs::write(lake.path().join("_chain_id"), "77\n").unwrap();
    let before = lake.files();
    run(&Db::sqlite(), "").wait_for_line("the files there are of chain 77");
    assert_eq!(lake.files(), before);
}

#[test]
fn a_file_that_was_begun_is_finished_with_the_same_blocks() {
    let (db, lake) = (Db::sqlite(), Lake::new());
    let scene = Scene::new(&db, 5);
    let flags = format!("--events deposit --parquet-interval 0s {}", lake.flag());
    let running = scene.run("", &flags);
    db.wait_for("parquet:deposit", 5);
    let blocker = lake.path().join("deposit/000000000006-000000000006.parquet");
    fs::create_dir_all(blocker.join("in the way")).unwrap();
    scene.grow(1);
    running.wait_for_line("cannot write its files");
    drop(running);

    fs::remove_dir_all(blocker).unwrap();
    scene.grow(3);
    scene.run("", &format!("{flags} {TO_TIP}")).finish().succeeded();
    assert!(lake.ranges().ends_with(&[(6, 6), (7, 9)]), "{:?}", lake.ranges());
}

#[test]
fn no_name_claims_blocks_whose_rows_are_gone() {
    let (db, lake) = (Db::sqlite(), Lake::new());
    let scene = Scene::new(&db, 20);
    let flags = format!("--events deposit --parquet-file-rows 10 {}", lake.flag());
    scene.run("", &format!("{flags} --keep deposit=5blocks {TO_TIP}")).finish().succeeded();
    let damaged = lake.path().join("deposit/000000000011-000000000020.parquet");
    fs::write(&damaged, "damaged").unwrap();

    let rebuild = scene.run("", &format!("{flags} rebuild parquet"));
    rebuild.wait_for_line("to go on without them, move that file away");
    fs::remove_file(damaged).unwrap();
    rebuild.finish().succeeded();
    assert_eq!(lake.ranges(), [(0, 10), (16, 20)]);
    scene
        .run("", &format!("{flags} rebuild parquet"))
        .finish()
        .exited(0, &["blocks 11 to 15 are pruned and in no file"]);
}
