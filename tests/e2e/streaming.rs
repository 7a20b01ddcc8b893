//! The stream is a shortcut, and polling the safety net under it.

use std::thread;
use std::time::Duration;

use supra_indexer_testkit::supra::{Fault, Node, Request, StreamFault, samples};

use crate::support::{Db, Process, Swaps, index, indexer, wait_until};

on_both_databases!(streamed_rows_equal_polled_rows_and_cost_no_requests);

/// Starts an indexer, and feeds it blocks until every collector takes them from the stream.
fn streaming(swaps: &Swaps, node: &Node, db: &Db, flags: &str) -> Process {
    let running = indexer(&node.url(), db, flags);
    wait_until("it subscribes", || node.subscribers() == 1);
    wait_until("a block costs no request", || {
        let requests = node.request_count();
        swaps.chain.grow_to(swaps.chain.tip() + 1);
        db.wait_for("swap", swaps.chain.tip());
        thread::sleep(Duration::from_millis(100));
        node.request_count() == requests
    });
    running
}

fn streamed_rows_equal_polled_rows_and_cost_no_requests(db: &Db) {
    let swaps = Swaps::to_come(100_000, |n| n / 3);
    swaps.chain.grow_to(500);
    let node = Node::start(&swaps.chain);
    let _running = streaming(&swaps, &node, db, "");
    // From here on, only the stream can bring a row.
    node.set(|node| node.fail_requests(|_| Some(Fault::Status(500))));
    for n in 0..100 {
        let twin = (samples::DEPOSIT, crate::values::deposit(n));
        swaps.chain.push_events(&[
            twin.clone(),
            (samples::DEPOSIT, crate::values::deposit("bad")),
            twin,
        ]);
    }
    ["swap", "deposit", "order"].iter().for_each(|name| db.wait_for(name, swaps.chain.tip()));

    assert_eq!(node.subscribers(), 1);
    swaps.check(db);

    let polled = Db::sqlite();
    node.set(|node| node.fail_requests(|_| None));
    index(&node, &polled, "--no-streaming").succeeded();
    for (table, column) in
        [("swap", "x_in"), ("deposit", "amount"), ("ingestion_errors", "raw_event")]
    {
        let columns = format!("block_height, event_index, tx_hash, {column}");
        assert_eq!(db.rows(table, &columns), polled.rows(table, &columns));
    }
}

/// The fault hits the first block of a connection, a later one, and the last block of the chain.
fn survives(fault: StreamFault) {
    let (swaps, db) = (Swaps::to_come(100_000, |n| n / 2), Db::sqlite());
    swaps.chain.grow_to(100);
    let node = Node::start(&swaps.chain);
    let running = indexer(&node.url(), &db, "--events swap --last-block 160");
    for (at, through) in [(101, 120), (130, 140), (160, 160)] {
        wait_until("it subscribes", || node.subscribers() == 1);
        node.set(|node| node.fail_stream(move |height| (height == at).then_some(fault)));
        swaps.chain.grow_to(through);
        db.wait_for("swap", through);
    }
    running.finish().succeeded();
    swaps.check(&db);
}

macro_rules! survives {
    ($($name:ident: $fault:ident),*) => {$(
        #[test]
        fn $name() {
            survives(StreamFault::$fault);
        }
    )*};
}

survives!(
    a_gap_is_polled: Skip,
    a_repeat_is_ignored: Repeat,
    a_close_loses_nothing: Close,
    a_reset_loses_nothing: Reset,
    an_error_loses_nothing: Error,
    garbage_loses_nothing: Garbage,
    a_block_without_its_transactions_is_polled: WithoutTransactions,
    silence_with_pings_loses_nothing: Silence
);

#[test]
fn a_silent_or_oversized_stream_is_named_and_opened_again() {
    for (fault, line) in
        [(StreamFault::Silence, "went silent"), (StreamFault::Oversized, "over 16 MiB")]
    {
        let (swaps, db) = (Swaps::to_come(100_000, |n| n), Db::sqlite());
        let node = Node::start(&swaps.chain);
        let running = streaming(&swaps, &node, &db, "--events swap");
        let next = swaps.chain.tip() + 1;
        node.set(|node| node.fail_stream(move |height| (height == next).then_some(fault)));
        swaps.chain.grow_to(next);
        running.wait_for_line(line);
        wait_until("it streams again", || {
            swaps.chain.grow_to(swaps.chain.tip() + 1);
            running.output().matches("streaming from block").count() == 2
        });
        db.wait_for("swap", swaps.chain.tip());
        swaps.check(&db);
    }
}

