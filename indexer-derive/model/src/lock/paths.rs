//! Where the files that go with a lock are.

use std::fs;
use std::path::{Path, PathBuf};

use super::FILE_NAME;
use crate::move_type::ModuleId;
use crate::names::is_word_char;
use crate::table::Backend;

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

/// The migrations for `backend` that are on disk, in order, whether the lock lists them or not.
pub fn migrations_on_disk(root: &Path, backend: Backend) -> Vec<String> {
    let entries = fs::read_dir(root.join(migrations_path(backend))).into_iter().flatten().flatten();
    let mut names: Vec<_> = entries
        .filter(|entry| entry.path().join("up.sql").is_file())
        .map(|entry| entry.file_name().to_string_lossy().into_owned())
        .filter(|name| !name.starts_with('.'))
        .collect();
    names.sort_by_cached_key(|name| (migration_version(name), name.clone()));
    names
}

pub(super) fn is_migration_name(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|c| is_word_char(c) || c == '-')
}

/// The nearest folder at or above `start` that holds a lock, without leaving the package.
pub fn find_root(start: &Path) -> Option<PathBuf> {
    let ends_search = |dir: &&Path| [FILE_NAME, "Cargo.toml"].iter().any(|f| dir.join(f).is_file());
    let dir = start.ancestors().find(ends_search)?;
    dir.join(FILE_NAME).is_file().then(|| dir.to_owned())
}
