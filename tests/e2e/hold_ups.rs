//! Whatever holds a worker up is named, and freezes nothing else.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::thread;
use std::time::Duration;

use supra_indexer_testkit::sui;
use supra_indexer_testkit::supra::{Chain, Fault, Node};
use tempfile::NamedTempFile;

use crate::api::serve;
use crate::projections::{check_journals, push_blocks};
use crate::support::{
    Api, Db, Process, Swaps, command, for_each_at_once, indexer, program, wait_until,
};

on_both_databases!(
    a_failing_store_is_named_and_ends_a_run_that_has_a_last_block,
    a_slow_handler_is_named,
    a_signal_ends_the_wait_for_a_lock,
    the_hold_up_of_a_killed_process_is_soon_forgotten,
);

/// Checks that the log, `/ready` and the metrics name what holds up the worker `name`, in time.
#[track_caller]
fn check_named(indexer: &Process, name: &str, cause: &str, reason: &str) {
    let start = format!("{name}: held up for ");
    indexer.wait_for_line(&start);
    let log = indexer.output();
    let line = log.lines().find_map(|line| line.split_once(&start)).unwrap().1;
    let seconds: u64 = line.split_once(" s by ").unwrap().0.parse().unwrap();
    assert!(seconds < 10 && line.contains(reason), "{line}");

    let api = Api::of(indexer);
    let ready = api.open("/ready").text();
    assert!(ready.contains(&format!("`{name}` is held up")) && ready.contains(reason), "{ready}");
    let metrics = api.open("/metrics").text();
    let metric = format!(r#"indexer_held_up{{name="{name}",cause="{cause}"}} 1"#);
    assert!(metrics.contains(&metric), "{metrics}");
}

#[track_caller]
fn wait_for_state(db: &Db, name: &str, state: &str, reason: &str) {
    wait_until(&format!("`{name}` is {state}"), || {
        let entry = db.status_of(name);
        entry["state"] == state && entry["problem"].to_string().contains(reason)
    });
}

/// Runs the program `journal` with the API, up to block 3.
fn journal(db: &Db, flags: &str) -> (Chain, Node, Process) {
    let chain = Chain::new();
    push_blocks(&chain, 3);
    let node = Node::start(&chain);
    let (indexer, _) = serve("journal", &node, db, flags);
    check_journals(db, &chain);
    (chain, node, indexer)
}

fn the_hold_up_of_a_killed_process_is_soon_forgotten(db: &Db) {
    let (_chain, node, indexer) = journal(db, "");
    node.set(|node| node.fail_requests(|_| Some(Fault::Status(503))));
    wait_for_state(db, "swap", "blocked", "node_away");
    let make_old = || db.execute("UPDATE __supra_indexer_replicas SET seen_at = '2020-01-01'");
    make_old();
    wait_for_state(db, "swap", "blocked", "node_away");
    drop(indexer);
    make_old();
    assert_eq!(db.status_of("swap")["state"], "ok");
}

fn lock_on_swaps(db: &Db) -> &'static str {
    if db.is_postgres() { "BEGIN; LOCK swap IN SHARE MODE" } else { "BEGIN IMMEDIATE" }
}

#[test]
fn a_postgres_lock_is_named_with_its_holder_and_waited_out() {
    let db = Db::postgres();
    let (chain, node, indexer) = journal(&db, "--last-block 9");
    db.holding("SET application_name = 'report'; BEGIN; LOCK swap, journal IN SHARE MODE", || {
        push_blocks(&chain, 3);
        let holder = db.value("pid", "pg_stat_activity WHERE application_name = 'report' AND datname = current_database()");
        for (name, table) in [("swap", "swap"), ("batched", "journal")] {
            let reason = format!(
                "Postgres process {holder} of the role `postgres` (report) holds a lock on `{table}`"
            );
            check_named(&indexer, name, "lock", &reason);
            wait_for_state(&db, name, "blocked", &reason);
        }
        assert_eq!(Api::of(&indexer).open("/ready").status, 503);
        assert_eq!(db.status_of("deposit")["state"], "ok");

        // A server that indexes nothing knows it from the database, and tells only who has the token.
        let (_server, api) = serve("journal", &node, &db, "serve --api-token sesame");
        let ready = api.open("/ready").text();
        assert!(ready.contains("`swap` is blocked") && !ready.contains("report"), "{ready}");
        assert!(api.with("Authorization: Bearer sesame").open("/status").text().contains("(report)"));
    });
    indexer.wait_for_line("swap: no longer held up");
    wait_for_state(&db, "swap", "ok", "null");
    push_blocks(&chain, 3);
    indexer.finish().succeeded();
    check_journals(&db, &chain);
}

