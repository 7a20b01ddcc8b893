//! What holds a worker up, judged from what it and the nodes were last seen to do. Nothing here does I/O.

use std::time::Duration;

use tokio::time::Instant;

use super::WorkerState;
use crate::StoreError;
use crate::db::Phase;
use crate::db::checkpoints::{Cause, Problem, State};
use crate::db::locks::SQLITE_LOCK;
use crate::error::StoreErrorKind;
use crate::net::Traffic;

/// What has lasted this long is a hold-up. With a look at the locks and a write for `status`, that
/// leaves it named within ten seconds.
pub(crate) const THRESHOLD: Duration = Duration::from_secs(4);
/// Longer than any wait between two tries of a request.
pub(super) const FAULT_MEMORY: Duration = Duration::from_secs(12);

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct HoldUp {
    pub cause: Cause,
    pub reason: String,
    pub since: Instant,
}

impl HoldUp {
    fn new(cause: Cause, reason: impl Into<String>, age: Duration) -> Self {
        let now = Instant::now();
        Self { cause, reason: reason.into(), since: now.checked_sub(age).unwrap_or(now) }
    }

    /// A try that `began` then has failed with `error`.
    pub(super) fn of_failure(error: &StoreError, began: Instant) -> Self {
        let cause = match error.kind() {
            StoreErrorKind::Lock => Cause::Lock,
            StoreErrorKind::Outage => Cause::Database,
            StoreErrorKind::Rejection
            | StoreErrorKind::Throttled(_)
            | StoreErrorKind::Gone
            | StoreErrorKind::Other => Cause::FailingCode,
        };
        Self { cause, reason: error.to_string(), since: began }
    }

    /// A transaction has been in `phase` for `age`.
    pub(super) fn of_transaction(phase: Phase, age: Duration, lock: LockLookUp<'_>) -> Self {
        let (cause, reason) = match (phase, lock) {
            (_, LockLookUp::Found(holder)) => (Cause::Lock, holder),
            (Phase::Queued, _) => {
                (Cause::Database, "other workers of this process keep its connections busy")
            }
            (Phase::Beginning, LockLookUp::OnSqlite) => (Cause::Lock, SQLITE_LOCK),
            (Phase::Beginning, _) | (_, LockLookUp::Failed) => {
                (Cause::Database, "the database does not answer")
            }
            (Phase::Running, LockLookUp::OnSqlite | LockLookUp::NotWaiting) => (
                Cause::SlowCode,
                "its transaction runs on and on, in a slow handler, store or statement",
            ),
        };
        Self::new(cause, reason, age)
    }

    /// Why the nodes give a collector no block, if there should be one. How long that has been so is not known.
    pub(super) fn of_nodes(state: &WorkerState, traffic: &Traffic) -> Option<Self> {
        if !state.activity.needs_nodes() {
            return None;
        }
        let height = state.latest.height;
        let still_for = state.latest.at.elapsed();
        let recent_fault = traffic.last_fault.as_ref().filter(|(_, age)| *age < FAULT_MEMORY);
        let recent_fault = recent_fault.map(|(fault, _)| fault.clone());
        // A tip that was named before the last streamed block says nothing.
        let tip = traffic.last_tip.filter(|(_, age)| *age < still_for);
        let lower_tip = tip.map(|(tip, _)| tip).filter(|tip| *tip < height);
        let has_block_to_give = traffic.settled.is_some_and(|last| last > height);
        let is_listing = traffic.since_listing.is_some_and(|age| age < THRESHOLD);

        let away = |reason| Some(Self::new(Cause::NodeAway, reason, Duration::ZERO));
        let behind = |reason| Some(Self::new(Cause::NodeBehind, reason, Duration::ZERO));
        match (lower_tip, recent_fault) {
            (_, Some(fault)) if traffic.failing_for.is_some() => away(fault),
            (Some(tip), _) if height < state.first_block => behind(format!(
                "the chain is at block {tip}, and has yet to reach the first block, {}",
                state.first_block
            )),
            (Some(tip), _) => behind(format!(
                "the node is at block {tip}, but block {height} is indexed: it is behind, or its chain has been reset"
            )),
            (None, Some(fault)) if has_block_to_give || !traffic.has_checked_node => away(fault),
            _ if !traffic.has_checked_node => {
                behind("no node has yet shown that it has the database's chain".to_owned())
            }
            _ if has_block_to_give && !is_listing => {
                away(format!("no node has yet answered for block {}", height.next()))
            }
            _ => None,
        }
    }

    /// How `status` shows it.
    pub fn to_problem(&self) -> Problem {
        let state = if self.cause == Cause::FailingCode { State::Failing } else { State::Blocked };
        let reason = crate::error::printable_reason(&self.reason);
        Problem { state, reason, event: None, cause: Some(self.cause) }
    }
}

/// What the database says of the lock that one transaction may be waiting for.
#[derive(Clone, Copy)]
pub(super) enum LockLookUp<'a> {
    OnSqlite,
    Found(&'a str),
    NotWaiting,
    Failed,
}
