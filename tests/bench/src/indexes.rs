//! A table with three indexes, from the start until it is ready: with them built afterwards, and in place.

use anyhow::{Result, ensure};
use supra_indexer::prelude::*;
use supra_indexer_testkit::Postgres;

use crate::backfill::{Run, check_swaps, race, rates};
use crate::contestant::Contestant;
use crate::figures::print_ratio;
use crate::node::{NodeProcess, Workload};

#[derive(SupraEvent)]
#[supra(
    event = "0xde::liquidity_pool::SwapEvent",
    index(pair_x, pair_y),
    index(x_in),
    index(reserve_x)
)]
struct IndexedSwaps {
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

pub fn indexer(config: IndexerConfig) -> Indexer {
    Indexer::new(config).migrations(migrations!()).index::<IndexedSwaps>()
}

pub fn measure(postgres: &Postgres) -> Result<()> {
    let [afterwards, in_place] = race(
        "A table with three indexes: 5 million rows, no latency, Postgres",
        [
            ("built afterwards", &|| run("", postgres)),
            ("in place", &|| run("--keep-indexes", postgres)),
        ],
    )?
    .map(rates);
    print_ratio("afterwards to in place", &afterwards, &in_place, "1.5");
    Ok(())
}

fn run(flags: &str, postgres: &Postgres) -> Result<Run> {
    const TABLE: &str = "indexed_swaps";
    let workload = Workload::even(5_000_000, 0);
    let mut node = NodeProcess::start(workload)?;
    let flags = format!("--rpc-url {} --last-block {} {flags}", node.url, workload.blocks);
    let mut indexer = Contestant::start(TABLE, TABLE, &flags, &postgres.create_database())?;
    let (ended, peak_mib) = indexer.wait_for_exit()?;
    check_swaps(&mut indexer, workload.events)?;
    let indexes = format!(
        "SELECT count(*) FROM pg_index WHERE indrelid = '{TABLE}'::regclass AND indisvalid AND NOT indisprimary"
    );
    ensure!(indexer.number(&indexes)? == 3, "the table lacks an index");
    // The next run must not pay for this one's vacuum and unwritten pages.
    indexer.execute(&format!("DROP TABLE {TABLE}"))?;
    indexer.execute("CHECKPOINT")?;
    Ok(Run::of(workload.events, ended - indexer.started, node.traffic()?, peak_mib))
}
