//! How far everything has come, from the database alone. The subcommand and the API both show it.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::DbConnection;
use crate::db::checkpoints::{
    Checkpoint, Generations, HELP_FOR_ERRORS, Owner, Problem, Pruned, State,
};
use crate::db::ingestion_errors::{ErrorFilter, count_unresolved};
use crate::db::notices::Notice;
use crate::db::{Failure, deferred_indexes, replicas, set_aside};
use crate::height::Height;

#[derive(Serialize)]
pub(crate) struct Status {
    pub chain_id: Option<String>,
    pub collectors: Vec<Entry>,
    /// Sinks are listed here too.
    pub projections: Vec<Entry>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notices: Vec<Notice>,
}

/// One checkpoint.
#[derive(Serialize)]
pub(crate) struct Entry {
    pub name: String,
    pub state: &'static str,
    /// Of a pruned table, the first that it still has.
    pub first_block: Height,
    /// Absent until a block is done.
    pub block_height: Option<Height>,
    #[serde(flatten)]
    pub kind: Kind,
    pub problem: Option<Problem>,
    /// What to do about its problem, or else about its errors or the rows that it has set aside.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub help: Option<String>,
}

#[derive(Serialize)]
#[serde(untagged)]
pub(crate) enum Kind {
    Collector {
        event_type: Option<String>,
        unresolved_errors: i64,
        /// Those of the errors that only say that a transaction may have had more events.
        possible_losses: i64,
        /// The last block whose rows `--keep` has deleted.
        #[serde(skip_serializing_if = "Option::is_none")]
        pruned_through: Option<Height>,
        /// The indexes that its table is without until its backfill is over.
        #[serde(skip_serializing_if = "Vec::is_empty")]
        pending_indexes: Vec<String>,
    },
    Consumer {
        /// A sink has none.
        version: Option<u32>,
        #[serde(skip)]
        is_lookup: bool,
        inputs: Vec<String>,
        lag_blocks: u64,
        #[serde(skip_serializing_if = "Option::is_none")]
        rebuild: Option<Rebuild>,
        /// The rows that a sink's receiver has refused, if there are any.
        #[serde(skip_serializing_if = "Option::is_none")]
        set_aside: Option<set_aside::Summary>,
    },
}

/// What the entry of a rebuild has beside that of any projection.
#[derive(Serialize)]
pub(crate) struct Rebuild {
    /// The name that it gets at the swap.
    pub of: String,
    /// From 0 to 1, by blocks.
    pub share_done: f64,
}

impl Status {
    pub fn read(connection: &mut DbConnection<'_>) -> Result<Self, Failure> {
        let all = Checkpoint::all(connection)?;
        let mut hold_ups = replicas::hold_ups(connection)?;
        let chain_id = all.first().map(|first| first.chain_id.clone());
        let has_sinks = all.iter().any(|stored| stored.owner.is_sink());
        let mut set_aside =
            if has_sinks { set_aside::summaries(connection)? } else { BTreeMap::new() };
        let notices = Notice::recent(connection)?;
        let mut status =
            Self { chain_id, collectors: Vec::new(), projections: Vec::new(), notices };
        for checkpoint in &all {
            let hold_up = hold_ups.remove(&checkpoint.name);
            match &checkpoint.owner {
                Owner::Pruned => {}
                Owner::AddedVersion { .. } if checkpoint.is_complete() => {}
                Owner::Collector { .. } | Owner::AddedVersion { .. } => {
                    let pruned = Pruned::among(&all, &checkpoint.name);
                    status
                        .collectors
                        .push(Entry::of_collector(connection, checkpoint, pruned, hold_up)?)
                }
                Owner::Projection { inputs, .. } => status
                    .projections
                    .push(Entry::of_consumer(checkpoint, inputs, &all, hold_up, None)),
                Owner::Sink { inputs, .. } => {
                    let set_aside = set_aside.remove(&checkpoint.name);
                    status
                        .projections
                        .push(Entry::of_consumer(checkpoint, inputs, &all, hold_up, set_aside))
                }
            }
        }
        Ok(status)
    }

    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.collectors.iter().chain(&self.projections)
    }
}

impl Entry {
    pub fn rebuild(&self) -> Option<&Rebuild> {
        match &self.kind {
            Kind::Consumer { rebuild, .. } => rebuild.as_ref(),
            Kind::Collector { .. } => None,
        }
    }

    /// A consumer that has yet to read anything is `outdated` too.
    #[cfg(feature = "http")]
    pub fn is_outdated_by_a_change(&self) -> bool {
        self.state == "outdated" && self.block_height.is_some()
    }

    pub fn is_sink(&self) -> bool {
        matches!(self.kind, Kind::Consumer { version: None, .. })
    }

    pub fn set_aside(&self) -> Option<&set_aside::Summary> {
        match &self.kind {
            Kind::Consumer { set_aside, .. } => set_aside.as_ref(),
            Kind::Collector { .. } => None,
        }
    }

