//! The tables of a run. The API, the sinks and the check of the live schema take theirs from here.

use std::sync::Arc;

use serde::Serialize;
use supra_indexer_model::table::Table;

pub(crate) struct Catalog {
    /// The tables that the program's collectors fill. A hand-written store has no definition, and
    /// so is not among them.
    pub collected: Vec<CollectedTable>,
    /// The tables that its reducers, rollups and lookups write.
    pub entities: Vec<EntityTable>,
    /// The library's tables that clients may read.
    pub internal: Vec<InternalRoute>,
}

pub(crate) struct CollectedTable {
    pub table: Arc<Table>,
    /// The event that its collector asks for, as the program wrote it.
    pub event_type: &'static str,
}

pub(crate) struct EntityTable {
    pub table: Arc<Table>,
    /// The name of its reducer or its lookup.
    pub writer: String,
    pub is_lookup: bool,
    /// What each of a rollup's own columns holds. Any other entity has none.
    pub formulas: &'static [ColumnFormula],
    /// The length of each of a rollup's periods, in seconds.
    pub periods: &'static [u32],
}

/// What one column of a rollup holds, as in `open = first(price())`.
#[derive(Serialize)]
pub struct ColumnFormula {
    /// The name of the column.
    pub column: &'static str,
    /// The name of its option, as in `first`.
    pub function: &'static str,
    /// The field or the method of the event's row. A count has none.
    pub value: &'static str,
}

/// One of the library's tables, and where the API serves it.
pub(crate) struct InternalRoute {
    pub table: Arc<Table>,
    /// It has one `{parameter}` if `rows` needs one.
    pub path: &'static str,
    /// The name and summary of the operation in the OpenAPI document.
    pub operation_id: &'static str,
    pub summary: &'static str,
    pub rows: RouteRows,
}

/// Which rows of its table a route gives.
pub(crate) enum RouteRows {
    /// Pages of all rows.
    All { is_newest_first: bool },
    /// Pages of the rows that belong to one row of `parent`, newest first. The path has that row's
    /// key, and both tables have the key's column.
    ChildrenOf { parent: Arc<Table> },
    /// The one row whose key is in the path.
    ByKey,
}

impl Catalog {
    pub fn collected_tables(&self) -> impl Iterator<Item = &Arc<Table>> {
        self.collected.iter().map(|collected| &collected.table)
    }
}

impl RouteRows {
    /// The order of its pages, unless a query names one.
    pub fn is_newest_first(&self) -> bool {
        match self {
            Self::All { is_newest_first } => *is_newest_first,
            Self::ChildrenOf { .. } | Self::ByKey => true,
        }
    }
}
