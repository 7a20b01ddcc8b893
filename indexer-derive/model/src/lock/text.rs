//! The lock as text: TOML in which every line stands alone and in sorted order, so that branches merge.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::Deserialize;

use super::paths::is_migration_name;
use super::{Lock, LockError, VERSION};
use crate::chain::Chain;
use crate::names::{excerpt, is_identifier, is_word, printable};
use crate::table::{Backend, Column, EventOrigin, Origin, Table};

const MAX_BYTES: usize = 16 << 20;

impl Lock {
    /// Reads the text of a lock.
    pub fn parse(text: &str) -> Result<Self, LockError> {
        if text.len() > MAX_BYTES {
            return Err(LockError::Damaged(format!("it is larger than {} MiB", MAX_BYTES >> 20)));
        }
        let is_marker =
            |line: &str| ["<<<<<<<", "=======", ">>>>>>>"].iter().any(|m| line.starts_with(m));
        if let Some(index) = text.lines().position(is_marker) {
            return Err(LockError::Conflict(index + 1));
        }
        let damaged = |error: toml::de::Error| {
            let start = error.span().map_or(0, |span| span.start);
            let line = text.bytes().take(start).filter(|byte| *byte == b'\n').count() + 1;
            LockError::Damaged(format!("line {line}: {}", printable(error.message())))
        };
        // A newer format may not parse as this one, and its version is the better explanation.
        let file = toml::from_str::<LockFile>(text);
        let version = match &file {
            Ok(file) => file.version,
            Err(_) => toml::from_str::<Versioned>(text).map_err(damaged)?.version,
        };
        if version > VERSION {
            return Err(LockError::Newer(version));
        }
        file.map_err(damaged)?.into_lock().map_err(|error| LockError::Damaged(error.to_string()))
    }
}

/// Every name was checked to be a plain word, so none needs escaping.
impl fmt::Display for Lock {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fn list(items: impl IntoIterator<Item = impl fmt::Display>) -> String {
            let items: Vec<_> = items.into_iter().map(|item| format!("\"{item}\"")).collect();
            format!("[{}]", items.join(", "))
        }

        writeln!(f, "# Written by `supra-indexer`. Commit it with the migrations.")?;
        writeln!(f, "version = {VERSION}\ndatabases = {}", list(&self.databases))?;
        if !self.abis.is_empty() {
            writeln!(f)?;
        }
        for module in &self.abis {
            writeln!(f, "abis.\"{module}\" = true")?;
        }
        for (name, address) in &self.addresses.0 {
            writeln!(f, "addresses.{name} = \"{address}\"")?;
        }
        writeln!(f)?;
        for (name, backends) in &self.migrations {
            writeln!(f, "migrations.{name} = {}", list(backends))?;
        }
        for table in self.tables.values() {
            match &table.origin {
                Origin::Event(event) => write_event_table(f, table, event)?,
                // No migration of a project creates these.
                Origin::Internal | Origin::Query(_) => {}
            }
        }
        Ok(())
    }
}

fn write_event_table(
    f: &mut fmt::Formatter<'_>,
    table: &Table,
    event: &EventOrigin,
) -> fmt::Result {
    let prefix = format!("tables.{}", table.name);
    writeln!(f)?;
    if event.asks_for_details {
        writeln!(f, "{prefix}.block_details = true")?;
    }
    if event.chain != Chain::default() {
        writeln!(f, "{prefix}.chain = \"{}\"", event.chain)?;
    }
    let mut fields: Vec<_> = table.fields().collect();
    fields.sort_by_key(|(_, column)| &column.name);
    for (field, Column { name, shape, .. }) in fields {
        writeln!(f, "{prefix}.columns.{name} = {{ field = \"{field}\", type = \"{shape}\" }}")?;
    }
    writeln!(f, "{prefix}.event = \"{}\"", event.event_type)?;
    for index in BTreeSet::from_iter(&table.indexes) {
        writeln!(f, "{prefix}.indexes.\"{}\" = true", index.join(", "))?;
    }
    writeln!(f, "{prefix}.struct = \"{}\"", event.rust_struct)
}

