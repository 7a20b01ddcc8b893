//! `__supra_indexer_deferred_indexes`: the indexes that a table does without until its backfill is over.
//!
//! An index is dropped in the transaction that notes its definition here, and built in the one that removes
//! that note. So after a kill at any moment, each index is in one place or the other.
//!
//! The table is made when it is first needed, so a database that has never deferred an index has the first release's format.

use diesel::prelude::*;
use supra_indexer_model::hash_index;
use supra_indexer_model::names::{printable, quoted};
use supra_indexer_model::table::{Backend, Table};

use super::live_schema::{self, has_table};
use super::{DbConnection, with_connection};

const TABLE: &str = "__supra_indexer_deferred_indexes";

diesel::table! {
    #[sql_name = "__supra_indexer_deferred_indexes"]
    deferred (index_name) {
        index_name -> Text,
        table_name -> Text,
        definition -> Text,
    }
}

/// Drops the indexes that the struct of `table` asks for, until they are [built](build). Others are the user's, and stay.
///
/// The transaction must hold the lock of migrations.
pub(crate) fn defer(connection: &mut DbConnection<'_>, table: &Table) -> QueryResult<()> {
    if !has_table(connection, TABLE)? {
        connection.execute(&format!(
            "CREATE TABLE {TABLE} (index_name text NOT NULL PRIMARY KEY, table_name text NOT NULL, definition text NOT NULL)"
        ))?;
    }
    let own = own_names(table);
    let live = live_schema::index_names(connection, &table.name)?;
    for name in live.iter().filter(|name| own.contains(name)) {
        let Some(definition) = live_definition(connection, name)? else { continue };
        // A note may be left from a table of the same name that was dropped by hand.
        take_definition(connection, name)?;
        let note = (
            deferred::index_name.eq(name),
            deferred::table_name.eq(&table.name),
            deferred::definition.eq(definition),
        );
        let insert = diesel::insert_into(deferred::table).values(note);
        with_connection!(connection, |db| insert.execute(db).map(drop)?);
        connection.execute(&format!("DROP INDEX {}", quoted(name)))?;
    }
    Ok(())
}

/// The names of the indexes that `table` is without.
pub(crate) fn of_table(connection: &mut DbConnection<'_>, table: &str) -> QueryResult<Vec<String>> {
    let all = all(connection)?.into_iter();
    Ok(all.filter(|(owner, _)| owner == table).map(|(_, index)| index).collect())
}

/// Builds the index `name` of `table`, unless another process has. On Postgres it waits for one that is at it.
pub(crate) fn build(connection: &mut DbConnection<'_>, table: &str, name: &str) -> QueryResult<()> {
    let Some(definition) = take_definition(connection, name)? else { return Ok(()) };
    let is_made_by_hand =
        live_schema::index_names(connection, table)?.iter().any(|live| live == name);
    if is_made_by_hand || !has_table(connection, table)? {
        return Ok(());
    }
    if connection.backend() == Backend::Postgres {
        // A limit that suits the role's queries would end every try.
        connection.execute("SET LOCAL statement_timeout = 0")?;
    }
    connection.execute(&definition)
}

/// Builds every index that is deferred. A migration expects to find them.
pub(super) fn build_all(connection: &mut DbConnection<'_>) -> QueryResult<()> {
    for (table, name) in all(connection)? {
        tracing::info!("building the index `{}`, which a backfill has deferred", printable(&name));
        build(connection, &table, &name)?;
    }
    Ok(())
}

/// The table and the name of each.
fn all(connection: &mut DbConnection<'_>) -> QueryResult<Vec<(String, String)>> {
    if !live_schema::can_read(connection, TABLE)? {
        return Ok(Vec::new());
    }
    let query = deferred::table.select((deferred::table_name, deferred::index_name));
    with_connection!(connection, |db| query.order(deferred::index_name).load(db))
}

fn own_names(table: &Table) -> Vec<String> {
    let names_of = |index: &Vec<String>| {
        let on_hash =
            hash_index::hashed_column(table, index).map(|column| hash_index::name(table, column));
        [table.index_name(index)].into_iter().chain(on_hash)
    };
    table.indexes.iter().flat_map(names_of).collect()
}

/// The statement that makes the index `name` as it is, unless the user has made it unique. Such an index must stay.
fn live_definition(connection: &mut DbConnection<'_>, name: &str) -> QueryResult<Option<String>> {
    const POSTGRES: &str = "SELECT pg_get_indexdef(to_regclass($1), 0, true) AS text";
    const SQLITE: &str = "SELECT sql AS text FROM sqlite_master WHERE type = 'index' AND name = ?";
    let found = live_schema::texts_about(connection, name, [POSTGRES, SQLITE])?;
    Ok(found.into_iter().find(|definition| definition.starts_with("CREATE INDEX")))
}

/// Removes the note of the index `name`, and returns its definition.
fn take_definition(connection: &mut DbConnection<'_>, name: &str) -> QueryResult<Option<String>> {
    let delete = format!("DELETE FROM {TABLE} WHERE index_name = $1 RETURNING definition AS text");
    Ok(live_schema::texts(connection, &delete, name)?.pop())
}
