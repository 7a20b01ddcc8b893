//! Clients' queries: a typed tree between the catalog and SQL.
//!
//! ```text
//! query string ─ parse ─┬─ RowQuery ─ statement ─┬─ sql ─ Select, with every value bound
//!                       └─ Aggregate ────────────┘
//! ```
//!
//! A query names columns by their position in its [`Relation`], and holds values as cells. So no
//! text of a client's reaches the SQL, and whatever differs between the databases is in [`sql`].

mod aggregate;
mod condition;
mod cursor;
mod hashed;
mod json;
mod live_relation;
mod order;
pub mod parse;
mod plan;
mod relation;
mod rows;
mod sql;
mod statement;
mod stored_spellings;

use supra_indexer_model::names::excerpt;

pub(crate) use aggregate::{Aggregate, Function};
pub(crate) use condition::{Condition, Sign, Test};
pub(crate) use cursor::Cursor;
pub(crate) use json::JsonWriter;
pub(crate) use order::Order;
pub(crate) use relation::{Reference, Relation, RelationKind};
pub(crate) use rows::RowQuery;

pub(crate) const DEFAULT_PAGE_ROWS: usize = 100;
pub(crate) const MAX_PAGE_ROWS: usize = 1_000;
pub(crate) const MAX_GROUPS: usize = 10_000;
const MAX_FILTERS: usize = 32;
/// Of all the lists of one query together.
const MAX_LISTED_VALUES: usize = 500;
const MAX_SORT_COLUMNS: usize = 8;
const MAX_GROUP_COLUMNS: usize = 8;
const MAX_MEASURES: usize = 32;

/// What is wrong with a query, for its client.
#[derive(Debug, PartialEq)]
pub(crate) struct QueryError(pub String);

impl QueryError {
    pub fn bad_value(parameter: &str, value: &str, expected: &str) -> Self {
        Self(format!("`{parameter}` cannot be `{}`; expected {expected}", excerpt(value)))
    }
}

/// Fails if a query has more than `limit` of `what`.
fn at_most(limit: usize, what: &str, count: usize) -> Result<(), QueryError> {
    if count > limit {
        return Err(QueryError(format!("a query has at most {limit} {what}")));
    }
    Ok(())
}
