//! The project's `Cargo.toml`, and where it gets `supra-indexer` from.

use std::path::Path;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use heck::ToKebabCase;
use supra_indexer_model::table::Backend;
use toml_edit::{Array, DocumentMut, InlineTable, Item, Table, Value};

use crate::files::Files;

const TEST_KIT: &str = "supra-indexer-testkit";

/// Names that Cargo refuses for a binary, or that would hide a dependency.
const TAKEN_NAMES: [&str; 10] = [
    "build",
    "core",
    "deps",
    "diesel",
    "examples",
    "incremental",
    "std",
    "supra-indexer",
    "test",
    "tokio",
];

pub(super) fn new(folder: &Path, sdk: Option<&str>, database: Option<Backend>) -> Result<String> {
    let mut dependency = sdk.map_or_else(own_source, named_source)?;
    let test_kit = test_kit_beside(&dependency)
        .map(|source| format!("[dev-dependencies]\n{TEST_KIT} = {source}\n\n"))
        .unwrap_or_default();
    if let Some(database) = database {
        let features = ["http".to_owned(), database.to_string(), "streaming".to_owned()];
        dependency.insert("default-features", false.into());
        dependency.insert("features", Array::from_iter(features).into());
    }
    dependency.fmt();
    let mut manifest = format!(
        "[package]\nname = \"{}\"\nversion = \"0.1.0\"\nedition = \"2024\"\n\n\
         [dependencies]\ndiesel = \"2.4\"\nsupra-indexer = {dependency}\n\
         tokio = {{ version = \"1\", features = [\"macros\", \"rt-multi-thread\"] }}\n\n\
         {test_kit}\
         # The first build is quicker without debug information for the dependencies.\n\
         [profile.dev]\npackage.\"*\".debug = false\n\n\
         # A sum that overflows in a handler is then a failure, and not a wrong number.\n\
         [profile.release]\noverflow-checks = true\npackage.\"*\".overflow-checks = false\n",
        package_name(folder)?
    );
    if folder.ancestors().any(|parent| parent.join("Cargo.toml").is_file()) {
        manifest += "\n# Keeps this package apart from the one around it.\n[workspace]\n";
    }
    Ok(manifest)
}

fn package_name(folder: &Path) -> Result<String> {
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    let is_legal = |name: &str| {
        name.starts_with(|c: char| c.is_ascii_lowercase())
            && name
                .chars()
                .all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || "-_".contains(c))
            && !TAKEN_NAMES.contains(&&*name.replace('_', "-"))
    };
    let choices =
        [name.to_string(), name.to_kebab_case(), format!("indexer-{}", name.to_kebab_case())];
    let legal = choices.into_iter().find(|name| is_legal(name));
    legal.with_context(|| {
        format!("`{name}` cannot name a package\nhelp: use ASCII letters, digits, `-` and `_`")
    })
}

fn named_source(sdk: &str) -> Result<InlineTable> {
    if sdk.contains("://") {
        return Ok(InlineTable::from_iter([("git", sdk)]));
    }
    if let Some((host, path)) = sdk.split_once(':').filter(|(host, _)| host.starts_with("git@")) {
        return Ok(InlineTable::from_iter([("git", format!("ssh://{host}/{path}"))]));
    }
    let given = fs::canonicalize(sdk).with_context(|| format!("cannot use `--sdk {sdk}`"))?;
    let path = [given.join("indexer-core"), given]
        .into_iter()
        .find(|path| path.join("src/lib.rs").is_file());
    let path = path.with_context(|| format!("{sdk} is not a checkout of supra-indexer"))?;
    Ok(InlineTable::from_iter([("path", path.display().to_string())]))
}

/// The test kit that comes from the same place as `library`. A folder may have the library alone.
fn test_kit_beside(library: &InlineTable) -> Option<InlineTable> {
    let Some(path) = library.get("path").and_then(Value::as_str) else {
        return Some(library.clone());
    };
    let kit = Path::new(path).with_file_name("tests").join("kit");
    kit.is_dir().then(|| InlineTable::from_iter([("path", kit.display().to_string())]))
}

