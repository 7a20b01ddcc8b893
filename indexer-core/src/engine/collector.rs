//! The task of one collector: from its feed, through its decoder, to its table.
//!
//! - **Order.** Batches are decoded and committed in the order of the chain, one commit at a time.
//! - **Back-pressure.** While a commit runs, the next batches are decoded into the one that follows,
//!   so commits grow as large as the database is slow. Past [`MAX_PENDING_BYTES`] the feed is no longer
//!   polled, which stops the requests.
//! - **Indexes.** Those that are deferred are built at the tip or after the last block, between two commits.
//! - **The end.** It returns after the last block, or after a failure that only a person can mend, and
//!   first commits what it has. If it loses its lease, it drops what it has and stands by.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{MutexGuard, watch};
use tokio::time::{Instant, sleep};

use super::PlannedCollector;
use super::cached_checkpoint::{CachedCheckpoint, SharedCheckpoint};
use super::consecutive_failures::{ConsecutiveFailures, WrongStruct};
use super::decoded::{Decoded, TrialSize};
use super::feed::{Feed, FeedSource};
use super::flusher::FlushRequests;
use super::index_deferral::IndexDeferral;
use super::pending::Pending;
use super::upgrades::Misreadings;
use crate::cursor::TableCommits;
use crate::db::Database;
use crate::db::checkpoints::{Checkpoint, Problem};
use crate::height::Height;
use crate::progress::{Activity, WorkerProgress};
use crate::replica::Lease;
use crate::retry::Backoff;
use crate::source::Batch;
use crate::{DbConnection, Error};

/// About 11,000 ordinary events, past which a larger commit is hardly faster.
const MAX_PENDING_BYTES: usize = 11 << 19;
const MANY_ROWS: usize = 1_000;
/// How often it reads a checkpoint that a later program has taken.
const FOLLOW_INTERVAL: Duration = Duration::from_millis(500);

pub(super) struct Collector {
    pub planned: PlannedCollector,
    pub feeds: FeedSource,
    pub misreadings: watch::Receiver<Misreadings>,
    /// The database, with its transactions tracked as this worker's.
    pub database: Database,
    pub lease: Lease,
    pub checkpoint: SharedCheckpoint,
    pub indexes: Arc<IndexDeferral>,
    pub commits: Arc<TableCommits>,
    pub flush_requests: Arc<FlushRequests>,
    pub progress: Arc<WorkerProgress>,
    pub trial_size: Arc<TrialSize>,
    pub last_block: Height,
    /// Whether the last block is a node's tip, and so says nothing until that node has passed its check.
    pub ends_at_tip: bool,
    pub max_undecodable: usize,
    /// What the chain suggests for a struct that decodes no event.
    pub struct_hint: Option<&'static str>,
}

/// Why collecting has ended before the last block.
enum Interruption {
    /// Another process has the lease or has changed the checkpoint, or a commit that seemed to fail did not.
    StaleCheckpoint,
    Fatal(Error),
}

impl From<Error> for Interruption {
    fn from(error: Error) -> Self {
        Self::Fatal(error)
    }
}

impl Collector {
    pub async fn run(mut self) -> Result<(), Error> {
        let mut backoff = Backoff::new();
        while self.lease.stand_by(&self.progress, self.last_block).await {
            let outcome = match self.reload_checkpoint().await? {
                None => Err(Interruption::StaleCheckpoint),
                Some(next_block) => tokio::select! {
                    biased;
                    error = self.misreading() => Err(Interruption::Fatal(error)),
                    outcome = self.collect_from(next_block) => outcome,
                    () = self.lease.clone().lost() => Err(Interruption::StaleCheckpoint),
                },
            };
            match outcome {
                Ok(()) => return Ok(()),
                Err(Interruption::StaleCheckpoint) => {
                    self.indexes.leave_to_other_replica();
                    self.checkpoint.lock().await.is_stale = true;
                }
                Err(Interruption::Fatal(error)) => {
                    self.report(&error).await;
                    return Err(error);
                }
            }
            backoff.wait().await;
        }
        // Another replica has stored the last block, and may be going further.
        self.indexes.build(&self.progress).await
    }

    /// Returns once a version that was waited for turns out not to fit the struct.
    async fn misreading(&self) -> Error {
        let mut misreadings = self.misreadings.clone();
        loop {
            if let Some(error) = misreadings.borrow_and_update().get(self.planned.spec.name) {
                return error.clone();
            }
            if misreadings.changed().await.is_err() {
                return std::future::pending().await;
            }
        }
    }

