//! A query that is put together at run time. Its values are bound, and never part of its text.

use std::time::Duration;

use diesel::QueryResult;
use diesel::query_builder::{AstPass, Query, QueryFragment, QueryId};
use diesel::sql_types::Untyped;
use supra_indexer_model::table::{Backend, ColumnType};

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

    /// Adds the condition `column sign value`, such that both databases give the same answer.
    pub fn compare(&mut self, backend: Backend, column: &str, sign: &str, value: Cell<'static>) {
        match (backend, &value) {
            // The same leaves at the same paths, whatever the order of keys.
            (Backend::Sqlite, Cell::Json(_)) => {
                let leaves = "SELECT json_group_array(json_array(fullkey, type, atom) ORDER BY fullkey) FROM json_tree";
                self.sql(&format!("({leaves}({column})) = ({leaves}(")).bind(value).sql("))")
            }
            // Past 64 bits it is plain text, which sorts only among texts of one sign and length.
            (Backend::Sqlite, &Cell::Int(number)) if sign != "=" => {
                let length = i64::try_from(number).map_or(number.to_string().len(), |_| 0);
                let rank = length as i128 * number.signum();
                let own_rank =
                    format!("sign({column}) * iif(typeof({column}) = 'text', length({column}), 0)");
                // Of two negative texts, the one that sorts first is the greater.
                match rank < 0 {
                    true => self
                        .sql(&format!("({own_rank}, "))
                        .bind(value)
                        .sql(&format!(") {sign} ({rank}, {column})")),
                    false => self
                        .sql(&format!("({own_rank}, {column}) {sign} ({rank}, "))
                        .bind(value)
                        .sql(")"),
                }
            }
            // By bytes, as SQLite does, and not by the server's language.
            (Backend::Postgres, Cell::Text(_)) if sign != "=" => {
                self.sql(&format!("{column} COLLATE \"C\" {sign} ")).bind(value)
            }
            _ => self.sql(&format!("{column} {sign} ")).bind(value),
        };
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

impl<DB: diesel::backend::Backend, Value: QueryFragment<DB>> QueryFragment<DB> for Select<Value> {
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
