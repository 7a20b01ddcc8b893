//! Columns, values and conditions in SQL, such that both databases give the same answer.
//!
//! The functions whose names begin with `__` are those of `db::sqlite::functions`.

use supra_indexer_model::names::{qualified_list, quoted};
use supra_indexer_model::table::{Backend, ColumnType};

use super::{Condition, Reference, Relation, Sign, Test};
use crate::db::column::{ClientColumn, Kind};
use crate::db::select::Select;
use crate::value::{Cell, decimal};

/// What a subquery calls a referenced entity, which may be the queried table too.
const RELATED: &str = "__related";

/// A relation, under its name in one query.
#[derive(Clone, Copy)]
pub(super) struct Scope<'a> {
    pub relation: &'a Relation,
    pub backend: Backend,
    pub alias: &'a str,
}

/// Whether an index on `column` has its values in the order that clients get.
pub(super) fn has_index_order(column: &ClientColumn, backend: Backend) -> bool {
    match (backend, column.kind, column.stored_as) {
        (Backend::Postgres, Kind::Decimal, _) => true,
        (Backend::Postgres, _, ColumnType::Text) => column.has_byte_order,
        (Backend::Sqlite, Kind::Decimal, _) | (Backend::Sqlite, _, ColumnType::I128) => false,
        _ => true,
    }
}

/// The SQL that sorts the `value` of a `column` as clients expect: numbers by size, and text by bytes.
pub(super) fn in_order(value: &str, column: &ClientColumn, backend: Backend) -> String {
    match backend {
        _ if has_index_order(column, backend) => value.to_owned(),
        Backend::Postgres => format!("{value} COLLATE \"C\""),
        Backend::Sqlite => format!("__sort_key({value})"),
    }
}

/// The SQL that gives the `value` of a `column` in the type that is read.
pub(super) fn readable(value: &str, column: &ClientColumn) -> String {
    match column.kind {
        Kind::Decimal => format!("CAST({value} AS text)"),
        _ => value.to_owned(),
    }
}

impl<'a> Scope<'a> {
    pub fn new(relation: &'a Relation, backend: Backend) -> Self {
        Self { relation, backend, alias: &relation.name }
    }

    /// What follows `FROM`.
    pub fn source(self) -> String {
        format!("{} AS {}", self.relation.source, quoted(self.alias))
    }

    pub fn name(self, column: usize) -> String {
        qualified_list(self.alias, [&self.relation.columns[column].name])
    }

    /// The column, to sort by it or to compare it with [`Self::bind_in_order`].
    pub fn in_order(self, column: usize) -> String {
        in_order(&self.name(column), &self.relation.columns[column], self.backend)
    }

    /// The `function`, which is `min` or `max`, of a column.
    pub fn extreme(self, function: &str, column: usize) -> String {
        let extreme = format!("{function}({})", self.in_order(column));
        match self.has_sort_key(column) {
            true => format!("substr({extreme}, instr({extreme}, ' ') + 1)"),
            false => extreme,
        }
    }

    fn has_sort_key(self, column: usize) -> bool {
        self.backend == Backend::Sqlite
            && !has_index_order(&self.relation.columns[column], self.backend)
    }

    /// A column of numbers, in a form that SQLite's exact functions take.
    pub fn number_on_sqlite(self, column: usize) -> String {
        match self.relation.columns[column].stored_as {
            ColumnType::SortableI128 => format!("__decimal_of_sortable({})", self.name(column)),
            _ => self.name(column),
        }
    }

    /// Adds `value`, to compare it with `column` as that is stored.
    pub fn bind(self, select: &mut Select, column: usize, value: &Cell<'static>) {
        let column = &self.relation.columns[column];
        match (self.backend, column.kind, value) {
            (Backend::Postgres, Kind::Decimal, Cell::Text(text)) => {
                // A cursor may hold any text.
                let is_numeric = decimal::shortest(text).is_some()
                    || ["NaN", "Infinity", "-Infinity"].contains(&&**text);
                let value = if is_numeric { value.clone() } else { Cell::Null };
                select.bind_in("CAST(? AS numeric)", value)
            }
            _ => select.bind(value.clone().in_column(column.stored_as)),
        };
    }

    pub fn bind_in_order(self, select: &mut Select, column: usize, value: &Cell<'static>) {
        if self.has_sort_key(column) {
            select.bind_in("__sort_key(?)", value.clone());
        } else {
            self.bind(select, column, value);
        }
    }

