//! The rows of some blocks, read a page at a time, so that neither a huge block nor large rows fill the memory.

use std::collections::VecDeque;
use std::ops::RangeInclusive;

use diesel::QueryResult;
use supra_indexer_model::names::{qualified_list, quoted};

use super::stored::{StoredRow, read_while};
use super::{DbConnection, TableSpec};

const PAGE_BYTES: usize = 2 << 20;
/// The first page is short, since nothing is known yet of the size of the rows.
const FIRST_PAGE_ROWS: usize = 64;

/// The rows of one table in chain order.
pub(crate) struct RowPages<'a> {
    table: &'a TableSpec,
    /// The key of the last row that was read, or one before all rows.
    after: (i64, i64),
    last_block: i64,
    page: VecDeque<StoredRow>,
    rows_per_page: usize,
    has_read_all: bool,
}

impl<'a> RowPages<'a> {
    pub fn new(table: &'a TableSpec, blocks: RangeInclusive<i64>) -> Self {
        Self {
            table,
            after: (*blocks.start(), -1),
            last_block: *blocks.end(),
            page: VecDeque::new(),
            rows_per_page: FIRST_PAGE_ROWS,
            has_read_all: false,
        }
    }

    /// The key of the next row.
    pub fn peek(&mut self, connection: &mut DbConnection<'_>) -> QueryResult<Option<(i64, i64)>> {
        if self.page.is_empty() && !self.has_read_all {
            self.read_page(connection)?;
        }
        Ok(self.page.front().map(StoredRow::key))
    }

    pub fn pop(&mut self, connection: &mut DbConnection<'_>) -> QueryResult<Option<StoredRow>> {
        self.peek(connection)?;
        Ok(self.page.pop_front())
    }

    fn read_page(&mut self, connection: &mut DbConnection<'_>) -> QueryResult<()> {
        let Self { table, after: (height, index), last_block, rows_per_page, .. } = *self;
        let query = diesel::sql_query(format!(
            "SELECT {} FROM {} WHERE (block_height, event_index) > ({height}, {index}) \
             AND block_height <= {last_block} ORDER BY block_height, event_index LIMIT {rows_per_page}",
            qualified_list(table.name, table.column_names()),
            quoted(table.name),
        ));
        let types: Vec<_> = table.all_columns().map(|(_, shape)| shape.column_type()).collect();
        let mut bytes = 0;
        read_while(connection, query, &types, |row| {
            bytes += row.size();
            self.after = row.key();
            self.page.push_back(row);
            bytes < 2 * PAGE_BYTES
        })?;
        self.has_read_all = self.page.len() < rows_per_page && bytes < 2 * PAGE_BYTES;
        self.rows_per_page = (PAGE_BYTES * self.page.len() / bytes.max(1)).max(1);
        Ok(())
    }
}
