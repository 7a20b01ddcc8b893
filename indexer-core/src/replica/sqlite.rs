//! An SQLite file has one indexer at a time. Any other waits as a standby.

use std::collections::BTreeSet;
use std::convert::Infallible;
use std::fs::{File, TryLockError};
use std::time::Duration;

use supra_indexer_model::names::printable;
use tokio::sync::watch;
use tokio::time::{Instant, sleep};

use super::{Checkpoints, HEARTBEAT_INTERVAL};
use crate::Error;
use crate::db::checkpoints::Checkpoint;
use crate::db::replicas::{self, Member};
use crate::db::{Database, Failure};
use crate::progress::RunProgress;

const RETRY_INTERVAL: Duration = Duration::from_millis(100);
/// Hold-ups are stored again this often, which shows that their process is alive.
const HOLD_UP_INTERVAL: Duration = Duration::from_secs(3);

/// The write-ahead log is emptied once it is larger than this. A log that has to grow again costs time,
/// so that is not tried often.
const MAX_WAL_BYTES: u64 = 4 << 20;
const WAL_INTERVAL: Duration = Duration::from_secs(3);

/// The one indexer of an SQLite file.
pub(crate) struct SqliteWriter {
    pub(super) database: Database,
    /// It is empty for a database in memory.
    path: String,
    /// The checkpoints of its sinks.
    pub(super) sinks: BTreeSet<String>,
    _lock: Option<File>,
}

impl SqliteWriter {
    pub(super) async fn wait_for_file(database: &Database) -> Result<Self, Error> {
        let path = database.sqlite_path().await?;
        let mut has_waited = false;
        loop {
            if let Some(writer) = Self::lock(database, &path)? {
                return Ok(writer);
            }
            if !has_waited {
                let name = database.name();
                tracing::info!("another process indexes into {name}; waiting as its standby");
                has_waited = true;
            }
            sleep(RETRY_INTERVAL).await;
        }
    }

    /// There is none while another process has the file.
    pub(super) async fn take_file(database: &Database) -> Result<Option<Self>, Error> {
        Self::lock(database, &database.sqlite_path().await?)
    }

    fn lock(database: &Database, path: &str) -> Result<Option<Self>, Error> {
        let writer = |lock| Self {
            database: database.with_brief_lock_wait(),
            path: path.to_owned(),
            sinks: BTreeSet::new(),
            _lock: lock,
        };
        if path.is_empty() {
            return Ok(Some(writer(None)));
        }
        Ok(try_lock(path)?.map(|lock| writer(Some(lock))))
    }

    pub(super) async fn run_heartbeat(
        &self,
        run_progress: &RunProgress,
        checkpoints: watch::Sender<Checkpoints>,
    ) -> Infallible {
        let heartbeats = async {
            // A process that was killed may have left its row, so the first heartbeat always writes.
            let mut stored = None;
            let mut stored_at = Instant::now();
            loop {
                let member =
                    Member { id: 0, jobs: self.sinks.clone(), hold_ups: run_progress.hold_ups() };
                let is_due = !member.hold_ups.is_empty() && stored_at.elapsed() >= HOLD_UP_INTERVAL;
                if is_due || stored.as_ref() != Some(&member) {
                    stored_at = Instant::now();
                    let is_stored = self.store(member.clone()).await.is_ok();
                    stored = is_stored.then_some(member);
                }
                if let Ok(all) = self.database.try_read(|db| Ok(Checkpoint::all(db)?)).await {
                    checkpoints.send_replace(all.into());
                }
                sleep(HEARTBEAT_INTERVAL).await;
            }
        };
        tokio::select! {
            never = heartbeats => never,
            never = self.keep_wal_small() => never,
        }
    }

    /// Removes its row, and frees the file. If the former fails, the next process does it.
    pub(super) async fn leave(self) {
        let _ = self.store(Member::default()).await;
    }

    async fn store(&self, member: Member) -> Result<(), Failure> {
        self.database.transaction(move |db| Ok(replicas::replace_all(db, &member)?)).await
    }

    /// The log grows for as long as some reader keeps a transaction open.
    async fn keep_wal_small(&self) -> Infallible {
        loop {
            sleep(WAL_INTERVAL).await;
            let wal = std::fs::metadata(format!("{}-wal", self.path));
            if wal.is_ok_and(|wal| wal.len() > MAX_WAL_BYTES) {
                self.database.shrink_log().await;
            }
        }
    }
}

/// Returns a file whose lock the system frees when it is closed, however the process ends. There is none
/// while another process has that lock.
fn try_lock(path: &str) -> Result<Option<File>, Error> {
    // Closing the database's own file would drop SQLite's locks on it.
    let path = format!("{path}-lock");
    let cannot_lock = |error: std::io::Error| {
        let help = "keep the database on a local disk, in a folder that can be written";
        Error::database(format!("cannot lock {}: {error}", printable(&path)), help)
    };
    let file = File::options().append(true).create(true).open(&path).map_err(cannot_lock)?;
    match file.try_lock() {
        Ok(()) => Ok(Some(file)),
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(error)) => Err(cannot_lock(error)),
    }
}
