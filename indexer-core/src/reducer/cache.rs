//! The rows of one entity that are in memory.
//!
//! For each key that it has, the cache is right: it has the row, or knows that there is none. For any
//! other key the database is right. A changed row is written before it is dropped, and with each batch.

use std::any::Any;
use std::sync::Arc;

use diesel::QueryResult;
use foldhash::fast::RandomState;
use indexmap::{IndexMap, IndexSet};
use supra_indexer_model::table::Table;

use super::guess::{CurrentRow, KeyGuesser};
use super::removal_log::RemovalLog;
use super::uncached::Uncached;
use crate::db::by_key::{self, Existing};
use crate::db::index_limits::IndexLimits;
use crate::entity::{self, Key};
use crate::height::Height;
use crate::value::Cell;
use crate::{DbConnection, DecodeError, Entity, StoreError};

/// An [`EntityCache`] of any entity.
pub(super) trait AnyCache: Any + Send {
    /// Roughly the memory that it takes.
    fn bytes(&self) -> usize;

    /// Whether it has every row of the table, so that a key which it lacks has none.
    fn is_complete(&self) -> bool;

    /// Fails if the row that was last handed out to be changed cannot be stored. Checking at once,
    /// and not when the row is written, fails the same event whatever the cache holds.
    fn check_last_change(&mut self) -> Result<(), StoreError>;

    fn write_changes(
        &mut self,
        connection: &mut DbConnection<'_>,
        log: &mut RemovalLog,
    ) -> Result<(), StoreError>;

    /// Writes the changes, and drops the half of the keys that were used longest ago.
    fn evict_older_half(
        &mut self,
        connection: &mut DbConnection<'_>,
        log: &mut RemovalLog,
    ) -> Result<(), StoreError>;

    /// Drops all keys. There must be no change that is yet to be written.
    fn forget(&mut self);

    /// Empties the table.
    fn delete_all(&mut self, connection: &mut DbConnection<'_>) -> Result<(), StoreError>;
}

pub(super) struct EntityCache<E: Entity> {
    table: Arc<Table>,
    limits: IndexLimits,
    guesser: Box<dyn KeyGuesser<E::Key>>,
    slots: IndexMap<E::Key, Slot<E>, RandomState>,
    /// The slots that have a `changed_at`.
    changed: Vec<Position>,
    /// The slot that was last handed out to be changed, until it is checked.
    unchecked: Option<Position>,
    uncached: Uncached,
    /// Of the slots.
    bytes: usize,
    /// Counts the uses of slots.
    clock: u64,
}

/// Where a key is in its cache, until the next eviction.
#[derive(Clone, Copy)]
pub(super) struct Position(usize);

struct Slot<E> {
    row: Option<E>,
    /// Whether the database may have a row with its key.
    may_be_stored: bool,
    /// The block that has last changed it, if the database does not have that change yet.
    changed_at: Option<Height>,
    last_used: u64,
    /// Its part of the cache's bytes.
    bytes: usize,
}

impl<E: Entity> EntityCache<E> {
    /// What a key takes apart from the heap. The map may have as much again in spare capacity.
    const SLOT_BYTES: usize = 2 * (size_of::<(E::Key, Slot<E>)>() + 2 * size_of::<usize>());

    pub fn new(guesser: Box<dyn KeyGuesser<E::Key>>) -> Self {
        let table = E::table_definition();
        Self {
            limits: IndexLimits::of(&table),
            table,
            guesser,
            slots: IndexMap::default(),
            changed: Vec::new(),
            unchecked: None,
            uncached: Uncached::Unknown,
            bytes: 0,
            clock: 0,
        }
    }

    /// Finds `key`, or else reads it along with up to `read_ahead_bytes` that may be asked for soon.
    pub fn load(
        &mut self,
        connection: &mut DbConnection<'_>,
        key: &E::Key,
        current: Option<CurrentRow<'_>>,
        read_ahead_bytes: usize,
    ) -> Result<Position, StoreError> {
        if let Some(position) = self.find(key) {
            return Ok(position);
        }
        if self.may_be_stored(key) {
            let guesses = current.map(|current| self.guesser.guess(key, current));
            if let Some(guesses) = guesses.filter(|guesses| !guesses.is_empty()) {
                let keys = [key.clone()].into_iter().chain(guesses);
                self.read_ahead(connection, keys, read_ahead_bytes)?;
            }
            if !self.slots.contains_key(key) {
                self.read(connection, &[key], usize::MAX)?.map_err(|error| {
                    let row = entity::describe_row(&self.table, key);
                    StoreError::new(format_args!("{row} cannot be read: {error}"))
                })?;
            }
        }
        Ok(self.find(key).unwrap_or_else(|| self.insert(key.clone(), None, 0)))
    }

