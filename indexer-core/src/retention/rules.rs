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
        if let Some(repeated) = written.iter().find(|rule| !subjects.insert(rule.subject())) {
            let problem = match &repeated.table {
                Some(table) => format!("`{}` has two rules", excerpt(table)),
                None => "two rules are for every table".to_owned(),
            };
            return Err(Error::usage(format!("`--keep` cannot be used: {problem}"), "remove one"));
        }
        let catalog = registry.catalog();
        let has_no_rule =
            |name: &&str| !subjects.contains(&(Some(name.to_ascii_lowercase()), None));
        let collected = catalog.collected_tables().map(|table| &*table.name);
        let without_rule = Vec::from_iter(collected.filter(has_no_rule));

        let mut rules = Vec::new();
        for rule in written {
            let tables = rule.table.as_deref().map_or(without_rule.clone(), |table| vec![table]);
            for table in tables {
                rules.extend(Self::resolve(table, rule, registry)?);
            }
        }
        Ok(rules)
    }

    pub fn table_name(&self) -> &str {
        &self.table.name
    }

    /// The length of the periods that it is for, in seconds, and how much it keeps.
    pub fn period_and_window(&self) -> (Option<u32>, Window) {
        match &self.subject {
            Subject::Events(events) => (None, events.window),
            Subject::Period(period) => (Some(period.seconds), Window::Time(period.window)),
        }
    }

    /// `written` as a rule for the table that the user calls `meant`. There is none if it keeps all rows.
    fn resolve(
        meant: &str,
        written: &KeepRule,
        registry: &Registry,
    ) -> Result<Option<Self>, Error> {
        let is_meant = |name: &str| name.eq_ignore_ascii_case(meant);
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
            return Err(refuse(meant, "is no table of this program", &suggest(meant, names)));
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
        let kept = written.window.map(|window| KeptEvents { window, readers });
        Ok(kept.map(|kept| Self { table, subject: Subject::Events(kept) }))
    }

    fn of_period(
        written: &KeepRule,
        EntitySpec { table, periods, .. }: &EntitySpec,
    ) -> Result<Option<Self>, Error> {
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
            (_, None) => return Ok(None),
            (_, Some(Window::Blocks(_))) => {
                return Err(refuse(name, "has periods of time, and not of blocks", &help));
            }
            (Some(seconds), Some(Window::Time(window))) => (seconds, window),
        };
        let subject = Subject::Period(KeptPeriod { seconds, window });
        Ok(Some(Self { table: Arc::clone(table), subject }))
    }
}

fn refuse(table: &str, predicate: &str, help: &str) -> Error {
    Error::usage(format!("`--keep` cannot be used: `{}` {predicate}", excerpt(table)), help)
}
