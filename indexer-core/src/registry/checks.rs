//! What can be wrong with what a program has registered. All of it is found before anything is started.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use supra_indexer_model::names::{excerpt, is_word};
use supra_indexer_model::table::Table;

use super::Registry;
use crate::collector_spec::PROGRAM_PREFIX;
use crate::cursor::CursorSpec;
use crate::db::checkpoints::Order;
use crate::db::migrations::LockedTable;
use crate::projection::ProjectionSpec;
use crate::{Error, chains};

impl Registry {
    pub(super) fn check_spelling_of_names(&self) -> Result<(), Error> {
        let collectors = self.collectors.iter().map(|collector| collector.name);
        let projections = self.projections.iter().map(|projection| projection.name());
        let sinks = self.sinks.iter().map(|sink| &*sink.name);
        collectors.chain(projections).chain(sinks).try_for_each(check_name)
    }

    pub(super) fn check_consistency(&self) -> Result<(), Error> {
        self.projections.iter().try_for_each(|projection| check_inputs(projection))?;
        self.check_one_chain()?;
        self.check_names_differ()?;
        self.check_one_writer()?;
        self.check_lookups()?;
        self.projections.iter().try_for_each(|projection| self.check_order(projection))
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
        const HELP: &str = "register it once, with a name of its own";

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
        for name in self.sinks.iter().map(|sink| &*sink.name) {
            if !prefixes.insert(name.to_lowercase()) {
                return Err(Error::setup(format!("the name of the sink `{name}` is taken"), HELP));
            }
        }
        for writer in self.writers() {
            let name = &writer.cursor().name;
            if !names.insert(name.to_lowercase()) {
                let problem = format!(
                    "the projection `{name}` has the name of a table or of another projection"
                );
                return Err(Error::setup(problem, HELP));
            }
        }
        Ok(())
    }

    fn check_one_writer(&self) -> Result<(), Error> {
        let of_lookups =
            self.lookups.iter().map(|lookup| (lookup.table.name.clone(), lookup.name()));
        let mut writers = BTreeMap::from_iter(of_lookups);
        for projection in &self.projections {
            for table in projection.entity_tables() {
                let Some(other) = writers.insert(table.name.clone(), projection.name()) else {
                    continue;
                };
                return Err(Error::setup(
                    format!(
                        "both `{other}` and `{}` write the entity `{}`",
                        projection.name(),
                        table.name
                    ),
                    "an entity has one writer, so put those handlers into one reducer",
                ));
            }
        }
        Ok(())
    }

    fn check_lookups(&self) -> Result<(), Error> {
        for projection in &self.projections {
            let is_registered =
                |table: &&Arc<Table>| self.lookups.iter().any(|it| Arc::ptr_eq(&it.table, table));
            if let Some(table) = projection
                .definition
                .lookups
                .iter()
                .map(|lookup| &lookup.table)
                .find(|table| !is_registered(table))
            {
                let lookup = table.rust_struct().unwrap_or_default();
                return Err(Error::setup(
                    format!(
                        "`{}` reads `{lookup}`, but nothing names the keys of that",
                        projection.name()
                    ),
                    format!(
                        "add `.lookup::<{lookup}, YourEvent>(|event| vec![...])` to the `Indexer`"
                    ),
                ));
            }
        }
        let built_in = self.lookups.iter().filter(|lookup| lookup.internal_tables().is_some());
        for name in built_in.map(|lookup| lookup.name()) {
            if let Some(ours) =
                self.migrations.tables.iter().find(|table| table.name.eq_ignore_ascii_case(name))
            {
                return Err(Error::setup(
                    format!(
                        "the built-in lookup needs the table `{name}`, which `{}` has",
                        ours.rust_struct
                    ),
                    "give that struct another table with the option `table`",
                ));
            }
        }
        Ok(())
    }

