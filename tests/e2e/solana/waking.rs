//! `logsSubscribe`: where it is found, and when it is worth its bytes.

use supra_indexer_testkit::solana::samples::PROGRAM;
use supra_indexer_testkit::solana::{Chain, Fault, Node, Request};

use super::{check, track, trade, trades};
use crate::support::{Db, wait_until};

/// With this, only a notification can bring a new transaction in.
const NO_POLLING: &str = "--first-block 0 --poll-interval 1day";

#[test]
fn a_notification_wakes_the_poller_from_the_same_port_or_the_next() {
    for is_on_next_port in [false, true] {
        let (chain, db) = (trades(1, 1), Db::sqlite());
        let node = Node::start(&chain);
        node.set(|node| node.streams_on_next_port = is_on_next_port);
        let _indexer = track(&node, &db, NO_POLLING);
        check(&db, &chain);
        wait_until("it subscribes", || node.subscribers() == 1);
        for n in 1..4 {
            chain.push_slot([trade(n)]);
            check(&db, &chain);
        }
    }
}

#[test]
fn a_backfill_opens_no_socket() {
    let (chain, db) = (trades(40, 1), Db::sqlite());
    let (node, last) = (Node::start(&chain), chain.signatures(PROGRAM).pop().unwrap());
    let is_for_last = move |request: &Request| request.subject() == Some(&last);
    node.set(|node| {
        node.fail_requests(move |request| is_for_last(request).then_some(Fault::Status(503)))
    });
    let _indexer = track(&node, &db, NO_POLLING);
    db.wait_for(&format!("program:{PROGRAM}"), 39);
    assert_eq!(node.count_of(Request::OPEN_STREAM), 0);

    node.set(|node| node.fail_requests(|_| None));
    wait_until("it subscribes", || node.subscribers() == 1);
}

#[test]
fn the_socket_of_a_busy_program_is_closed_and_polls_take_over() {
    let (chain, db) = (Chain::new(), Db::sqlite());
    let node = Node::start(&chain);
    let indexer = track(&node, &db, NO_POLLING);
    wait_until("it subscribes", || node.subscribers() == 1);
    chain.push_slot((0..30).map(trade));
    indexer.wait_for_line("the WebSocket is closed");
    wait_until("it has left", || node.subscribers() == 0);

    let notifications = node.notification_count();
    chain.push_slot((30..300).map(trade));
    check(&db, &chain);
    assert_eq!(node.notification_count(), notifications);
}
