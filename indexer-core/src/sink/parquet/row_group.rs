//! Rows turned into columns, which is how Parquet stores them.

use std::io::Write;
use std::ops::Range;

use bytes::Bytes;
use parquet::basic::Type as Physical;
use parquet::data_type::{
    BoolType, ByteArray, ByteArrayType, DoubleType, FixedLenByteArrayType, Int32Type, Int64Type,
};
use parquet::errors::Result as ParquetResult;
use parquet::file::writer::{SerializedColumnWriter, SerializedFileWriter};
use supra_indexer_model::table::Table;

use super::schema::{U64_BYTES, types_of};
use crate::StoreError;
use crate::value::Cell;

/// DuckDB's own size, by which it also divides its work among threads.
const MAX_ROWS: usize = 122_880;
/// Two groups are in memory at once: one is read while the other is compressed.
const MAX_BYTES: usize = 16 << 20;

/// The writer gets a column's bytes in parts of this many rows. Its statistics keep the parts that have
/// the least and the greatest value until the file ends, so those must be small.
const PART_ROWS: usize = 256;

pub(super) struct RowGroup {
    columns: Vec<ColumnValues>,
    rows: usize,
    bytes: usize,
}

struct ColumnValues {
    name: String,
    /// For a column that may be NULL, 1 for each row that has a value and 0 for each other.
    levels: Option<Vec<i16>>,
    /// Without the NULLs.
    values: Values,
}

enum Values {
    Bool(Vec<bool>),
    Int32(Vec<i32>),
    Int64(Vec<i64>),
    Double(Vec<f64>),
    Bytes(Packed),
    Decimal(Packed),
}

/// Values of any length, one after another, so that none needs an allocation of its own.
#[derive(Default)]
struct Packed {
    bytes: Vec<u8>,
    ends: Vec<usize>,
}

impl RowGroup {
    pub fn new(table: &Table) -> Self {
        let columns = table.columns.iter().map(|column| ColumnValues {
            name: column.name.clone(),
            levels: column.shape.is_optional().then(Vec::new),
            values: Values::new(types_of(column.column_type()).0),
        });
        Self { columns: columns.collect(), rows: 0, bytes: 0 }
    }

    pub fn row_count(&self) -> usize {
        self.rows
    }

    pub fn is_full(&self) -> bool {
        self.rows >= MAX_ROWS || self.bytes >= MAX_BYTES
    }

    /// Adds a row, which has a cell for each column.
    pub fn push(&mut self, cells: &[Cell<'_>]) -> Result<(), StoreError> {
        for (ColumnValues { name, levels, values }, cell) in self.columns.iter_mut().zip(cells) {
            let is_null = matches!(cell, Cell::Null);
            if let Some(levels) = levels {
                levels.push(i16::from(!is_null));
            }
            if !(is_null && levels.is_some()) {
                let wrong_type =
                    || StoreError::new(format_args!("a row has no value of the type of `{name}`"));
                self.bytes += values.push(cell).ok_or_else(wrong_type)?;
            }
        }
        self.rows += 1;
        Ok(())
    }

    /// Leaves it empty. It keeps its memory for the next rows.
    pub fn move_to(&mut self, file: &mut SerializedFileWriter<Vec<u8>>) -> ParquetResult<()> {
        let mut group = file.next_row_group()?;
        for column in &mut self.columns {
            let Some(mut writer) = group.next_column()? else { break };
            column.move_to(&mut writer, self.rows)?;
            writer.close()?;
        }
        (self.rows, self.bytes) = (0, 0);
        group.close().map(drop)
    }
}

impl ColumnValues {
    fn move_to(
        &mut self,
        writer: &mut SerializedColumnWriter<'_>,
        row_count: usize,
    ) -> ParquetResult<()> {
        let mut first_value = 0;
        for first_row in (0..row_count).step_by(PART_ROWS) {
            let rows = first_row..row_count.min(first_row + PART_ROWS);
            let levels = self.levels.as_ref().map(|levels| &levels[rows.clone()]);
            let null_count = levels.unwrap_or_default().iter().filter(|level| **level == 0).count();
            let values = first_value..first_value + rows.len() - null_count;
            first_value = values.end;
            self.values.write(writer, values, levels)?;
        }
        self.levels.iter_mut().for_each(Vec::clear);
        self.values.clear();
        Ok(())
    }
}

impl Values {
    fn new(physical: Physical) -> Self {
        match physical {
            Physical::BOOLEAN => Self::Bool(Vec::new()),
            Physical::INT32 => Self::Int32(Vec::new()),
            Physical::INT64 => Self::Int64(Vec::new()),
            Physical::DOUBLE => Self::Double(Vec::new()),
            Physical::FIXED_LEN_BYTE_ARRAY => Self::Decimal(Packed::default()),
            _ => Self::Bytes(Packed::default()),
        }
    }

