//! `doctor`, on a sound node and with each assumption broken in turn.

use std::path::Path;
use std::thread;
use std::time::Duration;

use supra_indexer_testkit::supra::{
    Behaviour, Chain, Deviation, Fault, Node, StreamFault, Version, samples,
};

use crate::support::cli;

/// Returns the output, and the subjects that failed.
fn examine(flags: &str, change: impl FnOnce(&mut Behaviour)) -> (String, Vec<String>) {
    examine_with(1 << 30, flags, change)
}

/// Like [`examine`], on a chain whose blocks are empty after so many `deposits`.
fn examine_with(
    deposits: u64,
    flags: &str,
    change: impl FnOnce(&mut Behaviour),
) -> (String, Vec<String>) {
    let chain = Chain::new();
    chain.publish(&samples::coin_abi());
    chain.compute(samples::DEPOSIT, deposits, |n| 1 + n / 3, samples::deposit);
    chain.grow_to(500);
    let node = Node::start(&chain);
    node.set(|node| node.path_prefix = "/hunter2".to_owned());
    node.set(change);
    let arguments =
        format!("doctor --rpc-url {}/?key=hunter3 --header x-key:hunter4 {flags}", node.url());
    let finished = thread::scope(|scope| {
        let doctor = scope.spawn(|| cli(Path::new("."), &arguments));
        while !doctor.is_finished() {
            chain.grow_to(chain.tip() + 1);
            thread::sleep(Duration::from_millis(50));
        }
        doctor.join().unwrap()
    });
    let subject =
        |line: &str| Some(line.strip_prefix("FAILED")?.trim().split(':').next()?.to_owned());
    let failed: Vec<_> = finished.output.lines().filter_map(subject).collect();
    let is_unproven = !failed.is_empty() || finished.output.contains("untried events");
    let output = finished
        .exited(is_unproven.into(), &[&format!("{} requests were sent", node.request_count())]);
    assert!(node.request_count() <= 48 && !output.contains("hunter"), "{output}");
    (output, failed)
}

#[test]
fn a_sound_node_passes_whatever_its_version_and_history() {
    for (version, oldest) in [(Version::V11, 0), (Version::V12, 200)] {
        let (output, _) = examine("", |node| {
            (node.version, node.oldest_block) = (version, oldest);
            let mut faults =
                [None, None, Some(Fault::NotYetAvailable), None, Some(Fault::Status(429))]
                    .into_iter();
            node.fail_requests(move |_| faults.next()?);
        });
        assert_eq!(output.matches("\nok ").count(), 7, "{output}");
    }
}

#[test]
fn a_replica_that_lags_is_waited_for() {
    let (output, _) = examine("", |node| {
        let mut refusals = 0..3;
        node.oldest_block = 200;
        node.fail_requests(move |request| {
            (request.path.contains("/events/") && refusals.next().is_some())
                .then_some(Fault::NotYetAvailable)
        });
    });
    assert_eq!(output.matches("\nok ").count(), 7, "{output}");
}

#[test]
fn what_cannot_be_tried_is_not_called_ok() {
    let switch_off = |node: &mut Behaviour| {
        node.fail_requests(|request| request.path.ends_with("/ws").then_some(Fault::Status(503)));
    };
    for ((output, failed), parts) in [
        (
            examine("--event 0x1::coin::Unused", switch_off),
            ["untried events", "`--event`", "untried stream: it is off"],
        ),
        (
            examine_with(900, "", |_| ()),
            ["ok      events", "untried stream", "no event to compare"],
        ),
    ] {
        assert!(failed.is_empty() && parts.iter().all(|part| output.contains(part)), "{output}");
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
        let (output, failed) =
            examine("", |node| (node.deviation, node.oldest_block) = (Some(deviation), 100));
        assert!(failed == subjects && output.contains(part), "{deviation:?}: {output}");
    }
}

#[test]
fn a_route_or_a_stream_that_fails_is_named() {
    let failed = |change: &dyn Fn(&mut Behaviour)| examine("", change).1;
    let drop_cursors = |node: &mut Behaviour| {
        node.fail_requests(|request| request.is_for_events().then_some(Fault::NoCursor));
    };
    assert_eq!(failed(&drop_cursors), ["paging"]);
    for (route, subjects) in
        [("/events/", &["events", "pruning"][..]), ("/modules/", &["ABI"]), ("/ws", &["stream"])]
    {
        let refuse = |node: &mut Behaviour| {
            node.fail_requests(move |request| {
                request.path.contains(route).then_some(Fault::Status(403))
            });
        };
        assert_eq!(failed(&refuse), subjects);
    }
    for fault in [
        StreamFault::Skip,
        StreamFault::WithoutTransactions,
        StreamFault::Close,
        StreamFault::Silence,
    ] {
        assert_eq!(
            failed(&|node| node.fail_stream(move |height| (height % 2 == 0).then_some(fault))),
            ["stream"]
        );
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
