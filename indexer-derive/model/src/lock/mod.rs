//! `indexer.lock`: the schema that the migrations produce, and the files that go with it.

mod history;
mod line_changes;
mod paths;
mod tables;
mod text;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::{fs, io};

pub use history::{HistoryError, UNWRITTEN, has_stamp, is_stamped, obstacles, stamp};
pub use line_changes::{record_changes, undo_changes};
pub use paths::{abi_path, find_root, migration_version, migrations_on_disk, migrations_path};

use crate::abi::{Abis, read_modules};
use crate::address::AddressBook;
use crate::migration::Tables;
use crate::move_type::ModuleId;
use crate::table::Backend;

/// The name of the file.
pub const FILE_NAME: &str = "indexer.lock";

/// The newest format that this release reads. It writes format 1 as long as that can say it all.
const VERSION: u32 = 2;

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
    /// The tables of events and entities, by name.
    pub tables: Tables,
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

impl Lock {
    /// Reads the lock in the folder `root`.
    pub fn read(root: &Path) -> Result<Self, LockError> {
        Self::parse(&fs::read_to_string(root.join(FILE_NAME)).map_err(LockError::Unreadable)?)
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
