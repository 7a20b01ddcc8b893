//! What the loop of every consumer needs between its steps: its lease, its waits and its reports.

use std::ops::ControlFlow;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use supra_indexer_model::names::printable;
use tokio::sync::{Semaphore, watch};
use tokio::time::{Instant, sleep, sleep_until};
use tokio_util::sync::CancellationToken;

use super::pruned_rows::{Missing, OpenReader};
use super::table_cursor::TableCursor;
use super::{
    ConsumerContext, CursorSpec, Idle, LockedCursor, Moved, Output, PrunedRows, TableCommits,
};
use crate::chain_state::ChainState;
use crate::db::checkpoints::{Checkpoint, EventLocation, Problem, State};
use crate::db::ingestion_errors::{ErrorFilter, printable_reason};
use crate::db::{Database, Failure, Worker};
use crate::height::Height;
use crate::item::possible_loss;
use crate::progress::{Activity, Cause, WorkerProgress};
use crate::replica::{Checkpoints, Lease};
use crate::retry::{Backoff, Throttle};
use crate::{DbConnection, Error, StoreError};

/// How often a consumer looks again while it waits at an error, or for another replica.
const POLL_INTERVAL: Duration = Duration::from_millis(500);
/// After a step that takes longer, SQLite's one write lock is left to other processes for a moment.
const LONG_STEP: Duration = Duration::from_millis(50);
const LONGEST_RETRY: Duration = Duration::from_secs(5);
/// Once collection has ended, a receiver that asks for a longer wait ends the run.
const LONGEST_WAIT_AT_END: Duration = Duration::from_secs(60);
/// Once collection has ended, the run fails after finding this often in a row that the replica which
/// has the lease is held up. That is longer than the replica takes to give up by itself.
const MAX_POLLS_OF_HELD_UP_REPLICA: u32 = 50;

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
    /// The step was not taken. Pass [`Idle::NoCheckpoint`] to [`CursorTask::wait`].
    NoCheckpoint,
    Failed(Box<FailedTry>),
}

/// A failure that another try may not have.
pub(crate) struct FailedTry {
    pub reason: StoreError,
    pub began: Instant,
    /// The checkpoint that the try began from, if it came that far.
    pub checkpoint: Option<Checkpoint>,
    /// The event at fault, if one is known.
    pub event: Option<EventLocation>,
}

/// The failed tries of one piece of work.
pub(crate) struct Retries {
    backoff: Backoff,
    /// Those that were the fault of the consumer's code, and not of a lock or an outage.
    failures_of_code: u32,
    /// Once collection has ended, one more than this many of those ends the run.
    max_failures_of_code: u32,
}

impl Retries {
    pub fn new(max_failures_of_code: u32) -> Self {
        Self { backoff: Backoff::up_to(LONGEST_RETRY), failures_of_code: 0, max_failures_of_code }
    }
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

    /// Waits until another step is worth taking, or says that none will be.
    pub async fn wait(&mut self, idle: Idle) -> Result<ControlFlow<()>, Error> {
        match idle {
            Idle::CaughtUp if self.collection_had_ended => return Ok(ControlFlow::Break(())),
            Idle::CaughtUp => self.wait_for_rows().await,
            Idle::AtError(problem) if self.collection_had_ended => return Err(explain(&problem)),
            Idle::AtError(problem) => self.wait_at_error(problem).await,
            Idle::Disabled(problem) if self.collection_had_ended => return Err(explain(&problem)),
            Idle::Disabled(problem) => self.wait_until_enabled(&problem).await,
            Idle::NeedsPrunedRows(missing, checkpoint) => {
                self.read_pruned_rows(missing, *checkpoint).await?
            }
            Idle::NoCheckpoint => return Ok(self.wait_for_checkpoint().await),
            Idle::NotOurs(problem) => self.wait_for_other_replica(problem).await?,
        }
        Ok(ControlFlow::Continue(()))
    }

