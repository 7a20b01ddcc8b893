//! Rows as the database holds them, and queries on the blocks of a table.

use std::ops::RangeInclusive;
use std::sync::Arc;

use diesel::dsl::sql;
use diesel::prelude::*;
use diesel::sql_types::BigInt;
use supra_indexer_model::built_in::{
    BLOCK_HEIGHT, CHANGED_AT, EVENT_INDEX, NEXT_EVENT_INDEX, TX_HASH,
};
use supra_indexer_model::names::{qualified_list, quoted};
use supra_indexer_model::table::{Column, Table};

use super::row_pages::RowPages;
use super::select::Select;
use super::statements::select_columns;
use super::table::{Cells, Row};
use super::{DbConnection, with_connection};
use crate::height::{ChainPosition, Height};
use crate::value::Cell;

/// A row as the database holds it.
#[derive(Clone, PartialEq)]
pub struct StoredRow {
    cells: Vec<Cell<'static>>,
    built_ins: BuiltInPositions,
}

/// Where a table's rows have the columns that place them in the chain, if they have them.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct BuiltInPositions {
    block_height: Option<usize>,
    event_index: Option<usize>,
    next_event_index: Option<usize>,
    tx_hash: Option<usize>,
}

impl BuiltInPositions {
    pub fn of(table: &Table) -> Self {
        // The name is free for a field in the tables that lack this built-in column.
        let is_next_event_index =
            |column: &Column| column.is_built_in() && column.name == NEXT_EVENT_INDEX.name;
        Self {
            next_event_index: table.columns.iter().position(is_next_event_index),
            block_height: table.position_of(BLOCK_HEIGHT.name),
            event_index: table.position_of(EVENT_INDEX.name),
            tx_hash: table.position_of(TX_HASH.name),
        }
    }
}

impl StoredRow {
    pub(super) fn new(cells: Vec<Cell<'static>>, built_ins: BuiltInPositions) -> Self {
        Self { cells, built_ins }
    }

    /// `row` as `table` would hold it.
    pub(crate) fn of(table: &Table, row: &dyn Row) -> Self {
        let mut cells = Vec::new();
        row.push_cells(&mut cells);
        Self::new(cells.into_iter().map(Cell::into_owned).collect(), BuiltInPositions::of(table))
    }

    /// Its `block_height` and `event_index`. A column that its table lacks counts as 0.
    pub(crate) fn chain_position(&self) -> ChainPosition {
        let number = |position| self.cell(position).map_or(0, Cell::place_in_chain);
        ChainPosition {
            block_height: Height::from_i64(number(self.built_ins.block_height)),
            event_index: number(self.built_ins.event_index),
        }
    }

    /// The `event_index` of the first event that comes after it, unless it is an event itself.
    pub(crate) fn next_event_index(&self) -> Option<i64> {
        match self.cell(self.built_ins.next_event_index)? {
            &Cell::BigInt(index) => Some(index),
            _ => None,
        }
    }

    pub(crate) fn is_of_transaction(&self, hash: &str) -> bool {
        matches!(self.cell(self.built_ins.tx_hash), Some(Cell::Text(stored)) if stored == hash)
    }

    /// Whether it has the same values as `cells`.
    pub(crate) fn holds(&self, cells: &[Cell<'_>]) -> bool {
        self.cells.iter().zip(cells).all(|(stored, cell)| stored.is_same(cell))
    }

    /// Roughly the memory that it takes.
    pub(crate) fn size(&self) -> usize {
        self.cells.iter().map(|cell| size_of::<Cell<'_>>() + cell.variable_bytes()).sum()
    }

    pub(crate) fn cells(&self) -> &[Cell<'static>] {
        &self.cells
    }

    pub fn into_cells(self) -> Cells {
        self.cells.into_iter()
    }

    fn cell(&self, position: Option<usize>) -> Option<&Cell<'static>> {
        self.cells.get(position?)
    }
}

/// The rows that `table` holds for `blocks`, in the order of its key.
pub(crate) fn load_blocks(
    connection: &mut DbConnection<'_>,
    table: &Arc<Table>,
    blocks: RangeInclusive<Height>,
) -> QueryResult<Vec<StoredRow>> {
    let mut pages = RowPages::new(table, blocks);
    let mut rows = Vec::new();
    while let Some(row) = pages.pop(connection)? {
        rows.push(row);
    }
    Ok(rows)
}

/// The block that holds the last of the `count` rows of `table` from the block `first` on.
pub(crate) fn block_of_row(
    connection: &mut DbConnection<'_>,
    table: &Table,
    first: Height,
    count: usize,
) -> QueryResult<Option<Height>> {
    #[derive(QueryableByName)]
    struct Found {
        #[diesel(sql_type = BigInt)]
        block_height: Height,
    }

    // With an upper bound too, Postgres may guess that few rows match, and sort them all.
    let query = diesel::sql_query(format!(
        "SELECT block_height FROM {} WHERE block_height >= {first} \
         ORDER BY block_height LIMIT 1 OFFSET {}",
        quoted(&table.name),
        count.saturating_sub(1),
    ));
    let row: Option<Found> = with_connection!(connection, |db| query.get_result(db).optional()?);
    Ok(row.map(|row| row.block_height))
}

/// How many rows `table` has in the blocks up to `last`.
pub(crate) fn count_rows(
    connection: &mut DbConnection<'_>,
    table: &Table,
    last: Height,
) -> QueryResult<u64> {
    count_rows_in(connection, table, Height::GENESIS..=last)
}

pub(crate) fn count_rows_in(
    connection: &mut DbConnection<'_>,
    table: &Table,
    blocks: RangeInclusive<Height>,
) -> QueryResult<u64> {
    let (name, first, last) = (quoted(&table.name), blocks.start(), blocks.end());
    let count =
        format!("(SELECT count(*) FROM {name} WHERE block_height BETWEEN {first} AND {last})");
    let count: i64 =
        with_connection!(connection, |db| diesel::select(sql::<BigInt>(&count)).get_result(db)?);
    Ok(count.unsigned_abs())
}

/// Hands `take` the rows of an entity that have last changed in `blocks`, oldest first, until that returns false.
pub(crate) fn read_changed_rows(
    connection: &mut DbConnection<'_>,
    table: &Table,
    blocks: RangeInclusive<Height>,
    take: impl FnMut(Vec<Cell<'static>>) -> bool,
) -> QueryResult<()> {
    let (first, last) = blocks.into_inner();
    let changed_at = qualified_list(&table.name, [CHANGED_AT.name]);
    let mut select = Select::new();
    select.sql(&format!(
        "{} FROM {} WHERE {changed_at} BETWEEN {first} AND {last} ORDER BY {changed_at}, {}",
        select_columns(table),
        quoted(&table.name),
        qualified_list(&table.name, &table.key),
    ));
    select.read_while(connection, &table.column_types(), take)
}
