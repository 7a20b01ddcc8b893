//! The types of columns, on each database.

use std::fmt;
use std::str::FromStr;

use crate::SyntaxError;

/// A kind of database.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Backend {
    /// PostgreSQL.
    Postgres,
    /// SQLite.
    Sqlite,
}

impl Backend {
    /// Both of them.
    pub const ALL: [Self; 2] = [Self::Postgres, Self::Sqlite];
}

/// The name of its folder under `migrations/`, and of its cargo feature.
impl fmt::Display for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Postgres => "postgres",
            Self::Sqlite => "sqlite",
        })
    }
}

impl FromStr for Backend {
    type Err = SyntaxError;

    fn from_str(text: &str) -> Result<Self, SyntaxError> {
        match &*text.to_ascii_lowercase() {
            "postgres" | "postgresql" => Ok(Self::Postgres),
            "sqlite" => Ok(Self::Sqlite),
            _ => Err(SyntaxError("expected `postgres` or `sqlite`".to_owned())),
        }
    }
}

/// How a value is held in a column.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum ColumnType {
    Bool,
    SmallInt,
    Integer,
    BigInt,
    U64,
    U128,
    U256,
    I128,
    SortableI128,
    Float,
    Text,
    Bytes,
    Json,
    Time,
}

impl ColumnType {
    /// Its SQL name, spelled as the database's catalogue reports it.
    pub fn sql(self, backend: Backend) -> &'static str {
        // On SQLite any declared numeric type would round our wide integers to floats.
        let (postgres, sqlite) = match self {
            Self::Bool => ("boolean", "integer"),
            Self::SmallInt => ("smallint", "integer"),
            Self::Integer => ("integer", "integer"),
            Self::BigInt => ("bigint", "bigint"),
            Self::U64 => ("numeric(20,0)", ""),
            Self::U128 | Self::I128 => ("numeric(39,0)", ""),
            Self::SortableI128 => ("numeric(39,0)", "text"),
            Self::U256 => ("numeric(78,0)", ""),
            Self::Float => ("double precision", "real"),
            Self::Text => ("text", "text"),
            Self::Bytes => ("bytea", "blob"),
            Self::Json => ("jsonb", "text"),
            Self::Time => ("timestamp with time zone", "text"),
        };
        match backend {
            Backend::Postgres => postgres,
            Backend::Sqlite => sqlite,
        }
    }
}
