//! `doctor` on Sui.

use supra_indexer_testkit::sui::{
    Behaviour, Chain, Code, Fault, Node, Store, StoreFault, StreamFault, Streams, Transaction,
    samples,
};

use super::{Report, SECRET, examine};

fn fills(n: u64) -> Vec<Transaction> {
    vec![Transaction::new("0xa11ce").emit(samples::ORDER_FILLED, samples::order_filled(n))]
}

fn chain(seed: u64) -> Chain {
    let chain = Chain::starting_at(seed, 7_000);
    chain.publish(&samples::order_book());
    chain.compute(100, fills);
    chain
}

fn examine_node(change: impl FnOnce(&mut Behaviour)) -> Report {
    let chain = chain(0);
    let node = Node::start(&chain);
    node.set(change);
    let flags = format!("--chain sui --rpc-url {}", node.url());
    examine(&flags, || _ = chain.compute(1, fills), || node.request_count())
}

#[test]
fn a_sound_node_passes_although_it_fails_once() {
    let mut faults = [None, Some(Fault::Status(Code::Unavailable))].into_iter();
    let report = examine_node(|node| node.fail_requests(move |_| faults.next()?));
    assert_eq!(report.subjects("ok "), ["checkpoints", "pruning", "packages", "stream"]);
    report.has(&["with all their transactions and 3 events"]);
}

#[test]
fn each_fault_of_a_node_is_named() {
    let for_checkpoints = |heights: std::ops::Range<u64>, fault| {
        examine_node(|node| {
            node.fail_requests(move |request| {
                heights.contains(&request.sequence_number?).then_some(fault)
            })
        })
    };
    for_checkpoints(0..u64::MAX, Fault::OnlySummary)
        .fails(&["checkpoints", "pruning", "stream"])
        .has(&["it came without its transactions"]);
    for_checkpoints(0..7_079, Fault::Status(Code::NotFound)).fails(&["pruning"]);
    examine_node(|node| node.fail_stream(|n| (n % 2 == 0).then_some(StreamFault::Skip)))
        .fails(&["stream"]);
    examine_node(|node| node.streams = Streams::Unimplemented).fails(&[]).has(&["untried stream"]);
}

#[test]
fn a_store_is_examined_with_the_node_of_its_stream() {
    for (seed_of_node, failures) in [(0, &[][..]), (1, &["same chain"])] {
        let (of_store, of_node) = (chain(0), chain(seed_of_node));
        let (store, node) = (Store::start(&of_store), Node::start(&of_node));
        let mut echo = Some(StoreFault::Status(500));
        store.set(|store| {
            (store.path_prefix, store.watermark_lag) = (format!("/{SECRET}2"), 60);
            store.fail_requests(move |_| echo.take());
        });
        let flags = format!("--remote-store-url {} --streaming-url {}", store.url(), node.url());
        examine(
            &flags,
            || _ = of_node.compute(1, fills),
            || store.request_count() + node.request_count(),
        )
        .fails(failures)
        .has(&[
            "ok      checkpoints: 7080 to 7082",
            "watermark: it names checkpoint 7040, 60 below the tip",
            "epochs.json: it is not served",
            "history: its early checkpoints have expired",
        ]);
    }
}