#[test]
fn a_lock_on_the_checkpoints_is_named_too() {
    let db = Db::postgres();
    let (chain, _node, indexer) = journal(&db, "");
    db.holding("BEGIN; LOCK block_heights", || {
        wait_until("it is named", || {
            chain.grow_to(chain.tip() + 1);
            indexer.output().contains("swap: held up")
        });
        check_named(&indexer, "swap", "lock", "holds a lock on `block_heights`");
    });
    db.wait_for("direct", chain.tip());
}

#[test]
fn an_sqlite_lock_is_named_and_waited_out_for_longer_than_a_failure() {
    let db = Db::sqlite();
    let (chain, _node, indexer) = journal(&db, "--last-block 6");
    db.holding("BEGIN IMMEDIATE", || {
        push_blocks(&chain, 3);
        // One of them waits for the lock, and the other for the connection.
        for name in ["swap", "deposit"] {
            check_named(&indexer, name, "lock", "another process holds the write lock");
        }
        thread::sleep(Duration::from_secs(8));
    });
    indexer.finish().succeeded();
    check_journals(&db, &chain);
}

fn a_signal_ends_the_wait_for_a_lock(db: &Db) {
    let swaps = Swaps::to_come(100, |n| n);
    let node = Node::start(&swaps.chain);
    let running = indexer(&node.url(), db, "--events swap");
    db.wait_for("swap", 0);
    db.holding(lock_on_swaps(db), || {
        swaps.chain.grow_to(50);
        running.wait_for_line("held up");
        running.signal("TERM");
        running.finish().succeeded();
    });
    swaps.check_through(db, 0);
}

#[test]
fn a_replica_that_starts_beside_a_lock_freezes_nothing() {
    let db = Db::postgres();
    let (chain, node, _first) = journal(&db, "");
    db.holding(lock_on_swaps(&db), || {
        push_blocks(&chain, 1);
        wait_until("its commit waits", || db.waiting_sessions() > 0);
        let mut second = program("journal", &node.url(), &db, "");
        second.wait_for_line("indexing chain");
        push_blocks(&chain, 3);
        db.wait_for("batched", chain.tip());
        assert!(!second.has_exited());
    });
    check_journals(&db, &chain);
}

#[test]
fn a_start_that_needs_a_lock_names_its_holder_and_keeps_none_of_its_own() {
    let db = Db::postgres();
    let (chain, node, _old) = journal(&db, "");
    let hold = "BEGIN; SELECT FROM block_heights WHERE name = 'direct' FOR UPDATE";
    let new = db.holding(hold, || {
        let (new, api) = serve("journal-2", &node, &db, "");
        new.wait_for_line("holds a lock on `block_heights`");
        api.wait_for("/ready", "the indexer is starting: Postgres process");
        push_blocks(&chain, 3);
        db.wait_for("batched", chain.tip());
        new
    });
    new.wait_for_line("direct: rebuilding version 2");
}

fn a_failing_store_is_named_and_ends_a_run_that_has_a_last_block(db: &Db) {
    let (chain, _node, indexer) = journal(db, "--last-block 6");
    db.execute("ALTER TABLE swap RENAME TO away");
    push_blocks(&chain, 3);
    check_named(&indexer, "swap", "failure", "cannot write to");
    wait_for_state(db, "swap", "failing", "cannot write to");
    indexer.finish().exited(1, &["`swap` stopped", "nothing was skipped"]);
    assert_eq!([db.checkpoint("swap"), db.checkpoint("batched")], [Some(3), Some(6)]);
}