    /// Adds ` AND condition` for each of `conditions`.
    pub fn require_all<'c>(
        self,
        select: &mut Select,
        conditions: impl IntoIterator<Item = &'c Condition>,
    ) {
        for condition in conditions {
            select.sql(" AND ");
            match condition {
                Condition::Column(column, test) => self.test(select, *column, test),
                Condition::Related(reference, condition) => {
                    self.related(select, &self.relation.references[*reference], condition);
                }
            }
        }
    }

    fn test(self, select: &mut Select, column: usize, test: &Test) {
        let name = self.name(column);
        match test {
            Test::Is(values) | Test::In(values) => self.is_any(select, column, values),
            Test::NotIn(values) => {
                select.sql(&format!("{name} IS NOT NULL AND NOT "));
                self.is_any(select, column, values);
            }
            Test::Compare(sign, value) => self.compare(select, column, *sign, value),
            Test::IsNull(is_null) => {
                select.sql(&name).sql(if *is_null { " IS NULL" } else { " IS NOT NULL" });
            }
            Test::Prefix(starts) => {
                let begins_with = |select: &mut Select, start: &String| {
                    self.compare(select, column, Sign::AtLeast, &Cell::Text(start.clone().into()));
                    if let Some(end) = first_text_past(start) {
                        self.compare(
                            select.sql(" AND "),
                            column,
                            Sign::Less,
                            &Cell::Text(end.into()),
                        );
                    }
                };
                select.sql("(").join(" OR ", starts, begins_with).sql(")");
            }
        }
    }

    pub fn compare(self, select: &mut Select, column: usize, sign: Sign, value: &Cell<'static>) {
        select.sql(&format!("{} {} ", self.in_order(column), sign.sql()));
        self.bind_in_order(select, column, value);
    }

    fn is_any(self, select: &mut Select, column: usize, values: &[Cell<'static>]) {
        let name = self.name(column);
        let bind = |select: &mut Select, value| self.bind(select, column, value);
        match (self.backend, values) {
            (_, []) => select.sql("false"),
            (Backend::Sqlite, [Cell::Json(_), ..]) => {
                // The same leaves at the same paths, whatever the order of keys.
                const LEAVES: &str = "SELECT json_group_array(json_array(fullkey, type, atom) \
                                      ORDER BY fullkey) FROM json_tree";
                let is_equal = |select: &mut Select, value: &Cell<'static>| {
                    select.bind_in(&format!("({LEAVES}({name})) = ({LEAVES}(?))"), value.clone());
                };
                select.sql("(").join(" OR ", values, is_equal).sql(")")
            }
            _ => select.sql(&format!("({name} IN (")).join(", ", values, bind).sql("))"),
        };
    }

    fn related(self, select: &mut Select, reference: &Reference, condition: &Condition) {
        let target = Scope { relation: &reference.target, backend: self.backend, alias: RELATED };
        select.sql(&format!("EXISTS (SELECT 1 FROM {} WHERE true", target.source()));
        for (&ours, &theirs) in reference.columns.iter().zip(&target.relation.key) {
            // On SQLite, an event and an entity hold an `i128` in different forms.
            let has_other_form = self.backend == Backend::Sqlite
                && self.relation.columns[ours].stored_as == ColumnType::I128;
            let (ours, theirs) = match has_other_form {
                true => {
                    (format!("__decimal({})", self.name(ours)), target.number_on_sqlite(theirs))
                }
                false => (self.name(ours), target.name(theirs)),
            };
            select.sql(&format!(" AND {theirs} = {ours}"));
        }
        target.require_all(select, [condition]);
        select.sql(")");
    }
}

/// The least text that is greater than all which begin with `start`, if there is one.
fn first_text_past(start: &str) -> Option<String> {
    let mut text = start.to_owned();
    loop {
        if let Some(next) = (text.pop()?..=char::MAX).nth(1) {
            text.push(next);
            return Some(text);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_end_of_a_prefix_passes_over_what_is_no_character() {
        let ends = ["ab", "a\u{d7ff}", "a\u{10ffff}", "\u{10ffff}", ""].map(first_text_past);
        let expected = [Some("ac"), Some("a\u{e000}"), Some("b"), None, None];
        assert_eq!(ends.each_ref().map(Option::as_deref), expected);
    }
}
