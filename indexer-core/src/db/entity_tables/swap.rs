//! The end of a rebuild: the rows of the shadow tables become those of the live ones, in one transaction.

use std::sync::Arc;

use diesel::dsl::sql;
use diesel::sql_types::Bool;
use diesel::{QueryResult, RunQueryDsl};
use supra_indexer_model::names::{qualified_list, quoted};
use supra_indexer_model::table::{Backend, Table};

use super::{postgres, shadow, sqlite, update_indexes};
use crate::StoreError;
use crate::db::by_key::MAX_ROWS;
use crate::db::select::Select;
use crate::db::statements::{insert_into, key_types, on_conflict_update, value_names};
use crate::db::{DbConnection, live_schema, removals, with_connection};
use crate::height::Height;

/// The live tables stand still during a merge, and Postgres takes about a second for this many rows.
const MAX_MERGED_ROWS: usize = 50_000;

/// How one table gets the rows of its shadow.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum SwapMethod {
    /// The rows that differ are written. No reader waits, and all that a user has added to the table stays.
    Merge,
    /// The shadow becomes the table, and what a user has added is made again on it.
    Replace,
}

impl SwapMethod {
    /// One for each of `tables`. If one is replaced, then all are that can be: a reader with an
    /// older snapshot would see the old rows of a merged table beside the new ones of a replaced one.
    pub fn choose_all(
        connection: &mut DbConnection<'_>,
        tables: &[Arc<Table>],
    ) -> QueryResult<Vec<Self>> {
        let mut required = Vec::new();
        let mut replaces = false;
        for table in tables {
            if connection.backend() == Backend::Postgres {
                connection
                    .execute(&format!("ANALYZE {}", quoted(&shadow::name_of(&table.name))))?;
            }
            let method = Self::required_for(connection, table)?;
            replaces = replaces
                || match method {
                    Some(method) => method == Self::Replace,
                    None => has_many_changes(connection, table)?,
                };
            required.push(method);
        }
        let usual = if replaces { Self::Replace } else { Self::Merge };
        Ok(required.into_iter().map(|method| method.unwrap_or(usual)).collect())
    }

    /// The one method that `table` allows, unless it allows both.
    fn required_for(connection: &mut DbConnection<'_>, table: &Table) -> QueryResult<Option<Self>> {
        if changes_layout(connection, table)? {
            return Ok(Some(Self::Replace));
        }
        let must_stay = connection.backend() == Backend::Sqlite
            || postgres::has_fixed_dependents(connection, table)?;
        Ok(must_stay.then_some(Self::Merge))
    }
}

fn has_many_changes(connection: &mut DbConnection<'_>, table: &Table) -> QueryResult<bool> {
    let has_many = format!("EXISTS ({} OFFSET {MAX_MERGED_ROWS})", differing_rows(table));
    with_connection!(connection, |db| diesel::select(sql::<Bool>(&has_many)).get_result(db))
}

/// Whether the live table must be replaced to become `table`.
pub(super) fn changes_layout(
    connection: &mut DbConnection<'_>,
    table: &Table,
) -> QueryResult<bool> {
    let indexes = live_schema::index_names(connection, &table.name)?;
    // Postgres would put the old rows into a new index too, and they may not fit.
    let lacks_index =
        table.indexes_that_limit_values().any(|index| !indexes.contains(&table.index_name(index)));
    Ok(lacks_index || !live_schema::has_layout_of(connection, table)?)
}

/// Gives each of `tables` the rows of its shadow, which is then gone. Commit at once, since readers may be waiting.
pub(crate) fn swap<'a>(
    connection: &mut DbConnection<'_>,
    tables: impl IntoIterator<Item = (&'a Table, SwapMethod)>,
) -> Result<(), StoreError> {
    let mut replaced = Vec::new();
    for (table, method) in tables {
        match method {
            SwapMethod::Merge => merge(connection, table)?,
            SwapMethod::Replace => replaced.push(table),
        }
    }
    match connection.backend() {
        _ if replaced.is_empty() => Ok(()),
        Backend::Postgres => postgres::replace(connection, &replaced),
        Backend::Sqlite => replaced.iter().try_for_each(|table| sqlite::replace(connection, table)),
    }
}

/// Records a removal in the block `height` for each row of the live `table` that its shadow lacks, if a
/// sink follows that table. A stream loads all rows again instead.
pub(crate) fn record_vanishing_rows(
    connection: &mut DbConnection<'_>,
    table: &Table,
    height: Height,
) -> Result<(), StoreError> {
    if removals::slowest_sink(connection, &table.name)?.is_none()
        || !live_schema::has_key_of(connection, table)?
    {
        return Ok(());
    }
    let mut select = Select::new();
    select.sql(&format!(
        "SELECT {} {}",
        qualified_list(&table.name, &table.key),
        from_vanishing_rows(table)
    ));
    let keys = select.read_all(connection, &key_types(table))?;
    let keys = Vec::from_iter(keys.into_iter().map(|key| (key, height)));
    keys.chunks(MAX_ROWS).try_for_each(|keys| removals::record(connection, table, keys))
}

/// The end of a statement on the rows of the live `table` that its shadow lacks.
fn from_vanishing_rows(table: &Table) -> String {
    let [live, shadow] = [&table.name, &shadow::name_of(&table.name)].map(|name| quoted(name));
    format!("FROM {live} WHERE NOT EXISTS (SELECT 1 FROM {shadow} WHERE {})", has_same_key(table))
}

fn merge(connection: &mut DbConnection<'_>, table: &Table) -> QueryResult<()> {
    let shadow = quoted(&shadow::name_of(&table.name));
    connection.execute(&format!(
        "DELETE {};
         {} {} {};
         DROP TABLE {shadow};",
        from_vanishing_rows(table),
        insert_into(table),
        differing_rows(table),
        on_conflict_update(table)
    ))?;
    update_indexes(connection, table)
}

/// A query for the rows of the shadow that the live `table` lacks, or has with other values.
fn differing_rows(table: &Table) -> String {
    let shadow = shadow::name_of(&table.name);
    let [live_values, shadow_values] =
        [&table.name, &shadow].map(|name| qualified_list(name, value_names(table)));
    format!(
        "SELECT {} FROM {} WHERE NOT EXISTS (
             SELECT 1 FROM {} WHERE {} AND ({live_values}) IS NOT DISTINCT FROM ({shadow_values})
         )",
        qualified_list(&shadow, table.column_names()),
        quoted(&shadow),
        quoted(&table.name),
        has_same_key(table)
    )
}

/// The condition that joins `table` and its shadow.
fn has_same_key(table: &Table) -> String {
    let [live, shadow] =
        [&table.name, &shadow::name_of(&table.name)].map(|name| qualified_list(name, &table.key));
    format!("({live}) = ({shadow})")
}
