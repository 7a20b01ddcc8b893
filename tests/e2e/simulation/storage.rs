//! The database, and what can happen to it.

use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::time::Duration;
use std::{fs, thread};

use fastrand::Rng;
use supra_indexer_testkit::Postgres;

use super::SECRET;
use super::fleet::Fleet;
use super::proxy::{Cut, Proxy};
use crate::support::{Db, indexer};

/// Notes each checkpoint that moves back, or is moved by a replica that does not hold it.
/// A swap begins a new generation, for the reducer and for its sink. The subcommand
/// `rebuild` and the pruning have no lease.
const POSTGRES_AUDIT: &str = "
    CREATE FUNCTION audit() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
        IF NEW.block_height < OLD.block_height OR NOT EXISTS (
            SELECT FROM pg_locks WHERE pid = pg_backend_pid() AND locktype = 'advisory' AND objid::int = OLD.holder
        ) THEN INSERT INTO breaches VALUES (NEW.name); END IF;
        RETURN NULL;
    END $$;
    CREATE TRIGGER audit AFTER UPDATE ON block_heights FOR EACH ROW
    WHEN (NEW.block_height <> OLD.block_height AND NEW.name NOT LIKE '%/%'
          AND (NEW.name NOT IN ('tallies', 'webhook:tally') OR NEW.generation = OLD.generation))
    EXECUTE FUNCTION audit()";

const SQLITE_AUDIT: &str = "
    CREATE TRIGGER audit AFTER UPDATE ON block_heights
    WHEN NEW.block_height < OLD.block_height AND NEW.name <> 'tallies/rebuild'
         AND (NEW.name <> 'webhook:tally' OR NEW.generation = OLD.generation)
    BEGIN INSERT INTO breaches VALUES (NEW.name); END";

pub struct Storage {
    /// It is reached directly, and the indexer's through the proxy.
    pub db: Db,
    postgres: Option<(Postgres, Proxy)>,
}

impl Storage {
    pub fn sqlite() -> Self {
        Self { db: Db::sqlite(), postgres: None }
    }

    pub fn postgres() -> Self {
        let cluster = Postgres::start();
        let db = Db::at(cluster.create_database());
        let proxy =
            Proxy::start(db.value("setting", "pg_settings WHERE name = 'port'").parse().unwrap());
        Self { db, postgres: Some((cluster, proxy)) }
    }

    pub fn url(&self) -> String {
        match (&self.postgres, self.db.url.rsplit_once('/')) {
            (Some((_, proxy)), Some((_, name))) => {
                format!("postgres://postgres:{SECRET}@{}/{name}", proxy.address)
            }
            _ => self.db.url.clone(),
        }
    }

    pub fn migrate_and_audit(&self) {
        indexer("", &self.db, "migrate").finish().succeeded();
        self.db.execute("CREATE TABLE breaches (name text)");
        self.db.execute(if self.db.is_postgres() { POSTGRES_AUDIT } else { SQLITE_AUDIT });
    }

    pub fn check_audit(&self) {
        assert_eq!(self.db.sorted("name", "breaches"), [""; 0], "moved back, or without the lease");
    }

    /// A frozen process may hold one of SQLite's locks.
    pub fn is_readable(&self, fleet: &Fleet) -> bool {
        self.db.is_postgres() || !fleet.has_frozen()
    }

    pub fn strike(&self, fleet: &mut Fleet, own_table: &str, random: &mut Rng) {
        let pause = Duration::from_millis(random.u64(50..500));
        match (&self.postgres, random.u8(..10)) {
            (Some((cluster, _)), 0) => {
                cluster.crash();
                cluster.resume();
            }
            (Some((cluster, _)), 1) => {
                // The first of them to write its log panics, and takes the others with it.
                let sessions =
                    self.db.sorted("pid", "pg_stat_activity WHERE datname = current_database()");
                sessions.iter().for_each(|pid| limit_file_size(pid.parse().unwrap(), true));
                thread::sleep(pause);
                cluster.crash();
                cluster.resume();
            }
            (Some((_, proxy)), 2) => proxy.cut_all(),
            (Some((_, proxy)), 3 | 4) => proxy.plan(Cut::BeforeCommit, random.usize(1..4)),
            (Some((_, proxy)), 5..8) => proxy.plan(Cut::AfterCommit, random.usize(1..4)),
            (Some(_), _) => {
                let table = random
                    .choice([own_table, "journal", "block_heights", "ingestion_errors"])
                    .unwrap();
                let mode = if random.bool() { "SHARE" } else { "ACCESS EXCLUSIVE" };
                self.db.holding(&lock_if_free(table, mode), || thread::sleep(pause));
            }
            (None, 0..5) => fleet.set_disk_full(random.u8(..3) > 0),
            (None, _) if self.is_readable(fleet) => {
                // Once in a while, for longer than the indexer waits for a lock.
                let pause = if random.u8(..20) == 0 { Duration::from_secs(6) } else { pause };
                self.db.holding("BEGIN IMMEDIATE", || thread::sleep(pause));
            }
            (None, _) => {}
        }
    }

    pub fn calm(&self) {
        self.postgres.iter().for_each(|(_, proxy)| proxy.plan(Cut::BeforeCommit, 0));
    }
}

/// Begins a transaction that locks a Postgres table, unless the table is missing or a frozen process has it.
fn lock_if_free(table: &str, mode: &str) -> String {
    format!(
        "BEGIN; SET LOCAL lock_timeout = '500ms';
         DO $$ BEGIN LOCK {table} IN {mode} MODE;
         EXCEPTION WHEN undefined_table OR lock_not_available OR deadlock_detected THEN NULL; END $$"
    )
}

/// Makes every write to a file fail in one of our own processes, or work again.
pub fn limit_file_size(pid: u32, is_full: bool) {
    let limit = if is_full { "--fsize=0:" } else { "--fsize=unlimited:" };
    let is_running = || fs::symlink_metadata(format!("/proc/{pid}/fd/2")).is_ok();
    let Ok(owner) = fs::metadata(format!("/proc/{pid}")) else { return };
    let mut prlimit = Command::new("prlimit");
    // Not even root may always set the limits of another user.
    prlimit.uid(owner.uid()).gid(owner.gid()).args(["--pid", &pid.to_string(), limit]);
    assert!(prlimit.output().is_ok_and(|output| output.status.success()) || !is_running());
}
