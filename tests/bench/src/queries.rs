//! Pages and streams of the `dex` example's entities, each with a million rows.

use std::collections::BTreeMap;
use std::io::Read;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};
use supra_indexer_testkit::Postgres;
use supra_indexer_testkit::supra::{Chain, Node, samples};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::task::JoinSet;

use crate::GLANCE;
use crate::contestant::Contestant;
use crate::figures::print_percentiles;
use crate::http::{free_port, send, time_both_ends, time_page};

const STREAMS: usize = 1_000;
const BLOCKS: u64 = 200;
const BLOCK_TIME: Duration = Duration::from_millis(220);

/// A million balances with the amounts 1 and up, and 100,000 candles in each of ten pools.
const FILL_TABLES: &str = "
    INSERT INTO balance SELECT '0x' || md5(n::text) || md5(n::text), '0x1::supra_coin::SupraCoin', n, 0
    FROM generate_series(1, 1000000) AS n;
    INSERT INTO candle
    SELECT '0x1::supra_coin::SupraCoin', '0x' || md5(pool::text) || md5(pool::text) || '::coin::Coin',
           '0xde::curves::Uncorrelated', 60, '2026-01-01'::timestamptz + minute * interval '1 minute',
           random(), random(), random(), random(), minute * 1000000007::bigint, 0
    FROM generate_series(1, 100000) AS minute, generate_series(1, 10) AS pool";
const ONE_POOL: &str = "pair_x=0x1::supra_coin::SupraCoin&curve=0xde::curves::Uncorrelated&period=60\
    &pair_y=0xc4ca4238a0b923820dcc509a6f75849bc4ca4238a0b923820dcc509a6f75849b::coin::Coin";

pub fn measure(postgres: &Postgres) -> Result<()> {
    println!("Queries and streams on entities of a million rows");
    let chain = samples::exchange(0, 1);
    chain.compute(samples::SWAP, u64::from(u32::MAX), |n| 1 + n, samples::swap);
    chain.grow_to(5);
    let (node, port) = (Node::start(&chain), free_port()?);
    let flags = format!(
        "--rpc-url {} --contract-address dex=0xde --listen {port} --max-streams {STREAMS}",
        node.url()
    );
    let mut indexer = Contestant::start("dex", "candle", &flags, &postgres.create_database())?;
    indexer.wait_for(chain.tip(), GLANCE)?;
    indexer.execute(FILL_TABLES)?;
    // As autovacuum and the checkpointer would within minutes.
    indexer.execute("VACUUM ANALYZE")?;
    indexer.execute("CHECKPOINT")?;

    let by_amount = "/tables/balance?sort=-amount";
    time_both_ends(
        "100 by amount",
        port,
        by_amount,
        &format!("{by_amount}&amount.lte=101&limit=1"),
    )?;
    let candles = format!("/tables/candle?{ONE_POOL}&sort=-start&limit=500");
    time_page("500 candles of one pool", port, &candles, 500, true)?;
    follow(&chain, &mut indexer, port)
}

/// Each block has one swap, which changes one of the candles that every stream asks for.
fn follow(chain: &Chain, indexer: &mut Contestant, port: u16) -> Result<()> {
    let mut sockets = Vec::new();
    for _ in 0..STREAMS {
        let mut socket = send(port, "/tables/candle/stream?period=60")?;
        let mut status = [0; 12];
        socket.read_exact(&mut status)?;
        ensure!(status.ends_with(b"200"), "a stream was refused");
        sockets.push(socket);
    }
    let last_block = chain.tip() + BLOCKS;
    let clients = thread::spawn(move || {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        runtime.block_on(async {
            let tasks =
                JoinSet::from_iter(sockets.into_iter().map(|socket| arrivals(socket, last_block)));
            tasks.join_all().await.into_iter().collect::<Result<Vec<_>>>()
        })
    });

    let mut commits = BTreeMap::new();
    let mut indexing_times = Vec::new();
    while chain.tip() < last_block {
        thread::sleep(BLOCK_TIME);
        let began = Instant::now();
        chain.grow_to(chain.tip() + 1);
        let committed = indexer.wait_for(chain.tip(), GLANCE / 100)?;
        indexing_times.push(committed - began);
        commits.insert(chain.tip(), committed);
    }
    let arrivals = clients.join().map_err(|_| anyhow!("a client has panicked"))??.concat();
    ensure!(arrivals.len() == STREAMS * commits.len(), "only {} rows have come", arrivals.len());
    let delays = arrivals.iter().map(|(block, at)| at.saturating_duration_since(commits[block]));
    print_percentiles(&format!("from a commit to each of {STREAMS} streams"), delays.collect());
    print_percentiles("from a new block to that commit", indexing_times);
    Ok(())
}

/// The block of each row that a stream gets, and when it has come.
async fn arrivals(socket: std::net::TcpStream, last_block: u64) -> Result<Vec<(u64, Instant)>> {
    socket.set_nonblocking(true)?;
    let mut lines = BufReader::new(tokio::net::TcpStream::from_std(socket)?).lines();
    let mut arrivals = Vec::new();
    while arrivals.last().is_none_or(|(block, _)| *block < last_block) {
        let line = lines.next_line().await?.context("a stream has ended")?;
        if let Some(rest) = line.strip_prefix(r#"data: {"block_height":"#) {
            let block = rest.split(',').next().unwrap_or_default().parse()?;
            arrivals.push((block, Instant::now()));
        }
    }
    Ok(arrivals)
}
