//! The HTTP API: how long a filtered page takes, of a million rows.

use anyhow::{Context, Result};
use serde_json::Value;
use supra_indexer::prelude::*;
use supra_indexer_testkit::Postgres;
use supra_indexer_testkit::supra::{Chain, Node, samples};

use crate::contestant::Contestant;
use crate::http::{free_port, time_both_ends};

const ROWS: u64 = 1_000_000;
const ROWS_PER_BLOCK: u64 = 4;

#[derive(SupraEvent)]
#[supra(event = "0x1::coin::CoinDeposit", table = "deposits")]
struct Deposit {
    #[supra(index)]
    coin_type: String,
    #[supra(index)]
    account: Address,
    amount: u64,
}

pub fn indexer(config: IndexerConfig) -> Indexer {
    Indexer::new(config).migrations(migrations!()).index::<Deposit>()
}

pub fn pages(postgres: &Postgres) -> Result<()> {
    println!("A page of 100 rows out of {ROWS}");
    let chain = Chain::new();
    chain.compute(samples::DEPOSIT, ROWS, |n| 1 + n / ROWS_PER_BLOCK, samples::deposit);
    chain.grow_to(ROWS / ROWS_PER_BLOCK + 200);
    let (node, port) = (Node::start(&chain), free_port()?);
    let flags = format!("--rpc-url {} --listen {port}", node.url());
    let mut indexer = Contestant::start("api", "deposits", &flags, &postgres.create_database())?;
    indexer.wait_for(ROWS / ROWS_PER_BLOCK, crate::GLANCE)?;
    // As autovacuum would within a minute.
    indexer.execute("VACUUM ANALYZE")?;

    let sample: Value = serde_json::from_str(&samples::deposit(0))?;
    for column in ["account", "coin_type"] {
        let path =
            format!("/events/deposits?{column}={}", sample[column].as_str().context("it is text")?);
        time_both_ends(
            &format!("by {column}"),
            port,
            &path,
            &format!("{path}&order=desc&limit=101"),
        )?;
    }
    Ok(())
}
