//! Writes to a project that take effect all together or not at all.
//!
//! The files are first written to a staging folder. Renaming that folder is the moment of commit;
//! they are then moved into place, and if that is cut short, the next command finishes it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Context, Result};
use supra_indexer_model::lock::{migrations_on_disk, migrations_path};
use supra_indexer_model::table::Backend;

const STAGING: &str = ".supra-indexer-staging";
const COMMITTED: &str = ".supra-indexer-committed";
/// In either folder, the list of the folders to remove, one to a line.
const REMOVALS: &str = ".removals";

/// A project's files, as they will be once the pending writes are committed.
pub(crate) struct Files {
    root: PathBuf,
    /// By their path from the root.
    pending: BTreeMap<PathBuf, String>,
    /// The folders to remove, by their path from the root.
    removals: Vec<String>,
}

impl Files {
    pub fn open(root: PathBuf) -> Result<Self> {
        let this = Self { root, pending: BTreeMap::new(), removals: Vec::new() };
        this.finish().context("cannot finish the writes of an interrupted command")?;
        Ok(this)
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// `path` from the root, if it lies below it.
    pub fn relative<'a>(&self, path: &'a Path) -> &'a Path {
        path.strip_prefix(&self.root).unwrap_or(path)
    }

    pub fn exists(&self, path: impl AsRef<Path>) -> bool {
        self.pending.contains_key(self.relative(path.as_ref())) || self.root.join(path).is_file()
    }

    pub fn read(&self, path: impl AsRef<Path>) -> Result<String> {
        let path = self.relative(path.as_ref());
        match self.pending.get(path) {
            Some(text) => Ok(text.clone()),
            None => fs::read_to_string(self.root.join(path))
                .with_context(|| format!("cannot read {}", path.display())),
        }
    }

    /// Does nothing if the file holds `text` already, whatever its line ends.
    pub fn write(&mut self, path: impl AsRef<Path>, text: String) {
        if !self.read(&path).is_ok_and(|old| old.lines().eq(text.lines())) {
            self.pending.insert(self.relative(path.as_ref()).to_owned(), text);
        }
    }

    /// Removes the folder of a migration, along with the pending writes.
    pub fn remove_migration(&mut self, backend: Backend, name: &str) {
        self.removals.push(format!("{}/{name}", migrations_path(backend)));
    }

    /// Returns the paths that were written.
    pub fn commit(self) -> Result<Vec<PathBuf>> {
        if self.pending.is_empty() && self.removals.is_empty() {
            return Ok(Vec::new());
        }
        let staging = self.root.join(STAGING);
        let staged = self
            .stage(&staging)
            .and_then(|()| Ok(fs::rename(&staging, self.root.join(COMMITTED))?));
        if staged.is_err() {
            let _ = fs::remove_dir_all(&staging);
        }
        staged.context("nothing was written")?;
        self.finish()
            .context("cannot move the new files into place; the next command will try again")?;
        Ok(self.pending.into_keys().collect())
    }

    fn stage(&self, staging: &Path) -> Result<()> {
        fs::create_dir(staging)?;
        fs::write(staging.join(REMOVALS), self.removals.join("\n"))?;
        for (path, text) in &self.pending {
            // Found now, while the command can still fail as a whole.
            let target = self.root.join(path);
            let obstacle = target.ancestors().skip(1).find(|parent| parent.is_file());
            if let Some(obstacle) = obstacle.or(target.is_dir().then_some(&target)) {
                anyhow::bail!(
                    "{} is in the way of {}",
                    self.relative(obstacle).display(),
                    path.display()
                );
            }
            let staged = staging.join(path);
            fs::create_dir_all(staged.parent().unwrap_or(staging))?;
            fs::write(staged, text).with_context(|| format!("cannot write {}", path.display()))?;
        }
        Ok(())
    }

    fn finish(&self) -> io::Result<()> {
        let [staging, committed] = [STAGING, COMMITTED].map(|name| self.root.join(name));
        if staging.exists() {
            fs::remove_dir_all(staging)?;
        }
        if committed.exists() {
            self.remove_listed(&committed.join(REMOVALS))?;
            move_into(&committed, &self.root)?;
        }
        Ok(())
    }

    /// Removes the folders in the file `list`, and then that file. An earlier try may have removed some.
    fn remove_listed(&self, list: &Path) -> io::Result<()> {
        if !list.exists() {
            return Ok(());
        }
        let text = fs::read_to_string(list)?;
        // The list may have come with a checkout, so nothing but a migration is removed for it.
        let migrations = Backend::ALL.into_iter().flat_map(|backend| {
            let names = migrations_on_disk(&self.root, backend).into_iter();
            names.map(move |name| format!("{}/{name}", migrations_path(backend)))
        });
        for folder in migrations.filter(|folder| text.lines().any(|line| line == folder)) {
            fs::remove_dir_all(self.root.join(folder))?;
        }
        fs::remove_file(list)
    }
}

/// A new folder moves in one step, so that a migration never shows without both of its files.
fn move_into(from: &Path, to: &Path) -> io::Result<()> {
    if !to.is_dir() {
        return fs::rename(from, to);
    }
    let mut entries = fs::read_dir(from)?.collect::<io::Result<Vec<_>>>()?;
    // Folders first, so that the lock never lists what is not there yet.
    entries.sort_by_key(|entry| entry.path().is_file());
    for entry in entries {
        move_into(&entry.path(), &to.join(entry.file_name()))?;
    }
    fs::remove_dir(from)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_interrupted_commit_is_finished_or_forgotten_whole() {
        for (reached, is_kept) in [(STAGING, false), (COMMITTED, true)] {
            let root = tempfile::tempdir().unwrap();
            let mut files = Files::open(root.path().to_owned()).unwrap();
            files.write("migrations/one/up.sql", "up".to_owned());
            files.write("indexer.lock", "lock".to_owned());
            files.stage(&root.path().join(reached)).unwrap();

            let files = Files::open(root.path().to_owned()).unwrap();
            assert_eq!(
                [files.exists("migrations/one/up.sql"), files.exists("indexer.lock")],
                [is_kept; 2]
            );
            assert!(!root.path().join(reached).exists());
        }
    }
}
