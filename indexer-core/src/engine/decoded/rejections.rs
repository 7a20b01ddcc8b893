//! Storing rows of which the database may reject some.
//!
//! A row is set aside if it is rejected after all the accepted rows before it. So of two rows that clash
//! under a unique index, the first is stored.

use std::ops::{Range, RangeInclusive};

use super::Decoded;
use super::trials::{IfAccepted, Rejected, TrialOutcome, TrialSize, find_rejected, try_write};
use crate::db::ingestion_errors::IngestionError;
use crate::db::table::NO_BLOCKS;
use crate::height::Height;
use crate::{DbConnection, StoreError};

/// A hand-written store writes a block again from its start for each rejected row. In a block of more
/// rows than this, with many rejected, that would take too long.
const LARGE_BLOCK_ROWS: usize = 256;
const MANY_REJECTED_ROWS: usize = 8;

impl Decoded {
    /// Makes its rows all that is stored for `blocks`, and turns the rejected ones into errors.
    pub(super) fn store(
        &mut self,
        connection: &mut DbConnection<'_>,
        blocks: RangeInclusive<Height>,
    ) -> Result<(), StoreError> {
        if self.is_derived {
            return self.store_by_rows(connection, blocks);
        }
        self.store_by_blocks(connection, blocks)
    }

    /// A derived table can add rows to a block, so no accepted row is written twice.
    fn store_by_rows(
        &mut self,
        connection: &mut DbConnection<'_>,
        blocks: RangeInclusive<Height>,
    ) -> Result<(), StoreError> {
        self.rows.store(connection, blocks.clone(), 0..0)?;
        self.add_rows(connection, &blocks)
    }

    /// Adds its rows of `blocks` to a derived table, and turns the rejected ones into errors.
    pub(super) fn add_rows(
        &mut self,
        connection: &mut DbConnection<'_>,
        blocks: &RangeInclusive<Height>,
    ) -> Result<(), StoreError> {
        let rows = self.rows_of(blocks);
        let add = |rows| self.try_rows(connection, IfAccepted::Keep, &NO_BLOCKS, rows);
        let rejected = find_rejected(rows, &self.trial_size, add)?;
        self.set_aside(rejected);
        Ok(())
    }

    /// A hand-written store can only replace blocks, so each trial holds whole ones.
    fn store_by_blocks(
        &mut self,
        connection: &mut DbConnection<'_>,
        mut blocks: RangeInclusive<Height>,
    ) -> Result<(), StoreError> {
        loop {
            let part = self.blocks_of_next_trial(&blocks);
            let rows = self.rows_of(&part);
            let outcome = self.try_rows(connection, IfAccepted::Keep, &part, rows.clone())?;
            self.trial_size.note(rows.len(), &outcome);
            match outcome {
                TrialOutcome::Accepted => {}
                TrialOutcome::Rejected(reason) if rows.is_empty() => return Err(reason),
                // The next trial holds only the first of these blocks.
                TrialOutcome::Rejected(_)
                    if self.height(rows.start) < self.height(rows.end - 1) =>
                {
                    continue;
                }
                TrialOutcome::Rejected(_) => {
                    self.search_block(connection, &part)?;
                    self.rows.store(connection, part.clone(), self.rows_of(&part))?;
                }
            }
            if part.end() == blocks.end() {
                return Ok(());
            }
            blocks = part.end().next()..=*blocks.end();
        }
    }

    /// The first of `blocks`, enough to hold the rows of a trial.
    fn blocks_of_next_trial(&self, blocks: &RangeInclusive<Height>) -> RangeInclusive<Height> {
        let rows = self.rows_of(blocks);
        let trial = self.trial_size.first_of(rows.clone());
        if trial == rows {
            return blocks.clone();
        }
        *blocks.start()..=self.height(trial.end - 1)
    }

