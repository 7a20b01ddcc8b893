//! The first rows of a file that is written again, where the database has pruned them since.

use std::sync::Arc;

use bytes::Bytes;
use parquet::file::reader::SerializedFileReader;
use parquet::record::reader::RowIter;
use parquet::record::{Field, Row};
use supra_indexer_model::built_in::BLOCK_HEIGHT;
use supra_indexer_model::table::Table;

use super::row_group::RowGroup;
use crate::height::Height;
use crate::value::Cell;
use crate::{StoreError, Timestamp, U256};

pub(super) struct OldRows {
    rows: RowIter<'static>,
    table: Arc<Table>,
    /// The rows from this block on come from the database.
    end: Height,
    has_ended: bool,
}

impl OldRows {
    pub fn new(file: Bytes, table: &Arc<Table>, end: Height) -> Result<Self, StoreError> {
        let rows = RowIter::from_file_into(Box::new(SerializedFileReader::new(file)?));
        Ok(Self { rows, table: Arc::clone(table), end, has_ended: false })
    }

    /// It is empty once all are read.
    pub fn next_group(&mut self) -> Result<RowGroup, StoreError> {
        let mut group = RowGroup::new(&self.table);
        while !self.has_ended && !group.is_full() {
            match self.rows.next().transpose()?.filter(|row| self.is_wanted(row)) {
                Some(row) => group.push(&self.cells_of(&row)?)?,
                None => self.has_ended = true,
            }
        }
        Ok(group)
    }

    fn is_wanted(&self, row: &Row) -> bool {
        matches!(field(row, BLOCK_HEIGHT.name), Field::Long(height) if *height < self.end.to_i64())
    }

    /// A column that was added since has NULL.
    fn cells_of<'a>(&self, row: &'a Row) -> Result<Vec<Cell<'a>>, StoreError> {
        let cell_of = |name| {
            let unknown_type =
                || StoreError::new(format_args!("`{name}` has a type that no table has"));
            to_cell(field(row, name)).ok_or_else(unknown_type)
        };
        self.table.column_names().map(cell_of).collect()
    }
}

fn field<'a>(row: &'a Row, name: &str) -> &'a Field {
    row.get_column_iter().find(|(own, _)| *own == name).map_or(&Field::Null, |(_, field)| field)
}

fn to_cell(field: &Field) -> Option<Cell<'_>> {
    Some(match field {
        Field::Null => Cell::Null,
        Field::Bool(value) => Cell::Bool(*value),
        Field::Short(value) => Cell::SmallInt(*value),
        Field::Int(value) => Cell::Integer(*value),
        Field::Long(value) => Cell::BigInt(*value),
        Field::Double(value) => Cell::Float(*value),
        Field::Str(text) => Cell::Text(text.into()),
        Field::Bytes(bytes) => Cell::Bytes(bytes.data().into()),
        Field::TimestampMicros(micros) => Cell::Time(Timestamp::from_unix_micros(*micros)?),
        Field::Decimal(decimal) => {
            Cell::Uint(U256::from(u64::from_be_bytes(*decimal.data().last_chunk()?)))
        }
        _ => return None,
    })
}
