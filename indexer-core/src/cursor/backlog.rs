//! What a consumer has yet to do, judged from the checkpoints alone. Nothing here does I/O.

use super::{CursorSpec, Output};
use crate::Error;
use crate::db::checkpoints::{Checkpoint, Generations};
use crate::height::Height;

#[derive(Debug, PartialEq)]
pub(super) enum Backlog {
    /// It has read all that its tables have in common.
    Empty,
    /// Rows that it has read have changed, or it has read none yet. It has to start afresh.
    Outdated,
    /// It is outdated, and goes on until a rebuild replaces it. This program has begun none yet.
    NeedsRebuild,
    /// All its tables have the blocks up to this one.
    Through(Height),
}

impl Backlog {
    /// `inputs` are the checkpoints of the tables that `consumer` reads.
    fn of(consumer: &Checkpoint, inputs: &[Checkpoint]) -> Self {
        let generations: Generations =
            inputs.iter().map(|input| (input.name.clone(), input.generation)).collect();
        if consumer.owner.inputs() != Some(&generations)
            || in_common(inputs) < consumer.block_height
        {
            return Self::Outdated;
        }
        Self::of_new_blocks(consumer, inputs)
    }

    pub fn of_new_blocks(consumer: &Checkpoint, inputs: &[Checkpoint]) -> Self {
        match in_common(inputs) {
            height if height > consumer.block_height => Self::Through(height),
            _ => Self::Empty,
        }
    }
}

/// The last block that all of `inputs` have.
fn in_common(inputs: &[Checkpoint]) -> Height {
    inputs.iter().map(|input| input.block_height).min().unwrap_or(Height::BEFORE_GENESIS)
}

/// Whether `input` is a lookup that has yet to read its tables as they are in `all`.
fn is_about_to_start_afresh(input: &Checkpoint, all: &[Checkpoint]) -> bool {
    let Some(read) = input.owner.inputs().filter(|_| input.owner.is_lookup()) else { return false };
    let has_changed = |table: &Checkpoint| {
        read.get(&table.name).is_some_and(|generation| *generation != table.generation)
    };
    read.is_empty() || all.iter().any(has_changed)
}

impl CursorSpec {
    /// The checkpoint of each of its tables and then of each of its writers, out of `all`.
    pub(super) fn inputs(&self, all: &[Checkpoint]) -> Result<Vec<Checkpoint>, Error> {
        let mut inputs = Vec::new();
        for table in &self.tables {
            let input =
                all.iter().find(|stored| stored.name == table.name).ok_or_else(superseded)?;
            let has_our_fields = |stored: &str| stored.starts_with(&table.fingerprint());
            let our_versions = table.event().map_or(1, |event| event.versions().count());
            let has_our_columns = input.owner.fingerprint().is_some_and(has_our_fields)
                && input.version_count() <= our_versions;
            if self.needs_every_column && !has_our_columns {
                return Err(superseded());
            }
            inputs.push(input.clone());
        }
        for writer in &self.writers {
            inputs.push(
                all.iter().find(|stored| stored.name == *writer).ok_or_else(superseded)?.clone(),
            );
        }
        Ok(inputs)
    }

    /// What `consumer`, which is its checkpoint, has yet to do with its `inputs`. Both are among `all`.
    pub(super) fn backlog(
        &self,
        consumer: &Checkpoint,
        inputs: &[Checkpoint],
        all: &[Checkpoint],
    ) -> Backlog {
        if inputs.iter().any(|input| is_about_to_start_afresh(input, all)) {
            return Backlog::Empty;
        }
        let backlog = Backlog::of(consumer, inputs);
        let has_readers = self.output == Output::LiveTables && consumer.has_progress();
        if backlog != Backlog::Outdated || !has_readers {
            return backlog;
        }
        let is_own_rebuild = |stored: &Checkpoint| stored.is_rebuild() && self.defines(stored);
        match all.iter().any(is_own_rebuild) {
            true => Backlog::of_new_blocks(consumer, inputs),
            false => Backlog::NeedsRebuild,
        }
    }

    /// Whether a step would find anything to do, or to report, if the checkpoints are still `all`.
    pub(super) fn needs_step(&self, all: &[Checkpoint]) -> bool {
        let Some(consumer) = all.iter().find(|stored| self.owns(stored)) else { return true };
        let Ok(inputs) = self.inputs(all) else { return true };
        consumer.has_rows_to_resend() || self.backlog(consumer, &inputs, all) != Backlog::Empty
    }
}

pub(crate) fn superseded() -> Error {
    Error::superseded(
        "a migration or another version of this program has taken one of its inputs",
        "run the newer version, and stop this one",
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    fn backlog(height: u64, read: &[(&str, i64)]) -> Backlog {
        let inputs =
            [Checkpoint::of_collector("swap", 0, 90), Checkpoint::of_collector("mint", 0, 70)];
        Backlog::of(&Checkpoint::of_projection("pools", height, read), &inputs)
    }

    #[test]
    fn it_reads_as_far_as_its_slowest_table() {
        let read = [("swap", 0), ("mint", 0)];
        assert_eq!(backlog(10, &read), Backlog::Through(Height::saturating(70)));
        assert_eq!(backlog(70, &read), Backlog::Empty);
    }

    #[test]
    fn it_starts_afresh_if_a_table_is_new_repaired_or_behind_it() {
        assert_eq!(backlog(10, &[("swap", 0)]), Backlog::Outdated);
        assert_eq!(backlog(10, &[("swap", 0), ("mint", -1)]), Backlog::Outdated);
        assert_eq!(backlog(71, &[("swap", 0), ("mint", 0)]), Backlog::Outdated);
    }
}
