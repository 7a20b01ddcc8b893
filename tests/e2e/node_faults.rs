//! Supra nodes that answer their own faults as a bad request, or whose replicas and routes disagree.

use std::time::Duration;

use supra_indexer_testkit::supra::{Chain, Deviation, Fault, Node, Request, samples};

use crate::support::{Db, Swaps, for_each_at_once, index, indexer, lasting, program};
use crate::values::deposit;

on_both_databases!(events_that_are_listed_for_an_unfinished_transaction_are_not_kept);

fn is_for_swaps(request: &Request) -> bool {
    request.path.ends_with("SwapEvent")
}

#[test]
fn a_400_is_waited_out_briefly_at_first_and_for_good_once_that_request_has_worked() {
    for_each_at_once([(false, 4), (true, 20)], |(has_worked, seconds)| {
        let (swaps, db) = (Swaps::to_come(10, |n| n), Db::sqlite());
        let node = Node::start(&swaps.chain);
        let start = || indexer(&node.url(), &db, "--events swap --no-streaming --last-block 9");
        let early = has_worked.then(start).inspect(|_| db.wait_for("swap", 0));
        let mut is_failing = lasting(Duration::from_secs(seconds));
        node.set(|node| {
            node.fail_requests(move |request| {
                (is_for_swaps(request) && is_failing()).then_some(Fault::StorageFailure)
            })
        });
        swaps.chain.grow_to(9);
        early.unwrap_or_else(start).finish().exited(0, &["HTTP 400"]);
        swaps.check(&db);
    });
}

#[test]
fn a_storage_fault_at_the_start_is_not_taken_for_a_wrong_url() {
    let (swaps, db) = (Swaps::new(10, |n| n), Db::sqlite());
    let node = Node::start(&swaps.chain);
    let mut is_failing = lasting(Duration::from_secs(9));
    node.set(|node| node.fail_requests(move |_| is_failing().then_some(Fault::StorageFailure)));
    index(&node, &db, "--events swap").succeeded();
    swaps.check(&db);
}

#[test]
fn a_storage_fault_is_not_taken_for_a_missing_module() {
    let (swaps, db) = (Swaps::new(10, |n| n), Db::sqlite());
    [samples::coin_abi(), samples::exchange_abi()].iter().for_each(|abi| swaps.chain.publish(abi));
    let node = Node::start(&swaps.chain);
    // It covers the request for the module, and that for the others of its account.
    let mut failures = 0..2;
    node.set(|node| {
        node.fail_requests(move |request| {
            let is_for_exchange = request.path.contains("de/modules");
            (is_for_exchange && failures.next().is_some()).then_some(Fault::StorageFailure)
        })
    });
    let output = index(&node, &db, "--events swap").succeeded();
    assert!(!output.contains("serves no ABI"), "{output}");
    let padded = format!("/accounts/0x{:0>64}/", "de");
    assert!(node.requests().iter().any(|request| request.path.contains(&padded)));
}

#[test]
fn a_400_for_a_request_that_never_worked_stops_its_collector() {
    let (swaps, db) = (Swaps::new(10, |n| n), Db::sqlite());
    let node = Node::start(&swaps.chain);
    node.set(|node| {
        node.fail_requests(|request| is_for_swaps(request).then_some(Fault::Status(400)))
    });
    index(&node, &db, "--events swap")
        .exited(1, &["refuses the request", "check the event's type"]);
}

#[test]
fn one_url_before_an_archive_and_a_pruning_replica_gives_every_event() {
    let (swaps, db) = (Swaps::new(3_000, |n| n), Db::sqlite());
    let node = Node::start(&swaps.chain);
    let mut random = fastrand::Rng::with_seed(1);
    let mut first = true;
    node.set(|node| {
        node.fail_requests(move |request| {
            let is_its_turn =
                request.is_for_events() && (std::mem::take(&mut first) || random.u8(..4) == 0);
            is_its_turn.then_some(Fault::PrunedBelow(2_500))
        })
    });
    index(&node, &db, "--events swap").exited(0, &["starts at block 0", "in case that passes"]);
    swaps.check(&db);
}

#[test]
fn replies_may_be_compressed() {
    let (swaps, db) = (Swaps::new(500, |n| n), Db::sqlite());
    let node = Node::start(&swaps.chain);
    node.set(|node| node.compresses = true);
    index(&node, &db, "--events swap").succeeded();
    swaps.check(&db);
    let accepts_gzip = |request: &Request| {
        request.headers.get("accept-encoding").is_some_and(|own| own.contains("gzip"))
    };
    assert!(node.requests().iter().all(accepts_gzip));
}

fn events_that_are_listed_for_an_unfinished_transaction_are_not_kept(db: &Db) {
    let chain = Chain::new();
    chain.emit_unfinished(1, "0xb", samples::DEPOSIT, &deposit(2));
    chain.emit(1, "0xa", samples::DEPOSIT, &deposit(1));
    let node = Node::start(&chain);
    node.set(|node| node.deviation = Some(Deviation::ListsUnfinished));
    let rows = |db: &Db| db.rows("deposit", "block_height, event_index, amount");
    let as_blocks_have_them = ["1 0 1", "3 0 2"];

    // The first copy is stored before the second shows that it should not have been.
    let running = indexer(&node.url(), db, "--events deposit --no-streaming --last-block 3");
    db.wait_for("deposit", 1);
    chain.emit(3, "0xb", samples::DEPOSIT, &deposit(2));
    running.finish().exited(0, &["did not finish in block 1"]);
    assert_eq!(rows(db), as_blocks_have_them);
    indexer(&node.url(), db, "refetch deposit --check").finish().succeeded();

    let fresh = Db::sqlite();
    index(&node, &fresh, "--events deposit").succeeded();
    assert_eq!(rows(&fresh), as_blocks_have_them);
}

#[test]
fn a_repeated_hash_waits_for_its_block_however_long_that_fails() {
    let (chain, db) = (Chain::new(), Db::sqlite());
    chain.emit_unfinished(1, "0xb", samples::DEPOSIT, &deposit(2));
    chain.emit(3, "0xb", samples::DEPOSIT, &deposit(2));
    let node = Node::start(&chain);
    let mut is_failing = lasting(Duration::from_secs(11));
    node.set(|node| {
        node.deviation = Some(Deviation::ListsUnfinished);
        node.fail_requests(move |request| {
            (request.block_height() == Some(1) && is_failing()).then_some(Fault::Status(500))
        });
    });
    index(&node, &db, "--events deposit").succeeded();
    assert_eq!(db.rows("deposit", "block_height, amount"), ["3 2"]);
}

#[test]
fn a_block_that_always_lacks_its_listed_events_stops_the_collector() {
    let (chain, db) = (Chain::new(), Db::sqlite());
    chain.emit(5, "0xa", samples::DEPOSIT, &deposit(1));
    let node = Node::start(&chain);
    node.set(|node| node.deviation = Some(Deviation::EmptiesBlocks));
    let run = |flags: &str| program("details", &node.url(), &db, flags).finish();
    let problem = "block 5 holds 0 of the 1 events";
    run("--contract-address vault=0xf --events timed_deposit")
        .exited(1, &[problem, "no block was skipped"]);
    run("status").exited(0, &["`timed_deposit` is stopped", problem]);
    assert_eq!(db.checkpoint("timed_deposit"), Some(4));
}
