//! A query that is put together at run time. Its values are bound, and never part of its text.

use diesel::QueryResult;
use diesel::query_builder::{AstPass, Query, QueryFragment, QueryId};
use diesel::sql_types::Untyped;
use supra_indexer_model::table::ColumnType;

use super::DbConnection;
use super::read_cells::read_rows;
use crate::value::Cell;

/// A query as pieces of text, with a value between each piece and the next.
#[derive(Clone)]
pub(crate) struct Select<Value = Cell<'static>> {
    texts: Vec<String>,
    values: Vec<Value>,
}

impl<Value> Select<Value> {
    pub fn new() -> Self {
        Self { texts: vec![String::new()], values: Vec::new() }
    }

    pub fn sql(&mut self, text: &str) -> &mut Self {
        self.texts[self.values.len()].push_str(text);
        self
    }

    pub fn bind(&mut self, value: Value) -> &mut Self {
        self.values.push(value);
        self.texts.push(String::new());
        self
    }

    /// Has `write` add each of `items`, with `separator` between them.
    pub fn join<T>(
        &mut self,
        separator: &str,
        items: impl IntoIterator<Item = T>,
        mut write: impl FnMut(&mut Self, T),
    ) -> &mut Self {
        for (position, item) in items.into_iter().enumerate() {
            if position > 0 {
                self.sql(separator);
            }
            write(self, item);
        }
        self
    }
}

impl Select {
    /// Adds `values` in brackets, to compare with several columns at once.
    pub fn bind_row(&mut self, values: &[Cell<'static>]) -> &mut Self {
        let bind = |select: &mut Self, value: &Cell<'static>| {
            select.bind(value.clone());
        };
        self.sql("(").join(", ", values, bind).sql(")")
    }

    /// Adds `text`, with `value` in place of its last `?`.
    pub fn bind_in(&mut self, text: &str, value: Cell<'static>) -> &mut Self {
        let (before, after) = text.rsplit_once('?').unwrap_or((text, ""));
        self.sql(before).bind(value).sql(after)
    }

    pub fn read_all(
        self,
        connection: &mut DbConnection<'_>,
        types: &[ColumnType],
    ) -> QueryResult<Vec<Vec<Cell<'static>>>> {
        let mut rows = Vec::new();
        self.read_while(connection, types, |cells| {
            rows.push(cells);
            true
        })?;
        Ok(rows)
    }

    /// Hands one row at a time to `take`, until that returns false.
    ///
    /// Postgres still sends the rows that are not taken, and they are thrown away.
    pub fn read_while(
        self,
        connection: &mut DbConnection<'_>,
        types: &[ColumnType],
        take: impl FnMut(Vec<Cell<'static>>) -> bool,
    ) -> QueryResult<()> {
        match connection {
            // In the default mode, libpq holds the whole result in memory.
            #[cfg(feature = "postgres")]
            DbConnection::Postgres(db) => {
                read_rows::<diesel::pg::PgRowByRowLoadingMode, _>(*db, self, types, take)
            }
            #[cfg(feature = "sqlite")]
            DbConnection::Sqlite(db) => {
                let Self { texts, values } = self;
                let values = values.into_iter().map(crate::sql::sqlite::Value::from).collect();
                let query = Select { texts, values };
                read_rows::<diesel::connection::DefaultLoadingMode, _>(*db, query, types, take)
            }
            #[allow(unreachable_patterns)]
            _ => unreachable!("every database that was built has an arm"),
        }
    }
}

impl<Value> Query for Select<Value> {
    type SqlType = Untyped;
}

impl<Value> QueryId for Select<Value> {
    type QueryId = ();
    const HAS_STATIC_QUERY_ID: bool = false;
}

impl<DB: diesel::backend::Backend, Value: QueryFragment<DB>> QueryFragment<DB> for Select<Value> {
    fn walk_ast<'b>(&'b self, mut pass: AstPass<'_, 'b, DB>) -> QueryResult<()> {
        // Clients choose the text, so a cache of statements would have no bound.
        pass.unsafe_to_cache_prepared();
        for (position, text) in self.texts.iter().enumerate() {
            pass.push_sql(text);
            if let Some(value) = self.values.get(position) {
                value.walk_ast(pass.reborrow())?;
            }
        }
        Ok(())
    }
}