    pub fn row(&self, position: Position) -> Option<&E> {
        self.slots[position.0].row.as_ref()
    }

    /// The row at `position`, for the block `height` to change.
    pub fn change(&mut self, position: Position, height: Height) -> &mut Option<E> {
        let slot = &mut self.slots[position.0];
        if slot.changed_at.replace(height).is_none() {
            self.changed.push(position);
        }
        self.unchecked = Some(position);
        &mut slot.row
    }

    /// Stores or removes a row, which needs no read.
    pub fn replace(&mut self, key: E::Key, row: Option<E>, height: Height) {
        let position = self.find(&key).unwrap_or_else(|| {
            let may_be_stored = self.may_be_stored(&key);
            let position = self.insert(key, None, 0);
            self.slots[position.0].may_be_stored = may_be_stored;
            position
        });
        *self.change(position, height) = row;
    }

    /// Whether the database may have a row for `key`, which the cache lacks.
    fn may_be_stored(&self, key: &E::Key) -> bool {
        // Postgres would fail on being asked for a key with a NUL.
        self.uncached.may_include(key) && !key.has_nul()
    }

    fn find(&mut self, key: &E::Key) -> Option<Position> {
        let (position, _, slot) = self.slots.get_full_mut(key)?;
        self.clock += 1;
        slot.last_used = self.clock;
        Some(Position(position))
    }

    /// Adds a key that it does not have, with the row that the database has for it.
    fn insert(&mut self, key: E::Key, row: Option<E>, row_bytes: usize) -> Position {
        let bytes = Self::SLOT_BYTES + key.heap_bytes() + row_bytes;
        self.bytes += bytes;
        self.clock += 1;
        let may_be_stored = row.is_some();
        let slot = Slot { row, may_be_stored, changed_at: None, last_used: self.clock, bytes };
        Position(self.slots.insert_full(key, slot).0)
    }

    /// Reads those of `keys` that it lacks, until it has grown by `max_bytes`.
    fn read_ahead(
        &mut self,
        connection: &mut DbConnection<'_>,
        keys: impl Iterator<Item = E::Key>,
        max_bytes: usize,
    ) -> Result<(), StoreError> {
        // Finding a key marks it as used, so that it is still there when its event comes.
        let lacking = keys.filter(|key| self.find(key).is_none() && self.may_be_stored(key));
        let mut wanted = IndexSet::with_hasher(RandomState::default());
        let mut least_bytes = 0;
        for key in lacking {
            let bytes = Self::SLOT_BYTES + key.heap_bytes();
            if least_bytes + bytes > max_bytes {
                break;
            }
            least_bytes += if wanted.insert(key) { bytes } else { 0 };
        }

        let full_at = self.bytes + max_bytes;
        for keys in Vec::from_iter(&wanted).chunks(by_key::MAX_ROWS) {
            if self.bytes < full_at {
                // A row that cannot be read fails the event that asks for it, and no other.
                let _unreadable = self.read(connection, keys, full_at)?;
            }
        }
        Ok(())
    }

    /// Adds `keys`, none of which it has, with their rows. It stops early once it has `full_at` bytes,
    /// or at a row that does not fit the struct, which is the inner error.
    fn read(
        &mut self,
        connection: &mut DbConnection<'_>,
        keys: &[&E::Key],
        full_at: usize,
    ) -> QueryResult<Result<(), DecodeError>> {
        let mut cells = Vec::new();
        for key in keys {
            key.push_cells(&mut cells);
        }
        let table = Arc::clone(&self.table);
        let mut outcome = Ok(());
        by_key::read(connection, &table, cells, |row| {
            outcome = self.insert_stored(row);
            outcome.is_ok() && self.bytes < full_at
        })?;

        let has_seen_all_rows = outcome.is_ok() && self.bytes < full_at;
        for &key in keys.iter().filter(|_| has_seen_all_rows) {
            if !self.slots.contains_key(key) {
                self.insert(key.clone(), None, 0);
            }
        }
        Ok(outcome)
    }

    fn insert_stored(&mut self, cells: Vec<Cell<'static>>) -> Result<(), DecodeError> {
        let (key, mut row) = entity::from_cells::<E>(cells)?;
        let row_bytes = row.normalize()?;
        self.insert(key, Some(row), row_bytes);
        Ok(())
    }
}

impl<E: Entity> AnyCache for EntityCache<E> {
    fn bytes(&self) -> usize {
        self.bytes + self.uncached.bytes()
    }

