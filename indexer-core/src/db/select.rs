//! A query that is put together at run time. Its values are bound, and never part of its text.

use std::time::Duration;

use diesel::QueryResult;
use diesel::backend::Backend;
use diesel::query_builder::{AstPass, Query, QueryFragment, QueryId};
use diesel::sql_types::Untyped;
use supra_indexer_model::table::ColumnType;

use super::DbConnection;
use super::stored::{StoredRow, load};
use crate::value::Cell;

/// Text and values in turn, from text to text.
#[derive(Clone)]
pub(crate) struct Select<Value = Cell<'static>> {
    texts: Vec<String>,
    values: Vec<Value>,
}

impl Select {
    pub fn new() -> Self {
        Self { texts: vec![String::new()], values: Vec::new() }
    }

    pub fn sql(&mut self, text: &str) -> &mut Self {
        self.texts[self.values.len()].push_str(text);
        self
    }

    pub fn bind(&mut self, value: Cell<'static>) -> &mut Self {
        self.values.push(value);
        self.texts.push(String::new());
        self
    }

    /// Runs it, and fails if that takes longer than `limit`.
    pub fn load(
        self,
        connection: &mut DbConnection<'_>,
        types: &[ColumnType],
        limit: Duration,
    ) -> QueryResult<Vec<StoredRow>> {
        match connection {
            #[cfg(feature = "postgres")]
            DbConnection::Postgres(db) => {
                let settings = format!(
                    "SET TRANSACTION READ ONLY; SET LOCAL statement_timeout = {}",
                    limit.as_millis()
                );
                diesel::connection::SimpleConnection::batch_execute(*db, &settings)?;
                load(*db, self, types)
            }
            #[cfg(feature = "sqlite")]
            DbConnection::Sqlite(db) => {
                use diesel::sqlite::ProgressDecision::{Continue, Interrupt};
                const STEPS: std::num::NonZeroU32 = std::num::NonZeroU32::new(10_000).unwrap();

                let began = std::time::Instant::now();
                db.on_progress(
                    STEPS,
                    move || if began.elapsed() < limit { Continue } else { Interrupt },
                );
                let values = self.values.into_iter().map(crate::sql::sqlite::Value::from).collect();
                let rows = load(*db, Select { texts: self.texts, values }, types);
                db.remove_progress_handler();
                rows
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

impl<DB: Backend, Value: QueryFragment<DB>> QueryFragment<DB> for Select<Value> {
    fn walk_ast<'b>(&'b self, mut pass: AstPass<'_, 'b, DB>) -> QueryResult<()> {
        // Clients choose the text, so a cache of statements would have no bound.
        pass.unsafe_to_cache_prepared();
        for (position, text) in self.texts.iter().enumerate() {
            pass.push_sql(text);
            self.values.get(position).map_or(Ok(()), |value| value.walk_ast(pass.reborrow()))?;
        }
        Ok(())
    }
}
