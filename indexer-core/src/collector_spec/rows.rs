//! A collector's typed rows, behind a trait that hides their type.

use std::ops::{Range, RangeInclusive};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use crate::db::table::Row;
use crate::error::panic_message;
use crate::height::Height;
use crate::item::Item;
use crate::{DbConnection, DecodeError, EventStore, ExtractEventData, HasBlockHeight, StoreError};

/// Turns an item into a row. It is never given a gap.
pub(super) type Decoder<E> = fn(&Item) -> Result<E, DecodeError>;

/// The [`Decoder`] of events, which runs the derived or hand-written `extract`.
pub(super) fn decode_event<E, R>(item: &Item) -> Result<E, DecodeError>
where
    E: HasBlockHeight,
    R: ExtractEventData<E>,
{
    let Item::Event(event) = item else { return Err(DecodeError::new("it is not an event")) };
    if let Some(reason) = event.mismatch() {
        return Err(DecodeError::new(reason));
    }
    // An `unwrap` in a hand-written decoder must not let one event stop all the others.
    let row = match catch_unwind(AssertUnwindSafe(|| R::extract(event))) {
        Ok(extracted) => extracted?,
        Err(panic) => return Err(DecodeError::new(panic_message(&*panic))),
    };
    // A row filed under another block would outlive the replacement of its own.
    let height = row.block_height();
    if height != event.block_height() {
        return Err(DecodeError::new(format_args!("`extract` gave it the block height {height}")));
    }
    Ok(row)
}

/// A list of typed rows, and the store that takes them.
pub(crate) trait Rows: Send {
    /// Decodes `item`, and adds its row.
    fn push(&mut self, item: &Item) -> Result<(), DecodeError>;

    fn remove(&mut self, rows: Range<usize>);

    /// Keeps each row for which `keeps` is true. It is asked once for each, in order.
    fn retain(&mut self, keeps: &mut dyn FnMut() -> bool);

    /// Absent for a hand-written store.
    fn get(&self, row: usize) -> Option<&dyn Row>;

    fn store(
        &self,
        connection: &mut DbConnection<'_>,
        blocks: RangeInclusive<Height>,
        rows: Range<usize>,
    ) -> Result<(), StoreError>;
}

pub(super) struct TypedRows<E, S> {
    rows: Vec<E>,
    decode: Decoder<E>,
    store: Arc<S>,
}

impl<E, S> TypedRows<E, S> {
    pub fn new(decode: Decoder<E>, store: Arc<S>) -> Self {
        Self { rows: Vec::new(), decode, store }
    }
}

impl<E: Send, S: EventStore<E>> Rows for TypedRows<E, S> {
    fn push(&mut self, item: &Item) -> Result<(), DecodeError> {
        if let Item::Gap(gap) = item {
            return Err(DecodeError::new(&gap.reason));
        }
        let row = (self.decode)(item)?;
        self.rows.push(row);
        Ok(())
    }

    fn remove(&mut self, rows: Range<usize>) {
        self.rows.drain(rows);
    }

    fn retain(&mut self, keeps: &mut dyn FnMut() -> bool) {
        self.rows.retain(|_| keeps());
    }

    fn get(&self, row: usize) -> Option<&dyn Row> {
        S::as_row(self.rows.get(row)?)
    }

    fn store(
        &self,
        connection: &mut DbConnection<'_>,
        blocks: RangeInclusive<Height>,
        rows: Range<usize>,
    ) -> Result<(), StoreError> {
        let blocks = blocks.start().to_i64()..=blocks.end().to_i64();
        self.store.store(connection, blocks, &self.rows[rows])
    }
}
