//! A user's crate, outside the checkout.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, MutexGuard, PoisonError};

use tempfile::TempDir;

use super::process::Finished;
use super::{Db, Process};

pub struct Package {
    pub root: PathBuf,
    _folder: TempDir,
}

fn one_build_at_a_time() -> MutexGuard<'static, ()> {
    static BUILDS: Mutex<()> = Mutex::new(());
    BUILDS.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn checkout() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// The tests' own, so that most dependencies are built already.
fn target() -> &'static Path {
    Path::new(env!("CARGO_TARGET_TMPDIR")).parent().unwrap()
}

/// Makes any Cargo that `command` runs use what the tests have built.
pub fn share_built_dependencies(command: &mut Command) {
    command
        .env("CARGO_TARGET_DIR", target())
        .env("CARGO_PROFILE_DEV_DEBUG", "false")
        .env("CARGO_TERM_COLOR", "never");
    // Cargo has set these for the tests. `ring` watches them, and it and all above it would be built again.
    for (name, _) in std::env::vars() {
        if name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_") {
            command.env_remove(name);
        }
    }
}

/// Runs the CLI in `folder`. `arguments` are split at spaces.
pub fn cli(folder: &Path, arguments: &str) -> Finished {
    let mut command = Command::new(env!("CARGO_BIN_EXE_test-cli"));
    Process::start(command.current_dir(folder).args(arguments.split_whitespace()))
        .finish_eventually()
}

impl Package {
    /// The place for a package called `name`, which does not exist yet.
    pub fn planned(name: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self { root: folder.path().join(name), _folder: folder }
    }

    pub fn with_main(name: &str, main: &str) -> Self {
        let (this, sdk) = (Self::planned(name), checkout().join("indexer-core"));
        let dependencies =
            format!("diesel = '2'\nsupra-indexer = {{ path = {sdk:?} }}\ntokio = '1'");
        this.write(
            "Cargo.toml",
            &format!(
                "[package]\nname = '{name}'\nedition = '2024'\n[dependencies]\n{dependencies}\n"
            ),
        );
        this.write("src/main.rs", main);
        this
    }

    /// A copy, called `name`, of the package in a `folder` of the checkout.
    pub fn copy_of(folder: &str, name: &str) -> Self {
        let (this, original) = (Self::planned(name), checkout().join(folder));
        files_in(&original).iter().for_each(|(path, text)| this.write(path, text));
        let old_name = original.file_name().unwrap().display();
        this.edit("Cargo.toml", &format!("name = \"{old_name}\""), &format!("name = \"{name}\""));
        this.edit("Cargo.toml", "../..", &checkout().display().to_string());
        this
    }

    /// Runs `supra-indexer new` for this package.
    pub fn scaffold(&self, arguments: &str) -> Finished {
        cli(self.root.parent().unwrap(), &format!("new {} {arguments}", self.root.display()))
    }

    pub fn cli(&self, arguments: &str) -> Finished {
        cli(&self.root, arguments)
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.root.join(path)).unwrap()
    }

    pub fn write(&self, path: &str, text: &str) {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    #[track_caller]
    pub fn edit(&self, path: &str, from: &str, to: &str) {
        let text = self.read(path);
        assert!(text.contains(from), "no `{from}` in:\n{text}");
        self.write(path, &text.replace(from, to));
    }

    /// Every text file, by its path from the root.
    pub fn files(&self) -> BTreeMap<String, String> {
        files_in(&self.root)
    }

    /// The text of each `up.sql` or `down.sql` for the kind of database that `db` is, oldest first.
    pub fn scripts(&self, db: &Db, file: &str) -> Vec<String> {
        let folder = if db.is_postgres() { "migrations/postgres/" } else { "migrations/sqlite/" };
        self.files()
            .into_iter()
            .filter(|(path, _)| path.starts_with(folder) && path.ends_with(file))
            .map(|(_, sql)| sql)
            .collect()
    }

    pub fn build(&self) -> Finished {
        self.cargo("build --offline")
    }

    /// Runs Cargo with every feature of the library on, as the tests have built it already.
    pub fn cargo(&self, arguments: &str) -> Finished {
        let manifest = self.read("Cargo.toml");
        let union = format!(
            "[dependencies]\nsupra-indexer-union = {{ path = {:?} }}",
            checkout().join("tests/union")
        );
        self.edit("Cargo.toml", "[dependencies]", &union);
        let finished = self.plain_cargo(arguments);
        self.write("Cargo.toml", &manifest);
        finished
    }

    /// Runs Cargo on the package just as it is.
    pub fn plain_cargo(&self, arguments: &str) -> Finished {
        let _turn = one_build_at_a_time();
        if !self.root.join("Cargo.lock").exists() {
            fs::copy(checkout().join("Cargo.lock"), self.root.join("Cargo.lock")).unwrap();
        }
        let mut command = Command::new(env!("CARGO"));
        share_built_dependencies(&mut command);
        Process::start(command.current_dir(&self.root).args(arguments.split_whitespace()))
            .finish_eventually()
    }

    /// Runs the program that was last built, in the package's folder.
    pub fn run(&self, arguments: &str) -> Finished {
        self.start(arguments).finish()
    }

    pub fn start(&self, arguments: &str) -> Process {
        self.start_binary(&self.binary(), arguments)
    }

    /// Copies the program that was last built, so that it can be run after the next build too.
    pub fn keep_binary(&self, name: &str) -> PathBuf {
        let kept = self.root.with_file_name(name);
        // A copy that this process had open could still be so in a child that another test is starting.
        assert!(Command::new("cp").arg(self.binary()).arg(&kept).status().unwrap().success());
        kept
    }

    pub fn binary(&self) -> PathBuf {
        target().join("debug").join(self.root.file_name().unwrap())
    }

    pub fn start_binary(&self, binary: &Path, arguments: &str) -> Process {
        let mut command = Command::new(binary);
        Process::start(
            command.env_clear().current_dir(&self.root).args(arguments.split_whitespace()),
        )
    }
}

fn files_in(root: &Path) -> BTreeMap<String, String> {
    let (mut files, mut folders) = (BTreeMap::new(), vec![root.to_owned()]);
    while let Some(folder) = folders.pop() {
        for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
            if path.is_dir() {
                folders.push(path);
            } else if let Ok(text) = fs::read_to_string(&path) {
                files.insert(path.strip_prefix(root).unwrap().display().to_string(), text);
            }
        }
    }
    files
}
