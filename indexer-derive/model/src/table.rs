//! Event tables, and their column types on each database.

use std::collections::BTreeSet;
use std::fmt;

use crate::built_in::{BuiltIn, BuiltIns};
use crate::chain::Chain;
use crate::move_type::StructType;
use crate::names::{MAX_SQL_NAME_BYTES, stable_hash};
use crate::shape::{Against, Scalar, Shape, compare};

/// The most columns that Diesel takes by default.
pub const DEFAULT_MAX_COLUMNS: usize = 32;

/// The most columns that Diesel takes with [`WIDE_TABLES_FEATURE`].
pub const WIDE_MAX_COLUMNS: usize = 64;

/// The feature of `supra-indexer` that raises the column limit.
pub const WIDE_TABLES_FEATURE: &str = "64-column-tables";

/// Postgres refuses B-tree entries of about 2,700 bytes. The rest is room for the other columns.
pub const MAX_INDEXED_BYTES: usize = 2_000;

/// Whether a column may not be called `name`: it is built in, or Postgres keeps it for itself.
pub fn is_reserved_column(name: &str) -> bool {
    let others = ["tableoid", "xmin", "xmax", "cmin", "cmax", "ctid"];
    let mut reserved = BuiltIns::ALL.columns().map(|column| column.name).chain(others);
    reserved.any(|reserved| reserved.eq_ignore_ascii_case(name))
}

/// Whether a table may not be called `name`: the library or a database keeps it for itself.
pub fn is_reserved_table(name: &str, chain: Chain) -> bool {
    let name = name.to_ascii_lowercase();
    ["block_heights", "ingestion_errors"].contains(&&*name)
        || (chain == Chain::Solana && crate::solana::TABLES.contains(&&*name))
        || ["sqlite_", "pg_", "__"].iter().any(|prefix| name.starts_with(prefix))
}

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

/// The table of one event struct.
#[derive(Clone, Debug, PartialEq)]
pub struct Table {
    /// Its SQL name.
    pub name: String,
    /// The name of the struct that defines it.
    pub rust_struct: String,
    /// The chain of its event.
    pub chain: Chain,
    /// The event that fills it.
    pub event: StructType,
    /// Whether it asks for `block_time` and `tx_sender`, which only Supra needs.
    pub block_details: bool,
    /// Its columns after the built-in ones.
    pub columns: Vec<Column>,
    /// The columns of each of its indexes.
    pub indexes: BTreeSet<Vec<String>>,
}

/// A column that holds a field of the event.
#[derive(Clone, Debug, PartialEq)]
pub struct Column {
    /// Its SQL name.
    pub name: String,
    /// The field's on-chain name, which identifies the column across renames.
    pub field: String,
    /// The shape of the Rust field.
    pub shape: Shape,
}

impl Column {
    /// Whether the values stored in this column are still right for a field of the shape `new`.
    pub fn keeps_rows_as(&self, new: &Shape) -> bool {
        self.shape.column_type() == new.column_type()
            && (new.is_optional() || !self.shape.is_optional())
            && compare(&self.name, new, &self.shape, Against::StoredRows).is_empty()
    }
}

impl Table {
    /// The name and shape of each column, the built-in ones first.
    pub fn all_columns(&self) -> impl Iterator<Item = (&str, &Shape)> {
        let built_in = self.built_ins().columns().map(|column| (column.name, column.shape));
        built_in.chain(self.columns.iter().map(|column| (&*column.name, &column.shape)))
    }

    /// Which built-in columns it has.
    pub fn built_ins(&self) -> BuiltIns {
        BuiltIns::of(self.chain, Some(&self.event), self.block_details)
    }

    /// The column called `name`.
    pub fn column(&self, name: &str) -> Option<&Column> {
        self.columns.iter().find(|column| column.name == name)
    }

    /// The column that holds the on-chain `field`.
    pub fn column_of(&self, field: &str) -> Option<&Column> {
        self.columns.iter().find(|column| column.field == field)
    }

    /// The SQL name of the primary key.
    pub fn key_name(&self) -> String {
        derived_name(&[&self.name], "pkey")
    }

    /// The SQL name of the index on `columns`.
    pub fn index_name(&self, columns: &[String]) -> String {
        let parts: Vec<&str> = [&self.name].into_iter().chain(columns).map(|s| &**s).collect();
        derived_name(&parts, "idx")
    }

    /// How the index on `columns` copes with long values.
    pub fn index_kind(&self, columns: &[String]) -> IndexKind {
        let shapes = columns.iter().filter_map(|name| match self.column(name) {
            Some(column) => Some(&column.shape),
            None => self.built_ins().column(name).filter(is_of_any_length).map(|own| own.shape),
        });
        IndexKind::of(columns.len(), shapes)
    }
}

/// A hash is text too, but a short one.
pub fn is_of_any_length(column: &BuiltIn) -> bool {
    column.shape.column_type() == ColumnType::Json
}

/// How an index copes with long values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IndexKind {
    /// A B-tree over values that are always short.
    Bounded,
    /// An index on one string. On Postgres it is a radix tree, which holds any length, with a
    /// [`hash_index`](crate::hash_index) beside it.
    AnyString,
    /// A B-tree whose entries must stay within [`MAX_INDEXED_BYTES`].
    Limited,
}

impl IndexKind {
    /// The kind for an index of `width` columns, of which those with a field have `shapes`.
    pub fn of<'a>(width: usize, mut shapes: impl Iterator<Item = &'a Shape>) -> Self {
        match shapes.find(|shape| shape.is_unbounded()).map(Shape::required) {
            None => Self::Bounded,
            Some(Shape::Scalar(Scalar::String)) if width == 1 => Self::AnyString,
            Some(_) => Self::Limited,
        }
    }
}

/// The hash keeps `a_b(c)` apart from `a(b_c)`, and long names apart once they are cut.
pub(crate) fn derived_name(parts: &[&str], kind: &str) -> String {
    let suffix = format!("_{kind}_{:08x}", stable_hash(&parts.join(",")) as u32);
    let stem: String = parts.join("_").chars().take(MAX_SQL_NAME_BYTES - suffix.len()).collect();
    stem + &suffix
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn derived_names_fit_postgres_and_stay_apart() {
        let long = "t".repeat(MAX_SQL_NAME_BYTES);
        let names = [[&*long, "a"], [&*long, "b"], ["a_b", "c"], ["a", "b_c"]]
            .map(|parts| derived_name(&parts, "idx"));
        assert!(names.iter().all(|name| name.len() <= MAX_SQL_NAME_BYTES));
        assert_eq!(BTreeSet::from(names).len(), 4);
    }
}
