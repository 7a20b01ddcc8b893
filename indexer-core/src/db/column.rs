//! A column as clients see it: its kind of value, from text and into JSON.

use serde::Serialize;
use serde_json::Value;
use supra_indexer_model::shape::{Scalar, Shape};
use supra_indexer_model::table::{Column, ColumnType, Table};

use crate::value::{Cell, decimal, is_pubkey};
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
    /// Whether Postgres keeps its text in the order of the bytes, as SQLite does.
    #[serde(skip)]
    pub has_byte_order: bool,
    /// Whether a few of its values could fill a page.
    #[serde(skip)]
    pub can_be_long: bool,
    #[serde(skip)]
    pub is_built_in: bool,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Kind {
    Boolean,
    Integer,
    Number,
    /// It goes as a string, since many readers would round it.
    BigInteger,
    /// A number of any size and precision, as a string. Its cells are text.
    Decimal,
    Address,
    Pubkey,
    String,
    Bytes,
    Time,
    Json,
}

impl Kind {
    pub fn is_number(self) -> bool {
        matches!(self, Self::Integer | Self::Number | Self::BigInteger | Self::Decimal)
    }

    pub fn is_text(self) -> bool {
        matches!(self, Self::String | Self::Address | Self::Pubkey)
    }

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
    /// A column that no struct defines. It may hold NULL, and has no index.
    pub fn new(name: &str, kind: Kind, stored_as: ColumnType) -> Self {
        Self {
            name: name.to_owned(),
            kind,
            nullable: true,
            indexed: false,
            stored_as,
            has_byte_order: false,
            can_be_long: matches!(kind, Kind::String | Kind::Bytes | Kind::Json),
            is_built_in: false,
        }
    }

    /// The columns of `table`, in its order.
    pub fn all_of(table: &Table) -> Vec<Self> {
        let indexes = table.all_indexes();
        let key_and_indexes = || [&table.key].into_iter().chain(&indexes);
        let describe = |column: &Column| {
            let plain = Self::new(&column.name, Kind::of(column), column.column_type());
            Self {
                nullable: column.shape.is_optional(),
                indexed: key_and_indexes().any(|index| index.first() == Some(&column.name)),
                has_byte_order: column.is_sortable,
                can_be_long: plain.can_be_long && !table.key.contains(&column.name),
                is_built_in: column.is_built_in(),
                ..plain
            }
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
            (Kind::Decimal, _) => {
                (decimal::shortest(word).as_deref().map(plain), "a number, as in `-12.5`")
            }
            (Kind::Time, _) => (word.parse::<Timestamp>().ok().map(Cell::Time), "a time"),
            (Kind::Bytes, _) => {
                let digits = word.strip_prefix("0x").or(word.strip_prefix("0X")).unwrap_or(word);
                (hex::decode(digits).ok().map(|bytes| Cell::Bytes(bytes.into())), "bytes in hex")
            }
            (Kind::Json, _) => {
                // After an escaped backslash, `u0000` is plain text.
                let has_nul = word.replace(r"\\", "").contains(r"\u0000");
                let is_json = serde_json::from_str::<Value>(word).is_ok() && !has_nul;
                (
                    is_json.then(|| Cell::Json(word.to_owned())),
                    "JSON without NUL or a number past 10^308",
                )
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

    /// A stored value as text, for a cursor. NULL has none.
    pub fn to_text(&self, cell: &Cell<'_>) -> Option<String> {
        match (cell, self.to_json(cell.clone())) {
            (Cell::Null, _) => None,
            // JSON has no infinity, which a user's own table may hold.
            (Cell::Float(number), _) => Some(number.to_string()),
            (Cell::Json(json), _) => Some(json.clone()),
            (_, Value::String(text)) => Some(text),
            (_, other) => Some(other.to_string()),
        }
    }

    /// The reverse of [`Self::to_text`].
    pub fn cell_of_text(&self, text: Option<&str>) -> Option<Cell<'static>> {
        let Some(text) = text else { return self.nullable.then_some(Cell::Null) };
        match self.stored_as {
            ColumnType::Float => text.parse().ok().map(Cell::Float),
            ColumnType::Text => (!text.contains('\0')).then(|| Cell::Text(text.to_owned().into())),
            // A field takes only the kind of cell that it gives.
            ColumnType::SmallInt if let Ok(number) = text.parse() => Some(Cell::SmallInt(number)),
            ColumnType::Integer if let Ok(number) = text.parse() => Some(Cell::Integer(number)),
            ColumnType::SortableI128 => text.parse().ok().map(Cell::Int),
            _ => self.parse(text).ok(),
        }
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
            // Adding zero turns -0 into 0, as SQLite does.
            Cell::Float(value) => (value + 0.0).into(),
            Cell::Text(text) if self.kind == Kind::Decimal => {
                decimal::shortest(&text).unwrap_or_else(|| text.into_owned()).into()
            }
            Cell::Text(text) => text.into(),
            Cell::Bytes(bytes) => format!("0x{}", hex::encode(bytes)).into(),
            Cell::Time(time) => time.to_string().into(),
            Cell::Json(json) => {
                let mut value = serde_json::from_str(&json).unwrap_or(Value::String(json));
                // Postgres reorders the keys and SQLite does not.
                value.sort_all_objects();
                value
            }
        }
    }
}

/// The values of a key, or of a place in an order, as a JSON list of texts.
pub(crate) fn write_values<'a>(
    values: impl IntoIterator<Item = (&'a ClientColumn, &'a Cell<'a>)>,
) -> String {
    Value::from_iter(values.into_iter().map(|(column, cell)| column.to_text(cell))).to_string()
}

/// The reverse of [`write_values`], unless `json` does not fit the `columns`.
pub(crate) fn read_values<'a>(
    columns: impl ExactSizeIterator<Item = &'a ClientColumn>,
    json: &str,
) -> Option<Vec<Cell<'static>>> {
    let texts: Vec<Option<String>> = serde_json::from_str(json).ok()?;
    if texts.len() != columns.len() {
        return None;
    }
    columns.zip(texts).map(|(column, text)| column.cell_of_text(text.as_deref())).collect()
}
