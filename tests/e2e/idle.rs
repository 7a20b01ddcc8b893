//! What a chain without events costs the databases, and the size of SQLite's log.

use std::time::{Duration, Instant};
use std::{fs, thread};

use supra_indexer_testkit::supra::{Chain, Node};

use crate::support::{Db, Swaps, indexer, program, wait_until};

/// With these, the example has three collectors and four consumers.
const POOL_EVENTS: &str = "--events swap_event,liquidity_added_event,liquidity_removed_event";

/// Adds an empty block as often as mainnet does, and returns how many minutes that went on for.
fn grow_slowly(chain: &Chain, blocks: u64) -> f64 {
    let began = Instant::now();
    for _ in 0..blocks {
        chain.grow_to(chain.tip() + 1);
        thread::sleep(Duration::from_millis(220));
    }
    began.elapsed().as_secs_f64() / 60.0
}

#[test]
fn an_idle_chain_costs_few_commits_and_writes() {
    let (chain, db) = (Chain::new(), Db::postgres());
    let node = Node::start(&chain);
    // Each run has the same start and end, so the difference of two is what the idle blocks cost.
    let run = |blocks| {
        let own = "pg_stat_database WHERE datname = current_database()";
        let counts = || ["xact_commit", "tup_updated"].map(|column| db.statistic(column, own));
        let before = counts();
        let indexer = program("dex", &node.url(), &db, POOL_EVENTS);
        indexer.wait_for_line("indexing chain");
        let minutes = grow_slowly(&chain, blocks);
        indexer.signal("TERM");
        indexer.finish().succeeded();
        let after = counts();
        (minutes, [0, 1].map(|n| (after[n] - before[n]) as f64))
    };
    run(3);
    let ((short, of_short), (long, of_long)) = (run(35), run(125));
    let [commits, updates] = [0, 1].map(|n| (of_long[n] - of_short[n]) / (long - short));
    eprintln!("{commits:.0} commits and {updates:.0} updates a minute");
    assert!(commits < 496.0 && updates < 167.0);
    assert!(db.checkpoint("candle") > Some(100));
}

#[test]
fn an_idle_chain_costs_sqlite_few_writes() {
    let (chain, db) = (Chain::new(), Db::sqlite());
    let node = Node::start(&chain);
    let indexer = program("dex", &node.url(), &db, POOL_EVENTS);
    let bytes_written = || {
        let counts = fs::read_to_string(format!("/proc/{}/io", indexer.id())).unwrap();
        let count = counts.lines().find_map(|line| line.strip_prefix("wchar: ")).unwrap();
        count.parse::<f64>().unwrap()
    };
    db.wait_for("candle", 0);
    grow_slowly(&chain, 35);
    let before = bytes_written();
    let minutes = grow_slowly(&chain, 90);
    let megabytes = (bytes_written() - before) / 1e6 / minutes;
    eprintln!("{megabytes:.2} MB a minute");
    assert!(megabytes < 1.6);
    assert!(db.checkpoint("candle") > Some(35));
}

#[test]
fn the_log_of_sqlite_shrinks_after_a_long_reader() {
    let (swaps, db) = (Swaps::to_come(100_000, |n| 1 + n / 100), Db::sqlite());
    let node = Node::start(&swaps.chain);
    let _indexer = indexer(&node.url(), &db, "--events swap --no-streaming");
    db.wait_for("swap", 0);
    let path = format!("{}-wal", db.url.trim_start_matches("sqlite://"));
    let mib = || fs::metadata(&path).unwrap().len() >> 20;
    db.holding("BEGIN; SELECT count(*) FROM swap", || {
        swaps.chain.grow_to(1_000);
        db.wait_for("swap", 1_000);
        assert!(mib() > 5, "{} MiB", mib());
    });
    wait_until("the log shrinks", || mib() == 0);
    swaps.check(&db);
}