    /// Fails if `projection` needs the exact order of several tables' rows, and they do not have one.
    fn check_order(&self, projection: &ProjectionSpec) -> Result<(), Error> {
        let CursorSpec { name, tables, order, .. } = &*projection.cursor;
        if *order == Order::ByBlock || tables.len() == 1 {
            return Ok(());
        }
        let by_block = projection.definition.by_block_syntax;
        let events = tables.iter().filter_map(|table| table.event());
        let unordered: Vec<_> = events
            .filter(|event| !event.built_ins().is_ordered_across_tables())
            .map(|event| event.rust_struct.as_str())
            .collect();
        if !unordered.is_empty() {
            return Err(Error::setup(
                format!("`{name}` reads several events, whose order within a block is not known"),
                format!(
                    "for the exact order, add the option `block_details` to `{}`; or if the order of \
                     blocks is enough, as it is for sums, write `{by_block}`",
                    unordered.join("` and `")
                ),
            ));
        }

        let inputs = projection.collector_specs();
        let programs = BTreeSet::from_iter(
            inputs.iter().map(|input| input.subscription.as_written().split("::").next()),
        );
        let is_order_unknown = programs.len() > 1
            && chains::support(self.chain())
                .is_ok_and(|chain| !chain.orders_events_across_programs());
        if is_order_unknown {
            let problem = format!(
                "`{name}` reads events of several programs, whose order within a slot is not known"
            );
            return Err(Error::setup(problem, format!("write `{by_block}`")));
        }
        Ok(())
    }

    /// Warns of the structs whose tables would stay empty. Another binary may fill them.
    pub fn warn_of_unregistered(&self) {
        let catalog = self.catalog();
        let is_forgotten_event = |table: &LockedTable| {
            table.chain == Some(self.chain())
                && self.collectors.iter().all(|collector| collector.name != table.name)
        };
        if let Some((first, all)) = self.locked_structs(is_forgotten_event) {
            tracing::warn!(
                "not registered, and so not indexed: {all}; add `.index::<{first}>()` to the `Indexer`"
            );
        }
        let is_forgotten_entity = |table: &LockedTable| {
            table.chain.is_none()
                && catalog.entities.iter().all(|known| known.table.name != table.name)
        };
        if let Some((first, all)) = self.locked_structs(is_forgotten_entity) {
            tracing::warn!(
                "nothing writes {all}; add `.rollup::<{first}>()` or `.lookup::<{first}, _>(...)` to the `Indexer`, or a reducer with `.writes::<{first}>()`"
            );
        }
    }

    /// The first of the lock's structs that `is_wanted`, and a list of them all.
    fn locked_structs(&self, is_wanted: impl Fn(&LockedTable) -> bool) -> Option<(&str, String)> {
        let tables = self.migrations.tables.iter().filter(|table| is_wanted(table));
        let names: Vec<_> = tables.map(|table| table.rust_struct).collect();
        Some((names.first()?, format!("`{}`", names.join("`, `"))))
    }
}

fn check_inputs(projection: &ProjectionSpec) -> Result<(), Error> {
    let CursorSpec { name, tables, .. } = &*projection.cursor;
    if tables.is_empty() {
        let help = "add `.on::<YourEvent>(|event, tables| ...)` to it";
        return Err(Error::setup(format!("the reducer `{name}` has no handler"), help));
    }
    let mut seen = BTreeSet::new();
    match projection.cursor.table_names().find(|table| !seen.insert(*table)) {
        Some(table) => Err(Error::setup(
            format!("the projection `{name}` has one event twice among its inputs: `{table}`"),
            "remove one",
        )),
        None => Ok(()),
    }
}

/// All names share the key of `block_heights`, and those with other characters are the library's.
fn check_name(name: &str) -> Result<(), Error> {
    if is_word(&name.replace('-', "_")) && !name.starts_with("__") {
        return Ok(());
    }
    let help = "use letters, digits, `-` and `_`, with no `__` at the start";
    Err(Error::setup(format!("`{}` cannot be a name", excerpt(name)), help))
}
