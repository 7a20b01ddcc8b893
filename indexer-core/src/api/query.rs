//! A query string: its filters, order, limit and cursor.

use std::sync::Arc;

use supra_indexer_model::names::{excerpt, suggest};

use super::hashed::HashedColumn;
use super::reader::Purpose;
use super::relation::Relation;
use super::reply::Refusal;
use super::{MAX_FILTERS, MAX_PAGE_ROWS};
use crate::db::column::{ClientColumn, Kind};
use crate::height::Height;
use crate::value::Cell;

pub(super) const OPERATORS: [(&str, &str); 5] =
    [("eq", "="), ("gt", ">"), ("gte", ">="), ("lt", "<"), ("lte", "<=")];

/// A column with one of these names is filtered only with an operator, as in `order.eq`.
pub(super) const PAGING_PARAMETERS: [&str; 3] = ["order", "limit", "after"];

/// The cursor before every row.
pub(super) const START: &str = "start";

#[derive(Clone)]
pub(super) struct PageQuery {
    pub relation: Arc<Relation>,
    pub filters: Vec<Filter>,
    pub is_descending: bool,
    pub limit: Option<usize>,
    /// The key of the last row that the client has. An empty one is before every row.
    pub after: Option<Vec<Cell<'static>>>,
}

/// The condition `column sign value`.
#[derive(Clone)]
pub(super) struct Filter {
    pub column: ClientColumn,
    /// One of the signs in [`OPERATORS`].
    pub sign: &'static str,
    pub value: Cell<'static>,
}

impl Filter {
    /// Whether it asks for one value of the column `name`.
    pub fn is_equality_on(&self, name: &str) -> bool {
        self.sign == "=" && self.column.name == name
    }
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
        let (name, operator) = parameter.split_once('.').unwrap_or((parameter, "eq"));
        let column = self.find_column(name)?;
        let name = &column.name;
        let Some(&(_, sign)) =
            OPERATORS.iter().find(|(known, _)| known.eq_ignore_ascii_case(operator))
        else {
            return Err(Refusal::bad_request(format!(
                "`{}` is not an operator; use `eq`, `gt`, `gte`, `lt` or `lte`",
                excerpt(operator)
            )));
        };
        if sign != "=" && column.kind == Kind::Json {
            return Err(Refusal::bad_request(format!("`{name}` holds JSON, which has no order")));
        }
        if sign == "=" && self.filters.iter().any(|filter| filter.is_equality_on(name)) {
            return Err(Refusal::bad_request(format!(
                "`{name}` is given twice; ask for each value in a query of its own"
            )));
        }
        if self.filters.len() >= MAX_FILTERS {
            return Err(Refusal::bad_request(format!("a query has at most {MAX_FILTERS} filters")));
        }
        let value = column.parse(value).map_err(|wrong| bad(name, value, wrong.expected))?;
        self.filters.push(Filter { column: column.clone(), sign, value });
        Ok(())
    }

    /// For a table whose key begins with `block_height`.
    pub fn up_to_block(&mut self, height: Height) {
        let column = self.relation.first_key_column().clone();
        self.filters.push(Filter { column, sign: "<=", value: Cell::BigInt(height.to_i64()) });
    }

    pub fn has_filters(&self) -> bool {
        !self.filters.is_empty()
    }

    /// Goes on after the row of `cursor`, which came as `parameter`.
    pub fn resume(&mut self, parameter: &str, cursor: &str) -> Result<(), Refusal> {
        let cursor = cursor.trim();
        self.after = match self.parse_key(cursor) {
            Some(key) => Some(key),
            None if cursor == START => Some(Vec::new()),
            None => return Err(bad(parameter, cursor, "a cursor that this route has given")),
        };
        Ok(())
    }

    /// It is a look-up if an index gives just the rows of the page, and otherwise a search.
    pub fn purpose(&self) -> Purpose {
        // Every index has the key, so a range of its first column costs nothing.
        let first = &self.relation.first_key_column().name;
        let others: Vec<_> =
            self.filters.iter().filter(|filter| filter.column.name != *first).collect();
        match others[..] {
            [] => Purpose::Lookup,
            [only] if only.sign == "=" && self.relation.has_ordered_index(&only.column.name) => {
                Purpose::Lookup
            }
            _ => Purpose::Search,
        }
    }

    /// The indexed `String` by whose hash Postgres should find the rows, if there is one.
    pub fn hashed_filter(&self) -> Option<&HashedColumn> {
        let equalities = self.filters.iter().filter(|filter| filter.sign == "=");
        let columns = equalities.map(|filter| filter.column.name.as_str());
        let indexed = columns.filter(|name| self.relation.is_in_an_index(name));
        // The index of a column of another type may be the better one, so Postgres chooses then.
        let hashed: Vec<_> =
            indexed.map(|name| self.relation.hashed_column(name)).collect::<Option<_>>()?;
        hashed.first().copied()
    }

    fn find_column(&self, name: &str) -> Result<&ClientColumn, Refusal> {
        let Relation { table, columns, .. } = &*self.relation;
        columns.iter().find(|column| column.name.eq_ignore_ascii_case(name)).ok_or_else(|| {
            let help = suggest(name, table.column_names());
            Refusal::bad_request(format!(
                "`{}` has no column `{}`; {help}",
                table.name,
                excerpt(name)
            ))
        })
    }

    /// A cursor is the values of a row's key, joined by `-`.
    fn parse_key(&self, cursor: &str) -> Option<Vec<Cell<'static>>> {
        let mut parts = cursor.splitn(self.relation.key().len(), '-');
        self.relation.key().map(|column| column.parse(parts.next()?).ok()).collect()
    }
}

fn bad(parameter: &str, value: &str, expected: &str) -> Refusal {
    Refusal::bad_request(format!(
        "`{parameter}` cannot be `{}`; expected {expected}",
        excerpt(value)
    ))
}