    /// Reads the checkpoint, and returns its next block if this replica holds it.
    async fn reload_checkpoint(&self) -> Result<Option<Height>, Error> {
        let worker = self.planned.spec.name;
        let mut cached = self.lock_checkpoint().await;
        let stored = self.wait_while_later_version_runs(&cached.stored).await?;
        let Some(stored) = stored.filter(|stored| stored.has_definition_of(&cached.stored)) else {
            return Err(Error::superseded(
                "a migration or another version of this program has changed its table or checkpoint",
                "run the newer version, and stop this one",
            ));
        };
        if !self.lease.covers(&stored) {
            return Ok(None);
        }
        let next_block = stored.next_block();
        if stored.block_height != cached.stored.block_height {
            tracing::info!(
                worker,
                height = next_block.to_i64(),
                "{worker}: its checkpoint has moved; resuming at block {next_block}"
            );
        }
        self.progress.resume(stored.first_block, stored.block_height);
        self.feeds.source.nodes().require_checks_against(stored.indexed());
        *cached = CachedCheckpoint::new(stored);
        Ok(Some(next_block))
    }

    /// Returns the checkpoint, once it has no more versions of the event than `ours`.
    ///
    /// Until then this replica only follows it. So it stays ready during the deploy that adds a version.
    async fn wait_while_later_version_runs(
        &self,
        ours: &Checkpoint,
    ) -> Result<Option<Checkpoint>, Error> {
        let worker = self.planned.spec.name;
        let find =
            move |connection: &mut DbConnection<'_>| Ok(Checkpoint::find(connection, worker)?);
        loop {
            let stored = self.database.transaction_with_retry(&*self.progress, find).await?;
            let has_more_versions =
                |stored: &&Checkpoint| stored.version_count() > ours.version_count();
            let Some(later) = stored.as_ref().filter(has_more_versions) else { return Ok(stored) };
            if later.block_height >= self.last_block {
                return Ok(stored);
            }
            if self.progress.activity() != Activity::Standby {
                tracing::info!(
                    worker,
                    "{worker}: a later program has added a version of its event, and indexes it from now on"
                );
            }
            self.progress.resume(later.first_block, later.block_height);
            self.progress.set_activity(Activity::Standby);
            sleep(FOLLOW_INTERVAL).await;
        }
    }

    async fn collect_from(&self, first: Height) -> Result<(), Interruption> {
        let mut feed = self.feeds.feed(&self.planned, Feed::ALL_VERSIONS, first..=self.last_block);
        self.progress.set_activity(if feed.is_at_tip() {
            Activity::Polling
        } else {
            Activity::Backfilling
        });
        // After a takeover, the stream's cache may hold blocks of a chain that nothing has checked.
        if self.ends_at_tip || !feed.is_finished() {
            self.feeds.source.nodes().wait_until_checked().await?;
        }
        let goal = self.last_block.min(self.feeds.source.nodes().tip());
        self.indexes.begin(&self.progress, &self.lease, goal.blocks_above(first)).await?;
        let mut failures = ConsecutiveFailures::new(
            self.planned.spec.subscription.as_written(),
            self.max_undecodable,
        );
        let mut pending: Option<Pending> = None;
        let mut running_commit = None;
        // It is returned once all that came before it is committed.
        let mut fatal_error = None;
        loop {
            if running_commit.is_none()
                && let Some(next) = pending.take()
            {
                running_commit = Some(Box::pin(self.commit(next)));
            }
            let has_room =
                pending.as_ref().is_none_or(|pending| pending.decoded.bytes() < MAX_PENDING_BYTES);
            let has_caught_up = feed.is_at_tip() || feed.is_finished();
            let are_indexes_due = has_caught_up && self.indexes.is_owed() && fatal_error.is_none();
            if are_indexes_due && running_commit.is_none() {
                self.indexes.build(&self.progress).await?;
                self.progress.set_activity(feed.activity());
                continue;
            }
            let wants_batch =
                has_room && !feed.is_finished() && fatal_error.is_none() && !are_indexes_due;
            tokio::select! {
                Some(committed) = async { Some(running_commit.as_mut()?.await) } => {
                    committed?;
                    running_commit = None;
                }
                batch = feed.next(), if wants_batch => {
                    self.progress.set_activity(feed.activity());
                    fatal_error = match batch {
                        Ok(batch) => self.decode(batch, &feed, &mut pending, &mut failures).err(),
                        Err(error) => Some(error),
                    };
                }
                else => return fatal_error.map_or(Ok(()), |error| Err(error.into())),
            }
        }
    }

