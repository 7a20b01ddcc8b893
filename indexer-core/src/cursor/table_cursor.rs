//! The cursor within one transaction, which is one *step* of a consumer.
//!
//! A step begins by locking the consumer's checkpoint, and learns all else after that. So any number
//! of processes can take steps, and each row is still taken once.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use diesel::QueryResult;

use super::CursorSpec;
use super::backlog::{Backlog, superseded};
use super::merge::Merge;
use crate::DbConnection;
use crate::db::Failure;
use crate::db::checkpoints::{Checkpoint, EventLocation, Problem, State};
use crate::db::ingestion_errors::{self, ErrorFilter, IngestionError};
use crate::db::row_pages::RowPages;
use crate::db::stored::{StoredRow, block_of_row};
use crate::height::{ChainPosition, Height};
use crate::replica::Lease;

#[derive(Clone)]
pub(super) struct TableCursor {
    pub spec: Arc<CursorSpec>,
    pub lease: Lease,
    /// The records of `ingestion_errors` at which it waits, if it waits at any.
    pub blocking_errors: ErrorFilter,
}

/// A cursor whose checkpoint this transaction has locked.
pub(crate) struct LockedCursor {
    cursor: TableCursor,
    checkpoint: Checkpoint,
}

/// How much one step takes. It always takes at least one block, and only whole ones.
#[derive(Clone, Copy)]
pub(crate) struct Limits {
    /// Of all tables together.
    pub rows: Option<usize>,
    /// Of those rows in memory, which bounds what a consumer holds that keeps them all.
    pub bytes: usize,
    pub time: Duration,
    /// The step ends before this block.
    pub before: Option<Height>,
}

/// What a step finds.
pub(crate) enum Next {
    Rows(RowBatch),
    /// The consumer has to undo all that it has done, and then apply this.
    Reset(Reset),
    Idle(Idle),
}

/// Why a step has nothing to do.
pub(crate) enum Idle {
    CaughtUp,
    /// The next event is in `ingestion_errors`.
    AtError(Problem),
    /// There is work, but another replica has the lease. With what holds that replica up, if anything does.
    NotOurs(Option<Problem>),
}

/// Takes a cursor back to before the first row of its tables.
#[must_use]
pub(crate) struct Reset {
    checkpoint: Checkpoint,
    inputs: Vec<Checkpoint>,
}

/// The rows of one step, which are read as they are taken.
pub(crate) struct RowBatch {
    checkpoint: Checkpoint,
    rows: Merge,
    /// The last block that all tables have.
    available: Height,
    began: Instant,
    limits: Limits,
    row_count: usize,
    bytes: usize,
}

/// A move of the checkpoint.
pub(crate) struct Moved {
    pub height: Height,
    pub row_count: usize,
    pub is_caught_up: bool,
}

impl TableCursor {
    pub fn lock(self, connection: &mut DbConnection<'_>) -> Result<LockedCursor, Failure> {
        let stored = Checkpoint::lock(connection, &self.spec.name)?;
        let checkpoint = stored.filter(|stored| self.spec.owns(stored)).ok_or_else(superseded)?;
        Ok(LockedCursor { cursor: self, checkpoint })
    }
}

impl LockedCursor {
    pub fn checkpoint(&self) -> &Checkpoint {
        &self.checkpoint
    }

    pub fn next(self, connection: &mut DbConnection<'_>, limits: Limits) -> Result<Next, Failure> {
        let inputs = self.cursor.spec.inputs(&Checkpoint::all(connection)?)?;
        Ok(match Backlog::of(&self.checkpoint, &inputs) {
            Backlog::Empty => Next::Idle(Idle::CaughtUp),
            _ if !self.cursor.lease.covers(&self.checkpoint) => {
                Next::Idle(Idle::NotOurs(self.checkpoint.problem))
            }
            Backlog::Outdated => Next::Reset(Reset { checkpoint: self.checkpoint, inputs }),
            Backlog::Through(available) => {
                self.next_rows(connection, &inputs, available, limits)?
            }
        })
    }