    /// Sets aside the rejected rows of the one block in `blocks` that has rows. It stores nothing.
    fn search_block(
        &mut self,
        connection: &mut DbConnection<'_>,
        blocks: &RangeInclusive<Height>,
    ) -> Result<(), StoreError> {
        let Range { start, end } = self.rows_of(blocks);
        // If it rejects even no rows at all, then the fault is not in the rows.
        let of_no_rows = self.try_rows(connection, IfAccepted::Undo, blocks, start..start)?;
        if let TrialOutcome::Rejected(reason) = of_no_rows {
            return Err(reason);
        }
        let is_large = end - start > LARGE_BLOCK_ROWS;
        let mut first_untried = start;
        let mut rejected_count = 0;
        while let Some(rejected) = self.next_rejected(connection, blocks, first_untried)? {
            first_untried = rejected.row;
            self.record(&rejected);
            self.remove(rejected.row..rejected.row + 1);
            rejected_count += 1;
            if is_large && rejected_count == MANY_REJECTED_ROWS {
                self.set_aside_rejected_alone(connection, blocks, first_untried)?;
            }
        }
        Ok(())
    }

    /// The first row from `first_untried` on that is rejected after all the rows of its block before it.
    fn next_rejected(
        &self,
        connection: &mut DbConnection<'_>,
        blocks: &RangeInclusive<Height>,
        mut first_untried: usize,
    ) -> Result<Option<Rejected>, StoreError> {
        let rows = self.rows_of(blocks);
        // Each trial repeats the rows before it, so few large steps cost less than many small ones.
        let mut step = 1;
        while first_untried < rows.end {
            let end = rows.end.min(first_untried + step);
            match self.try_rows(connection, IfAccepted::Undo, blocks, rows.start..end)? {
                TrialOutcome::Accepted => {
                    first_untried = end;
                    step *= 2;
                }
                TrialOutcome::Rejected(_) if end > first_untried + 1 => {
                    step = (end - first_untried) / 2
                }
                TrialOutcome::Rejected(reason) => {
                    return Ok(Some(Rejected { row: first_untried, reason }));
                }
            }
        }
        Ok(None)
    }

    /// Sets aside, in one pass, the rows from `first_untried` on that are rejected even with no other row
    /// of their block. That leaves only rows that clash for the slower search.
    fn set_aside_rejected_alone(
        &mut self,
        connection: &mut DbConnection<'_>,
        blocks: &RangeInclusive<Height>,
        first_untried: usize,
    ) -> Result<(), StoreError> {
        let rows = first_untried..self.rows_of(blocks).end;
        let try_and_undo = |rows| self.try_rows(connection, IfAccepted::Undo, blocks, rows);
        let rejected = find_rejected(rows, &TrialSize::default(), try_and_undo)?;
        self.set_aside(rejected);
        Ok(())
    }

    fn try_rows(
        &self,
        connection: &mut DbConnection<'_>,
        if_accepted: IfAccepted,
        blocks: &RangeInclusive<Height>,
        rows: Range<usize>,
    ) -> Result<TrialOutcome, StoreError> {
        try_write(connection, if_accepted, |connection| {
            self.rows.store(connection, blocks.clone(), rows)
        })
    }

    /// Turns rows into errors in one pass. Removing them one by one would move all the others each time.
    fn set_aside(&mut self, rejected: Vec<Rejected>) {
        if rejected.is_empty() {
            return;
        }
        let mut is_kept = vec![true; self.items.len()];
        for rejected in &rejected {
            self.record(rejected);
            is_kept[rejected.row] = false;
        }
        let mut of_items = is_kept.iter();
        self.items.retain(|_| of_items.next() == Some(&true));
        let mut of_rows = is_kept.iter();
        self.rows.retain(&mut || of_rows.next() == Some(&true));
    }

    fn record(&mut self, Rejected { row, reason }: &Rejected) {
        self.errors.push(IngestionError::new(self.name, &self.items[*row], reason));
    }

    fn height(&self, row: usize) -> Height {
        self.items[row].height()
    }
}
