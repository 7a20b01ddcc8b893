//! `--keep`, and rebuilds over what it has deleted.

use std::time::Duration;

use serde_json::json;
use supra_indexer_testkit::supra::{Chain, Node};
use supra_indexer_tests::changes::GATED_AMOUNT;
use tempfile::NamedTempFile;

use super::{TO_TIP, check_no_rebuild_is_left, deposit, deposits, ledger, whole_ledger};
use crate::support::{Api, Db, Process, command, index, indexer, program, wait_until};

on_both_databases!(
    a_rebuild_reads_pruned_rows_from_the_node_or_is_refused,
    a_consumer_holds_pruning_back_until_it_is_removed,
    rows_that_were_deleted_by_hand_are_noticed,
    a_window_of_time_goes_by_the_chain,
    an_error_in_a_pruned_block_is_replayed_into_the_rebuild_that_waits_at_it,
    a_table_that_is_indexed_again_from_a_later_block_needs_permission,
    the_api_says_where_the_history_begins,
);

const KEEP: &str = "--keep deposit=20blocks";

fn stored_blocks(db: &Db) -> String {
    db.value("min(block_height), max(block_height), count(*)", "deposit")
}

fn a_rebuild_reads_pruned_rows_from_the_node_or_is_refused(db: &Db) {
    let (_chain, node) = deposits(100);
    ledger(1, &node, db, &format!("{TO_TIP} {KEEP}")).finish().succeeded();
    assert_eq!((stored_blocks(db), whole_ledger(db)), ("81 100 20".to_owned(), (1, 100)));
    // The first release reads no format past 1.
    assert_eq!(db.value("max(version)", "__supra_indexer_versions"), "2");
    indexer("", db, "status").finish().exited(0, &["`deposit` is pruned through block 80"]);
    ledger(1, &node, db, "refetch deposit --check").finish().exited(0, &["blocks 81 to 100"]);
    ledger(1, &node, db, "refetch deposit --from 80")
        .finish()
        .exited(2, &["pruned through block 80"]);

    node.set(|node| node.oldest_block = 50);
    let refusal = ["no node has blocks before 50", "--allow-loss"];
    ledger(2, &node, db, TO_TIP).finish().exited(1, &refusal);
    ledger(1, &node, db, "rebuild ledger").finish().exited(1, &refusal);
    program("ledger-1", "", db, "rebuild ledger").finish().exited(1, &["no node is given"]);
    assert_eq!(whole_ledger(db), (1, 100));
    check_no_rebuild_is_left(db);

    node.set(|node| node.oldest_block = 0);
    ledger(2, &node, db, TO_TIP).finish().exited(0, &["reading the pruned blocks 0 to 80"]);
    assert_eq!((stored_blocks(db), whole_ledger(db)), ("81 100 20".to_owned(), (2, 100)));

    node.set(|node| node.oldest_block = 50);
    ledger(2, &node, db, "--allow-loss rebuild ledger")
        .finish()
        .exited(0, &["without blocks 0 to 49"]);
    assert_eq!(db.value("sum(amount)", "total"), (2 * (50..=100).sum::<u64>()).to_string());
}

fn a_consumer_holds_pruning_back_until_it_is_removed(db: &Db) {
    let (chain, node) = deposits(200);
    let gate = NamedTempFile::new().unwrap();
    let stuck = Process::start(command("ledger-2", &node.url(), db, KEEP).env("GATE", gate.path()));
    db.wait_for("deposit", 200);
    let expected = format!("{GATED_AMOUNT} 200 141");
    wait_until("it has pruned what the ledger has read", || stored_blocks(db) == expected);
    if db.is_postgres() {
        index(&node, db, KEEP).succeeded();
        assert_eq!(stored_blocks(db), expected, "another replica still runs the ledger");
        indexer("", db, "drop ledger").finish().exited(1, &["another replica still runs `ledger`"]);
    }
    stuck.signal("TERM");
    stuck.finish().succeeded();

    deposit(&chain, 1);
    index(&node, db, KEEP).succeeded();
    assert_eq!(stored_blocks(db), "182 201 20");
    ledger(2, &node, db, "drop ledger").finish().exited(2, &["still has `ledger`"]);
    indexer("", db, "drop leger")
        .finish()
        .exited(2, &["no projection or sink `leger`", "`ledger`"]);
    // It has fallen behind the pruning, and catches up all the same.
    ledger(2, &node, db, TO_TIP).finish().succeeded();
    assert_eq!(whole_ledger(db), (2, 201));
    indexer("", db, "drop LEDGER").finish().exited(0, &["ledger: dropped"]);
    assert_eq!(db.checkpoint("ledger"), None);
}

