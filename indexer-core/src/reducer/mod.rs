//! Tables of state that a struct defines, and the handlers that write them.
//!
//! A reducer is a projection: it runs in that loop, as a [`Session`] whose memory is a [`cache`] of
//! rows. A [`rollup`] is a reducer whose handler a derive has written.

mod cache;
mod caches;
mod guess;
mod lookups;
mod removal_log;
pub mod rollup;
mod tables;
mod uncached;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use cache::{AnyCache, EntityCache};
use caches::Caches;
use guess::{CurrentRow, LearnedKeys};
use lookups::LookupCache;
use removal_log::RemovalLog;
pub use rollup::Rollup;
pub use tables::Tables;

use crate::cursor::Limits;
use crate::db::checkpoints::Order;
use crate::db::table::Cells;
use crate::entity::KeyedEntity;
use crate::lookup::answer_layout;
use crate::projection::{
    Definition, EntitySpec, InputSpec, IntoProjection, LookupInput, NextRow, ProjectionSpec,
    Session, SessionSettings, read_row,
};
use crate::{DbConnection, Entity, Event, LookupTable, StoreError};

/// A row is written once for each batch that changes it, so long batches write less. The cache bounds the memory.
const BATCH: Limits =
    Limits { rows: None, bytes: usize::MAX, time: Duration::from_secs(1), before: None };

/// Keeps entities up to date from stored events. Give it to
/// [`Indexer::project`](crate::Indexer::project), which also indexes those events.
///
/// ```no_run
/// # use supra_indexer::prelude::*;
/// # #[derive(SupraEvent)]
/// # #[supra(event = "0x1::coin::CoinDeposit")]
/// # struct CoinDeposit { coin_type: String, #[supra(index)] account: Address, amount: u64 }
/// #[derive(Entity)]
/// struct Received {
///     #[entity(key)]
///     account: Address,
///     amount: U256,
/// }
///
/// let received = Reducer::new("received").writes::<Received>().on::<CoinDeposit>(|event, tables| {
///     tables.entry::<Received>(event.account)?.amount += event.amount.into();
///     Ok(())
/// });
/// let indexer = Indexer::new(IndexerConfig::from_args()).project(received);
/// ```
///
/// Each event takes effect once and in chain order, in the transaction that moves the reducer's
/// checkpoint. A handler may be called again for an event whose transaction did not commit, so it
/// should depend on nothing but the event and its [`Tables`], and change nothing else.
#[must_use = "a reducer does nothing until it is given to `Indexer::project`"]
pub struct Reducer {
    name: String,
    version: u32,
    order: Order,
    skips_errors: bool,
    inputs: Vec<InputSpec>,
    /// One for each input.
    handlers: Vec<Handler>,
    entities: Vec<EntitySpec>,
    /// One for each entity.
    new_caches: Vec<NewCache>,
    lookups: Vec<LookupInput>,
}

