//! How the tip of a checkpoint store is found.

use std::time::Instant;

use supra_indexer_testkit::sui::{Chain, Node, Store, StoreFault, StoreRequest};

use super::{chain_of, check, sui, transactions};
use crate::support::{Db, check_rate, wait_until};

/// Like the public stores, it keeps no early checkpoint.
const FIRST: u64 = 243_000_000;

fn store_without_watermark(chain: &Chain) -> Store {
    let store = Store::start(chain);
    store.set(|store| store.watermark = false);
    store
}

/// Starts at `latest`, checks that this is `tip`, and follows the chain for a while.
#[track_caller]
fn follow_from(tip: u64, chain: &Chain, store: &Store, flags: &str) {
    let db = Db::sqlite();
    let indexer =
        sui(&db, &format!("--first-block latest --remote-store-url {} {flags}", store.url()));
    indexer.wait_for_line("starts at block");
    assert!(indexer.output().contains(&format!("starts at block {tip}")));
    store.set(|store| store.stuck_at = None);
    chain.compute(9, transactions);
    check(&db, chain, tip);
}

#[test]
fn the_node_of_the_stream_shows_where_a_store_without_a_watermark_is() {
    let chain = chain_of(FIRST, 500);
    let (store, node) = (store_without_watermark(&chain), Node::start(&chain));
    store.set(|store| {
        store.stuck_at = Some(FIRST + 470);
        // A bucket that does not allow listing refuses what it does not have.
        store.fail_requests(|request| {
            request.sequence_number.is_none().then_some(StoreFault::Status(403))
        });
    });
    follow_from(FIRST + 470, &chain, &store, &format!("--streaming-url {}", node.url()));
}

#[test]
fn the_search_goes_upward_from_a_watermark_that_lags_or_from_the_last_epoch() {
    for (watermark_lag, epoch_length) in [(255, None), (u64::MAX, Some(FIRST + 100))] {
        let chain = chain_of(FIRST, 500);
        let store = Store::start(&chain);
        store
            .set(|store| (store.watermark_lag, store.epoch_length) = (watermark_lag, epoch_length));
        follow_from(chain.tip(), &chain, &store, "");
        let is_early_download = |request: &StoreRequest| {
            !request.is_head
                && request.sequence_number.is_some_and(|n| (1..FIRST + 500).contains(&n))
        };
        assert!(!store.requests().iter().any(is_early_download));
    }
}

#[test]
fn a_store_that_shows_nothing_of_its_range_is_an_error_with_the_ways_out() {
    let store = store_without_watermark(&chain_of(FIRST, 5));
    sui(&Db::sqlite(), &format!("--first-block latest --remote-store-url {}", store.url()))
        .finish()
        .exited(1, &["no watermark file", "`--streaming-url`", "`--first-block`"]);
}

#[test]
fn a_store_that_refuses_head_or_sends_a_page_for_an_absent_file_is_still_searched() {
    let chain = chain_of(FIRST, 40);
    let (store, tip) = (Store::start(&chain), chain.tip());
    let mut pages = 0..4;
    store.set(|store| {
        store.watermark_lag = 30;
        store.fail_requests(move |request| match request.sequence_number? {
            absent if absent > tip => pages.next().map(|_| StoreFault::Html),
            _ => request.is_head.then_some(StoreFault::Status(405)),
        })
    });
    follow_from(tip, &chain, &store, "");
}

#[test]
fn the_cap_on_the_rate_counts_each_probe() {
    let (chain, db) = (chain_of(100, 3_000), Db::sqlite());
    let store = store_without_watermark(&chain);
    let began = Instant::now();
    let indexer =
        sui(&db, &format!("--remote-store-url {} --first-block 100 --max-rps 8", store.url()));
    wait_until("it has found the tip", || indexer.output().contains("now at block 3100"));
    drop(indexer);
    check_rate(store.request_count(), began, 8.0);
}

#[test]
fn a_store_that_hides_checkpoint_0_at_first_is_still_of_its_own_chain() {
    let (chain, db) = (chain_of(0, 20), Db::sqlite());
    let store = Store::start(&chain);
    let flags = format!("--remote-store-url {} --first-block 0 --last-block latest", store.url());
    let mut once = Some(StoreFault::OtherCheckpoint(5));
    let is_for_first = |request: &StoreRequest| request.path.contains("/0.");
    store.set(|store| store.fail_requests(move |request| once.take_if(|_| is_for_first(request))));
    sui(&db, &flags).finish().exited(0, &["indexing chain unknown"]);
    chain.compute(10, transactions);
    let mut once = Some(StoreFault::OtherCheckpoint(5));
    store.set(|store| store.fail_requests(move |request| once.take_if(|_| is_for_first(request))));
    sui(&db, &flags).finish().exited(0, &["indexing chain unknown"]);
    check(&db, &chain, 0);
}
