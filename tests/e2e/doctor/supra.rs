//! `doctor` on Supra.

use std::path::Path;

use serde_json::json;
use supra_indexer_testkit::supra::{
    Behaviour, Chain, Deviation, Fault, Node, StreamFault, Transaction, Version, samples,
};

use super::{Report, SECRET};
use crate::support::cli;
use crate::values::deposit;

const BASIC_CHECKS: [&str; 7] =
    ["events", "paging", "range ends", "blocks", "ABI", "pruning", "stream"];

fn examine(flags: &str, change: impl FnOnce(&mut Behaviour)) -> Report {
    examine_chain(&deposits(1 << 30), flags, change)
}

/// A chain whose blocks are empty after `count` deposits.
fn deposits(count: u64) -> Chain {
    let chain = Chain::new();
    chain.compute(samples::DEPOSIT, count, |n| 1 + n / 3, samples::deposit);
    chain
}

fn examine_chain(chain: &Chain, flags: &str, change: impl FnOnce(&mut Behaviour)) -> Report {
    chain.publish(&samples::coin_abi());
    chain.grow_to(500);
    let node = Node::start(chain);
    node.set(|node| node.path_prefix = format!("/{SECRET}2"));
    node.set(change);
    let flags = format!("--rpc-url {}/?key={SECRET}3 {flags}", node.url());
    super::examine(&flags, || chain.grow_to(chain.tip() + 1), || node.request_count())
}

/// Its first blocks hold each unusual thing that `doctor` looks for. A block's event says a time that
/// is `clock_error` off its header's.
fn unusual_chain(clock_error: i64) -> Chain {
    let chain = Chain::new();
    for height in 1..=40 {
        let time = chain.time_of(height).unix_micros() + clock_error;
        let new_block =
            json!({ "height": height.to_string(), "time_microseconds": time.to_string() });
        chain.emit_unfinished(height, "0xf", "0x1::m::Late", &json!({}));
        chain.emit(height, "0xe", "0x1::m::Paid<u8>", &json!({ "side": { "__variant__": "Buy" } }));
        let twice = Transaction::new("0xa")
            .emit(samples::DEPOSIT, deposit(1))
            .emit(samples::DEPOSIT, deposit(1));
        chain.insert_block(
            height,
            [Transaction::system().emit("0x1::block::NewBlockEvent", new_block), twice],
        );
    }
    chain
}

#[test]
fn what_supra_does_not_document_is_tried_or_noted() {
    let report = examine_chain(&unusual_chain(0), "", |node| node.compresses = true);
    report.fails(&[]).has(&[
        "ok      kinds of transaction: the events route covers block_metadata (Success), user (Success)",
        "ok      unfinished transactions",
        "ok      identical events",
        "ok      generic events: they are found by their whole type; by the bare name, it answers with no events",
        "note    enums: 0x1::m::Paid<u8> has one",
        "note    block times: 0x1::block::NewBlockEvent has the time of its block's header, and its height",
        "note    block rate: 4.5 a second",
        "note    cursors: one is accepted",
        "note    range past the tip: it answers with no events",
        "note    no range: it answers with 20 events, from block 1 to 10",
        "note    unknown type: it answers with no events",
        "note    padded addresses: in a type, it answers with 20 events",
        "note    missing module: it answers HTTP 400",
        "note    age of state",
        "note    stream's first message: it is the acknowledgement",
        "note    compression: its replies come in gzip",
        "note    rate limit: it states no limit, and refused 0",
    ]);
}

#[test]
fn a_route_that_passes_over_or_adds_transactions_fails_and_a_wrong_time_is_noted() {
    for (deviation, subject, block_times) in [
        (
            Deviation::OmitsSystemTransactions,
            "kinds of transaction",
            "has no 0x1::block::NewBlockEvent",
        ),
        (Deviation::ListsUnfinished, "unfinished transactions", "does not have its header's time"),
    ] {
        let report = examine_chain(&unusual_chain(1), "", |node| {
            node.deviation = Some(deviation);
            node.fail_requests(|request| request.is_for_stream().then_some(Fault::RetryAfter(0)));
        });
        report.fails(&["stream", subject]).has(&[block_times, "come uncompressed", "refused 5 of"]);
    }
}

