//! Equality on an indexed `String` on Postgres, by way of the index on its hash.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use diesel::QueryResult;
use supra_indexer_model::hash_index::{self, hash_of};
use supra_indexer_model::names::{qualified_list, quoted};
use supra_indexer_model::table::Table;

use crate::DbConnection;
use crate::db::select::Select;
use crate::db::{deferred_indexes, live_schema};

/// A column that the [`hash_index`] is meant for.
pub(super) struct HashedColumn {
    table: Arc<Table>,
    name: String,
    lacked_index: AtomicBool,
}

impl HashedColumn {
    pub fn new(table: &Arc<Table>, name: &str) -> Self {
        Self {
            table: Arc::clone(table),
            name: name.to_owned(),
            lacked_index: AtomicBool::new(false),
        }
    }

    /// Asks the database each time, since the index may be made or dropped while the API runs.
    pub fn has_index(&self, connection: &mut DbConnection<'_>) -> QueryResult<bool> {
        let Self { table, name, .. } = self;
        let index = hash_index::name(table, name);
        let has_index = live_schema::has_postgres_index(connection, &table.name, &index)?;
        let lacked_index = self.lacked_index.swap(!has_index, Ordering::Relaxed);
        if !has_index
            && !lacked_index
            && !deferred_indexes::of_table(connection, &table.name)?.contains(&index)
        {
            tracing::warn!(
                "a filter on `{}.{name}` may read much of the table, which lacks an index; \
                 run this in the indexer's schema: CREATE INDEX CONCURRENTLY {} {};",
                table.name,
                quoted(&index),
                hash_index::definition(table, name)
            );
        }
        Ok(has_index)
    }

    /// Whether the index was missing when it was last asked for.
    pub fn lacked_index(&self) -> bool {
        self.lacked_index.load(Ordering::Relaxed)
    }

    /// The SQL for the column's hash. A query must be ordered by it first, and then by the key.
    pub fn hash(&self) -> String {
        hash_of(&qualified_list(&self.table.name, [&self.name]))
    }

    /// Adds the condition that the column equals a value, such that Postgres uses the index.
    /// `add_value` adds some text, with that value in place of its `?`.
    ///
    /// Postgres assumes that a value is spread evenly, and so would read the table in key order.
    pub fn require(&self, select: &mut Select, add_value: impl Fn(&mut Select, &str)) {
        // With a plain `=`, Postgres would drop the hash from the order, which the key then gives.
        add_value(select.sql(&format!("{} = ANY (ARRAY[", self.hash())), &hash_of("?"));
        // Two values may have one hash. `coalesce` keeps Postgres from using the SP-GiST index.
        let column = qualified_list(&self.table.name, [&self.name]);
        add_value(select.sql(&format!("]) AND coalesce({column} = ")), "?, false)");
    }
}
