//! The rows of some blocks, read a page at a time, so that neither a huge block nor large rows fill the memory.

use std::collections::VecDeque;
use std::ops::RangeInclusive;
use std::sync::Arc;

use diesel::QueryResult;
use supra_indexer_model::built_in::EVENT_KEY;
use supra_indexer_model::names::{qualified_list, quoted};
use supra_indexer_model::table::Table;

use super::DbConnection;
use super::select::Select;
use super::stored::{BuiltInPositions, StoredRow};
use super::table::NO_BLOCKS;
use crate::height::Height;
use crate::value::Cell;

/// What a page should hold. The rows that are asked for are estimated from the page before.
const PAGE_BYTES: usize = 2 << 20;
/// A page ends here even if the estimate was wrong.
const MAX_PAGE_BYTES: usize = 2 * PAGE_BYTES;
/// The first page is short, since nothing is known yet of the size of the rows.
const FIRST_PAGE_ROWS: usize = 64;

/// The rows of a table with a `block_height`, in the order of its key. For events that is chain order.
pub(crate) struct RowPages {
    table: Arc<Table>,
    /// The SQL condition on `block_height`.
    block_condition: String,
    /// The key that the next page begins after.
    after: Option<Vec<Cell<'static>>>,
    page: VecDeque<StoredRow>,
    rows_per_page: usize,
    has_read_all: bool,
}

impl RowPages {
    pub fn new(table: &Arc<Table>, blocks: RangeInclusive<Height>) -> Self {
        let (first, last) = blocks.into_inner();
        let mut pages = Self {
            table: Arc::clone(table),
            block_condition: format!("block_height <= {last}"),
            after: None,
            page: VecDeque::new(),
            rows_per_page: FIRST_PAGE_ROWS,
            has_read_all: false,
        };
        if table.key == EVENT_KEY {
            // The key is the only lower bound. Given two, a database may seek by the wrong one.
            pages.after = Some(vec![Cell::BigInt(first.to_i64()), Cell::BigInt(-1)]);
        } else {
            pages.block_condition += &format!(" AND block_height >= {first}");
        }
        pages
    }

    /// Rows of `table` that are in memory, and not in the database.
    pub fn of_rows(table: &Arc<Table>, rows: VecDeque<StoredRow>) -> Self {
        Self { page: rows, has_read_all: true, ..Self::new(table, NO_BLOCKS) }
    }

    /// The next row, which stays the next.
    pub fn peek(&mut self, connection: &mut DbConnection<'_>) -> QueryResult<Option<&StoredRow>> {
        self.fill(connection)?;
        Ok(self.page.front())
    }

    pub fn pop(&mut self, connection: &mut DbConnection<'_>) -> QueryResult<Option<StoredRow>> {
        self.fill(connection)?;
        Ok(self.page.pop_front())
    }

    /// The rows that come next, as far as they have been read.
    pub fn rest_of_page(&self) -> &VecDeque<StoredRow> {
        &self.page
    }

    /// Reads the next page, if this one is used up.
    fn fill(&mut self, connection: &mut DbConnection<'_>) -> QueryResult<()> {
        if !self.page.is_empty() || self.has_read_all {
            return Ok(());
        }
        let built_ins = BuiltInPositions::of(&self.table);
        let mut page = VecDeque::new();
        let mut bytes = 0;
        self.next_page().read_while(connection, &self.table.column_types(), |cells| {
            let row = StoredRow::new(cells, built_ins);
            bytes += row.size();
            page.push_back(row);
            bytes < MAX_PAGE_BYTES
        })?;
        if let Some(last) = page.back() {
            let key = self.table.key_positions().into_iter();
            self.after = Some(key.map(|position| last.cells()[position].clone()).collect());
        }
        self.has_read_all = page.len() < self.rows_per_page && bytes < MAX_PAGE_BYTES;
        self.rows_per_page = (PAGE_BYTES * page.len() / bytes.max(1)).max(1);
        self.page = page;
        Ok(())
    }

    fn next_page(&self) -> Select {
        let table = &self.table.name;
        let columns = qualified_list(table, self.table.column_names());
        let key = qualified_list(table, &self.table.key);
        let mut select = Select::new();
        select.sql(&format!(
            "SELECT {columns} FROM {} WHERE {}",
            quoted(table),
            self.block_condition
        ));
        if let Some(after) = &self.after {
            select.sql(&format!(" AND ({key}) > ")).bind_row(after);
        }
        select.sql(&format!(" ORDER BY {key} LIMIT {}", self.rows_per_page));
        select
    }
}
