//! Looks at every worker twice a second, and names what holds one up.
//!
//! A worker that is stuck cannot report that itself. The log, `/ready`, the metrics and `status` all
//! show what is found here.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use supra_indexer_model::table::Backend;
use tokio::time::{Instant, sleep, timeout};

use super::hold_up::{HoldUp, LockLookUp, THRESHOLD};
use super::{Cause, RunProgress, WorkerProgress};
use crate::db::locks::SQLITE_LOCK;
use crate::db::{Database, Phase};
use crate::height::Height;
use crate::net::Traffic;

const INTERVAL: Duration = Duration::from_millis(500);
/// It covers a wait for the connection, which the renewal of leases also uses.
const LOOK_UP_TIMEOUT: Duration = Duration::from_millis(2_500);
const REMINDER_INTERVAL: Duration = Duration::from_secs(30);

/// Watches the workers of `run_progress` for as long as it is polled. `database` should have a connection of its own.
pub(crate) async fn watch(run_progress: Arc<RunProgress>, database: Database) {
    let mut histories = BTreeMap::<String, History>::new();
    loop {
        sleep(INTERVAL).await;
        let workers = run_progress.workers();
        let locks = Locks::look_up(&database, &workers).await;
        let traffic = run_progress.traffic();
        for worker in &workers {
            let history = histories.entry(worker.name.clone()).or_default();
            let hold_up = history.find_hold_up(worker, &locks, traffic.as_ref());
            history.log(&worker.name, hold_up.as_ref());
            worker.state.lock().hold_up = hold_up;
        }
    }
}

enum Locks {
    /// Whether another process keeps some worker from writing.
    OnSqlite {
        is_locked: bool,
    },
    /// The holder of the lock that each waits for, by the key of its tracker.
    Known(BTreeMap<u32, String>),
    Unknown,
}

impl Locks {
    /// Postgres is asked only once a transaction has been running for long.
    async fn look_up(database: &Database, workers: &[Arc<WorkerProgress>]) -> Self {
        if database.backend() == Backend::Sqlite {
            return Self::OnSqlite {
                is_locked: workers.iter().any(|worker| waits_for_sqlite(worker)),
            };
        }
        let runs_long = |worker: &Arc<WorkerProgress>| {
            let oldest = worker.transactions.oldest();
            oldest
                .is_some_and(|(phase, age)| phase == Phase::Running && age >= THRESHOLD - INTERVAL)
        };
        if !workers.iter().any(runs_long) {
            return Self::Known(BTreeMap::new());
        }
        match timeout(LOOK_UP_TIMEOUT, database.lock_holders()).await {
            Ok(Ok(holders)) => Self::Known(holders),
            _ => Self::Unknown,
        }
    }

    /// A worker that waits for a connection is held up by any lock that keeps one busy.
    fn of(&self, worker: &WorkerProgress, phase: Phase) -> LockLookUp<'_> {
        let is_queued = phase == Phase::Queued;
        match self {
            Self::OnSqlite { is_locked: true } if is_queued => LockLookUp::Found(SQLITE_LOCK),
            Self::OnSqlite { .. } => LockLookUp::OnSqlite,
            Self::Known(holders) => {
                let holder = match is_queued {
                    true => holders.values().next(),
                    false => holders.get(&worker.transactions.key()),
                };
                holder.map_or(LockLookUp::NotWaiting, |holder| LockLookUp::Found(holder))
            }
            Self::Unknown => LockLookUp::Failed,
        }
    }
}

fn waits_for_sqlite(worker: &WorkerProgress) -> bool {
    let oldest = worker.transactions.oldest();
    let cannot_begin =
        oldest.is_some_and(|(phase, age)| phase == Phase::Beginning && age >= INTERVAL);
    let last_failure = worker.state.lock().failure.as_ref().map(|failure| failure.cause);
    cannot_begin || last_failure == Some(Cause::Lock)
}

/// What the earlier looks have found of one worker.
#[derive(Default)]
struct History {
    /// The height at which the nodes leave it waiting, and since when.
    waiting_for_nodes: Option<(Height, Instant)>,
    /// The cause that the log last named, and when.
    logged: Option<(Cause, Instant)>,
}

impl History {
    fn find_hold_up(
        &mut self,
        worker: &WorkerProgress,
        locks: &Locks,
        traffic: Option<&Traffic>,
    ) -> Option<HoldUp> {
        let state = worker.state.lock().clone();
        let transaction = worker.transactions.oldest();
        let transaction = transaction
            .map(|(phase, age)| HoldUp::of_transaction(phase, age, locks.of(worker, phase)));

        // A collector that has blocks to commit is not waiting for the nodes.
        let is_waiting = worker.is_collector() && transaction.is_none() && state.failure.is_none();
        let nodes =
            traffic.filter(|_| is_waiting).and_then(|traffic| HoldUp::of_nodes(&state, traffic));
        let nodes = self.time_wait_for_nodes(nodes, state.latest.height);

        let mut candidates =
            [transaction, state.failure, state.waiting, nodes].into_iter().flatten();
        candidates.find(|hold_up| hold_up.since.elapsed() >= THRESHOLD)
    }

    fn time_wait_for_nodes(&mut self, hold_up: Option<HoldUp>, height: Height) -> Option<HoldUp> {
        let earlier = self.waiting_for_nodes.take().filter(|(at, _)| *at == height);
        let mut hold_up = hold_up?;
        hold_up.since = earlier.map_or(hold_up.since, |(_, since)| since);
        self.waiting_for_nodes = Some((height, hold_up.since));
        Some(hold_up)
    }

    fn log(&mut self, worker: &str, hold_up: Option<&HoldUp>) {
        let Some(HoldUp { cause, reason, since }) = hold_up else {
            if self.logged.take().is_some() {
                tracing::info!(worker, "{worker}: no longer held up");
            }
            return;
        };
        let is_known = self
            .logged
            .is_some_and(|(logged, at)| logged == *cause && at.elapsed() < REMINDER_INTERVAL);
        if !is_known {
            let seconds = since.elapsed().as_secs();
            tracing::warn!(
                worker,
                "{worker}: held up for {seconds} s by {}: {reason}",
                cause.phrase()
            );
            self.logged = Some((*cause, Instant::now()));
        }
    }
}
