//! Solana: a backfill against a reader that takes one transaction at a time.

use std::time::Duration;

use anyhow::Result;
use supra_indexer::prelude::*;
use supra_indexer_testkit::Postgres;
use supra_indexer_testkit::solana::{Carrier, Chain, Node, Transaction, samples};

use crate::GLANCE;
use crate::contestant::Contestant;

const PER_SLOT: u64 = 5;

#[derive(SolanaEvent)]
#[solana(program = "TestMarket111111111111111111111111111111111", event = "TradeEvent")]
struct Trades {
    mint: Pubkey,
    trader: Pubkey,
    /// The number by which rows are checked.
    #[solana(rename = "sequence")]
    timestamp: u64,
    sol_amount: u64,
    token_amount: u64,
    is_buy: bool,
}

pub fn indexer(config: IndexerConfig) -> Indexer {
    Indexer::new(config.program(samples::PROGRAM)).migrations(migrations!()).index::<Trades>()
}

pub fn backfill(postgres: &Postgres) -> Result<()> {
    println!("Solana: backfill of transactions and their events at 100ms latency");
    let run = |in_flight: u32, count: u64| -> Result<f64> {
        let chain = Chain::new();
        let trade = |n| Transaction::emitting(samples::PROGRAM, Carrier::Both, samples::trade(n));
        chain.compute(samples::PROGRAM, count, |n| 1 + n / PER_SLOT, trade);
        chain.grow_to(count / PER_SLOT);
        let node = Node::start(&chain);
        node.set(|node| node.latency = Duration::from_millis(100));
        let flags = format!("--rpc-url {} --first-block 0 --max-in-flight {in_flight}", node.url());
        let mut indexer =
            Contestant::start("solana", "trades", &flags, &postgres.create_database())?;
        let seconds = (indexer.wait_for(chain.tip(), GLANCE)? - indexer.started).as_secs_f64();
        indexer.check_rows(count)?;
        let (rate, requests) = (count as f64 / seconds, node.request_count() as f64 / count as f64);
        println!(
            "  {count} transactions, {rate:.1} a second, {requests:.3} requests each, {:.0} MiB",
            indexer.peak_mib()?
        );
        Ok(rate)
    };
    let sequential = run(1, 200)?;
    println!("  ratio: {:.1}", run(32, 6_000)? / sequential);
    Ok(())
}
