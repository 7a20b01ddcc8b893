//! Sui: four routes to the same rows.

mod faults;
mod layouts;
mod list_events;
mod objects;
mod recorded;
mod store;

use std::collections::BTreeSet;
use std::time::Duration;

use diesel::prelude::*;
use supra_indexer::{U256, with_connection};
use supra_indexer_testkit::sui::{
    Chain, Datatype, Format, Method, Node, Package, Store, Transaction, samples,
};
use supra_indexer_tests::events::{Leg, Side};
use supra_indexer_tests::sui::{RoutedRow, routed};

use crate::support::{Db, Process, program, wait_until};

on_both_databases!(
    every_route_gives_the_same_rows_across_kills,
    nested_values_are_read_and_bad_ones_set_aside
);

const ROUTED: &str = "0xde::order_info::Routed<0x2::sui::SUI>";

fn sui(db: &Db, flags: &str) -> Process {
    program("sui", "", db, flags)
}

/// Checkpoint `n` has `n % 3` transactions, each with another event and then a fill stamped `n`.
fn transactions(n: u64) -> Vec<Transaction> {
    let transaction = Transaction::new("0xa11ce").emit("0xf::order_info::OrderFilled", vec![1]);
    vec![transaction.emit(samples::ORDER_FILLED, samples::order_filled(n)); n as usize % 3]
}

fn package() -> Package {
    let leg = [
        ("to", "address"),
        ("amountIn", "0x1::option::Option<u128>"),
        ("memo", "0x1::string::String"),
    ];
    let fields = [
        ("side", "0xde::order_info::Side"),
        ("legs", "vector<0xde::order_info::Leg>"),
        ("limit", "0x1::option::Option<u256>"),
    ];
    samples::order_book()
        .with(Datatype::structure("0xde::order_info::Leg", &leg))
        .with(Datatype::enumeration(
            "0xde::order_info::Side",
            &[("Buy", &[("limit", "u64")]), ("Sell", &[])],
        ))
        .with(Datatype::structure("0xde::order_info::Routed", &fields).phantom_type_parameter())
}

pub fn chain_of(first: u64, count: u64) -> Chain {
    let chain = Chain::starting_at(0, first);
    chain.publish(&package());
    chain.compute(count, transactions);
    chain
}

#[track_caller]
fn check(db: &Db, chain: &Chain, first: u64) {
    ["fill", "scribe"].iter().for_each(|name| db.wait_for(name, chain.tip()));
    let rows = |n: u64| {
        (0..n % 3).map(move |i| {
            format!("{n} {} {} {n}", 2 * i + 1, chain.transaction_digest(n, i as usize))
        })
    };
    let expected: Vec<_> = (first.max(chain.first() + 1)..=chain.tip()).flat_map(rows).collect();
    assert_eq!(db.rows("fill", "block_height, event_index, tx_hash, \"timestamp\""), expected);
    assert_eq!(db.sorted("count(*)", "journal"), [(chain.tip() + 1 - first).to_string()]);
}

fn every_route_gives_the_same_rows_across_kills(db: &Db) {
    let (chain, folder) = (chain_of(0, 300), tempfile::tempdir().unwrap());
    let (node, store) = (Node::start(&chain), Store::start(&chain));
    node.set(|node| node.fail_at_random(1, 0.05));
    store.set(|store| store.fail_at_random(1, 0.05));
    let by_store = format!("--remote-store-url {}/", store.url());
    sui(db, &by_store).finish().exited(2, &["pass `--first-block`"]);
    sui(db, &format!("{by_store} --first-checkpoint 0 --last-checkpoint 40")).finish().succeeded();

    chain.write_files(folder.path(), 41..=60, Format::BinpbZst);
    chain.write_files(folder.path(), 61..=80, Format::Chk);
    let by_folder =
        format!("--local-ingestion-path {} --last-block latest", folder.path().display());
    sui(db, &by_folder).finish().exited(0, &["fill: at block 80"]);

    for (flags, height) in [(format!("--rpc-url {}", node.url()), 150), (by_store.clone(), 220)] {
        let _killed = sui(db, &flags);
        db.wait_for("scribe", height);
    }
    let indexer = sui(db, &format!("{by_store} --streaming-url {}", node.url()));
    indexer.wait_for_line("indexing chain");
    wait_until("it streams", || {
        chain.compute(1, transactions);
        indexer.output().contains("streaming from")
    });
    check(db, &chain, 0);

    // From here on only the stream can bring them.
    store.set(|store| store.stuck_at = Some(chain.tip()));
    chain.compute(20, transactions);
    check(db, &chain, 0);
    sui(db, &format!("--rpc-url {} refetch fill --check", node.url())).finish().succeeded();
    sui(db, "refetch scribe").finish().exited(2, &["handles each checkpoint once"]);
}

