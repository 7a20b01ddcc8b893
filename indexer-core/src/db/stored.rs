//! Reading the rows of a derived table back, as cells.

use std::ops::RangeInclusive;

use diesel::backend::Backend;
use diesel::connection::LoadConnection;
use diesel::deserialize::{self, FromSql};
use diesel::expression::QueryMetadata;
use diesel::prelude::*;
use diesel::query_builder::{Query, QueryFragment, QueryId, SqlQuery};
use diesel::row::{Field, Row};
use diesel::sql_types::{BigInt, Binary, Bool, Double, Integer, SmallInt, Text, Untyped};
use supra_indexer_model::names::quoted;
use supra_indexer_model::table::ColumnType;

use super::row_pages::RowPages;
use super::table::{Cells, variable_bytes};
use super::{DbConnection, TableSpec, with_connection};
use crate::sql::{Int, JsonValue, Uint, UtcTime};
use crate::value::Cell;

/// A row as the database holds it.
#[derive(PartialEq)]
pub(crate) struct StoredRow(Vec<Cell<'static>>);

impl StoredRow {
    /// Its `block_height` and `event_index`.
    pub fn key(&self) -> (i64, i64) {
        match *self.0 {
            [Cell::BigInt(height), Cell::BigInt(index), ..] => (height, index),
            _ => unreachable!("every table starts with its key, which is never NULL"),
        }
    }

    pub fn is_of_transaction(&self, hash: &str) -> bool {
        matches!(&*self.0, [_, _, Cell::Text(own), ..] if own == hash)
    }

    pub fn holds(&self, cells: &[Cell<'_>]) -> bool {
        self.0.iter().zip(cells).all(|(own, other)| own.is_same(other))
    }

    /// Roughly the memory that it takes.
    pub fn size(&self) -> usize {
        self.0.iter().map(|cell| size_of::<Cell<'_>>() + variable_bytes(cell)).sum()
    }

    pub fn into_cells(self) -> Cells {
        self.0.into_iter()
    }
}

#[derive(QueryableByName)]
struct Height {
    #[diesel(sql_type = BigInt)]
    block_height: i64,
}

impl TableSpec {
    /// The rows of `blocks`, in chain order.
    pub(crate) fn load(
        &self,
        connection: &mut DbConnection<'_>,
        blocks: RangeInclusive<i64>,
    ) -> QueryResult<Vec<StoredRow>> {
        let mut pages = RowPages::new(self, blocks);
        std::iter::from_fn(|| pages.pop(connection).transpose()).collect()
    }

    /// The block that holds the last of the `count` rows from the block `first` on.
    pub(crate) fn block_of_row(
        &self,
        connection: &mut DbConnection<'_>,
        first: i64,
        count: usize,
    ) -> QueryResult<Option<i64>> {
        // With an upper bound too, Postgres may guess that few rows match, and sort them all.
        let query = diesel::sql_query(format!(
            "SELECT block_height FROM {} WHERE block_height >= {first} \
             ORDER BY block_height LIMIT 1 OFFSET {}",
            quoted(self.name),
            count.saturating_sub(1),
        ));
        let row: Option<Height> =
            with_connection!(connection, |db| query.get_result(db).optional()?);
        Ok(row.map(|row| row.block_height))
    }
}

/// Hands one row of `query` at a time to `take`, until that returns false.
///
/// Postgres still sends the rows that are not taken, and they are thrown away.
pub(super) fn read_while(
    connection: &mut DbConnection<'_>,
    query: SqlQuery,
    types: &[ColumnType],
    mut take: impl FnMut(StoredRow) -> bool,
) -> QueryResult<()> {
    let take = |cells| take(StoredRow(cells));
    match connection {
        // In the default mode, libpq holds the whole result in memory.
        #[cfg(feature = "postgres")]
        DbConnection::Postgres(db) => {
            read_rows::<diesel::pg::PgRowByRowLoadingMode, _>(*db, query, types, take)
        }
        #[cfg(feature = "sqlite")]
        DbConnection::Sqlite(db) => {
            read_rows::<diesel::connection::DefaultLoadingMode, _>(*db, query, types, take)
        }
        #[allow(unreachable_patterns)]
        _ => unreachable!("every database that was built has an arm"),
    }
}

/// Hands the cells of one row at a time to `take`, until that returns false.
pub(super) fn read_rows<Mode, C>(
    db: &mut C,
    query: impl Query<SqlType = Untyped> + QueryFragment<C::Backend> + QueryId,
    types: &[ColumnType],
    mut take: impl FnMut(Vec<Cell<'static>>) -> bool,
) -> QueryResult<()>
where
    C: LoadConnection<Mode, Backend: ReadCell + QueryMetadata<Untyped>>,
{
    let read = |row: C::Row<'_, '_>| {
        let mut cells = Vec::with_capacity(types.len());
        for (position, ty) in types.iter().enumerate() {
            let field = row.get(position).ok_or(diesel::result::UnexpectedEndOfRow)?;
            cells.push(field.value().map_or(Ok(Cell::Null), |value| C::Backend::read(*ty, value))?);
        }
        Ok(cells)
    };
    for row in LoadConnection::<Mode>::load(db, query)? {
        if !take(read(row?).map_err(diesel::result::Error::DeserializationError)?) {
            break;
        }
    }
    Ok(())
}

pub(super) trait ReadCell: Backend {
    fn read(ty: ColumnType, value: Self::RawValue<'_>) -> deserialize::Result<Cell<'static>>;
}

macro_rules! read_cell {
    ($($ty:pat => $sql:ty,)*) => {
        impl<DB: Backend> ReadCell for DB
        where
            $(Cell<'static>: FromSql<$sql, DB>,)*
        {
            fn read(ty: ColumnType, value: DB::RawValue<'_>) -> deserialize::Result<Cell<'static>> {
                match ty {
                    $($ty => FromSql::<$sql, DB>::from_sql(value),)*
                }
            }
        }
    };
}

read_cell! {
    ColumnType::Bool => Bool,
    ColumnType::SmallInt => SmallInt,
    ColumnType::Integer => Integer,
    ColumnType::BigInt => BigInt,
    ColumnType::U64 | ColumnType::U128 | ColumnType::U256 => Uint,
    ColumnType::I128 => Int,
    ColumnType::Float => Double,
    ColumnType::Text => Text,
    ColumnType::Bytes => Binary,
    ColumnType::Json => JsonValue,
    ColumnType::Time => UtcTime,
}
