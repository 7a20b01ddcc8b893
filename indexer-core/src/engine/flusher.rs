//! The cheap way to move checkpoints over empty blocks: seldom, and in one transaction for all.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;

use tokio::sync::{Notify, watch};
use tokio::time::{Instant, sleep_until};

use super::ledger::SharedLedger;
use crate::db::Database;
use crate::net::{BlockRef, NodePool};
use crate::replica::Checkpoints;

/// The time between two flushes doubles from the first to the second while empty blocks keep coming.
const SHORTEST_INTERVAL: Duration = Duration::from_secs(1);
const LONGEST_INTERVAL: Duration = Duration::from_secs(5);

/// Tells projections when a checkpoint has moved.
#[derive(Default)]
pub(super) struct Commits {
    pub moved: watch::Sender<()>,
    /// Whether some projection reads several tables, and so waits for those that are idle.
    has_merges: bool,
    /// The highest block that any collector is known to have committed.
    newest: AtomicI64,
    flush_is_due: Notify,
}

impl Commits {
    pub fn new(has_merges: bool) -> Self {
        Self { has_merges, ..Self::default() }
    }

    pub fn committed(&self, height: i64) {
        self.moved.send_replace(());
        self.catch_up_with(height);
    }

    /// Some checkpoint is at `height`, so the idle ones should follow it there.
    fn catch_up_with(&self, height: i64) {
        self.newest.fetch_max(height, Ordering::Relaxed);
        self.idled(i64::MIN);
    }

    /// A collector whose checkpoint is at `stored` has found more blocks to be empty.
    pub fn idled(&self, stored: i64) {
        if self.has_merges && stored < self.newest.load(Ordering::Relaxed) {
            self.flush_is_due.notify_one();
        }
    }
}

pub(super) struct Flusher {
    /// It must be impatient, since every idle collector waits for a flush.
    pub database: Database,
    pub nodes: Arc<NodePool>,
    pub ledgers: Vec<SharedLedger>,
}

impl Flusher {
    /// `holder` is the id of this replica, where there may be others.
    pub async fn flush_regularly(
        &self,
        commits: Arc<Commits>,
        mut checkpoints: watch::Receiver<Checkpoints>,
        holder: Option<i32>,
    ) {
        let mut interval = SHORTEST_INTERVAL;
        let mut due = Instant::now() + interval;
        loop {
            let has_written = tokio::select! {
                () = sleep_until(due) => {
                    let has_written = self.flush_all().await;
                    interval = if has_written { 2 * interval } else { SHORTEST_INTERVAL };
                    interval = interval.min(LONGEST_INTERVAL);
                    due = Instant::now() + interval;
                    has_written
                }
                // Going no further than the others keeps two replicas from driving each other on.
                () = commits.flush_is_due.notified() => {
                    self.flush(commits.newest.load(Ordering::Relaxed), None).await
                }
                Ok(()) = checkpoints.changed() => {
                    let all = checkpoints.borrow_and_update();
                    for stored in all.iter().filter(|stored| stored.is_collector()) {
                        if holder.is_some_and(|holder| holder != stored.holder) {
                            commits.catch_up_with(stored.block_height);
                            // A standby's stream must be checked against what the others index.
                            self.nodes.record_indexed(stored.indexed());
                        }
                    }
                    false
                }
            };
            if has_written {
                due = Instant::now() + interval;
                commits.moved.send_replace(());
            }
        }
    }

    /// Returns whether there was anything to write.
    pub async fn flush_all(&self) -> bool {
        self.flush(i64::MAX, self.nodes.reference_block()).await
    }

    /// Moves every checkpoint over its empty blocks, but none past the block `limit`.
    async fn flush(&self, limit: i64, reference_block: Option<BlockRef>) -> bool {
        let mut behind = Vec::new();
        // One that is locked is in a commit of its own, which moves it further than this would.
        let free = self.ledgers.iter().filter_map(|ledger| ledger.try_lock().ok());
        for mut ledger in free.filter(|ledger| !ledger.is_stale) {
            let height = ledger.empty_through.min(limit).max(ledger.stored.block_height);
            ledger.adopt(reference_block.as_ref(), height);
            if ledger.has_news(height) {
                behind.push((ledger, height));
            }
        }
        if behind.is_empty() {
            return false;
        }
        // In one order for all processes, or two could deadlock.
        behind.sort_by(|(a, _), (b, _)| a.stored.name.cmp(&b.stored.name));
        let moves: Vec<_> =
            behind.iter().map(|(ledger, height)| (ledger.stored.clone(), *height)).collect();
        let outcome = self.database.transaction(move |connection| {
            let moved = moves.iter().map(|(stored, height)| stored.advance(connection, *height));
            Ok(moved.collect::<Result<Vec<_>, _>>()?)
        });
        let outcome = outcome.await;
        for (position, (ledger, height)) in behind.iter_mut().enumerate() {
            match &outcome {
                Ok(has_moved) if has_moved[position] => ledger.moved_to(*height),
                Ok(_) => ledger.is_stale = true,
                // Nothing is lost: the next flush or commit covers these blocks too.
                Err(_) => ledger.needs_commit = true,
            }
        }
        true
    }
}
