//! Rows by their keys. A write is one statement that is prepared once, and run for each row.

use diesel::{QueryResult, SqliteConnection};
use supra_indexer_model::names::{qualified_list, quoted, quoted_list};
use supra_indexer_model::table::Table;

use super::statement::{parameters, with_prepared};
use crate::StoreError;
use crate::db::select::Select;
use crate::db::statements::{insert_into, select_columns};
use crate::sql::sqlite::Value;
use crate::value::Cell;

/// With the longest key, this stays below SQLite's 32,766 parameters.
const KEYS_PER_READ: usize = 1_024;

pub(in crate::db) fn read(
    db: &mut SqliteConnection,
    table: &Table,
    keys: Vec<Cell<'_>>,
    mut take: impl FnMut(Vec<Cell<'static>>) -> bool,
) -> QueryResult<()> {
    let cells: Vec<_> = keys.into_iter().map(Cell::into_owned).collect();
    let types = table.column_types();
    let mut wants_more = true;
    for keys in cells.chunks(KEYS_PER_READ * table.key.len()) {
        select_by_keys(table, keys).read_while(&mut (&mut *db).into(), &types, |row| {
            wants_more = take(row);
            wants_more
        })?;
        if !wants_more {
            break;
        }
    }
    Ok(())
}

fn select_by_keys(table: &Table, keys: &[Cell<'static>]) -> Select {
    let mut select = Select::new();
    select.sql(&format!("WITH __keys ({}) AS (", quoted_list(&table.key)));
    let mut separator = "VALUES ";
    for key in keys.chunks(table.key.len()) {
        select.sql(separator).bind_row(key);
        separator = ", ";
    }
    // `CROSS JOIN` has SQLite go through the keys and look each up, and not the other way round.
    select.sql(&format!(
        ") {} FROM __keys CROSS JOIN {} ON ({}) = ({})",
        select_columns(table),
        quoted(&table.name),
        qualified_list(&table.name, &table.key),
        qualified_list("__keys", &table.key)
    ));
    select
}

pub(in crate::db) fn write(
    db: &mut SqliteConnection,
    table: &Table,
    rows: Vec<Cell<'_>>,
    on_conflict: &str,
) -> Result<(), StoreError> {
    let width = table.columns.len();
    let sql = format!("{} VALUES {} {on_conflict}", insert_into(table), parameters(width));
    run_for_each(db, &sql, rows, width)
}

pub(in crate::db) fn delete(
    db: &mut SqliteConnection,
    table: &Table,
    keys: Vec<Cell<'_>>,
) -> Result<(), StoreError> {
    let width = table.key.len();
    let key = qualified_list(&table.name, &table.key);
    let sql = format!("DELETE FROM {} WHERE ({key}) = {}", quoted(&table.name), parameters(width));
    run_for_each(db, &sql, keys, width)
}

/// Runs `sql` once for each `width` of the `cells`.
fn run_for_each(
    db: &mut SqliteConnection,
    sql: &str,
    cells: Vec<Cell<'_>>,
    width: usize,
) -> Result<(), StoreError> {
    let values: Vec<_> = cells.into_iter().map(Value::from).collect();
    with_prepared(db, sql, |statement| values.chunks(width).try_for_each(|row| statement.run(row)))
}
