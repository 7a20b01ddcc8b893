//! Several nodes, and the limits on each.

use std::time::{Duration, Instant};

use supra_indexer_testkit::supra::{Fault, Node, Request, Version};

use crate::support::{Db, Swaps, check_rate, index, indexer, wait_until};

fn two_nodes(swaps: &Swaps) -> ([Node; 2], String) {
    let nodes = [(); 2].map(|()| Node::start(&swaps.chain));
    let flags = format!("--events swap --no-streaming --rpc-url {}", nodes[1].url());
    (nodes, flags)
}

fn pages(node: &Node) -> usize {
    node.requests().iter().filter(|request| request.path.ends_with("SwapEvent")).count()
}

#[test]
fn load_is_spread_and_no_cursor_travels() {
    let (swaps, db) = (Swaps::new(20_000, |n| n / 250), Db::sqlite());
    let (nodes, flags) = two_nodes(&swaps);
    nodes.iter().for_each(|node| node.set(|node| node.latency = Duration::from_millis(10)));
    let mut count = 0;
    nodes[1].set(|node| {
        node.fail_requests(move |_| {
            count += 1;
            (40..60).contains(&count).then_some(Fault::Status(500))
        });
    });
    index(&nodes[0], &db, &flags).succeeded();
    swaps.check(&db);
    for node in &nodes {
        assert!(pages(node) > 20, "{}", pages(node));
        // The simulated node begins each cursor with its port.
        let mut cursors =
            node.requests().into_iter().filter_map(|request| request.query.get("start").cloned());
        assert!(cursors.all(|cursor| node.url().ends_with(cursor.split('.').next().unwrap())));
    }
}

#[test]
fn it_fails_over_on_errors_and_on_lag_and_fails_back() {
    let (swaps, db) = (Swaps::to_come(100_000, |n| n / 30), Db::sqlite());
    let (nodes, flags) = two_nodes(&swaps);
    let _running = indexer(&nodes[0].url(), &db, &flags);
    let grow = || {
        swaps.chain.grow_to(swaps.chain.tip() + 10);
        db.wait_for("swap", swaps.chain.tip());
    };
    grow();
    nodes[0].set(|node| node.fail_requests(|_| Some(Fault::Reset)));
    (0..3).for_each(|_| grow());
    nodes[0].set(|node| node.fail_requests(|_| None));
    let tip = swaps.chain.tip();
    nodes[1].set(|node| node.stuck_at = Some(tip));
    (0..3).for_each(|_| grow());
    nodes[1].set(|node| node.stuck_at = None);
    let before = pages(&nodes[1]);
    wait_until("the second node is used again", || {
        grow();
        pages(&nodes[1]) > before
    });
    swaps.check(&db);
}

#[test]
fn a_pruning_node_and_a_lagging_archive_work_together() {
    let (swaps, db) = (Swaps::new(5_000, |n| n), Db::sqlite());
    let (nodes, flags) = two_nodes(&swaps);
    nodes[0].set(|node| node.oldest_block = 3_000);
    nodes[1].set(|node| node.stuck_at = Some(3_100));
    index(&nodes[0], &db, &flags).succeeded();
    swaps.check(&db);
}

#[test]
fn history_that_is_pruned_during_the_run_stops_it() {
    let (swaps, db) = (Swaps::to_come(1_000, |n| n), Db::sqlite());
    let node = Node::start(&swaps.chain);
    let running = indexer(&node.url(), &db, "--events swap --no-streaming");
    db.wait_for("swap", 0);
    node.set(|node| node.oldest_block = 5);
    swaps.chain.grow_to(999);
    running.finish().exited(1, &["block 1 is needed next", "archive node"]);
    swaps.check_through(&db, 0);
}

#[test]
fn a_node_of_another_chain_is_refused() {
    let (swaps, db) = (Swaps::new(10, |n| n), Db::sqlite());
    let (nodes, flags) = two_nodes(&swaps);
    nodes[1].set(|node| node.chain_id = 8);
    index(&nodes[0], &db, &flags).exited(1, &["is on chain 255, but", "is on chain 8"]);
}

#[test]
fn the_caps_are_hard() {
    let swaps = Swaps::new(6_000, |n| n);
    let node = Node::start(&swaps.chain);
    node.set(|node| node.latency = Duration::from_millis(30));
    index(&node, &Db::sqlite(), "--max-in-flight 3").succeeded();
    assert_eq!(node.most_in_flight(), 3);

    let (began, before) = (Instant::now(), node.request_count());
    index(&node, &Db::sqlite(), "--max-rps 20").succeeded();
    check_rate(node.request_count() - before, began, 20.0);
}

