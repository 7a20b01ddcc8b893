//! Whether the migrations on disk lead to the lock's tables.
//!
//! Each generated `up.sql` has a stamp: what it adds to a checksum of the tables. Branches that change
//! different things add up in any order. Two that change the same thing do not, and their SQL may fail.

use std::fs;
use std::num::Wrapping;
use std::path::Path;

use super::paths::{is_migration_name, migration_version, migrations_on_disk, migrations_path};
use super::{FILE_NAME, Lock};
use crate::migration::Tables;
use crate::names::{excerpt, stable_hash};
use crate::table::{Backend, Column};

const STAMP: &str = "-- supra-indexer stamp:";

/// The first line of an `up.sql` that `migrate new` has left to the user.
pub const UNWRITTEN: &str = "-- Your SQL goes here, in place of this line.";

/// The first line of the migration from the tables `old` to `new`.
pub fn stamp(old: &Tables, new: &Tables) -> String {
    stamp_of(checksum(new) - checksum(old))
}

fn stamp_of(change: Wrapping<u64>) -> String {
    format!("{STAMP} {change:016x}")
}

/// The sum of the stamps in the `up.sql` of a migration, if it has any.
fn read_stamps(root: &Path, backend: Backend, name: &str) -> Option<Wrapping<u64>> {
    let sql = read_up(root, backend, name);
    let stamps = sql.lines().filter_map(|line| line.split_once(STAMP));
    let stamps = stamps.filter_map(|(_, digits)| u64::from_str_radix(digits.trim(), 16).ok());
    stamps.map(Wrapping).reduce(|sum, stamp| sum + stamp)
}

/// Whether a migration was generated, and not written by hand.
pub fn is_stamped(root: &Path, backend: Backend, name: &str) -> bool {
    read_stamps(root, backend, name).is_some()
}

/// Whether a migration was generated to lead from the tables `old` to `new`.
pub fn has_stamp(root: &Path, backend: Backend, name: &str, old: &Tables, new: &Tables) -> bool {
    read_stamps(root, backend, name) == Some(checksum(new) - checksum(old))
}

/// What keeps the migrations for `backend` from being applied, each with advice.
pub fn obstacles(root: &Path, backend: Backend) -> Vec<String> {
    let folder = migrations_path(backend);
    let names = migrations_on_disk(root, backend);
    // Once it was applied, what is written there later would never run.
    let unwritten = names.iter().filter(|name| read_up(root, backend, name).contains(UNWRITTEN));
    let unwritten = unwritten.map(|name| {
        format!(
            "{folder}/{name}/up.sql has yet to be written\n\
             help: put your SQL in place of its first line, or delete that line if {backend} needs none"
        )
    });
    let same_version =
        names.array_windows().filter(|[a, b]| migration_version(a) == migration_version(b));
    let same_version = same_version.map(|[a, b]| {
        format!(
            "{folder}/{a} and {b} have the same version, so only one would run\n\
             help: renumber the newer one, in {FILE_NAME} too"
        )
    });
    let scripts = names
        .iter()
        .flat_map(|name| ["up", "down"].map(|way| format!("{folder}/{name}/{way}.sql")));
    let not_utf8 = scripts
        .filter(|path| fs::read(root.join(path)).is_ok_and(|bytes| str::from_utf8(&bytes).is_err()))
        .map(|path| format!("{path} is not UTF-8\nhelp: save it in that encoding"));
    unwritten.chain(same_version).chain(not_utf8).collect()
}

fn read_up(root: &Path, backend: Backend, name: &str) -> String {
    let path = root.join(migrations_path(backend)).join(name).join("up.sql");
    String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).into_owned()
}

/// Migrations store it, so it can never change. It covers only what takes SQL to alter.
fn checksum(tables: &Tables) -> Wrapping<u64> {
    let describe = |Column { name, shape, .. }: &Column| {
        let sql_type = shape.column_type().sql(Backend::Postgres);
        format!("{name} {sql_type} {}", shape.is_optional())
    };
    let mut facts = Vec::new();
    for table in tables.values() {
        for column in &table.columns {
            facts.push(format!("{} has {}", table.name, describe(column)));
        }
        if table.entity().is_some() {
            facts.push(format!("{} has the key {}", table.name, table.key.join(", ")));
        }
        for index in &table.indexes {
            let columns = index.iter().filter_map(|name| table.column(name));
            let columns: Vec<_> = columns.map(describe).collect();
            facts.push(format!("{} indexes {}", table.name, columns.join(", ")));
        }
    }
    facts.iter().map(|fact| Wrapping(stable_hash(fact))).sum()
}

/// How the migrations on disk disagree with the lock.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs)]
pub enum HistoryError {
    #[error(
        "{FILE_NAME} lists {folder}/{name}, but its up.sql is missing\n\
         help: restore it from version control; or to discard one that was never applied, \
         delete its folders and restore {FILE_NAME} to before it"
    )]
    Missing { folder: String, name: String },
    #[error("`{}` in {folder} cannot name a migration\nhelp: use ASCII letters, digits, `-` and `_`", excerpt(.name))]
    BadName { folder: String, name: String },
    #[error(
        "{folder}/{name} was generated, but {FILE_NAME} does not list it\n\
         help: delete its folder for each database, or restore the {FILE_NAME} that lists it"
    )]
    Unlisted { folder: String, name: String },
    #[error(
        "{folder} does not lead to the tables in {FILE_NAME}; two branches may have changed the same column or table\n\
         help: delete the generated migrations of the branch that was never applied, take the other's {FILE_NAME}, and generate again\n\
         help: if you have made the SQL agree by hand, add `{missing_stamp}` to the newest up.sql"
    )]
    OtherTables { folder: String, missing_stamp: String },
}

impl Lock {
    /// Fails unless the migrations for `backend` under `root` agree with it.
    pub fn check_migrations(&self, root: &Path, backend: Backend) -> Result<(), HistoryError> {
        let folder = migrations_path(backend);
        let on_disk = migrations_on_disk(root, backend);
        let is_listed = |name: &str| {
            self.migrations.get(name).is_some_and(|backends| backends.contains(&backend))
        };
        if let Some(name) =
            self.migrations.keys().find(|name| is_listed(name) && !on_disk.contains(name))
        {
            return Err(HistoryError::Missing { folder, name: name.clone() });
        }
        if let Some(name) = on_disk.iter().find(|name| !is_migration_name(name)) {
            return Err(HistoryError::BadName { folder, name: name.clone() });
        }
        if !self.databases.contains(&backend) {
            return Ok(());
        }
        let mut unexplained = checksum(&self.tables);
        for name in on_disk {
            let Some(stamp) = read_stamps(root, backend, &name) else { continue };
            if !is_listed(&name) {
                return Err(HistoryError::Unlisted { folder, name });
            }
            unexplained -= stamp;
        }
        if unexplained != Wrapping(0) {
            return Err(HistoryError::OtherTables { folder, missing_stamp: stamp_of(unexplained) });
        }
        Ok(())
    }
}
