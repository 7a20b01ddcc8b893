//! The user's package: its targets, its settings and its lock.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use supra_indexer_model::lock::{self, Lock};
use supra_indexer_model::table::Backend;
use toml_edit::{DocumentMut, Item};

use crate::files::Files;

pub(crate) struct Project {
    pub files: Files,
    pub targets: Vec<Target>,
    /// The databases to write migrations for.
    pub databases: BTreeSet<Backend>,
    /// The lock as it will be saved. It is empty if there is none yet.
    pub lock: Lock,
    saved_lock: Option<Lock>,
    /// The folder of the manifest that has the profiles.
    workspace_root: PathBuf,
    /// Held until the command ends, so that two commands cannot both extend one lock.
    _turn: Option<fs::File>,
}

/// A library, binary, example, test or benchmark.
#[derive(Deserialize)]
pub(crate) struct Target {
    pub name: String,
    pub kind: Vec<String>,
    pub src_path: PathBuf,
}

#[derive(Deserialize)]
struct Metadata {
    packages: Vec<Package>,
    workspace_root: PathBuf,
}

#[derive(Deserialize)]
struct Package {
    manifest_path: PathBuf,
    targets: Vec<Target>,
    metadata: serde_json::Value,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Settings {
    databases: BTreeSet<Backend>,
}

impl Project {
    /// The package that holds the current folder.
    pub fn open() -> Result<Self> {
        let current = env::current_dir().context("cannot tell the current folder")?;
        let Some(root) = current.ancestors().find(|dir| dir.join("Cargo.toml").is_file()) else {
            bail!(
                "there is no Cargo.toml here or above\nhelp: run this in your crate, or start one with `supra-indexer new`"
            );
        };
        // Where a folder cannot be locked, as on Windows, commands are simply not kept apart.
        let turn = fs::File::open(root).ok().filter(|folder| folder.lock().is_ok());
        let files = Files::open(root.to_owned())?;
        let Metadata { packages, workspace_root } = read_metadata(root)?;
        let manifest = root.join("Cargo.toml");
        let package = packages.into_iter().find(|package| package.manifest_path == manifest).context(
            "this Cargo.toml is a workspace, not a package\nhelp: run this in the member that holds the events",
        )?;
        let databases = match package.metadata.get("supra-indexer") {
            None => Backend::ALL.into(),
            Some(settings) => {
                Settings::deserialize(settings)
                    .context("bad [package.metadata.supra-indexer] in Cargo.toml")?
                    .databases
            }
        };
        ensure!(
            !databases.is_empty(),
            "`databases` in Cargo.toml is empty\nhelp: list \"postgres\", \"sqlite\" or both"
        );
        let saved_lock = files.exists(lock::FILE_NAME).then(|| Lock::read(root)).transpose()?;
        let lock = saved_lock.clone().unwrap_or_default();
        Ok(Self {
            files,
            targets: package.targets,
            databases,
            lock,
            saved_lock,
            workspace_root,
            _turn: turn,
        })
    }

    /// A package with one binary, to be written into the empty folder `root`.
    pub fn blank(root: PathBuf) -> Result<Self> {
        let main = Target {
            name: "main".to_owned(),
            kind: vec!["bin".to_owned()],
            src_path: root.join("src/main.rs"),
        };
        let files = Files::open(root.clone())?;
        let databases = Backend::ALL.into();
        Ok(Self {
            files,
            targets: vec![main],
            databases,
            lock: Lock::default(),
            saved_lock: None,
            workspace_root: root,
            _turn: None,
        })
    }

    pub fn has_lock(&self) -> bool {
        self.saved_lock.is_some()
    }

    /// Whether the manifest has a release build check integers for overflow.
    pub fn checks_overflow(&self) -> bool {
        let manifest = self.files.read(self.workspace_root.join("Cargo.toml")).unwrap_or_default();
        let manifest: DocumentMut = manifest.parse().unwrap_or_default();
        let path = ["profile", "release", "overflow-checks"];
        let setting = path.into_iter().try_fold(manifest.as_item(), |item, key| item.get(key));
        setting.and_then(Item::as_bool) == Some(true)
    }

    /// Writes what is pending, and the lock if it has changed. Returns the paths.
    pub fn save(mut self) -> Result<Vec<PathBuf>> {
        if self.saved_lock.as_ref().is_none_or(|saved| saved.to_string() != self.lock.to_string()) {
            let text = self.lock.to_string();
            Lock::parse(&text)
                .context("the new lock could not be read back, so nothing was written")?;
            self.files.write(lock::FILE_NAME, text);
        }
        self.files.commit()
    }

    /// Like [`Self::save`], and lists the files for the user.
    pub fn save_and_report(self) -> Result<()> {
        let written = self.save()?;
        if written.is_empty() {
            say!("Everything is up to date; nothing was written.");
        }
        for path in written {
            say!("Wrote {}", path.display());
        }
        Ok(())
    }
}

/// Cargo alone knows all the ways to declare a target. This neither builds nor uses the network.
fn read_metadata(root: &Path) -> Result<Metadata> {
    let output = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()))
        .args(["metadata", "--no-deps", "--offline", "--format-version", "1"])
        .current_dir(root)
        .output()
        .context("cannot run `cargo`, which must be on the PATH")?;
    ensure!(
        output.status.success(),
        "Cargo cannot read Cargo.toml:\n{}",
        String::from_utf8_lossy(&output.stderr).trim()
    );
    serde_json::from_slice(&output.stdout).context("cannot understand `cargo metadata`")
}
