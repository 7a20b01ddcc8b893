//! What a release has written, this code builds, opens and resumes.

use std::fs;
use std::path::Path;
use std::process::Command;

use supra_indexer_testkit::{solana, sui, supra};

use crate::support::{Db, Package, Process, indexer};
use crate::values::deposit;

/// The dumps were made when the chains were this long.
const DUMPED_BLOCKS: u64 = 3;
const BLOCKS: u64 = 5;

on_both_databases!(a_database_of_a_newer_release_is_refused_and_left_alone);

/// Each block from 1 on has one event. On Supra, that of block 2 cannot be decoded.
fn with_node(chain: &str, blocks: u64, work: impl FnOnce(&str)) {
    match chain {
        "sui" => {
            let chain = sui::Chain::new();
            chain.publish(&sui::samples::order_book());
            chain.compute(blocks, |n| {
                vec![
                    sui::Transaction::new("0xa")
                        .emit(sui::samples::ORDER_FILLED, sui::samples::order_filled(n)),
                ]
            });
            let node = sui::Node::start(&chain);
            work(&format!("--rpc-url {}", node.url()));
        }
        "solana" => {
            let (chain, program) = (solana::Chain::new(), solana::samples::PROGRAM);
            for n in 1..=blocks {
                chain.push_slot([solana::Transaction::emitting(
                    program,
                    solana::Carrier::Log,
                    solana::samples::trade(n),
                )]);
            }
            let node = solana::Node::start(&chain);
            work(&format!("--rpc-url {} --program {program}", node.url()));
        }
        _ => {
            let chain = supra::Chain::new();
            chain.publish(&supra::samples::coin_abi());
            for n in 1..=blocks {
                let event = if n == 2 { deposit("2?") } else { deposit(u64::MAX - n) };
                chain.push_block(&[(supra::samples::DEPOSIT, event)]);
            }
            let node = supra::Node::start(&chain);
            work(&format!("--rpc-url {} --tip-lag 0s", node.url()));
        }
    }
}

/// Only a new release's folder lacks its dumps, and only then are these programs needed.
fn dump(db: &Db) -> String {
    let (program, arguments) = match db.url.strip_prefix("sqlite://") {
        Some(file) => ("sqlite3", vec![file, ".dump"]),
        None => ("pg_dump", vec!["--inserts", "--no-owner", &db.url]),
    };
    let sql = Process::start(Command::new(program).args(arguments)).finish().succeeded();
    let is_sql =
        |line: &&str| !line.is_empty() && !line.starts_with("--") && !line.starts_with('\\');
    sql.lines().filter(is_sql).flat_map(|line| [line, "\n"]).collect()
}

#[test]
fn the_first_release_builds_and_its_databases_resume() {
    let package = Package::copy_of("tests/release-1", "copied-release");
    package.cli("migrate check").succeeded();
    assert!(!package.build().succeeded().contains("warning"));
    let mut written = Vec::new();
    for (chain, table) in [("supra", "deposit"), ("sui", "fill"), ("solana", "trade")] {
        package.write("chain", chain);
        for (kind, new) in [("postgres", Db::postgres as fn() -> Db), ("sqlite", Db::sqlite)] {
            let run = |node: &str, db: &Db, flags: &str| {
                let range = "--first-block 1 --last-block latest";
                package
                    .run(&format!("{node} --database-url {} {range} {flags}", db.url))
                    .succeeded()
            };
            let file = Path::new(env!("CARGO_MANIFEST_DIR"))
                .join(format!("release-1/dumps/{chain}-{kind}.sql"));
            let (old, fresh) = (new(), new());
            let Ok(sql) = fs::read_to_string(&file) else {
                with_node(chain, DUMPED_BLOCKS, |node| drop(run(node, &old, "")));
                fs::write(&file, dump(&old)).unwrap();
                written.push(file);
                continue;
            };
            old.execute(&sql);
            with_node(chain, BLOCKS, |node| {
                let log = run(node, &old, "");
                assert!(
                    log.contains("resumes at block 4")
                        && !log.contains("WARN")
                        && !log.contains("building"),
                    "{log}"
                );
                let published = |log: &str| {
                    Vec::from_iter(
                        log.lines().filter(|line| line.starts_with("published")).map(str::to_owned),
                    )
                };
                assert!(
                    published(&log).len() == 2
                        && published(&run(node, &fresh, "")).ends_with(&published(&log))
                );
                run(node, &old, &format!("refetch {table} --check"));
            });
            for (table, columns) in [
                (table, "block_height, event_index, tx_hash"),
                ("ingestion_errors", "raw_event"),
                ("handled", "block_height"),
            ] {
                assert_eq!(
                    old.sorted(columns, table),
                    fresh.sorted(columns, table),
                    "{chain} on {kind}"
                );
            }
        }
    }
    assert!(written.is_empty(), "these were missing, and have been written: {written:?}");
}

fn a_database_of_a_newer_release_is_refused_and_left_alone(db: &Db) {
    let node = supra::Node::start(&supra::Chain::new());
    indexer("", db, "migrate").finish().succeeded();
    db.execute("INSERT INTO __supra_indexer_versions VALUES (99)");
    let state = || {
        (
            db.tables(),
            db.sorted("name", "block_heights"),
            db.sorted("version", "__diesel_schema_migrations"),
        )
    };
    let before = state();
    for command in [
        "",
        "--no-migrate",
        "status",
        "migrate",
        "migrate --revert",
        "replay",
        "refetch swap",
        "serve --listen 0",
    ] {
        indexer(&node.url(), db, command)
            .finish()
            .exited(1, &["a newer supra-indexer wrote this database"]);
    }
    assert_eq!(state(), before);
}

#[test]
fn a_lock_of_a_newer_release_is_refused_and_left_alone() {
    let package = Package::copy_of("tests/release-1", "newer-lock");
    package.edit("indexer.lock", "version = 1", "version = 2");
    let before = package.files();
    for command in
        ["migrate generate next", "migrate new next", "migrate check", "abi pull", "add 0x1::coin"]
    {
        package.cli(command).exited(1, &["has format version 2"]);
    }
    assert_eq!(package.files(), before);
}
