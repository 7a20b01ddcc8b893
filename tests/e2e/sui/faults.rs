//! Sources that are pruned, corrupt, of another chain, or unreliable.

use std::time::Duration;

use supra_indexer_testkit::sui::{
    Chain, Code, Fault, Method, Node, Store, StoreFault, StreamFault, Streams, Transaction, samples,
};

use super::{chain_of, check, package, sui, transactions};
use crate::support::{Db, for_each_at_once, lasting, wait_until};

#[test]
fn a_checkpoint_over_4_mib_arrives_by_polling_and_by_stream() {
    let (chain, db) = (chain_of(0, 0), Db::sqlite());
    let large = || {
        chain.push_checkpoint([Transaction::new("0x1")
            .pad(5 << 20)
            .emit(samples::ORDER_FILLED, samples::order_filled(1))])
    };
    large();
    let node = Node::start(&chain);
    let indexer =
        sui(&db, &format!("--rpc-url {0} --streaming-url {0} --first-block 0", node.url()));
    db.wait_for("fill", 1);
    // A stream begins with the newest checkpoint.
    indexer.wait_for_line("streaming from block 1");
    db.wait_for("scribe", large());
    db.wait_for("fill", 2);
    assert_eq!(db.rows("fill", "block_height"), ["1", "2"]);
}

#[test]
fn a_bad_file_is_retried_and_then_named() {
    let chain = chain_of(0, 20);
    let cases = [
        (StoreFault::NotFound, "checkpoint 7 is missing although later ones exist: it has expired"),
        (StoreFault::CutFile, "7.binpb.zst cannot be used: it is corrupt or cut short"),
        (StoreFault::CorruptFile, "7.binpb.zst cannot be used"),
        (StoreFault::ZstdBomb, "more than the limit of 128 MiB"),
        (StoreFault::OtherCheckpoint(8), "it is checkpoint 8"),
    ];
    let case = |(fault, message): (StoreFault, &str)| {
        let (store, db) = (Store::start(&chain), Db::sqlite());
        let flags = format!("--remote-store-url {} --first-block 0 --last-block 20", store.url());
        store.set(|store| {
            store
                .fail_requests(move |request| (request.sequence_number == Some(7)).then_some(fault))
        });
        sui(&db, &flags).finish().exited(1, &[message, "no block was skipped"]);
        assert_eq!(db.checkpoint("fill"), Some(6));

        let mut faults = [fault; 2].into_iter();
        store.set(|store| {
            store.fail_requests(move |request| {
                request.sequence_number.filter(|n| *n == 7).and_then(|_| faults.next())
            })
        });
        sui(&db, &flags).finish().succeeded();
        check(&db, &chain, 0);
    };
    for_each_at_once(cases, case);
}

#[test]
fn a_gap_is_found_without_a_watermark_too() {
    let (chain, db) = (chain_of(100, 40), Db::sqlite());
    let store = Store::start(&chain);
    store.set(|store| {
        store.watermark = false;
        store.fail_requests(|request| {
            (request.sequence_number == Some(101)).then_some(StoreFault::NotFound)
        });
    });
    sui(&db, &format!("--remote-store-url {} --first-block 100", store.url()))
        .finish()
        .exited(1, &["checkpoint 101 is missing"]);
    assert_eq!(db.checkpoint("fill"), Some(100));
}

#[test]
fn a_pruned_checkpoint_is_an_error_on_old_and_new_nodes() {
    let chain = chain_of(0, 20);
    for_each_at_once([Code::NotFound, Code::OutOfRange], |status| {
        let (node, db) = (Node::start(&chain), Db::sqlite());
        node.set(|node| {
            (node.pruned_status, node.oldest_objects, node.stuck_at) = (status, 5, Some(8))
        });
        let from = |first: u64| {
            sui(&db, &format!("--rpc-url {} --no-streaming --first-block {first}", node.url()))
        };
        from(4).finish().exited(1, &["needs block 4, but the oldest that the node keeps is 5"]);

        let indexer = from(5);
        ["fill", "routed", "scribe"].iter().for_each(|name| db.wait_for(name, 8));
        node.set(|node| (node.oldest_checkpoint, node.stuck_at) = (12, None));
        indexer.finish().exited(1, &["block 9 is needed next, but the node keeps none before 12"]);
        assert_eq!(db.checkpoint("fill"), Some(8));
    });
}

#[test]
fn a_replica_that_lags_is_waited_for_whatever_another_says_of_the_tip() {
    let (chain, db) = (chain_of(5_000, 300), Db::sqlite());
    let node = Node::start(&chain);
    let mut is_lagging = lasting(Duration::from_secs(15));
    node.set(|node| {
        node.fail_requests(move |request| {
            (request.sequence_number? > 5_290 && is_lagging())
                .then_some(Fault::Status(Code::NotFound))
        })
    });
    sui(&db, &format!("--rpc-url {} --first-block 5280 --last-block latest", node.url()))
        .finish()
        .succeeded();
    check(&db, &chain, 5_280);
}

#[test]
fn a_checkpoint_without_all_its_transactions_is_a_fault_and_never_empty() {
    let cases = [
        (Fault::OnlySummary, "checkpoint 5 cannot be used: it came without its transactions"),
        (Fault::LastTransactionMissing, "checkpoint 5 cannot be used: it came with 1 of its 2"),
    ];
    for_each_at_once(cases, |(fault, message)| {
        let (chain, db) = (chain_of(0, 9), Db::sqlite());
        let node = Node::start(&chain);
        // Checkpoint 3 is truly empty, and passes.
        node.set(|node| {
            node.fail_requests(move |request| {
                [3, 5].contains(&request.sequence_number?).then_some(fault)
            })
        });
        sui(&db, &format!("--rpc-url {} --first-block 0 --last-block 9", node.url()))
            .finish()
            .exited(1, &[message, "no block was skipped"]);
        assert_eq!(db.checkpoint("fill"), Some(4));
    });
}

