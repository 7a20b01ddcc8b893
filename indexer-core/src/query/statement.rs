//! The SQL of a [`RowQuery`], in the form in which an index can serve it.

use std::cmp::Ordering;

use diesel::QueryResult;
use supra_indexer_model::names::quoted;
use supra_indexer_model::table::{Backend, ColumnType};

use super::hashed::HashedColumn;
use super::order::{Nulls, SqlTerm, Term, require_after};
use super::relation::Index;
use super::sql::{Scope, of_parent, readable};
use super::{Condition, RowQuery, Test, stored_spellings};
use crate::DbConnection;
use crate::db::client_reads;
use crate::db::select::Select;
use crate::value::Cell;

/// One statement for the rows of a query, or for a part of them.
#[derive(Clone)]
pub(super) struct Statement<'a> {
    query: &'a RowQuery,
    pub scope: Scope<'a>,
    /// Whether planning it has let Postgres find rows as it likes, from now on.
    pub allows_any_scan: bool,
    filters: Vec<Condition>,
    /// The column that is found by its hash, and its value. No filter is left for it.
    hashed: Option<(&'a HashedColumn, OnlyValue)>,
    terms: Vec<SqlTerm>,
    /// One value for each of the first terms.
    after: Option<Vec<&'a Cell<'static>>>,
}

/// The one value that a filter leaves to a column.
#[derive(Clone)]
enum OnlyValue {
    Given(Cell<'static>),
    /// The one at this position in the key of the parent.
    OfParent(usize),
}

impl OnlyValue {
    fn of(filter: &Condition, column: usize) -> Option<Self> {
        match filter {
            Condition::Column(tested, _) if *tested != column => None,
            Condition::Column(_, Test::Is(values)) if let [value] = &values[..] => {
                Some(Self::Given(value.clone()))
            }
            Condition::Column(_, Test::IsParents(position)) => Some(Self::OfParent(*position)),
            _ => None,
        }
    }

    /// Adds `text`, with the value in place of its `?`.
    fn add_in(&self, select: &mut Select, text: &str) {
        match self {
            Self::Given(value) => select.bind_in(text, value.clone()),
            Self::OfParent(position) => select.sql(&text.replace('?', &of_parent(*position))),
        };
    }
}

impl<'a> Statement<'a> {
    /// Prepares the transaction for it, and asks the database what decides its form.
    pub fn plan(query: &'a RowQuery, connection: &mut DbConnection<'_>) -> QueryResult<Self> {
        let backend = connection.backend();
        let demand = query.demand(backend);
        let mut this = Self::new(query, backend);
        let exact_index = demand.exact_index();
        if let Some(index) = exact_index.or_else(|| demand.narrowest_index()) {
            stored_spellings::keep(connection, this.scope, &mut this.filters, demand.fixed(index))?;
            this.use_hash(connection, index)?;
        }
        this.allows_any_scan = exact_index.is_none() && this.hashed.is_none();
        if this.allows_any_scan {
            client_reads::allow_any_scan(connection)?;
        }
        this.drop_fixed_terms();
        Ok(this)
    }

    fn new(query: &'a RowQuery, backend: Backend) -> Self {
        let with_nulls = |&term: &Term| SqlTerm {
            term,
            nulls: query.relation.columns[term.column].nullable.then_some(term.nulls),
        };
        Self {
            query,
            scope: Scope::new(&query.relation, backend),
            allows_any_scan: false,
            filters: query.filters.clone(),
            hashed: None,
            terms: query.order.terms.iter().map(with_nulls).collect(),
            after: query.after.as_ref().map(|place| place.iter().collect()),
        }
    }

    fn use_hash(&mut self, connection: &mut DbConnection<'_>, index: &'a Index) -> QueryResult<()> {
        let column = index.columns[0];
        let is_key_order = self.query.order.columns() == self.query.relation.key;
        if let Some(hashed) = &index.hashed
            && self.scope.backend == Backend::Postgres
            && is_key_order
            && let Some((filter, value)) = self.only_value(column)
            && hashed.has_index(connection)?
        {
            self.filters.remove(filter);
            self.hashed = Some((hashed, value));
        }
        Ok(())
    }

    /// The position of a filter that leaves one value to `column`, and that value.
    fn only_value(&self, column: usize) -> Option<(usize, OnlyValue)> {
        let mut filters = self.filters.iter().enumerate();
        filters.find_map(|(position, filter)| Some((position, OnlyValue::of(filter, column)?)))
    }

    /// A column with one value sorts nothing, and would keep an index from starting at the place.
    fn drop_fixed_terms(&mut self) {
        for position in (0..self.terms.len()).rev() {
            let column = self.terms[position].term.column;
            let Some((_, OnlyValue::Given(value))) = self.only_value(column) else { continue };
            if let Some(place) = self.after.as_mut().filter(|place| position < place.len()) {
                if place[position].compare(&value).is_none_or(Ordering::is_ne) {
                    continue;
                }
                place.remove(position);
            }
            self.terms.remove(position);
        }
    }

