//! The `dex` example: how fast it rebuilds, and how soon a new block reaches its pools.

use std::process::Command;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use diesel::connection::SimpleConnection;
use diesel::dsl::sql;
use diesel::prelude::*;
use diesel::sql_types::BigInt;
use supra_indexer_testkit::Postgres;
use supra_indexer_testkit::supra::{Node, samples};

use crate::contestant::command;

const BLOCKS: u64 = 5_000;
const TABLES: [&str; 3] = ["swap_event", "liquidity_added_event", "liquidity_removed_event"];

fn dex(url: &str) -> Result<Command> {
    let mut command = command("dex", url)?;
    command.args(["--contract-address", "dex=0xde"]);
    Ok(command)
}

fn number(db: &mut PgConnection, query: &str) -> Result<i64> {
    Ok(diesel::select(sql::<BigInt>(&format!("({query})::bigint"))).get_result(db)?)
}

pub fn rebuild(postgres: &Postgres) -> Result<()> {
    println!("Rebuilding the projections of the `dex` example");
    let (url, node) = (postgres.create_database(), Node::start(&samples::exchange(BLOCKS, 10)));
    let indexed = dex(&url)?.args(["--rpc-url", &node.url(), "--last-block", "latest"]).output()?;
    ensure!(indexed.status.success(), "{}", String::from_utf8_lossy(&indexed.stderr));
    let db = &mut PgConnection::establish(&url)?;

    for doublings in [2, 3] {
        (0..doublings).try_for_each(|_| double_history(db))?;
        let counts = TABLES.map(|table| number(db, &format!("SELECT count(*) FROM {table}")));
        let counts = counts.into_iter().collect::<Result<Vec<_>>>()?;
        let events = counts.iter().sum::<i64>() as f64;
        for (name, read) in [
            ("pools", events),
            ("candles", counts[0] as f64),
            ("trader_volumes", counts[0] as f64),
            ("pools candles trader_volumes", events),
        ] {
            let began = Instant::now();
            let output = dex(&url)?.arg("rebuild").args(name.split(' ')).output()?;
            ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
            let (rate, peak) =
                (read / began.elapsed().as_secs_f64(), String::from_utf8(output.stdout)?);
            println!("  {name}: {read} events, {rate:.0} a second, {} MiB", peak.trim());
        }
        ensure!(number(db, "SELECT sum(swaps) FROM pools")? == counts[0], "swaps were lost");
        let difference =
            "SELECT sum(x_in + x_out) - (SELECT sum(volume_x) FROM candles) FROM swap_event";
        ensure!(number(db, difference)? == 0, "volume was lost");
    }
    Ok(())
}

/// Appends a copy of every block, which is quicker than indexing as many again.
fn double_history(db: &mut PgConnection) -> Result<()> {
    let blocks = number(db, "SELECT max(block_height) FROM block_heights")?;
    for table in TABLES {
        db.batch_execute(&format!(
            "CREATE TEMP TABLE copy AS SELECT * FROM {table};
             UPDATE copy SET block_height = block_height + {blocks}, block_time = block_time + interval '{blocks} min';
             INSERT INTO {table} SELECT * FROM copy ORDER BY block_height, event_index;
             DROP TABLE copy;
             UPDATE block_heights SET block_height = 2 * {blocks} WHERE name = '{table}'"
        ))?;
    }
    Ok(())
}

/// Two of the three inputs have nothing in these blocks, so this includes moving their checkpoints.
pub fn tip(postgres: &Postgres) -> Result<()> {
    const SAMPLES: usize = 200;
    let (url, chain) = (postgres.create_database(), samples::exchange(0, 1));
    chain.compute(samples::SWAP, u64::from(u32::MAX), |n| 1 + n, samples::swap);
    let node = Node::start(&chain);
    let mut indexer = dex(&url)?.args(["--rpc-url", &node.url()]).spawn()?;
    let db = &mut PgConnection::establish(&url)?;
    let mut push = || {
        let began = Instant::now();
        chain.grow_to(chain.tip() + 1);
        while number(db, "SELECT sum(swaps) FROM pools").ok() != Some(chain.tip().cast_signed()) {
            ensure!(began.elapsed() < Duration::from_secs(30), "a block never reached the pools");
            thread::sleep(Duration::from_micros(200));
        }
        let delay = began.elapsed();
        thread::sleep(Duration::from_millis(44));
        Ok(delay)
    };
    // The first few are polled.
    let delays = (0..SAMPLES + 5).map(|_| push()).collect::<Result<Vec<_>>>();
    indexer.kill().and_then(|()| indexer.wait())?;
    println!("From a new block to the `dex` example's pools");
    crate::figures::print_percentiles("ours", delays?.split_off(5));
    Ok(())
}
