//! The result of a query as cells, when its columns' types are known only at run time.

use diesel::QueryResult;
use diesel::backend::Backend;
use diesel::connection::LoadConnection;
use diesel::deserialize::{self, FromSql};
use diesel::expression::QueryMetadata;
use diesel::query_builder::{Query, QueryFragment, QueryId};
use diesel::row::{Field, Row};
use diesel::sql_types::{BigInt, Binary, Bool, Double, Integer, SmallInt, Text, Untyped};
use supra_indexer_model::table::ColumnType;

use crate::sql::{Int, JsonValue, SortableInt, Uint, UtcTime};
use crate::value::Cell;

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
        let cells = read(row?).map_err(diesel::result::Error::DeserializationError)?;
        if !take(cells) {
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
    ColumnType::SortableI128 => SortableInt,
    ColumnType::Float => Double,
    ColumnType::Text => Text,
    ColumnType::Bytes => Binary,
    ColumnType::Json => JsonValue,
    ColumnType::Time => UtcTime,
}
