//! The lines that the lock has for one table.

use std::collections::BTreeSet;
use std::fmt;

use crate::built_in::BlockOptions;
use crate::chain::Chain;
use crate::subject::Subject;
use crate::table::{Column, EntityOrigin, EventOrigin, Origin, Table};

/// The oldest format that can hold `table`.
pub(super) fn oldest_version(table: &Table) -> u32 {
    let is_of_first_release = |event: &EventOrigin| {
        event.subject == Subject::Event
            && event.also.is_empty()
            && table.on_chain_fields().count() == table.fields().count()
            && [BlockOptions::NONE, BlockOptions::DETAILS].contains(&event.block_options)
    };
    match &table.origin {
        Origin::Event(event) if !is_of_first_release(event) => 2,
        Origin::Entity(_) => 2,
        Origin::Event(_) | Origin::Internal | Origin::Query(_) => 1,
    }
}

pub(super) fn write(f: &mut fmt::Formatter<'_>, table: &Table) -> fmt::Result {
    match &table.origin {
        Origin::Event(event) => write_event(f, table, event),
        Origin::Entity(entity) => write_entity(f, table, entity),
        // No migration of a project creates these.
        Origin::Internal | Origin::Query(_) => Ok(()),
    }
}

fn write_event(f: &mut fmt::Formatter<'_>, table: &Table, event: &EventOrigin) -> fmt::Result {
    let prefix = format!("tables.{}", table.name);
    writeln!(f)?;
    if !event.also.is_empty() {
        writeln!(f, "{prefix}.also = {}", list(&event.also))?;
    }
    // The lines are in alphabetical order.
    let options = event.block_options.names().into_iter();
    let (of_block, of_transaction): (Vec<_>, Vec<_>) = options.partition(|name| *name < "chain");
    for option in of_block {
        writeln!(f, "{prefix}.{option} = true")?;
    }
    if event.chain != Chain::default() {
        writeln!(f, "{prefix}.chain = \"{}\"", event.chain)?;
    }
    for (field, Column { name, shape, .. }) in sorted_fields(table) {
        writeln!(f, "{prefix}.columns.{name} = {{ field = \"{field}\", type = \"{shape}\" }}")?;
    }
    writeln!(f, "{prefix}.event = \"{}\"", event.event_type)?;
    write_indexes(f, &prefix, table)?;
    if event.subject != Subject::Event {
        writeln!(f, "{prefix}.kind = \"{}\"", event.subject.noun())?;
    }
    writeln!(f, "{prefix}.struct = \"{}\"", event.rust_struct)?;
    of_transaction.into_iter().try_for_each(|option| writeln!(f, "{prefix}.{option} = true"))
}

fn write_entity(f: &mut fmt::Formatter<'_>, table: &Table, entity: &EntityOrigin) -> fmt::Result {
    let prefix = format!("entities.{}", table.name);
    writeln!(f)?;
    for (_, Column { name, shape, .. }) in sorted_fields(table) {
        writeln!(f, "{prefix}.columns.{name} = \"{shape}\"")?;
    }
    write_indexes(f, &prefix, table)?;
    let key_fields = table.key.iter().filter_map(|name| table.field_in(name));
    writeln!(f, "{prefix}.key = {}", list(key_fields))?;
    if entity.has_periods {
        writeln!(f, "{prefix}.periods = true")?;
    }
    writeln!(f, "{prefix}.struct = \"{}\"", entity.rust_struct)
}

fn sorted_fields(table: &Table) -> Vec<(&str, &Column)> {
    let mut fields: Vec<_> = table.fields().collect();
    fields.sort_by_key(|(_, column)| &column.name);
    fields
}

fn write_indexes(f: &mut fmt::Formatter<'_>, prefix: &str, table: &Table) -> fmt::Result {
    for index in BTreeSet::from_iter(&table.indexes) {
        writeln!(f, "{prefix}.indexes.\"{}\" = true", index.join(", "))?;
    }
    Ok(())
}

/// `items` as a TOML array of strings.
pub(super) fn list(items: impl IntoIterator<Item = impl fmt::Display>) -> String {
    let items: Vec<_> = items.into_iter().map(|item| format!("\"{item}\"")).collect();
    format!("[{}]", items.join(", "))
}