fn rows_that_were_deleted_by_hand_are_noticed(db: &Db) {
    let (_chain, node) = deposits(100);
    ledger(1, &node, db, &format!("{TO_TIP} --keep deposit=80blocks")).finish().succeeded();
    db.execute("DELETE FROM deposit WHERE block_height <= 30");
    let refusal = ["10 rows that `ledger` was built from have been deleted", "refetch deposit"];
    ledger(2, &node, db, TO_TIP).finish().exited(1, &refusal);
    ledger(1, &node, db, "rebuild ledger").finish().exited(1, &refusal);
    assert_eq!(whole_ledger(db), (1, 100));

    ledger(1, &node, db, "refetch deposit").finish().succeeded();
    ledger(2, &node, db, TO_TIP).finish().succeeded();
    assert_eq!(whole_ledger(db), (2, 100));

    // Once their blocks are pruned, `refetch` need only show that no others are missing.
    db.execute("DELETE FROM deposit WHERE block_height <= 40");
    ledger(2, &node, db, &format!("{TO_TIP} {KEEP}")).finish().succeeded();
    ledger(2, &node, db, "rebuild ledger").finish().exited(1, &["20 rows"]);
    ledger(2, &node, db, "refetch deposit").finish().succeeded();
    ledger(2, &node, db, "rebuild ledger").finish().succeeded();
    assert_eq!(whole_ledger(db), (2, 100));
}

fn an_error_in_a_pruned_block_is_replayed_into_the_rebuild_that_waits_at_it(db: &Db) {
    let (_chain, node) = deposits(100);
    index(&node, db, KEEP).succeeded();
    db.execute(
        r#"INSERT INTO ingestion_errors VALUES
           ('deposit', 50, 0, '0x1', 'rejected', '{"coin_type":"X","account":"0x1","amount":"50"}', NULL, false)"#,
    );
    let waiting = ledger(1, &node, db, "");
    waiting.wait_for_line("it waits at event 0 of block 50");
    indexer("", db, "replay").finish().succeeded();
    db.wait_for("ledger", 100);
    assert_eq!(whole_ledger(db), (1, 100));
}

fn a_table_that_is_indexed_again_from_a_later_block_needs_permission(db: &Db) {
    let (_chain, node) = deposits(100);
    ledger(1, &node, db, TO_TIP).finish().succeeded();
    // What a migration with `--reindex` does.
    db.execute(
        "UPDATE block_heights SET block_height = -1, generation = generation + 1, event_type = NULL, fingerprint = NULL
         WHERE name = 'deposit'; DELETE FROM deposit",
    );
    let refused = ledger(1, &node, db, "--first-block 51");
    refused.wait_for_line("`deposit` now begins at 51");
    assert_eq!(whole_ledger(db), (1, 100));
    drop(refused);
    ledger(1, &node, db, &format!("{TO_TIP} --allow-loss")).finish().succeeded();
    assert_eq!(db.value("sum(amount)", "total"), (51..=100).sum::<u64>().to_string());
}

fn a_window_of_time_goes_by_the_chain(db: &Db) {
    let chain = Chain::with_block_time(Duration::from_secs(60));
    for _ in 0..300 {
        let step = json!({ "action": 1, "owner": "0x1", "name": "a", "amount": "1", "fee": { "vec": [] } });
        chain.push_events(&[("0xa::script::Step", step)]);
    }
    deposit(&chain, 100);
    let node = Node::start(&chain);
    // Steps have a time of their own, and deposits have only their block's.
    program("bars", &node.url(), db, &format!("{TO_TIP} --keep step=3h,BAR:1m=1h"))
        .finish()
        .succeeded();
    index(&node, db, "--keep deposit=30min").succeeded();
    assert_eq!(db.value("min(block_height), count(*)", "step"), "220 81");
    assert_eq!(stored_blocks(db), "370 400 31");
    let rows_by_period = db.sorted("period, count(*), sum(steps)", "bar GROUP BY period");
    assert_eq!(rows_by_period, ["60 61 61", "604800 1 300", "7 300 300"]);
}

fn the_api_says_where_the_history_begins(db: &Db) {
    let (chain, node) = deposits(100);
    let indexer = ledger(1, &node, db, &format!("{KEEP} --listen 0"));
    let api = Api::of(&indexer);
    db.wait_for("ledger", 100);
    wait_until("it has pruned", || stored_blocks(db) == "81 100 20");
    assert_eq!(api.get("/events/deposit?limit=1")["pruned_through"], 80);
    let status = &api.get("/status")["collectors"][0];
    assert_eq!((&status["first_block"], &status["pruned_through"]), (&81.into(), &80.into()));

    let mut stream = api.open("/events/deposit/stream?after=5-0");
    stream.wait_for_line("event: pruned");
    stream.wait_for_line(r#"data: {"pruned_through":80}"#);
    assert_eq!(stream.event().0, "81-0");

    deposit(&chain, 50);
    wait_until("it has pruned again", || stored_blocks(db) == "131 150 20");
}

#[test]
fn a_rule_that_cannot_be_kept_is_refused_before_anything_is_stored() {
    let ((_chain, node), db) = (deposits(1), Db::sqlite());
    let cases = [
        ("ledger-1", "deposits=1d", "did you mean `deposit`"),
        ("ledger-1", "total=1d", "holds state"),
        ("ledger-1", "deposit:1m=1d", "has no periods"),
        ("ledger-1", "deposit=1d,Deposit=2d", "has two rules"),
        ("bars", "bar=1d", "(7s, 1m, 1w)"),
        ("bars", "bar:1h=1d", "has no period 1h"),
        ("bars", "bar:1m=5blocks", "not of blocks"),
    ];
    for (name, rule, cause) in cases {
        program(name, &node.url(), &db, &format!("--keep {rule}")).finish().exited(2, &[cause]);
    }
    assert_eq!(db.tables(), [""; 0]);
}
