//! The same chain gives the same rows, whatever happens to the node, the process or the database.

use std::thread;
use std::time::Duration;

use supra_indexer_testkit::Postgres;
use supra_indexer_testkit::supra::{Fault, Node, Request, Version, samples};

use crate::support::{Db, Swaps, index, indexer, wait_until};

on_both_databases!(
    kills_at_any_point_leave_the_same_rows,
    indexing_a_range_twice_replaces_it,
    two_processes_at_once_store_each_event_once,
    a_stale_writer_commits_nothing,
    a_failing_table_holds_up_no_other,
);

/// Single events, then blocks of several pages each, then a long quiet stretch.
fn uneven(n: u64) -> u64 {
    match n {
        ..1_000 => n,
        1_000..4_000 => 1_000 + n / 750,
        _ => n * 90,
    }
}

#[test]
fn passing_faults_are_never_read_as_no_events() {
    for (seed, version) in [(1, Version::V11), (2, Version::V12)] {
        let (swaps, db) = (Swaps::new(5_000, uneven), Db::sqlite());
        let node = Node::start(&swaps.chain);
        node.set(|node| {
            (node.version, node.page_size) = (version, 100 / seed);
            node.fail_at_random(seed, 0.2);
        });
        index(&node, &db, "--events swap").succeeded();
        swaps.check(&db);
        for request in node.requests().iter().filter(|request| request.is_for_events()) {
            assert!(
                request.number("start_height").unwrap() < request.number("end_height").unwrap()
            );
            assert!(request.number("end_height") <= Some(swaps.chain.tip() + 1));
        }
    }
}

#[test]
fn each_passing_fault_is_retried_on_a_first_and_on_a_later_page() {
    let (swaps, db) = (Swaps::new(150, |_| 1), Db::sqlite());
    let node = Node::start(&swaps.chain);
    let mut scripts = [Fault::PASSING.to_vec(), [Fault::PASSING, &[Fault::Status(400)]].concat()];
    node.set(|node| {
        node.fail_requests(move |request| {
            let script = &mut scripts[usize::from(request.query.contains_key("start"))];
            request.path.ends_with("SwapEvent").then(|| script.pop())?
        });
    });
    index(&node, &db, "--events swap").succeeded();
    swaps.check(&db);
}

fn kills_at_any_point_leave_the_same_rows(db: &Db) {
    let swaps = Swaps::new(30_000, |n| n / 130);
    let node = Node::start(&swaps.chain);
    node.set(|node| node.latency = Duration::from_millis(15));
    let mut random = fastrand::Rng::with_seed(3);
    for round in 0..12 {
        let seen = node.request_count() + random.usize(1..12 + 3 * round);
        let running = indexer(&node.url(), db, "--events swap --max-in-flight 4 --no-streaming");
        wait_until("it has made some requests", || node.request_count() >= seen);
        drop(running);
        // The server may still be finishing a commit that the process had sent. This waits for it.
        if db.checkpoint("swap").is_some() {
            db.execute("UPDATE block_heights SET name = name");
        }
        if let Some(Ok(height)) = db.checkpoint("swap").map(u64::try_from) {
            swaps.check_through(db, height);
        }
    }
    index(&node, db, "--events swap").succeeded();
    swaps.check(db);
}

fn indexing_a_range_twice_replaces_it(db: &Db) {
    let swaps = Swaps::new(5_000, uneven);
    let node = Node::start(&swaps.chain);
    index(&node, db, "").succeeded();
    db.execute("INSERT INTO swap VALUES (2000, 0, 'stray', 1, 1); UPDATE block_heights SET block_height = 500");
    index(&node, db, "--first-block 0").exited(0, &["resumes at block 501"]);
    swaps.check(db);
}

fn two_processes_at_once_store_each_event_once(db: &Db) {
    let swaps = Swaps::new(5_000, uneven);
    let node = Node::start(&swaps.chain);
    node.set(|node| node.latency = Duration::from_millis(5));
    for process in [(); 2].map(|()| indexer(&node.url(), db, "--last-block latest")) {
        process.finish().succeeded();
    }
    swaps.check(db);
}

fn a_stale_writer_commits_nothing(db: &Db) {
    let swaps = Swaps::to_come(100, |n| n);
    let node = Node::start(&swaps.chain);
    let running = indexer(&node.url(), db, "--events swap");
    db.wait_for("swap", 0);
    db.execute("UPDATE block_heights SET fingerprint = 'of a newer version'");
    swaps.chain.grow_to(50);
    running.finish().exited(1, &["another version of this program"]);
    swaps.check_through(db, 0);
}