type Handler = Box<dyn Fn(Cells, &mut Tables<'_>) -> Result<(), StoreError> + Send + Sync>;
type NewCache = Box<dyn Fn() -> Box<dyn AnyCache> + Send + Sync>;

impl Reducer {
    /// `name` stands for it in `status`, `rebuild` and the log. It has only letters, digits, `-` and `_`.
    pub fn new(name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            version: 1,
            order: Order::Exact,
            skips_errors: false,
            inputs: Vec::new(),
            handlers: Vec::new(),
            entities: Vec::new(),
            new_caches: Vec::new(),
            lookups: Vec::new(),
        }
    }

    /// Lets its handlers read and write the entity `E`. No other reducer may then do so.
    pub fn writes<E: KeyedEntity>(self) -> Self {
        let table = E::table_definition();
        if self.entities.iter().any(|known| Arc::ptr_eq(&known.table, &table)) {
            return self;
        }
        let entity =
            EntitySpec { fingerprint: table.fingerprint(), table, formulas: &[], periods: &[] };
        self.with_cache(entity, || EntityCache::<E>::new(Box::new(LearnedKeys::default())))
    }

    /// Lets its handlers [`get`](Tables::get) the answers of the lookup `L`, which
    /// [`Indexer::lookup`](crate::Indexer::lookup) must register. It then waits for that lookup at each block.
    pub fn reads<L: LookupTable>(mut self) -> Self {
        let table = L::table_definition();
        self.lookups.push(LookupInput { fingerprint: answer_layout(&table), table });
        self
    }

    fn with_cache<E: Entity>(
        mut self,
        entity: EntitySpec,
        new_cache: impl Fn() -> EntityCache<E> + Send + Sync + 'static,
    ) -> Self {
        self.entities.push(entity);
        self.new_caches.push(Box::new(move || Box::new(new_cache())));
        self
    }

    /// Gives each stored `E` to `handler`, which runs on a blocking thread. An event has one handler in a reducer.
    ///
    /// An error or a panic rolls back to the end of the block before, and shows in `status`. The event
    /// is tried again until it works, while collection and other reducers go on.
    pub fn on<E: Event>(
        mut self,
        handler: impl Fn(E::Row, &mut Tables<'_>) -> Result<(), StoreError> + Send + Sync + 'static,
    ) -> Self {
        self.inputs.push(InputSpec::of::<E>());
        self.handlers.push(Box::new(move |cells, tables| handler(read_row::<E>(cells)?, tables)));
        self
    }

    /// Says that the order of blocks is enough. Within a block then come all events of the first
    /// [`on`](Self::on), then all of the second, and so on.
    ///
    /// Without it, several events come in their exact order, for which on Supra each needs `block_details`.
    pub fn by_block(mut self) -> Self {
        self.order = Order::ByBlock;
        self
    }

    /// Raise it when a handler changes, and the next start rebuilds the entities. The default is 1.
    pub fn version(mut self, version: u32) -> Self {
        self.version = version;
        self
    }

    /// Passes over events that are in `ingestion_errors`. By default it waits at the first.
    pub fn skip_errors(mut self) -> Self {
        self.skips_errors = true;
        self
    }
}

impl IntoProjection for Reducer {
    fn into_spec(self) -> ProjectionSpec {
        let Self {
            name,
            version,
            order,
            skips_errors,
            inputs,
            handlers,
            entities,
            new_caches,
            lookups,
        } = self;
        let handlers: Arc<[Handler]> = handlers.into();
        let tables = Vec::from_iter(entities.iter().map(|entity| Arc::clone(&entity.table)));
        let read = lookups.clone();
        let new_session = move |SessionSettings { cache_bytes, is_live }| -> Box<dyn Session> {
            let log = RemovalLog::new(if is_live { &tables } else { &[] });
            let caches = new_caches.iter().map(|new_cache| new_cache());
            let lookups = read.iter().map(|lookup| LookupCache::new(&lookup.table)).collect();
            let caches = Caches::new(caches, lookups, log, cache_bytes);
            Box::new(ReducerSession { handlers: Arc::clone(&handlers), caches })
        };
        ProjectionSpec::new(Definition {
            name,
            version,
            order,
            skips_errors,
            inputs,
            entities,
            lookups,
            by_block_syntax: ".by_block()",
            batch: BATCH,
            new_session: Box::new(new_session),
        })
    }
}

impl fmt::Debug for Reducer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Reducer")
            .field("name", &self.name)
            .field("version", &self.version)
            .finish_non_exhaustive()
    }
}

struct ReducerSession {
    handlers: Arc<[Handler]>,
    caches: Caches,
}

impl Session for ReducerSession {
    fn reset(&mut self, connection: &mut DbConnection<'_>) -> Result<(), StoreError> {
        self.caches.delete_all(connection)
    }

    fn handle(
        &mut self,
        connection: &mut DbConnection<'_>,
        NextRow { input, row, upcoming }: NextRow<'_>,
    ) -> Result<(), StoreError> {
        let height = row.chain_position().block_height;
        // The handler takes the row, and a cache that can miss guesses from a copy of it.
        let copy = self.caches.can_miss().then(|| row.clone());
        let current = copy.as_ref().map(|row| CurrentRow { input, row, upcoming });
        let mut tables = Tables::new(connection.reborrow(), &mut self.caches, height, current);
        (self.handlers[input])(row.into_cells(), &mut tables)?;
        tables.finish()
    }

    fn flush(&mut self, connection: &mut DbConnection<'_>) -> Result<(), StoreError> {
        self.caches.lookups.iter_mut().for_each(LookupCache::end_step);
        self.caches.write_changes(connection)
    }

    fn has_run_own_queries(&self) -> bool {
        self.caches.has_been_bypassed
    }
}
