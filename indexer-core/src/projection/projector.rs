//! The task that takes the steps of a projection or sink, and narrows a failure down to its event.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Semaphore, watch};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, timeout};

use super::Registered;
use super::delivery::Delivery;
use super::registered::Target;
use super::step::{Outcome, Reached, Step, Trace};
use crate::db::checkpoints::{Position, Problem, State};
use crate::db::ingestion_errors::{Records, fit};
use crate::db::table::static_name;
use crate::db::{Database, Failure, Worker};
use crate::item::possible_loss;
use crate::progress::{Activity, RunProgress, WorkerProgress};
use crate::replica::{Checkpoints, Lease};
use crate::retry::{Backoff, Throttle};
use crate::{DbConnection, Error, StoreError};

/// How often it looks again while it waits for `ingestion_errors`, or for another replica.
const OUTSIDE_CHANGES: Duration = Duration::from_millis(500);
const LONG_STEP: Duration = Duration::from_millis(50);
const LONGEST_RETRY: Duration = Duration::from_secs(5);
/// Once no more rows will come, a handler that has failed this often ends the run.
const FINAL_TRIES: u32 = 5;
/// For a sink, enough to outlast the election of a broker's new leader.
const FINAL_DELIVERIES: u32 = 12;
/// As long again, for one that another replica runs.
const ELSEWHERE_LOOKS: u32 = 50;

/// What wakes a projection that has caught up.
#[derive(Clone)]
pub(crate) struct Wakers {
    /// The commits of this process. Once its sender is gone, no more rows will come.
    pub commits: watch::Receiver<()>,
    /// It shows the commits of other processes.
    pub checkpoints: watch::Receiver<Checkpoints>,
}

impl Wakers {
    /// For projections that only catch up with what is stored.
    pub fn none() -> Self {
        Self { commits: watch::channel(()).1, checkpoints: watch::channel(Arc::default()).1 }
    }
}

/// Starts a task for each. It runs until no more rows will come and it has caught up.
pub(crate) fn start(
    projections: impl IntoIterator<Item = (Arc<Registered>, Lease)>,
    database: &Database,
    run_progress: &RunProgress,
    wakers: Wakers,
    skips_possible_losses: bool,
) -> JoinSet<Result<(), Error>> {
    // Handlers that hang must leave the collectors some connections.
    let turns = Arc::new(Semaphore::new((database.max_turns() * 3 / 4).max(1)));
    let task = |(projection, lease): (Arc<Registered>, Lease)| {
        let name = projection.name;
        let progress = run_progress
            .add(name, projection.tables.iter().map(|table| static_name(table)).collect());
        let projector = Projector {
            projection,
            lease,
            waits_at: Records::blocking(skips_possible_losses),
            database: database.tracked_by(&progress.transactions),
            turns: Arc::clone(&turns),
            commits: wakers.commits.clone(),
            checkpoints: wakers.checkpoints.clone(),
            progress: Arc::clone(&progress),
            warnings: Throttle::default(),
        };
        async move {
            let outcome = projector.run().await;
            progress.end(&outcome);
            outcome.map_err(|error| error.within(format_args!("`{name}` stopped")))
        }
    };
    projections.into_iter().map(task).collect()
}

struct Projector {
    projection: Arc<Registered>,
    lease: Lease,
    waits_at: Records,
    database: Database,
    turns: Arc<Semaphore>,
    commits: watch::Receiver<()>,
    checkpoints: watch::Receiver<Checkpoints>,
    progress: Arc<WorkerProgress>,
    warnings: Throttle,
}

