//! Whole blocks and batches give the rows and keys that single transactions do.

use supra_indexer_testkit::solana::samples::{self, PROGRAM};
use supra_indexer_testkit::solana::{
    Behaviour, Carrier, Chain, Fault, Invocation, Node, Request, Transaction, Version,
};

use super::{check, trade};
use crate::support::{Db, Process, for_each_at_once, program};

const LAST_SLOT: u64 = 60;

/// Every other slot is empty, and the node skips some of those. All of it is far from the tip.
fn chain() -> Chain {
    let (chain, other) = (Chain::new(), samples::address(1));
    for n in 0..LAST_SLOT / 2 {
        let elsewhere = || Transaction::new().invoke(Invocation::of(&other));
        let truncated =
            Invocation::of(PROGRAM).truncate_logs().emit(Carrier::Log, samples::trade(n));
        chain.push_slot([
            elsewhere(),
            trade(n).failed(),
            trade(n).version(Version::V0),
            // Its text names the program, and its accounts do not.
            Transaction::new()
                .invoke(Invocation::of(&other).log(format!("Program log: {PROGRAM}"))),
            elsewhere().mention(PROGRAM),
            Transaction::emitting(PROGRAM, Carrier::Both, samples::trade(n)).version(Version::V1),
            Transaction::new().invoke(truncated),
        ]);
        chain.grow_to(chain.tip() + 1);
    }
    chain.grow_to(LAST_SLOT + 600);
    chain
}

fn start(node: &Node, db: &Db, flags: &str) -> Process {
    let tables = format!("--program {PROGRAM} --events trade,{PROGRAM} --first-block 1");
    program("solana", &node.url(), db, &format!("{tables} {flags}"))
}

/// All that is stored, and the node.
fn index(chain: &Chain, flags: &str, set: impl FnOnce(&mut Behaviour)) -> (Vec<String>, Node) {
    let (node, db) = (Node::start(chain), Db::sqlite());
    node.set(set);
    start(&node, &db, &format!("--last-block {LAST_SLOT} {flags}")).finish().succeeded();
    let tables = [
        db.rows("trade", "block_height, event_index, tx_hash, block_time, tx_sender, sequence"),
        db.sorted("signature, slot, block_time, success, fee, raw", "transactions"),
        db.sorted("slot, position, signature", "program_transactions"),
        db.sorted("collector, block_height, event_index, reason", "ingestion_errors"),
    ];
    assert_eq!(tables.each_ref().map(Vec::len), [60, 150, 150, 30]);
    (tables.concat(), node)
}

#[test]
fn blocks_and_batches_give_the_same_rows_in_fewer_requests() {
    type Case = (&'static str, fn(&mut Behaviour), std::ops::RangeInclusive<usize>);
    let chain = chain();
    let (expected, _) = index(&chain, "", |_| ());
    // Each has its flags, the node, and how many transactions are asked for alone.
    let cases: [Case; 5] = [
        ("--backfill-by-block", |_| (), 0..=0),
        ("--backfill-by-block", |node| node.fail_at_random(1, 0.05), 0..=0),
        ("--rpc-batch-size 50", |_| (), 0..=2),
        ("--rpc-batch-size 50", |node| node.batch_size = 0, 150..=150),
        (
            "--rpc-batch-size 50",
            |node| {
                node.fail_requests(|request| {
                    (request.method == Request::BATCH).then_some(Fault::Error(-32_603))
                })
            },
            3..=12,
        ),
    ];
    for_each_at_once(cases, |(flags, set, alone)| {
        let (stored, node) = index(&chain, flags, set);
        assert_eq!(
            stored.iter().zip(&expected).find(|(stored, expected)| stored != expected),
            None
        );
        assert!(
            alone.contains(&node.count_of("getTransaction")),
            "{}",
            node.count_of("getTransaction")
        );
    });

    let (_, node) = index(&chain, "--backfill-by-block", |_| ());
    let blocks = node.requests().into_iter().filter(Request::is_for_whole_block).count();
    assert_eq!((blocks as u64, node.count_of("getSignaturesForAddress")), (LAST_SLOT, 0));
}

#[test]
fn a_block_that_the_node_lacks_is_not_taken_for_a_skipped_slot_and_the_tip_goes_by_signature() {
    let (chain, db) = (chain(), Db::sqlite());
    let node = Node::start(&chain);
    node.set(|node| node.lacks_block = Some(21));
    let indexer = start(&node, &db, "--backfill-by-block");
    db.wait_for("trade", 20);
    indexer.wait_for_line("it lacks the block of slot 21");
    assert_eq!(db.checkpoint("trade"), Some(20));

    node.set(|node| node.lacks_block = None);
    ["trade", &format!("program:{PROGRAM}")].iter().for_each(|name| db.wait_for(name, chain.tip()));
    chain.push_slot([trade(0)]);
    check(&db, &chain);
    assert_eq!(node.count_of("getTransaction"), 1);
}

#[test]
fn a_batch_size_past_the_limit_is_refused() {
    for size in [0, 201] {
        let flags = format!("--rpc-batch-size {size}");
        let refused = program("solana", "http://127.0.0.1:1", &Db::sqlite(), &flags).finish();
        refused.exited(2, &["`--rpc-batch-size` must be from 1 to 200"]);
    }
}
