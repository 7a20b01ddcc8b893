//! The rules of `--keep`, checked against the program's tables.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use supra_indexer_model::names::{excerpt, suggest};
use supra_indexer_model::period;
use supra_indexer_model::table::Table;

use super::events::KeptEvents;
use super::periods::KeptPeriod;
use crate::Error;
use crate::config::{KeepRule, Window};
use crate::projection::EntitySpec;
use crate::registry::Registry;

/// What is kept of one table.
#[derive(Clone)]
pub(crate) struct Rule {
    pub(super) table: Arc<Table>,
    pub(super) subject: Subject,
}

#[derive(Clone)]
pub(super) enum Subject {
    Events(KeptEvents),
    Period(KeptPeriod),
}

impl Rule {
    /// `registry` must be all of the program, since a projection that this run leaves out still needs its rows.
    pub fn resolve_all(written: &[KeepRule], registry: &Registry) -> Result<Vec<Self>, Error> {
        let mut subjects = BTreeSet::new();
        let mut rules = Vec::new();
        for written in written {
            let rule = Self::resolve(written, registry)?;
            if !subjects.insert((rule.table.name.clone(), written.period)) {
                return Err(refuse(&rule.table.name, "has two rules", "remove one"));
            }
            rules.push(rule);
        }
        Ok(rules)
    }

    fn resolve(written: &KeepRule, registry: &Registry) -> Result<Self, Error> {
        let is_meant = |name: &str| name.eq_ignore_ascii_case(&written.table);
        let entities =
            || registry.projections.iter().flat_map(|projection| &projection.definition.entities);
        if let Some(entity) = entities().find(|entity| is_meant(&entity.table.name)) {
            return Self::of_period(written, entity);
        }
        let Some(collector) = registry.collectors.iter().find(|collector| is_meant(collector.name))
        else {
            let catalog = registry.catalog();
            let rollups =
                entities().filter(|entity| !entity.periods.is_empty()).map(|entity| &entity.table);
            let names = catalog.collected_tables().chain(rollups).map(|table| &*table.name);
            return Err(refuse(
                &written.table,
                "is no table of this program",
                &suggest(&written.table, names),
            ));
        };
        let name = collector.name;
        let Some(table) = collector.table.clone() else {
            return Err(refuse(
                name,
                "has no table that a struct defines",
                "delete its old rows with SQL of your own",
            ));
        };
        if written.period.is_some() {
            return Err(refuse(name, "has no periods", &format!("write `{name}=30d`")));
        }
        let mut consumers = registry.consumers();
        consumers.retain(|consumer| consumer.cursor().table_names().any(|input| input == name));
        let readers = consumers.iter().map(|consumer| Arc::clone(consumer.cursor())).collect();
        Ok(Self { table, subject: Subject::Events(KeptEvents { window: written.window, readers }) })
    }

    fn of_period(
        written: &KeepRule,
        EntitySpec { table, periods, .. }: &EntitySpec,
    ) -> Result<Self, Error> {
        let name = &table.name;
        let [shortest, ..] = periods else {
            let help =
                "only events and the periods of a rollup grow old; a handler can remove other rows";
            return Err(refuse(name, "holds state", help));
        };
        let all =
            Vec::from_iter(periods.iter().map(|seconds| period::to_text(*seconds))).join(", ");
        let help = format!(
            "write one of its periods ({all}) and a time, as in `{name}:{}=7d`",
            period::to_text(*shortest)
        );
        let (seconds, window): (u32, Duration) = match (written.period, written.window) {
            (None, _) => return Err(refuse(name, "is kept for each of its periods", &help)),
            (Some(seconds), _) if !periods.contains(&seconds) => {
                return Err(refuse(
                    name,
                    &format!("has no period {}", period::to_text(seconds)),
                    &help,
                ));
            }
            (_, Window::Blocks(_)) => {
                return Err(refuse(name, "has periods of time, and not of blocks", &help));
            }
            (Some(seconds), Window::Time(window)) => (seconds, window),
        };
        Ok(Self {
            table: Arc::clone(table),
            subject: Subject::Period(KeptPeriod { seconds, window }),
        })
    }
}

fn refuse(table: &str, predicate: &str, help: &str) -> Error {
    Error::usage(format!("`--keep` cannot be used: `{}` {predicate}", excerpt(table)), help)
}