    fn next_rows(
        self,
        connection: &mut DbConnection<'_>,
        inputs: &[Checkpoint],
        available: Height,
        limits: Limits,
    ) -> QueryResult<Next> {
        let next_block = self.checkpoint.block_height.next();
        // Rows below a table's first block are those of a `refetch` that has yet to finish.
        let starts: Vec<_> = inputs.iter().map(|input| input.first_block.max(next_block)).collect();
        let mut last = available;
        if let Some(before) = limits.before {
            last = last.min(before.previous()).max(next_block);
        }
        if let Some(error) = self.first_error(connection, &starts, last)? {
            last = error.block_height.previous();
            if last < next_block {
                let problem = waiting_at(error);
                self.checkpoint.report(connection, &problem)?;
                return Ok(Next::Idle(Idle::AtError(problem)));
            }
        }
        Ok(Next::Rows(RowBatch {
            rows: self.merge(connection, &starts, last, limits.rows)?,
            checkpoint: self.checkpoint,
            available,
            began: Instant::now(),
            limits,
            row_count: 0,
            bytes: 0,
        }))
    }

    /// The first event up to the block `last` that has no row, unless such events are passed over.
    fn first_error(
        &self,
        connection: &mut DbConnection<'_>,
        starts: &[Height],
        last: Height,
    ) -> QueryResult<Option<IngestionError>> {
        let TableCursor { spec, blocking_errors, .. } = &self.cursor;
        if !spec.waits_at_errors {
            return Ok(None);
        }
        let mut errors = Vec::new();
        for (table, start) in spec.table_names().zip(starts) {
            let first = ChainPosition::start_of(*start);
            errors.extend(ingestion_errors::unresolved(
                connection,
                table,
                *blocking_errors,
                first,
                last,
                1,
            )?);
        }
        Ok(errors.into_iter().min_by_key(IngestionError::position))
    }

    /// About `max_rows` rows of all tables, from no further than the block `last`.
    fn merge(
        &self,
        connection: &mut DbConnection<'_>,
        starts: &[Height],
        mut last: Height,
        max_rows: Option<usize>,
    ) -> QueryResult<Merge> {
        let CursorSpec { tables, order, .. } = &*self.cursor.spec;
        // At the tip a step has one block, and so no end to look for.
        let has_several_blocks = last > self.checkpoint.block_height.next();
        if let Some(max_rows) = max_rows.filter(|_| has_several_blocks) {
            for (table, start) in tables.iter().zip(starts) {
                let end = block_of_row(connection, table, *start, max_rows / tables.len())?;
                last = end.map_or(last, |end| end.min(last));
            }
        }
        let inputs =
            tables.iter().zip(starts).map(|(table, start)| RowPages::new(table, *start..=last));
        Ok(Merge::new(inputs.collect(), *order, last))
    }
}

fn waiting_at(error: IngestionError) -> Problem {
    let IngestionError { collector: table, block_height, event_index, reason, .. } = error;
    let event = EventLocation { table, block_height, event_index };
    Problem { state: State::Waiting, reason, event: Some(event) }
}

impl Reset {
    /// Returns the checkpoint as it then is.
    pub fn apply(mut self, connection: &mut DbConnection<'_>) -> QueryResult<Checkpoint> {
        self.checkpoint.reset(connection, &self.inputs)?;
        Ok(self.checkpoint)
    }
}

impl RowBatch {
    /// The next row, with the position of its table among the consumer's.
    pub fn next(
        &mut self,
        connection: &mut DbConnection<'_>,
    ) -> QueryResult<Option<(usize, StoredRow)>> {
        let is_full = || self.bytes >= self.limits.bytes || self.began.elapsed() > self.limits.time;
        let Some((input, row)) = self.rows.next(connection, is_full)? else { return Ok(None) };
        self.row_count += 1;
        self.bytes += row.size();
        Ok(Some((input, row)))
    }

    /// Some of the rows that follow in the table at the position `input`. The step may end before them.
    pub fn upcoming(&self, input: usize) -> &VecDeque<StoredRow> {
        self.rows.upcoming(input)
    }

    /// Moves the checkpoint past the rows, in this transaction. Call it once all have been taken.
    pub fn finish(mut self, connection: &mut DbConnection<'_>) -> QueryResult<Moved> {
        let height = self.rows.last_block();
        self.checkpoint.move_to(connection, height)?;
        Ok(Moved { height, row_count: self.row_count, is_caught_up: height == self.available })
    }

    /// The checkpoint and the last block of the rows, for a consumer that moves it in a later transaction.
    pub fn leave_unfinished(self) -> (Checkpoint, Height) {
        (self.checkpoint, self.rows.last_block())
    }
}
