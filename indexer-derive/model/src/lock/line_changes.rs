//! What a migration has changed in the lock, as comments in its `down.sql`.
//!
//! The lock has only the newest tables, and `migrate redo` needs those before the newest migration.

use std::collections::BTreeSet;

use super::Lock;
use crate::migration::Tables;

const HEADING: &str = "-- What this migration changed in indexer.lock, for `migrate redo`:";
const REMOVED: &str = "-- removed: ";
const ADDED: &str = "-- added: ";

fn lines_of(tables: &Tables) -> BTreeSet<String> {
    let text = Lock { tables: tables.clone(), ..Lock::default() }.to_string();
    let is_of_table = |line: &&str| line.starts_with("tables.") || line.starts_with("entities.");
    text.lines().filter(is_of_table).map(str::to_owned).collect()
}

/// The comments for the migration from the tables `old` to `new`.
pub fn record_changes(old: &Tables, new: &Tables) -> String {
    let old_lines = lines_of(old);
    let new_lines = lines_of(new);
    let mut comments = format!("{HEADING}\n");
    comments.extend(old_lines.difference(&new_lines).map(|line| format!("{REMOVED}{line}\n")));
    comments.extend(new_lines.difference(&old_lines).map(|line| format!("{ADDED}{line}\n")));
    comments
}

/// `tables` without the changes that `down_sql` records, unless it has no record that fits them.
pub fn undo_changes(tables: &Tables, down_sql: &str) -> Option<Tables> {
    if !down_sql.contains(HEADING) {
        return None;
    }
    let mut lines = lines_of(tables);
    for comment in down_sql.lines().map(str::trim) {
        if let Some(added) = comment.strip_prefix(ADDED) {
            // A later change that needed no SQL may have given the line another value.
            let (key, _) = added.split_once('=')?;
            lines.retain(|line| !line.starts_with(key));
        }
    }
    let removed = down_sql.lines().filter_map(|comment| comment.trim().strip_prefix(REMOVED));
    lines.extend(removed.map(str::to_owned));

    let empty_lock = Lock::default().to_string();
    let text = empty_lock + &Vec::from_iter(lines).join("\n");
    Some(Lock::parse(&text).ok()?.tables)
}
