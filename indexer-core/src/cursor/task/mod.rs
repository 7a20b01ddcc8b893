//! What the loop of every consumer needs to take its steps: its lease, its transactions and its reports.

mod retries;
mod waiting;

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use tokio::sync::{Semaphore, watch};
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

pub(crate) use retries::{FailedTry, Retries};

use super::pruned_rows::OpenReader;
use super::table_cursor::TableCursor;
use super::{
    ConsumerContext, CursorSpec, Idle, LockedCursor, Moved, Output, PrunedRows, TableCommits,
};
use crate::chain_state::ChainState;
use crate::db::checkpoints::{Checkpoint, Problem};
use crate::db::ingestion_errors::ErrorFilter;
use crate::db::{Database, Failure, Worker};
use crate::height::Height;
use crate::progress::{Activity, WorkerProgress};
use crate::replica::{Checkpoints, Lease};
use crate::retry::Throttle;
use crate::{DbConnection, Error};

/// After a step that takes longer, SQLite's one write lock is left to other processes for a moment.
const LONG_STEP: Duration = Duration::from_millis(50);

pub(crate) struct CursorTask {
    pub database: Database,
    pub progress: Arc<WorkerProgress>,
    /// What it may keep in memory from one step to the next.
    pub cache_bytes: usize,
    pub chain_state: Arc<dyn ChainState>,
    cursor: TableCursor,
    pruned_rows: Arc<dyn PrunedRows>,
    /// For each table, the reader that has given its last chunk.
    readers: Vec<Option<OpenReader>>,
    /// One for each step that all consumers together may run at once.
    permits: Arc<Semaphore>,
    commits: watch::Receiver<()>,
    all_commits: Arc<TableCommits>,
    checkpoints: watch::Receiver<Checkpoints>,
    collection_ended: CancellationToken,
    /// Whether collection had ended when the present step began.
    collection_had_ended: bool,
    /// Whether it had the lease when [`Self::begin_step_alone`] last returned.
    is_alone: bool,
    /// The record of `ingestion_errors` at which the log last said that it waits.
    logged_error: Option<Problem>,
    polls_of_held_up_replica: u32,
    warnings: Throttle,
}

/// What a consumer needs for work that runs beside its steps.
pub(crate) struct SideWork {
    pub database: Database,
    pub chain_state: Arc<dyn ChainState>,
    pub lease: Lease,
    pub collection_ended: CancellationToken,
}

/// One try of a step.
pub(crate) enum Attempt<T> {
    Committed {
        outcome: T,
        took: Duration,
    },
    /// The step was not taken. Pass [`Idle::NoCheckpoint`](super::Idle::NoCheckpoint) to [`CursorTask::wait`].
    NoCheckpoint,
    Failed(Box<FailedTry>),
}

impl CursorTask {
    pub(super) fn new(
        context: &ConsumerContext<'_>,
        spec: &Arc<CursorSpec>,
        lease: Lease,
        permits: Arc<Semaphore>,
        collection_ended: CancellationToken,
    ) -> Self {
        let progress = context.run_progress.add_consumer(&spec.name, spec.input_names());
        progress.set_hidden(spec.output == Output::ShadowTables);
        Self {
            database: context.database.tracked_by(&progress.transactions),
            progress,
            cache_bytes: context.cache_bytes,
            permits,
            chain_state: Arc::clone(&context.chain_state),
            commits: context.commits.subscribe(spec.input_names()),
            all_commits: Arc::clone(context.commits),
            checkpoints: context.checkpoints.clone(),
            collection_ended,
            cursor: TableCursor {
                spec: Arc::clone(spec),
                lease,
                blocking_errors: ErrorFilter::blocking(context.skips_possible_losses),
                allows_loss: context.allows_loss,
                chunks: vec![None; spec.tables.len()],
            },
            pruned_rows: Arc::clone(&context.pruned_rows),
            readers: spec.tables.iter().map(|_| None).collect(),
            collection_had_ended: false,
            is_alone: false,
            logged_error: None,
            polls_of_held_up_replica: 0,
            warnings: Throttle::default(),
        }
    }

    /// Whether no more rows could come when the present step began.
    pub fn is_at_end_of_run(&self) -> bool {
        self.collection_had_ended
    }

    pub fn name(&self) -> &str {
        &self.cursor.spec.name
    }

    pub fn has_lease(&self) -> bool {
        self.cursor.lease.is_ours()
    }

    pub fn side_work(&self) -> SideWork {
        SideWork {
            database: self.database.clone(),
            chain_state: Arc::clone(&self.chain_state),
            lease: self.cursor.lease.clone(),
            collection_ended: self.collection_ended.clone(),
        }
    }

    /// Tells the consumers that follow this one that its checkpoint has changed.
    pub fn wake_readers(&self) {
        self.all_commits.announce(self.name());
    }

    /// Returns when the next step may begin.
    pub async fn begin_step(&mut self) {
        if !self.has_lease() {
            self.forget_pruned_rows();
            // At the end of a run it takes steps without the lease, to learn when the holder is done.
            tokio::select! {
                biased;
                _ = self.cursor.lease.stand_by(&self.progress, Height::MAX) => {}
                () = self.collection_ended.cancelled() => {}
            }
        }
        self.collection_had_ended = self.collection_ended.is_cancelled();
        self.commits.mark_unchanged();
    }

