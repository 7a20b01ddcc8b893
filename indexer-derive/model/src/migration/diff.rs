//! Which tables were dropped, kept and created.

use super::{EntityChange, Incompatibility, TableDiff, Tables};
use crate::table::{EventOrigin, Origin, Table};

/// What changed between two sets of tables.
pub struct Diff<'a> {
    /// The tables that only the old set has.
    pub dropped: Vec<&'a Table>,
    /// The tables of events that both sets have, changed or not.
    pub kept: Vec<TableDiff<'a>>,
    /// The entities that both sets have, changed or not.
    pub entities: Vec<EntityChange<'a>>,
    /// The tables that only the new set has.
    pub created: Vec<&'a Table>,
}

/// Ways to tell that an old table and a new one are the same, from the surest to the weakest.
const MATCHING_RULES: [fn(&Table, &Table) -> bool; 7] = [
    |old, new| are_entities(old, new) && old.name == new.name,
    |old, new| are_entities(old, new) && old.rust_struct() == new.rust_struct(),
    |old, new| have_same_event(old, new) && old.name == new.name,
    |old, new| have_same_event(old, new) && have_same_struct(old, new),
    have_same_event,
    |old, new| events(old, new).is_some() && old.name == new.name,
    |old, new| may_have_same_event(old, new) && have_same_struct(old, new),
];

/// A table never changes its subject, since each has other built-in columns.
fn events<'a>(old: &'a Table, new: &'a Table) -> Option<(&'a EventOrigin, &'a EventOrigin)> {
    old.event().zip(new.event()).filter(|(old, new)| old.subject == new.subject)
}

fn are_entities(old: &Table, new: &Table) -> bool {
    old.entity().is_some() && new.entity().is_some()
}

fn have_same_event(old: &Table, new: &Table) -> bool {
    events(old, new).is_some_and(|(old, new)| old.event_type == new.event_type)
}

fn may_have_same_event(old: &Table, new: &Table) -> bool {
    events(old, new).is_some_and(|(old, new)| old.event_type.may_equal(&new.event_type))
}

fn have_same_struct(old: &Table, new: &Table) -> bool {
    events(old, new).is_some_and(|(old, new)| old.rust_struct == new.rust_struct)
}

impl<'a> Diff<'a> {
    /// Pairs each new table with the old one that it continues, if there is one.
    pub fn between(old: &'a Tables, new: &'a Tables) -> Self {
        let mut dropped: Vec<_> = old.values().collect();
        let mut created: Vec<_> = new.values().collect();
        let mut kept = Vec::new();
        let mut entities = Vec::new();
        for is_same in MATCHING_RULES {
            let mut unmatched = Vec::new();
            for new in created {
                let position = dropped.iter().position(|old| is_same(old, new));
                match position.map(|position| dropped.remove(position)) {
                    Some(old) if are_entities(old, new) => entities.push(EntityChange { old, new }),
                    Some(old) => kept.push(TableDiff::between(old, new)),
                    None => unmatched.push(new),
                }
            }
            created = unmatched;
        }
        Self { dropped, kept, entities, created }
    }

    /// The diff that undoes this one. It keeps the rows wherever the old table can hold them.
    pub fn reversed(&self) -> Self {
        let reverse = |forward: &TableDiff<'a>| {
            let back = TableDiff::between(forward.new, forward.old);
            // If a column that is required again holds NULL, the migration fails and loses nothing.
            let needs_emptying =
                |reason: &Incompatibility<'_>| !matches!(reason, Incompatibility::NowRequired(_));
            TableDiff { is_emptied: back.incompatibilities().iter().any(needs_emptying), ..back }
        };
        Self {
            dropped: self.created.clone(),
            kept: self.kept.iter().map(reverse).collect(),
            entities: self
                .entities
                .iter()
                .map(|&EntityChange { old, new }| EntityChange { old: new, new: old })
                .collect(),
            created: self.dropped.clone(),
        }
    }

    /// A line for each change.
    pub fn describe(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for table in &self.dropped {
            lines.push(format!("drop the table `{}`", table.name));
        }
        lines.extend(self.kept.iter().flat_map(|kept| kept.describe()));
        lines.extend(self.entities.iter().flat_map(|entity| entity.describe()));
        for Table { name, origin, .. } in &self.created {
            lines.push(match origin {
                Origin::Event(event) => {
                    format!("create the table `{name}` for `{}`", event.event_type)
                }
                Origin::Entity(entity) => {
                    format!("create the table `{name}` for `{}`", entity.rust_struct)
                }
                Origin::Internal | Origin::Query(_) => format!("create the table `{name}`"),
            });
        }
        lines
    }

    /// A line for each change that needs `--allow-drop`.
    pub fn losses(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for table in &self.dropped {
            lines.push(format!("no struct has the table `{}` any more", table.name));
        }
        for kept in &self.kept {
            for old in kept.dropped_columns() {
                // A column that only takes another field needs `--reindex` instead.
                if kept.added_columns().all(|new| new.name != old.name) {
                    lines.push(format!(
                        "no field fills the column `{}.{}` any more",
                        kept.old.name, old.name
                    ));
                }
            }
            // An emptied table needs `--reindex` instead.
            if kept.is_emptied {
                continue;
            }
            for version in kept.dropped_versions() {
                lines.push(format!(
                    "no `also` keeps `{version}` in its place in `{}` any more",
                    kept.old.name
                ));
            }
            for old in kept.dropped_built_ins() {
                lines.push(format!(
                    "no option asks for the column `{}.{}` any more",
                    kept.old.name, old.name
                ));
            }
        }
        lines
    }
}
