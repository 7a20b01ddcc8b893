//! One reply that names a wrong tip or floor, or that never ends.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use supra_indexer_testkit::supra::{Fault, Node, Request, StreamFault};
use supra_indexer_testkit::{solana, sui};

use crate::api::serve;
use crate::support::{Api, Db, Swaps, for_each_at_once, index, indexer, program, wait_until};

const FAR: u64 = 1_000_000;

/// Gives `fault` to the next request that `is_target`, and waits until one has come.
fn fail_once(node: &Node, fault: Fault, is_target: fn(&Request) -> bool) {
    let has_failed = Arc::new(AtomicBool::new(false));
    let own = Arc::clone(&has_failed);
    node.set(|node| {
        node.fail_requests(move |request| {
            (is_target(request) && !own.swap(true, Ordering::Relaxed)).then_some(fault)
        })
    });
    wait_until("the request comes", || has_failed.load(Ordering::Relaxed));
}

fn tips_asked(node: &Node) -> usize {
    node.requests().iter().filter(|request| request.is_for_tip()).count()
}

#[test]
fn a_wrong_tip_moves_no_checkpoint_and_costs_no_requests() {
    for_each_at_once([Fault::TipAhead(FAR), Fault::TipAhead(3), Fault::TipAt(0)], |fault| {
        let (swaps, db) = (Swaps::to_come(100, |n| n), Db::sqlite());
        swaps.chain.grow_to(40);
        let node = Node::start(&swaps.chain);
        let (_indexer, api) = serve("", &node, &db, "--events swap --no-streaming");
        db.wait_for("swap", 40);

        fail_once(&node, fault, Request::is_for_tip);
        let tips = tips_asked(&node);
        wait_until("it has polled again", || tips_asked(&node) > tips + 5);
        swaps.chain.grow_to(99);
        db.wait_for("swap", 99);
        swaps.check(&db);
        let mut pages = node.requests().into_iter().filter(Request::is_for_events);
        assert!(pages.all(|page| page.number("end_height") <= Some(100)));
        assert_eq!(api.get("/status")["tip_height"], 99);
        api.wait_for("/ready", r#""ready":true"#);
    });
}

#[test]
fn a_wrong_first_tip_is_not_taken_for_the_latest_block() {
    for_each_at_once([Fault::TipAhead(FAR), Fault::TipAt(0)], |fault| {
        let (swaps, db) = (Swaps::new(100, |n| n * 100), Db::sqlite());
        let node = Node::start(&swaps.chain);
        let mut once = Some(fault);
        node.set(|node| node.fail_requests(move |request| once.take_if(|_| request.is_for_tip())));
        index(&node, &db, "--events swap").succeeded();
        swaps.check(&db);
    });
}

#[test]
fn a_tip_that_was_confirmed_falls_again() {
    let (swaps, db) = (Swaps::to_come(100, |n| n), Db::sqlite());
    swaps.chain.grow_to(40);
    let node = Node::start(&swaps.chain);
    let (_indexer, api) = serve("", &node, &db, "--events swap --no-streaming");
    db.wait_for("swap", 40);

    let (chain, mut wrong_tips) = (swaps.chain.clone(), [Fault::TipAhead(FAR); 2].into_iter());
    node.set(|node| {
        node.fail_requests(move |request| match request.number("end_height") {
            Some(end) => (end > chain.tip() + 1).then_some(Fault::NotYetAvailable),
            None => request.is_for_tip().then(|| wrong_tips.next())?,
        })
    });
    let is_past_tip = |request: &Request| request.number("end_height") > Some(100);
    wait_until("it believes them", || node.requests().iter().any(is_past_tip));
    swaps.chain.grow_to(99);
    db.wait_for("swap", 99);
    swaps.check(&db);
    wait_until("the tip is right", || api.get("/status")["tip_height"] == 99);
}

#[test]
fn a_streamed_block_under_a_wrong_height_is_forgotten() {
    let (swaps, db) = (Swaps::to_come(100_000, |n| n), Db::sqlite());
    let node = Node::start(&swaps.chain);
    let (indexer, api) = serve("", &node, &db, "--events swap");
    let grow_until_streams = |count: usize| {
        wait_until("it streams", || {
            swaps.chain.grow_to(swaps.chain.tip() + 1);
            indexer.output().matches("streaming from").count() >= count
        });
    };
    grow_until_streams(1);
    let mut once = Some(StreamFault::HeightAhead(FAR));
    node.set(|node| node.fail_stream(move |_| once.take()));
    grow_until_streams(2);
    db.wait_for("swap", swaps.chain.tip());
    swaps.check(&db);
    api.wait_for("/ready", r#""ready":true"#);
}

#[test]
fn a_streamed_block_that_is_one_too_high_is_not_stored() {
    let (swaps, db) = (Swaps::to_come(100_000, |n| n), Db::sqlite());
    let node = Node::start(&swaps.chain);
    let indexer = indexer(&node.url(), &db, "--events swap");
    wait_until("it streams", || {
        swaps.chain.grow_to(swaps.chain.tip() + 1);
        indexer.output().contains("streaming from")
    });
    let wrong = swaps.chain.tip() + 5;
    let fault = move |height| (height == wrong).then_some(StreamFault::HeightAhead(1));
    node.set(|node| node.fail_stream(fault));
    swaps.chain.grow_to(wrong + 5);
    db.wait_for("swap", swaps.chain.tip());
    swaps.check(&db);
}

#[test]
fn a_wrong_tip_passes_on_sui_and_solana() {
    for_each_at_once([FAR, 50], |error| {
        let (chain, db) = (sui::Chain::new(), Db::sqlite());
        chain.publish(&sui::samples::order_book());
        let node = sui::Node::start(&chain);
        let flags = "--events fill --first-block 0 --no-streaming --listen 0";
        let indexer = program("sui", &node.url(), &db, flags);
        db.wait_for("fill", 0);
        let mut once = Some(sui::Fault::TipAhead(error));
        node.set(|node| node.fail_requests(move |_| once.take()));
        thread::sleep(Duration::from_millis(300));
        chain.compute(10, |_| Vec::new());
        db.wait_for("fill", 10);
        wait_until("the tip is right", || Api::of(&indexer).get("/status")["tip_height"] == 10);
        assert_eq!(db.checkpoint("fill"), Some(10));

        let (chain, db) = (solana::Chain::new(), Db::sqlite());
        let node = solana::Node::start(&chain);
        let flags = "--events trade --first-block 0 --no-streaming --listen 0";
        let indexer = program("solana", &node.url(), &db, flags);
        db.wait_for("trade", 0);
        let mut once = Some(solana::Fault::TipAhead(error));
        node.set(|node| node.fail_requests(move |_| once.take()));
        thread::sleep(Duration::from_millis(300));
        (0..10).for_each(|n| _ = chain.push_slot([crate::solana::trade(n)]));
        db.wait_for("trade", 10);
        wait_until("the tip is right", || Api::of(&indexer).get("/status")["tip_height"] == 10);
        assert_eq!((db.checkpoint("trade"), db.rows("trade", "1").len()), (Some(10), 10));
    });
}

#[test]
fn a_dripping_reply_is_given_up_and_the_next_node_is_asked() {
    let (swaps, db) = (Swaps::new(100, |n| n), Db::sqlite());
    let nodes = [(); 2].map(|()| Node::start(&swaps.chain));
    // Whichever node is asked first drips from then on.
    let dripping = Arc::new(std::sync::OnceLock::new());
    for (position, node) in nodes.iter().enumerate() {
        let dripping = Arc::clone(&dripping);
        node.set(|node| {
            node.fail_requests(move |request| {
                let is_page = request.path.ends_with("SwapEvent");
                (is_page && *dripping.get_or_init(|| position) == position).then_some(Fault::Drip)
            })
        });
    }
    let urls = format!("{},{}", nodes[0].url(), nodes[1].url());
    let indexer = indexer(&urls, &db, "--events swap --no-streaming --listen 0");
    let api = Api::of(&indexer);
    db.wait_for("swap", 99);
    swaps.check(&db);
    assert!(api.open("/metrics").text().contains(r#"requests_total{outcome="timeout"}"#));
}
