//! Sui: a backfill against a reader that takes one checkpoint at a time, and the stream.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use supra_indexer::prelude::*;
use supra_indexer_testkit::Postgres;
use supra_indexer_testkit::sui::{Chain, Node, Store, Transaction, samples};

use crate::GLANCE;
use crate::contestant::Contestant;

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
