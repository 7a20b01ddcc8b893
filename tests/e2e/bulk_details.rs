//! `block_time`, `tx_sender` and `tx_function` on Supra: every route gives the rows that whole blocks do.

use std::collections::BTreeSet;
use std::time::Duration;

use serde_json::json;
use supra_indexer_testkit::supra::{
    Behaviour, BlockEvents, Chain, Deviation, Fault, Node, Request, Transaction, Version,
};

use crate::support::{Db, for_each_at_once, program};

const HOP: &str = "0xde::router::Hop";
const BY_BLOCK_EVENTS: &str = "`block_time` from `0x1::block::NewBlockEvent`";
const BY_HASHES: &str = "from transactions by hash";
const BY_HEADERS: &str = "`block_time` from block headers";

/// One in `every` of `blocks` blocks has a call with two hops and a quote, and a hop of the system.
fn chain(blocks: u64, every: usize) -> Chain {
    let chain = Chain::new();
    for height in (1..=blocks).step_by(every) {
        let n = json!({ "n": height.to_string() });
        let call =
            Transaction::new(&format!("{height:#x}")).call("0xde::router::route", &[], json!([]));
        let call =
            call.emit(HOP, n.clone()).emit("0xde::router::Quote", n.clone()).emit(HOP, n.clone());
        chain.insert_block(height, [call, Transaction::system().emit(HOP, n)]);
    }
    chain.grow_to(blocks);
    chain
}

/// Indexes `tables` from a node that is `set` up. Returns the database, the node's requests and the log.
fn index(
    chain: &Chain,
    tables: &str,
    set: impl FnOnce(&mut Behaviour),
) -> (Db, Vec<Request>, String) {
    let (node, db) = (Node::start(chain), Db::sqlite());
    node.set(set);
    let flags = format!("--events {tables} --last-block latest");
    let log = program("options", &node.url(), &db, &flags).finish().succeeded();
    (db, node.requests(), log)
}

/// The `columns` that `table` has by whole blocks, and what it has in `db`.
#[track_caller]
fn check(db: &Db, table: &str, of_blocks: &Db, columns: &str) {
    let columns = format!("block_height, tx_hash, n, {columns}");
    let (stored, expected) = (db.rows(table, &columns), of_blocks.rows("hop", &columns));
    let difference = stored.iter().zip(&expected).find(|(stored, expected)| stored != expected);
    assert_eq!((stored.len(), difference), (expected.len(), None));
    assert_eq!(db.sorted("event_index", &format!("{table} GROUP BY event_index")), ["0", "1", "2"]);
}

fn count(requests: &[Request], is_counted: impl Fn(&Request) -> bool) -> usize {
    requests.iter().filter(|request| is_counted(request)).count()
}

#[test]
fn times_are_the_same_by_every_route_and_whatever_is_wrong_with_one() {
    type Case = (fn(&mut Behaviour), &'static [&'static str], usize);
    let chain = chain(700, 1);
    let (of_blocks, ..) = index(&chain, "hop", |_| ());
    // Each has the node, what the log says, and the most headers that it may take.
    let cases: [Case; 9] = [
        (|_| (), &[BY_BLOCK_EVENTS], 20),
        (
            |node| node.block_events = BlockEvents::LateOrMissing,
            &["is not that of the header", BY_HEADERS],
            760,
        ),
        (|node| node.page_size = 30, &[BY_BLOCK_EVENTS], 20),
        (|node| node.block_events = BlockEvents::MissingEvery(40), &[BY_BLOCK_EVENTS], 40),
        (
            |node| node.block_events = BlockEvents::Unlisted,
            &["does not list one for each block", BY_HEADERS],
            720,
        ),
        (
            |node| node.block_events = BlockEvents::LateFrom(0),
            &["is not that of the header", BY_HEADERS],
            720,
        ),
        (
            |node| node.block_events = BlockEvents::LateFrom(450),
            &["is not that of the header", BY_HEADERS],
            720,
        ),
        (
            |node| {
                node.fail_requests(|request| {
                    request.is_for_block_events().then_some(Fault::Status(500))
                })
            },
            &["going on without `0x1::block::NewBlockEvent`: HTTP 500", BY_HEADERS],
            720,
        ),
        (
            |node| (node.version, node.block_events) = (Version::V12, BlockEvents::Unlisted),
            &[BY_HASHES],
            20,
        ),
    ];
    for_each_at_once(cases, |(set, lines, most_headers)| {
        let (db, requests, log) = index(&chain, "timed_hop", set);
        check(&db, "timed_hop", &of_blocks, "block_time");
        assert!(lines.iter().all(|line| log.contains(line)), "{lines:?} in {log}");
        assert_eq!(count(&requests, |request| request.block_height().is_some()), 0);
        let headers = count(&requests, |request| request.header_height().is_some());
        assert!(headers <= most_headers, "{headers} with {lines:?}");
    });
}

