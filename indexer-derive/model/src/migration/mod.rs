//! From one set of tables to another: what changes, and the SQL for it. Nothing here does I/O.

pub mod ddl;
mod diff;
mod entity_change;
mod index_changes;
mod script;
mod table_diff;
mod versions;

use std::collections::BTreeMap;

pub use diff::Diff;
pub use entity_change::{EntityChange, changed_entities};
pub use script::script;
pub use table_diff::{Incompatibility, TableDiff};

use crate::table::Table;

/// Tables by their names.
pub type Tables = BTreeMap<String, Table>;