    /// Gets the next chunk for the next step, or reports why not.
    async fn read_pruned_rows(
        &mut self,
        Missing { input, generation, blocks }: Missing,
        checkpoint: Checkpoint,
    ) -> Result<(), Error> {
        let table = &self.cursor.spec.tables[input].name;
        let began = Instant::now();
        self.progress.set_activity(Activity::CatchingUp);
        let waits_for =
            format!("no node has yet given block {} of `{table}`, which is pruned", blocks.start());
        let reading =
            OpenReader::read(self.readers[input].take(), &*self.pruned_rows, table, blocks);
        match self.progress.time_waiting(Cause::Node, waits_for, reading).await {
            Ok((chunk, reader)) => {
                self.cursor.chunks[input] = Some((chunk, generation));
                self.readers[input] = reader;
                Ok(())
            }
            Err(error) if self.collection_had_ended => Err(error.within(self.name())),
            Err(error) => {
                let reason = StoreError::new(error.in_one_line());
                let failure =
                    FailedTry { reason, began, checkpoint: Some(checkpoint), event: None };
                self.back_off(failure, &mut Retries::new(u32::MAX)).await?;
                self.collection_ended.run_until_cancelled(sleep(LONGEST_RETRY)).await;
                Ok(())
            }
        }
    }

    /// Frees the memory of pruned rows, once no step is about to need them.
    fn forget_pruned_rows(&mut self) {
        self.cursor.chunks.fill(None);
        self.readers.fill_with(|| None);
    }

    async fn wait_for_rows(&mut self) {
        self.forget_pruned_rows();
        self.progress.set_activity(Activity::Idle);
        let commit_of_another_process =
            next_reading(&mut self.checkpoints, |all| self.cursor.spec.needs_step(all));
        tokio::select! {
            Ok(()) = self.commits.changed() => {}
            () = commit_of_another_process => {}
            () = self.collection_ended.cancelled() => {}
            () = self.cursor.lease.clone().lost() => {}
        }
    }

    /// Meanwhile it is no worker of this run, and shows nowhere.
    async fn wait_for_checkpoint(&mut self) -> ControlFlow<()> {
        self.forget_pruned_rows();
        self.progress.clear_failure();
        self.progress.set_hidden(true);
        if self.collection_had_ended {
            return ControlFlow::Break(());
        }
        let spec = &self.cursor.spec;
        let is_back =
            next_reading(&mut self.checkpoints, |all| all.iter().any(|stored| spec.owns(stored)));
        if self.collection_ended.run_until_cancelled(is_back).await.is_some() {
            self.progress.set_hidden(false);
        }
        ControlFlow::Continue(())
    }

    async fn wait_at_error(&mut self, problem: Problem) {
        let error = explain(&problem);
        self.progress.halt(Activity::Waiting, error.problem());
        if self.logged_error.as_ref() != Some(&problem) {
            let worker = self.name();
            let height = problem.event.as_ref().map(|event| event.block_height.to_i64());
            tracing::warn!(worker, height, "{worker}: {error}");
            self.logged_error = Some(problem);
        }
        // No checkpoint changes when someone sets a record's `resolved`, so that is polled for.
        tokio::select! {
            () = sleep(POLL_INTERVAL) => {}
            Ok(()) = self.commits.changed() => {}
            () = self.collection_ended.cancelled() => {}
        }
    }

    async fn wait_until_enabled(&mut self, problem: &Problem) {
        self.progress.halt(Activity::Stopped, &problem.reason);
        let worker = self.name();
        tracing::warn!(worker, "{worker}: {}", problem.reason);
        let spec = &self.cursor.spec;
        let is_disabled =
            |stored: &Checkpoint| spec.owns(stored) && stored.disabled_problem().is_some();
        let is_enabled = next_reading(&mut self.checkpoints, |all| !all.iter().any(is_disabled));
        tokio::select! {
            () = is_enabled => {}
            () = self.collection_ended.cancelled() => {}
            () = self.cursor.lease.clone().lost() => {}
        }
    }

