//! An event that cannot be decoded or stored is recorded, and the rest go on.

use serde_json::json;
use supra_indexer_testkit::supra::{Chain, Node, samples};

use crate::support::{Db, Swaps, index};
use crate::values::deposit;

on_both_databases!(
    one_block_may_hold_more_values_than_a_statement_can_bind,
    an_undecodable_event_keeps_its_position,
    a_wrong_struct_stops_only_its_collector_and_loses_nothing,
    a_row_that_the_database_rejects_is_set_aside,
    long_values_meet_indexes_alike,
);

fn an_undecodable_event_keeps_its_position(db: &Db) {
    let chain = Chain::new();
    let bad = deposit("\u{1b}[2J\0");
    chain.push_events(
        &[deposit(1), bad.clone(), json!(null), deposit(4)].map(|data| (samples::DEPOSIT, data)),
    );
    let log = index(&Node::start(&chain), db, "")
        .exited(0, &["event 1 of block 1 went to ingestion_errors"]);

    assert!(!log.contains('\u{1b}'));
    assert_eq!(db.rows("deposit", "event_index, amount"), ["0 1", "3 4"]);
    let errors = db.rows("ingestion_errors", "collector, block_height, event_index, raw_event");
    assert_eq!(errors, [format!("deposit 1 1 {bad}"), "deposit 1 2 null".to_owned()]);
    assert!(db.rows("ingestion_errors", "reason")[0].starts_with("field `amount`: expected u64"));
}

fn a_wrong_struct_stops_only_its_collector_and_loses_nothing(db: &Db) {
    let swaps = Swaps::new(500, |n| n);
    let deposits =
        |data: fn(u64) -> String| swaps.chain.compute(samples::DEPOSIT, 400, |n| n, data);
    deposits(|n| if n < 10 { samples::deposit(n) } else { "{}".to_owned() });
    let node = Node::start(&swaps.chain);
    node.set(|node| node.page_size = 30);
    index(&node, db, "")
        .exited(1, &["`deposit` stopped: 100 events in a row", "resumes at block 10"]);
    swaps.check(db);
    assert_eq!(
        (db.checkpoint("deposit"), db.rows("ingestion_errors", "reason").len()),
        (Some(9), 100)
    );

    // To the indexer, events that now fit are the same as a struct that now does.
    deposits(samples::deposit);
    index(&node, db, "").succeeded();
    assert_eq!(
        (db.rows("deposit", "amount").len(), db.rows("ingestion_errors", "reason").len()),
        (400, 0)
    );
}

fn a_row_that_the_database_rejects_is_set_aside(db: &Db) {
    let chain = Chain::new();
    let node = Node::start(&chain);
    index(&node, db, "").succeeded();
    db.execute("CREATE UNIQUE INDEX own ON deposit (amount)");
    for amounts in [[1, 2, 3], [4, 4, 5], [6, 7, 8], [9, 1, 10]] {
        chain.push_events(&amounts.map(|amount| (samples::DEPOSIT, deposit(amount))));
    }
    index(&node, db, "").succeeded();
    assert_eq!(db.rows("deposit", "amount").join(" "), "1 2 3 4 5 6 7 8 9 10");
    assert_eq!(db.rows("ingestion_errors", "block_height, event_index"), ["2 1", "4 1"]);
}

fn long_values_meet_indexes_alike(db: &Db) {
    let mut random = fastrand::Rng::with_seed(1);
    let long: String = std::iter::repeat_with(|| random.alphanumeric()).take(20_000).collect();
    let order = |ty: &str| json!({"from": "0x1", "order": "2", "type": ty, "user": true, "table": 3, "block_height": "4"});
    let chain = Chain::new();
    chain.push_events(&[
        (samples::DEPOSIT, json!({"account": "0x1", "amount": "1", "coin_type": long})),
        ("0xa::types::Order", order(&long[..2_001])),
        ("0xa::types::Order", order(&long[..2_000])),
    ]);
    index(&Node::start(&chain), db, "").succeeded();
    assert_eq!(db.rows("deposit", "coin_type"), [long]);
    assert_eq!(db.rows("order", "event_index"), ["1"]);
    assert_eq!(db.rows("ingestion_errors", "collector, event_index"), ["order 0"]);
}

fn one_block_may_hold_more_values_than_a_statement_can_bind(db: &Db) {
    let chain = Chain::new();
    let event = |n: u64| if n.is_multiple_of(2) { deposit(n) } else { deposit("odd") }.to_string();
    chain.compute(samples::DEPOSIT, 24_000, |_| 1, event);
    chain.grow_to(1);
    index(&Node::start(&chain), db, "--events deposit").succeeded();
    assert_eq!(
        ["deposit", "ingestion_errors"].map(|table| db.value("count(*)", table)),
        ["12000"; 2]
    );
}
