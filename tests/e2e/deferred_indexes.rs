//! A new table's indexes are built after its backfill, and are never lost.

use std::time::Duration;

use serde_json::json;
use supra_indexer_testkit::supra::{Chain, Fault, Node, samples};

use crate::support::{Api, Db, Process, index, indexer, program, wait_until};

on_both_databases!(
    they_are_missing_only_during_the_backfill_whatever_ends_it,
    a_migration_finds_them,
    they_stay_for_a_short_backfill_a_projection_or_a_flag,
);

const TIP: u64 = 30_000;
const DEPOSITS: u64 = 600;
const ONLY_DEPOSITS: &str = "--events deposit";

fn node() -> Node {
    let chain = Chain::new();
    chain.compute(samples::DEPOSIT, DEPOSITS, |n| 1 + n * 50, samples::deposit);
    chain.grow_to(TIP);
    Node::start(&chain)
}

/// Makes `node` answer only the first page of a feed.
fn hold_backfill(node: &Node) {
    node.set(|node| {
        node.fail_requests(|request| {
            let is_later =
                request.query.contains_key("start") || request.number("start_height") > Some(0);
            (is_later && request.number("limit") == Some(100)).then_some(Fault::Status(500))
        })
    });
}

fn release_backfill(node: &Node) {
    node.set(|node| node.fail_requests(|_| None));
}

/// The definitions of the indexes of `deposit`, apart from that of its key.
fn indexes(db: &Db) -> Vec<String> {
    match db.is_postgres() {
        true => db.sorted(
            "indexdef",
            "pg_indexes WHERE tablename = 'deposit' AND indexdef NOT LIKE '%UNIQUE%'",
        ),
        false => db.sorted(
            "sql",
            "sqlite_master WHERE type = 'index' AND tbl_name = 'deposit' AND sql NOT NULL",
        ),
    }
}

/// Returns the indexes that the migrations make.
fn migrate(node: &Node, db: &Db) -> Vec<String> {
    indexer(&node.url(), db, "migrate").finish().succeeded();
    let made = indexes(db);
    assert!(made.len() >= 2, "{made:?}");
    made
}

/// Returns once some rows are stored, and the rest are held back.
fn begin_backfill(node: &Node, db: &Db, flags: &str) -> Process {
    hold_backfill(node);
    let process = indexer(&node.url(), db, &format!("{ONLY_DEPOSITS} {flags}"));
    process.wait_for_line("its indexes will be built once it has caught up");
    db.wait_for("deposit", 1);
    process
}

fn start_afresh(db: &Db) {
    db.execute("DELETE FROM deposit; DELETE FROM block_heights");
}

fn they_are_missing_only_during_the_backfill_whatever_ends_it(db: &Db) {
    let node = node();
    migrate(&node, db);
    db.execute("CREATE INDEX by_hand ON deposit (tx_hash)");
    let all = indexes(db);

    let killed = begin_backfill(&node, db, "--listen 0");
    assert!(matches!(&indexes(db)[..], [only] if only.contains("by_hand")));
    let pending = db.status_of("deposit")["pending_indexes"].clone();
    assert_eq!(pending.as_array().map(Vec::len), Some(all.len() - 1));
    let filtered = "/tables/deposit?coin_type=0x1::supra_coin::SupraCoin";
    assert_eq!(Api::of(&killed).get(filtered)["pending_indexes"], pending);
    indexer(&node.url(), db, "status")
        .finish()
        .exited(0, &["`deposit` gets these indexes once it has caught up"]);
    drop(killed);

    let resumed = begin_backfill(&node, db, "--listen 0");
    release_backfill(&node);
    wait_until("the indexes are built", || indexes(db) == all);
    assert_eq!(db.rows("deposit", "amount").len() as u64, DEPOSITS);
    assert_eq!(Api::of(&resumed).get(filtered)["pending_indexes"], json!(null));
    assert_eq!(db.status_of("deposit")["pending_indexes"], json!(null));
    drop(resumed);

    start_afresh(db);
    let stopped = begin_backfill(&node, db, "");
    stopped.signal("TERM");
    stopped.finish().succeeded();
    assert_eq!(indexes(db), all);

    start_afresh(db);
    release_backfill(&node);
    indexer(&node.url(), db, &format!("{ONLY_DEPOSITS} --last-block 20000"))
        .finish()
        .exited(0, &["built the index"]);
    assert_eq!(indexes(db), all);
}

fn a_migration_finds_them(db: &Db) {
    let node = node();
    let all = migrate(&node, db);
    drop(begin_backfill(&node, db, ""));
    assert_eq!(indexes(db), [""; 0]);
    indexer(&node.url(), db, "migrate --revert")
        .finish()
        .exited(0, &["which a backfill has deferred"]);
    assert_eq!(indexes(db), all);
}

fn they_stay_for_a_short_backfill_a_projection_or_a_flag(db: &Db) {
    let node = node();
    migrate(&node, db);
    for (name, flags) in [
        ("", "--events deposit --last-block 9000"),
        ("", "--events deposit --last-block latest --keep-indexes"),
        ("", "--events deposit --last-block latest --no-migrate"),
        ("journal", "--last-block latest"),
    ] {
        let log = program(name, &node.url(), db, flags).finish().succeeded();
        assert!(db.rows("deposit", "amount").len() > 100);
        assert!(!log.contains("the index"), "{log}");
        start_afresh(db);
    }
    index(&node, db, ONLY_DEPOSITS).exited(0, &["built the index"]);
}

#[test]
fn the_replica_that_takes_over_builds_them() {
    let (node, db) = (node(), Db::postgres());
    let all = migrate(&node, &db);
    let first = begin_backfill(&node, &db, "");
    let standby = indexer(&node.url(), &db, ONLY_DEPOSITS);
    standby.wait_for_line("another replica runs it");
    let passing = indexer(&node.url(), &db, ONLY_DEPOSITS);
    passing.wait_for_line("another replica runs it");
    passing.signal("TERM");
    passing.finish().succeeded();
    assert_eq!(indexes(&db), [""; 0]);

    drop(first);
    release_backfill(&node);
    standby.wait_for_line("built the index");
    wait_until("all are built", || indexes(&db) == all);
    assert_eq!(db.rows("deposit", "amount").len() as u64, DEPOSITS);
}

#[test]
fn a_stop_waits_for_a_short_lock_such_as_that_of_a_vacuum() {
    let (node, db) = (node(), Db::postgres());
    let all = migrate(&node, &db);
    let stopped = begin_backfill(&node, &db, "");
    db.holding("BEGIN; LOCK TABLE deposit IN SHARE UPDATE EXCLUSIVE MODE", || {
        stopped.signal("TERM");
        stopped.wait_for_line("building the index");
        std::thread::sleep(Duration::from_secs(2));
    });
    stopped.finish().succeeded();
    assert_eq!(indexes(&db), all);
}
