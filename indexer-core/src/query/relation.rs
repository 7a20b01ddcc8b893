//! A table or a view, prepared for queries.

use std::ops::Range;
use std::sync::Arc;

use serde::Serialize;
use supra_indexer_model::hash_index;
use supra_indexer_model::names::{excerpt, quoted, suggest};
use supra_indexer_model::table::{self, Origin, Table};

use super::hashed::HashedColumn;
use super::{Condition, JsonWriter, Link, QueryError};
use crate::db::catalog::{Catalog, EntityTable};
use crate::db::column::{ClientColumn, read_values};
use crate::value::Cell;

#[derive(Clone)]
pub(crate) struct Relation {
    pub name: String,
    pub kind: RelationKind,
    /// The definition, unless the columns were read from the database.
    pub table: Option<Arc<Table>>,
    /// The SQL after `FROM`: a quoted name, or a query in brackets.
    pub(super) source: String,
    pub columns: Vec<ClientColumn>,
    /// How many of the first columns clients see. Any other only orders the rows.
    pub(super) visible_count: usize,
    /// The columns that identify a row.
    pub key: Vec<usize>,
    /// The key's comes first, if the key is stored.
    pub(super) indexes: Vec<Index>,
    pub references: Vec<Reference>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum RelationKind {
    Event,
    Entity,
    Rollup,
    /// A table of the user's own.
    Table,
    View,
    /// A table of the library's own.
    Internal,
}

#[derive(Clone)]
pub(super) struct Index {
    /// Its own columns, and then the rest of the key.
    pub columns: Vec<usize>,
    /// Set if it takes a second index to give the rows of one value in order, on Postgres.
    pub hashed: Option<Arc<HashedColumn>>,
}

/// Columns that hold the key of an entity.
#[derive(Clone)]
pub(crate) struct Reference {
    /// What a filter calls it.
    pub name: String,
    /// Its target is the entity, without that one's own references.
    pub link: Link,
}

impl Relation {
    pub fn of(table: &Arc<Table>, kind: RelationKind) -> Self {
        let name = quoted(&table.name);
        let mut this = Self {
            name: table.name.clone(),
            kind,
            table: Some(Arc::clone(table)),
            source: match &table.origin {
                Origin::Event(_) | Origin::Entity(_) | Origin::Internal => name,
                Origin::Query(query) => format!("({query})"),
            },
            columns: ClientColumn::all_of(table),
            visible_count: table.columns.len(),
            key: table.key_positions(),
            indexes: Vec::new(),
            references: Vec::new(),
        };
        // Clients' cursors on the library's own tables are in the order in which those keep their keys.
        if kind == RelationKind::Internal {
            this.key.iter().for_each(|&column| this.columns[column].has_byte_order = true);
        }
        this.add_index(&table.key, None);
        for index in table.all_indexes() {
            let hashed = hash_index::hashed_column(table, &index);
            this.add_index(&index, hashed.map(|column| HashedColumn::new(table, column)));
        }
        this
    }

    /// A collected table of `catalog`, with its references.
    pub fn of_collected(table: &Arc<Table>, catalog: &Catalog) -> Self {
        Self::of(table, RelationKind::Event).with_references(catalog)
    }

    /// An entity of `catalog`, with its references.
    pub fn of_entity(entity: &EntityTable, catalog: &Catalog) -> Self {
        Self::of_entity_alone(entity).with_references(catalog)
    }

    fn of_entity_alone(EntityTable { table, formulas, .. }: &EntityTable) -> Self {
        let kind = if formulas.is_empty() { RelationKind::Entity } else { RelationKind::Rollup };
        Self::of(table, kind)
    }

    /// A result of a query, which has no source of its own.
    pub(super) fn of_result(columns: Vec<ClientColumn>) -> Self {
        Self {
            name: String::new(),
            kind: RelationKind::View,
            table: None,
            source: String::new(),
            visible_count: columns.len(),
            columns,
            key: Vec::new(),
            indexes: Vec::new(),
            references: Vec::new(),
        }
    }