#[test]
fn a_source_of_another_chain_is_refused() {
    // Without checkpoint 0 a store cannot name its chain.
    for first in [0, 100] {
        let (ours, other, db) = (chain_of(first, 5), Chain::starting_at(1, first), Db::sqlite());
        other.publish(&package());
        other.grow_to(first + 9);
        let (store, other_store, other_node) =
            (Store::start(&ours), Store::start(&other), Node::start(&other));
        let run = |source: &str| {
            sui(&db, &format!("{source} --first-block {first} --last-block latest")).finish()
        };
        let by_store = format!("--remote-store-url {}", store.url());
        run(&format!("{by_store} --streaming-url {}", other_node.url()))
            .exited(1, &["correct `--streaming-url`"]);
        run(&by_store).succeeded();

        let message =
            if first == 0 { "the database holds chain" } else { "the source is of another chain" };
        run(&format!("--rpc-url {}", other_node.url())).exited(1, &[message]);
        other_store.set(|store| store.oldest_checkpoint = first + 6);
        run(&format!("--remote-store-url {}", other_store.url()))
            .exited(1, &["the source is of another chain"]);
        check(&db, &ours, first);
    }
}

#[test]
fn no_fault_of_the_stream_loses_a_checkpoint() {
    let (chain, db) = (chain_of(0, 100), Db::sqlite());
    let (node, store) = (Node::start(&chain), Store::start(&chain));
    node.set(|node| node.streams = Streams::Unimplemented);
    let indexer = sui(
        &db,
        &format!(
            "--remote-store-url {} --streaming-url {} --first-block 0",
            store.url(),
            node.url()
        ),
    );
    indexer.wait_for_line("no stream (Unimplemented");
    check(&db, &chain, 0);

    let subscriptions =
        || node.requests().iter().filter(|r| r.method == Method::SubscribeCheckpoints).count();
    let before = subscriptions();
    node.set(|node| node.streams = Streams::NoHeaders);
    wait_until("it tries again", || subscriptions() > before);
    chain.compute(5, transactions);
    check(&db, &chain, 0);

    node.set(|node| node.streams = Streams::FromTip);
    for fault in [
        StreamFault::Skip,
        StreamFault::OnlySummary,
        StreamFault::Repeat,
        StreamFault::End,
        StreamFault::Error(Code::Internal),
        StreamFault::Stall,
    ] {
        let (at, (hit, was_hit)) = (chain.tip() + 2, std::sync::mpsc::channel());
        let has_events = |n: u64| !transactions(n).is_empty();
        let mut fault = Some(fault);
        node.set(|node| {
            node.fail_stream(move |n| {
                fault.take_if(|_| n >= at && has_events(n)).inspect(|_| hit.send(()).unwrap())
            })
        });
        wait_until("the stream meets the fault", || {
            chain.compute(1, transactions);
            was_hit.try_recv().is_ok()
        });
        chain.compute(3, transactions);
        check(&db, &chain, 0);
    }
}

#[test]
fn a_wrong_reply_is_asked_for_again_and_a_token_stays_secret() {
    let (chain, db) = (chain_of(0, 9), Db::sqlite());
    let node = Node::start(&chain);
    let mut faults = [
        Fault::Status(Code::Unavailable),
        Fault::NoSummary,
        Fault::OtherCheckpoint(2),
        Fault::Status(Code::NotFound),
    ]
    .into_iter();
    node.set(|node| {
        node.token = Some("hunter2".to_owned());
        node.fail_requests(move |request| {
            request.sequence_number.filter(|n| *n == 4).and_then(|_| faults.next())
        });
    });
    let flags = format!("--rpc-url {} --first-block 0 --last-block 9", node.url());
    sui(&db, &flags).finish().exited(1, &["Unauthenticated", "--header"]);
    let output =
        sui(&db, &format!("{flags} --header x-token:hunter2")).finish().exited(0, &["Unavailable"]);
    assert!(!output.contains("hunter2"));
    check(&db, &chain, 0);
    sui(&db, "").finish().exited(2, &["`--remote-store-url`, `--rpc-url`"]);
}

#[test]
fn a_gateway_that_speaks_no_grpc_is_understood() {
    let chain = chain_of(0, 0);
    let node = Node::start(&chain);
    for (reply, times, line) in [
        ((404, ""), 7, "404"),
        ((429, ""), 1, "too many requests"),
        ((429, "Slow down"), 1, "too many requests"),
    ] {
        let db = Db::sqlite();
        node.set(|node| node.gateway_replies = vec![reply; times]);
        sui(&db, &format!("--rpc-url {} --first-block 0 --last-block 0", node.url()))
            .finish()
            .exited(0, &[line]);
        assert_eq!(db.checkpoint("fill"), Some(0));
    }
}

#[test]
fn a_checkpoint_0_that_is_kept_for_good_is_not_where_a_store_begins() {
    let store = Store::start(&chain_of(0, 70));
    store.set(|store| {
        store.fail_requests(|request| {
            (1..50).contains(&request.sequence_number?).then_some(StoreFault::NotFound)
        })
    });
    let flags =
        format!("--remote-store-url {} --first-block earliest --last-block latest", store.url());
    sui(&Db::sqlite(), &flags).finish().exited(0, &["starts at block 50"]);
    store.set(|store| store.watermark = false);
    sui(&Db::sqlite(), &flags).finish().exited(1, &["no watermark file"]);
}
