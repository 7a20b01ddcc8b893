//! The tables of a sink, and the rows of each that its filters let through.

use std::sync::Arc;

use supra_indexer_model::names::{excerpt, suggest};
use supra_indexer_model::table::Table;

use crate::db::catalog::Catalog;
use crate::query::parse::Parameters;
use crate::query::{Condition, QueryError, Relation};
use crate::value::Cell;

/// What a sink gets of one table.
#[derive(Clone)]
pub(super) struct Selection {
    pub table: Arc<Table>,
    pub relation: Relation,
    /// The reducer or the lookup that writes the table. A collected table has none.
    pub writer: Option<String>,
    /// A row is delivered if it meets all conditions of any of these.
    filters: Vec<Vec<Condition>>,
}

impl Selection {
    /// Reads what [`SinkOptions::table`](crate::SinkOptions::table) was given. None stands for all collected tables.
    pub fn parse_all(texts: &[String], catalog: &Catalog) -> Result<Vec<Self>, QueryError> {
        let mut all = Self::of_catalog(catalog);
        if texts.is_empty() {
            let collected = all.iter_mut().filter(|selection| selection.writer.is_none());
            collected.for_each(|selection| selection.filters.push(Vec::new()));
        }
        for text in texts {
            let (names, query) = split(text);
            for name in names {
                let is_named = |selection: &Self| selection.table.name.eq_ignore_ascii_case(name);
                let Some(position) = all.iter().position(is_named) else {
                    let help = suggest(name, all.iter().map(|selection| &*selection.table.name));
                    return Err(QueryError(format!(
                        "there is no table `{}`; {help}",
                        excerpt(name)
                    )));
                };
                all[position].add_filter(query)?;
            }
        }
        all.retain(|selection| !selection.filters.is_empty());
        Ok(all)
    }

    /// Each table that a sink can have, with no row selected.
    fn of_catalog(catalog: &Catalog) -> Vec<Self> {
        let of_table = |table: &Arc<Table>, relation, writer| Self {
            table: Arc::clone(table),
            relation,
            writer,
            filters: Vec::new(),
        };
        let collected = catalog
            .collected_tables()
            .map(|table| of_table(table, Relation::of_collected(table, catalog), None));
        let entities = catalog.entities.iter().map(|entity| {
            let writer = Some(entity.writer.clone());
            of_table(&entity.table, Relation::of_entity(entity, catalog), writer)
        });
        collected.chain(entities).collect()
    }

    fn add_filter(&mut self, query: Option<&str>) -> Result<(), QueryError> {
        let conditions = Parameters::new(query).into_filters(&self.relation)?;
        if conditions.iter().any(|condition| condition.column().is_none()) {
            let problem = "a sink cannot filter on another table, whose changes it does not follow";
            return Err(QueryError(problem.to_owned()));
        }
        self.filters.push(conditions);
        Ok(())
    }

    pub fn has_filters(&self) -> bool {
        self.filters.iter().any(|conditions| !conditions.is_empty())
    }

    pub fn includes(&self, row: &[Cell<'_>]) -> bool {
        self.filters
            .iter()
            .any(|conditions| conditions.iter().all(|condition| condition.matches(row)))
    }

    /// Whether a row with the key that `row` has may have been included.
    pub fn includes_key(&self, row: &[Cell<'_>]) -> bool {
        let allows_key =
            |condition: &Condition| !self.relation.is_on_key(condition) || condition.matches(row);
        self.filters.iter().any(|conditions| conditions.iter().all(allows_key))
    }
}

/// The tables and the query of `text`. It may have been copied from a URL of the API.
pub(super) fn split(text: &str) -> (impl Iterator<Item = &str>, Option<&str>) {
    let text = text.trim();
    let (path, query) =
        text.split_once('?').map_or((text, None), |(path, query)| (path, Some(query)));
    let names = path.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
    (names.split(',').map(str::trim), query)
}
