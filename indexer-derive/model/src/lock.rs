//! `indexer.lock`: the schema that the migrations produce, and the files that go with it.
//!
//! It is TOML in which every line stands alone and in sorted order, so that branches merge.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::{fmt, fs, io};

use serde::Deserialize;

use crate::abi::{Abis, read_modules};
use crate::address::AddressBook;
use crate::chain::Chain;
use crate::move_type::ModuleId;
use crate::names::{excerpt, is_identifier, is_word, is_word_char, printable};
use crate::table::{Backend, Column, Table};

/// The name of the file.
pub const FILE_NAME: &str = "indexer.lock";

/// What to do when the lock lists a migration that is not on disk.
pub const MISSING_MIGRATION_HELP: &str = "restore it from version control; or to discard one that \
    was never applied, restore indexer.lock to before it and generate again";

/// The format that this release writes, and the newest that it reads.
const VERSION: u32 = 1;

const MAX_BYTES: usize = 16 << 20;

/// The contents of `indexer.lock`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Lock {
    /// The databases whose migrations produce `tables`.
    pub databases: BTreeSet<Backend>,
    /// The folder name of each migration, and the databases that have it.
    pub migrations: BTreeMap<String, BTreeSet<Backend>>,
    /// What the named addresses stood for when the ABIs were saved.
    pub addresses: AddressBook,
    /// The modules whose ABI is saved at [`abi_path`].
    pub abis: BTreeSet<ModuleId>,
    /// The event tables, by name.
    pub tables: BTreeMap<String, Table>,
}

/// Why the lock, or a file that it lists, cannot be used.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs)]
pub enum LockError {
    #[error("cannot read {FILE_NAME}: {0}")]
    Unreadable(io::Error),
    #[error(
        "{FILE_NAME} has a merge conflict at line {0}\n\
         help: keep the lines that either side added, drop those that either removed or replaced, \
         then run `supra-indexer migrate check`"
    )]
    Conflict(usize),
    #[error(
        "{FILE_NAME} has format version {0}, but this release of supra-indexer reads up to {VERSION}\n\
         help: run `cargo update supra-indexer`, and install the matching CLI"
    )]
    Newer(u32),
    #[error("{FILE_NAME} is damaged: {0}\nhelp: restore it from version control")]
    Damaged(String),
    #[error(
        "{FILE_NAME} lists {path}, but {reason}\n\
         help: restore it from version control, or run `supra-indexer abi pull`"
    )]
    Abi { path: String, reason: String },
}

/// Where the ABI of `module` is saved, from the lock's folder.
pub fn abi_path(module: &ModuleId) -> String {
    match module.as_program() {
        Some(program) => format!("abi/{program}.json"),
        None => format!("abi/{}/{}.json", module.account, module.name),
    }
}

/// The folder of the migrations for `backend`, from the lock's folder.
pub fn migrations_path(backend: Backend) -> String {
    format!("migrations/{backend}")
}

/// The version by which Diesel orders the migration in the folder `name`.
pub fn migration_version(name: &str) -> String {
    name.split('_').next().unwrap_or(name).replace('-', "")
}

/// The migrations for `backend` that are on disk, whether the lock lists them or not.
pub fn migrations_on_disk(root: &Path, backend: Backend) -> BTreeSet<String> {
    let entries = fs::read_dir(root.join(migrations_path(backend))).into_iter().flatten().flatten();
    entries
        .filter(|entry| entry.path().join("up.sql").is_file())
        .filter_map(|entry| entry.file_name().into_string().ok())
        .filter(|name| is_migration_name(name))
        .collect()
}

fn is_migration_name(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|c| is_word_char(c) || c == '-')
}

/// The nearest folder at or above `start` that holds a lock, without leaving the package.
pub fn find_root(start: &Path) -> Option<PathBuf> {
    let ends_search = |dir: &&Path| [FILE_NAME, "Cargo.toml"].iter().any(|f| dir.join(f).is_file());
    let dir = start.ancestors().find(ends_search)?;
    dir.join(FILE_NAME).is_file().then(|| dir.to_owned())
}

impl Lock {
    /// Reads the lock in the folder `root`.
    pub fn read(root: &Path) -> Result<Self, LockError> {
        Self::parse(&fs::read_to_string(root.join(FILE_NAME)).map_err(LockError::Unreadable)?)
    }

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

    /// Reads the saved ABI of `module` into `abis`, if the lock lists one.
    pub fn load_abi(
        &self,
        root: &Path,
        module: &ModuleId,
        abis: &mut Abis,
    ) -> Result<(), LockError> {
        if !self.abis.contains(module) {
            return Ok(());
        }
        let path = abi_path(module);
        let fail = |reason: String| LockError::Abi { path: path.clone(), reason };
        let text = fs::read_to_string(root.join(&path))
            .map_err(|error| fail(format!("it cannot be read: {}", error.kind())))?;
        let modules = read_modules(&text).map_err(|error| fail(error.to_string()))?;
        let found = modules.into_iter().find(|found| found.id == *module);
        abis.insert(found.ok_or_else(|| fail(format!("it does not hold `{module}`")))?);
        Ok(())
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
        for Table { name: table, rust_struct, chain, event, block_details, columns, indexes } in
            self.tables.values()
        {
            writeln!(f)?;
            if *block_details {
                writeln!(f, "tables.{table}.block_details = true")?;
            }
            if *chain != Chain::default() {
                writeln!(f, "tables.{table}.chain = \"{chain}\"")?;
            }
            let mut columns: Vec<_> = columns.iter().collect();
            columns.sort_by_key(|column| &column.name);
            for Column { name, field, shape } in columns {
                let value = format!("{{ field = \"{field}\", type = \"{shape}\" }}");
                writeln!(f, "tables.{table}.columns.{name} = {value}")?;
            }
            writeln!(f, "tables.{table}.event = \"{event}\"")?;
            for columns in indexes {
                writeln!(f, "tables.{table}.indexes.\"{}\" = true", columns.join(", "))?;
            }
            writeln!(f, "tables.{table}.struct = \"{rust_struct}\"")?;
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
        let mut table = Table {
            name: checked(name, is_identifier)?,
            rust_struct: checked(self.rust_struct, is_identifier)?,
            chain: self.chain.as_deref().map(str::parse).transpose()?.unwrap_or_default(),
            event: self.event.parse()?,
            block_details: self.block_details,
            columns: Vec::new(),
            indexes: BTreeSet::new(),
        };
        for (name, ColumnEntry { field, shape }) in self.columns {
            let field = checked(field, |field| is_word(field) && table.column_of(field).is_none())?;
            let (name, shape) = (checked(name, is_identifier)?, shape.parse()?);
            table.columns.push(Column { name, field, shape });
        }
        for index in set_keys(self.indexes) {
            let exists = |name: &str| {
                table.column(name).is_some() || table.built_ins().column(name).is_some()
            };
            let columns = index.split(',').map(|name| checked(name.trim().to_owned(), exists));
            let columns = columns.collect::<Checked<_>>()?;
            table.indexes.insert(columns);
        }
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
