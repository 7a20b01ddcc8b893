//! What follows a failure of a consumer: its report, and the wait before the next try.

use std::time::Duration;

use supra_indexer_model::names::printable;
use tokio::time::{Instant, sleep_until};

use super::CursorTask;
use crate::db::Worker;
use crate::db::checkpoints::{Checkpoint, EventLocation, Problem, State};
use crate::error::printable_reason;
use crate::retry::Backoff;
use crate::{DbConnection, Error, StoreError};

pub(super) const LONGEST_RETRY: Duration = Duration::from_secs(5);
/// Once collection has ended, a receiver that asks for a longer wait ends the run.
const LONGEST_WAIT_AT_END: Duration = Duration::from_secs(60);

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
    /// Tells the log and `status` of `failure`, and returns when the next try is due. It fails if
    /// collection has ended, and the consumer's code has had all its tries.
    pub async fn back_off(
        &mut self,
        failure: FailedTry,
        retries: &mut Retries,
    ) -> Result<(), Error> {
        let FailedTry { reason, began, checkpoint, event } = failure;
        let height = event.as_ref().map(|event| event.block_height.to_i64());
        let problem = Problem::new(State::Failing, printable_reason(&reason.to_string()), event);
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
}

pub(super) fn explain(problem: &Problem) -> Error {
    let Problem { state, reason, event, .. } = problem;
    if *state == State::Stopped {
        return Error::handler(reason, "do one of those, or remove the sink and `drop` it");
    }
    let at_event = event.as_ref().map(|event| format!(" at {event}")).unwrap_or_default();
    if *state != State::Waiting {
        let help = "remove the cause and start again, which resumes there";
        return Error::handler(format!("it fails{at_event}: {reason}"), help);
    }
    let (_, help) = problem.reason_and_help();
    Error::decode(format!("it waits{at_event}, which is in `ingestion_errors`: {reason}"), help)
}
