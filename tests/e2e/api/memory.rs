//! The memory that pages and streams take, whatever their rows and their clients.

use supra_indexer_testkit::supra::{Chain, Node};

use super::{serve, texts};
use crate::support::{Api, Db, Process, for_each_at_once, index, wait_until};

on_both_databases!(
    pages_of_large_rows_end_early,
    unread_replies_take_bounded_memory,
    streams_that_are_not_read_take_little_and_are_closed,
);

const STREAM: &str = "/events/swap/stream?after=start";

/// Serves `count` swaps of about `bytes` each. Swap `n` is in block `n`, from 1 on.
fn serve_swaps(db: &Db, count: u64, bytes: usize) -> (Process, Api) {
    let node = Node::start(&Chain::new());
    index(&node, db, "").succeeded();
    let hash = "x".repeat(bytes);
    db.execute(&format!(
        "WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < {count})
         INSERT INTO swap SELECT n, 0, '{hash}', n, n FROM numbers;
         UPDATE block_heights SET block_height = {count} WHERE name = 'swap'"
    ));
    serve("", &node, db, "serve")
}

fn pages_of_large_rows_end_early(db: &Db) {
    let (server, api) = serve_swaps(db, 300, 300_000);
    let count_rows = |limit: u64| {
        let page = api.get(&format!("/events/swap?limit={limit}"));
        assert!(page["data"].as_array().unwrap().len() >= 10);
    };
    for_each_at_once([300; 4], count_rows);
    server.check_peak_memory();

    assert_eq!(api.get("/events/swap")["next"], "13-0");
    assert_eq!(api.all("/events/swap?block_height.lte=30", "x_in"), texts(1..=30));
    // A row that is larger than any page still comes, alone, and the rows after it follow.
    let huge = "x".repeat(5 << 20);
    db.execute(&format!("UPDATE swap SET tx_hash = '{huge}' WHERE block_height = 299"));
    assert_eq!(
        api.all("/events/swap?block_height.gte=298&order=desc", "x_in"),
        texts([300, 299, 298])
    );
    let mut stream = api.open("/events/swap/stream?after=297-0");
    assert_eq!([(); 3].map(|()| stream.event().0), ["298-0", "299-0", "300-0"]);
}

fn unread_replies_take_bounded_memory(db: &Db) {
    let (server, api) = serve_swaps(db, 14, 300_000);
    db.execute("UPDATE swap SET tx_hash = '' WHERE block_height = 14");
    let pages = Vec::from_iter((0..64).map(|_| api.ask_slowly("/events/swap").answer()));
    let streams = Vec::from_iter((0..256).map(|_| api.ask_slowly(STREAM).answer()));
    server.check_peak_memory();

    let (refused, sent): (Vec<_>, Vec<_>) = pages.into_iter().partition(|page| page.status != 200);
    assert!(!refused.is_empty());
    refused.into_iter().for_each(|page| page.check_overload(503));
    assert_eq!(api.all("/events/swap?block_height=14", "x_in"), ["14"]);
    drop((sent, streams));
    wait_until("the memory is free", || api.open("/events/swap?limit=2").status == 200);
}

fn streams_that_are_not_read_take_little_and_are_closed(db: &Db) {
    let (server, api) = serve_swaps(db, 1_000, 2_000);
    let streams = Vec::from_iter((0..256).map(|_| api.ask_slowly(STREAM).answer()));
    assert!(streams.iter().all(|stream| stream.status == 200));
    server.check_peak_memory();
    wait_until("a stream is closed", || api.open("/events/swap/stream").status == 200);
    server.check_peak_memory();
}
