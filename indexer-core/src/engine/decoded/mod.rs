//! Items that are decoded and wait to be written, and the writing of them.

mod rejections;
mod trials;

use std::collections::BTreeSet;
use std::ops::{Range, RangeInclusive};
use std::sync::Arc;

pub(crate) use trials::TrialSize;

use crate::collector_spec::{CollectorSpec, Rows};
use crate::db::ingestion_errors::{self, IngestionError};
use crate::db::table::{self, Row};
use crate::height::Height;
use crate::item::Item;
use crate::{DbConnection, StoreError};

/// What became of one item.
pub(crate) enum Decoding<'a> {
    /// It has a row, in this block.
    Row(Height),
    /// The decoder refused it, and this is its record.
    Failed(Height, &'a IngestionError),
    /// It is recorded too, but says nothing of the struct: it was a gap, or a call that has failed.
    Inconclusive,
}

/// Each item that was pushed ends up as a row or as an error record. None is dropped.
pub(crate) struct Decoded {
    name: &'static str,
    /// Whether its table is derived, and so can take a block's rows a few at a time.
    is_derived: bool,
    trial_size: Arc<TrialSize>,
    rows: Box<dyn Rows>,
    /// The item behind each row, in case the database rejects it.
    items: Vec<Item>,
    errors: Vec<IngestionError>,
    bytes: usize,
}

impl Decoded {
    /// `trial_size` is the collector's, which lasts from one commit to the next.
    pub fn new(spec: &CollectorSpec, trial_size: &Arc<TrialSize>) -> Self {
        Self {
            name: spec.name,
            is_derived: spec.table.is_some(),
            trial_size: Arc::clone(trial_size),
            rows: spec.new_rows(),
            items: Vec::new(),
            errors: Vec::new(),
            bytes: 0,
        }
    }

    /// Runs the collector's decoder on `item`, and keeps the row or else an error record.
    pub fn push(&mut self, item: Item) -> Decoding<'_> {
        self.bytes += item.size();
        let height = item.height();
        let Err(reason) = self.rows.push(&item) else {
            self.items.push(item);
            return Decoding::Row(height);
        };
        if matches!(&item, Item::Event(event) if event.is_failed_call()) {
            self.errors.push(IngestionError::for_failed_call(self.name, &item, reason));
            return Decoding::Inconclusive;
        }
        self.errors.push(IngestionError::new(self.name, &item, reason));
        match item {
            Item::Gap(_) => Decoding::Inconclusive,
            _ => Decoding::Failed(height, &self.errors[self.errors.len() - 1]),
        }
    }

    /// Forgets the rows of the blocks from `first` on.
    pub fn forget_rows_from(&mut self, first: Height) {
        self.remove(self.rows_of(&(first..=Height::MAX)));
    }

    /// Forgets the rows and the errors of the blocks from `first` on.
    pub fn forget_from(&mut self, first: Height) {
        self.forget_rows_from(first);
        self.errors.retain(|error| error.block_height < first);
    }

    /// Roughly the memory that the raw items take.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn row_count(&self) -> usize {
        self.items.len()
    }

    /// Each item that has a row, and that row unless the store is hand-written.
    pub fn rows(&self) -> impl Iterator<Item = (&Item, Option<&dyn Row>)> {
        self.items.iter().enumerate().map(|(row, item)| (item, self.rows.get(row)))
    }

    pub fn errors(&self) -> &[IngestionError] {
        &self.errors
    }

    /// Makes its rows and errors in `blocks` all that is stored for them.
    pub fn write(
        &mut self,
        connection: &mut DbConnection<'_>,
        blocks: RangeInclusive<Height>,
    ) -> Result<(), StoreError> {
        self.store(connection, blocks.clone())?;
        let notes = self.notes_of_nul(&blocks);
        let errors = self.errors.iter().filter(|error| blocks.contains(&error.block_height));
        let records: Vec<_> = errors.chain(&notes).collect();
        Ok(ingestion_errors::replace(connection, self.name, blocks, &records)?)
    }

    /// Like [`Self::write`], for the one `version` that it holds. The rows and errors of the others stay, and
    /// no row is stored before the block `first_stored`. It returns the first block that has gained anything.
    pub fn write_version(
        &mut self,
        connection: &mut DbConnection<'_>,
        version: &CollectorSpec,
        blocks: RangeInclusive<Height>,
        first_stored: Height,
    ) -> Result<Option<Height>, StoreError> {
        let stored_blocks = first_stored.max(*blocks.start())..=*blocks.end();
        table::delete_version(
            connection,
            self.name,
            version.subscription.as_written(),
            &stored_blocks,
        )?;
        if !stored_blocks.is_empty() {
            self.add_rows(connection, &stored_blocks)?;
        }

        let mut of_others = ingestion_errors::load(connection, self.name, &blocks)?;
        of_others.retain(|record| record.version() != version.version);
        // All versions have the same gaps.
        let taken = BTreeSet::from_iter(of_others.iter().map(IngestionError::position));
        let new_errors =
            Vec::from_iter(self.errors.iter().filter(|error| !taken.contains(&error.position())));
        let notes = self.notes_of_nul(&blocks);
        let records =
            Vec::from_iter(of_others.iter().chain(&notes).chain(new_errors.iter().copied()));
        ingestion_errors::replace(connection, self.name, blocks, &records)?;
        Ok(new_errors
            .iter()
            .map(|error| error.block_height)
            .chain(self.items.first().map(Item::height))
            .min())
    }

    fn notes_of_nul(&self, blocks: &RangeInclusive<Height>) -> Vec<IngestionError> {
        let with_nul = self.items[self.rows_of(blocks)].iter().filter(|item| item.had_nul());
        with_nul.map(|item| IngestionError::for_nul(self.name, item)).collect()
    }

    fn rows_of(&self, blocks: &RangeInclusive<Height>) -> Range<usize> {
        let start = self.items.partition_point(|item| item.height() < *blocks.start());
        start..self.items.partition_point(|item| item.height() <= *blocks.end())
    }

    fn remove(&mut self, rows: Range<usize>) {
        self.items.drain(rows.clone());
        self.rows.remove(rows);
    }
}
