//! `doctor` on Solana.

use supra_indexer_testkit::solana::samples::{self, PROGRAM};
use supra_indexer_testkit::solana::{Behaviour, Carrier, Chain, Fault, Node, Release, Transaction};

use super::{Report, SECRET, examine};

fn examine_node(flags: &str, change: impl FnOnce(&mut Behaviour)) -> Report {
    let chain = Chain::new();
    let trade = |n| Transaction::emitting(PROGRAM, Carrier::Both, samples::trade(n));
    chain.compute(PROGRAM, 60, |n| 1 + n / 3, trade);
    chain.grow_to(100);
    let node = Node::start(&chain);
    node.set(|node| node.path_prefix = format!("/{SECRET}2"));
    node.set(change);
    // The subscription travels inside the request that opens the socket.
    let requests = || node.request_count() - node.count_of("logsSubscribe");
    examine(&format!("--rpc-url {}?key={SECRET}3 {flags}", node.url()), || (), requests)
}

fn examine_program(change: impl FnOnce(&mut Behaviour)) -> Report {
    examine_node(&format!("--program {PROGRAM}"), change)
}

#[test]
fn a_sound_node_passes_whatever_its_age() {
    let checks =
        ["signatures", "paging", "transactions", "future slot", "unknown signature", "stream"];
    let mut faults = [None, Some(Fault::Status(503))].into_iter();
    let new = examine_program(|node| {
        (node.history_limit, node.compresses, node.streams_on_next_port) = (Some(900), true, true);
        node.fail_requests(move |_| faults.next()?);
    });
    assert_eq!(new.subjects("ok "), checks);
    new.has(&[
        "`Program data:` and inner instructions",
        "one is an error",
        "on the next port",
        "come in gzip",
        "it states x-ratelimit-method-limit 900",
    ]);
    let old = examine_program(|node| node.release = Release::Old);
    assert_eq!(old.subjects("ok "), checks);
    old.has(&["without their positions", "one gives an empty list"]);
}

#[test]
fn each_fault_is_named() {
    for (fault, subjects) in [
        (Fault::IgnoreBefore, &["paging", "unknown signature"][..]),
        (Fault::IgnoreMinContextSlot, &["future slot"]),
        (Fault::NullInnerInstructions, &["transactions"]),
        (Fault::OtherTransaction, &["transactions"]),
    ] {
        examine_program(|node| node.fail_requests(move |_| Some(fault))).fails(subjects);
    }
}

#[test]
fn what_cannot_be_tried_is_not_called_ok() {
    let report = examine_node("--chain solana", |node| node.streams = false);
    assert_eq!(
        report.fails(&[]).has(&["`--program`"]).subjects("untried"),
        ["signatures", "stream"]
    );
}

#[test]
fn the_node_flags_of_an_indexer_apply_and_are_replayed() {
    let flags = "--no-streaming --max-transaction-version 0 --max-rps 500";
    let report = examine_node(&format!("--program {PROGRAM} {flags}"), |node| {
        node.fail_requests(|request| {
            let version = &request.params[1]["maxSupportedTransactionVersion"];
            (*version == 1).then_some(Fault::Error(-32_602))
        })
    });
    let checks = ["signatures", "paging", "transactions", "future slot", "unknown signature"];
    assert_eq!(report.subjects("ok "), checks);
}
