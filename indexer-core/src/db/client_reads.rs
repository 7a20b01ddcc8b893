//! What sets the transactions of [`Database::for_clients`](super::Database::for_clients) apart.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::time::Duration;

use diesel::QueryResult;
use supra_indexer_model::table::Backend;

use super::{Access, DbConnection};

const PREFER_INDEXES: &str = "SET LOCAL enable_bitmapscan = off; SET LOCAL enable_seqscan = off";

/// The statements that begin one.
///
/// Most of its queries are served by an index in its order. With old statistics, Postgres would fetch
/// all their matches and sort them. Compiling a query would take longer than most of them run.
#[cfg_attr(not(feature = "postgres"), allow(dead_code))]
pub(super) fn settings(access: Access, time_limit: Duration) -> String {
    let mode = if access == Access::Read { "READ ONLY" } else { "READ WRITE" };
    format!(
        "SET TRANSACTION {mode}; SET LOCAL statement_timeout = {}; SET LOCAL jit = off;
         {PREFER_INDEXES};",
        time_limit.as_millis()
    )
}

/// Lets Postgres find the rows of the next queries as it likes.
pub(crate) fn allow_any_scan(connection: &mut DbConnection<'_>) -> QueryResult<()> {
    on_postgres(
        connection,
        "SET LOCAL enable_bitmapscan = DEFAULT; SET LOCAL enable_seqscan = DEFAULT",
    )
}

/// Undoes [`allow_any_scan`].
pub(crate) fn prefer_indexes(connection: &mut DbConnection<'_>) -> QueryResult<()> {
    on_postgres(connection, PREFER_INDEXES)
}

/// Runs `work`, and makes any write in it fail. On Postgres its transaction does that already.
pub(crate) fn without_writes<T>(
    connection: &mut DbConnection<'_>,
    work: impl FnOnce(&mut DbConnection<'_>) -> QueryResult<T>,
) -> QueryResult<T> {
    if connection.backend() == Backend::Postgres {
        return work(connection);
    }
    connection.execute("PRAGMA query_only = ON")?;
    let outcome = catch_unwind(AssertUnwindSafe(|| work(connection)));
    // The connection goes back to a pool, from which a writer may take it.
    connection.execute("PRAGMA query_only = OFF")?;
    outcome.unwrap_or_else(|panic| resume_unwind(panic))
}

fn on_postgres(connection: &mut DbConnection<'_>, statements: &str) -> QueryResult<()> {
    match connection.backend() {
        Backend::Postgres => connection.execute(statements),
        Backend::Sqlite => Ok(()),
    }
}
