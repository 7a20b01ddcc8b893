//! What a program has registered, checked and narrowed to what a run needs.

mod checks;

use std::sync::Arc;

use supra_indexer_model::names::{excerpt, suggest};

use crate::collector_spec::CollectorSpec;
use crate::config::{DatabaseSettings, SinkSettings};
use crate::cursor::Consumer;
use crate::db::catalog::{Catalog, CollectedTable, EntityTable};
use crate::db::internal_tables::{self, InternalTables};
use crate::db::schema::Schema;
use crate::db::{answers, removals, set_aside};
use crate::lookup::LookupSpec;
use crate::projection::ProjectionSpec;
use crate::sink::{self, SinkSpec, Webhook};
use crate::{Chain, Error, Migrations, chains};

#[derive(Clone, Default)]
pub(crate) struct Registry {
    pub migrations: Migrations,
    pub collectors: Vec<Arc<CollectorSpec>>,
    pub projections: Vec<Arc<ProjectionSpec>>,
    pub lookups: Vec<Arc<LookupSpec>>,
    pub sinks: Vec<SinkSpec>,
    /// [`Self::complete`] checks them, and moves them to the sinks.
    pub webhooks: Vec<Webhook>,
}

impl Registry {
    /// A table has one lookup, however many events name its keys.
    pub fn add_lookup(&mut self, new: LookupSpec) {
        match self.lookups.iter_mut().find(|known| Arc::ptr_eq(&known.table, &new.table)) {
            Some(known) => *known = Arc::new(known.merged_with(&new)),
            None => self.lookups.push(Arc::new(new)),
        }
    }

    pub fn add_sinks_of_flags(&mut self, settings: &SinkSettings) -> Result<(), Error> {
        if let Some(flags) = &settings.webhook {
            Webhook::apply_flags(&mut self.webhooks, flags);
        }
        self.sinks.extend(sink::from_settings(settings)?);
        Ok(())
    }

    /// Adds the collectors that only a projection, a lookup or a webhook asks for and those of the `programs` whose
    /// transactions are stored, and refuses what does not fit together.
    pub fn complete(mut self, programs: &[String]) -> Result<Self, Error> {
        let webhooks = std::mem::take(&mut self.webhooks);
        for webhook in &webhooks {
            self.sinks.extend(webhook.clone().into_spec()?);
        }
        self.check_spelling_of_names()?;
        let of_webhooks = webhooks.iter().flat_map(Webhook::collector_specs);
        let of_projections =
            self.projections.iter().flat_map(|projection| projection.collector_specs());
        let of_lookups = self.lookups.iter().flat_map(|lookup| lookup.collector_specs());
        for input in of_projections.chain(of_lookups).chain(of_webhooks) {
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
        let catalog = self.catalog();
        self.sinks.iter_mut().try_for_each(|sink| sink.select_tables(&catalog))?;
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

    /// The consumers that write tables of the database: the projections and the lookups.
    pub fn writers(&self) -> Vec<Arc<dyn Consumer>> {
        let projections = self.projections.iter().map(|it| Arc::clone(it) as Arc<dyn Consumer>);
        projections
            .chain(self.lookups.iter().map(|it| Arc::clone(it) as Arc<dyn Consumer>))
            .collect()
    }

    /// Each sink, once for each of its tables.
    pub fn sink_consumers(&self) -> Vec<Arc<dyn Consumer>> {
        let catalog = self.catalog();
        self.sinks.iter().flat_map(|sink| sink.consumers(&catalog)).collect()
    }

    /// All that reads stored rows.
    pub fn consumers(&self) -> Vec<Arc<dyn Consumer>> {
        [self.writers(), self.sink_consumers()].concat()
    }

    /// The consumers that `names` names. The name of a sink stands for all its tables, unless a projection has it.
    pub fn select_consumers(&self, names: &[String]) -> Result<Vec<Arc<dyn Consumer>>, Error> {
        let mut consumers = self.consumers();
        let all = Vec::from_iter(consumers.iter().map(|consumer| consumer.cursor().name.clone()));
        let mut selected = Vec::new();
        for name in names {
            let meant = meant_by(name, &all);
            if meant.is_empty() {
                return Err(unknown_consumer(name, &all));
            }
            selected.extend(meant);
        }
        consumers.retain(|consumer| selected.contains(&&*consumer.cursor().name));
        Ok(consumers)
    }

    /// Keeps the collectors that `--events` names, and the lookups and projections that need no others.
    pub fn narrow(mut self, events: &[String]) -> Result<Self, Error> {
        self.collectors = self.select(events, "--events")?;
        let is_collected =
            |name: &str| self.collectors.iter().any(|collector| collector.name == name);
        self.lookups.retain(|lookup| lookup.cursor.table_names().all(is_collected));
        let is_kept = |name: &str| {
            is_collected(name) || self.lookups.iter().any(|lookup| lookup.name() == name)
        };
        self.projections.retain(|projection| projection.cursor.input_names().all(is_kept));
        let catalog = self.catalog();
        for sink in self.sinks.iter().filter(|sink| sink.consumers(&catalog).is_empty()) {
            tracing::warn!(
                "the sink `{}` delivers nothing, since this run has none of its tables",
                sink.name
            );
        }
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
        let internal =
            self.internal_tables(self.chain()).into_iter().flat_map(|tables| (tables.routes)());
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
        let of_answers = (!self.lookups.is_empty()).then_some(&answers::TABLES);
        let of_lookups = self.lookups.iter().filter_map(|lookup| lookup.internal_tables());
        let common = internal_tables::with_common(chains::internal_tables(chain));
        let of_sinks =
            self.sinks.iter().any(SinkSpec::sets_rows_aside).then_some(&set_aside::TABLES);
        common.chain(of_entities).chain(of_answers).chain(of_lookups).chain(of_sinks).collect()
    }

    fn entity_tables(&self) -> impl Iterator<Item = EntityTable> {
        let of_projections = self.projections.iter().flat_map(|projection| {
            projection.definition.entities.iter().map(|entity| EntityTable {
                table: Arc::clone(&entity.table),
                writer: projection.name().to_owned(),
                is_lookup: false,
                formulas: entity.formulas,
                periods: entity.periods,
            })
        });
        of_projections.chain(self.lookups.iter().map(|lookup| EntityTable {
            table: Arc::clone(&lookup.table),
            writer: lookup.name().to_owned(),
            is_lookup: true,
            formulas: &[],
            periods: &[],
        }))
    }
}

/// The checkpoint among `all` that a user calls `name`, or else those of the sink that is called so.
pub(crate) fn meant_by<'a>(name: &str, all: &'a [String]) -> Vec<&'a str> {
    let is_name = |text: &str| text.eq_ignore_ascii_case(name.trim());
    let all = all.iter().map(String::as_str);
    match all.clone().find(|checkpoint| is_name(checkpoint)) {
        Some(checkpoint) => vec![checkpoint],
        None => {
            all.filter(|it| it.split_once(':').is_some_and(|(sink, _)| is_name(sink))).collect()
        }
    }
}

fn unknown_consumer(name: &str, all: &[String]) -> Error {
    let sink = name.trim().split(':').next().unwrap_or_default();
    let help = if ["webhook", "nats", "parquet"].contains(&sink) && meant_by(sink, all).is_empty() {
        "a sink that flags add needs those flags here too".to_owned()
    } else if all.is_empty() {
        "add one with `Indexer::project`".to_owned()
    } else {
        suggest(name, all.iter().map(String::as_str))
    };
    Error::usage(format!("this program has no projection or sink `{}`", excerpt(name)), help)
}
