//! The user's types, erased, so that the engine is compiled once however many events there are.

use std::marker::PhantomData;
use std::ops::{Range, RangeInclusive};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use supra_indexer_model::address::AddressBook;
use supra_indexer_model::move_type::StructType;
use supra_indexer_model::solana::Via;
use supra_indexer_model::table::Table;

use crate::db::table::Row;
use crate::engine::decoded::TrialSize;
use crate::error::panic_message;
use crate::{
    Chain, DbConnection, DecodeError, Error, Event, EventStore, ExtractEventData, HasBlockHeight,
    RawEvent, StoreError,
};

/// One event type and its store, as the program registered them.
pub(crate) struct CollectorSpec {
    pub name: &'static str,
    /// The type as it was written, named addresses and all.
    pub event_type: &'static str,
    pub chain: Chain,
    pub block_details: bool,
    pub discriminator: Option<&'static [u8]>,
    pub via: Via,
    /// Whether storing a block again replaces it. A hook would apply it twice.
    pub is_repeatable: bool,
    /// Absent for a hand-written store.
    pub table: Option<Arc<Table>>,
    pub trial_size: Arc<TrialSize>,
    new_rows: Box<dyn Fn() -> Box<dyn Rows> + Send + Sync>,
}

impl CollectorSpec {
    pub fn of<E: Event>() -> Self {
        Self::new::<E::Row, E, E::Table>(E::Table::default())
    }

    pub fn new<E, R, S>(store: S) -> Self
    where
        E: HasBlockHeight + Send + 'static,
        R: ExtractEventData<E> + 'static,
        S: EventStore<E>,
    {
        let store = Arc::new(store);
        let new_rows = move || -> Box<dyn Rows> {
            Box::new(TypedRows::<E, R, S> {
                rows: Vec::new(),
                store: Arc::clone(&store),
                reply: PhantomData,
            })
        };
        Self {
            name: S::NAME,
            event_type: R::EVENT_TYPE,
            chain: R::CHAIN,
            block_details: R::BLOCK_DETAILS,
            discriminator: R::DISCRIMINATOR,
            via: R::VIA,
            is_repeatable: true,
            table: S::table_definition(),
            trial_size: Arc::default(),
            new_rows: Box::new(new_rows),
        }
    }

    /// Its Move type, with every address spelled out.
    pub fn move_type(&self, addresses: &AddressBook) -> Result<StructType, Error> {
        let written = self.event_type;
        let event: StructType = written.parse().map_err(|error| {
            let problem = format!("the `EVENT_TYPE` of `{}` is malformed: {error}", self.name);
            Error::setup(problem, "write `ADDRESS::module::Name`")
        })?;
        event
            .resolve(addresses)
            .map_err(|unknown| Error::usage(format!("`{written}` {unknown}"), ""))
    }

    pub fn new_rows(&self) -> Box<dyn Rows> {
        (self.new_rows)()
    }

    pub fn fingerprint(&self) -> String {
        let fields =
            self.table.as_deref().map_or_else(|| "hand-written".to_owned(), Table::fingerprint);
        match self.chain {
            Chain::Supra if self.block_details => fields + " with block details",
            Chain::Solana => format!(
                "{fields} {} via {}",
                hex::encode(self.discriminator.unwrap_or_default()),
                self.via.name()
            ),
            _ => fields,
        }
    }
}

/// A list of typed events, and the store that takes them.
pub(crate) trait Rows: Send {
    fn push(&mut self, event: &RawEvent) -> Result<(), DecodeError>;

    fn remove(&mut self, rows: Range<usize>);

    /// Keeps each row for which `keeps` is true. It is asked once for each, in order.
    fn retain(&mut self, keeps: &mut dyn FnMut() -> bool);

    /// Absent for a hand-written store.
    fn get(&self, row: usize) -> Option<&dyn Row>;

    fn store(
        &self,
        connection: &mut DbConnection<'_>,
        blocks: RangeInclusive<i64>,
        rows: Range<usize>,
    ) -> Result<(), StoreError>;
}

struct TypedRows<E, R, S> {
    rows: Vec<E>,
    store: Arc<S>,
    reply: PhantomData<fn() -> R>,
}

impl<E, R, S> Rows for TypedRows<E, R, S>
where
    E: HasBlockHeight + Send,
    R: ExtractEventData<E>,
    S: EventStore<E>,
{
    fn push(&mut self, event: &RawEvent) -> Result<(), DecodeError> {
        if let Some(reason) = event.fault().or(event.mismatch()) {
            return Err(DecodeError::new(reason));
        }
        // An `unwrap` in a hand-written decoder must not let one event stop all the others.
        let row = catch_unwind(AssertUnwindSafe(|| R::extract(event)));
        let row = row.map_err(|panic| DecodeError::new(panic_message(&*panic)))??;
        // A row filed under another block would outlive the replacement of its own.
        if row.block_height() != event.block_height {
            let height = row.block_height();
            return Err(DecodeError::new(format_args!(
                "`extract` gave it the block height {height}"
            )));
        }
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
        blocks: RangeInclusive<i64>,
        rows: Range<usize>,
    ) -> Result<(), StoreError> {
        self.store.store(connection, blocks, &self.rows[rows])
    }
}
