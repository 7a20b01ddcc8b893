//! A query that is put together at run time. Its values are bound, and never part of its text.

use std::time::Duration;

use diesel::QueryResult;
use diesel::query_builder::{AstPass, Query, QueryFragment, QueryId};
use diesel::sql_types::Untyped;
use supra_indexer_model::table::{Backend, ColumnType};

use super::DbConnection;
use super::read_cells::read_rows;
use crate::value::Cell;

/// A query as pieces of text, with a value between each piece and the next.
#[derive(Clone)]
pub(crate) struct Select<Value = Cell<'static>> {
    texts: Vec<String>,
    values: Vec<Value>,
    allows_bitmap_scans: bool,
}

impl<Value> Select<Value> {
    pub fn new() -> Self {
        Self { texts: vec![String::new()], values: Vec::new(), allows_bitmap_scans: true }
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
}

impl Select {
    /// Adds `values` in brackets, to compare with several columns at once.
    pub fn bind_row(&mut self, values: &[Cell<'static>]) -> &mut Self {
        self.sql("(");
        for (position, value) in values.iter().enumerate() {
            if position > 0 {
                self.sql(", ");
            }
            self.bind(value.clone());
        }
        self.sql(")")
    }

    /// Adds `text`, with `value` in place of its last `?`.
    pub fn bind_in(&mut self, text: &str, value: Cell<'static>) -> &mut Self {
        let (before, after) = text.rsplit_once('?').unwrap_or((text, ""));
        self.sql(before).bind(value).sql(after)
    }

    /// Has Postgres read an index in its order, if it reads one.
    pub fn forbid_bitmap_scans(&mut self) {
        self.allows_bitmap_scans = false;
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
                let column_rank =
                    format!("sign({column}) * iif(typeof({column}) = 'text', length({column}), 0)");
                // Of two negative texts, the one that sorts first is the greater.
                match rank < 0 {
                    true => self
                        .sql(&format!("({column_rank}, "))
                        .bind(value)
                        .sql(&format!(") {sign} ({rank}, {column})")),
                    false => self
                        .sql(&format!("({column_rank}, {column}) {sign} ({rank}, "))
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
                let Self { texts, values, allows_bitmap_scans } = self;
                let values = values.into_iter().map(crate::sql::sqlite::Value::from).collect();
                let query = Select { texts, values, allows_bitmap_scans };
                read_rows::<diesel::connection::DefaultLoadingMode, _>(*db, query, types, take)
            }
            #[allow(unreachable_patterns)]
            _ => unreachable!("every database that was built has an arm"),
        }
    }

    /// [`Self::read_while`] for a client's query, which fails once `time_limit` has passed.
    ///
    /// On Postgres, the rest of the transaction is read-only.
    pub fn read_for_client(
        self,
        connection: &mut DbConnection<'_>,
        types: &[ColumnType],
        time_limit: Duration,
        take: impl FnMut(Vec<Cell<'static>>) -> bool,
    ) -> QueryResult<()> {
        match connection {
            #[cfg(feature = "postgres")]
            DbConnection::Postgres(db) => {
                let mut settings = format!(
                    "SET TRANSACTION READ ONLY; SET LOCAL statement_timeout = {}",
                    time_limit.as_millis()
                );
                if !self.allows_bitmap_scans {
                    settings += "; SET LOCAL enable_bitmapscan = off";
                }
                diesel::connection::SimpleConnection::batch_execute(*db, &settings)?;
                self.read_while(connection, types, take)
            }
            #[cfg(feature = "sqlite")]
            DbConnection::Sqlite(db) => {
                use diesel::sqlite::ProgressDecision::{Continue, Interrupt};
                const STEPS: std::num::NonZeroU32 = std::num::NonZeroU32::new(10_000).unwrap();

                let began = std::time::Instant::now();
                db.on_progress(STEPS, move || {
                    if began.elapsed() < time_limit { Continue } else { Interrupt }
                });
                let outcome = self.read_while(&mut DbConnection::Sqlite(db), types, take);
                db.remove_progress_handler();
                outcome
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
