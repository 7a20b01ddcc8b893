//! The lines that the lock has for one table, written and read.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::Deserialize;

use crate::built_in::BlockOption;
use crate::chain::Chain;
use crate::names::{excerpt, is_identifier, is_word};
use crate::table::{Column, EntityOrigin, EventOrigin, Origin, Table};

/// The oldest format that can hold `table`.
pub(super) fn oldest_version(table: &Table) -> u32 {
    match &table.origin {
        Origin::Event(event) if event.block_option == BlockOption::Time => 2,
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
    if let Some(option) = event.block_option.name() {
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
    writeln!(f, "{prefix}.struct = \"{}\"", event.rust_struct)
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

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct EventEntry {
    event: String,
    #[serde(rename = "struct")]
    rust_struct: String,
    #[serde(default)]
    block_time: bool,
    #[serde(default)]
    block_details: bool,
    chain: Option<String>,
    #[serde(default)]
    columns: BTreeMap<String, ColumnEntry>,
    #[serde(default)]
    indexes: BTreeMap<String, bool>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ColumnEntry {
    field: String,
    #[serde(rename = "type")]
    shape: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct EntityEntry {
    #[serde(rename = "struct")]
    rust_struct: String,
    key: Vec<String>,
    #[serde(default)]
    periods: bool,
    /// The type of each, by its name.
    #[serde(default)]
    columns: BTreeMap<String, String>,
    #[serde(default)]
    indexes: BTreeMap<String, bool>,
}

pub(super) type Checked<T> = Result<T, Box<dyn std::error::Error>>;

pub(super) fn checked(name: String, is_valid: impl Fn(&str) -> bool) -> Checked<String> {
    if is_valid(&name) {
        Ok(name)
    } else {
        Err(format!("unexpected name `{}`", excerpt(&name)).into())
    }
}

pub(super) fn set_keys(set: BTreeMap<String, bool>) -> impl Iterator<Item = String> {
    set.into_iter().filter_map(|(key, present)| present.then_some(key))
}

impl EventEntry {
    pub fn into_table(self, name: String) -> Checked<Table> {
        let name = checked(name, is_identifier)?;
        let event = EventOrigin {
            rust_struct: checked(self.rust_struct, is_identifier)?,
            chain: self.chain.as_deref().map(str::parse).transpose()?.unwrap_or_default(),
            event_type: self.event.parse()?,
            block_option: BlockOption::from_flags(self.block_time, self.block_details),
        };
        let mut table = Table::of_event(name, event, Vec::new(), Vec::new());
        for (name, ColumnEntry { field, shape }) in self.columns {
            let field = checked(field, |field| is_word(field) && table.column_of(field).is_none())?;
            let name = checked(name, is_identifier)?;
            table.columns.push(Column::of_field(&name, &field, shape.parse()?));
        }
        with_indexes(table, self.indexes)
    }
}

impl EntityEntry {
    pub fn into_table(self, name: String) -> Checked<Table> {
        let name = checked(name, is_identifier)?;
        let rust_struct = checked(self.rust_struct, is_identifier)?;
        let mut columns = BTreeMap::new();
        for (name, shape) in self.columns {
            let column = Column::of_entity(&checked(name, is_identifier)?, shape.parse()?);
            columns.insert(column.name.clone(), column);
        }
        let mut key_fields = Vec::new();
        for name in self.key {
            let name = checked(name, |name| columns.contains_key(name))?;
            key_fields.extend(columns.remove(&name));
        }
        let entity = EntityOrigin { rust_struct, has_periods: self.periods };
        let values = columns.into_values().collect();
        with_indexes(Table::of_entity(name, entity, key_fields, values, Vec::new()), self.indexes)
    }
}

fn with_indexes(table: Table, entries: BTreeMap<String, bool>) -> Checked<Table> {
    let mut indexes = BTreeSet::new();
    for index in set_keys(entries) {
        let exists = |name: &str| table.column(name).is_some();
        let columns = index.split(',').map(|name| checked(name.trim().to_owned(), exists));
        indexes.insert(columns.collect::<Checked<Vec<_>>>()?);
    }
    Ok(Table { indexes: indexes.into_iter().collect(), ..table })
}