impl Projector {
    async fn run(mut self) -> Result<(), Error> {
        let name = self.projection.name;
        let (mut waiting_at, mut held_up_elsewhere) = (None, 0);
        loop {
            if !self.lease.is_ours() {
                // At the end of a run it looks for itself, to learn when the holder is done.
                tokio::select! {
                    biased;
                    _ = self.lease.stand_by(&self.progress, i64::MAX) => {}
                    _ = self.commits.wait_for(|()| false) => {}
                }
            }
            let is_final = self.commits.has_changed().is_err();
            self.commits.mark_unchanged();
            match self.step().await? {
                Outcome::Reset { was_built } => {
                    let (verb, version) = (
                        if was_built { "rebuilding" } else { "building" },
                        self.projection.version,
                    );
                    match self.projection.target {
                        Target::Handlers(_) => {
                            tracing::info!("{name}: {verb} version {version} from stored rows")
                        }
                        Target::Sink(_) => {
                            tracing::info!("{name}: publishing from the first stored row")
                        }
                    }
                }
                Outcome::Loaded(delivery) => self.deliver(*delivery).await?,
                Outcome::Elsewhere(problem) => {
                    held_up_elsewhere = if problem.is_some() { held_up_elsewhere + 1 } else { 0 };
                    if let Some(problem) =
                        problem.filter(|_| is_final && held_up_elsewhere > ELSEWHERE_LOOKS)
                    {
                        return Err(explain(&problem));
                    }
                    sleep(OUTSIDE_CHANGES).await;
                }
                Outcome::Moved { height, events, is_caught_up } => {
                    self.progress.record(height, events, &[]);
                    self.progress.set(Activity::CatchingUp);
                    if is_caught_up && !is_final {
                        self.idle().await;
                    }
                }
                Outcome::CaughtUp if is_final => return Ok(()),
                Outcome::CaughtUp => self.idle().await,
                Outcome::Waiting(problem) if is_final => return Err(explain(&problem)),
                Outcome::Waiting(problem) => {
                    self.progress.set_trouble(Some((
                        Activity::Waiting,
                        explain(&problem).problem().to_owned(),
                    )));
                    if waiting_at.replace(problem.clone()).as_ref() != Some(&problem) {
                        tracing::warn!("{name}: {}", explain(&problem));
                    }
                    drop(timeout(OUTSIDE_CHANGES, self.commits.changed()).await);
                }
            }
        }
    }

    /// Returns once there may be work. Until then it begins no transaction.
    async fn idle(&mut self) {
        self.progress.set(Activity::Idle);
        let outside_change = async {
            self.checkpoints.mark_unchanged();
            while self.checkpoints.changed().await.is_ok() {
                if self.projection.needs_step(&self.checkpoints.borrow_and_update()) {
                    return;
                }
            }
            std::future::pending().await
        };
        tokio::select! {
            _ = self.commits.changed() => {}
            () = outside_change => {}
            () = self.lease.clone().lost() => {}
        }
    }

    /// Tries one step until it works. After a failure it first commits the blocks before the fault.
    async fn step(&mut self) -> Result<Outcome, Error> {
        let (projection, trace) = (Arc::clone(&self.projection), Trace::default());
        let lease = self.lease.clone();
        let mut step = Step {
            projection,
            lease,
            waits_at: self.waits_at,
            before: None,
            is_careful: false,
            trace,
        };
        let (mut backoff, mut failures) = (Backoff::up_to(LONGEST_RETRY), 0);
        loop {
            let queued = self.progress.transactions.queue();
            let turn = self.turns.acquire().await;
            drop(queued);
            let attempt = step.clone();
            let began = Instant::now();
            let reason = match self.database.transaction(move |db| attempt.take(db)).await {
                Ok(outcome) => {
                    if let Some(own) = step.trace.update(|reached| reached.checkpoint.take()) {
                        self.progress.resume(own.first_block, own.block_height);
                    }
                    if matches!(outcome, Outcome::Moved { .. }) {
                        self.progress.timed_commit(began);
                    }
                    self.progress.set_trouble(None);
                    // SQLite has no queue of writers, so another process gets in only during a gap.
                    if self.database.max_turns() == 1 && began.elapsed() > LONG_STEP {
                        sleep(began.elapsed().min(LONG_STEP * 8) / 4).await;
                    }
                    return Ok(outcome);
                }
                Err(Failure::Fatal(error)) => return Err(error),
                Err(Failure::Transient(reason)) => reason,
            };
            drop(turn);
            let reached = step.trace.update(std::mem::take);
            let next_block = reached.checkpoint.as_ref().map(|own| own.block_height + 1);
            match reached.event {
                Some((_, (block, _))) if Some(block) > next_block => step.before = Some(block),
                None if reached.is_flushing => {
                    if self.warnings.allows() {
                        let name = self.projection.name;
                        tracing::warn!(
                            "{name}: `flush` failed: {reason}; trying that batch event by event"
                        );
                    }
                    step.is_careful = true;
                }
                _ => {
                    failures += u32::from(self.report(reached, &reason, began, failures).await?);
                    backoff.wait().await;
                }
            }
        }
    }