#[test]
fn without_a_stream_polling_works_after_one_line() {
    for fault in [Fault::Status(404), Fault::Status(503), Fault::Hang] {
        let (swaps, db) = (Swaps::to_come(100, |n| n), Db::sqlite());
        let node = Node::start(&swaps.chain);
        node.set(|node| {
            node.fail_requests(move |request| request.is_for_stream().then_some(fault))
        });
        let running = indexer(&node.url(), &db, "--events swap --last-block 99");
        wait_until("it has tried twice", || {
            node.requests().iter().filter(|r| r.is_for_stream()).count() >= 2
        });
        swaps.chain.grow_to(99);
        assert_eq!(running.finish().succeeded().matches("no stream (").count(), 1);
        swaps.check(&db);
    }
}

#[test]
fn the_stream_can_come_from_elsewhere_but_not_from_another_chain() {
    let (swaps, db) = (Swaps::to_come(100, |n| n), Db::sqlite());
    let foreign = Swaps::to_come(100, |n| n / 2);
    let (node, other) = (Node::start(&swaps.chain), Node::start(&foreign.chain));
    other.set(|node| node.chain_id = 8);
    let flags = format!(
        "--events swap --last-block 9 --streaming-url {}",
        other.url().replace("http", "ws")
    );
    let running = indexer(&node.url(), &db, &flags);
    wait_until("it subscribes", || other.subscribers() == 1);
    foreign.chain.grow_to(9);
    running.wait_for_line("it is on chain 8");
    swaps.chain.grow_to(9);
    running.finish().succeeded();
    swaps.check(&db);
    assert!(!node.requests().iter().any(|request| request.is_for_stream()));
}

#[test]
fn a_collector_that_is_behind_delays_no_other_and_then_joins() {
    for stream_flag in ["", "--no-streaming"] {
        let (swaps, db) = (Swaps::to_come(1_000_000, |n| n + 3_000), Db::sqlite());
        swaps.chain.compute(samples::DEPOSIT, 3_000, |n| n, samples::deposit);
        swaps.chain.grow_to(3_000);
        let node = Node::start(&swaps.chain);
        index(&node, &db, "--events swap").succeeded();
        // Every slot that the backfill can get, it keeps.
        let is_backfill = |request: &Request| {
            request.number("start_height") < Some(3_000) && request.is_for_events()
        };
        node.set(|node| {
            node.fail_requests(move |r| {
                is_backfill(r).then_some(Fault::Delay(Duration::from_secs(9)))
            })
        });
        let _running = indexer(&node.url(), &db, &format!("--max-in-flight 3 {stream_flag}"));
        for height in 3_001..3_010 {
            swaps.chain.grow_to(height);
            db.wait_for("swap", height);
        }
        assert_eq!(db.checkpoint("deposit"), Some(-1));

        node.set(|node| node.fail_requests(|_| None));
        let height = swaps.chain.push_events(&[]);
        db.wait_for("deposit", height);
        assert_eq!(db.rows("deposit", "amount").len(), 3_000);
    }
}

#[test]
fn empty_blocks_move_all_checkpoints_in_few_transactions() {
    let (swaps, db) = (Swaps::to_come(100, |n| n), Db::postgres());
    let node = Node::start(&swaps.chain);
    let _running = streaming(&swaps, &node, &db, "");
    swaps.chain.grow_to(swaps.chain.tip().max(100));
    db.wait_for("swap", swaps.chain.tip());
    db.execute(
        "CREATE TABLE writes (id bigint);
         CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql
             AS 'BEGIN INSERT INTO writes VALUES (txid_current()); RETURN NULL; END';
         CREATE TRIGGER note AFTER UPDATE ON block_heights FOR EACH ROW EXECUTE FUNCTION note()",
    );
    let began = std::time::Instant::now();
    for _ in 0..100 {
        swaps.chain.push_events(&[]);
        thread::sleep(Duration::from_millis(20));
    }
    db.wait_for("order", swaps.chain.tip());
    let transactions: u64 =
        db.try_lines("count(DISTINCT id)", "writes").unwrap()[0].parse().unwrap();
    assert!((1..=began.elapsed().as_secs() + 2).contains(&transactions), "{transactions}");
}
