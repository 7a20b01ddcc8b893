//! The HTTP API: how long a filtered page takes, of a million rows.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use supra_indexer::prelude::*;
use supra_indexer_testkit::Postgres;
use supra_indexer_testkit::supra::{Chain, Node, samples};

use crate::contestant::Contestant;

const ROWS: u64 = 1_000_000;
const ROWS_PER_BLOCK: u64 = 4;
const SAMPLES: usize = 500;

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
    let (node, port) =
        (Node::start(&chain), TcpListener::bind("127.0.0.1:0")?.local_addr()?.port());
    let flags = format!("--rpc-url {} --listen {port}", node.url());
    let mut indexer = Contestant::start("api", "deposits", &flags, &postgres.create_database())?;
    indexer.wait_for(ROWS / ROWS_PER_BLOCK, crate::GLANCE)?;
    // As autovacuum would within a minute.
    indexer.execute("VACUUM ANALYZE")?;

    let sample: Value = serde_json::from_str(&samples::deposit(0))?;
    for column in ["account", "coin_type"] {
        let first = format!("{column}={}", sample[column].as_str().context("it is text")?);
        let before_last = get(port, &format!("{first}&order=desc&limit=101"))?.0["next"].take();
        let last =
            format!("{first}&after={}", before_last.as_str().context("there are more rows")?);
        for (page, query, has_next) in [("first", first, true), ("last", last, false)] {
            let time = |_| {
                let (page, time) = get(port, &query)?;
                let rows = page["data"].as_array().map(Vec::len);
                ensure!(rows == Some(100) && page["next"].is_string() == has_next, "a wrong page");
                Ok(time)
            };
            crate::figures::print_percentiles(
                &format!("by {column}, the {page}"),
                (0..SAMPLES).map(time).collect::<Result<_>>()?,
            );
        }
    }
    Ok(())
}

/// The time includes a new connection.
fn get(port: u16, query: &str) -> Result<(Value, Duration)> {
    let (began, mut reply) = (Instant::now(), String::new());
    let mut socket = TcpStream::connect(("127.0.0.1", port))?;
    socket.write_all(format!("GET /events/deposits?{query} HTTP/1.0\r\n\r\n").as_bytes())?;
    socket.read_to_string(&mut reply)?;
    let time = began.elapsed();
    Ok((serde_json::from_str(reply.split_once("\r\n\r\n").context("a reply has a body")?.1)?, time))
}
