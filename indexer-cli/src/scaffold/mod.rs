//! `new` and `add`: from a contract's ABI to structs, a migration and a program that runs.

mod accounts;
mod manifest;
mod naming;
mod next_steps;
mod selection;
mod structs;
mod successors;
mod wanted;
mod wiring;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use supra_indexer_model::built_in::BlockOptions;
use supra_indexer_model::chain::Chain;
use supra_indexer_model::move_type::ModuleId;
use supra_indexer_model::table::{DEFAULT_MAX_COLUMNS, WIDE_TABLES_FEATURE};

use naming::Names;
use selection::Selected;
use structs::SourceFile;
pub(crate) use wanted::Types;

use crate::abi::Library;
use crate::args::{Choices, Permissions, Source};
use crate::migrate;
use crate::project::Project;
use crate::scan::{self, Found};

const MAIN: &str = "use supra_indexer::prelude::*;

#[tokio::main]
async fn main() -> Result<(), supra_indexer::Error> {
    Indexer::new(IndexerConfig::from_args())
        .migrations(migrations!())
        .run()
        .await
}
";

pub(crate) fn new(
    dir: &Path,
    types: &Types,
    choices: Choices,
    source: &Source,
    sdk: Option<&str>,
) -> Result<()> {
    let taken = || {
        format!(
            "{} exists already\nhelp: choose another folder, or run `supra-indexer add` inside it",
            dir.display()
        )
    };
    ensure!(dir.symlink_metadata().is_err(), taken());
    let (nearest, target) = resolve(dir)?;
    let manifest = manifest::new(&target, sdk, choices.database)?;

    // Built beside its place and renamed, so that a failure leaves nothing behind.
    let draft = tempfile::Builder::new().prefix(".supra-indexer-").tempdir_in(&nearest);
    let draft = draft.with_context(|| format!("cannot write in {}", nearest.display()))?;
    let root = draft.path().join("project");
    fs::create_dir(&root)?;
    let mut project = Project::blank(root.clone())?;
    project.files.write("Cargo.toml", manifest);
    project.files.write("src/main.rs", MAIN.to_owned());
    project.files.write(".gitignore", "/target\n/indexer.db*\n".to_owned());

    if types.is_empty() {
        ensure!(
            source.files.is_empty(),
            "`--abi` is given, but nothing to take from it\nhelp: name a contract, as in `--event ADDRESS`"
        );
        keep_to_chosen_database(&mut project, choices)?;
        turn_on_chain(&mut project, source.chain.unwrap_or_default())?;
    } else {
        stage_events(&mut project, types, choices, source, "init")?;
    }
    let next_steps = next_steps::describe(dir, &project.lock, source, choices.database)?;
    project.save()?;
    fs::create_dir_all(target.parent().unwrap_or(&nearest))?;
    fs::rename(root, &target).with_context(taken)?;
    say!("{next_steps}");
    Ok(())
}

/// The nearest folder above `dir` that exists, and `dir` itself. Both are absolute, with no `..` or link
/// in the part that exists, because Cargo names a package's files in that form.
fn resolve(dir: &Path) -> Result<(PathBuf, PathBuf)> {
    let absolute: PathBuf = std::path::absolute(dir)?.components().collect();
    let existing = absolute.ancestors().find(|dir| dir.is_dir()).unwrap_or(&absolute);
    let nearest = fs::canonicalize(existing)?;
    let target = nearest.join(absolute.strip_prefix(existing)?);
    Ok((nearest, target))
}

pub(crate) fn add(
    mut project: Project,
    types: &Types,
    choices: Choices,
    source: &Source,
) -> Result<()> {
    stage_events(&mut project, types, choices, source, "add_events")?;
    project.save_and_report()
}

