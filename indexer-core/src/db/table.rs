//! The store behind every derived table. It works on cells, so the derive emits almost no code.

use std::ops::RangeInclusive;

use diesel::QueryResult;
use supra_indexer_model::built_in::BuiltIns;
use supra_indexer_model::names::{quoted, stable_hash};
use supra_indexer_model::shape::Shape;
use supra_indexer_model::table::{IndexKind, MAX_INDEXED_BYTES, is_of_any_length};

use super::DbConnection;
use crate::value::Cell;
use crate::{DecodeError, StoreError};

/// An empty range, for adding rows to a derived table without replacing any.
#[allow(clippy::reversed_empty_ranges)]
pub(crate) const NO_BLOCKS: RangeInclusive<i64> = 1..=0;

/// A derived table.
#[doc(hidden)]
pub struct TableSpec {
    pub name: &'static str,
    pub built_ins: BuiltIns,
    /// The columns after the built-in ones.
    pub columns: &'static [ColumnSpec],
    pub indexes: &'static [&'static [&'static str]],
}

/// A column that holds a field.
#[doc(hidden)]
pub struct ColumnSpec {
    pub name: &'static str,
    pub field: &'static str,
    pub shape: &'static Shape,
}

/// A row of a derived table.
pub trait Row {
    /// Appends a cell for each column, the built-in ones first.
    fn push_cells<'a>(&'a self, cells: &mut Vec<Cell<'a>>);

    /// The row that the database holds as `cells`.
    fn from_cells(cells: Cells) -> Result<Self, DecodeError>
    where
        Self: Sized;
}

/// The cells of a stored row, in the order of its columns.
pub type Cells = std::vec::IntoIter<Cell<'static>>;

impl TableSpec {
    /// The name and shape of each column, the built-in ones first.
    pub(crate) fn all_columns(&self) -> impl Iterator<Item = (&'static str, &'static Shape)> {
        let built_in = self.built_ins.columns().map(|column| (column.name, column.shape));
        built_in.chain(self.columns.iter().map(|column| (column.name, column.shape)))
    }

    pub(crate) fn column_names(&self) -> impl Iterator<Item = &'static str> {
        self.all_columns().map(|(name, _)| name)
    }

    /// Changes when what the table holds does, but not when its columns are renamed.
    pub(crate) fn fingerprint(&self) -> String {
        let mut fields: Vec<_> = self
            .columns
            .iter()
            .map(|column| format!("{}: {}", column.field, column.shape))
            .collect();
        // Bytes are read in the order of the fields.
        if !self.built_ins.chain.is_binary() {
            fields.sort();
        }
        format!("{:016x}", stable_hash(&fields.join(", ")))
    }

    /// Refuses a row that one of the indexes could not hold.
    ///
    /// Postgres would refuse it, or not, by how well it compresses. This way both databases keep
    /// the same rows.
    pub fn check_index_sizes(&self, row: &dyn Row) -> Result<(), DecodeError> {
        let mut cells = Vec::new();
        for index in self.indexes {
            let built_in = self.built_ins.columns().filter(is_of_any_length);
            let columns = built_in.map(|column| (column.name, column.shape));
            let columns =
                columns.chain(self.columns.iter().map(|column| (column.name, column.shape)));
            let shapes = columns.filter(|(name, _)| index.contains(name)).map(|(_, shape)| shape);
            if IndexKind::of(index.len(), shapes) != IndexKind::Limited {
                continue;
            }
            if cells.is_empty() {
                row.push_cells(&mut cells);
            }
            let indexed = self.column_names().zip(&cells).filter(|(name, _)| index.contains(name));
            let bytes: usize = indexed.map(|(_, cell)| variable_bytes(cell)).sum();
            if bytes > MAX_INDEXED_BYTES {
                return Err(DecodeError::new(format_args!(
                    "the index on ({}) holds at most {MAX_INDEXED_BYTES} bytes a row, and this one has {bytes}",
                    index.join(", ")
                )));
            }
        }
        Ok(())
    }

    /// Makes `rows` all that the table holds for `blocks`. With `NO_BLOCKS`, it only adds them.
    pub fn replace_blocks<T: DieselTable, R: Row>(
        &self,
        connection: &mut DbConnection<'_>,
        blocks: RangeInclusive<i64>,
        rows: &[R],
    ) -> Result<(), StoreError> {
        if !blocks.is_empty() {
            self.delete_blocks(connection, blocks)?;
        }
        let rows: Vec<_> = rows.iter().map(|row| row as &dyn Row).collect();
        match connection {
            _ if rows.is_empty() => Ok(()),
            #[cfg(feature = "postgres")]
            DbConnection::Postgres(db) => Ok(super::postgres::copy_rows::<T>(db, &rows)?),
            #[cfg(feature = "sqlite")]
            DbConnection::Sqlite(db) => super::sqlite::insert_rows(db, self, &rows),
            #[allow(unreachable_patterns)]
            _ => unreachable!("every database that was built has an arm"),
        }
    }

    fn delete_blocks(
        &self,
        connection: &mut DbConnection<'_>,
        blocks: RangeInclusive<i64>,
    ) -> QueryResult<()> {
        let (table, (first, last)) = (quoted(self.name), blocks.into_inner());
        connection
            .execute(&format!("DELETE FROM {table} WHERE block_height BETWEEN {first} AND {last}"))
    }
}

pub(super) fn variable_bytes(cell: &Cell<'_>) -> usize {
    match cell {
        Cell::Text(text) => text.len(),
        Cell::Bytes(bytes) => bytes.len(),
        Cell::Json(json) => json.len(),
        _ => 0,
    }
}

/// A table declared with Diesel's `table!`, which is the only target that its `COPY` takes.
#[cfg(feature = "postgres")]
pub trait DieselTable: diesel::Table + diesel::pg::CopyTarget<Table = Self> + Default {}
#[cfg(feature = "postgres")]
impl<T: diesel::Table + diesel::pg::CopyTarget<Table = T> + Default> DieselTable for T {}

#[cfg(not(feature = "postgres"))]
pub use diesel::Table as DieselTable;
