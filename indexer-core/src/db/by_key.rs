//! Reads, writes and deletes many rows of a table by their keys, in few statements.
//!
//! Rows and keys come as one list of cells, one row or key after another.

use diesel::QueryResult;
use supra_indexer_model::names::{qualified_list, quoted};
use supra_indexer_model::table::{ColumnType, Table};

use super::DbConnection;
use super::select::Select;
use super::statements::{key_types, on_conflict_update, select_columns};
use crate::StoreError;
use crate::value::Cell;

/// The most rows or keys that a caller should pass at once. With more, Postgres would take a read
/// for costly enough to compile it.
pub(crate) const MAX_ROWS: usize = 4_096;

/// Hands the row of each key that has one to `take`, in any order, until that returns false.
pub(crate) fn read(
    connection: &mut DbConnection<'_>,
    table: &Table,
    keys: Vec<Cell<'_>>,
    take: impl FnMut(Vec<Cell<'static>>) -> bool,
) -> QueryResult<()> {
    let keys = in_columns(keys, &key_types(table));
    match connection {
        #[cfg(feature = "postgres")]
        DbConnection::Postgres(db) => super::postgres::by_key::read(db, table, keys, take),
        #[cfg(feature = "sqlite")]
        DbConnection::Sqlite(db) => super::sqlite::by_key::read(db, table, keys, take),
        #[allow(unreachable_patterns)]
        _ => unreachable!("every database that was built has an arm"),
    }
}

/// What a write does about stored rows that have the key of one of its own.
#[derive(Clone, Copy)]
pub(crate) enum Existing {
    Replaced,
    /// The caller knows that there are none, which saves a lookup for each row.
    Impossible,
}

/// Stores `rows`. No two of them may have the same key.
pub(crate) fn write(
    connection: &mut DbConnection<'_>,
    table: &Table,
    rows: Vec<Cell<'_>>,
    existing: Existing,
) -> Result<(), StoreError> {
    let rows = in_columns(rows, &table.column_types());
    let on_conflict = match existing {
        Existing::Replaced => &on_conflict_update(table),
        Existing::Impossible => "",
    };
    match connection {
        _ if rows.is_empty() => Ok(()),
        #[cfg(feature = "postgres")]
        DbConnection::Postgres(db) => {
            Ok(super::postgres::by_key::write(db, table, rows, on_conflict)?)
        }
        #[cfg(feature = "sqlite")]
        DbConnection::Sqlite(db) => super::sqlite::by_key::write(db, table, rows, on_conflict),
        #[allow(unreachable_patterns)]
        _ => unreachable!("every database that was built has an arm"),
    }
}

/// Deletes the row of each key that has one.
pub(crate) fn delete(
    connection: &mut DbConnection<'_>,
    table: &Table,
    keys: Vec<Cell<'_>>,
) -> Result<(), StoreError> {
    let keys = in_columns(keys, &key_types(table));
    match connection {
        _ if keys.is_empty() => Ok(()),
        #[cfg(feature = "postgres")]
        DbConnection::Postgres(db) => Ok(super::postgres::by_key::delete(db, table, keys)?),
        #[cfg(feature = "sqlite")]
        DbConnection::Sqlite(db) => super::sqlite::by_key::delete(db, table, keys),
        #[allow(unreachable_patterns)]
        _ => unreachable!("every database that was built has an arm"),
    }
}

pub(crate) fn delete_all(connection: &mut DbConnection<'_>, table: &Table) -> QueryResult<()> {
    connection.execute(&format!("DELETE FROM {}", quoted(&table.name)))
}

/// Every row of `table`, in the order of its key.
pub(crate) fn read_all(
    connection: &mut DbConnection<'_>,
    table: &Table,
) -> QueryResult<Vec<Vec<Cell<'static>>>> {
    let key = qualified_list(&table.name, &table.key);
    let mut select = Select::new();
    select.sql(&format!("{} FROM {} ORDER BY {key}", select_columns(table), quoted(&table.name)));
    select.read_all(connection, &table.column_types())
}

fn in_columns<'a>(cells: Vec<Cell<'a>>, types: &[ColumnType]) -> Vec<Cell<'a>> {
    cells.into_iter().zip(types.iter().cycle()).map(|(cell, ty)| cell.in_column(*ty)).collect()
}
