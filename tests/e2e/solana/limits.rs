//! The limits that a node states, and those that the user sets.

use std::time::Instant;

use supra_indexer_testkit::solana::{Fault, Node};

use super::{RANGE, check, track, trades};
use crate::support::{Db, check_rate};

#[test]
fn a_method_is_paced_by_the_limit_in_its_headers() {
    let (chain, db) = (trades(60, 6), Db::sqlite());
    let node = Node::start(&chain);
    node.set(|node| (node.history_limit, node.compresses) = (Some(50), true));
    track(&node, &db, RANGE).finish().succeeded();
    check(&db, &chain);
    assert_eq!(node.rejected_count(), 0);
}

#[test]
fn a_method_that_is_switched_off_is_named() {
    let (node, db) = (Node::start(&trades(1, 1)), Db::sqlite());
    node.set(|node| node.history_limit = Some(0));
    track(&node, &db, RANGE).finish().exited(1, &["has switched getSignaturesForAddress off"]);
}

#[test]
fn the_cap_on_the_rate_counts_the_requests_that_test_the_node() {
    // The end of each list brings a request for the oldest slot, and a null one for another transaction.
    let (chain, db) = (trades(2, 1), Db::sqlite());
    let (node, last) = (Node::start(&chain), chain.signatures_in(2).remove(0));
    let mut nulls = 0..5;
    node.set(|node| {
        node.fail_requests(move |request| {
            (request.subject() == Some(&last) && nulls.next().is_some())
                .then_some(Fault::NullResult)
        })
    });
    let began = Instant::now();
    track(&node, &db, &format!("{RANGE} --max-rps 3")).finish().succeeded();
    check_rate(node.request_count(), began, 3.0);
    check(&db, &chain);
}
