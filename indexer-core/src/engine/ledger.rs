//! A collector's checkpoint as this process last saw it, and the cheap way to move it.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;

use tokio::sync::{Mutex, Notify, watch};
use tokio::time::timeout;

use crate::db::Database;
use crate::db::checkpoints::Checkpoint;

const FLUSH_INTERVAL: Duration = Duration::from_secs(1);

/// Whoever writes the checkpoint holds this lock from before the transaction until after it.
pub(super) type SharedLedger = Arc<Mutex<Ledger>>;

pub(super) struct Ledger {
    pub stored: Checkpoint,
    /// The blocks after the stored height, up to this one, held no events.
    pub empty_through: i64,
    /// Whether someone else has changed the stored row.
    pub is_stale: bool,
}

impl Ledger {
    pub fn new(stored: Checkpoint) -> Self {
        Self { empty_through: stored.block_height, stored, is_stale: false }
    }

    pub fn moved_to(&mut self, height: i64) {
        (self.stored.block_height, self.empty_through) = (height, height);
    }
}

/// Tells projections when a checkpoint has moved.
#[derive(Default)]
pub(super) struct Commits {
    pub moved: watch::Sender<()>,
    /// Whether some projection reads several tables, and so waits for those that are idle.
    has_merges: bool,
    newest: AtomicI64,
    flush_is_due: Notify,
}

impl Commits {
    pub fn new(has_merges: bool) -> Self {
        Self { has_merges, ..Self::default() }
    }

    pub fn committed(&self, height: i64) {
        self.newest.fetch_max(height, Ordering::Relaxed);
        self.moved.send_replace(());
        self.idled(i64::MIN);
    }

    /// A collector whose checkpoint is at `stored` has found more blocks to be empty.
    pub fn idled(&self, stored: i64) {
        if self.has_merges && stored < self.newest.load(Ordering::Relaxed) {
            self.flush_is_due.notify_one();
        }
    }
}

pub(super) async fn flush_regularly(
    database: Database,
    ledgers: Vec<SharedLedger>,
    commits: Arc<Commits>,
) {
    loop {
        drop(timeout(FLUSH_INTERVAL, commits.flush_is_due.notified()).await);
        if flush(&database, &ledgers).await {
            commits.moved.send_replace(());
        }
    }
}

/// Moves every checkpoint over its empty blocks, in one transaction for all. Returns whether any was behind.
pub(super) async fn flush(database: &Database, ledgers: &[SharedLedger]) -> bool {
    // One that is locked is in a commit of its own, which moves it further than this would.
    let free = ledgers.iter().filter_map(|ledger| ledger.try_lock().ok());
    let mut behind: Vec<_> = free
        .filter(|ledger| !ledger.is_stale && ledger.empty_through > ledger.stored.block_height)
        .collect();
    if behind.is_empty() {
        return false;
    }
    // In one order for all processes, or two could deadlock.
    behind.sort_by(|a, b| a.stored.name.cmp(&b.stored.name));
    let moves: Vec<_> =
        behind.iter().map(|ledger| (ledger.stored.clone(), ledger.empty_through)).collect();
    let moved = database.transaction(move |connection| {
        let moved = moves.iter().map(|(stored, height)| stored.advance(connection, *height));
        Ok(moved.collect::<Result<Vec<_>, _>>()?)
    });
    // A failure costs nothing: the next flush or commit covers these blocks too.
    for (ledger, has_moved) in behind.iter_mut().zip(moved.await.unwrap_or_default()) {
        let height = ledger.empty_through;
        if has_moved { ledger.moved_to(height) } else { ledger.is_stale = true }
    }
    true
}
