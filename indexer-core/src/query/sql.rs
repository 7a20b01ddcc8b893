//! Columns and values in SQL, such that both databases give the same answer.
//!
//! The functions whose names begin with `__` are those of `db::sqlite`.

use supra_indexer_model::names::{qualified_list, quoted};
use supra_indexer_model::table::{Backend, ColumnType};

use super::{Link, Relation};
use crate::db::column::{ClientColumn, Kind};
use crate::db::select::Select;
use crate::value::{Cell, decimal};

/// What a statement calls its list of [parents](super::row_set::Parents). Each has its number, and then its key.
pub(super) const PARENT: &str = "__parent";

/// A relation, under its name in one query.
#[derive(Clone, Copy)]
pub(super) struct Scope<'a> {
    pub relation: &'a Relation,
    pub backend: Backend,
    pub alias: &'a str,
    /// How many subqueries it lies within.
    depth: usize,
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

/// The value at `position` in the key of the parent. Both databases number the columns of `VALUES` from 1.
pub(super) fn of_parent(position: usize) -> String {
    format!("{PARENT}.column{}", position + 2)
}

impl<'a> Scope<'a> {
    pub fn new(relation: &'a Relation, backend: Backend) -> Self {
        Self { relation, backend, alias: &relation.name, depth: 0 }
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

    /// What a subquery of this scope calls the table that it reads, which may be this one too.
    pub fn alias_within(self) -> String {
        format!("__related_{}", self.depth + 1)
    }

    /// The scope of a subquery on `relation`.
    pub fn within<'b>(self, relation: &'b Relation, alias: &'b str) -> Scope<'b> {
        Scope { relation, backend: self.backend, alias, depth: self.depth + 1 }
    }

    /// What follows `FROM` in a subquery on the rows of `target` that `link` leads to.
    pub fn linked_source(self, link: &Link, target: Scope<'_>) -> String {
        let equalities =
            link.columns.iter().map(|&(ours, theirs)| self.equality(ours, target, theirs));
        format!("{} WHERE {}", target.source(), Vec::from_iter(equalities).join(" AND "))
    }

    /// That our column equals that of `target`, in a form that an index of `target` serves.
    fn equality(self, ours: usize, target: Scope<'_>, theirs: usize) -> String {
        let (our_column, their_column) =
            (&self.relation.columns[ours], &target.relation.columns[theirs]);
        match self.backend {
            // An event and an entity hold an `i128` in different forms.
            Backend::Sqlite if our_column.stored_as != their_column.stored_as => {
                let (ours, theirs) = (self.number_on_sqlite(ours), target.number_on_sqlite(theirs));
                format!("__decimal({theirs}) = __decimal({ours})")
            }
            // The collation of an entity's key would win, and an event's index has the default one.
            Backend::Postgres if our_column.kind.is_text() && !their_column.has_byte_order => {
                format!(r#"{} = {} COLLATE "default""#, target.name(theirs), self.name(ours))
            }
            _ => format!("{} = {}", target.name(theirs), self.name(ours)),
        }
    }
}
