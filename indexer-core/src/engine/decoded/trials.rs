//! Writes that a store may reject, and how many rows to risk in one.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::{DbConnection, StoreError};

/// A trial holds one row for every this many that were accepted since the last rejection. A rejected
/// trial is wasted, so this keeps the waste to a quarter of the rows.
const ACCEPTED_ROWS_PER_RISKED_ROW: usize = 4;

/// How many rows to try at once. It lasts from one commit to the next, and has no limit until the
/// first rejection.
pub(crate) struct TrialSize {
    accepted_in_a_row: AtomicUsize,
}

impl Default for TrialSize {
    fn default() -> Self {
        Self { accepted_in_a_row: AtomicUsize::new(usize::MAX) }
    }
}

impl TrialSize {
    /// The first of `rows`, as many as the next trial should hold.
    pub(super) fn first_of(&self, rows: Range<usize>) -> Range<usize> {
        let size =
            1 + self.accepted_in_a_row.load(Ordering::Relaxed) / ACCEPTED_ROWS_PER_RISKED_ROW;
        rows.start..rows.start + size.min(rows.len())
    }

    pub(super) fn note(&self, rows: usize, outcome: &TrialOutcome) {
        let accepted = match outcome {
            TrialOutcome::Accepted => {
                self.accepted_in_a_row.load(Ordering::Relaxed).saturating_add(rows)
            }
            TrialOutcome::Rejected(_) => 0,
        };
        self.accepted_in_a_row.store(accepted, Ordering::Relaxed);
    }
}

pub(super) enum TrialOutcome {
    Accepted,
    Rejected(StoreError),
}

/// A row that was rejected, and why.
pub(super) struct Rejected {
    pub row: usize,
    pub reason: StoreError,
}

/// Gives all of `rows` to `try_rows`, in order and a few at a time, and returns the rejected ones.
pub(super) fn find_rejected(
    mut rows: Range<usize>,
    size: &TrialSize,
    mut try_rows: impl FnMut(Range<usize>) -> Result<TrialOutcome, StoreError>,
) -> Result<Vec<Rejected>, StoreError> {
    let mut rejected = Vec::new();
    while !rows.is_empty() {
        let trial = size.first_of(rows.clone());
        let outcome = try_rows(trial.clone())?;
        size.note(trial.len(), &outcome);
        match outcome {
            TrialOutcome::Accepted => {}
            // The next trials are smaller, and begin at the same row.
            TrialOutcome::Rejected(_) if trial.len() > 1 => continue,
            TrialOutcome::Rejected(reason) => rejected.push(Rejected { row: trial.start, reason }),
        }
        rows.start = trial.end;
    }
    Ok(rejected)
}

/// What becomes of a trial's rows if they are accepted.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum IfAccepted {
    Keep,
    Undo,
}

/// Runs `write` so that a rejection undoes it, and leaves the transaction usable.
///
/// Diesel does not release a savepoint that it has rolled back to. Thousands of those would use up
/// Postgres's table of locks, so this makes its own.
pub(super) fn try_write(
    connection: &mut DbConnection<'_>,
    if_accepted: IfAccepted,
    write: impl FnOnce(&mut DbConnection<'_>) -> Result<(), StoreError>,
) -> Result<TrialOutcome, StoreError> {
    connection.execute("SAVEPOINT indexer_trial")?;
    let outcome = match write(connection) {
        Ok(()) => TrialOutcome::Accepted,
        Err(reason) if reason.is_rejection() => TrialOutcome::Rejected(reason),
        // The whole transaction is rolled back.
        Err(failure) => return Err(failure),
    };
    let end = match (&outcome, if_accepted) {
        (TrialOutcome::Accepted, IfAccepted::Keep) => "RELEASE SAVEPOINT indexer_trial",
        _ => "ROLLBACK TO SAVEPOINT indexer_trial; RELEASE SAVEPOINT indexer_trial",
    };
    connection.execute(end)?;
    Ok(outcome)
}
