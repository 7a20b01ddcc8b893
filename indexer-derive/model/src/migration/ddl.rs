//! The statements that create a table and its indexes.

use crate::hash_index;
use crate::names::{quoted, quoted_list};
use crate::table::{Backend, Column, ColumnType, IndexKind, Table};

/// `CREATE TABLE`, with the key but without the indexes.
pub fn create_table(table: &Table, backend: Backend) -> String {
    let mut sql = format!("CREATE TABLE {} (\n", quoted(&table.name));
    for column in &table.columns {
        sql += &format!("    {},\n", column_definition(column, backend));
    }
    let key = format!("PRIMARY KEY ({})", quoted_list(&table.key));
    match backend {
        Backend::Postgres => format!("{sql}    CONSTRAINT {} {key}\n);", quoted(&table.key_name())),
        Backend::Sqlite => format!("{sql}    {key}\n) WITHOUT ROWID;"),
    }
}

/// `CREATE INDEX`, and a second one if `index` has a [`hash_index`] beside it.
pub fn create_index(table: &Table, index: &[String], backend: Backend) -> String {
    let columns = match (backend, table.index_kind(index)) {
        (Backend::Postgres, IndexKind::AnyString) => {
            format!("USING spgist ({})", quoted_list(index))
        }
        // Every write adds to this one, so it is kept narrow.
        (Backend::Postgres, _) if table.is_index_of_changes(index) => {
            format!("({})", quoted_list(index))
        }
        // With the key at its end, it gives the matching rows in key order. SQLite adds it itself.
        (Backend::Postgres, IndexKind::Bounded | IndexKind::Limited) => {
            let rest_of_key = table.key.iter().filter(|column| !index.contains(column));
            format!("({})", quoted_list(index.iter().chain(rest_of_key)))
        }
        (Backend::Sqlite, _) => format!("({})", quoted_list(index)),
    };
    let name = quoted(&table.index_name(index));
    let mut sql = format!("CREATE INDEX {name}\n    ON {} {columns};", quoted(&table.name));
    if let Some(column) = hashed_column(table, index, backend) {
        // One that was made by hand outlives a migration that was written without it.
        sql += &format!(
            "\nCREATE INDEX IF NOT EXISTS {}\n    {};",
            quoted(&hash_index::name(table, column)),
            hash_index::definition(table, column)
        );
    }
    sql
}

pub(super) fn column_definition(column: &Column, backend: Backend) -> String {
    let name = quoted(&column.name);
    let column_type = column.column_type();
    // By bytes, as SQLite sorts, and not by the server's language.
    let collation = match (backend, column_type) {
        (Backend::Postgres, ColumnType::Text) if column.is_sortable => "COLLATE \"C\"",
        _ => "",
    };
    let constraint = if column.shape.is_optional() { "" } else { "NOT NULL" };
    let words = [&name, column_type.sql(backend), collation, constraint];
    words.into_iter().filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}

/// The column of `index`, if on `backend` it also gets an index on its hash.
pub(super) fn hashed_column<'a>(
    table: &Table,
    index: &'a [String],
    backend: Backend,
) -> Option<&'a str> {
    match backend {
        Backend::Postgres => hash_index::hashed_column(table, index),
        Backend::Sqlite => None,
    }
}
