//! Sui: a backfill against a reader that takes one checkpoint at a time, a rare event, and the stream.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use supra_indexer::prelude::*;
use supra_indexer_testkit::Postgres;
use supra_indexer_testkit::sui::{Chain, Node, Store, Transaction, samples};

use crate::GLANCE;
use crate::backfill::{Run, race};
use crate::contestant::Contestant;
use crate::figures::print_ratio;

const FILLS_PER_CHECKPOINT: u64 = 10;

#[derive(SuiEvent)]
#[sui(event = "0xde::order_info::OrderFilled")]
struct Fills {
    pool_id: Address,
    order_id: u128,
    price: u64,
    quantity: u64,
    taker_is_bid: bool,
    asset: String,
    timestamp: u64,
}

pub fn indexer(config: IndexerConfig) -> Indexer {
    Indexer::new(config).migrations(migrations!()).index::<Fills>()
}

fn fills(checkpoint: u64) -> Vec<Transaction> {
    let fill =
        |n| Transaction::new("0xa11ce").emit(samples::ORDER_FILLED, samples::order_filled(n));
    ((checkpoint - 1) * FILLS_PER_CHECKPOINT..checkpoint * FILLS_PER_CHECKPOINT).map(fill).collect()
}

pub fn backfill(postgres: &Postgres) -> Result<()> {
    println!("Sui: backfill from a store at 100ms latency");
    let run = |flags: &str, checkpoints: u64| -> Result<f64> {
        let chain = Chain::new();
        chain.compute(checkpoints, fills);
        let store = Store::start(&chain);
        store.set(|store| store.latency = Duration::from_millis(100));
        let flags = format!("--remote-store-url {} --first-block 1 {flags}", store.url());
        let mut indexer = Contestant::start("sui", "fills", &flags, &postgres.create_database())?;
        let seconds = (indexer.wait_for(checkpoints, GLANCE)? - indexer.started).as_secs_f64();
        indexer.check_rows(checkpoints * FILLS_PER_CHECKPOINT)?;
        let rate = checkpoints as f64 / seconds;
        println!("  {checkpoints} checkpoints, {rate:.1} a second, {:.0} MiB", indexer.peak_mib()?);
        Ok(rate)
    };
    let sequential = run("--max-in-flight 1", 200)?;
    println!("  ratio: {:.1}", run("", 6_000)? / sequential);
    Ok(())
}

/// One checkpoint in 500 has fills, and each has ten other transactions with an event.
pub fn rare(postgres: &Postgres) -> Result<()> {
    const CHECKPOINTS: u64 = 10_000;
    const EVERY: u64 = 500;
    const FILLS: u64 = CHECKPOINTS / EVERY * FILLS_PER_CHECKPOINT;
    let chain = Chain::new();
    chain.publish(&samples::order_book());
    chain.compute(CHECKPOINTS, |checkpoint| {
        let other = Transaction::new("0xb0b").emit("0xf::other::Event", samples::order_filled(0));
        let rare = checkpoint.is_multiple_of(EVERY).then(|| fills(checkpoint / EVERY));
        vec![other; 10].into_iter().chain(rare.unwrap_or_default()).collect()
    });
    let run = |has_list_events: bool| {
        let node = Node::start(&chain);
        node.set_latency(Duration::from_millis(100));
        node.set(|node| node.event_index = has_list_events.then_some(0..=CHECKPOINTS));
        let flags = format!("--rpc-url {} --first-block 1 --last-block {CHECKPOINTS}", node.url());
        let mut indexer = Contestant::start("sui", "fills", &flags, &postgres.create_database())?;
        let (ended, peak_mib) = indexer.wait_for_exit()?;
        indexer.check_rows(FILLS)?;
        let traffic = [node.request_count() as u64, node.sent_bytes() as u64];
        Ok(Run::of(FILLS, ended - indexer.started, traffic, peak_mib))
    };
    let [listed, scanned] = race(
        "Sui: an event in one checkpoint of 500, from a node 100 ms away",
        [("by ListEvents", &|| run(true)), ("by every checkpoint", &|| run(false))],
    )?;
    let bytes = |runs: &[Run]| Vec::from_iter(runs.iter().map(|run| run.bytes));
    print_ratio(
        "the bytes of a scan to those of ListEvents",
        &bytes(&scanned),
        &bytes(&listed),
        "100",
    );
    Ok(())
}

pub fn tip(postgres: &Postgres) -> Result<()> {
    let chain = Chain::new();
    chain.publish(&samples::order_book());
    chain.compute(1, fills);
    let (node, store) = (Node::start(&chain), Store::start(&chain));
    let flags = format!(
        "--remote-store-url {} --streaming-url {} --first-block 1",
        store.url(),
        node.url()
    );
    let mut indexer = Contestant::start("sui", "fills", &flags, &postgres.create_database())?;
    indexer.wait_for(1, GLANCE)?;
    let delay = |_| {
        thread::sleep(Duration::from_millis(40));
        let (transactions, began) = (fills(chain.tip() + 1), Instant::now());
        Ok(indexer.wait_for(chain.push_checkpoint(transactions), GLANCE / 100)? - began)
    };
    println!("Sui: from a streamed checkpoint to its committed rows");
    crate::figures::print_percentiles("ours", (0..400).map(delay).collect::<Result<_>>()?);
    Ok(())
}
