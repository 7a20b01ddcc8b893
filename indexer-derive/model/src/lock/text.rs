//! The lock as text: TOML in which every line stands alone and in sorted order, so that branches merge.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::Deserialize;

use super::paths::is_migration_name;
use super::tables::{self, list};
use super::{Lock, LockError, VERSION};
use crate::lock_entries::{Checked, EntityEntry, EventEntry, checked, set_keys};
use crate::names::{is_identifier, printable};
use crate::table::Backend;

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
        let version = self.tables.values().map(tables::oldest_version).max().unwrap_or(1);
        writeln!(f, "# Written by `supra-indexer`. Commit it with the migrations.")?;
        writeln!(f, "version = {version}\ndatabases = {}", list(&self.databases))?;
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
            tables::write(f, table)?;
        }
        Ok(())
    }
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
    tables: BTreeMap<String, EventEntry>,
    #[serde(default)]
    entities: BTreeMap<String, EntityEntry>,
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
        for (name, event) in self.tables {
            lock.tables.insert(name.clone(), event.into_table(name)?);
        }
        for (name, entity) in self.entities {
            let name = checked(name, |name| !lock.tables.contains_key(name))?;
            lock.tables.insert(name.clone(), entity.into_table(name)?);
        }
        Ok(lock)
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
        let newer = LOCK.replace("version = 1", "version = 3\nviews = []");
        assert!(matches!(Lock::parse(&newer), Err(LockError::Newer(3))));
    }

    const ENTITY: &str = r#"
entities.candle.columns.at = "Option<Timestamp>"
entities.candle.columns.x = "String"
entities.candle.columns.y = "Address"
entities.candle.indexes."period, at" = true
entities.candle.key = ["y", "x"]
entities.candle.periods = true
entities.candle.struct = "Candle"
"#;

    #[test]
    fn the_version_rises_only_for_what_the_first_release_lacks() {
        let with_time = LOCK.replace("block_details", "block_time");
        let with_entity = LOCK.replacen("\ntables.", &format!("{ENTITY}\ntables."), 1);
        for text in [with_time, with_entity] {
            let written = Lock::parse(&text).unwrap().to_string();
            assert_eq!(written, text.replace("version = 1", "version = 2"));
        }
    }

    #[test]
    fn an_entity_that_no_struct_could_give_is_refused() {
        let edits =
            [("\"y\", \"x\"", "\"y\", \"y\""), ("\"y\", \"x\"", "\"z\""), ("candle", "swap")];
        for (good, bad) in edits {
            let text = format!("{LOCK}{}", ENTITY.replace(good, bad));
            assert!(matches!(Lock::parse(&text), Err(LockError::Damaged(_))), "{bad}");
        }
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
