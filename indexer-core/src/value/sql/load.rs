//! Loading values, as far as it is the same on every database.

use diesel::backend::Backend;
use diesel::deserialize::{FromSql, Queryable, Result};
use diesel::sql_types::{BigInt, Binary, Bool, Double, Integer, SmallInt, Text};

use super::{Int, JsonValue, SortableInt, Uint, UtcTime};
use crate::value::Cell;
use crate::{Address, Json, Timestamp, U256};

macro_rules! cells {
    ($($sql:ty => $rust:ty, $wrap:expr;)*) => {$(
        impl<DB: Backend> FromSql<$sql, DB> for Cell<'static>
        where
            $rust: FromSql<$sql, DB>,
        {
            fn from_sql(value: DB::RawValue<'_>) -> Result<Self> {
                <$rust>::from_sql(value).map($wrap)
            }
        }
    )*};
}

cells! {
    Bool => bool, Cell::Bool;
    SmallInt => i16, Cell::SmallInt;
    Integer => i32, Cell::Integer;
    BigInt => i64, Cell::BigInt;
    Uint => U256, Cell::Uint;
    Int => i128, Cell::Int;
    SortableInt => i128, Cell::Int;
    Double => f64, Cell::Float;
    Text => String, |text| Cell::Text(text.into());
    Binary => Vec<u8>, |bytes| Cell::Bytes(bytes.into());
    JsonValue => String, Cell::Json;
    UtcTime => Timestamp, Cell::Time;
}

macro_rules! narrower {
    ($($ty:ty),*) => {$(
        impl<DB: Backend> FromSql<Uint, DB> for $ty
        where
            U256: FromSql<Uint, DB>,
        {
            fn from_sql(value: DB::RawValue<'_>) -> Result<Self> {
                let value = U256::from_sql(value)?;
                let too_wide = |_| format!("{value} does not fit a {}; load a U256", stringify!($ty));
                Ok(value.try_into().map_err(too_wide)?)
            }
        }
    )*};
}

narrower!(u64, u128);

// Diesel has this for every other integer.
macro_rules! queryable {
    ($($sql:ty => $ty:ty),*) => {$(
        impl<DB: Backend> Queryable<$sql, DB> for $ty
        where
            Self: FromSql<$sql, DB>,
        {
            type Row = Self;

            fn build(row: Self) -> Result<Self> {
                Ok(row)
            }
        }
    )*};
}

queryable!(Uint => u128, Int => i128, SortableInt => i128);

macro_rules! from_text {
    ($ty:ty) => {
        impl<DB: Backend> FromSql<Text, DB> for $ty
        where
            String: FromSql<Text, DB>,
        {
            fn from_sql(value: DB::RawValue<'_>) -> Result<Self> {
                Ok(String::from_sql(value)?.parse()?)
            }
        }
    };
}

from_text!(Address);
#[cfg(feature = "solana")]
from_text!(crate::Pubkey);

impl<DB: Backend> FromSql<JsonValue, DB> for Json
where
    String: FromSql<JsonValue, DB>,
{
    fn from_sql(value: DB::RawValue<'_>) -> Result<Self> {
        Ok(serde_json::from_str(&String::from_sql(value)?)?)
    }
}