    /// Adds `batch`, which `feed` has just given, to what is `pending`.
    fn decode(
        &self,
        batch: Batch,
        feed: &Feed,
        pending: &mut Option<Pending>,
        failures: &mut ConsecutiveFailures,
    ) -> Result<(), Error> {
        let worker = self.planned.spec.name;
        let items = batch.items.len();
        tracing::debug!(
            worker,
            height = batch.through.to_i64(),
            items,
            "{worker}: received {items} items through block {}",
            batch.through
        );
        let pending = pending.get_or_insert_with(|| {
            Pending::new(Decoded::new(&self.planned.spec, &self.trial_size))
        });
        // No flush follows the last batch of a run before its consumers end, so that batch cannot wait.
        let is_at_tip = feed.is_at_tip() && !feed.is_finished();
        pending.add(batch, is_at_tip, failures).map_err(|wrong| self.explain(wrong))
    }

    async fn commit(&self, mut pending: Pending) -> Result<(), Interruption> {
        let height = pending.new_height;
        let mut cached = self.lock_checkpoint().await;
        if cached.is_stale {
            return Err(Interruption::StaleCheckpoint);
        }
        if let Some(block) = pending.reference_block.take() {
            cached.stored.set_reference_block(block);
        }
        if pending.can_wait && !cached.needs_commit {
            cached.empty_through = height;
            let stored_height = cached.stored.block_height;
            // The flusher passes over a checkpoint that is locked.
            drop(cached);
            self.progress.record(height, 0);
            self.flush_requests.note_empty_blocks(stored_height);
            return Ok(());
        }
        cached.offer_reference_block(self.feeds.source.nodes().reference_block().as_ref(), height);

        // Each try runs on another thread, and may turn rows that the database rejects into errors.
        let pending = Arc::new(Mutex::new(pending));
        let write = {
            let pending = Arc::clone(&pending);
            let stored = cached.stored.clone();
            move |connection: &mut DbConnection<'_>| pending.lock().write(connection, &stored)
        };
        let began = Instant::now();
        if !self.database.transaction_with_retry(&*self.progress, write).await? {
            return Err(Interruption::StaleCheckpoint);
        }
        let took = began.elapsed();
        cached.mark_stored(height);
        cached.empty_through = height;
        drop(cached);

        self.commits.announce(self.planned.spec.name);
        self.flush_requests.note_commit(height);
        let row_count = pending.lock().decoded.row_count();
        self.progress.record_commit(height, row_count, took);
        self.progress.record_errors(pending.lock().decoded.errors());
        // Freeing many rows takes long enough to keep the database waiting for the next commit.
        if row_count >= MANY_ROWS {
            tokio::spawn(async move { drop(pending) });
        }
        Ok(())
    }

    /// The flusher may have the lock while it waits for a connection. This collector then counts as waiting for one too.
    async fn lock_checkpoint(&self) -> MutexGuard<'_, CachedCheckpoint> {
        let _queued = self.progress.transactions.queue();
        self.checkpoint.lock().await
    }

    /// Stores why the collector has stopped, for `status`, if the database allows that at once.
    async fn report(&self, error: &Error) {
        let stored = {
            let mut cached = self.checkpoint.lock().await;
            // A later flush would erase the reason.
            cached.is_stale = true;
            cached.stored.clone()
        };
        let problem = Problem::stopped_by(error);
        let report =
            move |connection: &mut DbConnection<'_>| Ok(stored.report(connection, &problem)?);
        let _ = self.database.with_brief_lock_wait().transaction(report).await;
    }

    fn explain(&self, WrongStruct { problem, resume_at, .. }: WrongStruct) -> Error {
        let hint = self.struct_hint.map(|hint| format!(" ({hint})")).unwrap_or_default();
        let help = format!(
            "correct the struct{hint} and start again, which resumes at block {resume_at}; or pass \
             `--max-undecodable 0` to leave such events in `ingestion_errors` and go on"
        );
        Error::decode(problem, help)
    }
}
