//! The caches of one reducer's entities, within one budget of bytes.

use std::any::Any;

use super::cache::{AnyCache, EntityCache};
use super::lookups::LookupCache;
use super::removal_log::RemovalLog;
use crate::height::Height;
use crate::{DbConnection, Entity, StoreError};

pub(super) struct Caches {
    all: Vec<Box<dyn AnyCache>>,
    pub lookups: Vec<LookupCache>,
    log: RemovalLog,
    max_bytes: usize,
    /// Whether a handler has used the database directly.
    pub has_been_bypassed: bool,
}

impl Caches {
    pub fn new(
        all: impl Iterator<Item = Box<dyn AnyCache>>,
        lookups: Vec<LookupCache>,
        log: RemovalLog,
        max_bytes: usize,
    ) -> Self {
        Self { all: all.collect(), lookups, log, max_bytes, has_been_bypassed: false }
    }

    pub fn of<E: Entity>(&mut self) -> Result<&mut EntityCache<E>, StoreError> {
        let found =
            self.all.iter_mut().find_map(|cache| (&mut **cache as &mut dyn Any).downcast_mut());
        found.ok_or_else(|| {
            let table = E::table_definition();
            let name = table.rust_struct().unwrap_or_default();
            StoreError::new(format_args!(
                "this reducer has not declared `{name}`; add `.writes::<{name}>()` to it, unless another writes that, or for a lookup `.reads::<{name}>()`"
            ))
        })
    }

    /// Whether a row that is asked for may have to be read.
    pub fn can_miss(&self) -> bool {
        self.all.iter().any(|cache| !cache.is_complete())
    }

    /// How much one miss may read. Reading more would push out rows before their use.
    pub fn read_ahead_bytes(&self) -> usize {
        self.max_bytes / 4
    }

    /// Checks the row that was last handed out, and then gets back within the budget. It comes before
    /// each access and after each event, so even one event cannot outgrow the budget.
    pub fn settle(&mut self, connection: &mut DbConnection<'_>) -> Result<(), StoreError> {
        self.log.end_own_queries(connection)?;
        for cache in &mut self.all {
            cache.check_last_change()?;
        }
        while self.all.iter().map(|cache| cache.bytes()).sum::<usize>() > self.max_bytes {
            // From the largest, so that a small table stays whole beside one that does not fit.
            let Some(largest) = self.all.iter_mut().max_by_key(|cache| cache.bytes()) else {
                break;
            };
            largest.evict_older_half(connection, &mut self.log)?;
        }
        Ok(())
    }

    pub fn write_changes(&mut self, connection: &mut DbConnection<'_>) -> Result<(), StoreError> {
        self.all.iter_mut().try_for_each(|cache| cache.write_changes(connection, &mut self.log))
    }

    /// Leaves the database as the only place that has the rows, so that any SQL may change them in
    /// the block `height`.
    pub fn write_and_forget(
        &mut self,
        connection: &mut DbConnection<'_>,
        height: Height,
    ) -> Result<(), StoreError> {
        self.has_been_bypassed = true;
        self.log.end_own_queries(connection)?;
        for cache in &mut self.all {
            cache.check_last_change()?;
            cache.write_changes(connection, &mut self.log)?;
            cache.forget();
        }
        self.log.begin_own_queries(connection, height)
    }

    pub fn delete_all(&mut self, connection: &mut DbConnection<'_>) -> Result<(), StoreError> {
        self.log.clear(connection)?;
        self.all.iter_mut().try_for_each(|cache| cache.delete_all(connection))
    }
}