#[test]
fn the_cap_on_the_rate_counts_second_tries_and_the_opening_of_a_stream() {
    let (swaps, db) = (Swaps::new(550, |_| 1), Db::sqlite());
    let node = Node::start(&swaps.chain);
    // Each full page is asked for again, and the stream is opened again and again.
    node.set(|node| {
        node.streams = false;
        node.fail_requests(|request| {
            (request.number("limit") == Some(100)).then_some(Fault::NoCursor)
        });
    });
    let began = Instant::now();
    let running = indexer(&node.url(), &db, "--events swap --first-block 1 --max-rps 4");
    db.wait_for("swap", 1);
    drop(running);
    check_rate(node.request_count(), began, 4.0);
    swaps.check(&db);
}

#[test]
fn retry_after_holds_back_every_request() {
    let (swaps, db) = (Swaps::new(500, |n| n), Db::sqlite());
    let node = Node::start(&swaps.chain);
    let (arrived, arrivals) = std::sync::mpsc::channel();
    let mut count = 0;
    node.set(|node| {
        node.fail_requests(move |_| {
            count += 1;
            arrived.send(Instant::now()).unwrap();
            (count == 8).then_some(Fault::RetryAfter(2))
        });
    });
    index(&node, &db, "--max-in-flight 1").succeeded();
    let arrivals: Vec<_> = arrivals.try_iter().collect();
    assert!(arrivals[8] - arrivals[7] >= Duration::from_secs(2));
    swaps.check(&db);
}

#[test]
fn a_reply_without_end_is_refused() {
    let (swaps, db) = (Swaps::new(10, |n| n), Db::sqlite());
    let node = Node::start(&swaps.chain);
    node.set(|node| {
        node.fail_requests(|request| {
            request.path.ends_with("SwapEvent").then_some(Fault::EndlessBody)
        })
    });
    index(&node, &db, "").exited(1, &["`swap` stopped", "over 64 MiB"]);
    assert_eq!((db.checkpoint("swap"), db.checkpoint("deposit")), (Some(-1), Some(9)));
}

#[test]
fn a_node_that_asks_for_a_long_wait_or_goes_silent_holds_nothing_up() {
    for fault in [Fault::RetryAfter(600), Fault::Hang] {
        let (swaps, db) = (Swaps::new(20_000, |n| n / 250), Db::sqlite());
        let (nodes, flags) = two_nodes(&swaps);
        nodes[0].set(|node| node.latency = Duration::from_millis(10));
        let mut count = 0;
        nodes[1].set(|node| {
            node.fail_requests(move |_| {
                count += 1;
                (count > 15).then_some(fault)
            });
        });
        index(&nodes[0], &db, &flags).succeeded();
        assert!(nodes[1].request_count() > 15);
        swaps.check(&db);
    }
}

#[test]
fn the_earliest_block_is_not_settled_while_a_node_is_unheard() {
    let (swaps, db) = (Swaps::new(100, |n| n), Db::sqlite());
    let (nodes, flags) = two_nodes(&swaps);
    nodes[0].set(|node| node.oldest_block = 50);
    nodes[1].set(|node| node.fail_requests(|_| Some(Fault::Status(503))));
    index(&nodes[0], &db, &flags).exited(1, &["may keep blocks before 50", "--first-block"]);
}

#[test]
fn a_dropped_cursor_header_cannot_cut_a_block_short() {
    for (events, is_served) in [(150, false), (100, true)] {
        let (swaps, db) = (Swaps::new(events, |_| 1), Db::sqlite());
        let node = Node::start(&swaps.chain);
        node.set(|node| {
            node.version = Version::V12;
            node.fail_requests(move |_| (!is_served).then_some(Fault::NoCursor));
        });
        let finished = index(&node, &db, "--events swap");
        assert_eq!(finished.output.contains("`x-supra-cursor` header is missing"), !is_served);
        swaps.check_through(&db, is_served.into());
    }
}

#[test]
fn a_cursor_header_that_is_dropped_now_and_then_loses_nothing() {
    let (swaps, db) = (Swaps::new(450, |_| 1), Db::sqlite());
    let node = Node::start(&swaps.chain);
    let is_full_page = |request: &Request| request.number("limit") == Some(100);
    let mut faults = [Fault::NoCursor; 3].into_iter();
    node.set(|node| {
        node.fail_requests(move |request| is_full_page(request).then(|| faults.next())?)
    });
    // From that block on, so that it is the first of each range.
    index(&node, &db, "--events swap --first-block 1").succeeded();
    swaps.check(&db);
}