    fn of_collector(
        connection: &mut DbConnection<'_>,
        checkpoint: &Checkpoint,
        pruned: Option<Pruned>,
        hold_up: Option<Problem>,
    ) -> Result<Self, Failure> {
        let mut count =
            |filter| count_unresolved(connection, &checkpoint.name, filter, Height::MAX);
        let unresolved_errors = count(ErrorFilter::All)?;
        let other_errors =
            if unresolved_errors > 0 { count(ErrorFilter::WithoutPossibleLosses)? } else { 0 };
        let kind = Kind::Collector {
            event_type: checkpoint.owner.event_type().map(str::to_owned),
            unresolved_errors,
            possible_losses: (unresolved_errors - other_errors).max(0),
            pruned_through: pruned.map(|pruned| pruned.through),
            pending_indexes: deferred_indexes::of_table(connection, &checkpoint.name)?,
        };
        let first_block = pruned.map_or(checkpoint.first_block, |pruned| pruned.through.next());
        let state = if checkpoint.is_collector() { "ok" } else { "behind" };
        Ok(Self { first_block, ..Self::new(checkpoint, kind, state, hold_up) })
    }

    /// `read` is what the consumer has read of its tables, and `all` has their checkpoints.
    fn of_consumer(
        checkpoint: &Checkpoint,
        read: &Generations,
        all: &[Checkpoint],
        hold_up: Option<Problem>,
        set_aside: Option<set_aside::Summary>,
    ) -> Self {
        let inputs = || all.iter().filter(|input| read.contains_key(&input.name));
        let available = inputs().map(|input| input.block_height).min();
        let lag_blocks =
            available.map_or(0, |available| available.blocks_above(checkpoint.block_height));
        let is_outdated =
            read.is_empty() || inputs().any(|input| read[&input.name] != input.generation);
        let state = match lag_blocks {
            _ if checkpoint.is_rebuild() => "rebuilding",
            _ if is_outdated => "outdated",
            0 => "ok",
            _ => "behind",
        };
        let inputs = read.keys().cloned().collect();
        let rebuild = checkpoint.is_rebuild().then(|| Rebuild::of(checkpoint, available, all));
        let kind = Kind::Consumer {
            version: checkpoint.owner.version(),
            is_lookup: checkpoint.owner.is_lookup(),
            inputs,
            lag_blocks,
            rebuild,
            set_aside,
        };
        Self::new(checkpoint, kind, state, hold_up)
    }

    /// `state` applies unless there is a problem.
    fn new(
        checkpoint: &Checkpoint,
        kind: Kind,
        state: &'static str,
        hold_up: Option<Problem>,
    ) -> Self {
        // A failure that the checkpoint records names its event, but a lock may have come since.
        let problem = match hold_up {
            Some(blocked @ Problem { state: State::Blocked, .. }) => Some(blocked),
            failing => checkpoint.disabled_problem().or(checkpoint.problem.clone()).or(failing),
        };
        let state = match problem.as_ref().map(|problem| problem.state) {
            Some(State::Failing) => "failing",
            Some(State::Blocked) => "blocked",
            Some(State::Waiting) => "waiting",
            Some(State::Stopped) => "stopped",
            None => state,
        };
        let help = match (&problem, &kind) {
            (Some(problem), _) => Some(problem.reason_and_help().1),
            (None, Kind::Collector { unresolved_errors: 1.., .. }) => Some(HELP_FOR_ERRORS),
            (None, Kind::Consumer { set_aside: Some(_), .. }) => Some(set_aside::HELP),
            (None, _) => None,
        };
        Self {
            name: checkpoint.name.clone(),
            help: help.map(str::to_owned),
            state,
            first_block: checkpoint.first_block,
            block_height: checkpoint.has_progress().then_some(checkpoint.block_height),
            kind,
            problem,
        }
    }
}

impl Rebuild {
    /// `available` is the last block that the tables which it reads have in common.
    fn of(rebuild: &Checkpoint, available: Option<Height>, all: &[Checkpoint]) -> Self {
        let name = rebuild.live_name();
        let predecessors =
            all.iter().filter(|stored| stored.is_predecessor_of(name, &rebuild.owner));
        let goal = predecessors.map(|stored| stored.block_height).chain(available).max();
        let start = rebuild.first_block.previous();
        let all_blocks = goal.map_or(0, |goal| goal.blocks_above(start)).max(1);
        let share_done = rebuild.block_height.blocks_above(start) as f64 / all_blocks as f64;
        Self { of: name.to_owned(), share_done }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn problem(state: State) -> Option<Problem> {
        Some(Problem::new(state, String::new(), None))
    }

    fn state_of(consumer: &Checkpoint, hold_up: Option<Problem>) -> &'static str {
        let all = [Checkpoint::of_collector("swap", 0, 90)];
        Entry::of_consumer(consumer, consumer.owner.inputs().unwrap(), &all, hold_up, None).state
    }

    #[test]
    fn a_consumer_is_ok_behind_or_outdated() {
        let state =
            |height, read| state_of(&Checkpoint::of_projection("pools", height, read), None);
        assert_eq!(state(90, &[("swap", 0)]), "ok");
        assert_eq!(state(80, &[("swap", 0)]), "behind");
        assert_eq!(state(90, &[("swap", -1)]), "outdated");
        assert_eq!(state(90, &[]), "outdated");
    }

    #[test]
    fn only_waiting_for_a_lock_hides_the_problem_that_a_checkpoint_records() {
        let pools = Checkpoint::of_projection("pools", 80, &[("swap", 0)]);
        let waiting = Checkpoint { problem: problem(State::Waiting), ..pools.clone() };
        assert_eq!(state_of(&waiting, problem(State::Failing)), "waiting");
        assert_eq!(state_of(&waiting, problem(State::Blocked)), "blocked");
        assert_eq!(state_of(&pools, problem(State::Failing)), "failing");
    }
}
