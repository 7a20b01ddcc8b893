//! An indexer in a process of its own, watched through its table.

use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use anyhow::{Context, Result, ensure};
use diesel::connection::SimpleConnection;
use diesel::dsl::sql;
use diesel::prelude::*;
use diesel::sql_types::BigInt;

use crate::GLANCE;

const PATIENCE: Duration = Duration::from_secs(300);

pub struct Contestant {
    process: Child,
    db: AnyConnection,
    table: &'static str,
    pub started: Instant,
}

enum AnyConnection {
    Postgres(PgConnection),
    Sqlite(SqliteConnection),
}

/// This program again, in another role.
pub fn role(role: &str) -> Result<Command> {
    let mut command = Command::new(env::current_exe()?);
    command.env("ROLE", role).env("RUST_LOG", env::var("RUST_LOG").unwrap_or("error".into()));
    Ok(command)
}

/// This program again, as the indexer `who`.
pub fn command(who: &str, database: &str) -> Result<Command> {
    let mut command = role(who)?;
    command.env("DATABASE_URL", database);
    Ok(command)
}

impl Contestant {
    /// Starts the indexer `who`, which fills `table` in `database`.
    pub fn start(who: &str, table: &'static str, flags: &str, database: &str) -> Result<Self> {
        Self::start_command(role(who)?, table, flags, database)
    }

    /// Like [`Self::start`], for another program than this one.
    pub fn start_command(
        mut command: Command,
        table: &'static str,
        flags: &str,
        database: &str,
    ) -> Result<Self> {
        let db = match database.starts_with("postgres") {
            true => AnyConnection::Postgres(PgConnection::establish(database)?),
            false => AnyConnection::Sqlite(SqliteConnection::establish(database)?),
        };
        let started = Instant::now();
        let process = command
            .env("DATABASE_URL", database)
            .args(flags.split_whitespace())
            .stdout(Stdio::null())
            .spawn()?;
        Ok(Self { process, db, table, started })
    }

    /// Looks at the table every `interval` until it has a row of the block `height` or a later one.
    pub fn wait_for(&mut self, height: u64, interval: Duration) -> Result<Instant> {
        let query = format!("SELECT max(block_height) FROM {}", self.table);
        self.wait_until(&query, height, interval)
    }

    /// Waits until the number that `query` selects is at least `least`.
    pub fn wait_until(&mut self, query: &str, least: u64, interval: Duration) -> Result<Instant> {
        let began = Instant::now();
        // An error means that the table or its first row is not there yet.
        while self.number(query).unwrap_or(0) < least {
            ensure!(self.process.try_wait()?.is_none(), "the indexer exited");
            ensure!(began.elapsed() < PATIENCE, "`{query}` never reached {least}");
            thread::sleep(interval);
        }
        Ok(Instant::now())
    }

    /// Waits until it has succeeded. Returns when that was, and the most memory that it was seen to hold.
    pub fn wait_for_exit(&mut self) -> Result<(Instant, f64)> {
        let mut peak_mib = 0.0;
        loop {
            peak_mib = self.peak_mib().unwrap_or(peak_mib);
            if let Some(status) = self.process.try_wait()? {
                ensure!(status.success(), "the indexer failed");
                return Ok((Instant::now(), peak_mib));
            }
            ensure!(self.started.elapsed() < 3 * PATIENCE, "the indexer never ended");
            thread::sleep(GLANCE);
        }
    }

    /// Checks that the table holds the events numbered `0..count`, each once.
    pub fn check_rows(&mut self, count: u64) -> Result<()> {
        self.check_sum("1", count)?;
        let scrambled = (0..count).map(|n| n * n % 1_000_003).sum();
        self.check_sum("timestamp * timestamp % 1000003", scrambled)
    }

    pub fn check_sum(&mut self, expression: &str, expected: u64) -> Result<()> {
        let found = self.number(&format!("SELECT sum({expression}) FROM {}", self.table))?;
        ensure!(found == expected, "the sum of {expression} is {found}, not {expected}");
        Ok(())
    }

    pub fn number(&mut self, query: &str) -> Result<u64> {
        let query = diesel::select(sql::<BigInt>(&format!("CAST(({query}) AS bigint)")));
        let number: i64 = match &mut self.db {
            AnyConnection::Postgres(db) => query.get_result(db)?,
            AnyConnection::Sqlite(db) => query.get_result(db)?,
        };
        Ok(number.try_into()?)
    }

    pub fn execute(&mut self, sql: &str) -> Result<()> {
        Ok(match &mut self.db {
            AnyConnection::Postgres(db) => db.batch_execute(sql),
            AnyConnection::Sqlite(db) => db.batch_execute(sql),
        }?)
    }

    pub fn id(&self) -> u32 {
        self.process.id()
    }

    pub fn peak_mib(&self) -> Result<f64> {
        peak_mib(self.id())
    }
}

/// The most memory that a process has held, on Linux.
pub fn peak_mib(process: impl std::fmt::Display) -> Result<f64> {
    let status = fs::read_to_string(format!("/proc/{process}/status"))?;
    let kib =
        status.lines().find_map(|line| line.strip_prefix("VmHWM:")).context("no peak in /proc")?;
    Ok(kib.trim_end_matches("kB").trim().parse::<f64>()? / 1024.0)
}

impl Drop for Contestant {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}
