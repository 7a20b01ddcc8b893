//! `ListEvents` gives the rows that a scan does, from far fewer checkpoints.

use supra_indexer_testkit::sui::{Behaviour, Chain, Fault, Method, Node, Transaction, samples};

use super::{package, sui, transactions};
use crate::support::{Db, for_each_at_once};

const TIP: u64 = 1_500;

/// Fifteen checkpoints have fills after other events, and one of them more than a reply holds.
fn chain() -> Chain {
    let chain = Chain::new();
    chain.publish(&package());
    chain.compute(TIP, |n| match n {
        1_450 => {
            let fill =
                |all: Transaction, _| all.emit(samples::ORDER_FILLED, samples::order_filled(n));
            vec![(0..1_001).fold(Transaction::new("0xb0b"), fill)]
        }
        _ if n % 102 == 2 => transactions(n),
        _ => Vec::new(),
    });
    chain
}

/// The rows, and how many checkpoints were fetched.
fn index(chain: &Chain, set: fn(&mut Behaviour)) -> (Vec<String>, usize) {
    let (node, db) = (Node::start(chain), Db::sqlite());
    node.set(set);
    let flags =
        format!("--rpc-url {} --events fill --first-block 1 --last-block latest", node.url());
    sui(&db, &flags).finish().succeeded();
    assert_eq!(db.checkpoint("fill"), Some(TIP.cast_signed()));
    let fetched =
        node.requests().iter().filter(|request| request.method == Method::GetCheckpoint).count();
    (
        db.rows("fill", "block_height, event_index, tx_hash, block_time, tx_sender, order_id"),
        fetched,
    )
}

#[test]
fn a_list_gives_the_rows_of_a_scan_whatever_it_covers() {
    type Case = (fn(&mut Behaviour), usize);
    let chain = chain();
    let (expected, scanned) = index(&chain, |node| node.event_index = None);
    assert_eq!((expected.len(), scanned), (1_031, 1_500));
    // Each has the node, and how many checkpoints are fetched from it. All from the largest on are.
    let cases: [Case; 5] = [
        (|_| (), 66),
        (|node| node.scan_limit = 70, 66),
        (|node| node.event_index = Some(0..=1_200), 312),
        (|node| node.event_index = Some(900..=TIP), 1_056),
        (
            |node| {
                node.fail_requests(|request| {
                    (request.method == Method::ListEvents).then_some(Fault::CutList)
                })
            },
            1_500,
        ),
    ];
    for_each_at_once(cases, |(set, checkpoints)| {
        let (rows, fetched) = index(&chain, set);
        assert!(rows == expected, "{} rows", rows.len());
        assert_eq!(fetched, checkpoints);
    });
}
