//! The list of migrations in the lock, and their folders.

use std::collections::BTreeSet;
use std::time::SystemTime;

use anyhow::{Context, Result, bail, ensure};
use heck::ToSnakeCase;
use supra_indexer_model::lock::{
    FILE_NAME, is_stamped, migration_version, migrations_on_disk, migrations_path,
};
use supra_indexer_model::names::{excerpt, is_word};
use supra_indexer_model::table::Backend;

use crate::project::Project;

const MAX_NAME_BYTES: usize = 100;

/// `name` as it goes into a folder's name.
pub(super) fn check_name(name: &str) -> Result<String> {
    let snake = name.to_snake_case();
    ensure!(
        is_word(&snake) && snake.len() <= MAX_NAME_BYTES && !name.contains(['/', '\\']),
        "`{}` cannot name a migration\nhelp: use up to {MAX_NAME_BYTES} ASCII letters, digits and `_`, as in `add_fee`",
        excerpt(name)
    );
    Ok(snake)
}

/// Checks the lock against the folders, and lists those that other tools made.
///
/// Returns the databases that were added to the project, and so lack the lock's tables.
pub(crate) fn adopt(project: &mut Project) -> Result<BTreeSet<Backend>> {
    let has_lock = project.has_lock();
    let root = project.files.root();
    let lock = &mut project.lock;
    lock.databases.retain(|backend| project.databases.contains(backend));
    lock.migrations.retain(|_, backends| {
        backends.retain(|backend| project.databases.contains(backend));
        !backends.is_empty()
    });

    let mut lacking = BTreeSet::new();
    for &backend in &project.databases {
        let folder = migrations_path(backend);
        let on_disk = migrations_on_disk(root, backend);
        lock.check_migrations(root, backend)?;
        if !lock.databases.contains(&backend) {
            if let Some(name) = on_disk.iter().find(|name| is_stamped(root, backend, name)) {
                let lock = if has_lock {
                    format!("{FILE_NAME} no longer covers it")
                } else {
                    format!("{FILE_NAME} is gone")
                };
                bail!(
                    "{folder}/{name} was generated earlier, but {lock}\n\
                     help: restore {FILE_NAME} from version control, or delete {folder} and its databases to start over"
                );
            }
            if lock.tables.is_empty() {
                lock.databases.insert(backend);
            } else {
                lacking.insert(backend);
            }
        }
        for name in on_disk {
            lock.migrations.entry(name).or_default().insert(backend);
        }
    }
    Ok(lacking)
}

/// Adds a migration after all the others, with an `up` and a `down` script for some databases.
pub(super) fn add(
    project: &mut Project,
    name: &str,
    scripts: Vec<(Backend, String, String)>,
) -> Result<()> {
    let newest = project.lock.migrations.keys().map(|name| migration_version(name)).max();
    let name = format!("{}_{name}", next_version(newest.as_deref(), SystemTime::now())?);
    for (backend, up, down) in scripts {
        let folder = format!("{}/{name}", migrations_path(backend));
        project.files.write(format!("{folder}/up.sql"), up);
        project.files.write(format!("{folder}/down.sql"), down);
        project.lock.migrations.entry(name.clone()).or_default().insert(backend);
    }
    Ok(())
}

/// The time and a counter, as Diesel writes them; later than `newest` whatever the clock says.
fn next_version(newest: Option<&str>, now: SystemTime) -> Result<String> {
    let now = humantime::format_rfc3339_seconds(now).to_string();
    let mut digits = now.chars().filter(char::is_ascii_digit).collect::<String>() + "0000";
    if let Some(newest) = newest.filter(|newest| **newest >= *digits) {
        let number =
            format!("{newest:0<18}").parse::<u64>().ok().filter(|n| *n < 999_999_999_999_999_999);
        let number = number.with_context(|| format!("no version comes after {newest}\nhelp: rename that migration to start with its date"))?;
        digits = (number + 1).to_string();
    }
    Ok([&digits[..4], &digits[4..6], &digits[6..8], &digits[8..14], &digits[14..]].join("-"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_rise_even_when_the_clock_does_not() {
        let now = humantime::parse_rfc3339("2026-01-02T03:04:05Z").unwrap();
        let next = |newest| next_version(newest, now).unwrap();
        assert_eq!(next(Some("20250101000000")), "2026-01-02-030405-0000");
        assert_eq!(next(Some("202601020304050000")), "2026-01-02-030405-0001");
        assert_eq!(next(Some("20300101000000")), "2030-01-01-000000-0001");
    }
}
