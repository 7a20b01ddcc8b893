//! From the arguments of a field to the rows that it reads.
//!
//! Validation has checked most of their form, but lets some pass, so nothing here relies on it.

mod cursor;
mod filter;
mod order;

use std::collections::BTreeSet;

use bigdecimal::BigDecimal;
use supra_indexer_model::names::excerpt;

use super::error::{Code, GraphqlError, Path};
use super::input::Input;
use super::limits::{self, Counted, Counts};
use super::model::{Model, Table};
use super::selection::Field;
use crate::db::column::{ClientColumn, Kind};
use crate::query::parse::{distinct, pasted, require_order};
use crate::query::{Condition, Function, Measure, QueryError, RowSet, Test};
use crate::value::Cell;

/// It reads all the arguments of one request.
pub(super) struct Arguments<'a> {
    model: &'a Model,
    pub counts: Counts,
    used_tables: BTreeSet<usize>,
}

/// A value that the request gives, and where it does.
type Given<'a> = (&'a Input, Path);

impl<'a> Arguments<'a> {
    pub fn new(model: &'a Model, counts: Counts) -> Self {
        Self { model, counts, used_tables: BTreeSet::new() }
    }

    /// The table at `position` in the model, which the request thereby reads.
    pub fn use_table(&mut self, position: usize) -> &'a Table {
        self.used_tables.insert(position);
        &self.model.tables[position]
    }

    pub fn used_tables(&self) -> impl Iterator<Item = &'a Table> {
        self.used_tables.iter().map(|&position| &self.model.tables[position])
    }

    /// Applies the arguments of a list or an aggregate to `all` rows of `table`.
    pub fn narrow(
        &mut self,
        field: &Field,
        table: &Table,
        all: RowSet,
    ) -> Result<RowSet, GraphqlError> {
        let count = |name| field.argument(name).map(|(value, path)| value.count(&path)).transpose();
        let mut rows = RowSet {
            filters: self.filters_in(field.argument("where"), table, 0)?,
            offset: count("offset")?.unwrap_or(0),
            limit: count("limit")?,
            ..all
        };
        if let Some((order, path)) = field.argument("order_by") {
            rows.sort = self.sort(table, order, &path)?;
        }
        if let Some((names, path)) = field.argument("distinct_on") {
            let columns = columns_in(table, names, &path, find_ordered_column)?;
            order::keep_distinct(&mut rows, columns, &path)?;
        }
        Ok(rows)
    }

    /// The row of a field `t_by_pk`.
    pub fn by_key(&mut self, field: &Field, table: &Table) -> Result<RowSet, GraphqlError> {
        let mut row = RowSet { limit: Some(1), ..RowSet::of(&table.relation) };
        for &position in &table.relation.key {
            let column = &table.relation.columns[position];
            let value = field.arguments.member(&column.name).unwrap_or(&Input::Null);
            let spellings = self.spellings(column, value, &field.path.argument(&column.name))?;
            row.filters.push(Condition::Column(position, Test::Is(spellings)));
        }
        Ok(row)
    }

    /// The value of `column` that `input` means.
    fn value(
        &mut self,
        column: &ClientColumn,
        input: &Input,
        path: &Path,
    ) -> Result<Cell<'static>, GraphqlError> {
        pasted::value(column, &self.text(column, input, path)?).map_err(wrong_value(path))
    }

    /// Each way in which `column` may hold the value that `input` means.
    fn spellings(
        &mut self,
        column: &ClientColumn,
        input: &Input,
        path: &Path,
    ) -> Result<Vec<Cell<'static>>, GraphqlError> {
        pasted::all_spellings(column, &self.text(column, input, path)?).map_err(wrong_value(path))
    }

    /// `input` as it would stand in a query string.
    fn text(
        &mut self,
        column: &ClientColumn,
        input: &Input,
        path: &Path,
    ) -> Result<String, GraphqlError> {
        self.counts.add(Counted::BytesOfValues, input.size(limits::BYTES_OF_VALUES), path)?;
        if let Some(name) = input.find_unset() {
            let help = "declare it and give it one, or leave out the comparison";
            return Err(path.invalid(format!("`${}` has no value; {help}", excerpt(name))));
        }
        match (column.kind, input) {
            (_, Input::Null | Input::Unset(_)) => Err(path.invalid(
                "the value is null; leave out the comparison, or use `_is_null` to find nulls",
            )),
            (
                Kind::Integer | Kind::BigInteger | Kind::Decimal,
                Input::Number(text) | Input::Text(text),
            ) => Ok(in_plain_digits(text).unwrap_or_else(|| text.to_string())),
            (Kind::Json, _) | (_, Input::Bool(_) | Input::Number(_)) => Ok(input.to_string()),
            // Postgres and Hasura begin bytes with `\x`.
            (Kind::Bytes, Input::Text(text)) => Ok(text.trim_start_matches("\\x").to_owned()),
            (_, Input::Text(text)) => Ok(text.to_string()),
            (_, Input::List(_) | Input::Object(_)) => Err(input.unexpected("one value", path)),
        }
    }
}

