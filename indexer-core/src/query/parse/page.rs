//! The parameters of a page, which a stream has too.

use std::sync::Arc;

use super::Parameters;
use crate::query::{
    Cursor, DEFAULT_PAGE_ROWS, MAX_PAGE_ROWS, Order, QueryError, Relation, RowQuery,
};

/// Which parameters a route has, beside its filters.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Syntax {
    /// Rows come by their key. Columns may be called `sort`, `select` or `before`.
    Forward,
    /// Rows come by their key, and pages go both ways.
    BothWays {
        is_newest_first: bool,
    },
    Full,
}

impl Syntax {
    /// A column with one of these names is filtered only with an operator, as in `order.eq`.
    pub fn parameters(self) -> &'static [&'static str] {
        match self {
            Self::Forward => &["order", "limit", "after"],
            Self::BothWays { .. } => &["order", "limit", "after", "before"],
            Self::Full => &["order", "limit", "after", "before", "sort", "select"],
        }
    }

    /// Whether it takes `before`, and its pages have `previous`.
    pub fn can_go_back(self) -> bool {
        self != Self::Forward
    }

    /// The order of the key, unless a query names one.
    pub fn is_newest_first(self) -> bool {
        self == Self::BothWays { is_newest_first: true }
    }
}

#[derive(Clone)]
pub(crate) struct PageRequest {
    /// It is in the client's order, and does not have the cursor yet.
    pub rows: RowQuery,
    pub cursor: Cursor,
    /// Whether the page ends before the cursor.
    pub goes_back: bool,
    pub syntax: Syntax,
}

impl PageRequest {
    pub fn parse(
        relation: &Arc<Relation>,
        syntax: Syntax,
        mut parameters: Parameters,
    ) -> Result<Self, QueryError> {
        let limit = parameters.take_limit(MAX_PAGE_ROWS)?.unwrap_or(DEFAULT_PAGE_ROWS);
        let order = parameters.take_order(relation, syntax)?;
        let columns = parameters.take_select(relation, syntax)?;
        let before = if syntax.can_go_back() { parameters.take("before") } else { None };
        let parse = |parameter, text: &str| Cursor::parse(relation, &order, parameter, text);
        let cursor = match (parameters.take("after"), &before) {
            (None, None) => Cursor::Start,
            (Some(after), None) => parse("after", &after)?,
            (None, Some(before)) if before.trim() != Cursor::START => parse("before", before)?,
            (None, Some(_)) => return Err(QueryError("no row is before `start`".to_owned())),
            (Some(_), Some(_)) => {
                return Err(QueryError("give `after` or `before`, but not both".to_owned()));
            }
        };
        let filters = parameters.into_filters(relation)?;
        let rows = RowQuery { filters, order, columns, limit, ..RowQuery::new(relation) };
        Ok(Self { rows, cursor, goes_back: before.is_some(), syntax })
    }
}

impl Parameters {
    fn take_order(&mut self, relation: &Relation, syntax: Syntax) -> Result<Order, QueryError> {
        let direction = self.take_direction()?;
        if syntax != Syntax::Full {
            return Ok(Order::by_key(relation, direction.unwrap_or(syntax.is_newest_first())));
        }
        match (self.take_sort(relation.visible_columns())?, direction) {
            (terms, _) if terms.is_empty() => Ok(Order::by_key(relation, direction == Some(true))),
            (terms, None) => Ok(Order::new(relation, terms)),
            (_, Some(_)) => Err(QueryError(
                "`sort` has its own directions, as in `sort=-amount`; leave out `order`".to_owned(),
            )),
        }
    }

    /// The columns that `select` names, or else all.
    pub fn take_select(
        &mut self,
        relation: &Relation,
        syntax: Syntax,
    ) -> Result<Vec<usize>, QueryError> {
        let columns = match syntax {
            Syntax::Full => self.take_columns(relation, "select")?,
            Syntax::Forward | Syntax::BothWays { .. } => Vec::new(),
        };
        Ok(if columns.is_empty() { relation.visible().collect() } else { columns })
    }
}
