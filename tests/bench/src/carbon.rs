//! A busy Solana program, 100 ms away: each of our ways to read it against Carbon's RPC crawler.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Result, ensure};
use supra_indexer::prelude::*;
use supra_indexer_testkit::Postgres;
use supra_indexer_testkit::solana::{Chain, Event, Invocation, Node, Transaction, samples};

use crate::GLANCE;
use crate::backfill::{Run, race, rates};
use crate::contestant::{Contestant, role};
use crate::figures::{Figure, print_ratio};

const PUMP_FUN: &str = "6EF8rrecthR5Dkzon8Nwu78hRvfCKubJ14M5uBEwF6P";
const TRADES_PER_SLOT: u64 = 100;
/// The busiest programs have about a tenth of a block's transactions.
const OTHERS_PER_SLOT: u64 = 900;
const TRADES: u64 = 20_000;

#[derive(SolanaEvent)]
#[solana(program = "6EF8rrecthR5Dkzon8Nwu78hRvfCKubJ14M5uBEwF6P", event = "TradeEvent")]
struct PumpTrades {
    mint: Pubkey,
    sol_amount: u64,
    token_amount: u64,
    is_buy: bool,
    user: Pubkey,
    /// The number by which rows are checked.
    timestamp: i64,
}

pub fn indexer(config: IndexerConfig) -> Indexer {
    Indexer::new(config).migrations(migrations!()).index::<PumpTrades>()
}

pub fn measure(postgres: &Postgres) -> Result<()> {
    let carbon = build_carbon()?;
    let theirs = |in_flight: u32, trades| {
        run(Command::new(&carbon), |url| format!("{url} {in_flight}"), trades, postgres)
    };
    let ours = |flags: &str, trades| {
        let last = trades / TRADES_PER_SLOT;
        let flags =
            |url: &str| format!("--rpc-url {url} --first-block 1 --last-block {last} {flags}");
        run(role("pump")?, flags, trades, postgres)
    };
    let [narrow, wide, widest, _, batches, blocks] = race(
        "Solana: 100 trades among 1,000 transactions in each slot, 100 ms",
        [
            ("Carbon with 32 in flight, 4,000 trades", &|| theirs(32, 4_000)),
            ("Carbon with 256 in flight, 20,000", &|| theirs(256, TRADES)),
            ("Carbon with 900 in flight, 20,000", &|| theirs(900, TRADES)),
            ("ours with 32 in flight, 4,000", &|| ours("--max-in-flight 32", 4_000)),
            ("ours with 32 batches of 100, 20,000", &|| {
                ours("--max-in-flight 32 --rpc-batch-size 100", TRADES)
            }),
            ("ours with 32 blocks, 20,000", &|| {
                ours("--max-in-flight 32 --backfill-by-block", TRADES)
            }),
        ],
    )?
    .map(rates);
    let median = |rates: &[f64]| Figure::from_iter(rates.iter().copied()).median();
    let best = if median(&wide) > median(&widest) { wide } else { widest };
    for (name, ours) in [("batches", batches), ("blocks", blocks)] {
        print_ratio(&format!("{name} to Carbon with as many in flight"), &ours, &narrow, "5");
        print_ratio(&format!("{name} to Carbon at its fastest"), &ours, &best, "5");
    }
    Ok(())
}

/// Returns the path of the program, which takes about ten minutes to build the first time.
fn build_carbon() -> Result<PathBuf> {
    let tests = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let target = tests.join("../target/carbon");
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["build", "--release", "--locked", "--quiet", "--target-dir"]).arg(&target);
    ensure!(
        cargo.current_dir(tests.join("carbon")).status()?.success(),
        "cannot build Carbon's indexer"
    );
    Ok(target.join("release/carbon-contestant"))
}

/// `flags` gets the node's URL.
fn run(
    program: Command,
    flags: impl Fn(&str) -> String,
    trades: u64,
    postgres: &Postgres,
) -> Result<Run> {
    let node = Node::start(&chain(trades));
    node.set_latency(Duration::from_millis(100));
    let mut indexer = Contestant::start_command(
        program,
        "pump_trades",
        &flags(&node.url()),
        &postgres.create_database(),
    )?;
    let mut peak_mib = 0.0;
    while indexer.number("SELECT count(*) FROM pump_trades").unwrap_or(0) < trades {
        peak_mib = indexer.peak_mib().unwrap_or(peak_mib);
        ensure!(indexer.started.elapsed() < Duration::from_secs(300), "the indexer never ended");
        std::thread::sleep(GLANCE);
    }
    let traffic = [node.request_count() as u64, node.sent_bytes() as u64];
    let run = Run::of(trades, indexer.started.elapsed(), traffic, peak_mib);
    indexer.check_rows(trades)?;
    indexer.check_sum("sol_amount", (0..trades).map(sol_amount).sum())?;
    Ok(run)
}

fn chain(trades: u64) -> Chain {
    let (chain, slots) = (Chain::new(), trades / TRADES_PER_SLOT);
    let accounts = Vec::from_iter((0..12).map(samples::address));
    let buy = move |n| {
        let accounts = Vec::from_iter(accounts.iter().map(String::as_str));
        let event = Invocation::of(PUMP_FUN).accounts(&accounts[..1]).data(trade(n).cpi_data());
        Transaction::new()
            .invoke(Invocation::named(PUMP_FUN, "buy", &[0; 17]).accounts(&accounts).invoke(event))
    };
    chain.compute(PUMP_FUN, trades, |n| 1 + n / TRADES_PER_SLOT, buy);
    let other = |_| Transaction::new().invoke(Invocation::of(samples::PROGRAM));
    chain.compute(samples::PROGRAM, slots * OTHERS_PER_SLOT, |n| 1 + n / OTHERS_PER_SLOT, other);
    // Empty slots follow, so that all the trades are history.
    chain.grow_to(slots + 1_000);
    chain
}

fn sol_amount(n: u64) -> u64 {
    n * 7_919 % 1_000_003
}

/// Its fields after `timestamp` are zeros, and so are empty or false.
fn trade(n: u64) -> Event {
    const LATER_BYTES: usize = 262;
    let mut borsh = vec![1; 32];
    borsh.extend(sol_amount(n).to_le_bytes());
    borsh.extend((n * 1_000).to_le_bytes());
    borsh.push(u8::from(n.is_multiple_of(2)));
    borsh.extend([2; 32]);
    borsh.extend(n.to_le_bytes());
    borsh.extend([0; LATER_BYTES]);
    Event::named("TradeEvent", &borsh)
}
