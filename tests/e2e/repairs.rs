//! `refetch`, `replay` and `status` on plain tables.

use serde_json::json;
use supra_indexer_testkit::supra::{Chain, Fault, Node, samples};

use crate::support::{Db, Package, Swaps, index, indexer, program, wait_until};
use crate::values::deposit;

on_both_databases!(
    refetch_finds_and_replaces_exactly_the_blocks_that_differ,
    history_is_extended_whole_or_not_at_all,
    a_replayed_event_keeps_its_details,
);

fn refetch_finds_and_replaces_exactly_the_blocks_that_differ(db: &Db) {
    let swaps = Swaps::new(900, |n| n / 3 * 2);
    let node = Node::start(&swaps.chain);
    let run = |command: &str| indexer(&node.url(), db, command).finish();
    index(&node, db, "--events swap").succeeded();
    run("refetch swap").exited(0, &["blocks 0 to 598 are as the node has them"]);
    assert_eq!(db.sorted("generation", "block_heights"), ["0"]);

    db.execute(
        "DELETE FROM swap WHERE block_height = 10 AND event_index = 2;
         UPDATE swap SET x_in = 0 WHERE block_height = 200;
         INSERT INTO swap VALUES (301, 0, 'made up', 0, 0);
         INSERT INTO ingestion_errors VALUES ('swap', 598, 9, '', 'made up', '{}', NULL, false)",
    );
    let damaged = db.rows("swap", "tx_hash, x_in");
    run("refetch swap --check").exited(1, &["in 4 of blocks 0 to 598: 10, 200, 301, 598"]);
    run("refetch swap --check --from 11 --to 199").succeeded();
    assert_eq!(db.rows("swap", "tx_hash, x_in"), damaged);
    run("refetch Swap --to 1,000").exited(0, &["replaced 4 of"]);
    swaps.check(db);
    run("refetch swap --check").succeeded();

    run("refetch swap --from 600").exited(2, &["nothing from 600"]);
    run("refetch swop").exited(2, &["`swap`"]);
    run("refetch deposit").exited(1, &["has not been indexed yet"]);
    node.set(|node| node.chain_id = 8);
    run("refetch swap").exited(1, &["holds chain 255"]);
}

fn history_is_extended_whole_or_not_at_all(db: &Db) {
    let swaps = Swaps::new(2_000, |n| n);
    let node = Node::start(&swaps.chain);
    let run = |command: &str| indexer(&node.url(), db, command);
    index(&node, db, "--events swap --first-block 1900").succeeded();
    run("refetch swap --from 0 --to 1000").finish().exited(2, &["would leave a gap", "--to 1899"]);

    let is_late = |request: &supra_indexer_testkit::supra::Request| {
        request.number("limit") == Some(100)
            && (request.query.contains_key("start") || request.number("start_height") > Some(0))
    };
    node.set(|node| node.fail_requests(move |request| is_late(request).then_some(Fault::Hang)));
    let interrupted = run("refetch swap --from 0");
    wait_until("it has stored some", || db.rows("swap", "x_in").len() > 100);
    drop(interrupted);
    assert_eq!(db.sorted("first_block", "block_heights"), ["1900"]);

    node.set(|node| node.fail_requests(|_| None));
    run("refetch swap --from 0 --to 1899").finish().succeeded();
    index(&node, db, "--events swap --first-block 0").succeeded();
    swaps.check(db);
}

fn a_replayed_event_keeps_its_details(db: &Db) {
    let chain = Chain::new();
    let fee = "0xf::fees::Paid<u8, 0x1::supra_coin::SupraCoin>";
    let events =
        |amount: &str| [(fee, json!({ "amount": amount })), (samples::DEPOSIT, deposit(amount))];
    chain.push_events(&[events("1"), events("oops"), events("3")].concat());
    let node = Node::start(&chain);
    let run = |command: &str| {
        program("details", &node.url(), db, &format!("--contract-address vault=0xf {command}"))
            .finish()
    };
    run("--last-block latest").succeeded();
    run("refetch timed_deposit --check").succeeded();
    db.execute("UPDATE ingestion_errors SET resolved = true; DELETE FROM timed_deposit WHERE event_index = 1");
    run("refetch timed_deposit").exited(0, &["replaced 1"]);
    assert_eq!(db.sorted("count(*)", "ingestion_errors WHERE resolved"), ["2"]);
    run("refetch timed_deposit --check").succeeded();
    db.execute("UPDATE ingestion_errors SET resolved = false");
    run("replay any_fee").exited(1, &["any_fee: 0 of 1", "event 1 of block 1: field `amount`"]);

    db.execute("UPDATE ingestion_errors SET raw_event = replace(raw_event, 'oops', '2')");
    let requests = node.request_count();
    run("replay").succeeded();
    assert_eq!(node.request_count(), requests);
    assert_eq!(db.rows("timed_deposit", "event_index, amount"), ["1 1", "3 2", "5 3"]);
    assert_eq!(
        db.sorted("count(*)", "timed_deposit GROUP BY block_time, tx_sender, tx_hash"),
        ["3"]
    );
    assert_eq!(db.sorted("count(*)", "any_fee GROUP BY type_args"), ["3"]);
    assert_eq!(db.sorted("count(*)", "ingestion_errors WHERE NOT resolved"), ["0"]);
}

