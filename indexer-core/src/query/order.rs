//! The order of a query's rows, and the condition for those that come after a given one.

use super::sql::Scope;
use super::{Relation, Sign};
use crate::db::select::Select;
use crate::value::Cell;

/// It has the whole key among its columns, so no two rows are equal in it.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Order {
    pub(super) terms: Vec<Term>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Term {
    pub column: usize,
    pub is_descending: bool,
    pub nulls: Nulls,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Nulls {
    First,
    Last,
}

impl Term {
    /// Nulls come last in either direction.
    pub fn new(column: usize, is_descending: bool) -> Self {
        Self { column, is_descending, nulls: Nulls::Last }
    }

    fn reversed(&self) -> Self {
        let nulls = match self.nulls {
            Nulls::First => Nulls::Last,
            Nulls::Last => Nulls::First,
        };
        Self { column: self.column, is_descending: !self.is_descending, nulls }
    }
}

impl Order {
    pub fn by_key(relation: &Relation, is_descending: bool) -> Self {
        Self::by(relation, &relation.key, is_descending)
    }

    /// By `columns`, and then by the key, all in one direction.
    pub fn by(relation: &Relation, columns: &[usize], is_descending: bool) -> Self {
        Self::new(
            relation,
            columns.iter().map(|&column| Term::new(column, is_descending)).collect(),
        )
    }

    /// The key follows `terms` in the direction of the last, as it does in an index.
    pub(super) fn new(relation: &Relation, mut terms: Vec<Term>) -> Self {
        let is_descending = terms.last().is_some_and(|last| last.is_descending);
        for &column in &relation.key {
            if terms.iter().all(|term| term.column != column) {
                terms.push(Term::new(column, is_descending));
            }
        }
        Self { terms }
    }

    pub fn reversed(&self) -> Self {
        Self { terms: self.terms.iter().map(Term::reversed).collect() }
    }

    pub fn columns(&self) -> Vec<usize> {
        self.terms.iter().map(|term| term.column).collect()
    }

    /// The *place* of `row` in this order: its value for each term.
    pub fn place_of(&self, row: &[Cell<'static>]) -> Vec<Cell<'static>> {
        self.terms.iter().map(|term| row[term.column].clone()).collect()
    }
}

/// A term as one statement has it.
#[derive(Clone, Copy)]
pub(super) struct SqlTerm {
    pub term: Term,
    /// Absent if the statement gives no null in this column, or nothing else.
    pub nulls: Option<Nulls>,
}

impl SqlTerm {
    /// Its text in `ORDER BY`, where `value` is what it sorts.
    pub fn sql(self, value: &str) -> String {
        let direction = if self.term.is_descending { " DESC" } else { "" };
        let nulls = match self.nulls {
            Some(Nulls::First) => " NULLS FIRST",
            Some(Nulls::Last) => " NULLS LAST",
            None => "",
        };
        format!("{value}{direction}{nulls}")
    }
}

/// Adds the condition that a row comes after `place`, which has a value for each of the first terms.
///
/// Terms of one direction are compared as one row, and a bound comes before any `OR`. An index can
/// then start at the place.
pub(super) fn require_after(
    select: &mut Select,
    scope: Scope<'_>,
    place: &[(SqlTerm, &Cell<'static>)],
) {
    let Some(&(first, value)) = place.first() else {
        select.sql("false");
        return;
    };
    let name = scope.name(first.term.column);
    if matches!(value, Cell::Null) {
        select.sql(&match first.nulls {
            Some(Nulls::First) => format!("({name} IS NOT NULL OR "),
            _ => format!("({name} IS NULL AND "),
        });
        require_after(select, scope, &place[1..]);
        select.sql(")");
        return;
    }

    let is_like_first = |(next, _): &&(SqlTerm, _)| {
        next.nulls.is_none() && next.term.is_descending == first.term.is_descending
    };
    let (alike, rest) = place.split_at(1 + place[1..].iter().take_while(is_like_first).count());
    let (past, from) = match first.term.is_descending {
        true => (Sign::Less, Sign::AtMost),
        false => (Sign::Greater, Sign::AtLeast),
    };
    select.sql("(");
    if rest.is_empty() {
        compare_row(select, scope, alike, past);
    } else {
        compare_row(select, scope, alike, from);
        compare_row(select.sql(" AND ("), scope, alike, past);
        require_after(select.sql(" OR "), scope, rest);
        select.sql(")");
    }
    if first.nulls == Some(Nulls::Last) {
        select.sql(&format!(" OR {name} IS NULL"));
    }
    select.sql(")");
}

fn compare_row(
    select: &mut Select,
    scope: Scope<'_>,
    place: &[(SqlTerm, &Cell<'static>)],
    sign: Sign,
) {
    let columns = Vec::from_iter(place.iter().map(|(sort, _)| scope.in_order(sort.term.column)));
    select.sql(&format!("({}) {} (", columns.join(", "), sign.sql()));
    select.join(", ", place, |select, (sort, value)| {
        scope.bind_in_order(select, sort.term.column, value);
    });
    select.sql(")");
}