/// The place that this command was built from: a git repository, a checkout, or the registry.
fn own_source() -> Result<InlineTable> {
    if let Some((url, revision)) = installed_from_git() {
        return Ok(InlineTable::from_iter([("git", url), ("rev", revision)]));
    }
    let checkout = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("indexer-core");
    if checkout.is_dir() {
        return named_source(&checkout.display().to_string());
    }
    Ok(InlineTable::from_iter([("version", env!("CARGO_PKG_VERSION"))]))
}

/// `cargo install` notes each package's source beside its `bin` folder.
fn installed_from_git() -> Option<(String, String)> {
    let file = env::current_exe().ok()?.parent()?.with_file_name(".crates.toml");
    let record: DocumentMut = fs::read_to_string(file).ok()?.parse().ok()?;
    let mut entries = record.get("v1")?.as_table()?.iter().map(|(entry, _)| entry);
    let entry = entries.find(|entry| entry.starts_with(concat!(env!("CARGO_PKG_NAME"), " ")))?;
    let (source, _) = entry.split_once("(git+")?.1.split_once(')')?;
    let (url, revision) = source.rsplit_once('#')?;
    Some((url.split('?').next()?.to_owned(), revision.to_owned()))
}

/// Has the CLI write migrations for `database` alone.
pub(super) fn set_database(files: &mut Files, database: Backend) -> Result<()> {
    let mut manifest: DocumentMut = files.read("Cargo.toml")?.parse()?;
    let mut item = manifest.as_item_mut();
    for key in ["package", "metadata", "supra-indexer"] {
        let mut missing = Table::new();
        missing.set_implicit(true);
        let table =
            item.as_table_like_mut().context("`package.metadata` in Cargo.toml is not a table")?;
        item = table.entry(key).or_insert(missing.into());
    }
    item["databases"] = toml_edit::value(Array::from_iter([database.to_string()]));
    files.write("Cargo.toml", manifest.to_string());
    Ok(())
}

/// Turns on a feature of `supra-indexer`. Returns whether it was off.
pub(super) fn turn_on(files: &mut Files, feature: &str) -> Result<bool> {
    let was_off = add_feature(files, ["dependencies", "supra-indexer"], feature)?;
    was_off.context("Cargo.toml does not depend on supra-indexer")
}

/// Turns on a feature of the test kit, if the project has that.
pub(super) fn turn_on_in_test_kit(files: &mut Files, feature: &str) -> Result<()> {
    add_feature(files, ["dev-dependencies", TEST_KIT], feature).map(drop)
}

/// Returns whether the feature was off, or `None` if that section has no such dependency.
fn add_feature(
    files: &mut Files,
    [section, name]: [&str; 2],
    feature: &str,
) -> Result<Option<bool>> {
    let mut manifest: DocumentMut = files.read("Cargo.toml")?.parse()?;
    let all = manifest.get_mut(section).and_then(Item::as_table_like_mut);
    let Some(dependency) = all.and_then(|all| all.get_mut(name)) else { return Ok(None) };
    if let Some(version) = dependency.as_str() {
        *dependency = InlineTable::from_iter([("version", version)]).into();
    }
    ensure!(dependency.is_table_like(), "the `{name}` line of Cargo.toml is malformed");
    let features = dependency["features"].or_insert(Item::Value(Value::Array(Array::new())));
    let features = features.as_array_mut().context("`features` in Cargo.toml is not a list")?;
    if features.iter().any(|on| on.as_str() == Some(feature)) {
        return Ok(Some(false));
    }
    features.push(feature);
    if let Some(table) = dependency.as_inline_table_mut() {
        table.fmt();
    }
    files.write("Cargo.toml", manifest.to_string());
    Ok(Some(true))
}
