//! One table as `indexer.lock` describes it, read and checked.
//!
//! Migrations describe a changed entity in the same way, so the library reads that entry too.

#![cfg_attr(not(feature = "project"), allow(dead_code))]

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::built_in::BlockOptions;
use crate::names::{excerpt, is_identifier, is_word};
use crate::table::{Column, EntityOrigin, EventOrigin, Table};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct EventEntry {
    event: String,
    #[serde(default)]
    also: Vec<String>,
    #[serde(rename = "struct")]
    rust_struct: String,
    #[serde(default)]
    block_time: bool,
    #[serde(default)]
    block_details: bool,
    #[serde(default)]
    tx_sender: bool,
    #[serde(default)]
    tx_function: bool,
    chain: Option<String>,
    kind: Option<String>,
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

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct EntityEntry {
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

pub(crate) type Checked<T> = Result<T, Box<dyn std::error::Error>>;

pub(crate) fn checked(name: String, is_valid: impl Fn(&str) -> bool) -> Checked<String> {
    if is_valid(&name) {
        Ok(name)
    } else {
        Err(format!("unexpected name `{}`", excerpt(&name)).into())
    }
}

pub(crate) fn set_keys(set: BTreeMap<String, bool>) -> impl Iterator<Item = String> {
    set.into_iter().filter_map(|(key, present)| present.then_some(key))
}

impl EventEntry {
    pub fn into_table(self, name: String) -> Checked<Table> {
        let name = checked(name, is_identifier)?;
        let Self { block_details, block_time, tx_sender, tx_function, .. } = self;
        let block_options = BlockOptions { block_details, block_time, tx_sender, tx_function };
        let event = EventOrigin {
            rust_struct: checked(self.rust_struct, is_identifier)?,
            chain: self.chain.as_deref().map(str::parse).transpose()?.unwrap_or_default(),
            subject: self.kind.as_deref().map(str::parse).transpose()?.unwrap_or_default(),
            event_type: self.event.parse()?,
            also: self.also.iter().map(|version| version.parse()).collect::<Result<_, _>>()?,
            block_options: block_options.simplified(),
        };
        let mut table = Table::of_event(name, event, Vec::new(), Vec::new());
        for (name, ColumnEntry { field, shape }) in self.columns {
            let is_new_path =
                |field: &str| field.split('.').all(is_word) && table.column_of(field).is_none();
            let field = checked(field, is_new_path)?;
            let name = checked(name, is_identifier)?;
            table.columns.push(Column::of_field(&name, &field, shape.parse()?));
        }
        with_indexes(table, self.indexes)
    }
}

impl EntityEntry {
    pub fn of(table: &Table, entity: &EntityOrigin) -> Self {
        let key_fields = table.key.iter().filter_map(|name| table.field_in(name));
        let columns =
            table.fields().map(|(name, column)| (name.to_owned(), column.shape.to_string()));
        Self {
            rust_struct: entity.rust_struct.clone(),
            key: key_fields.map(str::to_owned).collect(),
            periods: entity.has_periods,
            columns: columns.collect(),
            indexes: table.indexes.iter().map(|index| (index.join(", "), true)).collect(),
        }
    }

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
