//! The kinds of index, and the names of indexes and keys.

use super::{Column, ColumnType, Table};
use crate::built_in::CHANGED_AT;
use crate::names::{MAX_SQL_NAME_BYTES, stable_hash};
use crate::shape::{Scalar, Shape};

/// Postgres refuses B-tree entries of about 2,700 bytes. The rest is room for the other columns.
pub const MAX_INDEXED_BYTES: usize = 2_000;

/// How an index copes with long values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IndexKind {
    /// A B-tree over values that are always short.
    Bounded,
    /// An index on one string of an event. On Postgres it is a radix tree, which holds any length, with a
    /// [`hash_index`](crate::hash_index) beside it.
    AnyString,
    /// A B-tree whose entries must stay within [`MAX_INDEXED_BYTES`].
    Limited,
}

impl Table {
    /// The SQL name of the primary key.
    pub fn key_name(&self) -> String {
        derived_name(&[&self.name], "pkey")
    }

    /// The SQL name of `index`.
    pub fn index_name(&self, index: &[String]) -> String {
        let mut parts = vec![self.name.as_str()];
        parts.extend(index.iter().map(String::as_str));
        derived_name(&parts, "idx")
    }

    /// Its own indexes, and for an entity the one on `block_height`, by which streams find its changes.
    pub fn all_indexes(&self) -> Vec<Vec<String>> {
        let mut all = self.indexes.clone();
        if self.entity().is_some() && !all.iter().any(|index| self.is_index_of_changes(index)) {
            all.push(vec![CHANGED_AT.name.to_owned()]);
        }
        all
    }

    /// Whether `index` is the one that every entity has.
    pub fn is_index_of_changes(&self, index: &[String]) -> bool {
        self.entity().is_some() && index == [CHANGED_AT.name]
    }

    /// How `index` copes with long values.
    pub fn index_kind(&self, index: &[String]) -> IndexKind {
        let mut columns = index.iter().filter_map(|name| self.column(name));
        let Some(unbounded) = columns.find(|column| column.is_unbounded()) else {
            return IndexKind::Bounded;
        };
        match unbounded.shape.required() {
            Shape::Scalar(Scalar::String) if index.len() == 1 && !unbounded.is_sortable => {
                IndexKind::AnyString
            }
            _ => IndexKind::Limited,
        }
    }

    /// The columns that share [`MAX_INDEXED_BYTES`], for the key and for each index that a row can
    /// overflow. An index holds the key's fields too.
    pub fn limited_indexes(&self) -> Vec<Vec<String>> {
        let mut limited = Vec::new();
        for index in [&self.key].into_iter().chain(&self.indexes) {
            let is_also_held =
                |name: &&String| self.field_in(name).is_some() && !index.contains(name);
            let rest_of_key = self.key.iter().filter(is_also_held);
            let columns: Vec<_> = index.iter().chain(rest_of_key).cloned().collect();
            if self.index_kind(&columns) == IndexKind::Limited {
                limited.push(columns);
            }
        }
        limited
    }

    /// The indexes that hold a column of any length which the key does not.
    pub fn indexes_that_limit_values(&self) -> impl Iterator<Item = &Vec<String>> {
        let is_long_value = |name: &String| {
            !self.key.contains(name) && self.column(name).is_some_and(Column::is_unbounded)
        };
        self.indexes.iter().filter(move |index| index.iter().any(is_long_value))
    }
}

impl Column {
    /// Whether its values can be of any length. Built-in text, such as a hash, is always short.
    fn is_unbounded(&self) -> bool {
        if self.is_built_in() {
            self.shape.column_type() == ColumnType::Json
        } else {
            self.shape.is_unbounded()
        }
    }
}

/// Whether `name` has the form of those that [`Table::index_name`] gives.
pub fn is_derived_index_name(name: &str) -> bool {
    let hash = name.rsplit_once("_idx_").map(|(_, hash)| hash);
    hash.is_some_and(|hash| hash.len() == 8 && hash.bytes().all(|byte| byte.is_ascii_hexdigit()))
}

/// An SQL name made of `parts`, `kind` and a hash.
///
/// The hash keeps `a_b(c)` apart from `a(b_c)`, and long names apart once they are cut.
pub fn derived_name(parts: &[&str], kind: &str) -> String {
    let suffix = format!("_{kind}_{:08x}", stable_hash(&parts.join(",")) as u32);
    let mut stem = parts.join("_");
    stem.truncate(stem.floor_char_boundary(MAX_SQL_NAME_BYTES - suffix.len()));
    stem + &suffix
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn derived_names_fit_postgres_and_stay_apart() {
        let long = "t".repeat(MAX_SQL_NAME_BYTES);
        let names = [[&*long, "a"], [&*long, "b"], ["a_b", "c"], ["a", "b_c"]]
            .map(|parts| derived_name(&parts, "idx"));
        assert!(names.iter().all(|name| name.len() <= MAX_SQL_NAME_BYTES));
        assert_eq!(BTreeSet::from(names).len(), 4);
    }
}
