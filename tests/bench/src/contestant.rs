//! An indexer in a process of its own, watched through its table.

use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use anyhow::{Context, Result, ensure};
use diesel::connection::SimpleConnection;
use diesel::dsl::sql;
use diesel::prelude::*;
use diesel::sql_types::{Bool, Text};
use supra_indexer_testkit::Postgres;
use supra_indexer_testkit::supra::Node;

const PATIENCE: Duration = Duration::from_secs(300);

pub struct Contestant {
    process: Child,
    db: PgConnection,
    table: &'static str,
    pub started: Instant,
}

/// This program again, as the indexer `who`.
pub fn command(who: &str, database: &str) -> Result<Command> {
    let mut command = Command::new(env::current_exe()?);
    command.env("CONTESTANT", who).env("DATABASE_URL", database).env("RUST_LOG", "error");
    Ok(command)
}

impl Contestant {
    /// `who` is "ours" or "peer".
    pub fn start(who: &str, node: &Node, postgres: &Postgres) -> Result<Self> {
        Self::with_flags(who, "swaps", &format!("--rpc-url {}", node.url()), postgres)
    }

    /// Starts the indexer `who`, which fills `table`.
    pub fn with_flags(
        who: &str,
        table: &'static str,
        flags: &str,
        postgres: &Postgres,
    ) -> Result<Self> {
        let url = postgres.create_database();
        let (db, started) = (PgConnection::establish(&url)?, Instant::now());
        let process =
            command(who, &url)?.args(flags.split_whitespace()).stdout(Stdio::null()).spawn()?;
        Ok(Self { process, db, table, started })
    }

    /// Looks at the table every `interval` until it has a row of the block `height` or a later one.
    pub fn wait_for(&mut self, height: u64, interval: Duration) -> Result<Instant> {
        let began = Instant::now();
        let query = format!("(SELECT max(block_height) >= {height} FROM {}) IS TRUE", self.table);
        // An error means that the table is not there yet.
        while diesel::select(sql::<Bool>(&query)).get_result(&mut self.db) != Ok(true) {
            ensure!(self.process.try_wait()?.is_none(), "the indexer exited");
            ensure!(began.elapsed() < PATIENCE, "block {height} never arrived");
            thread::sleep(interval);
        }
        Ok(Instant::now())
    }

    /// Checks that the table holds the events numbered `0..count`, each once.
    pub fn check_rows(&mut self, count: u64) -> Result<()> {
        let query = &format!(
            "(SELECT concat_ws(' ', count(*), count(DISTINCT timestamp), max(timestamp) + 1) FROM {})",
            self.table
        );
        let found: String = diesel::select(sql::<Text>(query)).get_result(&mut self.db)?;
        ensure!(
            found == format!("{count} {count} {count}"),
            "expected {count} events, found {found}"
        );
        Ok(())
    }

    pub fn execute(&mut self, sql: &str) -> Result<()> {
        Ok(self.db.batch_execute(sql)?)
    }

    pub fn peak_mib(&self) -> Result<f64> {
        peak_mib(self.process.id())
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