    async fn wait_for_other_replica(&mut self, problem: Option<Problem>) -> Result<(), Error> {
        match problem {
            None => self.polls_of_held_up_replica = 0,
            Some(problem) => {
                self.polls_of_held_up_replica += 1;
                if self.collection_had_ended
                    && self.polls_of_held_up_replica > MAX_POLLS_OF_HELD_UP_REPLICA
                {
                    return Err(explain(&problem));
                }
            }
        }
        sleep(POLL_INTERVAL).await;
        Ok(())
    }

    /// Tells the log and `status` of `failure`, and returns when the next try is due. It fails if
    /// collection has ended, and the consumer's code has had all its tries.
    pub async fn back_off(
        &mut self,
        failure: FailedTry,
        retries: &mut Retries,
    ) -> Result<(), Error> {
        let FailedTry { reason, began, checkpoint, event } = failure;
        let height = event.as_ref().map(|event| event.block_height.to_i64());
        let problem =
            Problem { state: State::Failing, reason: printable_reason(&reason.to_string()), event };
        let reason = reason.cleaned(printable);
        let error = explain(&problem).with_source_of(&reason);
        self.progress.record_failure(&reason.reworded(error.problem()), began);

        // If the database takes the report, then the database is not what is failing.
        let is_fault_of_code = match checkpoint {
            Some(checkpoint) if !reason.is_worth_waiting_out() => {
                let report = move |db: &mut DbConnection<'_>| Ok(checkpoint.report(db, &problem)?);
                self.database.transaction(report).await.is_ok()
            }
            _ => false,
        };
        if is_fault_of_code {
            retries.failures_of_code += 1;
            let has_had_all_tries = retries.failures_of_code > retries.max_failures_of_code;
            if has_had_all_tries && self.collection_ended.is_cancelled() {
                return Err(error);
            }
        }
        self.warn(height, format_args!("{}; trying again", error.problem()));
        let next_try = Instant::now() + retries.backoff.delay().max(reason.asked_wait());
        self.collection_ended.run_until_cancelled(sleep_until(next_try)).await;
        if next_try > Instant::now() + LONGEST_WAIT_AT_END {
            return Err(error);
        }
        sleep_until(next_try).await;
        Ok(())
    }

    /// Logs `warning`, unless it has lately logged another.
    pub fn warn(&mut self, height: Option<i64>, warning: std::fmt::Arguments<'_>) {
        if self.warnings.allows() {
            let worker = self.name();
            tracing::warn!(worker, height, "{worker}: {warning}");
        }
    }
}

/// Returns once a heartbeat has read checkpoints that `are_awaited`. The last reading does not count,
/// since it may be older than the step that has just ended.
async fn next_reading(
    checkpoints: &mut watch::Receiver<Checkpoints>,
    are_awaited: impl Fn(&[Checkpoint]) -> bool,
) {
    checkpoints.mark_unchanged();
    while checkpoints.changed().await.is_ok() {
        if are_awaited(&checkpoints.borrow_and_update()) {
            return;
        }
    }
    std::future::pending().await
}

fn explain(Problem { state, reason, event }: &Problem) -> Error {
    if *state == State::Stopped {
        return Error::handler(reason, "do one of those, or remove the sink and `drop` it");
    }
    let at_event = event.as_ref().map(|event| format!(" at {event}")).unwrap_or_default();
    if *state != State::Waiting {
        let help = "remove the cause and start again, which resumes there";
        return Error::handler(format!("it fails{at_event}: {reason}"), help);
    }
    let help = if possible_loss::ALL.contains(&reason.as_str()) {
        "run the subcommand `replay` with a node that has all of the transaction; or pass \
         `--skip-possible-losses`, to go on without what may be missing"
    } else {
        "correct the cause and run the subcommand `replay`; or set `SKIPS_ERRORS` on the projection, \
         which for a reducer or a rollup is `skip_errors`"
    };
    Error::decode(format!("it waits{at_event}, which is in `ingestion_errors`: {reason}"), help)
}