    fn is_complete(&self) -> bool {
        matches!(self.uncached, Uncached::Nothing)
    }

    fn check_last_change(&mut self) -> Result<(), StoreError> {
        let last_changed = self.unchecked.take().and_then(|at| self.slots.get_index_mut(at.0));
        let Some((key, slot)) = last_changed else { return Ok(()) };
        let checked = slot.row.as_mut().map_or(Ok(0), |row| check_row(key, row, &self.limits));
        let row_bytes = checked.map_err(|error| {
            let row = entity::describe_row(&self.table, key);
            StoreError::new(format_args!("{row} cannot be stored: {error}"))
        })?;
        self.bytes -= slot.bytes;
        slot.bytes = Self::SLOT_BYTES + key.heap_bytes() + row_bytes;
        self.bytes += slot.bytes;
        Ok(())
    }

    fn write_changes(
        &mut self,
        connection: &mut DbConnection<'_>,
        log: &mut RemovalLog,
    ) -> Result<(), StoreError> {
        for positions in self.changed.chunks(by_key::MAX_ROWS) {
            let mut new_rows = Vec::new();
            let mut other_rows = Vec::new();
            let mut removed = Vec::new();
            for (key, slot) in positions.iter().filter_map(|at| self.slots.get_index(at.0)) {
                let Some(height) = slot.changed_at else { continue };
                match (&slot.row, slot.may_be_stored) {
                    (Some(row), false) => push_row(key, row, height, &mut new_rows),
                    (Some(row), true) => push_row(key, row, height, &mut other_rows),
                    (None, true) => removed.push((key.to_cells(), height)),
                    (None, false) => {}
                }
            }
            log.record(connection, &self.table, &removed)?;
            let removed_keys = removed.into_iter().flat_map(|(key, _)| key).collect();
            by_key::delete(connection, &self.table, removed_keys)?;
            by_key::write(connection, &self.table, other_rows, Existing::Replaced)?;
            by_key::write(connection, &self.table, new_rows, Existing::Impossible)?;
        }
        for position in self.changed.drain(..) {
            let slot = &mut self.slots[position.0];
            slot.changed_at = None;
            slot.may_be_stored = slot.row.is_some();
        }
        Ok(())
    }

    fn evict_older_half(
        &mut self,
        connection: &mut DbConnection<'_>,
        log: &mut RemovalLog,
    ) -> Result<(), StoreError> {
        self.write_changes(connection, log)?;
        let mut uses: Vec<_> = self.slots.values().map(|slot| slot.last_used).collect();
        let Some(last) = uses.len().checked_sub(1) else {
            self.forget();
            return Ok(());
        };
        let (_, &mut median, _) = uses.select_nth_unstable(last / 2);
        let full_bytes = self.bytes;
        self.slots.retain(|key, slot| {
            if slot.last_used > median {
                return true;
            }
            self.bytes -= slot.bytes;
            if slot.row.is_some() {
                self.uncached.add(key, full_bytes);
            }
            false
        });
        self.slots.shrink_to(2 * self.slots.len());
        Ok(())
    }

    fn forget(&mut self) {
        self.slots = IndexMap::default();
        self.bytes = 0;
        self.uncached = Uncached::Unknown;
    }

    fn delete_all(&mut self, connection: &mut DbConnection<'_>) -> Result<(), StoreError> {
        by_key::delete_all(connection, &self.table)?;
        self.forget();
        self.uncached = Uncached::Nothing;
        Ok(())
    }
}

/// Returns the bytes that `row` has on the heap.
fn check_row<E: Entity>(
    key: &E::Key,
    row: &mut E,
    limits: &IndexLimits,
) -> Result<usize, DecodeError> {
    if !row.has_key(key) {
        return Err(DecodeError::new(
            "a field of its key was changed; use `remove` and `set` for that",
        ));
    }
    let bytes = row.normalize()?;
    if limits.could_refuse(bytes) {
        let mut cells = Vec::new();
        push_row(key, row, Height::GENESIS, &mut cells);
        limits.check_cells(&cells)?;
    }
    Ok(bytes)
}

fn push_row<'a, E: Entity>(key: &'a E::Key, row: &'a E, height: Height, cells: &mut Vec<Cell<'a>>) {
    key.push_cells(cells);
    row.push_values(cells);
    cells.push(Cell::BigInt(height.to_i64()));
}