fn a_failing_table_holds_up_no_other(db: &Db) {
    let swaps = Swaps::to_come(300, |n| n);
    swaps.chain.compute(samples::DEPOSIT, 300, |n| n, samples::deposit);
    let node = Node::start(&swaps.chain);
    let running = indexer(&node.url(), db, "--last-block 299");
    db.wait_for("swap", 0);
    db.execute("ALTER TABLE swap RENAME TO away");
    swaps.chain.grow_to(299);
    db.wait_for("deposit", 299);
    running.wait_for_line("swap: cannot write");
    assert_eq!(db.checkpoint("swap"), Some(0));
    db.execute("ALTER TABLE away RENAME TO swap");
    running.finish().succeeded();
    swaps.check(db);
}

fn pages_when_at_rest(pages: impl Fn() -> usize) -> usize {
    wait_until("it reads ahead", || pages() > 50);
    wait_until("it stops reading ahead", || {
        let before = pages();
        thread::sleep(Duration::from_secs(1));
        pages() == before
    });
    pages()
}

#[test]
fn a_stuck_range_stops_the_checkpoint_and_then_the_requests() {
    let (swaps, db) = (Swaps::new(1_000_000, |n| n), Db::sqlite());
    let node = Node::start(&swaps.chain);
    let is_first = |request: &Request| request.number("start_height") == Some(0);
    node.set(|node| {
        node.fail_requests(move |request| is_first(request).then_some(Fault::NotYetAvailable))
    });
    let _running = indexer(&node.url(), &db, "--events swap --max-in-flight 8 --no-streaming");
    let pages = || {
        node.requests()
            .iter()
            .filter(|request| request.is_for_events() && !is_first(request))
            .count()
    };
    let pages = pages_when_at_rest(pages);
    assert!(pages < 300, "{pages} of 10,000 pages are in memory");
    assert_eq!(db.checkpoint("swap"), Some(-1));
}

#[test]
fn a_stuck_database_stops_the_requests() {
    let (swaps, db) = (Swaps::to_come(1_000_000, |n| n + 1), Db::postgres());
    let node = Node::start(&swaps.chain);
    let _running = indexer(&node.url(), &db, "--events swap --max-in-flight 8 --no-streaming");
    db.wait_for("swap", 0);
    db.execute("ALTER TABLE swap RENAME TO away");
    swaps.chain.grow_to(1_000_000);
    let pages = pages_when_at_rest(|| {
        node.requests().iter().filter(|request| request.is_for_events()).count()
    });
    assert!(pages < 400, "{pages} of 10,000 pages are in memory");
}

#[test]
fn a_replica_that_lacks_the_newest_blocks_does_not_hold_up_the_start() {
    let (swaps, db) = (Swaps::new(300, |n| n * 1_000), Db::sqlite());
    let node = Node::start(&swaps.chain);
    let is_new = |request: &Request| request.number("end_height") > Some(250_000);
    node.set(|node| {
        node.fail_requests(move |request| is_new(request).then_some(Fault::NotYetAvailable))
    });
    let running = indexer(&node.url(), &db, "--events swap --last-block latest");
    db.wait_for("swap", 99_999);
    assert!(db.checkpoint("swap") < Some(250_000));
    node.set(|node| node.fail_requests(|_| None));
    running.finish().succeeded();
    swaps.check(&db);
}

#[test]
fn a_database_crash_is_waited_out() {
    let postgres = Postgres::start();
    let (swaps, db) = (Swaps::to_come(2_000, |n| n / 2), Db::at(postgres.create_database()));
    let node = Node::start(&swaps.chain);
    let running = indexer(&node.url(), &db, "--events swap --last-block 999");
    db.wait_for("swap", 0);
    swaps.chain.grow_to(500);
    postgres.crash();
    swaps.chain.grow_to(999);
    running.wait_for_line("cannot write");
    postgres.resume();
    running.finish().succeeded();
    swaps.check(&db);
}

#[test]
fn a_lagging_replica_hides_no_block_of_a_chain_that_then_stands_still() {
    let (swaps, db) = (Swaps::to_come(40, |n| n + 1), Db::sqlite());
    let node = Node::start(&swaps.chain);
    node.set(|node| node.replica_lag = Duration::from_millis(500));
    let running =
        indexer(&node.url(), &db, "--events swap --no-streaming --tip-lag 1s --last-block 40");
    db.wait_for("swap", 0);
    for height in 1..=40 {
        swaps.chain.grow_to(height);
        thread::sleep(Duration::from_millis(25));
    }
    running.finish().succeeded();
    swaps.check(&db);
}

#[test]
fn either_signal_stops_it_cleanly() {
    for signal in ["INT", "TERM"] {
        let (swaps, db) = (Swaps::new(1_000_000, |n| n / 3), Db::sqlite());
        let node = Node::start(&swaps.chain);
        let running = indexer(&node.url(), &db, "--events swap");
        db.wait_for("swap", 100);
        running.signal(signal);
        running.finish().succeeded();
        swaps.check_through(&db, db.checkpoint("swap").unwrap().cast_unsigned());
    }
}
