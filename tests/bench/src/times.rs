//! Backfills with block times on Supra: by each route against whole blocks, and the whole `dex` example.

use std::time::Duration;

use anyhow::{Result, ensure};
use dex::events;
use supra_indexer::prelude::*;
use supra_indexer_testkit::Postgres;
use supra_indexer_testkit::supra::{Chain, Node, samples};

use crate::backfill::{Run, check_swaps, race, rates};
use crate::contestant::Contestant;
use crate::figures::print_ratio;
use crate::node::{NodeProcess, Workload};
use crate::{GLANCE, projections};

const LATENCY_MS: u64 = 135;

#[derive(SupraEvent)]
#[supra(event = "0xde::liquidity_pool::SwapEvent", block_time)]
struct TimedSwaps {
    curve: String,
    pair_x: String,
    pair_y: String,
    reserve_x: u64,
    reserve_y: u64,
    timestamp: u64,
    x_in: u64,
    x_out: u64,
    y_in: u64,
    y_out: u64,
}

#[derive(SupraEvent)]
#[supra(event = "0xde::liquidity_pool::SwapEvent", block_details)]
struct DetailedSwaps {
    curve: String,
    pair_x: String,
    pair_y: String,
    reserve_x: u64,
    reserve_y: u64,
    timestamp: u64,
    x_in: u64,
    x_out: u64,
    y_in: u64,
    y_out: u64,
}

pub fn with_time(config: IndexerConfig) -> Indexer {
    Indexer::new(config).migrations(migrations!()).index::<TimedSwaps>()
}

pub fn with_details(config: IndexerConfig) -> Indexer {
    Indexer::new(config).migrations(migrations!()).index::<DetailedSwaps>()
}

/// The tables that the `dex` example collects, without its state. Its migrations must have been applied.
pub fn dex_collectors(config: IndexerConfig) -> Indexer {
    Indexer::new(config)
        .index::<events::SwapEvent>()
        .index::<events::LiquidityAddedEvent>()
        .index::<events::LiquidityRemovedEvent>()
        .index::<events::CoinDeposit>()
        .index::<events::CoinWithdraw>()
        .index::<events::SwapCall>()
}

/// The slow routes have a steady rate, so they get fewer events.
pub fn routes(postgres: &Postgres) -> Result<()> {
    let one_to_a_block = |events, is_v12, lists_block_events| Workload {
        blocks: events,
        is_v12,
        lists_block_events,
        ..Workload::even(events, LATENCY_MS)
    };
    let timed = |workload| run("timed_swaps", workload, postgres);
    let [details, block_events, hashes, headers] = race(
        "With times: one event to a block, 135 ms",
        [
            ("`block_details`, 5,000 events", &|| {
                run("detailed_swaps", one_to_a_block(5_000, false, false), postgres)
            }),
            ("`block_time` by NewBlockEvent, 200,000", &|| {
                timed(one_to_a_block(200_000, false, true))
            }),
            ("`block_time` by hashes, 200,000", &|| timed(one_to_a_block(200_000, true, false))),
            ("`block_time` by headers, 5,000", &|| timed(one_to_a_block(5_000, false, false))),
        ],
    )?;
    let bytes = |runs: &[Run]| Vec::from_iter(runs.iter().map(|run| run.bytes));
    print_ratio(
        "the bytes of headers to `block_details`",
        &bytes(&headers),
        &bytes(&details),
        "at most 0.33",
    );
    let details = rates(details);
    print_ratio("NewBlockEvent to `block_details`", &rates(block_events), &details, "40");
    print_ratio("hashes to `block_details`", &rates(hashes), &details, "40");
    print_ratio("headers to `block_details`", &rates(headers), &details, "1");
    Ok(())
}

/// The indexer has the name of its `table`.
fn run(table: &'static str, workload: Workload, postgres: &Postgres) -> Result<Run> {
    let mut node = NodeProcess::start(workload)?;
    let flags = format!("--rpc-url {}", node.url);
    let mut indexer = Contestant::start(table, table, &flags, &postgres.create_database())?;
    let time = indexer.wait_for(workload.blocks, GLANCE)? - indexer.started;
    let run = Run::of(workload.events, time, node.traffic()?, indexer.peak_mib()?);
    check_swaps(&mut indexer, workload.events)?;

    let [genesis, next] = [0, 1].map(|height| Chain::new().time_of(height).unix_micros());
    let expected = format!("{genesis} + block_height * {}", next - genesis);
    let is_right = format!("(extract(epoch FROM block_time) * 1000000 = {expected})::integer");
    indexer.check_sum(&is_right, workload.events)?;
    Ok(run)
}

pub fn dex(postgres: &Postgres) -> Result<()> {
    let [whole, alone] = race(
        "The `dex` example: 4,000 blocks of 4 swaps with their calls, and 2.3 other events, 135 ms",
        [
            ("with its entities, rollup and lookup", &|| run_dex("dex", postgres)),
            ("collecting alone", &|| run_dex("dex-collectors", postgres)),
        ],
    )?
    .map(rates);
    print_ratio("the whole to collecting alone", &whole, &alone, "0.8");
    Ok(())
}

/// Its time ends when the last table has the last block.
fn run_dex(who: &str, postgres: &Postgres) -> Result<Run> {
    const BLOCKS: u64 = 4_000;
    let (chain, database) = (samples::endless(), postgres.create_database());
    chain.grow_to(BLOCKS + 200);
    let node = Node::start(&chain);
    node.set_latency(Duration::from_millis(LATENCY_MS));
    projections::run(projections::program("dex", &database)?.arg("migrate"))?;

    let flags =
        format!("--rpc-url {} --contract-address dex=0xde --last-block {BLOCKS}", node.url());
    let mut indexer = Contestant::start(who, "swap_event", &flags, &database)?;
    let (ended, peak_mib) = indexer.wait_for_exit()?;
    indexer.check_rows(4 * BLOCKS)?;
    let others = [
        ("coin_deposit", 2 * BLOCKS),
        ("liquidity_added_event", BLOCKS / 5),
        ("liquidity_removed_event", BLOCKS / 10),
    ];
    for (table, rows) in others {
        ensure!(
            indexer.number(&format!("SELECT count(*) FROM {table}"))? == rows,
            "`{table}` is wrong"
        );
    }
    if who == "dex" {
        for built in [projections::POOLS, projections::CANDLES] {
            ensure!(indexer.number(built.difference)? == 0, "`{}` is wrong", built.table);
        }
        let difference = "SELECT sum(amount) - (SELECT sum(amount) FROM coin_deposit) FROM balance";
        ensure!(indexer.number(difference)? == 0, "`balance` is wrong");
    }
    let events = 4 * BLOCKS + others.iter().map(|(_, rows)| rows).sum::<u64>();
    let traffic = [node.request_count() as u64, node.sent_bytes() as u64];
    Ok(Run::of(events, ended - indexer.started, traffic, peak_mib))
}
