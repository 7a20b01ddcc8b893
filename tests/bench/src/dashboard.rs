//! The requests of the dashboard's views, on the `dex` example with small tables and with large ones.

use anyhow::{Result, ensure};
use supra_indexer_testkit::Postgres;
use supra_indexer_testkit::supra::{Node, samples};

use crate::GLANCE;
use crate::contestant::Contestant;
use crate::figures::{print_percentiles, print_ratio};
use crate::http::{free_port, get};

const SMALL_ROWS: u64 = 100_000;
const LARGE_ROWS: u64 = 10_000_000;
const SAMPLES: usize = 30;

/// What each is for, its path, and the least number of entries in its reply.
const REQUESTS: [(&str, &str, usize); 5] = [
    ("A page of swaps", "/tables/swap_event?order=desc&limit=50", 50),
    ("Their chart", "/_dashboard/history/swap_event", 50),
    ("The menu of 50 series of candles", "/_dashboard/series/candle", 50),
    (
        "The chart of one series",
        "/tables/candle?pair_x=X&pair_y=Y7&curve=C&period=1m&order=desc&limit=500",
        500,
    ),
    ("A search for a trader", "/tables/swap_event?tx_sender=0x7&order=desc&limit=5", 5),
];

/// So many swaps, four to a block and by a thousand traders, and as many candles of fifty pools.
fn fill_tables(rows: u64) -> String {
    format!(
        "INSERT INTO swap_event
         SELECT n / 4, n % 4, '0x' || md5(n::text) || md5(n::text), to_timestamp(n / 4),
                '0x' || lpad(to_hex(n % 1000), 64, '0'), 'dex::liquidity_pool::SwapEvent',
                'X', 'Y' || n % 50, 'C', n, 0, 0, n, n, n, n
         FROM generate_series(8::bigint, {rows} + 7) AS n;
         INSERT INTO candle (pair_x, pair_y, curve, period, start, open, high, low, close, volume, block_height)
         SELECT 'X', 'Y' || n / ({rows} / 50), 'C', 60, to_timestamp(60 * (n % ({rows} / 50))), 2, 4, 1, 3, n, 0
         FROM generate_series(0::bigint, {rows} - 1) AS n"
    )
}

pub fn measure(postgres: &Postgres) -> Result<()> {
    println!("The dashboard on {LARGE_ROWS} rows, and on {SMALL_ROWS}");
    let node = Node::start(&samples::exchange(1, 1));
    let start = |rows| {
        let port = free_port()?;
        let flags = format!("--rpc-url {} --contract-address dex=0xde --listen {port}", node.url());
        let mut indexer = Contestant::start("dex", "pool", &flags, &postgres.create_database())?;
        indexer.wait_for(1, GLANCE)?;
        indexer.execute(&fill_tables(rows))?;
        // As autovacuum and the checkpointer would within minutes.
        indexer.execute("VACUUM ANALYZE")?;
        indexer.execute("CHECKPOINT")?;
        anyhow::Ok((indexer, port))
    };
    let (_small, small_port) = start(SMALL_ROWS)?;
    let (_large, large_port) = start(LARGE_ROWS)?;

    for (purpose, path, least_entries) in REQUESTS {
        let time = |port| {
            let (reply, time) = get(port, path)?;
            let entries = reply["data"].as_array().map_or(0, Vec::len);
            ensure!(entries >= least_entries, "{path} has given {reply}");
            Ok(time)
        };
        // The two take turns, so that both meet the same noise.
        let (mut small, mut large) = (Vec::new(), Vec::new());
        for _ in 0..SAMPLES {
            small.push(time(small_port)?.as_secs_f64());
            large.push(time(large_port)?);
        }
        let seconds = Vec::from_iter(large.iter().map(|time| time.as_secs_f64()));
        print_percentiles(purpose, large);
        print_ratio("  to its time on the small table", &seconds, &small, "near 1");
    }
    Ok(())
}
