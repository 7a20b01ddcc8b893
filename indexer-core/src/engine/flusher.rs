//! The cheap way to move checkpoints over empty blocks: seldom, and in one transaction for all.
//!
//! At the tip, a collector does not commit a batch that has no items. It notes those blocks in its
//! cached checkpoint, and the flusher stores them later. A flush that is lost costs only reading the
//! blocks again. The flusher never waits for a collector, and is stopped once all have ended.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{Notify, watch};
use tokio::time::{Instant, sleep_until};

use super::cached_checkpoint::SharedCheckpoint;
use crate::cursor::TableCommits;
use crate::db::Database;
use crate::db::checkpoints::Checkpoint;
use crate::height::Height;
use crate::net::{BlockRef, NodePool};
use crate::replica::Checkpoints;

/// The time between two flushes doubles from the first to the second while empty blocks keep coming.
const SHORTEST_INTERVAL: Duration = Duration::from_secs(1);
const LONGEST_INTERVAL: Duration = Duration::from_secs(5);

/// Asks for a flush before it is due. A consumer of several tables can take one table's new rows only
/// once the checkpoints of the others have reached that block too.
pub(super) struct FlushRequests {
    /// Whether there is such a consumer.
    has_consumer_of_several_tables: bool,
    /// The highest block that any collector is known to have committed.
    newest_commit: Mutex<Height>,
    requested: Notify,
}

impl FlushRequests {
    pub fn new(has_consumer_of_several_tables: bool) -> Self {
        Self {
            has_consumer_of_several_tables,
            newest_commit: Mutex::new(Height::GENESIS),
            requested: Notify::new(),
        }
    }

    /// Some collector has committed the block `height`, so the others should follow it there.
    pub fn note_commit(&self, height: Height) {
        let mut newest_commit = self.newest_commit.lock();
        *newest_commit = height.max(*newest_commit);
        if self.has_consumer_of_several_tables {
            self.requested.notify_one();
        }
    }

    /// A collector whose checkpoint is at `stored` has found more blocks to be empty.
    pub fn note_empty_blocks(&self, stored: Height) {
        if self.has_consumer_of_several_tables && stored < self.newest_commit() {
            self.requested.notify_one();
        }
    }

    fn newest_commit(&self) -> Height {
        *self.newest_commit.lock()
    }
}

pub(super) struct Flusher {
    /// It must not wait long for a lock, since every idle collector waits for a flush.
    pub database: Database,
    pub nodes: Arc<NodePool>,
    pub checkpoints: Vec<SharedCheckpoint>,
    pub commits: Arc<TableCommits>,
    pub requests: Arc<FlushRequests>,
    /// The id of this replica, where there may be others.
    pub replica_id: Option<i32>,
}

impl Flusher {
    /// Flushes until it is dropped. `all_checkpoints` shows the commits of other replicas.
    pub async fn run(self: Arc<Self>, mut all_checkpoints: watch::Receiver<Checkpoints>) {
        let mut interval = SHORTEST_INTERVAL;
        let mut due = Instant::now() + interval;
        loop {
            tokio::select! {
                () = sleep_until(due) => {
                    let had_pending_blocks = self.flush_all().await;
                    interval = if had_pending_blocks { LONGEST_INTERVAL.min(2 * interval) } else { SHORTEST_INTERVAL };
                    due = Instant::now() + interval;
                }
                () = self.requests.requested.notified() => {
                    // Going no further than the others keeps two replicas from driving each other on.
                    if self.flush(self.requests.newest_commit(), None).await {
                        due = Instant::now() + interval;
                    }
                }
                Ok(()) = all_checkpoints.changed() => {
                    self.follow_other_replicas(&all_checkpoints.borrow_and_update());
                }
            }
        }
    }

    fn follow_other_replicas(&self, all: &[Checkpoint]) {
        let Some(replica_id) = self.replica_id else { return };
        let held_elsewhere =
            all.iter().filter(|stored| stored.is_collector() && stored.holder != replica_id);
        for stored in held_elsewhere {
            self.requests.note_commit(stored.block_height);
            // A standby's stream must be checked against what the others index.
            self.nodes.record_indexed(stored.indexed());
        }
    }

    /// Returns whether there was anything to write.
    pub async fn flush_all(&self) -> bool {
        self.flush(Height::MAX, self.nodes.reference_block()).await
    }

    /// Moves every checkpoint over its empty blocks, but none past the block `limit`. Returns whether
    /// there was anything to write.
    async fn flush(&self, limit: Height, reference_block: Option<BlockRef>) -> bool {
        let mut behind = Vec::new();
        for checkpoint in &self.checkpoints {
            // One that is locked is in a commit of its own, which moves it further than this would.
            let Ok(mut cached) = checkpoint.try_lock() else { continue };
            if cached.is_stale {
                continue;
            }
            let height = cached.empty_through.min(limit).max(cached.stored.block_height);
            cached.offer_reference_block(reference_block.as_ref(), height);
            if cached.is_behind(height) {
                behind.push((cached, height));
            }
        }
        if behind.is_empty() {
            return false;
        }

        let moves: Vec<_> =
            behind.iter().map(|(cached, height)| (cached.stored.clone(), *height)).collect();
        let outcome =
            self.database.transaction(move |db| Ok(Checkpoint::advance_all(db, &moves)?)).await;
        for (position, (mut cached, height)) in behind.into_iter().enumerate() {
            match &outcome {
                Ok(has_moved) if has_moved[position] => {
                    cached.mark_stored(height);
                    self.commits.announce(&cached.stored.name);
                }
                Ok(_) => cached.is_stale = true,
                // Nothing is lost: the next flush or commit covers these blocks too.
                Err(_) => cached.needs_commit = true,
            }
        }
        true
    }
}
