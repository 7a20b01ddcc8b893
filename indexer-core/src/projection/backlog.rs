//! What a projection or sink has yet to do, judged from the checkpoints alone.

use super::Registered;
use crate::Error;
use crate::db::checkpoints::{Checkpoint, Generations};

pub(super) struct Backlog<'a> {
    /// The checkpoint of each input.
    pub inputs: Vec<&'a Checkpoint>,
    pub generations: Generations,
    /// The last block that all inputs have.
    pub ready: i64,
    /// Whether it has to start afresh.
    pub is_outdated: bool,
    pub is_empty: bool,
}

impl Registered {
    /// `own` is its checkpoint, and `all` holds those of its inputs.
    pub(super) fn backlog<'a>(
        &self,
        own: &Checkpoint,
        all: &'a [Checkpoint],
    ) -> Result<Backlog<'a>, Error> {
        let find = |name: &str| all.iter().find(|input| input.name == name).ok_or_else(superseded);
        let inputs = self.tables.iter().map(|table| find(&table.name));
        let inputs = inputs.collect::<Result<Vec<_>, _>>()?;

        // An old version's sink would leave out the columns that a new one has added.
        let is_ours = |stored: &String| stored.starts_with(&self.tables[0].fingerprint());
        if own.is_sink() && !inputs[0].fingerprint.as_ref().is_some_and(is_ours) {
            return Err(superseded());
        }

        let generations: Generations =
            inputs.iter().map(|input| (input.name.clone(), input.generation)).collect();
        let ready = inputs.iter().map(|input| input.block_height).min().unwrap_or(-1);
        let is_outdated =
            own.generations().as_ref() != Some(&generations) || ready < own.block_height;
        let is_empty = !is_outdated && ready == own.block_height;
        Ok(Backlog { inputs, generations, ready, is_outdated, is_empty })
    }

    /// Whether a step would find anything to do, or to report, if the checkpoints are still `all`.
    pub(super) fn needs_step(&self, all: &[Checkpoint]) -> bool {
        let own = all.iter().find(|own| self.owns(own));
        !own.is_some_and(|own| self.backlog(own, all).is_ok_and(|backlog| backlog.is_empty))
    }
}

pub(super) fn superseded() -> Error {
    Error::superseded(
        "a migration or another version of this program has taken its checkpoint or an input",
        "run the newer version, and stop this one",
    )
}
