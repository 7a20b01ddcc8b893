//! The `dex` example's reducers and rollup against hand-written projections: how fast each rebuilds,
//! and how soon a new block reaches its rows.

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

use crate::by_hand;
use crate::contestant::command;
use crate::figures::{Figure, print_percentiles, print_ratio, rounds};

const BLOCKS: u64 = 5_000;
const DOUBLINGS: usize = 5;
const TABLES: [&str; 3] = ["swap_event", "liquidity_added_event", "liquidity_removed_event"];

/// The program `who`, which is `dex` or `by-hand`.
pub fn program(who: &str, url: &str) -> Result<Command> {
    let mut command = command(who, url)?;
    command.args(["--contract-address", "dex=0xde"]);
    Ok(command)
}

/// Returns what it has printed.
pub fn run(command: &mut Command) -> Result<String> {
    let output = command.output()?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?)
}

pub fn number(db: &mut PgConnection, query: &str) -> Result<i64> {
    Ok(diesel::select(sql::<BigInt>(&format!("({query})::bigint"))).get_result(db)?)
}

/// One thing to rebuild.
pub struct Rebuild {
    pub title: &'static str,
    program: &'static str,
    name: &'static str,
    /// The table that it writes.
    pub table: &'static str,
    /// A query for the number of events that it reads.
    events: &'static str,
    /// A query that gives 0 if its table is right.
    pub difference: &'static str,
}

const POOL_EVENTS: &str = "SELECT (SELECT count(*) FROM swap_event)
    + (SELECT count(*) FROM liquidity_added_event) + (SELECT count(*) FROM liquidity_removed_event)";
const SWAPS: &str = "SELECT count(*) FROM swap_event";

const POOLS_BY_HAND: Rebuild = Rebuild {
    title: "pools by hand",
    program: "by-hand",
    name: "pools_by_hand",
    table: "pools",
    events: POOL_EVENTS,
    difference: "SELECT count(*) - (SELECT sum(swaps) FROM pools) FROM swap_event",
};
pub const POOLS: Rebuild = Rebuild {
    title: "pools by a reducer",
    program: "dex",
    name: "pools",
    table: "pool",
    events: POOL_EVENTS,
    difference: "SELECT count(*) - (SELECT sum(swaps) FROM pool) FROM swap_event",
};
const CANDLES_BY_HAND: Rebuild = Rebuild {
    title: "hourly candles by hand",
    program: "by-hand",
    name: "candles_by_hand",
    table: "candles",
    events: SWAPS,
    difference: "SELECT sum(x_in + x_out) - (SELECT sum(volume_x) FROM candles) FROM swap_event",
};
pub const CANDLES: Rebuild = Rebuild {
    title: "candles of three periods by a rollup",
    program: "dex",
    name: "candle",
    table: "candle",
    events: SWAPS,
    difference: "SELECT 3 * sum(x_in + x_out) - (SELECT sum(volume) FROM candle) FROM swap_event",
};
pub const BALANCES: Rebuild = Rebuild {
    title: "balances",
    program: "dex",
    name: "balances",
    table: "balance",
    events: "SELECT (SELECT count(*) FROM coin_deposit) + (SELECT count(*) FROM coin_withdraw)",
    difference: "SELECT count(*) FROM balance FULL JOIN (
        SELECT account, sum(amount) AS amount FROM (
            SELECT account, amount FROM coin_deposit UNION ALL SELECT account, -amount FROM coin_withdraw
        ) AS moves GROUP BY account
    ) AS sums USING (account) WHERE balance.amount IS DISTINCT FROM sums.amount",
};

impl Rebuild {
    /// Runs `rebuild`, and returns the events a second and the most memory that it took.
    pub fn run(&self, url: &str, db: &mut PgConnection) -> Result<(f64, String)> {
        let events = number(db, self.events)? as f64;
        db.batch_execute("CHECKPOINT")?;
        let began = Instant::now();
        let peak_mib = run(program(self.program, url)?.args(["rebuild", self.name]))?;
        let rate = events / began.elapsed().as_secs_f64();
        ensure!(number(db, self.difference)? == 0, "the table `{}` is wrong", self.table);
        Ok((rate, peak_mib))
    }

    /// Leaves nothing of its last build, so that the next is in place.
    pub fn forget(&self, db: &mut PgConnection) -> Result<()> {
        let Self { name, table, .. } = self;
        Ok(db.batch_execute(&format!(
            "TRUNCATE {table}; DELETE FROM block_heights WHERE name = '{name}'"
        ))?)
    }

    /// Builds it into an empty table, and returns the events a second of each round.
    fn measure(&self, url: &str, db: &mut PgConnection) -> Result<Vec<f64>> {
        let events = number(db, self.events)?;
        let mut rates = Vec::new();
        let mut peak_mib = String::new();
        for _ in 0..rounds() {
            self.forget(db)?;
            let rate;
            (rate, peak_mib) = self.run(url, db)?;
            rates.push(rate);
        }
        let rows = number(db, &format!("SELECT count(*) FROM {}", self.table))?;
        println!(
            "  {}: {events} events into {rows} rows, {} a second, {} MiB",
            self.title,
            Figure::from_iter(rates.iter().copied()),
            peak_mib.trim()
        );
        Ok(rates)
    }
}