#[test]
fn a_wrong_struct_is_shown_by_status_and_refetch_does_not_trust_it() {
    let (chain, other, db) = (Chain::new(), Chain::new(), Db::sqlite());
    indexer("", &db, "status").finish().exited(1, &["nothing has been indexed"]);
    assert!(!std::path::Path::new(&db.url["sqlite://".len()..]).exists());
    chain.push_events(&vec![(samples::DEPOSIT, deposit(1)); 100]);
    index(&Node::start(&chain), &db, "--events deposit").succeeded();

    for _ in 0..2 {
        other.push_events(&vec![(samples::DEPOSIT, json!({})); 100]);
    }
    let node = Node::start(&other);
    indexer(&node.url(), &db, "refetch deposit").finish().exited(1, &["100 events in a row"]);
    assert_eq!(db.rows("deposit", "amount").len(), 100);
    index(&node, &db, "--events deposit").exited(1, &["100 events in a row"]);
    indexer("", &db, "replay").finish().exited(0, &["100 errors lie past its checkpoint"]);
    indexer(&node.url(), &db, "--max-undecodable 0 refetch deposit")
        .finish()
        .exited(1, &["100 more events of `deposit`"]);
    indexer("", &db, "status").finish().exited(0, &["`deposit` is stopped: 100 events in a row"]);
}

#[test]
fn a_decision_to_pass_over_an_event_does_not_pass_to_another() {
    let node_with = |amount: &str| {
        let chain = Chain::new();
        chain.push_events(&[(samples::DEPOSIT, deposit(amount))]);
        Node::start(&chain)
    };
    let db = Db::sqlite();
    index(&node_with("many"), &db, "").succeeded();
    db.execute("UPDATE ingestion_errors SET resolved = true, raw_event = ' ' || raw_event");
    let refetch = |node: Node| indexer(&node.url(), &db, "refetch deposit").finish();
    refetch(node_with("many")).exited(0, &["are as the node has them"]);
    refetch(node_with("few")).exited(1, &["replaced 1 of", "1 more events"]);
    assert_eq!(db.value("resolved", "ingestion_errors WHERE raw_event LIKE '%few%'"), "0");
}

#[test]
fn refetch_fills_a_new_optional_column() {
    let main = include_str!("../../examples/quickstart/src/main.rs");
    let package = Package::with_main("grown", &main.replace("    amount: u64,\n", ""));
    let chain = Chain::new();
    chain.push_events(&[(samples::DEPOSIT, deposit(7))]);
    let (node, dbs) = (Node::start(&chain), [Db::postgres(), Db::sqlite()]);
    let run = |db: &Db, command: &str| {
        package.run(&format!("--rpc-url {} --database-url {} {command}", node.url(), db.url))
    };
    package.cli("migrate generate init").succeeded();
    package.build().succeeded();
    dbs.iter().for_each(|db| drop(run(db, "--last-block latest").succeeded()));

    package.write("src/main.rs", &main.replace("amount: u64", "amount: Option<u64>"));
    package.cli("migrate generate add_amount").succeeded();
    package.cli("migrate new own").succeeded();
    package.build().exited(101, &["_own/up.sql has yet to be written"]);
    for path in package.files().keys().filter(|path| path.ends_with("_own/up.sql")) {
        package.write(path, "-- Nothing.");
    }
    package.build().succeeded();
    for db in &dbs {
        run(db, "refetch coin_deposit --check").exited(1, &["lacks migrations"]);
        run(db, "--last-block latest")
            .exited(0, &["its definition has changed", "`refetch coin_deposit`"]);
        assert_eq!(db.rows("coin_deposit", "amount"), ["NULL"]);
        run(db, "refetch coin_deposit").succeeded();
        assert_eq!(db.rows("coin_deposit", "amount"), ["7"]);
    }
}