#[test]
fn a_sound_node_passes_whatever_its_version_and_history() {
    for (version, oldest) in [(Version::V11, 0), (Version::V12, 200)] {
        let report = examine("", |node| {
            (node.version, node.oldest_block) = (version, oldest);
            let mut faults =
                [None, None, Some(Fault::NotYetAvailable), None, Some(Fault::Status(429))]
                    .into_iter();
            node.fail_requests(move |_| faults.next()?);
        });
        assert_eq!(report.fails(&[]).subjects("ok ")[..7], BASIC_CHECKS);
    }
}

#[test]
fn a_replica_that_lags_is_waited_for() {
    let report = examine("", |node| {
        let mut refusals = 0..3;
        node.oldest_block = 200;
        node.fail_requests(move |request| {
            (request.path.contains("/events/") && refusals.next().is_some())
                .then_some(Fault::NotYetAvailable)
        });
    });
    assert_eq!(report.fails(&[]).subjects("ok ")[..7], BASIC_CHECKS);
}

#[test]
fn what_cannot_be_tried_is_not_called_ok() {
    let switch_off = |node: &mut Behaviour| {
        node.fail_requests(|request| request.path.ends_with("/ws").then_some(Fault::Status(503)));
    };
    for (report, parts) in [
        (
            examine("--event 0x1::coin::Unused", switch_off),
            ["untried events", "`--event`", "untried stream: it is off"],
        ),
        (
            examine_chain(&deposits(900), "", |_| ()),
            ["ok      events", "untried stream", "no event to compare"],
        ),
    ] {
        report.fails(&[]).has(&parts);
    }
}

#[test]
fn each_deviation_of_the_events_route_is_named() {
    for (deviation, subjects, part) in [
        (Deviation::CursorSkips, &["paging"][..], "following the cursor"),
        (Deviation::ExclusiveStart, &["paging", "range ends"], "alone gave 0 events, not 3"),
        (Deviation::InclusiveEnd, &["paging", "range ends"], "outside"),
        (Deviation::OmitsBlocks, &["blocks"], "the events route gave 0 events, not 3"),
        (
            Deviation::ReversesBlocks,
            &["paging", "blocks"],
            "the events route gave the events in another order",
        ),
        (Deviation::HidesPruning, &["pruning"], "does not say which blocks it keeps"),
    ] {
        let report =
            examine("", |node| (node.deviation, node.oldest_block) = (Some(deviation), 100));
        report.fails(subjects).has(&[part]);
    }
}

#[test]
fn a_route_or_a_stream_that_fails_is_named() {
    let drop_cursors = |node: &mut Behaviour| {
        node.fail_requests(|request| request.is_for_events().then_some(Fault::NoCursor));
    };
    examine("", drop_cursors).fails(&["paging"]);
    for (route, subjects) in
        [("/events/", &["events", "pruning"][..]), ("/modules/", &["ABI"]), ("/ws", &["stream"])]
    {
        let refuse = |node: &mut Behaviour| {
            node.fail_requests(move |request| {
                request.path.contains(route).then_some(Fault::Status(403))
            });
        };
        examine("", refuse).fails(subjects);
    }
    for fault in [
        StreamFault::Skip,
        StreamFault::WithoutTransactions,
        StreamFault::Close,
        StreamFault::Silence,
    ] {
        examine("", |node| node.fail_stream(move |height| (height % 2 == 0).then_some(fault)))
            .fails(&["stream"]);
    }
}

#[test]
fn a_node_that_is_absent_or_of_another_network_is_an_error() {
    let (node, doctor) =
        (Node::start(&Chain::new()), |flags: &str| cli(Path::new("."), &format!("doctor {flags}")));
    let url = format!("--rpc-url {}", node.url());
    doctor(&format!("{url} --network testnet"))
        .exited(1, &["testnet is chain 6, but the node is on chain 255"]);
    doctor(&format!("{url} --event dex::pool::Swap")).exited(1, &["each address in hex"]);
    node.set(|node| node.fail_requests(|_| Some(Fault::Reset)));
    doctor(&url).exited(1, &["no node answers at"]);
}
