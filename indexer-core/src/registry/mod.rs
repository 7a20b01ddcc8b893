//! What a program has registered, checked and narrowed to what a run needs.

mod checks;

use std::sync::Arc;

use supra_indexer_model::names::{excerpt, suggest};

use crate::collector_spec::CollectorSpec;
use crate::config::DatabaseSettings;
use crate::cursor::Consumer;
use crate::db::catalog::{Catalog, CollectedTable, EntityTable};
use crate::db::internal_tables::{self, InternalTables};
use crate::db::removals;
use crate::db::schema::Schema;
use crate::projection::ProjectionSpec;
use crate::sink::{AnySink, Publisher};
use crate::{Chain, Error, Migrations, chains};

#[derive(Clone, Default)]
pub(crate) struct Registry {
    pub migrations: Migrations,
    pub collectors: Vec<Arc<CollectorSpec>>,
    pub projections: Vec<Arc<ProjectionSpec>>,
    pub sinks: Vec<Arc<dyn AnySink>>,
}

impl Registry {
    /// Adds the collectors that only a projection asks for and those of the `programs` whose
    /// transactions are stored, and refuses what does not fit together.
    pub fn complete(mut self, programs: &[String]) -> Result<Self, Error> {
        self.check_spelling_of_names()?;
        for input in self.projections.iter().flat_map(|projection| projection.collector_specs()) {
            let is_input =
                |known: &Arc<CollectorSpec>| known.name == input.name && known.table.is_some();
            if !self.collectors.iter().any(is_input) {
                self.collectors.push(Arc::new(input));
            }
        }
        if !programs.is_empty() {
            let chain = self.collectors.first().map(|first| first.chain);
            let added = chains::program_collectors(chain, programs)?;
            self.collectors.extend(added.into_iter().map(Arc::new));
        }
        self.check_consistency()?;
        Ok(self)
    }

    /// The collectors that `names` lists, or all if it is empty. `option_name` is where they are from.
    pub fn select(
        &self,
        names: &[String],
        option_name: &str,
    ) -> Result<Vec<Arc<CollectorSpec>>, Error> {
        let is_called = |collector: &CollectorSpec, name: &str| {
            let path =
                collector.subscription.as_written().split('<').next().unwrap_or_default().trim();
            let on_chain = path.rsplit("::").next().unwrap_or_default();
            [collector.name, on_chain, path]
                .iter()
                .any(|known| known.eq_ignore_ascii_case(name.trim()))
        };
        let all = || self.collectors.iter();
        if let Some(unknown) = names.iter().find(|name| !all().any(|c| is_called(c, name))) {
            let problem = format!(
                "`{option_name}` names `{}`, which this program does not index",
                excerpt(unknown)
            );
            return Err(Error::usage(
                problem,
                suggest(unknown, all().map(|collector| collector.name)),
            ));
        }
        let is_selected = |collector: &&Arc<CollectorSpec>| {
            names.is_empty() || names.iter().any(|name| is_called(collector, name))
        };
        Ok(all().filter(is_selected).cloned().collect())
    }

    /// All that reads stored rows: the projections, and each sink once for each derived table.
    pub fn consumers(&self) -> Vec<Arc<dyn Consumer>> {
        let mut consumers: Vec<Arc<dyn Consumer>> = Vec::new();
        for projection in &self.projections {
            consumers.push(projection.clone());
        }
        let catalog = self.catalog();
        for sink in &self.sinks {
            for table in catalog.collected_tables() {
                consumers.push(Arc::new(Publisher::new(sink, table)));
            }
        }
        consumers
    }

    /// The consumers that `names` names.
    pub fn select_consumers(&self, names: &[String]) -> Result<Vec<Arc<dyn Consumer>>, Error> {
        let mut consumers = self.consumers();
        let is_called = |consumer: &Arc<dyn Consumer>, name: &str| {
            consumer.cursor().name.eq_ignore_ascii_case(name.trim())
        };
        let is_known = |name: &str| consumers.iter().any(|consumer| is_called(consumer, name));
        if let Some(unknown) = names.iter().find(|name| !is_known(name)) {
            let help = if consumers.is_empty() {
                "add one with `Indexer::project`".to_owned()
            } else {
                suggest(unknown, consumers.iter().map(|consumer| &*consumer.cursor().name))
            };
            return Err(Error::usage(
                format!("this program has no projection `{}`", excerpt(unknown)),
                help,
            ));
        }
        consumers.retain(|consumer| names.iter().any(|name| is_called(consumer, name)));
        Ok(consumers)
    }

    /// Keeps the collectors that `--events` names, and the projections that need no others.
    pub fn narrow(mut self, events: &[String]) -> Result<Self, Error> {
        self.collectors = self.select(events, "--events")?;
        let is_collected =
            |name: &str| self.collectors.iter().any(|collector| collector.name == name);
        self.projections.retain(|projection| projection.cursor.table_names().all(is_collected));
        Ok(self)
    }

    pub fn chain(&self) -> Chain {
        self.collectors.first().map_or(Chain::Supra, |first| first.chain)
    }

    pub fn catalog(&self) -> Catalog {
        let collected = self.collectors.iter().filter_map(|collector| {
            Some(CollectedTable {
                table: collector.table.clone()?,
                event_type: collector.subscription.as_written(),
            })
        });
        let internal = internal_tables::with_common(chains::internal_tables(self.chain()))
            .flat_map(|tables| (tables.routes)());
        Catalog {
            collected: collected.collect(),
            entities: self.entity_tables().collect(),
            internal: internal.collect(),
        }
    }

    pub fn schema(&self, settings: &DatabaseSettings) -> Schema {
        let catalog = self.catalog();
        Schema {
            name: settings.schema.clone(),
            migrations: self.migrations,
            migrates: settings.migrates,
            internal_tables: self.internal_tables(self.chain()),
            tables_of_all_chains: chains::all_internal_tables(),
            tables: catalog.collected_tables().cloned().collect(),
            served_tables: settings.served_tables.clone(),
        }
    }

    /// The library's tables that it needs on `chain`.
    pub fn internal_tables(&self, chain: Chain) -> Vec<&'static InternalTables> {
        let has_entities = self.entity_tables().next().is_some();
        let of_entities = has_entities.then_some(&removals::TABLES);
        internal_tables::with_common(chains::internal_tables(chain)).chain(of_entities).collect()
    }

    fn entity_tables(&self) -> impl Iterator<Item = EntityTable> {
        self.projections.iter().flat_map(|projection| {
            projection.definition.entities.iter().map(|entity| EntityTable {
                table: Arc::clone(&entity.table),
                writer: projection.name().to_owned(),
                is_rollup: entity.is_rollup,
                periods: entity.periods,
            })
        })
    }
}
