//! The checks that keep a rebuild from dropping derived history in silence.

use super::CursorSpec;
use crate::db::Failure;
use crate::db::checkpoints::{Checkpoint, Pruned};
use crate::db::stored::count_rows;
use crate::height::Height;
use crate::{DbConnection, Error, StoreError};

/// The error for a `table` whose pruned blocks begin at `first`, when the nodes begin at `oldest`.
pub(crate) fn pruned_everywhere(table: &str, first: Height, oldest: Height) -> Error {
    Error::pruned(
        format!(
            "`{table}` is pruned from block {first} on, and no node has blocks before {oldest}"
        ),
        "no table was changed; add an archive node, or pass `--allow-loss` to build without those events",
    )
}

impl CursorSpec {
    /// Fails if one of its tables has pruned blocks before `oldest`, with which the nodes begin.
    pub fn check_nodes_have_pruned_rows(
        &self,
        all: &[Checkpoint],
        oldest: Height,
    ) -> Result<(), Error> {
        let is_lost = |input: &&Checkpoint| {
            self.table_names().any(|table| table == input.name)
                && Pruned::among(all, &input.name).is_some()
                && input.first_block < oldest
        };
        let refuse = |input: &Checkpoint| pruned_everywhere(&input.name, input.first_block, oldest);
        Error::all(all.iter().filter(is_lost).map(refuse))
    }

    /// [`Self::check_no_row_was_deleted`] for a step, which is tried again while a user restores the rows.
    pub fn wait_for_deleted_rows(
        &self,
        connection: &mut DbConnection<'_>,
        name: &str,
        all: &[Checkpoint],
    ) -> Result<(), StoreError> {
        self.check_no_row_was_deleted(connection, name, all).map_err(|failure| match failure {
            Failure::Fatal(refusal) => StoreError::new(refusal.in_one_line()),
            Failure::Transient(error) => error,
        })
    }

    /// Fails if its tables lack rows that went into the state which the projection `name` is about to replace.
    pub fn check_no_row_was_deleted(
        &self,
        connection: &mut DbConnection<'_>,
        name: &str,
        all: &[Checkpoint],
    ) -> Result<(), Failure> {
        let is_replaced = |stored: &&Checkpoint| {
            !stored.is_rebuild() && stored.is_predecessor_of(name, &self.owner)
        };
        for old in all.iter().filter(is_replaced) {
            let old_inputs = all.iter().filter(|input| old.has_read(&input.name));
            let earliest = old_inputs.min_by_key(|input| input.first_block);
            if let Some(input) =
                earliest.filter(|input| old.has_progress() && input.first_block > old.first_block)
            {
                return Err(begins_later(input, old).into());
            }
            for table in self.tables.iter().filter(|table| old.has_read(&table.name)) {
                let name = &table.name;
                let Some(&read) = old.owner.row_counts().and_then(|counts| counts.get(name)) else {
                    continue;
                };
                // A table that is behind its reader was emptied by a migration, and is being filled again.
                if !all
                    .iter()
                    .any(|input| input.name == *name && input.block_height >= old.block_height)
                {
                    continue;
                }
                let stored = count_rows(connection, table, old.block_height)?;
                // Read after the count, so that a row which is pruned meanwhile is not missed in both.
                let pruned = Pruned::find(connection, name)?.map_or(0, |pruned| pruned.row_count);
                if let missing @ 1.. = read.saturating_sub(stored + pruned) {
                    return Err(deleted_by_hand(name, missing, &old.name).into());
                }
            }
        }
        Ok(())
    }
}

fn begins_later(
    Checkpoint { name, first_block, .. }: &Checkpoint,
    projection: &Checkpoint,
) -> Error {
    Error::pruned(
        format!(
            "`{}` was built from block {} on, but `{name}` now begins at {first_block}",
            projection.name, projection.first_block
        ),
        format!(
            "no table was changed; add the earlier blocks with the subcommand `refetch {name} --from {}`, or pass `--allow-loss` to build without them",
            projection.first_block
        ),
    )
}

fn deleted_by_hand(table: &str, count: u64, projection: &str) -> Error {
    Error::pruned(
        format!("{count} rows that `{projection}` was built from have been deleted from `{table}`"),
        format!(
            "no table was changed; restore them with the subcommand `refetch {table}`, and delete old rows \
             with `--keep`; or pass `--allow-loss` to build without them"
        ),
    )
}
