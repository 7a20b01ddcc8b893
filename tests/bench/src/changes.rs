//! What it costs to change a live indexer: a rebuild beside the live table, and `--keep`.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, ensure};
use diesel::connection::SimpleConnection;
use diesel::prelude::*;
use supra_indexer_testkit::Postgres;
use supra_indexer_testkit::supra::{Chain, Node, samples};

use crate::GLANCE;
use crate::contestant::Contestant;
use crate::figures::{print_ratio, rounds};
use crate::projections::{
    BALANCES, CANDLES, POOLS, Rebuild, database_with_history, make_coin_events, number,
};

pub fn swap(postgres: &Postgres) -> Result<()> {
    println!("Rebuilding beside the live table, when every row changes");
    let url = database_with_history(postgres)?;
    let db = &mut PgConnection::establish(&url)?;
    make_coin_events(db, 10_000, 1_600_000)?;
    for rebuild in [POOLS, BALANCES, CANDLES] {
        let (mut in_place, mut beside) = (Vec::new(), Vec::new());
        for _ in 0..rounds() {
            rebuild.forget(db)?;
            in_place.push(rebuild.run(&url, db)?.0);
            change_every_row(&rebuild, db)?;
            beside.push(rebuild.run(&url, db)?.0);
        }
        print_ratio(&format!("{}, to a build in place", rebuild.title), &beside, &in_place, "0.8");

        // The reader takes time from the rebuild, so it has a round of its own.
        change_every_row(&rebuild, db)?;
        let (longest, count) =
            longest_read(&url, rebuild.table, || rebuild.run(&url, db).map(drop))?;
        println!("  the longest of {count} reads meanwhile: {longest:.1?}; the target is 100 ms");
    }
    Ok(())
}

/// As after a new formula, no row of the table is then as the rebuild will make it.
fn change_every_row(Rebuild { table, .. }: &Rebuild, db: &mut PgConnection) -> Result<()> {
    db.batch_execute(&format!("UPDATE {table} SET block_height = 0"))?;
    Ok(db.batch_execute(&format!("VACUUM FULL ANALYZE {table}"))?)
}

/// Reads a row of `table` every few milliseconds during `work`. Returns the longest read, and their number.
fn longest_read(
    url: &str,
    table: &str,
    work: impl FnOnce() -> Result<()>,
) -> Result<(Duration, usize)> {
    let is_done = AtomicBool::new(false);
    let read = || -> Result<Vec<Duration>> {
        let db = &mut PgConnection::establish(url)?;
        let mut times = Vec::new();
        while !is_done.load(Ordering::Relaxed) {
            let began = Instant::now();
            number(db, &format!("SELECT block_height FROM {table} LIMIT 1"))?;
            times.push(began.elapsed());
            thread::sleep(Duration::from_millis(2));
        }
        Ok(times)
    };
    thread::scope(|scope| {
        let reader = scope.spawn(read);
        let outcome = work();
        is_done.store(true, Ordering::Relaxed);
        let times = reader.join().map_err(|_| anyhow!("the reader has panicked"))??;
        outcome.map(|()| (times.iter().copied().max().unwrap_or_default(), times.len()))
    })
}

pub fn keep(postgres: &Postgres) -> Result<()> {
    const WINDOW: u64 = 10_000;
    const SWAPS_IN_BLOCK: u64 = 4;
    const BLOCKS_IN_STEP: u64 = 50;
    const STEP: Duration = Duration::from_millis(50);

    println!(
        "A table under `--keep swaps={WINDOW}blocks`, while the chain grows by 1,000 blocks a second"
    );
    let chain = Chain::new();
    chain.compute(samples::SWAP, u64::from(u32::MAX), |n| 1 + n / SWAPS_IN_BLOCK, samples::swap);
    let node = Node::start(&chain);
    let flags = format!(
        "--rpc-url {} --no-streaming --poll-interval 50ms --tip-lag 0s --keep swaps={WINDOW}blocks",
        node.url()
    );
    let mut indexer = Contestant::start("ours", "swaps", &flags, &postgres.create_database())?;
    let mut sizes = Vec::new();
    for _ in 0..=10 {
        for _ in 0..WINDOW / BLOCKS_IN_STEP {
            chain.grow_to(chain.tip() + BLOCKS_IN_STEP);
            thread::sleep(STEP);
        }
        indexer.wait_for(chain.tip(), GLANCE)?;
        sizes.push(indexer.number("SELECT pg_total_relation_size('swaps')")? as f64 / 1_048_576.0);
    }
    ensure!(
        indexer.number("SELECT count(*) FROM swaps")? >= WINDOW * SWAPS_IN_BLOCK,
        "too much is pruned"
    );
    let growth = sizes.iter().copied().fold(0.0, f64::max) / sizes[0] - 1.0;
    println!("  MiB with its index, after each window: {sizes:.1?}");
    println!("  at most {:.0}% more than after the first; the target is 30%", 100.0 * growth);
    Ok(())
}
