//! The pieces of SQL that the statements on any table share.

use std::fmt::Display;

use supra_indexer_model::names::{qualified_list, quoted, quoted_list};
use supra_indexer_model::table::{ColumnType, Table};

pub(super) fn key_types(table: &Table) -> Vec<ColumnType> {
    table.key_positions().into_iter().map(|at| table.columns[at].column_type()).collect()
}

pub(super) fn select_columns(table: &Table) -> String {
    format!("SELECT {}", qualified_list(&table.name, table.column_names()))
}

/// The alias keeps a table that is called `excluded` apart from the row that [`on_conflict_update`] names so.
pub(super) fn insert_into(table: &Table) -> String {
    format!("INSERT INTO {} AS __row ({})", quoted(&table.name), quoted_list(table.column_names()))
}

/// What makes an `INSERT` replace the rows that exist.
pub(super) fn on_conflict_update(table: &Table) -> String {
    let changes: Vec<_> =
        value_names(table).map(|name| format!("{0} = excluded.{0}", quoted(name))).collect();
    format!("ON CONFLICT ({}) DO UPDATE SET {}", quoted_list(&table.key), changes.join(", "))
}

/// The names of the columns that are not part of the key.
pub(super) fn value_names(table: &Table) -> impl Iterator<Item = &str> {
    table.column_names().filter(|name| table.key.iter().all(|key| key != name))
}

/// It deletes the rows of the blocks `first` to `last`. More conditions may follow.
pub(super) fn delete_blocks<H: Display>(table: &str, first: H, last: H) -> String {
    format!("DELETE FROM {} WHERE block_height BETWEEN {first} AND {last}", quoted(table))
}
