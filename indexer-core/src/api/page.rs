//! A query string, and the page of rows that it asks for.

use std::sync::Arc;

use serde_json::{Map, Value};
use supra_indexer_model::names::{excerpt, qualified_list, suggest};
use supra_indexer_model::table::Backend;

use super::relation::Relation;
use super::reply::Refusal;
use super::{DEFAULT_PAGE_ROWS, MAX_FILTERS, MAX_PAGE_ROWS, MAX_QUERY_TIME};
use crate::DbConnection;
use crate::db::column::{Column, Kind};
use crate::db::select::Select;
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
    filters: Vec<(Column, &'static str, Cell<'static>)>,
    pub is_descending: bool,
    pub limit: Option<usize>,
    /// The key of the last row that the client has. An empty one is before every row.
    pub after: Option<Vec<Cell<'static>>>,
}

pub(super) struct Page {
    /// Each with its cursor.
    pub rows: Vec<(String, Value)>,
    pub has_more: bool,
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

    pub fn load(&self, connection: &mut DbConnection<'_>) -> diesel::QueryResult<Page> {
        let columns = &self.relation.columns;
        let types: Vec<_> = columns.iter().map(|column| column.stored_as).collect();
        let limit = self.limit.unwrap_or(DEFAULT_PAGE_ROWS);
        let mut rows = self.select(connection.backend(), limit + 1).load(
            connection,
            &types,
            MAX_QUERY_TIME,
        )?;
        let has_more = rows.len() > limit;
        rows.truncate(limit);
        let rows = rows.into_iter().map(|row| {
            let values = columns.iter().zip(row.into_cells());
            let row: Map<_, _> = values
                .map(|(column, cell)| (column.name.to_owned(), column.to_json(cell)))
                .collect();
            let key = self.relation.key().iter().map(|column| &row[column.name]);
            let key: Vec<_> = key
                .map(|part| part.as_str().map_or_else(|| part.to_string(), str::to_owned))
                .collect();
            (key.join("-"), row.into())
        });
        Ok(Page { rows: rows.collect(), has_more })
    }

    fn select(&self, backend: Backend, limit: usize) -> Select {
        let Relation { name: table, columns, source, .. } = &*self.relation;
        let name = |column: &Column| qualified_list(table, [column.name]);
        let names = |columns: &[Column]| qualified_list(table, columns.iter().map(|own| own.name));
        let mut select = Select::new();
        select.sql(&format!("SELECT {} FROM {source} WHERE true", names(columns)));
        for (column, sign, value) in &self.filters {
            select.sql(" AND ").compare(backend, &name(column), sign, value.clone());
        }
        let key = self.relation.key();
        let (sign, direction) = if self.is_descending { ("<", " DESC") } else { (">", "") };
        if let Some([first, rest @ ..]) = self.after.as_deref() {
            select.sql(&format!(" AND ({}) {sign} (", names(key))).bind(first.clone());
            rest.iter()
                .fold(&mut select, |select, part| select.sql(", ").bind(part.clone()))
                .sql(")");
        }
        let order: Vec<_> = key.iter().map(|column| name(column) + direction).collect();
        select.sql(&format!(" ORDER BY {} LIMIT {limit}", order.join(", ")));
        select
    }
}

fn bad(parameter: &str, value: &str, expected: &str) -> Refusal {
    Refusal::bad_request(format!(
        "`{parameter}` cannot be `{}`; expected {expected}",
        excerpt(value)
    ))
}
