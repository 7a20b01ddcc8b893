//! Several processes on one database.

use std::thread;
use std::time::Duration;

use supra_indexer_testkit::supra::{Chain, Node};

use crate::projections::{check_journals, push_blocks};
use crate::support::{Db, Process, Swaps, indexer, program, wait_until};

const REPLICAS: &str = "__supra_indexer_replicas";

on_both_databases!(
    processes_that_start_together_migrate_once_and_all_finish,
    an_old_version_goes_on_beside_a_new_column_and_stands_down_at_a_lost_one,
);

fn journal(node: &Node, db: &Db) -> Process {
    program("journal", &node.url(), db, "")
}

#[track_caller]
fn wait_for_spread(db: &Db, loads: &[&str]) {
    let held = format!("block_heights JOIN {REPLICAS} ON holder = id GROUP BY holder ORDER BY 1");
    wait_until("the jobs are spread", || {
        db.try_lines("count(*)", &held).is_ok_and(|found| found == loads)
    });
}

#[test]
fn jobs_are_spread_and_move_when_a_replica_stops_or_dies() {
    let (chain, db) = (Chain::new(), Db::postgres());
    let node = Node::start(&chain);
    let [stopped, killed, _last] = [(); 3].map(|()| journal(&node, &db));
    wait_for_spread(&db, &["1", "1", "2"]);
    push_blocks(&chain, 10);
    check_journals(&db, &chain);

    push_blocks(&chain, 10);
    stopped.signal("TERM");
    stopped.finish().exited(0, &["another replica runs it"]);
    assert_eq!(db.value("count(*)", REPLICAS), "2", "nobody has to wait for its lease to run out");
    wait_for_spread(&db, &["2", "2"]);

    push_blocks(&chain, 10);
    drop(killed);
    push_blocks(&chain, 10);
    wait_for_spread(&db, &["4"]);
    check_journals(&db, &chain);
}

/// Freezes `process` in a commit to `swap`, with that checkpoint locked.
fn freeze_in_commit(process: &Process, swaps: &Swaps, db: &Db) {
    db.holding("BEGIN; LOCK TABLE swap", || {
        swaps.chain.grow_to(50);
        wait_until("its commit waits", || db.waiting_sessions() > 0);
        process.signal("STOP");
    });
}

fn a_frozen_replica_is_succeeded(is_successor_running: bool) {
    let (swaps, db) = (Swaps::to_come(200, |n| n), Db::postgres());
    let node = Node::start(&swaps.chain);
    let start = || indexer(&node.url(), &db, "--events swap");
    let frozen = start();
    db.wait_for("swap", 0);
    let standby = is_successor_running.then(start);
    standby.iter().for_each(|standby| standby.wait_for_line("another replica runs it"));
    freeze_in_commit(&frozen, &swaps, &db);

    let successor = standby.unwrap_or_else(start);
    swaps.chain.grow_to(100);
    db.wait_for("swap", 100);
    frozen.signal("CONT");
    frozen.wait_for_line("another replica runs it");
    swaps.check(&db);

    drop(successor);
    swaps.chain.grow_to(199);
    db.wait_for("swap", 199);
    frozen.wait_for_line("this replica takes it over");
    swaps.check(&db);
}

#[test]
fn the_locks_of_a_frozen_replica_do_not_block_a_standby() {
    a_frozen_replica_is_succeeded(true);
}

#[test]
fn the_locks_of_a_frozen_replica_do_not_block_a_start() {
    a_frozen_replica_is_succeeded(false);
}

#[test]
fn a_replica_that_has_yet_to_learn_of_a_lost_lease_commits_nothing() {
    let (chain, db) = (Chain::new(), Db::postgres());
    let node = Node::start(&chain);
    let _running = journal(&node, &db);
    push_blocks(&chain, 2);
    check_journals(&db, &chain);
    db.holding(&format!("BEGIN; LOCK TABLE {REPLICAS}"), || {
        db.execute("UPDATE block_heights SET holder = 1 WHERE name IN ('swap', 'batched')");
        push_blocks(&chain, 3);
        db.wait_for("deposit", 5);
        thread::sleep(Duration::from_secs(2));
        assert_eq!([db.checkpoint("swap"), db.checkpoint("batched")], [Some(2); 2]);
    });
    check_journals(&db, &chain);
}

fn processes_that_start_together_migrate_once_and_all_finish(db: &Db) {
    let chain = Chain::new();
    push_blocks(&chain, 60);
    let node = Node::start(&chain);
    node.set(|node| node.latency = Duration::from_millis(5));
    let all = [(); 4].map(|()| program("journal", &node.url(), db, "--last-block latest"));
    let output = all.map(|process| process.finish().succeeded()).concat();
    assert_eq!(output.matches("_init").count(), 1, "{output}");
    assert_eq!(db.checkpoint("direct"), Some(60));
    check_journals(db, &chain);
}

fn an_old_version_goes_on_beside_a_new_column_and_stands_down_at_a_lost_one(db: &Db) {
    let swaps = Swaps::to_come(100, |n| n);
    let node = Node::start(&swaps.chain);
    let mut old = indexer(&node.url(), db, "--events swap");
    db.wait_for("swap", 0);
    db.execute(
        "INSERT INTO __diesel_schema_migrations (version) VALUES ('9999');
         ALTER TABLE swap ADD COLUMN y_out bigint",
    );
    swaps.chain.grow_to(50);
    db.wait_for("swap", 50);
    thread::sleep(Duration::from_secs(3));
    assert!(!old.has_exited());
    db.execute("ALTER TABLE swap DROP COLUMN x_in");
    old.finish()
        .exited(1, &["this version stands down", "`swap.x_in` does not exist", "run that one"]);
}

#[test]
fn an_old_version_that_restarts_takes_no_table_from_a_new_one_that_runs() {
    let (swaps, db) = (Swaps::new(10, |n| n), Db::postgres());
    let node = Node::start(&swaps.chain);
    let old = || indexer(&node.url(), &db, "--events swap --last-block latest").finish();
    old().succeeded();
    db.execute(&format!(
        r#"INSERT INTO __diesel_schema_migrations (version) VALUES ('9999');
           UPDATE block_heights SET fingerprint = 'newer', holder = 1;
           INSERT INTO {REPLICAS} VALUES (1, now() + interval '1 hour', 0, '["swap"]')"#
    ));
    old().exited(1, &["a newer version of this program is indexing `swap`"]);
    assert_eq!(db.value("fingerprint", "block_heights"), "newer");
    db.execute(&format!("DELETE FROM {REPLICAS}"));
    old().succeeded();
}

#[test]
fn a_second_process_on_an_sqlite_file_waits_as_a_standby() {
    let (chain, db) = (Chain::new(), Db::sqlite());
    let (node, other_node) = (Node::start(&chain), Node::start(&chain));
    let first = journal(&node, &db);
    db.wait_for("direct", 0);
    let [stopped, standby] = [(); 2].map(|()| journal(&other_node, &db));
    [&stopped, &standby].iter().for_each(|process| process.wait_for_line("waiting as its standby"));
    stopped.signal("TERM");
    stopped.finish().succeeded();
    push_blocks(&chain, 10);
    check_journals(&db, &chain);
    assert!(!standby.output().contains("indexing chain"));

    drop(first);
    push_blocks(&chain, 10);
    check_journals(&db, &chain);
}
