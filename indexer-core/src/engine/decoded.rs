//! Events that are decoded and wait to be written, and the writing of them.

use std::ops::{Range, RangeInclusive};

use crate::db::ingestion_errors::{self, IngestionError};
use crate::db::table::Row;
use crate::registration::{Registration, Rows};
use crate::{DbConnection, RawEvent, StoreError};

/// Each event that was pushed ends up as a row or as an error record. None is dropped.
pub(crate) struct Decoded {
    name: &'static str,
    rows: Box<dyn Rows>,
    /// The event behind each row, in case the database rejects it.
    events: Vec<RawEvent>,
    errors: Vec<IngestionError>,
    bytes: usize,
}

impl Decoded {
    pub fn new(registration: &Registration) -> Self {
        let rows = registration.new_rows();
        Self { name: registration.name, rows, events: Vec::new(), errors: Vec::new(), bytes: 0 }
    }

    /// Decodes `event`, or else records it and returns the record.
    pub fn push(&mut self, event: RawEvent) -> Option<&IngestionError> {
        self.bytes += event.size();
        match self.rows.push(&event) {
            Ok(()) => {
                self.events.push(event);
                None
            }
            Err(reason) => {
                self.errors.push(IngestionError::new(self.name, &event, reason));
                self.errors.last()
            }
        }
    }

    /// Forgets the rows of the blocks from `height` on.
    pub fn forget_rows_of(&mut self, height: u64) {
        self.remove(self.rows_of(&(height.cast_signed()..=i64::MAX)));
    }

    /// Forgets the rows and the errors of the blocks from `first` on.
    pub fn forget_from(&mut self, first: u64) {
        self.forget_rows_of(first);
        self.errors.retain(|error| error.block_height < first.cast_signed());
    }

    /// Roughly the memory that the raw events take.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn row_count(&self) -> usize {
        self.events.len()
    }

    /// Each event that has a row, and that row unless the store is hand-written.
    pub fn rows(&self) -> impl Iterator<Item = (&RawEvent, Option<&dyn Row>)> {
        self.events.iter().enumerate().map(|(row, event)| (event, self.rows.get(row)))
    }

    pub fn errors(&self) -> &[IngestionError] {
        &self.errors
    }

    /// Makes its rows and errors in `blocks` all that is stored for them.
    pub fn write(
        &mut self,
        connection: &mut DbConnection<'_>,
        blocks: RangeInclusive<i64>,
    ) -> Result<(), StoreError> {
        self.store(connection, blocks.clone())?;
        let with_nul = self.events[self.rows_of(&blocks)].iter().filter(|event| event.had_nul());
        let notes: Vec<_> =
            with_nul.map(|event| IngestionError::for_nul(self.name, event)).collect();
        let errors = self.errors.iter().filter(|error| blocks.contains(&error.block_height));
        let records: Vec<_> = errors.chain(&notes).collect();
        Ok(ingestion_errors::replace(connection, self.name, blocks, &records)?)
    }

    /// Stores `blocks`, halving them until what the database rejects is within one block.
    fn store(
        &mut self,
        connection: &mut DbConnection<'_>,
        blocks: RangeInclusive<i64>,
    ) -> Result<(), StoreError> {
        let rows = self.rows_of(&blocks);
        match connection
            .savepoint(|connection| self.rows.store(connection, blocks.clone(), rows.clone()))
        {
            Err(error) if error.is_rejection() && !rows.is_empty() => {}
            outcome => return outcome,
        }
        let height = |row: usize| self.events[row].block_height.cast_signed();
        let (first, middle, last) =
            (height(rows.start), height(rows.start.midpoint(rows.end)), height(rows.end - 1));
        if first < last {
            let split = middle.min(last - 1);
            self.store(connection, *blocks.start()..=split)?;
            return self.store(connection, split + 1..=*blocks.end());
        }
        self.set_aside_rejected(connection, &blocks)?;
        self.rows.store(connection, blocks.clone(), self.rows_of(&blocks))
    }

    /// Tries rows with those before them, since a row may be rejected for being another's twin.
    fn set_aside_rejected(
        &mut self,
        connection: &mut DbConnection<'_>,
        blocks: &RangeInclusive<i64>,
    ) -> Result<(), StoreError> {
        let start = self.rows_of(blocks).start;
        // If it rejects even no rows at all, then the fault is not in the rows.
        self.rehearse(connection, blocks, start..start)?;
        let mut accepted = start;
        // The run of rows to try next doubles while they are accepted.
        let mut run = 1;
        while accepted < self.rows_of(blocks).end {
            let end = self.rows_of(blocks).end.min(accepted + run);
            match self.rehearse(connection, blocks, start..end) {
                Ok(()) => (accepted, run) = (end, run * 2),
                Err(error) if !error.is_rejection() => return Err(error),
                Err(_) if end > accepted + 1 => run = (end - accepted) / 2,
                Err(reason) => {
                    self.errors.push(IngestionError::new(
                        self.name,
                        &self.events[accepted],
                        reason,
                    ));
                    self.remove(accepted..end);
                }
            }
        }
        Ok(())
    }

    /// Whether `rows` would be stored. Nothing is kept.
    fn rehearse(
        &self,
        connection: &mut DbConnection<'_>,
        blocks: &RangeInclusive<i64>,
        rows: Range<usize>,
    ) -> Result<(), StoreError> {
        let mut outcome = None;
        let undone = connection.savepoint(|connection| {
            outcome = Some(self.rows.store(connection, blocks.clone(), rows));
            Err(diesel::result::Error::RollbackTransaction)
        });
        match (outcome, undone) {
            (Some(outcome), Err(diesel::result::Error::RollbackTransaction)) => outcome,
            (_, undone) => Ok(undone?),
        }
    }

    fn rows_of(&self, blocks: &RangeInclusive<i64>) -> Range<usize> {
        let height = |event: &RawEvent| event.block_height.cast_signed();
        let start = self.events.partition_point(|event| height(event) < *blocks.start());
        start..self.events.partition_point(|event| height(event) <= *blocks.end())
    }

    fn remove(&mut self, rows: Range<usize>) {
        self.events.drain(rows.clone());
        self.rows.remove(rows);
    }
}