    /// Publishes until it works, with no transaction open.
    async fn deliver(&mut self, delivery: Delivery) -> Result<(), Error> {
        let (mut backoff, mut failures) = (Backoff::up_to(LONGEST_RETRY), 0);
        self.progress.set(Activity::CatchingUp);
        let began = Instant::now();
        while let Err(reason) = self.progress.publish(delivery.publish()).await {
            let reached = Reached { checkpoint: Some(delivery.from.clone()), ..Reached::default() };
            failures += u32::from(self.report(reached, &reason, began, failures).await?);
            backoff.wait().await;
            if !self.lease.is_ours() {
                return Ok(());
            }
        }
        self.progress.has_recovered();
        let (height, events) = (delivery.through, delivery.messages.len());
        let acknowledge = move |connection: &mut DbConnection<'_>| delivery.acknowledge(connection);
        if self.database.write_with_retry(&*self.progress, acknowledge).await? {
            self.progress.record(height, events, &[]);
        }
        Ok(())
    }

    /// Tells of a try that `began` then and has failed. Returns whether that is the fault of its code, and
    /// not of a lock or an outage.
    async fn report(
        &mut self,
        reached: Reached,
        reason: &StoreError,
        began: Instant,
        failures: u32,
    ) -> Result<bool, Error> {
        let event = reached.event.map(|(input, (block_height, event_index))| {
            let table = self.projection.tables[input].name.clone();
            Position { table, block_height, event_index }
        });
        let problem = Problem { state: State::Failing, reason: fit(&reason.to_string()), event };
        let error = explain(&problem);
        self.progress.has_failed(&reason.reworded(error.problem()), began);
        // If the database takes the report, it is not what is failing.
        let is_stored = match reached.checkpoint.filter(|_| !reason.is_worth_waiting_out()) {
            Some(own) => {
                self.database.transaction(move |db| Ok(own.report(db, &problem)?)).await.is_ok()
            }
            None => false,
        };
        let final_tries = match self.projection.target {
            Target::Handlers(_) => FINAL_TRIES,
            Target::Sink(_) => FINAL_DELIVERIES,
        };
        if is_stored && failures >= final_tries && self.commits.has_changed().is_err() {
            return Err(error);
        }
        if self.warnings.allows() {
            tracing::warn!("{}: {}; trying again", self.projection.name, error.problem());
        }
        Ok(is_stored)
    }
}

fn explain(Problem { state, reason, event }: &Problem) -> Error {
    let place = event.as_ref().map(|event| format!(" at {event}")).unwrap_or_default();
    match state {
        State::Waiting if possible_loss::ALL.contains(&reason.as_str()) => Error::decode(
            format!("it waits{place}, which is in `ingestion_errors`: {reason}"),
            "run the subcommand `replay` with a node that has all of the transaction; or pass \
             `--skip-possible-losses`, to go on without what may be missing",
        ),
        State::Waiting => Error::decode(
            format!("it waits{place}, which is in `ingestion_errors`: {reason}"),
            "correct the cause and run the subcommand `replay`; or set `SKIPS_ERRORS` on the projection",
        ),
        _ => Error::handler(
            format!("it fails{place}: {reason}"),
            "remove the cause and start again, which resumes there",
        ),
    }
}
