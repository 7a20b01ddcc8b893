//! Our values in SQLite's storage classes.

use std::borrow::Cow;

use diesel::deserialize::{self, FromSql};
use diesel::query_builder::{AstPass, QueryFragment};
use diesel::result::QueryResult;
use diesel::serialize::{self, IsNull, Output, ToSql};
use diesel::sql_types::{BigInt, Binary, Double, Nullable, Text};
use diesel::sqlite::{Sqlite, SqliteType, SqliteValue};

use super::{Average, I128, Int, JsonValue, SortableInt, Uint, UtcTime, sortable_int};
use crate::value::Cell;
use crate::{Address, Json, Timestamp, U256};

/// A value ready to bind.
#[derive(Clone, Debug)]
pub(crate) enum Value<'a> {
    Null,
    Integer(i64),
    Real(f64),
    Text(Cow<'a, str>),
    Blob(Cow<'a, [u8]>),
}

impl From<U256> for Value<'_> {
    fn from(value: U256) -> Self {
        // SQLite sorts all text after all integers, and the padding sorts the text.
        match value.0.try_into() {
            Ok(small) => Self::Integer(small),
            Err(_) => Self::Text(format!("{value:078}").into()),
        }
    }
}

impl<'a> From<Cell<'a>> for Value<'a> {
    fn from(cell: Cell<'a>) -> Self {
        match cell {
            Cell::Null => Self::Null,
            Cell::Bool(value) => Self::Integer(value.into()),
            Cell::SmallInt(value) => Self::Integer(value.into()),
            Cell::Integer(value) => Self::Integer(value.into()),
            Cell::BigInt(value) => Self::Integer(value),
            Cell::Uint(value) => value.into(),
            Cell::Int(value) => value
                .try_into()
                .map_or_else(|_| Self::Text(value.to_string().into()), Self::Integer),
            Cell::SortableInt(value) => Self::Text(sortable_int::to_text(value).into()),
            Cell::Float(value) => Self::Real(value),
            Cell::Text(text) => Self::Text(text),
            Cell::Json(text) => Self::Text(text.into()),
            Cell::Time(time) => Self::Text(time.to_string().into()),
            Cell::Bytes(bytes) => Self::Blob(bytes),
        }
    }
}

impl QueryFragment<Sqlite> for Value<'_> {
    fn walk_ast<'b>(&'b self, mut pass: AstPass<'_, 'b, Sqlite>) -> QueryResult<()> {
        match self {
            Self::Null => pass.push_bind_param::<Nullable<BigInt>, _>(&None::<i64>),
            Self::Integer(value) => pass.push_bind_param::<BigInt, _>(value),
            Self::Real(value) => pass.push_bind_param::<Double, _>(value),
            Self::Text(text) => pass.push_bind_param::<Text, str>(text),
            Self::Blob(bytes) => pass.push_bind_param::<Binary, [u8]>(bytes),
        }
    }
}

impl FromSql<Uint, Sqlite> for U256 {
    fn from_sql(mut value: SqliteValue<'_, '_, '_>) -> deserialize::Result<Self> {
        match value.value_type() {
            Some(SqliteType::Long) => Ok(u64::try_from(value.read_long())?.into()),
            Some(SqliteType::Text) => Ok(value.read_text().parse()?),
            _ => {
                Err("SQLite rounded this integer; sum with `supra_indexer::sql::exact_sum`".into())
            }
        }
    }
}

impl FromSql<Int, Sqlite> for i128 {
    fn from_sql(mut value: SqliteValue<'_, '_, '_>) -> deserialize::Result<Self> {
        Ok(value.read_text().parse()?)
    }
}

impl FromSql<SortableInt, Sqlite> for i128 {
    fn from_sql(mut value: SqliteValue<'_, '_, '_>) -> deserialize::Result<Self> {
        Ok(sortable_int::from_text(value.read_text())?)
    }
}

impl FromSql<Average, Sqlite> for f64 {
    fn from_sql(mut value: SqliteValue<'_, '_, '_>) -> deserialize::Result<Self> {
        Ok(value.read_double())
    }
}

impl FromSql<JsonValue, Sqlite> for String {
    fn from_sql(mut value: SqliteValue<'_, '_, '_>) -> deserialize::Result<Self> {
        Ok(value.read_text().to_owned())
    }
}

impl FromSql<UtcTime, Sqlite> for Timestamp {
    fn from_sql(mut value: SqliteValue<'_, '_, '_>) -> deserialize::Result<Self> {
        Ok(value.read_text().parse()?)
    }
}

macro_rules! as_text {
    ($($ty:ty => $sql:ty, $text:expr;)*) => {$(
        impl ToSql<$sql, Sqlite> for $ty {
            fn to_sql<'b>(&'b self, out: &mut Output<'b, '_, Sqlite>) -> serialize::Result {
                out.set_value($text(self));
                Ok(IsNull::No)
            }
        }
    )*};
}

as_text! {
    Address => Text, Address::to_string;
    Timestamp => UtcTime, Timestamp::to_string;
    I128 => SortableInt, |value: &I128| sortable_int::to_text(value.0);
    Json => JsonValue, |json: &Json| json.0.to_string();
}

#[cfg(feature = "solana")]
as_text!(crate::Pubkey => Text, crate::Pubkey::to_string;);
