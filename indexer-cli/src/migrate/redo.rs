//! `migrate redo`: the newest migration once more, from the structs as they are now.

use std::collections::BTreeSet;

use anyhow::{Context, Result, bail, ensure};
use supra_indexer_model::lock::{self, FILE_NAME, is_stamped, migration_version, migrations_path};
use supra_indexer_model::migration::{Diff, Tables};
use supra_indexer_model::names::excerpt;
use supra_indexer_model::table::Backend;

use super::{add_migration, adopt, by_name, check_permissions, up_and_down};
use crate::args::Permissions;
use crate::project::Project;
use crate::scan;

pub(super) const COMMAND: &str = "redo";

const GENERATE: &str = "run `supra-indexer migrate generate NAME`";

pub(crate) fn redo(mut project: Project, permissions: Permissions) -> Result<()> {
    let new = by_name(scan::tables(&project)?);
    let new_databases = adopt(&mut project)?;
    let newest = project.lock.migrations.iter().max_by_key(|(name, _)| migration_version(name));
    let (newest, backends) = newest
        .map(|(name, backends)| (name.clone(), backends.clone()))
        .with_context(|| format!("there is no migration to redo\nhelp: {GENERATE}"))?;
    if new_databases.is_empty() && Diff::between(&project.lock.tables, &new).describe().is_empty() {
        return project.save_and_report();
    }

    let before = tables_before(&project, &newest, &backends)?;
    for &backend in &backends {
        refuse_if_edited(&project, &newest, backend, &before)?;
    }
    project.lock.tables = before;
    check_permissions(&Diff::between(&project.lock.tables, &new), COMMAND, permissions)?;
    // It gets a later version, so that a database which has the old one does not take it for done.
    let (_, name) = newest.split_once('_').unwrap_or(("", COMMAND));
    add_migration(&mut project, &new, name, &new_databases)?;
    project.lock.migrations.remove(&newest);
    for backend in backends {
        project.files.remove_migration(backend, &newest);
    }
    project.save_and_report()?;
    say!("Removed the migration {newest}. A database that has applied it must be made anew.");
    Ok(())
}

/// The lock's tables as they were before the migration `name`.
fn tables_before(project: &Project, name: &str, backends: &BTreeSet<Backend>) -> Result<Tables> {
    let root = project.files.root();
    let current = &project.lock.tables;
    let mut before = None;
    for &backend in backends {
        ensure!(
            is_stamped(root, backend, name),
            "the newest migration, {name}, was written by hand\nhelp: edit it, or {GENERATE}"
        );
        let down = project.files.read(format!("{}/{name}/down.sql", migrations_path(backend)));
        before = before.or(lock::undo_changes(current, &down.unwrap_or_default()));
    }
    // A first migration records nothing, since it begins from no tables.
    let before = before.unwrap_or_default();
    let leads_to_lock = |backend: &Backend| match backends.contains(backend) {
        true => lock::has_stamp(root, *backend, name, &before, current),
        false => lock::stamp(&before, current) == lock::stamp(current, current),
    };
    ensure!(
        project.lock.databases.iter().all(leads_to_lock),
        "cannot tell what {FILE_NAME} was before the migration {name}\n\
         help: delete that migration's folders, restore {FILE_NAME} from version control to before it, and {GENERATE}"
    );
    Ok(before)
}

/// Fails if the migration `name`, which began from the tables `before`, has SQL that would be lost.
fn refuse_if_edited(
    project: &Project,
    name: &str,
    backend: Backend,
    before: &Tables,
) -> Result<()> {
    let path = format!("{}/{name}/up.sql", migrations_path(backend));
    let (generated, _) = up_and_down(before, &project.lock.tables, backend).unwrap_or_default();
    let written = project.files.read(&path).unwrap_or_default();
    let is_added = |line: &&str| !line.starts_with("--") && !generated.contains(line);
    if let Some(added) = written.lines().map(str::trim).find(is_added) {
        bail!(
            "nothing was written, because {path} has SQL of your own: {}\n\
             help: take it out, and put it back after `migrate redo`; or {GENERATE}",
            excerpt(added)
        );
    }
    Ok(())
}