    /// An index has its nulls at one end, whatever the order asks for. So the rows with a null in the
    /// first column get a statement of their own.
    pub fn split_at_nulls(self) -> Vec<Self> {
        let Some(&SqlTerm { term, nulls: Some(nulls) }) = self.terms.first() else {
            return vec![self];
        };
        let part = |is_null: bool| {
            let mut part = self.clone();
            part.filters.push(Condition::Column(term.column, Test::IsNull(is_null)));
            part.terms[0].nulls = None;
            part
        };
        let are_nulls_first = nulls == Nulls::First;
        let (first, second) = (part(are_nulls_first), part(!are_nulls_first));
        match &self.after {
            Some(place) if matches!(place[0], Cell::Null) != are_nulls_first => vec![second],
            _ => vec![first, Self { after: None, ..second }],
        }
    }

    /// The statement, and the types of its result.
    pub fn select(&self, limit: usize, max_bytes: usize) -> (Select, Vec<ColumnType>) {
        let columns = &self.query.relation.columns;
        let (outputs, mut types) = self.outputs();
        let mut select = Select::new();
        let sizes = self.sizes_of_long_values();
        if self.scope.backend == Backend::Sqlite || sizes.is_empty() {
            self.add_rows(&mut select, &outputs, limit);
            return (select, types);
        }

        // A client cannot make Postgres stop, so the statement itself ends at `max_bytes`. A last
        // column says whether another row follows, sent or not.
        let (table, order) = (quoted(self.scope.alias), self.order_by());
        select.sql(&format!(
            r#"SELECT {outputs}, "has next" FROM (
               SELECT *, lead(true, 1, false) OVER earlier AS "has next",
                      sum(0::bigint{sizes}) OVER earlier AS "bytes before"
               FROM ("#
        ));
        let read = (0..columns.len()).filter(|&position| self.is_read(position));
        let names = Vec::from_iter(read.map(|position| self.scope.name(position)));
        self.add_rows(&mut select, &names.join(", "), limit);
        select.sql(&format!(
            r#") AS {table}
               WINDOW earlier AS ({order} ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)
               ) AS {table} WHERE coalesce("bytes before", 0) <= {max_bytes} {order}"#
        ));
        types.push(ColumnType::Bool);
        (select, types)
    }

    /// What follows `SELECT` to give a cell for each column, and the types of those.
    pub fn outputs(&self) -> (String, Vec<ColumnType>) {
        let columns = &self.query.relation.columns;
        let output = |position: usize| match self.is_read(position) {
            true => readable(&self.scope.name(position), &columns[position]),
            false => "NULL".to_owned(),
        };
        let outputs = Vec::from_iter((0..columns.len()).map(output));
        (outputs.join(", "), columns.iter().map(|column| column.stored_as).collect())
    }

    fn is_read(&self, column: usize) -> bool {
        let RowQuery { columns, order, .. } = self.query;
        columns.contains(&column) || order.terms.iter().any(|term| term.column == column)
    }

    /// ` + size` for each column that can be long. Neither function reads a long value, so the size
    /// of JSON is the stored one.
    fn sizes_of_long_values(&self) -> String {
        let columns = self.query.relation.columns.iter().enumerate();
        let long = columns.filter(|(at, column)| column.can_be_long && self.is_read(*at));
        let sizes = long.map(|(position, column)| {
            let is_json = column.stored_as == ColumnType::Json;
            let function = if is_json { "pg_column_size" } else { "octet_length" };
            format!(" + coalesce({function}({}), 0)", self.scope.name(position))
        });
        Vec::from_iter(sizes).concat()
    }

    fn add_rows(&self, select: &mut Select, outputs: &str, limit: usize) {
        self.add_source(select.sql(&format!("SELECT {outputs} FROM ")));
        select.sql(&format!(" {} LIMIT {limit}", self.order_of_source()));
    }

    /// Adds what follows `FROM`, up to the end of the conditions.
    pub fn add_source(&self, select: &mut Select) {
        select.sql(&format!("{} WHERE true", self.scope.source()));
        self.scope.require_all(select, &self.filters);
        if let Some((column, value)) = &self.hashed {
            column.require(select.sql(" AND "), |select, text| value.add_in(select, text));
        }
        if let Some(after) = &self.after {
            let place = Vec::from_iter(self.terms.iter().copied().zip(after.iter().copied()));
            require_after(select.sql(" AND "), self.scope, &place);
        }
    }

    /// The `ORDER BY` that follows [`Self::add_source`], in the form that its index serves.
    pub fn order_of_source(&self) -> String {
        self.order_after(self.hashed.as_ref().map(|(column, _)| column.hash()))
    }

    /// The `ORDER BY` for rows that a subquery has found.
    pub fn order_by(&self) -> String {
        self.order_after(None)
    }

    fn order_after(&self, hash: Option<String>) -> String {
        let Some(first) = self.terms.first() else { return String::new() };
        let hash = hash.map(|hash| first.sql(&hash));
        let terms = self.terms.iter().map(|sort| sort.sql(&self.scope.in_order(sort.term.column)));
        format!("ORDER BY {}", Vec::from_iter(hash.into_iter().chain(terms)).join(", "))
    }
}