#[derive(Deserialize)]
struct Versioned {
    version: u32,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct LockFile {
    version: u32,
    databases: BTreeSet<Backend>,
    #[serde(default)]
    abis: BTreeMap<String, bool>,
    #[serde(default)]
    addresses: BTreeMap<String, String>,
    #[serde(default)]
    migrations: BTreeMap<String, BTreeSet<Backend>>,
    #[serde(default)]
    tables: BTreeMap<String, TableEntry>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct TableEntry {
    event: String,
    #[serde(rename = "struct")]
    rust_struct: String,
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

type Checked<T> = Result<T, Box<dyn std::error::Error>>;

fn checked(name: String, is_valid: impl Fn(&str) -> bool) -> Checked<String> {
    if is_valid(&name) {
        Ok(name)
    } else {
        Err(format!("unexpected name `{}`", excerpt(&name)).into())
    }
}

fn set_keys(set: BTreeMap<String, bool>) -> impl Iterator<Item = String> {
    set.into_iter().filter_map(|(key, present)| present.then_some(key))
}

impl LockFile {
    fn into_lock(self) -> Checked<Lock> {
        let mut lock = Lock { databases: self.databases, ..Lock::default() };
        for module in set_keys(self.abis) {
            lock.abis.insert(module.parse()?);
        }
        for (name, address) in self.addresses {
            lock.addresses.0.insert(checked(name, is_identifier)?, address.parse()?);
        }
        for (name, backends) in self.migrations {
            lock.migrations.insert(checked(name, is_migration_name)?, backends);
        }
        for (name, table) in self.tables {
            lock.tables.insert(name.clone(), table.into_table(name)?);
        }
        Ok(lock)
    }
}

impl TableEntry {
    fn into_table(self, name: String) -> Checked<Table> {
        let name = checked(name, is_identifier)?;
        let event = EventOrigin {
            rust_struct: checked(self.rust_struct, is_identifier)?,
            chain: self.chain.as_deref().map(str::parse).transpose()?.unwrap_or_default(),
            event_type: self.event.parse()?,
            asks_for_details: self.block_details,
        };
        let mut table = Table::of_event(name, event, Vec::new(), Vec::new());
        for (name, ColumnEntry { field, shape }) in self.columns {
            let field = checked(field, |field| is_word(field) && table.column_of(field).is_none())?;
            let name = checked(name, is_identifier)?;
            table.columns.push(Column::of_field(&name, &field, shape.parse()?));
        }
        let mut indexes = BTreeSet::new();
        for index in set_keys(self.indexes) {
            let exists = |name: &str| table.column(name).is_some();
            let columns = index.split(',').map(|name| checked(name.trim().to_owned(), exists));
            indexes.insert(columns.collect::<Checked<Vec<_>>>()?);
        }
        table.indexes = indexes.into_iter().collect();
        Ok(table)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LOCK: &str = r#"# Written by `supra-indexer`. Commit it with the migrations.
version = 1
databases = ["postgres", "sqlite"]

abis."0x7::pool" = true
addresses.dex = "0x7"

migrations.2026-01-02-030405-0000_init = ["postgres", "sqlite"]

tables.swap.block_details = true
tables.swap.columns.fees = { field = "fees", type = "Vec<{ bps: u16 }>" }
tables.swap.columns.kind = { field = "type", type = "u8" }
tables.swap.event = "dex::pool::Swap"
tables.swap.indexes."kind, tx_hash" = true
tables.swap.struct = "Swap"
"#;

    #[test]
    fn a_lock_reads_back_the_same_however_it_was_saved() {
        let reversed: Vec<_> = LOCK.lines().rev().collect();
        for text in
            [LOCK, &LOCK.replace('\n', "\r\n"), &format!("\u{feff}{LOCK}"), &reversed.join("\n")]
        {
            assert_eq!(Lock::parse(text).unwrap().to_string(), LOCK);
        }
    }

    #[test]
    fn a_newer_format_is_named_before_its_unknown_keys() {
        let newer = LOCK.replace("version = 1", "version = 2\nviews = []");
        assert!(matches!(Lock::parse(&newer), Err(LockError::Newer(2))));
    }

    #[test]
    fn names_that_could_leave_their_place_are_refused() {
        let edits = [
            ("2026-01-02-030405-0000_init", "\"../../up\""),
            ("columns.fees", "columns.\"a'b\""),
            ("kind, tx_hash", "nothing"),
            ("0x7::pool", "0x7::../pool"),
        ];
        for (good, bad) in edits {
            assert!(
                matches!(Lock::parse(&LOCK.replace(good, bad)), Err(LockError::Damaged(_))),
                "{bad}"
            );
        }
    }
}