/// Returns the URL of a database with 1.6 million swaps.
pub fn database_with_history(postgres: &Postgres) -> Result<String> {
    let (url, node) = (postgres.create_database(), Node::start(&samples::exchange(BLOCKS, 10)));
    run(program("dex", &url)?.args(["--rpc-url", &node.url(), "--last-block", "latest"]))?;
    let db = &mut PgConnection::establish(&url)?;
    db.batch_execute(by_hand::CREATE_TABLES)?;
    (0..DOUBLINGS).try_for_each(|_| double_history(db))?;
    // Otherwise the first to read a table would pay for marking its rows as committed.
    db.batch_execute("VACUUM ANALYZE")?;
    Ok(url)
}

pub fn rebuild(postgres: &Postgres) -> Result<()> {
    println!("Building the state of the `dex` example");
    let url = database_with_history(postgres)?;
    let db = &mut PgConnection::establish(&url)?;

    let pools_by_hand = POOLS_BY_HAND.measure(&url, db)?;
    print_ratio("to pools by hand", &POOLS.measure(&url, db)?, &pools_by_hand, "1");
    let candles_by_hand = CANDLES_BY_HAND.measure(&url, db)?;
    print_ratio("to candles by hand", &CANDLES.measure(&url, db)?, &candles_by_hand, "0.8");
    for (accounts, events, target) in [(10_000, 1_600_000, "1"), (2_000_000, 3_000_000, "0.25")] {
        make_coin_events(db, accounts, events)?;
        print_ratio("to pools by hand", &BALANCES.measure(&url, db)?, &pools_by_hand, target);
    }
    Ok(())
}

/// Replaces the deposits and withdrawals. The events go round all `accounts`, whose addresses are in no order.
pub fn make_coin_events(db: &mut PgConnection, accounts: u64, events: u64) -> Result<()> {
    for (table, condition) in [("coin_deposit", "n % 3 > 0"), ("coin_withdraw", "n % 3 = 0")] {
        db.batch_execute(&format!(
            "TRUNCATE {table};
             INSERT INTO {table} (block_height, event_index, tx_hash, coin_type, account, amount)
             SELECT n / 10, n % 10, '0x' || encode(sha256(int8send(-n)), 'hex'), '0x1::supra_coin::SupraCoin',
                    '0x' || encode(sha256(int8send(n % {accounts})), 'hex'), n * n % 1000000007
             FROM generate_series(0::bigint, {events} - 1) AS n WHERE {condition};
             UPDATE block_heights SET block_height = {events} / 10 WHERE name = '{table}'"
        ))?;
        db.batch_execute(&format!("VACUUM ANALYZE {table}"))?;
    }
    Ok(())
}

/// Appends a copy of every block, which is quicker than indexing as many again.
fn double_history(db: &mut PgConnection) -> Result<()> {
    let blocks = number(db, "SELECT block_height FROM block_heights WHERE name = 'swap_event'")?;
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

/// Two of the pools' three inputs have nothing in these blocks, so their checkpoints must be moved too.
pub fn tip(postgres: &Postgres) -> Result<()> {
    println!("From a new block to the rows of the `dex` example");
    let candles = "SELECT max(block_height) FROM candle";
    measure_tip(postgres, "candles, alone", "dex --events swap_event", candles)?;
    measure_tip(postgres, "candles, in the whole example", "dex", candles)?;
    measure_tip(postgres, "pools, in the whole example", "dex", "SELECT sum(swaps) FROM pool")?;
    measure_tip(postgres, "pools by hand", "by-hand", "SELECT sum(swaps) FROM pools")
}

/// `arguments` are the program and its flags. `newest_block` is a query.
fn measure_tip(
    postgres: &Postgres,
    title: &str,
    arguments: &str,
    newest_block: &str,
) -> Result<()> {
    const SAMPLES: usize = 300;
    let (url, chain) = (postgres.create_database(), samples::exchange(0, 1));
    chain.compute(samples::SWAP, u64::from(u32::MAX), |n| 1 + n, samples::swap);
    let node = Node::start(&chain);
    run(program("dex", &url)?.arg("migrate"))?;
    let db = &mut PgConnection::establish(&url)?;
    db.batch_execute(by_hand::CREATE_TABLES)?;

    let mut words = arguments.split(' ');
    let mut command = program(words.next().unwrap_or_default(), &url)?;
    let mut indexer = command.args(words).args(["--rpc-url", &node.url()]).spawn()?;
    let mut push = || {
        let began = Instant::now();
        chain.grow_to(chain.tip() + 1);
        while number(db, newest_block).ok() != Some(chain.tip().cast_signed()) {
            ensure!(began.elapsed() < Duration::from_secs(30), "a block never reached the rows");
            thread::sleep(Duration::from_micros(200));
        }
        let delay = began.elapsed();
        thread::sleep(Duration::from_millis(44));
        Ok(delay)
    };
    // The first few are polled.
    let delays = (0..SAMPLES + 5).map(|_| push()).collect::<Result<Vec<_>>>();
    indexer.kill().and_then(|()| indexer.wait())?;
    let delays = delays?.split_off(5);
    print_percentiles(title, delays);
    Ok(())
}
