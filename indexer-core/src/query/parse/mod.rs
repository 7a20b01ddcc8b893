//! From a query string to a query.

mod aggregate;
mod filter;
mod page;
pub mod pasted;
mod spellings;

pub(crate) use aggregate::AGGREGATE_PARAMETERS;
pub(crate) use filter::{Operator, filter};
pub(crate) use page::{PageRequest, Syntax};
use supra_indexer_model::names::{excerpt, suggest};

use super::order::Term;
use super::relation::position_of;
use super::{MAX_SORT_COLUMNS, QueryError, Relation, at_most};
use crate::db::column::{ClientColumn, Kind};

/// The parameters of a query string that have yet to be read. Those that no route takes are filters.
#[derive(Clone)]
pub(crate) struct Parameters(Vec<(String, String)>);

impl Parameters {
    pub fn new(query: Option<&str>) -> Self {
        let pairs = url::form_urlencoded::parse(query.unwrap_or_default().as_bytes());
        Self(pairs.into_owned().collect())
    }

    pub fn take_all(&mut self, name: &str) -> Vec<String> {
        self.0.extract_if(.., |(own, _)| own == name).map(|(_, value)| value).collect()
    }

    /// The last value of `name`.
    pub fn take(&mut self, name: &str) -> Option<String> {
        self.take_all(name).pop()
    }

    /// The names in each value of `name`, which has commas between them.
    pub fn take_names(&mut self, name: &str) -> Vec<String> {
        let lists = self.take_all(name);
        lists.iter().flat_map(|list| list.split(',')).map(|name| name.trim().to_owned()).collect()
    }

    /// The columns that `parameter` names.
    fn take_columns(
        &mut self,
        relation: &Relation,
        parameter: &str,
    ) -> Result<Vec<usize>, QueryError> {
        let names = self.take_names(parameter);
        let columns = names.iter().map(|name| relation.find_column(name));
        Ok(distinct(columns.collect::<Result<Vec<_>, _>>()?))
    }

    pub fn take_limit(&mut self, max: usize) -> Result<Option<usize>, QueryError> {
        let Some(text) = self.take("limit") else { return Ok(None) };
        match text.trim().parse() {
            Ok(limit) if (1..=max).contains(&limit) => Ok(Some(limit)),
            _ => Err(QueryError::bad_value("limit", &text, &format!("from 1 to {max}"))),
        }
    }

    /// Whether `order` is descending, if it is given.
    pub fn take_direction(&mut self) -> Result<Option<bool>, QueryError> {
        let Some(text) = self.take("order") else { return Ok(None) };
        match &*text.trim().to_ascii_lowercase() {
            "asc" => Ok(Some(false)),
            "desc" => Ok(Some(true)),
            _ => Err(QueryError::bad_value("order", &text, "`asc` or `desc`")),
        }
    }

    /// The terms of `sort`, each with its position among `columns`.
    fn take_sort(&mut self, columns: &[ClientColumn]) -> Result<Vec<Term>, QueryError> {
        let words = self.take_names("sort");
        at_most(MAX_SORT_COLUMNS, "columns in `sort`", words.len())?;
        let mut terms: Vec<Term> = Vec::new();
        for word in words {
            let name = word.strip_prefix(['-', '+']).unwrap_or(&word);
            let column = position_of(columns, name).ok_or_else(|| {
                let help = suggest(name, columns.iter().map(|column| &*column.name));
                QueryError(format!("there is no column `{}` to sort by; {help}", excerpt(name)))
            })?;
            require_order(&columns[column])?;
            if terms.iter().any(|term| term.column == column) {
                return Err(QueryError(format!("`sort` names `{}` twice", excerpt(name))));
            }
            terms.push(Term::new(column, word.starts_with('-')));
        }
        Ok(terms)
    }

    /// Fails if any is left, for a route that has no filters.
    pub fn finish(self, known: &[&str]) -> Result<(), QueryError> {
        let Some((name, _)) = self.0.first() else { return Ok(()) };
        let help = suggest(name, known.iter().copied());
        Err(QueryError(format!("this route has no parameter `{}`; {help}", excerpt(name))))
    }
}

pub(crate) fn require_order(column: &ClientColumn) -> Result<(), QueryError> {
    match column.kind {
        Kind::Json => Err(QueryError(format!("`{}` holds JSON, which has no order", column.name))),
        _ => Ok(()),
    }
}

/// `items` without those that equal an earlier one.
pub(crate) fn distinct<T: PartialEq>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut kept = Vec::new();
    for item in items {
        if !kept.contains(&item) {
            kept.push(item);
        }
    }
    kept
}