fn nested_values_are_read_and_bad_ones_set_aside(db: &Db) {
    let legs = vec![([7_u8; 32], Some(u128::MAX), "a\0b")];
    let good = bcs::to_bytes(&(0_u8, 5_u64, legs, Some([0xff_u8; 32]))).unwrap();
    let events =
        [good.clone(), [&*good, &[0]].concat(), good[..20].to_vec(), vec![9], vec![1, 0, 0]];
    let transaction =
        events.into_iter().fold(Transaction::new("0xb0b"), |all, bcs| all.emit(ROUTED, bcs));
    let chain = Chain::new();
    chain.push_checkpoint([transaction.emit("0xde::order_info::Routed", vec![1, 0, 0])]);
    let store = Store::start(&chain);
    sui(db, &format!("--remote-store-url {} --first-block 1 --last-block 1", store.url()))
        .finish()
        .succeeded();

    let query = routed::table.order(routed::event_index);
    let rows: Vec<RoutedRow> = db.with(|db| with_connection!(db, |db| query.load(db))).unwrap();
    let to = supra_indexer::Address::new([7; 32]);
    let leg = Leg { to, amount: Some(u128::MAX), memo: "a\u{fffd}b".to_owned() };
    let values: Vec<_> =
        rows.iter().map(|row| (row.event_index, &row.side, &*row.legs, row.limit)).collect();
    assert_eq!(
        values,
        [(0, &Side::Buy { limit: 5 }, &[leg][..], Some(U256::MAX)), (4, &Side::Sell, &[], None)]
    );
    assert_eq!(
        (rows[0].tx_sender, &*rows[0].type_args[0]),
        ("0xb0b".parse().unwrap(), "0x2::sui::SUI")
    );
    assert_eq!(rows[0].block_time, chain.time_of(1));

    let reasons = [
        "NUL in a string",
        "1 bytes are left over",
        "field `legs.to`",
        "no variant number 9",
        "`_` for any",
    ];
    let errors = db.rows("ingestion_errors", "reason");
    assert_eq!(errors.len(), reasons.len());
    errors
        .iter()
        .zip(reasons)
        .for_each(|(error, reason)| assert!(error.contains(reason), "{error}"));
    db.execute("UPDATE ingestion_errors SET raw_event = '0x010000', resolved = event_index <> 3");
    sui(db, "replay").finish().exited(0, &["routed: 1 of 1"]);
}

#[test]
fn checkpoints_are_fetched_in_parallel_and_once_for_all_collectors() {
    let (chain, db) = (chain_of(0, 500), Db::sqlite());
    let node = Node::start(&chain);
    node.set(|node| node.latency = Duration::from_millis(20));
    sui(&db, &format!("--rpc-url {} --first-block 0 --last-block latest", node.url()))
        .finish()
        .succeeded();
    check(&db, &chain, 0);
    let requests =
        node.requests().into_iter().filter(|request| request.method == Method::GetCheckpoint);
    let numbers: Vec<_> = requests.map(|request| request.sequence_number).collect();
    assert_eq!((numbers.len(), BTreeSet::from_iter(numbers).len()), (501, 501));
    assert!(node.most_in_flight() > 8);
}

#[test]
fn a_node_is_streamed_from_unless_that_is_turned_off() {
    for (flags, subscribers) in [("--no-streaming", 0), ("", 1)] {
        let (chain, db) = (chain_of(0, 5), Db::sqlite());
        let node = Node::start(&chain);
        let _indexer = sui(&db, &format!("--rpc-url {} --first-block 0 {flags}", node.url()));
        check(&db, &chain, 0);
        chain.compute(5, transactions);
        check(&db, &chain, 0);
        wait_until("it streams, or does not", || node.subscribers() == subscribers);
    }
}

#[test]
fn a_struct_with_too_few_type_arguments_stops_before_its_first_event() {
    let (chain, db) = (Chain::new(), Db::sqlite());
    let generic = format!("{}<u8>", samples::ORDER_FILLED);
    chain.grow_to(3);
    chain.compute(120, move |n| {
        vec![Transaction::new("0xa").emit(&generic, samples::order_filled(n))]
    });
    let store = Store::start(&chain);
    sui(&db, &format!("--remote-store-url {} --first-block 0 --last-block latest", store.url()))
        .finish()
        .exited(1, &["100 events in a row", "each type argument", "resumes at block 4"]);
    assert_eq!(db.checkpoint("fill"), Some(3));
}

#[test]
fn a_range_needs_neither_a_watermark_nor_checkpoint_0() {
    let (chain, db) = (chain_of(5_000, 70), Db::sqlite());
    let store = Store::start(&chain);
    store.set(|store| store.watermark = false);
    let run = |range: &str| sui(&db, &format!("--remote-store-url {} {range}", store.url()));
    run("--first-block 4000 --last-block 4010")
        .finish()
        .exited(1, &["no watermark file", "4010, 4000", "expired"]);
    run("--first-block 5010 --last-block 5020").finish().exited(0, &["indexing chain unknown"]);
    let _following = run("");
    check(&db, &chain, 5_010);
    chain.compute(9, transactions);
    check(&db, &chain, 5_010);

    store.set(|store| store.watermark = true);
    let flags =
        format!("--remote-store-url {} --first-block earliest --last-block latest", store.url());
    sui(&Db::sqlite(), &flags).finish().exited(0, &["starts at block 5000"]);
}

#[test]
fn without_the_feature_none_of_its_dependencies_is_built() {
    let package = crate::support::Package::with_main("plain", "fn main() {}");
    let tree = package.plain_cargo("tree --offline --prefix none --edges normal,build").succeeded();
    assert!(tree.contains("diesel"));
    for name in
        ["sui-", "tonic", "prost", "zstd", "bcs", "bs58", "sha2", "async-nats", "openssl-sys"]
    {
        assert!(!tree.lines().any(|line| line.starts_with(name)), "{name}");
    }
}
