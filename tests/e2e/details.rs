//! Block details and generic events.

use std::collections::BTreeMap;

use diesel::prelude::*;
use serde_json::json;
use supra_indexer::with_connection;
use supra_indexer_testkit::supra::{Chain, Fault, Node, Request, Transaction, samples};
use supra_indexer_tests::events::{AnyFeeRow, TimedDepositRow, any_fee, timed_deposit};

use crate::support::{Db, Process, program, wait_until};
use crate::values::deposit;

on_both_databases!(rows_have_their_time_sender_position_and_type_arguments);

const USD: &str = "0xf::fees::Paid<0xf::coins::Usd, 0x1::supra_coin::SupraCoin>";
const GOLD: &str = "0xf::fees::Paid<0xb::c::Gold<u8>, 0x1::supra_coin::SupraCoin>";
const NEITHER: &str = "0xf::fees::Paid<0xf::coins::Usd, 0xf::coins::Usd>";

fn start(node: &Node, db: &Db, flags: &str) -> Process {
    program("details", &node.url(), db, &format!("--contract-address vault=0x0F {flags}"))
}

fn push_mixed_block(chain: &Chain) -> u64 {
    let fee = |amount: u64| json!({ "amount": amount.to_string() });
    chain.push_block([
        Transaction::system().emit("0x1::block::New", json!({})).emit(samples::DEPOSIT, deposit(1)),
        Transaction::new("0xa11ce")
            .emit(GOLD, fee(2))
            .emit(NEITHER, fee(3))
            .emit(USD, fee(4))
            .emit(samples::DEPOSIT, deposit(5)),
    ])
}

/// How often each block was asked for.
fn block_requests(node: &Node) -> BTreeMap<u64, usize> {
    let mut counts = BTreeMap::new();
    for height in node.requests().iter().filter_map(Request::block_height) {
        *counts.entry(height).or_default() += 1;
    }
    counts
}

fn rows_have_their_time_sender_position_and_type_arguments(db: &Db) {
    let chain = Chain::new();
    let polled = push_mixed_block(&chain);
    let node = Node::start(&chain);
    let indexer = start(&node, db, "");
    indexer.wait_for_line("a request for every block that is not streamed: 2 to catch up");
    wait_until("it subscribes", || node.subscribers() == 1);
    chain.push_events(&[]);
    indexer.wait_for_line("streaming from");
    ["timed_deposit", "any_fee", "usd_fee"]
        .iter()
        .for_each(|table| db.wait_for(table, chain.tip()));
    let streamed = push_mixed_block(&chain);
    ["timed_deposit", "any_fee", "usd_fee"].iter().for_each(|table| db.wait_for(table, streamed));
    assert_eq!(block_requests(&node).get(&streamed), None);

    for height in [polled, streamed] {
        let (time, alice) = (chain.time_of(height), "0xa11ce".parse().ok());
        let query = timed_deposit::table
            .filter(timed_deposit::block_time.eq(time))
            .order(timed_deposit::event_index);
        let rows: Vec<TimedDepositRow> =
            db.with(|db| with_connection!(db, |db| query.load(db))).unwrap();
        let rows: Vec<_> =
            rows.iter().map(|row| (row.event_index, row.block_time, row.tx_sender)).collect();
        assert_eq!(rows, [(1, time, None), (5, time, alice)]);

        let query = any_fee::table
            .filter(any_fee::block_height.eq(height.cast_signed()))
            .order(any_fee::event_index);
        let rows: Vec<AnyFeeRow> = db.with(|db| with_connection!(db, |db| query.load(db))).unwrap();
        let rows: Vec<_> =
            rows.iter().map(|row| (row.event_index, &*row.type_args[0], row.amount)).collect();
        assert_eq!(rows, [(0, "0xb::c::Gold<u8>", 2), (1, "0xf::coins::Usd", 4)]);
    }
    assert_eq!(db.rows("usd_fee", "event_index, amount"), ["4 4", "4 4"]);
    let year = if db.is_postgres() {
        "extract(year FROM block_time)"
    } else {
        "strftime('%Y',block_time)"
    };
    assert_eq!(db.rows("usd_fee", year), ["2026", "2026"]);
}

#[test]
fn only_blocks_with_events_are_fetched_each_once_and_in_parallel() {
    let (chain, db) = (Chain::new(), Db::sqlite());
    let heights: Vec<_> = (0..300)
        .map(|_| {
            chain.grow_to(chain.tip() + 9);
            push_mixed_block(&chain)
        })
        .collect();
    let node = Node::start(&chain);
    node.set(|node| node.latency = std::time::Duration::from_millis(20));
    start(&node, &db, "--events timed_deposit,usd_fee --last-block latest").finish().succeeded();
    assert_eq!(block_requests(&node), heights.iter().map(|height| (*height, 1)).collect());
    assert!(node.most_in_flight() > 8);
    assert_eq!(db.rows("timed_deposit", "amount").len(), 600);
}

#[test]
fn a_block_that_lacks_listed_events_is_never_taken_for_the_truth() {
    let (chain, hollow, db) = (Chain::new(), Chain::new(), Db::sqlite());
    push_mixed_block(&chain);
    hollow.grow_to(1);
    let (node, liar) = (Node::start(&chain), Node::start(&hollow));
    // One node lists the events but serves no block, and the other does the opposite.
    node.set(|node| {
        node.fail_requests(|request| request.block_height().map(|_| Fault::Status(503)))
    });
    let lists = |request: &Request| request.is_for_events() && request.number("limit") != Some(1);
    liar.set(|node| {
        node.fail_requests(move |request| lists(request).then_some(Fault::Status(503)))
    });

    let flags = format!("--rpc-url {} --events timed_deposit --last-block 1", liar.url());
    let indexer = start(&node, &db, &flags);
    indexer.wait_for_line("block 1 holds 0 of the 2 events");
    assert!(db.checkpoint("timed_deposit") < Some(1));
    node.set(|node| node.fail_requests(|_| None));
    indexer.finish().succeeded();
    assert_eq!(db.rows("timed_deposit", "amount"), ["1", "5"]);
}
