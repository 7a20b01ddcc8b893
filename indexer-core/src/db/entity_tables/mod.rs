//! Changes to the tables of entities, which the library makes in place of a migration's SQL.
//!
//! A table that is in use is never emptied. Its new rows are built in a [`shadow`] table, and a
//! [`swap`] then shows them all at once.

mod postgres;
pub(crate) mod shadow;
mod sqlite;
mod swap;

use diesel::dsl::sql;
use diesel::sql_types::Bool;
use diesel::{QueryResult, RunQueryDsl};
use supra_indexer_model::migration::ddl::create_index;
use supra_indexer_model::names::{excerpt, quoted};
use supra_indexer_model::table::{Table, is_derived_index_name};

pub(crate) use postgres::open_snapshots;
use swap::changes_layout;
pub(crate) use swap::{SwapMethod, record_vanishing_rows, swap};

use super::checkpoints::Checkpoint;
use super::{DbConnection, by_key, live_schema, with_connection};
use crate::StoreError;

/// Whether a reducer has written `table` or is about to, so that it may have readers.
pub(crate) fn is_in_use(
    connection: &mut DbConnection<'_>,
    table: &Table,
    checkpoints: &[Checkpoint],
) -> QueryResult<bool> {
    if checkpoints.iter().any(|stored| stored.owner.entity_tables().any(|name| name == table.name))
    {
        return Ok(true);
    }
    let has_rows = sql::<Bool>(&format!("EXISTS (SELECT 1 FROM {})", quoted(&table.name)));
    with_connection!(connection, |db| diesel::select(has_rows).get_result(db))
}

/// Text that changes when this transaction writes a row of `table`, or on SQLite of any table.
pub(crate) fn mark_of_writes(
    connection: &mut DbConnection<'_>,
    table: &Table,
) -> QueryResult<String> {
    // `TRUNCATE` is not counted, but makes a new file. A server that counts nothing always gives a new mark.
    const POSTGRES: &str = "
        SELECT concat_ws(' ', pg_stat_get_xact_tuples_inserted(id), pg_stat_get_xact_tuples_updated(id),
                         pg_stat_get_xact_tuples_deleted(id), pg_relation_filenode(id),
                         CASE WHEN current_setting('track_counts') = 'off' THEN random() END) AS text
        FROM to_regclass($1) AS id";
    const SQLITE: &str = "SELECT ? || ' ' || total_changes() AS text";
    Ok(live_schema::texts_about(connection, &table.name, [POSTGRES, SQLITE])?.concat())
}

/// Gives the live table the definition `table`, as far as that takes no rebuild.
pub(crate) fn update(connection: &mut DbConnection<'_>, table: &Table) -> Result<(), StoreError> {
    let checkpoints = Checkpoint::all(connection)?;
    let is_in_use = is_in_use(connection, table, &checkpoints)?;
    if !is_in_use && changes_layout(connection, table)? {
        shadow::create(connection, table)?;
        return swap(connection, [(table, SwapMethod::Replace)]);
    }
    // The stored rows of any other definition may not fit a new index.
    let is_written_so = |stored: &Checkpoint| !stored.is_rebuild() && stored.owner.writes(table);
    if !is_in_use || checkpoints.iter().any(is_written_so) {
        update_indexes(connection, table)?;
    }
    Ok(())
}

/// Gives the live table the definition `table`, and no rows.
pub(crate) fn replace_with_empty(
    connection: &mut DbConnection<'_>,
    table: &Table,
) -> Result<(), StoreError> {
    if !changes_layout(connection, table)? {
        return Ok(by_key::delete_all(connection, table)?);
    }
    shadow::create(connection, table)?;
    swap(connection, [(table, SwapMethod::Replace)])
}

/// Creates the indexes that `table` defines and lacks, and drops those that an earlier definition made.
fn update_indexes(connection: &mut DbConnection<'_>, table: &Table) -> QueryResult<()> {
    let live = live_schema::index_names(connection, &table.name)?;
    let defined = table.all_indexes();
    let is_defined = |name: &str| defined.iter().any(|index| table.index_name(index) == name);
    for name in live.iter().filter(|name| is_derived_index_name(name) && !is_defined(name)) {
        connection.execute(&format!("DROP INDEX {}", quoted(name)))?;
    }
    for index in defined.iter().filter(|index| !live.contains(&table.index_name(index))) {
        connection.execute(&create_index(table, index, connection.backend()))?;
    }
    Ok(())
}

/// Runs `statement`, which puts back something of the user's, and explains a failure.
fn restore(
    connection: &mut DbConnection<'_>,
    table: &Table,
    statement: &str,
) -> Result<(), StoreError> {
    connection.execute(statement).map_err(|error| {
        let error = StoreError::from(error);
        if error.is_worth_waiting_out() {
            return error;
        }
        let words = Vec::from_iter(statement.split_whitespace()).join(" ");
        error.reworded(format_args!(
            "the new `{}` does not take `{}`: {error}; drop or change that, and the swap goes ahead",
            table.name,
            excerpt(&words)
        ))
    })
}