#[test]
fn senders_and_functions_are_the_same_by_hash_and_by_block() {
    type Case = (fn(&mut Behaviour), bool);
    let chain = chain(600, 2);
    let (of_blocks, ..) = index(&chain, "hop", |_| ());
    // Each has what is particular to a node of version 12, and whether that serves hashes.
    let cases: [Case; 4] = [
        (|_| (), true),
        (|node| (node.hashes_per_request, node.transactions_per_reply) = (30, 7), true),
        (|node| node.version = Version::V11, false),
        (|node| node.hashes_per_request = 0, false),
    ];
    for_each_at_once(cases, |(set, serves_hashes)| {
        let (db, requests, log) = index(&chain, "signed_hop,traced_hop", |node| {
            node.version = Version::V12;
            set(node);
        });
        check(&db, "signed_hop", &of_blocks, "tx_sender");
        check(&db, "traced_hop", &of_blocks, "block_time, tx_sender, tx_function");
        let blocks = count(&requests, |request| request.block_height().is_some());
        assert_eq!((log.contains(BY_HASHES), blocks == 0), (serves_hashes, serves_hashes), "{log}");
    });
}

#[test]
fn tables_share_what_is_fetched_and_rare_events_go_by_hash() {
    let slow_v12 = |node: &mut Behaviour| {
        (node.version, node.latency) = (Version::V12, Duration::from_millis(50))
    };
    let (db, requests, _) = index(&chain(999, 1), "timed_hop,timed_quote", slow_v12);
    assert_eq!(db.sorted("count(block_time)", "timed_quote"), ["999"]);
    assert_eq!(count(&requests, Request::is_for_block_events), 10);

    let (db, requests, _) = index(&chain(9_000, 30), "timed_hop,timed_quote,signed_hop", slow_v12);
    assert_eq!(db.sorted("count(block_time)", "timed_quote"), ["300"]);
    let hashes = Vec::from_iter(requests.iter().flat_map(Request::hashes));
    assert_eq!((hashes.len(), BTreeSet::from_iter(&hashes).len()), (600, 600));
    assert!(count(&requests, |request| !request.hashes().is_empty()) < 30);
}

#[test]
fn passing_faults_and_a_transaction_that_runs_again_change_no_row() {
    let chain = chain(800, 1);
    chain.emit_unfinished(400, "0xa9a1", HOP, &json!({ "n": "0" }));
    chain.emit(801, "0xa9a1", HOP, &json!({ "n": "0" }));
    let (of_blocks, ..) = index(&chain, "hop", |_| ());
    for_each_at_once([None, Some(Deviation::ListsUnfinished)], |deviation| {
        let (db, ..) = index(&chain, "timed_hop,traced_hop", |node| {
            (node.version, node.deviation) = (Version::V12, deviation);
            node.fail_at_random(1, 0.03);
        });
        check(&db, "timed_hop", &of_blocks, "block_time");
        check(&db, "traced_hop", &of_blocks, "block_time, tx_sender, tx_function");
    });
}

#[test]
fn a_slow_block_does_not_keep_a_repeated_hash_from_being_looked_into() {
    let chain = chain(20, 1);
    chain.emit_unfinished(10, "0xa9a1", HOP, &json!({ "n": "0" }));
    chain.emit(21, "0xa9a1", HOP, &json!({ "n": "0" }));
    let (db, requests, _) = index(&chain, "timed_hop", |node| {
        node.deviation = Some(Deviation::ListsUnfinished);
        let mut delay = Some(Fault::Delay(Duration::from_secs(4)));
        node.fail_requests(move |request| delay.take_if(|_| request.block_height() == Some(10)));
    });
    assert_eq!(db.sorted("block_height", "timed_hop WHERE n = 0"), ["21"]);
    assert_eq!(count(&requests, |request| request.block_height() == Some(10)), 2);
}
