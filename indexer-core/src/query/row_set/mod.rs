//! Some rows of a table, or some of the linked rows of each of many rows, with one statement.

mod sort;
mod statement;

use std::sync::Arc;

use diesel::QueryResult;
use supra_indexer_model::table::{Backend, ColumnType};

pub(crate) use sort::{SortKey, SortValue};
use statement::SetStatement;

use super::statement::Statement;
use super::{Condition, Link, Measure, Order, Relation, RowQuery, Test};
use crate::DbConnection;
use crate::db::client_reads;
use crate::db::select::Select;
use crate::value::Cell;

/// SQLite takes 32,766 values in a statement, and the filters need some.
const MAX_VALUES_OF_PARENTS: usize = 15_000;
/// A query that passes over more rows than this is a search.
const MAX_OFFSET_OF_LOOKUP: usize = 10_000;

/// Its parts apply in the order in which they are listed.
#[derive(Clone)]
pub(crate) struct RowSet {
    pub relation: Arc<Relation>,
    /// If it is set, each parent has a set of its own, from the rows that this leads to.
    pub link: Option<Link>,
    pub filters: Vec<Condition>,
    /// The key follows it, in the direction of its last.
    pub sort: Vec<SortKey>,
    /// The place in that order after which the rows begin, or the start of one.
    pub after: Option<Vec<Cell<'static>>>,
    /// Of the rows that are equal in these columns, only the first is kept.
    pub distinct_on: Vec<usize>,
    pub offset: usize,
    pub limit: Option<usize>,
}

/// For each *parent*, its values in the own columns of a set's link. A set without a link has one parent.
pub(crate) type Parents<'a> = &'a [Vec<Cell<'static>>];

impl RowSet {
    /// All rows of `relation`, by its key.
    pub fn of(relation: &Arc<Relation>) -> Self {
        Self {
            relation: Arc::clone(relation),
            link: None,
            filters: Vec::new(),
            sort: Vec::new(),
            after: None,
            distinct_on: Vec::new(),
            offset: 0,
            limit: None,
        }
    }

    /// All rows that `link` leads to.
    pub fn linked(link: &Link) -> Self {
        Self { link: Some(link.clone()), ..Self::of(&link.target) }
    }

    /// Whether reading its rows takes about as long as they are many, on either database.
    pub fn is_lookup(&self) -> bool {
        self.may_have_index() && self.query(Backend::Postgres).is_lookup()
    }

    fn may_have_index(&self) -> bool {
        self.distinct_on.is_empty()
            && self.offset <= MAX_OFFSET_OF_LOOKUP
            && self.sort.iter().all(|key| key.may_have_index(&self.relation))
    }

    /// What to log if no index serves it.
    pub fn advice(&self, backend: Backend) -> Option<String> {
        let mut query = self.query(backend);
        // No index can give an order that is computed.
        if self.sort.iter().any(|key| key.column().is_none()) {
            query.order = Order::by_key(&self.relation, false);
        }
        query.advice(backend)
    }

    /// The columns of a place in its order, apart from those that are computed.
    pub fn place_columns(&self) -> Vec<usize> {
        let columns = self.query(Backend::Postgres).order.columns();
        columns.into_iter().filter(|&column| column < self.relation.columns.len()).collect()
    }

    fn query(&self, backend: Backend) -> RowQuery {
        let (relation, order) = sort::prepare(&self.relation, &self.sort, backend);
        let linked = self.link.iter().flat_map(Link::target_columns).enumerate();
        let of_parent = linked.map(|(at, column)| Condition::Column(column, Test::IsParents(at)));
        RowQuery {
            filters: of_parent.chain(self.filters.iter().cloned()).collect(),
            order,
            after: self.after.clone(),
            ..RowQuery::new(&relation)
        }
    }

    /// Whether the order decides which rows it has.
    fn is_slice(&self) -> bool {
        self.limit.is_some() || self.offset > 0 || !self.distinct_on.is_empty()
    }

    /// Hands each row to `take`, with the position of its parent, until that returns false. The rows of
    /// one parent come in order. A row has NULL in the columns that are neither in `columns` nor sorted by.
    ///
    /// If there are over `max_rows` rows in all, it gives more than that many, but not all.
    pub fn read_rows(
        &self,
        connection: &mut DbConnection<'_>,
        parents: Parents<'_>,
        columns: &[usize],
        max_rows: usize,
        take: impl FnMut(usize, Vec<Cell<'static>>) -> bool,
    ) -> QueryResult<()> {
        let query = RowQuery { columns: columns.to_vec(), ..self.query(connection.backend()) };
        let write = |statement: SetStatement<'_>| statement.for_rows(max_rows + 1);
        self.read(connection, &query, self.may_have_index(), parents, write, take)
    }

    /// For each parent, the `measures` of its rows.
    pub fn read_measures(
        &self,
        connection: &mut DbConnection<'_>,
        parents: Parents<'_>,
        measures: &[Measure],
    ) -> QueryResult<Vec<Vec<Cell<'static>>>> {
        let of_no_rows = Vec::from_iter(measures.iter().map(Measure::of_no_rows));
        let mut results = vec![of_no_rows; parents.len()];
        if measures.is_empty() {
            return Ok(results);
        }
        let mut query = self.query(connection.backend());
        if !self.is_slice() {
            query.order.terms.clear();
        }
        let may_have_index = self.limit.is_some() && self.may_have_index();
        let write = |statement: SetStatement<'_>| statement.for_measures(measures);
        self.read(connection, &query, may_have_index, parents, write, |parent, cells| {
            results[parent] = cells;
            true
        })?;
        Ok(results)
    }

    /// Runs what `write` makes. Its first column is the position of the parent.
    fn read(
        &self,
        connection: &mut DbConnection<'_>,
        query: &RowQuery,
        may_have_index: bool,
        parents: Parents<'_>,
        write: impl Fn(SetStatement<'_>) -> (Select, Vec<ColumnType>),
        mut take: impl FnMut(usize, Vec<Cell<'static>>) -> bool,
    ) -> QueryResult<()> {
        // NULL equals no value, so a parent with one has no rows.
        let numbered = parents.iter().map(Vec::as_slice).enumerate();
        let parents = Vec::from_iter(numbered.filter(|(_, key)| !key.contains(&Cell::Null)));
        let Some((_, first_key)) = parents.first() else { return Ok(()) };

        let statement = Statement::plan(query, connection)?;
        if !may_have_index && !statement.allows_any_scan {
            client_reads::allow_any_scan(connection)?;
        }
        let mut is_taking = true;
        for parents in parents.chunks(MAX_VALUES_OF_PARENTS / first_key.len().max(1)) {
            let (select, types) = write(SetStatement { set: self, statement: &statement, parents });
            select.read_while(connection, &types, |mut cells| {
                let parent = cells.remove(0).signed_integer().unwrap_or_default();
                is_taking = take(parent as usize, cells);
                is_taking
            })?;
            if !is_taking {
                break;
            }
        }
        if !may_have_index || statement.allows_any_scan {
            client_reads::prefer_indexes(connection)?;
        }
        Ok(())
    }
}
