//! The form of a value that fields and both databases convert to and from.

use std::borrow::Cow;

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

    /// The length of its text or bytes. Any other value has a fixed size, and counts as 0.
    pub(crate) fn variable_bytes(&self) -> usize {
        match self {
            Self::Text(text) => text.len(),
            Self::Bytes(bytes) => bytes.len(),
            Self::Json(json) => json.len(),
            _ => 0,
        }
    }

    pub(super) fn unexpected(&self) -> DecodeError {
        DecodeError::new(format_args!("the column holds {self:?}, which this field cannot"))
    }
}