#[test]
fn a_failing_hook_is_named_and_ends_a_run_that_has_a_last_block() {
    let (chain, db) = (sui::Chain::new(), Db::sqlite());
    chain.publish(&sui::samples::order_book());
    let node = sui::Node::start(&chain);
    let flags = "--events scribe --first-block 0 --last-block 3 --listen 0";
    let indexer = program("sui", &node.url(), &db, flags);
    db.wait_for("scribe", 0);
    db.execute("DROP TABLE journal");
    chain.compute(3, |_| Vec::new());
    check_named(&indexer, "scribe", "failure", "at checkpoint 1");
    wait_for_state(&db, "scribe", "failing", "at checkpoint 1");
    indexer.finish().exited(1, &["`scribe` stopped"]);
}

fn a_slow_handler_is_named(db: &Db) {
    let (chain, _node, indexer) = journal(db, "");
    db.execute("INSERT INTO traps VALUES ('direct', 41, 'sleep')");
    push_blocks(&chain, 1);
    check_named(&indexer, "direct", "slow", "slow handler");
    // On SQLite the handler has the one connection that can write.
    if db.is_postgres() {
        wait_for_state(db, "direct", "blocked", "slow handler");
    }

    // Nothing can interrupt a handler, so it takes a second signal.
    indexer.signal("TERM");
    indexer.wait_for_line("signal again");
    thread::sleep(Duration::from_millis(1_500));
    indexer.signal("TERM");
    indexer.finish().exited(130, &[]);
    assert_eq!(db.checkpoint("direct"), Some(3));
}

#[test]
fn a_slow_sink_is_named_and_leaves_the_api_ready() {
    let (chain, db, file) = (Chain::new(), Db::sqlite(), NamedTempFile::new().unwrap());
    push_blocks(&chain, 3);
    let node = Node::start(&chain);
    let set_mode = |mode| fs::set_permissions(file.path(), Permissions::from_mode(mode)).unwrap();
    set_mode(0o400);
    let indexer =
        Process::start(command("sink", &node.url(), &db, "--listen 0").env("SINK", file.path()));
    check_named(&indexer, "lines:deposit", "slow", "has yet to take a batch");
    wait_for_state(&db, "lines:deposit", "blocked", "has yet to take a batch");
    let api = Api::of(&indexer);
    assert_eq!(api.get("/ready")["warnings"].as_array().unwrap().len(), 1);

    set_mode(0o600);
    db.wait_for("lines:deposit", 3);
    api.wait_for("/ready", r#""warnings":[]"#);
}

#[test]
fn a_node_that_fails_or_never_answers_is_named() {
    let cases = [(Fault::Status(503), "HTTP 503"), (Fault::Hang, "has yet answered for block 0")];
    for_each_at_once(cases, |(fault, reason)| {
        let (node, db) = (Node::start(&Swaps::new(10, |n| n).chain), Db::sqlite());
        node.set(|node| {
            node.fail_requests(move |request| request.path.ends_with("SwapEvent").then_some(fault))
        });
        let (indexer, _) = serve("", &node, &db, "--events swap --no-streaming");
        check_named(&indexer, "swap", "node", reason);
        wait_for_state(&db, "swap", "blocked", "");
        node.set(|node| node.fail_requests(|_| None));
        wait_for_state(&db, "swap", "ok", "null");
        assert_eq!(db.checkpoint("swap"), Some(9));
    });
}

#[test]
fn a_first_block_far_past_the_tip_is_warned_of_and_not_ready() {
    let (node, db) = (Node::start(&Swaps::new(10, |n| n).chain), Db::sqlite());
    let (indexer, _) = serve("", &node, &db, "--events swap --first-block 20250615");
    indexer.wait_for_line("digits alone are never a date");
    check_named(&indexer, "swap", "node", "has yet to reach the first block, 20250615");
    wait_for_state(&db, "swap", "blocked", "first block");
}
