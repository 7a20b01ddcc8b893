//! `migrate generate`, `migrate redo`, `migrate new` and `migrate check`.

mod history;
mod redo;
mod warnings;

use std::collections::BTreeSet;

use anyhow::{Result, bail, ensure};
use supra_indexer_model::bookkeeping;
use supra_indexer_model::lock::{self, FILE_NAME, UNWRITTEN};
use supra_indexer_model::migration::{Diff, Incompatibility, Tables, script};
use supra_indexer_model::table::{Backend, Table};

pub(crate) use history::adopt;
pub(crate) use redo::redo;

use crate::args::Permissions;
use crate::project::Project;
use crate::scan;

pub(crate) fn generate(mut project: Project, name: &str, permissions: Permissions) -> Result<()> {
    let tables = scan::tables(&project)?;
    stage(&mut project, tables, name, permissions)?;
    project.save_and_report()
}

/// Adds a migration from the lock's tables to `tables` to the project's pending writes.
pub(crate) fn stage(
    project: &mut Project,
    tables: Vec<Table>,
    name: &str,
    permissions: Permissions,
) -> Result<()> {
    let name = history::check_name(name)?;
    ensure!(
        !tables.is_empty() || project.has_lock(),
        "no struct here has `#[derive(SupraEvent)]`, or the derive of another chain\n\
         help: add one, or run `supra-indexer migrate new {name}` for a table of your own\n\
         help: if the events are in another crate, run this there, and call `migrations!()` there too"
    );
    let new_databases = adopt(project)?;
    let new = by_name(tables);
    let command = format!("generate {name}");
    check_permissions(&Diff::between(&project.lock.tables, &new), &command, permissions)?;
    add_migration(project, &new, &name, &new_databases)
}

/// Adds the migration from the lock's tables to `new`. In `new_databases` it begins from none.
fn add_migration(
    project: &mut Project,
    new: &Tables,
    name: &str,
    new_databases: &BTreeSet<Backend>,
) -> Result<()> {
    let old = project.lock.tables.clone();
    let diff = Diff::between(&old, new);
    let no_tables = Tables::new();
    let mut scripts = Vec::new();
    for &backend in &project.databases {
        let old = if new_databases.contains(&backend) { &no_tables } else { &old };
        if let Some((up, down)) = up_and_down(old, new, backend) {
            scripts.push((backend, up, down));
        }
    }
    let missing = warnings::missing_counterparts(project, new_databases);
    history::add(project, name, scripts)?;
    project.lock.databases = project.databases.clone();

    for change in diff.describe() {
        say!("- {change}");
    }
    let warnings =
        warnings::limited_indexes(&old, new).into_iter().chain(warnings::lossy_reverts(&diff));
    for warning in warnings.chain(missing).chain(warnings::unchecked_overflow(project, &diff)) {
        eprintln!("warning: {warning}");
    }
    project.lock.tables = new.clone();
    Ok(())
}

/// The `up.sql` and `down.sql` between two sets of tables, unless only the lock changes.
fn up_and_down(old: &Tables, new: &Tables, backend: Backend) -> Option<(String, String)> {
    let diff = Diff::between(old, new);
    let statements = script(&diff, backend);
    if statements.is_empty() {
        return None;
    }
    let mut up = format!("{}\n\n{statements}", lock::stamp(old, new));
    let mut down = script(&diff.reversed(), backend);
    if old.is_empty() {
        up += "\n-- The indexer's own tables. It would create them itself, but later migrations need them.\n";
        up += &format!("{}\n", bookkeeping::CREATE_TABLES);
    } else {
        down = format!("{}\n{down}", lock::record_changes(old, new));
    }
    Some((up, down))
}

pub(crate) fn new(mut project: Project, name: &str) -> Result<()> {
    let name = history::check_name(name)?;
    // A database that lacks the event tables must get those first.
    let lacking = adopt(&mut project)?;
    ensure!(
        lacking.is_empty(),
        "a database was added in Cargo.toml\nhelp: run `supra-indexer migrate generate NAME` first"
    );
    // The Diesel CLI fails on a script without a statement.
    let scripts = project.databases.iter().map(|backend| {
        (
            *backend,
            format!("{UNWRITTEN}\nSELECT 1;\n"),
            "-- This must undo up.sql.\nSELECT 1;\n".to_owned(),
        )
    });
    let scripts = scripts.collect();
    history::add(&mut project, &name, scripts)?;
    project.save_and_report()
}

pub(crate) fn check(mut project: Project) -> Result<()> {
    let tables = by_name(scan::tables(&project)?);
    let before = project.lock.clone();
    adopt(&mut project)?;
    let mut changes = Diff::between(&before.tables, &tables).describe();
    let adopted = project
        .lock
        .migrations
        .iter()
        .filter(|(name, backends)| before.migrations.get(*name) != Some(backends));
    changes.extend(adopted.map(|(name, _)| format!("list the migration {name} in {FILE_NAME}")));
    if project.has_lock() {
        let toggled = before.databases.symmetric_difference(&project.databases);
        changes.extend(
            toggled.map(|backend| format!("follow Cargo.toml on whether to migrate {backend}")),
        );
    }
    if !changes.is_empty() {
        bail!(
            "the migrations are behind:\n  - {}\nhelp: run `supra-indexer migrate generate NAME`",
            changes.join("\n  - ")
        );
    }
    let obstacles = |backend: &Backend| lock::obstacles(project.files.root(), *backend);
    let obstacles = Vec::from_iter(project.databases.iter().flat_map(obstacles));
    ensure!(obstacles.is_empty(), obstacles.join("\n"));
    say!("The structs, {FILE_NAME} and the migrations agree.");
    Ok(())
}

fn by_name(tables: Vec<Table>) -> Tables {
    tables.into_iter().map(|table| (table.name.clone(), table)).collect()
}

/// `command` is the subcommand of `migrate` that was given, with its name.
fn check_permissions(diff: &Diff<'_>, command: &str, permissions: Permissions) -> Result<()> {
    let losses = diff.losses();
    let mut incompatibilities = Vec::new();
    for table in &diff.kept {
        incompatibilities
            .extend(table.incompatibilities().into_iter().map(|reason| (table, reason)));
    }
    let mut reasons = Vec::new();
    let mut helps = Vec::new();
    let mut flags = String::new();
    if !losses.is_empty() {
        flags += " --allow-drop";
        if !permissions.allow_drop {
            reasons.extend(losses);
            helps.push("`--allow-drop` drops these with their data; to rename a column, keep its on-chain name with `#[supra(rename = \"...\")]`");
        }
    }
    if !incompatibilities.is_empty() {
        flags += " --reindex";
        if !permissions.reindex {
            reasons.extend(incompatibilities.iter().map(|(table, reason)| table.explain(reason)));
            if incompatibilities.iter().any(|(_, reason)| {
                matches!(reason, Incompatibility::NewRequired(_) | Incompatibility::NowRequired(_))
            }) {
                helps.push("an `Option<T>` field keeps the stored rows, which hold NULL there");
            }
            helps.push("`--reindex` empties each such table, and the indexer fills it again from its first block");
        }
    }
    if command != redo::COMMAND {
        helps.push("if no database has applied the newest migration yet, `supra-indexer migrate redo` writes that one again");
    }
    ensure!(
        reasons.is_empty(),
        "nothing was written, because this would lose stored data:\n  - {}\nhelp: {}\n\
         help: to go ahead, run `supra-indexer migrate {command}{flags}`",
        reasons.join("\n  - "),
        helps.join("\nhelp: ")
    );
    Ok(())
}
