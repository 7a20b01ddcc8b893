//! A sink as the program or its flags have registered it, and its consumer for each table.

use std::sync::Arc;
use std::time::Duration;

use supra_indexer_model::names::excerpt;

use super::Sink;
use super::caller::Caller;
use super::selection::Selection;
use super::table_sink::TableSink;
use crate::cursor::Consumer;
use crate::db::catalog::Catalog;
use crate::query::QueryError;
use crate::{Error, OnRefusal, SinkOptions, SinkStart};

/// A batch is held in memory, and has at most 8 MiB of rows in any case.
const MAX_BATCH_ROWS: usize = 100_000;

/// A kind of sink, which has its own loop.
pub(super) trait Destination: Send + Sync {
    /// Fails if it cannot take these rows.
    fn check(&self, _selection: &Selection) -> Result<(), QueryError> {
        Ok(())
    }

    fn consumer(self: Arc<Self>, sink: TableSink) -> Arc<dyn Consumer>;
}

#[derive(Clone)]
pub(crate) struct SinkSpec {
    pub name: String,
    pub(super) options: SinkOptions,
    /// Where it begins if its options do not say.
    pub(super) default_start: SinkStart,
    /// Stands for the address of its receiver. A sink that is disabled goes on once this changes.
    pub(super) receiver: u64,
    /// See [`SinkState`](crate::db::checkpoints::SinkState) for these two.
    pub(super) repeats_only_changes: bool,
    pub(super) is_archive: bool,
    destination: Arc<dyn Destination>,
    /// Empty until [`Self::select_tables`].
    selections: Vec<Arc<Selection>>,
}

impl SinkSpec {
    pub fn of<S: Sink>(sink: S) -> Self {
        let options = sink.options();
        let caller = Caller::new(sink, options.timeout);
        Self::new(S::NAME, options, Arc::new(caller))
    }

    pub(super) fn new(
        default_name: &str,
        options: SinkOptions,
        destination: Arc<dyn Destination>,
    ) -> Self {
        Self {
            name: options.name.as_deref().unwrap_or(default_name).to_owned(),
            options,
            default_start: SinkStart::Earliest,
            receiver: 0,
            repeats_only_changes: false,
            is_archive: false,
            destination,
            selections: Vec::new(),
        }
    }

    pub fn sets_rows_aside(&self) -> bool {
        self.options.on_refusal == Some(OnRefusal::SetAside)
    }

    /// Checks its options, and finds its tables in `catalog`, which is that of the whole program.
    pub fn select_tables(&mut self, catalog: &Catalog) -> Result<(), Error> {
        let name = &self.name;
        let SinkOptions { tables, batch_rows, timeout, .. } = &self.options;
        if let Some(rows) = batch_rows.filter(|rows| !(1..=MAX_BATCH_ROWS).contains(rows)) {
            let problem = format!("a batch of the sink `{name}` cannot have {rows} rows");
            return Err(Error::usage(problem, format!("give from 1 to {MAX_BATCH_ROWS}")));
        }
        if *timeout == Some(Duration::ZERO) {
            let problem = format!("the time-out of the sink `{name}` cannot be zero");
            return Err(Error::usage(problem, "give a longer one, or leave it out"));
        }
        let select = |texts: &[String]| {
            let selections = Selection::parse_all(texts, catalog)?;
            selections.iter().try_for_each(|selection| self.destination.check(selection))?;
            Ok(selections)
        };
        let selections = select(tables).map_err(|QueryError(reason)| {
            let wrong = tables.iter().find(|text| select(std::slice::from_ref(text)).is_err());
            let wrong = excerpt(wrong.map_or("", String::as_str));
            Error::usage(format!("the sink `{name}` cannot take `{wrong}`"), reason)
        })?;
        self.selections = selections.into_iter().map(Arc::new).collect();
        Ok(())
    }

    /// One for each of its tables that `catalog` has, which may be that of a part of the program.
    pub fn consumers(&self, catalog: &Catalog) -> Vec<Arc<dyn Consumer>> {
        let entities = catalog.entities.iter().map(|entity| &entity.table);
        let tables = Vec::from_iter(catalog.collected_tables().chain(entities));
        let is_in_catalog = |selection: &&Arc<Selection>| {
            tables.iter().any(|table| table.name == selection.table.name)
        };
        let consumer =
            |selection| Arc::clone(&self.destination).consumer(TableSink::new(self, selection));
        self.selections.iter().filter(is_in_catalog).map(consumer).collect()
    }
}
