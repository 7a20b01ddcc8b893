//! A column as clients see it: its kind of value, from a query string and into JSON.

use serde::Serialize;
use serde_json::Value;
use supra_indexer_model::shape::{Scalar, Shape};
use supra_indexer_model::table::{Column, ColumnType, Table};

use crate::value::{Cell, is_pubkey};
use crate::{Address, Timestamp, U256};

#[derive(Clone, Serialize)]
pub(crate) struct ClientColumn {
    pub name: String,
    #[serde(rename = "type")]
    pub kind: Kind,
    pub nullable: bool,
    /// Whether a filter on it alone has an index to use.
    pub indexed: bool,
    #[serde(skip)]
    pub stored_as: ColumnType,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Kind {
    Boolean,
    Integer,
    Number,
    /// It goes as a string, since many readers would round it.
    BigInteger,
    Address,
    Pubkey,
    String,
    Bytes,
    Time,
    Json,
}

impl Kind {
    fn of(column: &Column) -> Self {
        match (column.shape.required(), column.column_type()) {
            (Shape::Scalar(Scalar::Address), _) => Self::Address,
            (Shape::Scalar(Scalar::Pubkey), _) => Self::Pubkey,
            // A built-in one is a height or an index, which is never so large that a reader would round it.
            (Shape::Scalar(Scalar::I64), _) if !column.is_built_in() => Self::BigInteger,
            (
                _,
                ColumnType::U64
                | ColumnType::U128
                | ColumnType::U256
                | ColumnType::I128
                | ColumnType::SortableI128,
            ) => Self::BigInteger,
            (_, ColumnType::SmallInt | ColumnType::Integer | ColumnType::BigInt) => Self::Integer,
            (_, ColumnType::Bool) => Self::Boolean,
            (_, ColumnType::Float) => Self::Number,
            (_, ColumnType::Text) => Self::String,
            (_, ColumnType::Bytes) => Self::Bytes,
            (_, ColumnType::Time) => Self::Time,
            (_, ColumnType::Json) => Self::Json,
        }
    }
}

/// A client's text is no value of its column.
#[derive(Debug, PartialEq)]
pub(crate) struct WrongValue {
    /// What it should have been, as in "a number".
    pub expected: &'static str,
}

impl ClientColumn {
    /// The columns of `table`, in its order.
    pub fn all_of(table: &Table) -> Vec<Self> {
        let key_and_indexes = || [&table.key].into_iter().chain(&table.indexes);
        let describe = |column: &Column| Self {
            name: column.name.clone(),
            kind: Kind::of(column),
            nullable: column.shape.is_optional(),
            indexed: key_and_indexes().any(|index| index.first() == Some(&column.name)),
            stored_as: column.column_type(),
        };
        table.columns.iter().map(describe).collect()
    }

    /// The value that `text` spells.
    pub fn parse(&self, text: &str) -> Result<Cell<'static>, WrongValue> {
        let word = text.trim();
        let plain = |text: &str| Cell::Text(text.to_owned().into());
        let (value, expected) = match (self.kind, self.stored_as) {
            (Kind::String, _) => {
                (Some(plain(text)).filter(|_| !text.contains('\0')), "text without NUL")
            }
            (Kind::Address, _) => (
                word.parse().ok().map(|address: Address| plain(&address.to_string())),
                "an address, as in `0x1`",
            ),
            (Kind::Pubkey, _) => (is_pubkey(word).then(|| plain(word)), "a public key in base58"),
            (Kind::Boolean, _) => {
                (word.to_ascii_lowercase().parse().ok().map(Cell::Bool), "`true` or `false`")
            }
            (Kind::Number, _) => {
                (word.parse().ok().filter(|n: &f64| n.is_finite()).map(Cell::Float), "a number")
            }
            (Kind::Time, _) => (
                word.parse::<Timestamp>().ok().map(Cell::Time),
                "a time in UTC, as in `2026-10-19T11:16:32Z`",
            ),
            (Kind::Bytes, _) => {
                let digits = word.strip_prefix("0x").or(word.strip_prefix("0X")).unwrap_or(word);
                (hex::decode(digits).ok().map(|bytes| Cell::Bytes(bytes.into())), "bytes in hex")
            }
            (Kind::Json, _) => {
                let is_json =
                    serde_json::from_str::<Value>(word).is_ok() && !word.contains(r"\u0000");
                (is_json.then(|| Cell::Json(word.to_owned())), "JSON without NUL")
            }
            (_, ColumnType::U64 | ColumnType::U128 | ColumnType::U256) => {
                (word.parse::<U256>().ok().map(Cell::Uint), "a whole number from 0 to 2^256 - 1")
            }
            (_, ColumnType::I128 | ColumnType::SortableI128) => {
                (word.parse().ok().map(Cell::Int), "a whole number of at most 128 bits")
            }
            _ => (word.parse().ok().map(Cell::BigInt), "a whole number of at most 64 bits"),
        };
        value.map(|cell| cell.in_column(self.stored_as)).ok_or(WrongValue { expected })
    }

    pub fn to_json(&self, cell: Cell<'_>) -> Value {
        match cell {
            Cell::Null => Value::Null,
            Cell::Bool(value) => value.into(),
            Cell::SmallInt(value) => value.into(),
            Cell::Integer(value) => value.into(),
            Cell::BigInt(value) if self.kind == Kind::Integer => value.into(),
            Cell::BigInt(value) => value.to_string().into(),
            Cell::Uint(value) => value.to_string().into(),
            Cell::Int(value) | Cell::SortableInt(value) => value.to_string().into(),
            Cell::Float(value) => value.into(),
            Cell::Text(text) => text.into(),
            Cell::Bytes(bytes) => format!("0x{}", hex::encode(bytes)).into(),
            Cell::Time(time) => time.to_string().into(),
            Cell::Json(json) => serde_json::from_str(&json).unwrap_or(Value::String(json)),
        }
    }
}
