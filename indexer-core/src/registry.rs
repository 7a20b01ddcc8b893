//! What a program has registered, checked and narrowed to what a run needs.

use std::collections::BTreeSet;
use std::sync::Arc;

use supra_indexer_model::names::{excerpt, is_word, suggest};

use crate::collector_spec::{CollectorSpec, PROGRAM_PREFIX};
use crate::config::DatabaseSettings;
use crate::cursor::{Consumer, CursorSpec};
use crate::db::catalog::{Catalog, CollectedTable};
use crate::db::checkpoints::Order;
use crate::db::internal_tables;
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
    /// transactions are stored, and refuses names that clash.
    pub fn complete(mut self, programs: &[String]) -> Result<Self, Error> {
        let collectors = self.collectors.iter().map(|collector| collector.name);
        let projections = self.projections.iter().map(|projection| projection.name());
        let sinks = self.sinks.iter().map(|sink| sink.name());
        collectors.chain(projections).chain(sinks).try_for_each(check_name)?;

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
        self.check_one_chain()?;
        self.check_names_differ()?;
        for projection in &self.projections {
            self.check_inputs(projection)?;
        }
        Ok(self)
    }

    fn check_one_chain(&self) -> Result<(), Error> {
        let Some(first) = self.collectors.first() else {
            let mut help = "add `.index::<YourEvent>()` to the `Indexer`".to_owned();
            if chains::can_track_programs() {
                help += ", or pass `--program`";
            }
            return Err(Error::setup("there is nothing to index", help));
        };
        let Some(other) = self.collectors.iter().find(|other| other.chain != first.chain) else {
            return Ok(());
        };
        Err(Error::setup(
            format!(
                "`{}` is on {}, but `{}` is on {}",
                first.name, first.chain, other.name, other.chain
            ),
            "give each chain an `Indexer` and a database or schema of its own",
        ))
    }

    /// Names must differ in more than letter case, since subcommands take them in any.
    fn check_names_differ(&self) -> Result<(), Error> {
        const HELP: &str = "register it once, with a `NAME` of its own";

        let mut names = BTreeSet::new();
        for collector in &self.collectors {
            if !names.insert(collector.name.to_lowercase()) {
                let problem = format!("two collectors write to `{}`", collector.name);
                return Err(Error::setup(
                    problem,
                    "register each struct once, and give each its own table",
                ));
            }
        }
        // The name of a sink comes before a colon in those of its checkpoints.
        let mut prefixes = BTreeSet::from([PROGRAM_PREFIX.replace(':', "")]);
        for name in self.sinks.iter().map(|sink| sink.name()) {
            if !prefixes.insert(name.to_lowercase()) {
                return Err(Error::setup(format!("the name of the sink `{name}` is taken"), HELP));
            }
        }
        for name in self.projections.iter().map(|projection| projection.name()) {
            if !names.insert(name.to_lowercase()) {
                let problem = format!(
                    "the projection `{name}` has the name of a table or of another projection"
                );
                return Err(Error::setup(problem, HELP));
            }
        }
        Ok(())
    }

    fn check_inputs(&self, projection: &ProjectionSpec) -> Result<(), Error> {
        let CursorSpec { name, tables, order, .. } = &*projection.cursor;
        if BTreeSet::from_iter(projection.cursor.table_names()).len() < tables.len() {
            let problem = format!("the projection `{name}` has one event twice in its `Inputs`");
            return Err(Error::setup(problem, "remove one"));
        }
        let inputs = projection.collector_specs();
        let programs = BTreeSet::from_iter(
            inputs.iter().map(|input| input.subscription.as_written().split("::").next()),
        );
        let is_order_unknown = programs.len() > 1
            && chains::support(self.chain())
                .is_ok_and(|chain| !chain.orders_events_across_programs());
        if *order == Order::Exact && is_order_unknown {
            let problem = format!(
                "`{name}` reads events of several programs, whose order within a slot is not known"
            );
            return Err(Error::setup(problem, "write `type Inputs = ByBlock<(...)>`"));
        }
        Ok(())
    }

    /// Warns of the structs whose tables would stay empty. Another binary may index them.
    pub fn warn_of_unregistered(&self) {
        let is_registered =
            |name: &str| self.collectors.iter().any(|collector| collector.name == name);
        let tables = self.migrations.tables.iter();
        let mut forgotten =
            tables.filter(|table| table.chain == self.chain() && !is_registered(table.name));
        let Some(first) = forgotten.next().map(|table| table.rust_struct) else { return };
        let others = String::from_iter(forgotten.map(|table| format!(", `{}`", table.rust_struct)));
        tracing::warn!(
            "not registered, and so not indexed: `{first}`{others}; add `.index::<{first}>()` to the `Indexer`"
        );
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
        Catalog { collected: collected.collect(), internal: internal.collect() }
    }

    pub fn schema(&self, settings: &DatabaseSettings) -> Schema {
        Schema {
            name: settings.schema.clone(),
            migrations: self.migrations,
            migrates: settings.migrates,
            chain_tables: chains::internal_tables(self.chain()),
            tables_of_all_chains: chains::all_internal_tables(),
            tables: self.catalog().collected_tables().cloned().collect(),
        }
    }
}

/// All names share the key of `block_heights`, and those with other characters are the library's.
fn check_name(name: &str) -> Result<(), Error> {
    if is_word(&name.replace('-', "_")) && !name.starts_with("__") {
        return Ok(());
    }
    let help = "use letters, digits, `-` and `_`, with no `__` at the start";
    Err(Error::setup(format!("`{}` cannot be a `NAME`", excerpt(name)), help))
}
