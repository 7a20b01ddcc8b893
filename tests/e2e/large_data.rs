//! Large blocks and large events take bounded memory, and stop a collector only past the stated limit.

use serde_json::json;
use supra_indexer_testkit::supra::{Chain, Node, Transaction, samples};

use crate::support::{Db, index, program};
use crate::values::deposit;

on_both_databases!(a_block_of_200_000_events_takes_bounded_memory);

/// A swap whose `timestamp` is `n`, with a field of `bytes` that no struct has.
fn padded_swap(n: u64, bytes: usize) -> String {
    format!(r#"{{"timestamp":"{n}","x_in":"1","padding":"{}"}}"#, "x".repeat(bytes))
}

fn a_block_of_200_000_events_takes_bounded_memory(db: &Db) {
    let chain = Chain::new();
    let swap = json!({
        "curve": "c", "pair_x": "x", "pair_y": "y", "reserve_x": "1", "reserve_y": "1",
        "timestamp": "1", "x_in": "1", "x_out": "0", "y_in": "0", "y_out": "1",
    });
    let emit = |transaction: Transaction, _| transaction.emit(samples::SWAP, swap.clone());
    chain.push_block(vec![(0..1_000).fold(Transaction::new("0xa11ce"), emit); 200]);
    let node = Node::start(&chain);
    // Compressing its 2,000 pages would take an unoptimised node most of the test's time.
    node.set(|node| node.compresses = false);
    let indexer = program("dex", &node.url(), db, "");
    db.wait_for("swap_event", 1);
    ["pools", "candle", "trader_volume"].iter().for_each(|name| db.wait_for(name, 1));
    indexer.check_peak_memory();
    assert_eq!(db.value("count(*)", "swap_event"), "200000");
}

#[test]
fn many_blocks_of_20_mb_take_bounded_memory() {
    const BLOCKS: u64 = 24;
    let (chain, db) = (Chain::new(), Db::sqlite());
    // Only the blocks with a deposit are fetched. The swap of each is in a later transaction.
    chain.compute(samples::DEPOSIT, BLOCKS, |n| n + 1, |n| deposit(n).to_string());
    chain.compute(samples::SWAP, BLOCKS + 1, |n| n, |n| padded_swap(n, 20_000_000));
    chain.grow_to(BLOCKS);
    let node = Node::start(&chain);
    let indexer = program("details", &node.url(), &db, "--events timed_deposit");
    db.wait_for("timed_deposit", BLOCKS);
    indexer.check_peak_memory();
    let amounts = Vec::from_iter((0..BLOCKS).map(|n| n.to_string()));
    assert_eq!(db.rows("timed_deposit", "amount"), amounts);
}

#[test]
fn a_page_that_is_too_large_is_asked_for_in_parts() {
    let (chain, db) = (Chain::new(), Db::sqlite());
    chain.compute(samples::SWAP, 120, |n| n + 1, |n| padded_swap(n, 1_000_000));
    chain.grow_to(120);
    let node = Node::start(&chain);
    let indexer = program("", &node.url(), &db, "--events swap");
    db.wait_for("swap", 120);
    indexer.check_peak_memory();
    assert_eq!(db.rows("swap", r#""timestamp""#), Vec::from_iter((0..120).map(|n| n.to_string())));
}

#[test]
fn only_a_single_block_past_the_limit_stops_a_collector() {
    let (chain, db) = (Chain::new(), Db::sqlite());
    let bytes = |n| if n == 5 { 65 << 20 } else { 0 };
    chain.compute(samples::SWAP, 10, |n| n, move |n| padded_swap(n, bytes(n)));
    chain.grow_to(9);
    let output = index(&Node::start(&chain), &db, "--events swap")
        .exited(1, &["block 5 is over 64 MiB", "no block was skipped"]);
    assert!(!output.contains("refuses"), "{output}");
    assert_eq!(db.checkpoint("swap"), Some(4));
}
