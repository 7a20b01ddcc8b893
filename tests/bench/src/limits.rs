//! What each part can do alone, with nothing else running. Each returns events a second.

use std::io::{Read, Write};
use std::time::Instant;

use anyhow::{Result, ensure};
use diesel::pg::CopyFormat;
use diesel::prelude::*;
use rusqlite::types::Value;
use tokio::task::JoinSet;

use crate::contestant::command;
use crate::node::{EVENTS_PER_BLOCK, NodeProcess, Workload};
use crate::ours::swaps;

fn migrate(database: &str) -> Result<()> {
    ensure!(command("ours", database)?.arg("migrate").output()?.status.success(), "cannot migrate");
    Ok(())
}

/// One `COPY` of the rows of `filled`, already encoded and in memory, into the same table in `empty`.
pub fn copy(filled: &str, empty: &str) -> Result<f64> {
    let mut bytes = Vec::new();
    let source = &mut PgConnection::establish(filled)?;
    diesel::copy_to(swaps::table)
        .with_format(CopyFormat::Binary)
        .load_raw(source)?
        .read_to_end(&mut bytes)?;
    migrate(empty)?;
    let write = |out: &mut dyn Write| {
        let written = bytes.chunks(64 << 10).try_for_each(|chunk| out.write_all(chunk));
        written.map_err(|error| diesel::result::Error::SerializationError(error.into()))
    };
    let (db, began) = (&mut PgConnection::establish(empty)?, Instant::now());
    let rows = diesel::copy_from(swaps::table)
        .from_raw_data(swaps::table, write)
        .with_format(CopyFormat::Binary)
        .execute(db)?;
    Ok(rows as f64 / began.elapsed().as_secs_f64())
}

/// One prepared insert through SQLite's C API, run for each row of `filled` in one transaction.
pub fn inserts(filled: &str, empty: &str) -> Result<f64> {
    let open = |url: &str| rusqlite::Connection::open(url.trim_start_matches("sqlite://"));
    let source = open(filled)?;
    let mut select = source.prepare("SELECT * FROM swaps")?;
    let width = select.column_count();
    let rows = select.query_map([], |row| (0..width).map(|column| row.get(column)).collect())?;
    let rows: Vec<Vec<Value>> = rows.collect::<Result<_, _>>()?;
    migrate(empty)?;

    let (mut db, began) = (open(empty)?, Instant::now());
    let transaction = db.transaction()?;
    let mut insert = transaction
        .prepare(&format!("INSERT INTO swaps VALUES ({})", vec!["?"; width].join(", ")))?;
    rows.iter().try_for_each(|row| insert.execute(rusqlite::params_from_iter(row)).map(drop))?;
    drop(insert);
    transaction.commit()?;
    Ok(rows.len() as f64 / began.elapsed().as_secs_f64())
}

/// Every page of the workload, 32 at a time, thrown away unread.
pub fn node(workload: Workload) -> Result<f64> {
    const READERS: u64 = 32;
    const BLOCKS_PER_PAGE: u64 = 100 / EVENTS_PER_BLOCK;
    #[allow(deprecated)]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let (node, client, began) =
        (NodeProcess::start(workload)?, reqwest::Client::new(), Instant::now());
    let read = |reader: u64| {
        let (client, url) = (client.clone(), node.url.clone());
        async move {
            for page in (reader..workload.events / 100).step_by(READERS as usize) {
                let (event, start) =
                    (supra_indexer_testkit::supra::samples::SWAP, 1 + page * BLOCKS_PER_PAGE);
                let request = client
                    .get(format!("{url}/rpc/v3/events/{event}?limit=100&start_height={start}"));
                ensure!(request.send().await?.bytes().await?.len() > 40_000, "a page is not full");
            }
            Ok(())
        }
    };
    let read_all = async { JoinSet::from_iter((0..READERS).map(read)).join_all().await };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    runtime.block_on(read_all).into_iter().collect::<Result<()>>()?;
    Ok(workload.events as f64 / began.elapsed().as_secs_f64())
}
