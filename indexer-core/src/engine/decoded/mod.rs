//! Events that are decoded and wait to be written, and the writing of them.

mod rejections;
mod trials;

use std::ops::{Range, RangeInclusive};
use std::sync::Arc;

pub(crate) use trials::TrialSize;

use crate::collector_spec::{CollectorSpec, Rows};
use crate::db::ingestion_errors::{self, IngestionError};
use crate::db::table::Row;
use crate::{DbConnection, RawEvent, StoreError};

/// Each event that was pushed ends up as a row or as an error record. None is dropped.
pub(crate) struct Decoded {
    name: &'static str,
    /// Whether its table is derived, and so can take a block's rows a few at a time.
    is_derived: bool,
    trial_size: Arc<TrialSize>,
    rows: Box<dyn Rows>,
    /// The event behind each row, in case the database rejects it.
    events: Vec<RawEvent>,
    errors: Vec<IngestionError>,
    bytes: usize,
}

impl Decoded {
    pub fn new(spec: &CollectorSpec) -> Self {
        Self {
            name: spec.name,
            is_derived: spec.table.is_some(),
            trial_size: Arc::clone(&spec.trial_size),
            rows: spec.new_rows(),
            events: Vec::new(),
            errors: Vec::new(),
            bytes: 0,
        }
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
