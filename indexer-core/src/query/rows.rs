//! A query for some rows, in order.

use std::sync::Arc;

use diesel::QueryResult;
use supra_indexer_model::table::Backend;

use super::plan::Demand;
use super::statement::Statement;
use super::{Condition, DEFAULT_PAGE_ROWS, Order, Relation};
use crate::DbConnection;
use crate::value::Cell;

#[derive(Clone)]
pub(crate) struct RowQuery {
    pub relation: Arc<Relation>,
    pub filters: Vec<Condition>,
    pub order: Order,
    /// The place in that order after which the rows begin, or the start of one.
    pub after: Option<Vec<Cell<'static>>>,
    /// The columns to read, beside those of the order. A row has NULL in each other one.
    pub columns: Vec<usize>,
    pub limit: usize,
}

impl RowQuery {
    /// For the first rows of `relation`, by its key.
    pub fn new(relation: &Arc<Relation>) -> Self {
        Self {
            relation: Arc::clone(relation),
            filters: Vec::new(),
            order: Order::by_key(relation, false),
            after: None,
            columns: relation.visible().collect(),
            limit: DEFAULT_PAGE_ROWS,
        }
    }

    /// Whether it reads about as many rows as it returns, on either database.
    pub fn is_lookup(&self) -> bool {
        Backend::ALL.into_iter().all(|backend| self.demand(backend).exact_index().is_some())
    }

    /// What to log if no index serves it.
    pub fn advice(&self, backend: Backend) -> Option<String> {
        self.demand(backend).advice()
    }

    pub(super) fn demand(&self, backend: Backend) -> Demand<'_> {
        let Self { relation, filters, order, .. } = self;
        Demand { relation, filters, order: &order.terms, backend }
    }

    /// Hands one row at a time to `take`, until that returns false. Returns whether any row is left.
    ///
    /// The rows may end early once they have about `max_bytes`. It needs `Database::for_clients`.
    pub fn read(
        &self,
        connection: &mut DbConnection<'_>,
        max_bytes: usize,
        mut take: impl FnMut(Vec<Cell<'static>>) -> bool,
    ) -> QueryResult<bool> {
        let width = self.relation.columns.len();
        let mut rows_left = self.limit;
        let mut has_more = false;
        for statement in Statement::plan(self, connection)?.split_at_nulls() {
            // The row past the limit shows whether there are more.
            let (select, types) = statement.select(rows_left + 1, max_bytes);
            select.read_while(connection, &types, |mut cells| {
                let has_next = cells.drain(width..).next() == Some(Cell::Bool(true));
                let is_taken = rows_left > 0 && take(cells);
                rows_left -= usize::from(is_taken);
                has_more = has_next || !is_taken;
                is_taken
            })?;
            if has_more {
                break;
            }
        }
        Ok(has_more)
    }
}
