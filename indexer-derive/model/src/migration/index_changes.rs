//! What a migration does to the indexes of a table that it keeps.

use super::ddl::hashed_column;
use super::table_diff::changes_nullability;
use super::{EntityChange, TableDiff};
use crate::hash_index;
use crate::table::Backend;

#[derive(Default)]
pub(super) struct IndexChanges {
    pub dropped: Vec<String>,
    /// Each old name, with the new one.
    pub renamed: Vec<(String, String)>,
    /// The columns of each new index.
    pub created: Vec<Vec<String>>,
    /// The indexes on hashes are listed apart, because a database may lack them.
    pub dropped_hashes: Vec<String>,
    pub renamed_hashes: Vec<(String, String)>,
}

impl IndexChanges {
    pub fn of(table: TableDiff<'_>, backend: Backend) -> Self {
        let TableDiff { old, new, .. } = table;
        let mut changes = Self { created: new.indexes.clone(), ..Self::default() };
        for index in &old.indexes {
            let name = old.index_name(index);
            let hash_name =
                hashed_column(old, index, backend).map(|column| hash_index::name(old, column));
            match surviving_index(table, index, backend) {
                Some(kept) => {
                    if let Some(hash_name) = hash_name {
                        changes.renamed_hashes.push((hash_name, hash_index::name(new, &kept[0])));
                    }
                    changes.renamed.push((name, new.index_name(&kept)));
                    changes.created.retain(|index| *index != kept);
                }
                None => {
                    changes.dropped.push(name);
                    if let Some(hash_name) = hash_name {
                        changes.dropped_hashes.push(hash_name);
                    }
                }
            }
        }
        if backend == Backend::Postgres {
            changes.renamed.push((old.key_name(), new.key_name()));
        }
        changes
    }

    /// Only the name of its key. The library sees to an entity's indexes.
    pub fn of_entity(EntityChange { old, new }: EntityChange<'_>, backend: Backend) -> Self {
        let renamed = (backend == Backend::Postgres).then(|| (old.key_name(), new.key_name()));
        Self { renamed: Vec::from_iter(renamed), ..Self::default() }
    }
}

/// The new columns of the old `index`, if the database can keep it through the migration.
fn surviving_index(
    table: TableDiff<'_>,
    index: &[String],
    backend: Backend,
) -> Option<Vec<String>> {
    let kept = table.kept_index(index)?;
    // SQLite cannot rename an index.
    let can_take_new_name =
        backend == Backend::Postgres || table.new.index_name(&kept) == table.old.index_name(index);
    let loses_a_column = index.iter().any(|column| is_replaced(table, column, backend));
    (can_take_new_name && !loses_a_column && !table.recreates_table(backend)).then_some(kept)
}

/// Whether the migration drops the old column `name`, even if only to add it again.
fn is_replaced(table: TableDiff<'_>, name: &str, backend: Backend) -> bool {
    match table.kept_columns().find(|(old, _)| old.name == name) {
        Some((old, new)) => {
            table.recreates_column(old, new)
                || (backend == Backend::Sqlite && changes_nullability(old, new))
        }
        None => table.dropped_built_ins().any(|old| old.name == name),
    }
}
