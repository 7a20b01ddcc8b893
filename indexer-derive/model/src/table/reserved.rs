//! The names that a user's tables and columns cannot have.

use crate::built_in::BuiltIns;
use crate::chain::Chain;

const POSTGRES_SYSTEM_COLUMNS: [&str; 6] = ["tableoid", "xmin", "xmax", "cmin", "cmax", "ctid"];
const INTERNAL_TABLES: [&str; 2] = ["block_heights", "ingestion_errors"];
const RESERVED_PREFIXES: [&str; 3] = ["sqlite_", "pg_", "__"];

/// Whether an event's column may not be called `name`: it is built in, or a system column.
pub fn is_reserved_column(name: &str) -> bool {
    BuiltIns::RESERVED.column(&name.to_ascii_lowercase()).is_some() || is_system_column(name)
}

/// Whether Postgres keeps the column name `name` for itself.
pub fn is_system_column(name: &str) -> bool {
    POSTGRES_SYSTEM_COLUMNS.contains(&name.to_ascii_lowercase().as_str())
}

/// Whether a table may not be called `name`: the library or a database keeps it for itself.
pub fn is_reserved_table(name: &str, chain: Option<Chain>) -> bool {
    let name = name.to_ascii_lowercase();
    INTERNAL_TABLES.contains(&name.as_str())
        || chain.is_some_and(|chain| chain.spec().internal_tables.contains(&name.as_str()))
        || RESERVED_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
}
