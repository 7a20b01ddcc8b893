//! The check that a row fits its table's indexes.
//!
//! Postgres would refuse a long entry, or not, by how well it compresses. With this check both
//! databases keep the same rows.

use supra_indexer_model::table::{MAX_INDEXED_BYTES, Table};

use super::table::Row;
use crate::DecodeError;
use crate::value::Cell;

/// The indexes of a table that a row can overflow. Most tables have none.
pub struct IndexLimits {
    indexes: Vec<LimitedIndex>,
    column_count: usize,
}

struct LimitedIndex {
    /// The names of its columns, as an error lists them.
    column_list: String,
    positions: Vec<usize>,
}

impl IndexLimits {
    /// Finds them once, so that no row has to.
    pub fn of(table: &Table) -> Self {
        let indexes = table.limited_indexes().into_iter().map(|index| LimitedIndex {
            column_list: index.join(", "),
            positions: index.iter().filter_map(|name| table.position_of(name)).collect(),
        });
        Self { indexes: indexes.collect(), column_count: table.columns.len() }
    }

    /// Refuses a row that one of the indexes could not hold.
    pub fn check(&self, row: &dyn Row) -> Result<(), DecodeError> {
        if self.indexes.is_empty() {
            return Ok(());
        }
        let mut cells = Vec::with_capacity(self.column_count);
        row.push_cells(&mut cells);
        self.check_cells(&cells)
    }

    /// Whether a row could fail the check, if its strings and bytes have at most `heap_bytes`.
    pub(crate) fn could_refuse(&self, heap_bytes: usize) -> bool {
        /// The longest text of a fixed size is that of an address.
        const FIXED_TEXT_BYTES: usize = 66;
        let could_overflow = |index: &LimitedIndex| {
            heap_bytes + FIXED_TEXT_BYTES * index.positions.len() > MAX_INDEXED_BYTES
        };
        self.indexes.iter().any(could_overflow)
    }

    pub(crate) fn check_cells(&self, cells: &[Cell<'_>]) -> Result<(), DecodeError> {
        for LimitedIndex { column_list, positions } in &self.indexes {
            let bytes: usize =
                positions.iter().map(|&position| cells[position].variable_bytes()).sum();
            if bytes > MAX_INDEXED_BYTES {
                return Err(DecodeError::new(format_args!(
                    "the index on ({column_list}) holds at most {MAX_INDEXED_BYTES} bytes a row, and this one has {bytes}"
                )));
            }
        }
        Ok(())
    }
}
