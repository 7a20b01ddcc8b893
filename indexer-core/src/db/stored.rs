//! Reading the rows of a derived table back, as cells.

use std::ops::RangeInclusive;

use diesel::backend::Backend;
use diesel::connection::LoadConnection;
use diesel::deserialize::{self, FromSql};
use diesel::prelude::*;
use diesel::query_builder::{Query, QueryFragment, QueryId};
use diesel::row::{Field, Row};
use diesel::sql_types::{BigInt, Binary, Bool, Double, Integer, SmallInt, Text};
use supra_indexer_model::names::{qualified_list, quoted};
use supra_indexer_model::table::ColumnType;

use super::table::Cells;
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
        let (table, (first, last)) = (quoted(self.name), blocks.into_inner());
        let query = diesel::sql_query(format!(
            "SELECT {} FROM {table} WHERE block_height BETWEEN {first} AND {last} \
             ORDER BY block_height, event_index",
            qualified_list(self.name, self.column_names()),
        ));
        let types: Vec<_> = self.all_columns().map(|(_, shape)| shape.column_type()).collect();
        with_connection!(connection, |db| load(db, query, &types))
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

pub(super) fn load<C>(
    db: &mut C,
    query: impl Query<SqlType = diesel::sql_types::Untyped> + QueryFragment<C::Backend> + QueryId,
    types: &[ColumnType],
) -> QueryResult<Vec<StoredRow>>
where
    C: LoadConnection<
        Backend: ReadCell + diesel::expression::QueryMetadata<diesel::sql_types::Untyped>,
    >,
{
    let read = |row: C::Row<'_, '_>| {
        let mut cells = Vec::with_capacity(types.len());
        for (position, ty) in types.iter().enumerate() {
            let field = row.get(position).ok_or(diesel::result::UnexpectedEndOfRow)?;
            cells.push(field.value().map_or(Ok(Cell::Null), |value| C::Backend::read(*ty, value))?);
        }
        Ok(StoredRow(cells))
    };
    let rows = LoadConnection::load(db, query)?;
    rows.map(|row| read(row?).map_err(diesel::result::Error::DeserializationError)).collect()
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
