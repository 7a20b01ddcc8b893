//! Which index serves a query, and what to tell the program's author if none does.

use supra_indexer_model::names::{printable, quoted, quoted_list};
use supra_indexer_model::table::{Backend, Origin};

use super::hashed::HashedColumn;
use super::order::Term;
use super::relation::Index;
use super::sql::has_index_order;
use super::{Condition, Relation, RelationKind, Test};
use crate::db::column::Kind;

/// What an index has to serve. A column is *fixed* if a filter leaves it one value.
#[derive(Clone, Copy)]
pub(super) struct Demand<'a> {
    pub relation: &'a Relation,
    pub filters: &'a [Condition],
    pub order: &'a [Term],
    pub backend: Backend,
}

impl<'a> Demand<'a> {
    /// An index that gives just the rows of a page, in their order.
    pub fn exact_index(self) -> Option<&'a Index> {
        self.relation.indexes.iter().find(|index| self.is_served_by(index))
    }

    /// The index with the most fixed columns at its start, if any has one.
    pub fn narrowest_index(self) -> Option<&'a Index> {
        let usable = self.relation.indexes.iter().filter(|index| !self.fixed(index).is_empty());
        usable.max_by_key(|index| self.fixed(index).len())
    }

    /// The fixed columns at the start of `index`.
    pub fn fixed(self, index: &Index) -> &[usize] {
        let count = index.columns.iter().take_while(|&&column| self.is_fixed(column)).count();
        &index.columns[..count]
    }

    fn tests(self, column: usize) -> impl Iterator<Item = &'a Test> {
        self.filters.iter().filter_map(move |filter| match filter {
            Condition::Column(tested, test) if *tested == column => Some(test),
            _ => None,
        })
    }

    fn is_fixed(self, column: usize) -> bool {
        self.tests(column)
            .any(|test| matches!(test, Test::Is(_) | Test::IsParents(_) | Test::IsNull(true)))
    }

    fn is_ordered(self, column: usize) -> bool {
        has_index_order(&self.relation.columns[column], self.backend)
    }

    /// The terms of the order that are left to sort by.
    fn free_terms(self) -> impl Iterator<Item = &'a Term> {
        self.order.iter().filter(move |term| !self.is_fixed(term.column))
    }

    fn is_served_by(self, index: &Index) -> bool {
        let fixed = self.fixed(index);
        let rest = &index.columns[fixed.len()..];
        if rest.is_empty() {
            return true;
        }
        let lacks_hash = index.hashed.as_deref().is_some_and(HashedColumn::lacked_index);
        let terms = Vec::from_iter(self.free_terms());
        let is_next = |(term, column): (&&Term, &usize)| {
            term.column == *column
                && term.is_descending == terms[0].is_descending
                && self.is_ordered(*column)
        };
        let is_bound = |filter: &Condition| match filter {
            Condition::Column(column, _) if fixed.contains(column) => true,
            Condition::Column(column, Test::Compare(..) | Test::IsNull(_) | Test::Prefix(_)) => {
                *column == rest[0]
            }
            _ => false,
        };
        !lacks_hash && terms.iter().zip(rest).all(is_next) && self.filters.iter().all(is_bound)
    }

    /// Whether a filter on the first column of `index` spares the query from reading the whole table.
    fn is_narrowed_by(self, index: &Index) -> bool {
        let first = index.columns[0];
        self.tests(first).any(|test| match test {
            Test::Is(_) | Test::IsParents(_) | Test::In(_) | Test::IsNull(_) => true,
            Test::Compare(..) | Test::Prefix(_) => self.is_ordered(first),
            Test::NotIn(_) => false,
        })
    }

    /// The first column that is left to sort by, unless the order is that of the key.
    fn sorted_column(self) -> Option<usize> {
        let is_key_order = self.order.iter().zip(&self.relation.key).all(|(a, b)| a.column == *b);
        self.free_terms().next().filter(|_| !is_key_order).map(|term| term.column)
    }

    /// A line for the log, if no index serves the query's sort, or any of its filters.
    pub fn advice(self) -> Option<String> {
        let Relation { name, kind, columns, indexes, .. } = self.relation;
        let has_indexes = !indexes.is_empty() && *kind != RelationKind::Internal;
        let is_narrowed = indexes.iter().any(|index| self.is_narrowed_by(index));
        if !has_indexes
            || self.exact_index().is_some()
            || (is_narrowed && self.sorted_column().is_none())
        {
            return None;
        }
        let (purpose, wanted) = self.wanted_index()?;
        let names = Vec::from_iter(self.relation.columns_at(&wanted).map(|column| &*column.name));
        let is_usable = |&column: &usize| {
            let is_listed =
                self.tests(column).any(|test| matches!(test, Test::In(_))) && purpose == "filter";
            let is_fixed = self.is_fixed(column);
            columns[column].kind != Kind::Json && (is_fixed || self.is_ordered(column) || is_listed)
        };
        let remedy = match wanted.iter().all(is_usable) {
            true => self.how_to_add(&names),
            false => "none can on this kind of column, so filter on an indexed one too".to_owned(),
        };
        let names = printable(&names.join("`, `"));
        Some(format!("no index of `{name}` serves a {purpose} on `{names}`; {remedy}"))
    }

    /// The fixed columns, and then those to sort by or else one with another filter.
    fn wanted_index(self) -> Option<(&'static str, Vec<usize>)> {
        let (mut wanted, others): (Vec<_>, Vec<_>) = (self.relation.visible())
            .filter(|&column| self.tests(column).any(|test| !matches!(test, Test::NotIn(_))))
            .partition(|&column| self.is_fixed(column));
        let sorted = self.sorted_column();
        let purpose = match (sorted, wanted.is_empty()) {
            (None, _) => "filter",
            (Some(_), true) => "sort",
            (Some(_), false) => "filter and sort",
        };
        wanted.extend(sorted.or(others.first().copied()));
        let exists = self.relation.indexes.iter().any(|index| {
            index.columns.starts_with(&wanted) && wanted.iter().all(|&at| self.is_ordered(at))
        });
        (!wanted.is_empty() && !exists).then_some((purpose, wanted))
    }

    fn how_to_add(self, columns: &[&str]) -> String {
        let origin = self.relation.table.as_ref().map(|table| &table.origin);
        let (attribute, rust_struct) = match (origin, self.relation.kind) {
            (Some(Origin::Event(event)), _) => {
                (event.chain.name().to_lowercase(), &event.rust_struct)
            }
            (Some(Origin::Entity(entity)), RelationKind::Rollup) => {
                ("rollup".to_owned(), &entity.rust_struct)
            }
            (Some(Origin::Entity(entity)), _) => ("entity".to_owned(), &entity.rust_struct),
            _ => {
                let (table, columns) = (quoted(&self.relation.name), quoted_list(columns));
                return printable(&format!("create an index on {table} ({columns})"));
            }
        };
        format!("add `#[{attribute}(index({}))]` to `{rust_struct}`", columns.join(", "))
    }
}
