//! Solana: a backfill against a reader that takes one transaction at a time, and what instructions add.

use std::time::Duration;

use anyhow::{Result, ensure};
use supra_indexer::prelude::*;
use supra_indexer_testkit::Postgres;
use supra_indexer_testkit::solana::{Carrier, Chain, Invocation, Node, Transaction, samples};

use crate::GLANCE;
use crate::contestant::Contestant;

const PER_SLOT: u64 = 5;
const LATENCY: Duration = Duration::from_millis(100);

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

#[derive(SolanaInstruction)]
#[solana(program = "TestMarket111111111111111111111111111111111")]
struct Buy {
    amount: u64,
    #[solana(account)]
    trader: Pubkey,
    #[solana(account)]
    others: Vec<Pubkey>,
}

pub fn with_instructions(config: IndexerConfig) -> Indexer {
    indexer(config).index::<Buy>()
}

pub fn backfill(postgres: &Postgres) -> Result<()> {
    println!("Solana: backfill of transactions and their events at 100ms latency");
    let run = |in_flight, count| {
        Run { who: "solana", in_flight, latency: LATENCY, count }.measure(postgres)
    };
    let sequential = run(1, 200)?.rate;
    println!("  ratio: {:.1}", run(32, 6_000)?.rate / sequential);
    Ok(())
}

pub fn instructions(postgres: &Postgres) -> Result<()> {
    for (latency, count) in [(LATENCY, 6_000), (Duration::ZERO, 30_000)] {
        println!("Solana: events alone, and then with their instructions, at {latency:?} latency");
        let run = |who| Run { who, in_flight: 32, latency, count }.measure(postgres);
        let (alone, together) = (run("solana")?, run("solana-instructions")?);
        println!(
            "  ratio of the rates: {:.2}; of the requests: {:.3}",
            together.rate / alone.rate,
            together.requests / alone.requests
        );
    }
    Ok(())
}

/// A backfill of `count` transactions by the indexer `who`.
struct Run {
    who: &'static str,
    in_flight: u32,
    latency: Duration,
    count: u64,
}

struct Measured {
    /// Transactions a second.
    rate: f64,
    /// For each transaction.
    requests: f64,
}

impl Run {
    fn measure(self, postgres: &Postgres) -> Result<Measured> {
        let Self { who, in_flight, latency, count } = self;
        let accounts = Vec::from_iter((0..12).map(samples::address));
        let buy = move |n: u64| {
            let accounts = Vec::from_iter(accounts.iter().map(String::as_str));
            let call =
                Invocation::named(samples::PROGRAM, "buy", &n.to_le_bytes()).accounts(&accounts);
            Transaction::new().invoke(call.emit(Carrier::Both, samples::trade(n)))
        };
        let chain = Chain::new();
        chain.compute(samples::PROGRAM, count, |n| 1 + n / PER_SLOT, buy);
        chain.grow_to(count / PER_SLOT);
        let node = Node::start(&chain);
        node.set_latency(latency);

        let flags = format!("--rpc-url {} --first-block 0 --max-in-flight {in_flight}", node.url());
        let mut indexer = Contestant::start(who, "trades", &flags, &postgres.create_database())?;
        let mut done = indexer.wait_for(chain.tip(), GLANCE)?;
        if who == "solana-instructions" {
            done = indexer.wait_until("SELECT max(block_height) FROM buy", chain.tip(), GLANCE)?;
            let amounts = indexer.number("SELECT sum(amount) FROM buy")?;
            ensure!(amounts == (0..count).sum::<u64>(), "the table `buy` is wrong");
        }
        indexer.check_rows(count)?;
        let rate = count as f64 / (done - indexer.started).as_secs_f64();
        let requests = node.request_count() as f64 / count as f64;
        println!(
            "  {count} transactions, {rate:.1} a second, {requests:.3} requests each, {:.0} MiB",
            indexer.peak_mib()?
        );
        Ok(Measured { rate, requests })
    }
}
