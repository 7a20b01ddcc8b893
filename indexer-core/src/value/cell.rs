//! The form of a value that fields and both databases convert to and from.

use std::borrow::Cow;
use std::cmp::Ordering;

use supra_indexer_model::table::ColumnType;

use crate::{DecodeError, Timestamp, U256};

/// One column's value in one row, whatever the database.
#[derive(Clone, Debug, PartialEq, diesel::FromSqlRow)]
#[doc(hidden)]
pub enum Cell<'a> {
    Null,
    Bool(bool),
    SmallInt(i16),
    Integer(i32),
    BigInt(i64),
    Uint(U256),
    Int(i128),
    /// An `Int` on its way to an entity's column, where SQLite has another form of it.
    SortableInt(i128),
    Float(f64),
    Text(Cow<'a, str>),
    Bytes(Cow<'a, [u8]>),
    Json(String),
    Time(Timestamp),
}

impl Cell<'_> {
    /// Whether both hold one value. Postgres does not give JSON back as it was written.
    pub(crate) fn is_same(&self, other: &Cell<'_>) -> bool {
        let parse = |json| serde_json::from_str::<serde_json::Value>(json).ok();
        match (self, other) {
            (Self::Json(a), Cell::Json(b)) => a == b || parse(a) == parse(b),
            _ => self == other,
        }
    }

    /// How two values of one column sort. NULL and JSON have no order.
    pub(crate) fn compare(&self, other: &Cell<'_>) -> Option<Ordering> {
        match (self, other) {
            (Self::Bool(a), Cell::Bool(b)) => Some(a.cmp(b)),
            (Self::Uint(a), Cell::Uint(b)) => Some(a.cmp(b)),
            (Self::Float(a), Cell::Float(b)) => a.partial_cmp(b),
            (Self::Text(a), Cell::Text(b)) => Some(a.as_ref().cmp(b)),
            (Self::Bytes(a), Cell::Bytes(b)) => Some(a.as_ref().cmp(b)),
            (Self::Time(a), Cell::Time(b)) => Some(a.cmp(b)),
            _ => Some(self.signed_integer()?.cmp(&other.signed_integer()?)),
        }
    }

    /// The value of a built-in column that places a row in the chain. Any other cell counts as 0.
    pub(crate) fn place_in_chain(&self) -> i64 {
        if let Self::BigInt(number) = self { *number } else { 0 }
    }

    pub(crate) fn signed_integer(&self) -> Option<i128> {
        match *self {
            Self::SmallInt(value) => Some(value.into()),
            Self::Integer(value) => Some(value.into()),
            Self::BigInt(value) => Some(value.into()),
            Self::Int(value) | Self::SortableInt(value) => Some(value),
            _ => None,
        }
    }

    /// The length of its text or bytes. Any other value has a fixed size, and counts as 0.
    pub(crate) fn variable_bytes(&self) -> usize {
        match self {
            Self::Text(text) => text.len(),
            Self::Bytes(bytes) => bytes.len(),
            Self::Json(json) => json.len(),
            _ => 0,
        }
    }

    /// The same value, in the form for a column of this type.
    pub(crate) fn in_column(self, column_type: ColumnType) -> Self {
        match (self, column_type) {
            (Self::Int(value), ColumnType::SortableI128) => Self::SortableInt(value),
            (cell, _) => cell,
        }
    }

    pub(crate) fn into_owned(self) -> Cell<'static> {
        match self {
            Self::Null => Cell::Null,
            Self::Bool(value) => Cell::Bool(value),
            Self::SmallInt(value) => Cell::SmallInt(value),
            Self::Integer(value) => Cell::Integer(value),
            Self::BigInt(value) => Cell::BigInt(value),
            Self::Uint(value) => Cell::Uint(value),
            Self::Int(value) => Cell::Int(value),
            Self::SortableInt(value) => Cell::SortableInt(value),
            Self::Float(value) => Cell::Float(value),
            Self::Text(text) => Cell::Text(text.into_owned().into()),
            Self::Bytes(bytes) => Cell::Bytes(bytes.into_owned().into()),
            Self::Json(json) => Cell::Json(json),
            Self::Time(time) => Cell::Time(time),
        }
    }

    pub(super) fn unexpected(&self) -> DecodeError {
        DecodeError::new(format_args!("the column holds {self:?}, which this field cannot"))
    }
}
