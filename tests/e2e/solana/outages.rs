//! An archive that fails, and replicas that keep different histories.

use std::time::Duration;

use supra_indexer_testkit::solana::samples::{self, PROGRAM};
use supra_indexer_testkit::solana::{Chain, Fault, Node, Request, Transaction};

use super::{RANGE, check, track, trade, trades};
use crate::support::{Db, lasting, wait_until};

#[test]
fn an_archive_that_fails_with_null_is_waited_out_while_the_tip_is_served() {
    let (chain, db, busy) = (Chain::new(), Db::sqlite(), samples::address(1));
    let at_tip = || Transaction::new().mention(&busy);
    chain.compute(PROGRAM, 5, |n| 1 + n, trade);
    chain.grow_to(50_000);
    // Enough to fill a page without the archive.
    chain.push_slot((0..120).map(|_| at_tip()));
    let node = Node::start(&chain);
    let follow =
        format!("--program {busy} --events {busy} --first-block 50000 --last-block latest");
    track(&node, &db, &follow).finish().succeeded();
    track(&node, &db, "--first-block 0 --last-block 0").finish().succeeded();

    // The old transactions are listed, and then the archive fails before any has been served.
    let old = chain.signatures(PROGRAM);
    let first = old[0].clone();
    node.set(|node| {
        node.fail_requests(move |request| {
            old.iter().any(|own| request.subject() == Some(own)).then_some(Fault::NullResult)
        })
    });
    let _indexer = track(&node, &db, &format!("--program {busy}"));
    let tries =
        || node.requests().iter().filter(|request| request.subject() == Some(&first)).count();
    wait_until("it fetches", || tries() > 0);
    node.set(|node| node.archive_down_below = Some(40_000));
    wait_until("it has tried more often than it would for one bad transaction", || {
        db.wait_for(&format!("program:{busy}"), chain.push_slot([at_tip()]));
        tries() > 13
    });
    node.set(|node| {
        node.archive_down_below = None;
        node.fail_requests(|_| None);
    });
    check(&db, &chain);
    assert_eq!(db.value("count(*)", "ingestion_errors"), "0");
}

#[test]
fn bad_parameters_from_a_list_that_has_worked_are_a_storage_fault() {
    let (chain, db) = (trades(3, 1), Db::sqlite());
    let node = Node::start(&chain);
    let _indexer = track(&node, &db, "--first-block 0");
    check(&db, &chain);
    let mut is_failing = lasting(Duration::from_secs(20));
    node.set(|node| {
        node.fail_requests(move |request| {
            (request.is_for_signatures() && is_failing()).then_some(Fault::Error(-32_602))
        })
    });
    chain.push_slot([trade(3)]);
    check(&db, &chain);
}

/// Indexes nine slots from a node that fails as `script` says, and checks that nothing is missing.
#[track_caller]
fn indexes_all_despite(script: impl FnMut(&Request) -> Option<Fault> + Send + 'static) {
    let (chain, db) = (trades(9, 1), Db::sqlite());
    let node = Node::start(&chain);
    node.set(|node| node.fail_requests(script));
    track(&node, &db, RANGE).finish().succeeded();
    check(&db, &chain);
}

#[test]
fn one_answer_that_a_slot_is_pruned_is_not_believed() {
    let mut at_start = Some(Fault::PrunedBelow(5));
    let mut later = Some(Fault::Error(-32_001));
    indexes_all_despite(move |request| match &*request.method {
        "getFirstAvailableBlock" => at_start.take(),
        "getTransaction" => later.take(),
        _ => None,
    });
}

#[test]
fn a_list_from_a_replica_that_prunes_is_not_ended_by_the_floor_of_one_that_does_not() {
    // The pruning replica gets twelve lists, but of the questions for the floor only the second.
    let (mut lists, mut floors) = (0..12, 0);
    indexes_all_despite(move |request| {
        let is_for_floor = request.method == "getFirstAvailableBlock";
        floors += usize::from(is_for_floor);
        let is_its_turn = (is_for_floor && floors == 2)
            || (request.is_for_signatures() && lists.next().is_some());
        is_its_turn.then_some(Fault::PrunedBelow(5))
    });
}

#[test]
fn a_list_ends_although_a_replica_that_prunes_stays_behind_the_url() {
    let mut turns = [true, false].into_iter().cycle();
    indexes_all_despite(move |request| {
        let is_its_turn = request.method == "getFirstAvailableBlock" && turns.next()?;
        is_its_turn.then_some(Fault::PrunedBelow(5))
    });
}
