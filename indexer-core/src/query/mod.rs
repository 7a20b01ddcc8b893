//! Clients' queries: a typed tree between the catalog and SQL.
//!
//! ```text
//! query string ─ parse ─┬─ Aggregate ──────────────┬─ sql ─ Select, with every value bound
//!                       └─┬─ RowQuery ─ statement ─┘
//! GraphQL ─ RowSet ───────┘
//! ```
//!
//! A query names columns by their position in its [`Relation`], and holds values as cells. So no
//! text of a client's reaches the SQL, and whatever differs between the databases is in [`sql`].

// Only GraphQL uses some of what is exported here.
#![cfg_attr(not(feature = "graphql"), allow(unused_imports))]

mod aggregate;
mod condition;
mod cursor;
mod hashed;
mod json;
mod link;
mod live_relation;
mod measure;
mod order;
pub mod parse;
mod pattern;
mod plan;
mod relation;
mod row_set;
mod rows;
mod sql;
mod sql_conditions;
mod statement;
mod stored_spellings;

use supra_indexer_model::names::excerpt;

pub(crate) use aggregate::Aggregate;
pub(crate) use condition::{Condition, JsonTest, Sign, Test};
pub(crate) use cursor::Cursor;
pub(crate) use json::{JsonWriter, write_cell};
pub(crate) use link::{Link, LinkedCount};
pub(crate) use measure::{Function, Measure};
pub(crate) use order::{Nulls, Order};
pub(crate) use pattern::Pattern;
pub(crate) use relation::{Reference, Relation, RelationKind};
pub(crate) use row_set::{RowSet, SortKey, SortValue};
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