/// Adds structs, their registration, their ABIs and their migration to the pending writes.
fn stage_events(
    project: &mut Project,
    wanted: &Types,
    choices: Choices,
    source: &Source,
    migration: &str,
) -> Result<()> {
    keep_to_chosen_database(project, choices)?;
    let existing = scan::events(project)?;
    let mut library = Library::open(source, project, &existing)?;
    let chain = library.abis.chain;
    ensure!(
        existing.iter().all(|found| found.event.chain == chain),
        "this project has events of another chain, and one indexer serves one chain\nhelp: check `--chain`, or start another project with `supra-indexer new`"
    );
    let Choices { block_details, block_time, tx_sender, tx_function, .. } = choices;
    let block_options = match chain.spec().block_details.are_optional {
        true => BlockOptions { block_details, block_time, tx_sender, tx_function }.simplified(),
        false => BlockOptions::NONE,
    };
    let selected = selection::select(&mut library, wanted, block_options, &existing)?;
    if selected.is_empty() {
        return Ok(());
    }
    let resolved: Vec<_> = selected.iter().map(|event| event.resolved.clone()).collect();
    library.save(project, &resolved);
    if selected.iter().any(|event| event.column_count() > DEFAULT_MAX_COLUMNS)
        && manifest::turn_on(&mut project.files, WIDE_TABLES_FEATURE)?
    {
        say!(
            "Turned on the `{WIDE_TABLES_FEATURE}` feature for a wide event. Diesel will take longer to build."
        );
    }
    turn_on_chain(project, chain)?;
    write_structs(project, &selected, &existing)?;

    // Only the new tables: any other edit to the structs is the user's to migrate.
    let is_new = |found: &Found| existing.iter().all(|old| old.table.name != found.table.name);
    let new_tables = scan::events(project)?.into_iter().filter(is_new).map(|found| found.table);
    let tables = project.lock.tables.values().cloned().chain(new_tables).collect();
    migrate::stage(project, tables, migration, Permissions::default())
}

fn turn_on_chain(project: &mut Project, chain: Chain) -> Result<()> {
    if chain.spec().needs_feature {
        manifest::turn_on(&mut project.files, chain.name())?;
        manifest::turn_on_in_test_kit(&mut project.files, chain.name())?;
    }
    Ok(())
}

fn keep_to_chosen_database(project: &mut Project, choices: Choices) -> Result<()> {
    let Some(database) = choices.database else { return Ok(()) };
    if project.databases == [database].into() {
        return Ok(());
    }
    ensure!(
        project.lock.migrations.values().flatten().all(|migrated| *migrated == database),
        "this project has migrations for another database than {database}\n\
         help: leave `--database` out; or to give those up, set `databases = [\"{database}\"]` under \
         [package.metadata.supra-indexer] in Cargo.toml"
    );
    project.databases = [database].into();
    manifest::set_database(&mut project.files, database)
}

/// Each Move module has a file under `src/events`, which keeps equal struct names apart.
fn write_structs(project: &mut Project, selected: &[Selected], existing: &[Found]) -> Result<()> {
    let main = wiring::main_file(project)?;
    let folder = main.with_file_name("events");
    let mut by_module = BTreeMap::<&ModuleId, Vec<_>>::new();
    for event in selected {
        by_module.entry(&event.written.module).or_default().push(event);
    }

    let defined = scan::tables(project)?;
    let mut tables =
        Names::of_tables(defined.iter().map(|table| &table.name).chain(project.lock.tables.keys()));
    let mut paths = Vec::new();
    for (module, events) in by_module {
        let is_in_module_file = |found: &&Found| {
            found.event.event_type.module == *module
                && found.file.parent() == Some(&folder)
                && !found.file.ends_with("mod.rs")
        };
        let existing_stem = existing
            .iter()
            .find(is_in_module_file)
            .and_then(|found| Some(found.file.file_stem()?.to_str()?.to_owned()));
        let stem = existing_stem.unwrap_or_else(|| {
            naming::file_stem(module, &events[0].module_title, |stem| {
                project.files.exists(folder.join(format!("{stem}.rs")))
            })
        });
        let path = folder.join(format!("{stem}.rs"));
        let mut file = match project.files.exists(&path) {
            true => SourceFile::extend(events[0].derive.chain, project.files.read(&path)?)?,
            false => SourceFile::new(events[0].derive.chain, module),
        };
        for event in events {
            paths.push((stem.clone(), file.add_event(event, &mut tables)));
        }
        project.files.write(path, file.finish());
    }
    wiring::register(&mut project.files, &main, &paths)
}
