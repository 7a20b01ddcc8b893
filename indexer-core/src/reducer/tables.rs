//! What a handler reads and writes through.

use std::fmt;

use super::cache::{EntityCache, Position};
use super::caches::Caches;
use super::guess::CurrentRow;
use crate::entity::{self, DefaultEntity, KeyedEntity};
use crate::height::Height;
use crate::{DbConnection, Entity, StoreError};

/// The entities of a [`Reducer`](super::Reducer), as all earlier events have left them.
///
/// # Errors
///
/// Each method fails if the reducer has not declared the entity with
/// [`writes`](super::Reducer::writes), if the database fails, or if the row that was last written
/// cannot be stored. The event has then failed, whatever the handler does with the error.
pub struct Tables<'a> {
    connection: DbConnection<'a>,
    caches: &'a mut Caches,
    /// The block of the event.
    height: Height,
    current: Option<CurrentRow<'a>>,
    first_failure: Option<StoreError>,
}

impl<'a> Tables<'a> {
    pub(super) fn new(
        connection: DbConnection<'a>,
        caches: &'a mut Caches,
        height: Height,
        current: Option<CurrentRow<'a>>,
    ) -> Self {
        Self { connection, caches, height, current, first_failure: None }
    }

    /// The row with this key, to change it. If there is none, it is made with zero values.
    pub fn entry<E: DefaultEntity>(&mut self, key: E::Key) -> Result<&mut E, StoreError> {
        let row = self.change::<E>(&key)?;
        Ok(row.get_or_insert_with(|| E::zero(key)))
    }

    /// A copy of the row with this key, if there is one.
    ///
    /// For a lookup that the reducer [`reads`](super::Reducer::reads), that is the key's first answer.
    /// There is none if the key was refused, or if no event up to this block has named it.
    pub fn get<E: KeyedEntity>(&mut self, key: E::Key) -> Result<Option<E>, StoreError> {
        self.attempt(|tables| {
            if let Some(lookup) =
                tables.caches.lookups.iter_mut().find(|it| it.name == E::TABLE_NAME)
            {
                return lookup.get(&mut tables.connection, key, tables.height);
            }
            let position = tables.load::<E>(&key)?;
            let Some(row) = tables.caches.of::<E>()?.row(position) else { return Ok(None) };
            entity::copy(key, row).map(Some).map_err(StoreError::new)
        })
    }

    /// Stores `row`, in place of any with its key.
    pub fn set<E: KeyedEntity>(&mut self, row: E) -> Result<(), StoreError> {
        self.replace(row.to_key(), Some(row))
    }

    /// Deletes the row with this key, if there is one.
    pub fn remove<E: KeyedEntity>(&mut self, key: E::Key) -> Result<(), StoreError> {
        self.replace::<E>(key, None)
    }

    /// The connection of the reducer's transaction, for any Diesel query. It sees all writes so far,
    /// and the other methods see what it writes.
    ///
    /// For that the cache is written and emptied, so a handler that calls this is much slower.
    ///
    /// Only the reducer's own entities are as of this event. Any other table may be at a later block.
    pub fn connection(&mut self) -> Result<&mut DbConnection<'a>, StoreError> {
        self.attempt(|tables| {
            tables.caches.write_and_forget(&mut tables.connection, tables.height)
        })?;
        Ok(&mut self.connection)
    }

    /// The place of the row with this key, to change it.
    pub(super) fn change<E: Entity>(&mut self, key: &E::Key) -> Result<&mut Option<E>, StoreError> {
        let position = self.attempt(|tables| tables.load::<E>(key))?;
        Ok(self.caches.of::<E>()?.change(position, self.height))
    }

    /// Ends the event.
    pub(super) fn finish(mut self) -> Result<(), StoreError> {
        self.attempt(|tables| tables.caches.settle(&mut tables.connection))
    }

    fn replace<E: Entity>(&mut self, key: E::Key, row: Option<E>) -> Result<(), StoreError> {
        self.attempt(|tables| {
            let height = tables.height;
            tables.settled_cache::<E>()?.replace(key, row, height);
            Ok(())
        })
    }

    fn load<E: Entity>(&mut self, key: &E::Key) -> Result<Position, StoreError> {
        self.caches.settle(&mut self.connection)?;
        let read_ahead_bytes = self.caches.read_ahead_bytes();
        self.caches.of::<E>()?.load(&mut self.connection, key, self.current, read_ahead_bytes)
    }

    fn settled_cache<E: Entity>(&mut self) -> Result<&mut EntityCache<E>, StoreError> {
        self.caches.settle(&mut self.connection)?;
        self.caches.of::<E>()
    }

    /// Runs `work` unless something has failed. A handler that passed over an error would leave a
    /// result that depends on the cache.
    fn attempt<T>(
        &mut self,
        work: impl FnOnce(&mut Self) -> Result<T, StoreError>,
    ) -> Result<T, StoreError> {
        if let Some(failure) = &self.first_failure {
            return Err(failure.clone());
        }
        work(self).inspect_err(|failure| self.first_failure = Some(failure.clone()))
    }
}

impl fmt::Debug for Tables<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tables").finish_non_exhaustive()
    }
}
