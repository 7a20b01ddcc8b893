//! A table of the catalog, prepared for clients' queries.

use std::sync::Arc;

use supra_indexer_model::hash_index;
use supra_indexer_model::names::quoted;
use supra_indexer_model::table::{Origin, Table};

use super::hashed::HashedColumn;
use crate::db::column::ClientColumn;

pub(super) struct Relation {
    pub table: Arc<Table>,
    pub columns: Vec<ClientColumn>,
    /// Where in a row the key is, by which rows are ordered and paged.
    pub key_positions: Vec<usize>,
    /// The order of a query that names none.
    pub is_newest_first: bool,
    /// The columns that need an index on their hash to give rows in key order, on Postgres.
    hashed_columns: Vec<HashedColumn>,
}

impl Relation {
    pub fn new(table: &Arc<Table>, is_newest_first: bool) -> Arc<Self> {
        let hashed =
            table.indexes.iter().filter_map(|index| hash_index::hashed_column(table, index));
        Arc::new(Self {
            table: Arc::clone(table),
            columns: ClientColumn::all_of(table),
            key_positions: table.key_positions(),
            is_newest_first,
            hashed_columns: hashed.map(|name| HashedColumn::new(table, name)).collect(),
        })
    }

    pub fn name(&self) -> &str {
        &self.table.name
    }

    /// What follows `FROM`. It goes by the table's name.
    pub fn source(&self) -> String {
        let name = quoted(self.name());
        match &self.table.origin {
            Origin::Event(_) | Origin::Entity(_) | Origin::Internal => name,
            Origin::Query(query) => format!("({query}) AS {name}"),
        }
    }

    pub fn key(&self) -> impl ExactSizeIterator<Item = &ClientColumn> {
        self.key_positions.iter().map(|&position| &self.columns[position])
    }

    pub fn first_key_column(&self) -> &ClientColumn {
        &self.columns[self.key_positions[0]]
    }

    pub fn hashed_column(&self, name: &str) -> Option<&HashedColumn> {
        self.hashed_columns.iter().find(|column| column.name == name)
    }

    /// Whether an index gives the rows with one value of `column` in key order.
    pub fn has_ordered_index(&self, column: &str) -> bool {
        let lacks_hash_index = self.hashed_column(column).is_some_and(HashedColumn::lacked_index);
        self.table.indexes.iter().any(|index| *index == [column]) && !lacks_hash_index
    }

    /// Whether `column` is part of any index.
    pub fn is_in_an_index(&self, column: &str) -> bool {
        self.table.indexes.iter().flatten().any(|name| name == column)
    }
}
