//! The statements that find and delete a table's old rows.

use diesel::prelude::*;
use supra_indexer_model::built_in::{BLOCK_TIME, PERIOD_KEY};
use supra_indexer_model::names::{qualified_list, quoted};
use supra_indexer_model::table::{ColumnType, Table};

use super::by_key::MAX_ROWS;
use super::select::Select;
use super::statements::{delete_blocks, key_types};
use super::stored::block_of_row;
use super::{Database, DbConnection, with_connection};
use crate::Timestamp;
use crate::height::Height;
use crate::value::Cell;

/// The key of a row.
pub(crate) type Key = Vec<Cell<'static>>;

/// Deletes the oldest rows of the blocks `first` to `last`: whole blocks, and about [`MAX_ROWS`] rows.
/// It returns how many rows those were, and the last of their blocks.
pub(crate) fn delete_oldest(
    connection: &mut DbConnection<'_>,
    table: &Table,
    first: Height,
    last: Height,
) -> QueryResult<(usize, Height)> {
    let last = block_of_row(connection, table, first, MAX_ROWS)?.map_or(last, |end| end.min(last));
    let delete = diesel::sql_query(delete_blocks(&table.name, first, last));
    with_connection!(connection, |db| Ok((delete.execute(db)?, last)))
}

/// The `block_time` of the first row from the block `first` on that has one.
pub(crate) fn time_of_next_row(
    connection: &mut DbConnection<'_>,
    table: &Table,
    first: Height,
) -> QueryResult<Option<Timestamp>> {
    let mut select = Select::new();
    select.sql(&format!(
        "SELECT {BLOCK_TIME} FROM {} WHERE block_height >= {first} AND {BLOCK_TIME} IS NOT NULL
         ORDER BY block_height LIMIT 1",
        quoted(&table.name)
    ));
    read_time(connection, select)
}

/// The latest `start` among the rows of a rollup's `period`.
pub(crate) fn newest_start(
    connection: &mut DbConnection<'_>,
    table: &Table,
    period: u32,
) -> QueryResult<Option<Timestamp>> {
    let [period_column, start] =
        PERIOD_KEY.map(|column| qualified_list(&table.name, [column.name]));
    let mut select = Select::new();
    select.sql(&format!(
        "SELECT max({start}) FROM {} WHERE {period_column} = {period}",
        quoted(&table.name)
    ));
    read_time(connection, select)
}

/// Some keys past `after`, in order, of the rows of a rollup's `period` whose `start` is `latest` at most.
pub(crate) fn keys_of_old_periods(
    connection: &mut DbConnection<'_>,
    table: &Table,
    period: u32,
    latest: Timestamp,
    after: Option<&Key>,
) -> QueryResult<Vec<Key>> {
    let [period_column, start] =
        PERIOD_KEY.map(|column| qualified_list(&table.name, [column.name]));
    let key = qualified_list(&table.name, &table.key);
    let types = key_types(table);
    let mut select = Select::new();
    select.sql(&format!(
        "SELECT {key} FROM {} WHERE {period_column} = {period} AND {start} <= ",
        quoted(&table.name)
    ));
    select.bind(Cell::Time(latest));
    if let Some(after) = after {
        let after = after.iter().zip(&types).map(|(cell, ty)| cell.clone().in_column(*ty));
        select.sql(&format!(" AND ({key}) > ")).bind_row(&Vec::from_iter(after));
    }
    select.sql(&format!(" ORDER BY {key} LIMIT {MAX_ROWS}"));
    select.read_all(connection, &types)
}

fn read_time(connection: &mut DbConnection<'_>, select: Select) -> QueryResult<Option<Timestamp>> {
    match select.read_all(connection, &[ColumnType::Time])?.concat()[..] {
        [Cell::Time(time)] => Ok(Some(time)),
        _ => Ok(None),
    }
}

impl Database {
    /// Lets new rows take the space of the `deleted` ones of `table`, and returns whether that is seen to.
    ///
    /// SQLite does so by itself. Autovacuum may come only once a minute, by when a small table has grown a lot.
    #[cfg_attr(not(feature = "postgres"), allow(unused_variables, clippy::unused_async))]
    pub async fn reuse_space(&self, table: &str, deleted: usize) -> bool {
        #[cfg(feature = "postgres")]
        #[allow(irrefutable_let_patterns)]
        if let super::AnyPool::Postgres(pool) = &self.pool {
            return super::postgres::vacuum_if_worthwhile(self, pool.clone(), table, deleted).await;
        }
        true
    }
}
