//! What a reducer notes for the streams of its entities: the changes that no `block_height` shows.

use std::sync::Arc;
use std::time::{Duration, Instant};

use supra_indexer_model::table::Table;

use crate::db::{entity_tables, removals};
use crate::height::Height;
use crate::value::Cell;
use crate::{DbConnection, StoreError};

const TRIM_INTERVAL: Duration = Duration::from_secs(10);

pub(super) struct RemovalLog {
    /// The entities that have readers. A rebuild has none.
    tables: Vec<Arc<Table>>,
    last_trim: Option<Instant>,
    /// While a handler has the connection: its block, and each table's mark of writes before.
    before_own_queries: Option<(Height, Vec<String>)>,
}

impl RemovalLog {
    pub fn new(tables: &[Arc<Table>]) -> Self {
        Self { tables: tables.to_vec(), last_trim: None, before_own_queries: None }
    }

    /// Notes the `keys` that are gone from `table`, each with the block that has removed it.
    pub fn record(
        &mut self,
        connection: &mut DbConnection<'_>,
        table: &Table,
        keys: &[(Vec<Cell<'_>>, Height)],
    ) -> Result<(), StoreError> {
        if keys.is_empty() || self.tables.is_empty() {
            return Ok(());
        }
        if self.last_trim.is_none_or(|last| last.elapsed() > TRIM_INTERVAL) {
            self.tables.iter().try_for_each(|table| removals::trim(connection, &table.name))?;
            self.last_trim = Some(Instant::now());
        }
        removals::record(connection, table, keys)
    }

    /// Call it before a handler of the block `height` gets the connection.
    pub fn begin_own_queries(
        &mut self,
        connection: &mut DbConnection<'_>,
        height: Height,
    ) -> Result<(), StoreError> {
        let mark = |table: &Arc<Table>| entity_tables::mark_of_writes(connection, table);
        let marks = self.tables.iter().map(mark).collect::<Result<_, _>>()?;
        self.before_own_queries = Some((height, marks));
        Ok(())
    }

    /// Has the streams of each entity load again that the handler has written by SQL of its own.
    pub fn end_own_queries(&mut self, connection: &mut DbConnection<'_>) -> Result<(), StoreError> {
        let Some((height, marks)) = self.before_own_queries.take() else { return Ok(()) };
        for (table, before) in self.tables.iter().zip(marks) {
            if entity_tables::mark_of_writes(connection, table)? != before {
                removals::move_horizon(connection, &table.name, height)?;
            }
        }
        Ok(())
    }

    pub fn clear(&self, connection: &mut DbConnection<'_>) -> Result<(), StoreError> {
        Ok(self.tables.iter().try_for_each(|table| removals::forget(connection, &table.name))?)
    }
}
