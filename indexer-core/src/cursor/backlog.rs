//! What a consumer has yet to do, judged from the checkpoints alone. Nothing here does I/O.

use super::CursorSpec;
use crate::Error;
use crate::db::checkpoints::{Checkpoint, Generations};
use crate::height::Height;

#[derive(Debug, PartialEq)]
pub(super) enum Backlog {
    /// It has read all that its tables have in common.
    Empty,
    /// Rows that it has read have changed, or it has read none yet. It has to start afresh.
    Outdated,
    /// All its tables have the blocks up to this one.
    Through(Height),
}

impl Backlog {
    /// `inputs` are the checkpoints of the tables that `consumer` reads.
    pub fn of(consumer: &Checkpoint, inputs: &[Checkpoint]) -> Self {
        let generations: Generations =
            inputs.iter().map(|input| (input.name.clone(), input.generation)).collect();
        let heights = inputs.iter().map(|input| input.block_height);
        let in_common = heights.min().unwrap_or(Height::BEFORE_GENESIS);
        if consumer.owner.inputs() != Some(&generations) || in_common < consumer.block_height {
            Self::Outdated
        } else if in_common == consumer.block_height {
            Self::Empty
        } else {
            Self::Through(in_common)
        }
    }
}

impl CursorSpec {
    /// The checkpoint of each of its tables, out of `all`.
    pub(super) fn inputs(&self, all: &[Checkpoint]) -> Result<Vec<Checkpoint>, Error> {
        let mut inputs = Vec::new();
        for table in &self.tables {
            let input =
                all.iter().find(|stored| stored.name == table.name).ok_or_else(superseded)?;
            let has_our_fields = |stored: &str| stored.starts_with(&table.fingerprint());
            if self.needs_every_column && !input.owner.fingerprint().is_some_and(has_our_fields) {
                return Err(superseded());
            }
            inputs.push(input.clone());
        }
        Ok(inputs)
    }

    /// Whether a step would find anything to do, or to report, if the checkpoints are still `all`.
    pub(super) fn needs_step(&self, all: &[Checkpoint]) -> bool {
        let Some(consumer) = all.iter().find(|stored| self.owns(stored)) else { return true };
        let Ok(inputs) = self.inputs(all) else { return true };
        Backlog::of(consumer, &inputs) != Backlog::Empty
    }
}

pub(super) fn superseded() -> Error {
    Error::superseded(
        "a migration or another version of this program has taken its checkpoint or an input",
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