    /// Returns about how much memory the value takes. There is none if it is of another type.
    fn push(&mut self, cell: &Cell<'_>) -> Option<usize> {
        match (self, cell) {
            (Self::Bool(values), Cell::Bool(value)) => values.push(*value),
            (Self::Int32(values), _) => values.push(cell.signed_integer()?.try_into().ok()?),
            (Self::Int64(values), Cell::Time(time)) => values.push(time.unix_micros()),
            (Self::Int64(values), _) => values.push(cell.signed_integer()?.try_into().ok()?),
            (Self::Double(values), Cell::Float(value)) => values.push(*value),
            (Self::Decimal(values), Cell::Uint(value)) => {
                let big_endian = u128::from(u64::try_from(*value).ok()?).to_be_bytes();
                return Some(values.push(&big_endian[big_endian.len() - U64_BYTES..]));
            }
            (Self::Bytes(values), Cell::Text(text)) => return Some(values.push(text.as_bytes())),
            (Self::Bytes(values), Cell::Json(json)) => return Some(values.push(json.as_bytes())),
            (Self::Bytes(values), Cell::Bytes(bytes)) => return Some(values.push(bytes)),
            (Self::Bytes(values), Cell::Uint(value)) => return values.push_digits(value),
            (Self::Bytes(values), _) => return values.push_digits(cell.signed_integer()?),
            _ => return None,
        }
        Some(size_of::<i64>())
    }

    fn write(
        &self,
        writer: &mut SerializedColumnWriter<'_>,
        part: Range<usize>,
        levels: Option<&[i16]>,
    ) -> ParquetResult<usize> {
        match self {
            Self::Bool(all) => writer.typed::<BoolType>().write_batch(&all[part], levels, None),
            Self::Int32(all) => writer.typed::<Int32Type>().write_batch(&all[part], levels, None),
            Self::Int64(all) => writer.typed::<Int64Type>().write_batch(&all[part], levels, None),
            Self::Double(all) => writer.typed::<DoubleType>().write_batch(&all[part], levels, None),
            Self::Bytes(all) => {
                writer.typed::<ByteArrayType>().write_batch(&all.copy(part), levels, None)
            }
            Self::Decimal(all) => {
                writer.typed::<FixedLenByteArrayType>().write_batch(&all.copy(part), levels, None)
            }
        }
    }

    fn clear(&mut self) {
        match self {
            Self::Bool(all) => all.clear(),
            Self::Int32(all) => all.clear(),
            Self::Int64(all) => all.clear(),
            Self::Double(all) => all.clear(),
            Self::Bytes(all) | Self::Decimal(all) => {
                all.bytes.clear();
                all.ends.clear();
            }
        }
    }
}

impl Packed {
    /// Returns the memory that the value takes.
    fn push(&mut self, value: &[u8]) -> usize {
        self.bytes.extend_from_slice(value);
        self.end_value()
    }

    fn push_digits(&mut self, number: impl std::fmt::Display) -> Option<usize> {
        write!(self.bytes, "{number}").ok()?;
        Some(self.end_value())
    }

    fn end_value(&mut self) -> usize {
        let start = self.ends.last().copied().unwrap_or(0);
        self.ends.push(self.bytes.len());
        self.bytes.len() - start + size_of::<usize>()
    }

    /// The values at the positions `part`, which share one allocation.
    fn copy<T: From<ByteArray>>(&self, part: Range<usize>) -> Vec<T> {
        let end_before =
            |position: usize| position.checked_sub(1).map_or(0, |before| self.ends[before]);
        let mut rest =
            Bytes::copy_from_slice(&self.bytes[end_before(part.start)..end_before(part.end)]);
        let take = |position| {
            ByteArray::from(rest.split_to(self.ends[position] - end_before(position))).into()
        };
        part.map(take).collect()
    }
}
