//! A query string: its filters, order, limit and cursor.

use std::sync::Arc;

use supra_indexer_model::names::{excerpt, suggest};

use super::hashed::HashedColumn;
use super::reader::Purpose;
use super::relation::Relation;
use super::reply::Refusal;
use super::{MAX_FILTERS, MAX_PAGE_ROWS};
use crate::db::column::{Column, Kind};
use crate::value::Cell;

pub(super) const OPERATORS: [(&str, &str); 5] =
    [("eq", "="), ("gt", ">"), ("gte", ">="), ("lt", "<"), ("lte", "<=")];

/// A column with one of these names is filtered only with an operator, as in `order.eq`.
pub(super) const OWN_PARAMETERS: [&str; 3] = ["order", "limit", "after"];

/// The cursor before every row.
pub(super) const START: &str = "start";

#[derive(Clone)]
pub(super) struct PageQuery {
    pub relation: Arc<Relation>,
    pub filters: Vec<(Column, &'static str, Cell<'static>)>,
    pub is_descending: bool,
    pub limit: Option<usize>,
    /// The key of the last row that the client has. An empty one is before every row.
    pub after: Option<Vec<Cell<'static>>>,
}

impl PageQuery {
    pub fn parse(relation: Arc<Relation>, query: Option<&str>) -> Result<Self, Refusal> {
        let is_descending = relation.is_newest_first;
        let mut this =
            Self { relation, filters: Vec::new(), is_descending, limit: None, after: None };
        for (name, value) in url::form_urlencoded::parse(query.unwrap_or_default().as_bytes()) {
            match (&*name, &*value.trim().to_ascii_lowercase()) {
                ("order", "asc") => this.is_descending = false,
                ("order", "desc") => this.is_descending = true,
                ("order", _) => return Err(bad("order", &value, "`asc` or `desc`")),
                ("limit", digits) => {
                    let limit =
                        digits.parse().ok().filter(|limit| (1..=MAX_PAGE_ROWS).contains(limit));
                    this.limit = Some(limit.ok_or_else(|| {
                        bad("limit", &value, &format!("from 1 to {MAX_PAGE_ROWS}"))
                    })?);
                }
                ("after", _) => this.resume("after", &value)?,
                _ => this.filter(&name, &value)?,
            }
        }
        Ok(this)
    }

    /// Adds the filter `parameter`, which is a column's name and perhaps an operator.
    pub fn filter(&mut self, parameter: &str, value: &str) -> Result<(), Refusal> {
        let Relation { name: table, columns, .. } = &*self.relation;
        let (name, operator) = parameter.split_once('.').unwrap_or((parameter, "eq"));
        let column = columns
            .iter()
            .find(|column| column.name.eq_ignore_ascii_case(name))
            .ok_or_else(|| {
                let help = suggest(name, columns.iter().map(|column| column.name));
                Refusal::bad_request(format!("`{table}` has no column `{}`; {help}", excerpt(name)))
            })?;
        let sign = OPERATORS
            .iter()
            .find(|(own, _)| own.eq_ignore_ascii_case(operator))
            .map(|(_, sign)| *sign);
        let problem = match sign {
            None => format!(
                "`{}` is not an operator; use `eq`, `gt`, `gte`, `lt` or `lte`",
                excerpt(operator)
            ),
            Some(sign) if sign != "=" && column.kind == Kind::Json => {
                format!("`{}` holds JSON, which has no order", column.name)
            }
            Some("=")
                if self
                    .filters
                    .iter()
                    .any(|(own, sign, _)| (own.name, *sign) == (column.name, "=")) =>
            {
                format!(
                    "`{}` is given twice; ask for each value in a query of its own",
                    column.name
                )
            }
            Some(_) if self.filters.len() >= MAX_FILTERS => {
                format!("a query has at most {MAX_FILTERS} filters")
            }
            Some(sign) => {
                let cell =
                    column.parse(value).map_err(|expected| bad(column.name, value, expected))?;
                self.filters.push((column.clone(), sign, cell));
                return Ok(());
            }
        };
        Err(Refusal::bad_request(problem))
    }

    pub fn up_to_block(&mut self, height: i64) {
        self.filters.push((self.relation.columns[0].clone(), "<=", Cell::BigInt(height)));
    }

    pub fn has_filters(&self) -> bool {
        !self.filters.is_empty()
    }

    /// Goes on after the row of `cursor`, which came as `parameter`.
    pub fn resume(&mut self, parameter: &str, cursor: &str) -> Result<(), Refusal> {
        let (key, cursor) = (self.relation.key(), cursor.trim());
        let cells =
            cursor.splitn(key.len(), '-').zip(key).map(|(part, column)| column.parse(part).ok());
        let cells = cells.collect::<Option<Vec<_>>>().filter(|cells| cells.len() == key.len());
        let cells = cells.or((cursor == START).then(Vec::new));
        self.after = Some(
            cells.ok_or_else(|| bad(parameter, cursor, "a cursor that this route has given"))?,
        );
        Ok(())
    }

    /// It is a look-up if an index gives just the rows of the page, and otherwise a search.
    pub fn purpose(&self) -> Purpose {
        let relation = &self.relation;
        let is_ordered = |name| {
            let lacks_index = relation.hashed_column(name).is_some_and(HashedColumn::lacked_index);
            relation.ordered_columns.contains(&name) && !lacks_index
        };
        // Every index has the key, so a range of its first column costs nothing.
        let first = relation.columns[0].name;
        let mut others = self.filters.iter().filter(|(column, ..)| column.name != first);
        match (others.next(), others.next()) {
            (None, _) => Purpose::Lookup,
            (Some((column, "=", _)), None) if is_ordered(column.name) => Purpose::Lookup,
            _ => Purpose::Search,
        }
    }

    /// The indexed `String` by whose hash Postgres should find the rows, if there is one.
    pub fn hashed_filter(&self) -> Option<&HashedColumn> {
        let equalities = self.filters.iter().filter(|(_, sign, _)| *sign == "=");
        let mut indexed =
            equalities.filter(|(column, ..)| self.relation.is_in_an_index(column.name));
        let first = self.relation.hashed_column(indexed.next()?.0.name)?;
        // The index of a column of another type may be the better one, so Postgres chooses then.
        indexed
            .all(|(column, ..)| self.relation.hashed_column(column.name).is_some())
            .then_some(first)
    }
}

fn bad(parameter: &str, value: &str, expected: &str) -> Refusal {
    Refusal::bad_request(format!(
        "`{parameter}` cannot be `{}`; expected {expected}",
        excerpt(value)
    ))
}
