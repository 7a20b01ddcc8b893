//! What a new migration does, or leaves undone, that its author may not expect.

use std::collections::BTreeSet;

use supra_indexer_model::lock::is_stamped;
use supra_indexer_model::migration::{Diff, Tables};
use supra_indexer_model::table::{Backend, IndexKind, MAX_INDEXED_BYTES};

use crate::project::Project;

pub(super) fn limited_indexes(old: &Tables, new: &Tables) -> Vec<String> {
    let mut warnings = Vec::new();
    // An entity is rebuilt for such an index, and its reducer names any row that is too long.
    for table in new.values().filter(|table| table.event().is_some()) {
        let old = old.get(&table.name);
        let added = table
            .indexes
            .iter()
            .filter(|index| old.is_none_or(|old| !old.indexes.contains(*index)));
        let stored = old.map_or("", |_| ", and on Postgres a stored one fails this migration");
        warnings.extend(added.filter(|index| table.index_kind(index) == IndexKind::Limited).map(|index| {
            format!(
                "the index on `{}` ({}) holds at most {MAX_INDEXED_BYTES} bytes a row; an event with more \
                 goes to `ingestion_errors`{stored}. An index on one `String` alone has no limit.",
                table.name,
                index.join(", ")
            )
        }));
    }
    warnings
}

/// The tables whose rows `up.sql` keeps and `down.sql` deletes.
pub(super) fn lossy_reverts(diff: &Diff<'_>) -> Vec<String> {
    let both_ways = diff.kept.iter().zip(diff.reversed().kept);
    let lossy = both_ways.filter(|(up, down)| down.is_emptied && !up.is_emptied);
    lossy.map(|(up, _)| format!("reverting this change empties `{}`", up.new.name)).collect()
}

/// A release build lets integers wrap, which would put wrong numbers in a project's first entities.
pub(super) fn unchecked_overflow(project: &Project, diff: &Diff<'_>) -> Option<String> {
    let is_first_entity = diff.created.iter().any(|table| table.entity().is_some())
        && project.lock.tables.values().all(|table| table.entity().is_none());
    (is_first_entity && !project.checks_overflow()).then(|| {
        "in a release build, `+=` in a handler wraps without a failure; to have it fail, put \
         `overflow-checks = true` under [profile.release] in Cargo.toml"
            .to_owned()
    })
}

/// The hand-written migrations that the databases which were just `added` lack.
pub(super) fn missing_counterparts(project: &Project, added: &BTreeSet<Backend>) -> Vec<String> {
    let mut warnings = Vec::new();
    for (name, backends) in &project.lock.migrations {
        let is_by_hand = |backend: &Backend| !is_stamped(project.files.root(), *backend, name);
        if backends.is_disjoint(added) && backends.iter().all(is_by_hand) {
            warnings.extend(added.iter().map(|backend| {
                format!(
                    "{name} was written by hand, so write it for {backend} too, with `migrate new`"
                )
            }));
        }
    }
    warnings
}
