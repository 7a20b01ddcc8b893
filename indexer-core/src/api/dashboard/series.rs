//! The series that a rollup with periods has, for the menu of its chart.
//!
//! A *series* is all rows that have one key, apart from their period and its start.

use std::sync::Arc;
use std::time::{Duration, Instant};

use supra_indexer_model::built_in::PERIOD_KEY;
use supra_indexer_model::table::Backend;

use crate::DbConnection;
use crate::api::budget::Budget;
use crate::api::reader::Purpose;
use crate::api::reply::Unsent;
use crate::api::request::{Answer, Request};
use crate::query::parse::Parameters;
use crate::query::{QueryError, Relation, RowQuery};

const MAX_SERIES: usize = 100;
/// Under a filter that no index serves, each step may be slow. The list is then cut short.
const MAX_TIME: Duration = Duration::from_secs(1);

/// A query for the first row of a series. Its columns are those of the series' key.
pub(super) struct SeriesKeys(RowQuery);

impl SeriesKeys {
    /// All `parameters` are filters.
    pub fn parse(relation: &Arc<Relation>, parameters: Parameters) -> Result<Self, QueryError> {
        let of_period = PERIOD_KEY.map(|column| relation.position_of(column.name));
        let mut columns = relation.key.clone();
        columns.retain(|column| !of_period.contains(&Some(*column)));
        let filters = parameters.into_filters(relation)?;
        Ok(Self(RowQuery { filters, columns, limit: 1, ..RowQuery::new(relation) }))
    }
}

impl Request for SeriesKeys {
    fn purpose(&self) -> Purpose {
        Purpose::Search
    }

    fn advice(&self, _: Backend) -> Option<String> {
        None
    }

    /// Each step goes through the index of the key, past all other rows of the series before it.
    fn answer(self, connection: &mut DbConnection<'_>, budget: &Budget) -> Answer {
        let Self(mut query) = self;
        let began = Instant::now();
        let mut keys = Vec::new();
        let mut share = budget.empty_share();
        let has_more = loop {
            let mut first_row = None;
            query.read(connection, budget.reply_bytes, |cells| {
                first_row = Some(cells);
                true
            })?;
            let Some(row) = first_row else { break false };
            let key = query.relation.row_json(&query.columns, &row);
            let is_late = began.elapsed() > MAX_TIME && !keys.is_empty();
            if keys.len() == MAX_SERIES || is_late || !share.add_row(key.len()) {
                break true;
            }
            keys.push(key);
            query.after = Some(query.columns.iter().map(|&column| row[column].clone()).collect());
        };
        Ok(Ok(Unsent::list(&keys, &[("has_more", has_more.into())], share)))
    }
}