/// A `number` without its exponent, which JavaScript writes from 10^21 on.
fn in_plain_digits(number: &str) -> Option<String> {
    /// Any more would take long to convert.
    const MAX_DIGITS: usize = 1_000;

    if number.len() > MAX_DIGITS {
        return None;
    }
    let number: BigDecimal = number.trim().parse().ok()?;
    let places = number.fractional_digit_count().unsigned_abs();
    (places <= MAX_DIGITS as u64).then(|| number.normalized().to_plain_string())
}

fn wrong_value(path: &Path) -> impl Fn(QueryError) -> GraphqlError {
    |QueryError(message)| path.error(Code::ParseFailed, message)
}

fn find_column(table: &Table, name: &str, path: &Path) -> Result<usize, GraphqlError> {
    table.find_column(name).ok_or_else(|| path.unknown(name))
}

/// The column `name`, if it has an order.
fn find_ordered_column(table: &Table, name: &str, path: &Path) -> Result<usize, GraphqlError> {
    let position = find_column(table, name, path)?;
    require_order(&table.relation.columns[position])
        .map_err(|QueryError(message)| path.error(Code::NotSupported, message))?;
    Ok(position)
}

/// The different columns in a list of `names`, each as `find` finds it.
fn columns_in(
    table: &Table,
    names: &Input,
    path: &Path,
    find: fn(&Table, &str, &Path) -> Result<usize, GraphqlError>,
) -> Result<Vec<usize>, GraphqlError> {
    let columns = names.items(path)?.map(|(name, path)| find(table, name.text(&path)?, &path));
    Ok(distinct(columns.collect::<Result<Vec<_>, _>>()?))
}

/// The `function` of the column `name`.
pub(super) fn measure(
    table: &Table,
    function: Function,
    name: &str,
    path: &Path,
) -> Result<Measure, GraphqlError> {
    let applies = |&at: &usize| function.output(&table.relation.columns[at]).is_some();
    let column = table.find_column(name).filter(applies).ok_or_else(|| path.unknown(name))?;
    Ok(Measure::Of(function, column))
}

/// The count that a list of `columns` and the flag `distinct` ask for.
pub(super) fn count(
    table: &Table,
    columns: Option<Given<'_>>,
    distinct: Option<Given<'_>>,
) -> Result<Measure, GraphqlError> {
    let is_distinct = distinct.map_or(Ok(false), |(flag, path)| flag.flag(&path))?;
    let find = if is_distinct { find_ordered_column } else { find_column };
    let columns = columns.map(|(names, path)| columns_in(table, names, &path, find));
    let columns = columns.transpose()?.unwrap_or_default();
    Ok(match columns[..] {
        [] => Measure::Count,
        _ if is_distinct => Measure::CountDistinct(columns),
        [column] => Measure::CountValues(column),
        // Hasura counts them as one value, which is never null.
        _ => Measure::Count,
    })
}
