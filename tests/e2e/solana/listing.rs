//! The backward walk: no gap, on old nodes and new, across kills.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use supra_indexer_testkit::solana::samples::PROGRAM;
use supra_indexer_testkit::solana::{Chain, Fault, Node, Release, Request, Transaction};

use super::{check, track, trade, trades};
use crate::support::{Db, program, wait_until};

#[test]
fn a_backfill_that_is_killed_in_the_listing_and_in_the_fetching_ends_whole() {
    let (chain, db) = (Chain::new(), Db::postgres());
    chain.compute(PROGRAM, 50_000, |n| 1 + n / 7, |_| Transaction::new().mention(PROGRAM));
    chain.grow_to(8_000);
    let (node, pages) = (Node::start(&chain), Arc::new(AtomicUsize::new(0)));
    let counted = Arc::clone(&pages);
    node.set(|node| {
        node.fail_requests(move |request| {
            (request.is_for_signatures() && counted.fetch_add(1, Ordering::Relaxed) == 30)
                .then_some(Fault::Hang)
        })
    });
    let start = || track(&node, &db, "--first-block 0 --last-block latest");

    let listing = start();
    wait_until("it has listed 30 pages", || pages.load(Ordering::Relaxed) > 30);
    drop(listing);
    assert_eq!(node.count_of("getTransaction"), 0);

    let fetching = start();
    wait_until("it fetches", || node.count_of("getTransaction") > 0);
    assert!(pages.load(Ordering::Relaxed) < 60, "it listed again from the newest");
    db.wait_for(&format!("program:{PROGRAM}"), 1_000);
    drop(fetching);

    start().finish_eventually().succeeded();
    check(&db, &chain);
    assert_eq!(db.sorted("count(*)", "transactions"), ["50000"]);
}

#[test]
fn more_than_a_page_of_new_signatures_leaves_no_gap_whatever_the_node_does() {
    for (seed, release) in [(1, Release::Old), (2, Release::New)] {
        let (chain, db) = (trades(5, 1), Db::sqlite());
        let node = Node::start(&chain);
        let _indexer = track(&node, &db, "--first-block 0");
        check(&db, &chain);

        // Every other list that has a `before` goes wrong, in each way in turn.
        let unknown =
            if release == Release::New { Fault::Error(-32_020) } else { Fault::EmptyList };
        let mut faults =
            [Some(unknown), None, Some(Fault::IgnoreBefore), None, Some(Fault::LagAt(3)), None]
                .into_iter()
                .cycle();
        let mut random = fastrand::Rng::with_seed(seed);
        node.set(|node| {
            (node.release, node.page_size, node.stuck_at) = (release, 400, Some(chain.tip()));
            node.fail_requests(move |request| match request.is_for_signatures() {
                true => request.option("before").as_str().and_then(|_| faults.next()?),
                false => (random.f64() < 0.01).then_some(Fault::Status(503)),
            });
        });
        // One slot is longer than two pages.
        for count in [300, 900, 1, 500, 600] {
            chain.push_slot((0..count).map(trade));
        }
        node.set(|node| node.stuck_at = None);
        check(&db, &chain);
        assert_eq!(db.sorted("count(*)", "ingestion_errors"), ["0"]);
    }
}

#[test]
fn a_node_that_pages_in_a_circle_is_an_error() {
    let (node, db) = (Node::start(&trades(20, 1)), Db::sqlite());
    node.set(|node| {
        node.page_size = 5;
        node.fail_requests(|_| Some(Fault::IgnoreBefore));
    });
    track(&node, &db, "--first-block 0").finish().exited(1, &["but the same again"]);
    assert_eq!(db.sorted("count(*)", "transactions"), ["0"]);
}

#[test]
fn a_bookmark_that_the_node_does_not_know_is_given_up() {
    let (chain, db) = (trades(20, 1), Db::sqlite());
    let node = Node::start(&chain);
    node.set(|node| node.release = Release::Old);
    track(&node, &db, "migrate").finish().succeeded();
    db.execute(&format!(
        "INSERT INTO signature_bookmarks VALUES ('{PROGRAM}', 9, '{}')",
        "1".repeat(64)
    ));
    track(&node, &db, "--first-block 0 --last-block latest").finish().succeeded();
    check(&db, &chain);
}

