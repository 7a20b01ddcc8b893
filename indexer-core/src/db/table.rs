//! Writes the rows of any defined table. It works on cells, so the derive emits almost no code.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use diesel::sql_types::Text;
use diesel::{QueryResult, RunQueryDsl};
use parking_lot::Mutex;
use supra_indexer_model::table::Table;

use super::statements::delete_blocks;
use super::{DbConnection, with_connection};
use crate::height::Height;
use crate::value::Cell;
use crate::{DecodeError, StoreError};

/// An empty range, for adding rows to a table without replacing any.
pub(crate) const NO_BLOCKS: RangeInclusive<Height> = Height::GENESIS..=Height::BEFORE_GENESIS;

/// A row of a [`Table`].
pub trait Row {
    /// Appends a cell for each column, in the table's order.
    fn push_cells<'a>(&'a self, cells: &mut Vec<Cell<'a>>);

    /// The row that the database holds as `cells`.
    fn from_cells(cells: Cells) -> Result<Self, DecodeError>
    where
        Self: Sized;
}

/// The cells of a stored row, in the order of its columns.
pub type Cells = std::vec::IntoIter<Cell<'static>>;

/// Makes `rows` all that `table` holds for `blocks`. With an empty range, it only adds them.
pub fn replace_blocks<R: Row>(
    connection: &mut DbConnection<'_>,
    table: &Table,
    blocks: RangeInclusive<i64>,
    rows: &[R],
) -> Result<(), StoreError> {
    if !blocks.is_empty() {
        connection.execute(&delete_blocks(&table.name, blocks.start(), blocks.end()))?;
    }
    if rows.is_empty() {
        return Ok(());
    }
    let rows: Vec<_> = rows.iter().map(|row| row as &dyn Row).collect();
    insert(connection, table, &rows)
}

/// Deletes the rows of `blocks` that are of the version `event_type`.
pub(crate) fn delete_version(
    connection: &mut DbConnection<'_>,
    table: &str,
    event_type: &'static str,
    blocks: &RangeInclusive<Height>,
) -> QueryResult<()> {
    let delete = delete_blocks(table, blocks.start(), blocks.end()) + " AND event_type = $1";
    let delete = diesel::sql_query(delete).bind::<Text, _>(event_type);
    with_connection!(connection, |db| delete.execute(db).map(drop))
}

fn insert(
    connection: &mut DbConnection<'_>,
    table: &Table,
    rows: &[&dyn Row],
) -> Result<(), StoreError> {
    match connection {
        #[cfg(feature = "postgres")]
        DbConnection::Postgres(db) => Ok(super::postgres::copy_rows(db, table, rows)?),
        #[cfg(feature = "sqlite")]
        DbConnection::Sqlite(db) => super::sqlite::insert_rows(db, table, rows),
        #[allow(unreachable_patterns)]
        _ => unreachable!("every database that was built has an arm"),
    }
}

/// The name of `table`, for types that hold it as a constant, such as [`Message`](crate::Message).
///
/// Each distinct name is allocated once, and never freed.
pub(crate) fn static_name(table: &Table) -> &'static str {
    static NAMES: Mutex<BTreeSet<&'static str>> = Mutex::new(BTreeSet::new());
    let mut names = NAMES.lock();
    if let Some(name) = names.get(table.name.as_str()) {
        return name;
    }
    let name: &'static str = table.name.clone().leak();
    names.insert(name);
    name
}