    /// Like [`Self::begin_step`], for a sink, whose work no commit can refuse. After taking a lease, it
    /// leaves the last holder the time to learn of that.
    pub async fn begin_step_alone(&mut self) {
        let has_kept_lease = self.is_alone && self.has_lease();
        self.begin_step().await;
        self.is_alone = self.has_lease();
        if self.is_alone && !has_kept_lease {
            self.cursor.lease.wait_for_last_holder(&self.database).await;
        }
    }

    /// Runs `work`, unless the lease is lost first.
    pub fn while_leased<W: Future>(
        &self,
        work: W,
    ) -> impl Future<Output = Option<W::Output>> + use<W> {
        let lease = self.cursor.lease.clone();
        async move {
            tokio::select! {
                biased;
                () = lease.lost() => None,
                outcome = work => Some(outcome),
            }
        }
    }

    /// Whether work that began at `checkpoint` may go on. While the database is away, it may.
    pub async fn is_still_at(&mut self, checkpoint: &Checkpoint) -> bool {
        let checkpoint = checkpoint.clone();
        let is_current = self.database.try_read(move |db| Ok(checkpoint.is_current(db)?));
        self.has_lease() && is_current.await.unwrap_or(true)
    }

    /// Waits for `time`, or until no more rows will come.
    pub async fn rest(&mut self, time: Duration) {
        self.progress.set_activity(Activity::Idle);
        self.collection_ended.run_until_cancelled(sleep(time)).await;
    }

    /// Runs `step` once, in a transaction that has locked the checkpoint.
    pub async fn try_step<T: Send + 'static>(
        &mut self,
        step: impl FnOnce(&mut DbConnection<'_>, LockedCursor) -> Result<T, Failure> + Send + 'static,
    ) -> Result<Attempt<T>, Error> {
        let queued = self.progress.transactions.queue();
        let _permit = self.permits.acquire().await;
        drop(queued);

        // The checkpoint is needed after an error or a panic too, so it is not part of the result.
        let began_from = Arc::new(OnceLock::new());
        let began = Instant::now();
        let outcome = self.database.transaction({
            let cursor = self.cursor.clone();
            let began_from = Arc::clone(&began_from);
            let progress = Arc::clone(&self.progress);
            move |connection| {
                let Some(cursor) = cursor.lock(connection)? else { return Ok(None) };
                progress.set_hidden(false);
                began_from.get_or_init(|| cursor.checkpoint().clone());
                step(connection, cursor).map(Some)
            }
        });
        let outcome = match outcome.await {
            Ok(Some(outcome)) => outcome,
            Ok(None) => return Ok(Attempt::NoCheckpoint),
            Err(Failure::Fatal(error)) => return Err(error),
            Err(Failure::Transient(reason)) => {
                let checkpoint = began_from.get().cloned();
                let failure = FailedTry { reason, began, checkpoint, event: None };
                return Ok(Attempt::Failed(Box::new(failure)));
            }
        };
        let took = began.elapsed();
        if let Some(checkpoint) = began_from.get() {
            self.progress.resume(checkpoint.first_block, checkpoint.block_height);
        }
        self.progress.clear_failure();
        // SQLite has no queue of writers, so another process gets in only during a gap.
        if self.database.max_transactions() == 1 && took > LONG_STEP {
            sleep(took.min(LONG_STEP * 8) / 4).await;
        }
        Ok(Attempt::Committed { outcome, took })
    }

    /// Tries `step` until it commits, and returns its outcome and how long that try took. There is none if
    /// it has no checkpoint. Once no more rows will come, it gives up after `max_failures`.
    pub async fn step_until_committed<T: Send + 'static>(
        &mut self,
        max_failures: u32,
        step: impl FnOnce(&mut DbConnection<'_>, LockedCursor) -> Result<T, Failure>
        + Clone
        + Send
        + 'static,
    ) -> Result<Option<(T, Duration)>, Error> {
        let mut retries = Retries::new(max_failures);
        loop {
            match self.try_step(step.clone()).await? {
                Attempt::Committed { outcome, took } => return Ok(Some((outcome, took))),
                Attempt::NoCheckpoint => return Ok(None),
                Attempt::Failed(failure) => self.back_off(*failure, &mut retries).await?,
            }
        }
    }

    /// Like [`Self::step_until_committed`]. Without a checkpoint, the outcome is what `idle` makes of that.
    pub async fn step_or_idle<T: Send + 'static>(
        &mut self,
        max_failures: u32,
        idle: fn(Idle) -> T,
        step: impl FnOnce(&mut DbConnection<'_>, LockedCursor) -> Result<T, Failure>
        + Clone
        + Send
        + 'static,
    ) -> Result<(T, Duration), Error> {
        let committed = self.step_until_committed(max_failures, step).await?;
        Ok(committed.unwrap_or((idle(Idle::NoCheckpoint), Duration::ZERO)))
    }

    /// Records a step that `took` so long to move the checkpoint. It returns once there may be more rows.
    pub async fn record_move(&mut self, moved: Moved, took: Duration) {
        self.note_move(&moved, took);
        if moved.is_caught_up && !self.collection_had_ended {
            self.wait_for_rows().await;
        }
    }

    /// Like [`Self::record_move`], without the wait.
    pub fn note_move(&self, moved: &Moved, took: Duration) {
        self.progress.record_commit(moved.height, moved.row_count, took);
        self.progress.set_activity(Activity::CatchingUp);
    }

    /// Logs `warning`, unless it has lately logged another.
    pub fn warn(&mut self, height: Option<i64>, warning: std::fmt::Arguments<'_>) {
        if self.warnings.allows() {
            let worker = self.name();
            tracing::warn!(worker, height, "{worker}: {warning}");
        }
    }
}
