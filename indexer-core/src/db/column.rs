//! A column as clients see it: its kind of value, from a query string and into JSON.

use serde::Serialize;
use serde_json::Value;
use supra_indexer_model::built_in::KEY_COLUMNS;
use supra_indexer_model::shape::{Scalar, Shape};
use supra_indexer_model::solana::parse_key;
use supra_indexer_model::table::ColumnType;

use super::TableSpec;
use crate::value::Cell;
use crate::{Address, Timestamp, U256};

#[derive(Clone, Serialize)]
pub(crate) struct Column {
    pub name: &'static str,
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

impl Column {
    pub fn new(name: &'static str, shape: &Shape) -> Self {
        let kind = match (shape.required(), shape.column_type()) {
            (Shape::Scalar(Scalar::Address), _) => Kind::Address,
            (Shape::Scalar(Scalar::Pubkey), _) => Kind::Pubkey,
            (Shape::Scalar(Scalar::I64), _) => Kind::BigInteger,
            (_, ColumnType::U64 | ColumnType::U128 | ColumnType::U256 | ColumnType::I128) => {
                Kind::BigInteger
            }
            (_, ColumnType::SmallInt | ColumnType::Integer | ColumnType::BigInt) => Kind::Integer,
            (_, ColumnType::Bool) => Kind::Boolean,
            (_, ColumnType::Float) => Kind::Number,
            (_, ColumnType::Text) => Kind::String,
            (_, ColumnType::Bytes) => Kind::Bytes,
            (_, ColumnType::Time) => Kind::Time,
            (_, ColumnType::Json) => Kind::Json,
        };
        Self {
            name,
            kind,
            nullable: shape.is_optional(),
            indexed: false,
            stored_as: shape.column_type(),
        }
    }

    pub fn all_of(table: &TableSpec) -> Vec<Self> {
        let column = |(name, shape)| {
            let column = if KEY_COLUMNS.contains(&name) {
                Self::position(name)
            } else {
                Self::new(name, shape)
            };
            let indexed =
                name == KEY_COLUMNS[0] || table.indexes.iter().any(|index| index[0] == name);
            Self { indexed, ..column }
        };
        table.all_columns().map(column).collect()
    }

    /// A height or an index, which is never so large that a reader would round it.
    pub fn position(name: &'static str) -> Self {
        Self { kind: Kind::Integer, ..Self::new(name, &Shape::Scalar(Scalar::I64)) }
    }

    /// The value that `text` spells, or else what it should have been.
    pub fn parse(&self, text: &str) -> Result<Cell<'static>, &'static str> {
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
            (Kind::Pubkey, _) => (parse_key(word).map(|_| plain(word)), "a public key in base58"),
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
            (_, ColumnType::I128) => {
                (word.parse().ok().map(Cell::Int), "a whole number of at most 128 bits")
            }
            _ => (word.parse().ok().map(Cell::BigInt), "a whole number of at most 64 bits"),
        };
        value.ok_or(expected)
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
            Cell::Int(value) => value.to_string().into(),
            Cell::Float(value) => value.into(),
            Cell::Text(text) => text.into(),
            Cell::Bytes(bytes) => format!("0x{}", hex::encode(bytes)).into(),
            Cell::Time(time) => time.to_string().into(),
            Cell::Json(json) => serde_json::from_str(&json).unwrap_or(Value::String(json)),
        }
    }
}