    /// Adds those references of its definition whose entity `catalog` has.
    fn with_references(mut self, catalog: &Catalog) -> Self {
        let all = self.table.as_ref().map_or(&[][..], |table| &table.references);
        let resolve = |table::Reference { table, columns }: &table::Reference| {
            let is_only_one = all.iter().filter(|other| other.table == *table).count() == 1;
            let name = match is_only_one {
                true => table.clone(),
                false => format!("{table}_by_{}", columns.join("_")),
            };
            let entity = catalog.entities.iter().find(|entity| entity.table.name == *table)?;
            let target = Arc::new(Self::of_entity_alone(entity));
            let columns = self.positions_of(columns).into_iter().zip(target.key.clone()).collect();
            Some(Reference { name, link: Link { target, columns } })
        };
        self.references = all.iter().filter_map(resolve).collect();
        self
    }

    pub(super) fn add_index(&mut self, names: &[String], hashed: Option<HashedColumn>) {
        let mut columns = self.positions_of(names);
        let rest_of_key = self.key.iter().filter(|column| !columns.contains(column));
        columns.extend(Vec::from_iter(rest_of_key));
        self.indexes.push(Index { columns, hashed: hashed.map(Arc::new) });
    }

    /// The cells of `row` that are its key.
    pub fn key_of<'a>(&self, row: &[Cell<'a>]) -> Vec<Cell<'a>> {
        self.key.iter().map(|&column| row[column].clone()).collect()
    }

    /// Whether `condition` is on a column of the key, and so holds of a row always or never.
    pub fn is_on_key(&self, condition: &Condition) -> bool {
        condition.column().is_some_and(|column| self.key.contains(&column))
    }

    /// The positions of the columns that clients see.
    pub fn visible(&self) -> Range<usize> {
        0..self.visible_count
    }

    pub fn visible_columns(&self) -> &[ClientColumn] {
        &self.columns[self.visible()]
    }

    pub fn columns_at<'a>(
        &'a self,
        positions: &'a [usize],
    ) -> impl ExactSizeIterator<Item = &'a ClientColumn> {
        positions.iter().map(|&position| &self.columns[position])
    }

    pub fn position_of(&self, name: &str) -> Option<usize> {
        position_of(self.visible_columns(), name)
    }

    pub(super) fn positions_of(&self, names: &[String]) -> Vec<usize> {
        names.iter().filter_map(|name| self.position_of(name)).collect()
    }

    /// The position of the column that a client calls `name`.
    pub fn find_column(&self, name: &str) -> Result<usize, QueryError> {
        self.position_of(name).ok_or_else(|| {
            let help = suggest(name, self.visible_columns().iter().map(|column| &*column.name));
            QueryError(format!("`{}` has no column `{}`; {help}", self.name, excerpt(name)))
        })
    }

    /// A row that has `key`, as a removal records it, and NULL in all other columns.
    pub fn row_with_key(&self, key: &str) -> Option<Vec<Cell<'static>>> {
        let values = read_values(self.columns_at(&self.key), key)?;
        let mut cells = vec![Cell::Null; self.columns.len()];
        for (&column, value) in self.key.iter().zip(values) {
            cells[column] = value;
        }
        Some(cells)
    }

    /// The given columns of a row, as a JSON object.
    pub fn row_json(&self, positions: &[usize], cells: &[Cell<'_>]) -> String {
        JsonWriter::new(&self.columns, positions.iter().copied()).write(cells)
    }
}

/// The position of the column called `name`, or else of one so called in another letter case.
pub(super) fn position_of(columns: &[ClientColumn], name: &str) -> Option<usize> {
    let exact = columns.iter().position(|column| column.name == name);
    exact.or_else(|| columns.iter().position(|column| column.name.eq_ignore_ascii_case(name)))
}
