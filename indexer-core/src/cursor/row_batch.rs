//! The rows that one step takes, and the move of its checkpoint past them.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use diesel::QueryResult;
use supra_indexer_model::table::Table;

use super::merge::Merge;
use crate::DbConnection;
use crate::db::checkpoints::Checkpoint;
use crate::db::stored::StoredRow;
use crate::height::Height;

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

/// The rows of one step, which are read as they are taken.
pub(crate) struct RowBatch {
    checkpoint: Checkpoint,
    rows: Merge,
    /// The last block that all tables have.
    available: Height,
    began: Instant,
    limits: Limits,
    /// One for each table.
    tallies: Vec<Tally>,
    bytes: usize,
}

/// A move of the checkpoint.
pub(crate) struct Moved {
    pub height: Height,
    pub row_count: usize,
    pub is_caught_up: bool,
}

/// How many rows a step has taken from one table.
pub(super) struct Tally {
    pub table: Arc<Table>,
    /// False if they are pruned ones, from the nodes.
    pub is_stored: bool,
    pub rows: usize,
}

impl RowBatch {
    pub(super) fn new(
        checkpoint: Checkpoint,
        rows: Merge,
        tallies: Vec<Tally>,
        available: Height,
        limits: Limits,
    ) -> Self {
        Self { checkpoint, rows, available, began: Instant::now(), limits, tallies, bytes: 0 }
    }

    /// The next row, with the position of its table among the consumer's.
    pub fn next(
        &mut self,
        connection: &mut DbConnection<'_>,
    ) -> QueryResult<Option<(usize, StoredRow)>> {
        let is_full = || self.bytes >= self.limits.bytes || self.began.elapsed() > self.limits.time;
        let Some((input, row)) = self.rows.next(connection, is_full)? else { return Ok(None) };
        self.tallies[input].rows += 1;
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
        if let Some(counts) = self.checkpoint.owner.row_counts_mut() {
            for Tally { table, rows, .. } in self.tallies.iter().filter(|tally| tally.is_stored) {
                let count = counts.entry(table.name.clone()).or_default();
                *count = count.saturating_add(*rows as u64);
            }
        }
        self.checkpoint.move_to(connection, height)?;
        let row_count = self.tallies.iter().map(|tally| tally.rows).sum();
        Ok(Moved { height, row_count, is_caught_up: height == self.available })
    }

    /// The checkpoint and the last block of the rows, for a consumer that moves it in a later transaction.
    pub fn leave_unfinished(self) -> (Checkpoint, Height) {
        (self.checkpoint, self.rows.last_block())
    }
}