#[test]
fn history_that_the_node_lacks_is_an_error_and_not_an_empty_list() {
    let (chain, db) = (trades(20, 1), Db::sqlite());
    let node = Node::start(&chain);
    node.set(|node| (node.first_available_slot, node.stuck_at) = (3, Some(5)));
    track(&node, &db, "--first-block 2")
        .finish()
        .exited(1, &["the oldest that the node keeps is 3"]);

    let (indexer, name) =
        (track(&node, &db, "--first-block earliest"), format!("program:{PROGRAM}"));
    db.wait_for(&name, 5);
    node.set(|node| (node.first_available_slot, node.stuck_at) = (12, None));
    indexer.finish().exited(1, &["block 6 is needed next, but the node keeps none before 12"]);
    assert_eq!(db.checkpoint(&name), Some(5));

    node.set(|node| (node.first_available_slot, node.keeps_history) = (0, false));
    track(&node, &db, "").finish().exited(1, &["-32011"]);
    node.set(|node| node.genesis_hash = "Other".to_owned());
    track(&node, &db, "").finish().exited(1, &["the node is on chain Other"]);
}

#[test]
fn an_empty_list_is_not_believed_at_once_and_never_after_a_full_one() {
    let (chain, db) = (trades(5, 1), Db::sqlite());
    let node = Node::start(&chain);
    let lie = |times| {
        let mut faults = std::iter::repeat_n(Fault::EmptyList, times);
        let is_list = |method: &str| method == "getSignaturesForAddress";
        node.set(|node| {
            node.fail_requests(move |request| is_list(&request.method).then(|| faults.next())?)
        });
    };
    lie(3);
    let _indexer = track(&node, &db, "--first-block 0");
    check(&db, &chain);
    lie(6);
    chain.push_slot([trade(5)]);
    check(&db, &chain);
}

#[test]
fn the_end_of_a_list_is_not_believed_at_once() {
    let (chain, db) = (trades(9, 1), Db::sqlite());
    let node = Node::start(&chain);
    let is_cut =
        |request: &Request| request.is_for_signatures() && request.option("before").is_string();
    let mut cuts = std::iter::repeat_n(Fault::ShortList, 3);
    node.set(|node| {
        node.page_size = 5;
        node.fail_requests(move |request| is_cut(request).then(|| cuts.next())?);
    });
    track(&node, &db, "--first-block 0 --last-block latest").finish().succeeded();
    check(&db, &chain);
}

#[test]
fn a_listing_that_is_stuck_in_the_past_holds_up_no_table_at_the_tip() {
    let (chain, db) = (trades(9, 1), Db::sqlite());
    let node = Node::start(&chain);
    let run = |flags: &str| program("solana", &node.url(), &db, flags);
    run("--events trade --first-block 0 --last-block latest").finish().succeeded();
    node.set(|node| {
        node.page_size = 5;
        node.fail_requests(|request| {
            request.option("before").is_string().then_some(Fault::Error(-32_019))
        });
    });
    let indexer = run("--events trade,funding --first-block 0");
    indexer.wait_for_line("-32019");
    db.wait_for("trade", chain.push_slot([trade(9)]));
    assert_eq!(db.checkpoint("funding"), Some(-1));
}

#[test]
fn a_transaction_that_is_pruned_after_it_was_listed_is_not_given_up() {
    let (chain, db) = (trades(3, 1), Db::sqlite());
    let (node, first) = (Node::start(&chain), chain.signatures_in(1).remove(0));
    node.set(|node| {
        node.fail_requests(move |request| {
            (request.params[0] == *first).then_some(Fault::NullResult)
        })
    });
    let indexer = track(&node, &db, "--first-block 0");
    wait_until("it fetches", || node.count_of("getTransaction") > 0);
    node.set(|node| node.first_available_slot = 2);
    indexer.finish().exited(1, &["the node keeps none before 2"]);
    assert_eq!(db.sorted("count(*)", "ingestion_errors"), ["0"]);
}
