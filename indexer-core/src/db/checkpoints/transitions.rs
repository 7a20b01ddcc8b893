//! The ways in which one checkpoint changes. A repair changes several at once, in [`Revision`](super::Revision).
//!
//! ```text
//! collector   start ─ create or redefine ─ advance ─ advance ─ …
//! consumer    restart ─ reset ─ move_to or acknowledge ─ …
//! ```

use diesel::QueryResult;

use super::revision::lock_consumers_of;
use super::{Checkpoint, Generations, Lineage, Owner, Problem, Pruned};
use crate::db::DbConnection;
use crate::height::Height;

/// What a run is about to collect, and from where.
pub(crate) struct CollectorStart {
    pub name: String,
    pub chain_id: String,
    pub event_type: String,
    pub fingerprint: String,
    pub first_block: Height,
}

/// The transitions of a collector.
impl Checkpoint {
    /// The checkpoint that a run begins with. It keeps the progress of `stored` if the first block is the same.
    pub fn start(start: CollectorStart, stored: Option<&Self>) -> Self {
        let CollectorStart { name, chain_id, event_type, fingerprint, first_block } = start;
        let continued = stored.filter(|stored| stored.first_block == first_block);
        let generation = match (continued, stored) {
            (Some(continued), _) => continued.generation,
            // A consumer may already be past the new first block, and has to start afresh.
            (None, Some(moved)) => moved.generation.saturating_add(1),
            (None, None) => 0,
        };
        // A table that was emptied may be filled from another chain, so its reference block goes.
        let with_progress = continued.filter(|stored| stored.has_progress());
        let owner = Owner::Collector {
            event_type: Some(event_type),
            fingerprint: Some(fingerprint),
            reference_block: with_progress.and_then(Self::reference_block),
        };
        Self {
            name,
            owner,
            chain_id,
            first_block,
            block_height: with_progress
                .map_or(first_block.previous(), |stored| stored.block_height),
            generation,
            problem: None,
            holder: stored.map_or(0, |stored| stored.holder),
        }
    }

    /// Stores the checkpoint of a new table. Whatever has read an earlier table of that name starts
    /// afresh, since the generations of the two cannot be compared.
    pub fn create(&self, connection: &mut DbConnection<'_>) -> QueryResult<()> {
        for mut consumer in lock_consumers_of(connection, &self.name)? {
            consumer.owner.set_inputs(Generations::new());
            consumer.save(connection)?;
        }
        self.save(connection)
    }

    /// Stores it in place of any of its name, which must be locked.
    pub fn redefine(&self, connection: &mut DbConnection<'_>) -> QueryResult<()> {
        self.save(connection)
    }

    /// Moves the stored row to `height`, and returns true, unless the row is no longer what `self` says.
    ///
    /// Every commit starts here, so of two writers one waits for the other and then commits nothing.
    /// Nor does a writer commit whose lease has gone to another holder. A new generation does not
    /// count as a change, because a repair of old blocks has no bearing on new ones.
    pub fn advance(&self, connection: &mut DbConnection<'_>, height: Height) -> QueryResult<bool> {
        self.set_height_if_unchanged(connection, height)
    }

    /// Advances each checkpoint to its height, and returns for each whether it has moved.
    pub fn advance_all(
        connection: &mut DbConnection<'_>,
        moves: &[(Self, Height)],
    ) -> QueryResult<Vec<bool>> {
        let mut in_lock_order: Vec<_> = moves.iter().enumerate().collect();
        in_lock_order.sort_by_key(|(_, (checkpoint, _))| &checkpoint.name);
        let mut has_moved = vec![false; moves.len()];
        for (position, (checkpoint, height)) in in_lock_order {
            has_moved[position] = checkpoint.advance(connection, *height)?;
        }
        Ok(has_moved)
    }
}

/// The transitions of a projection or sink.
impl Checkpoint {
    /// Stores a checkpoint that has read no table, so that whoever runs it next [resets](Self::reset) it.
    pub fn restart(
        connection: &mut DbConnection<'_>,
        name: &str,
        owner: &Owner,
        chain_id: &str,
    ) -> QueryResult<()> {
        let stored = Self::lock(connection, name)?;
        Self::successor(name.to_owned(), owner, chain_id, stored.as_slice()).save(connection)
    }

    /// A checkpoint that has read no table, and takes the place of `predecessors`.
    pub(super) fn successor(
        name: String,
        owner: &Owner,
        chain_id: &str,
        predecessors: &[Self],
    ) -> Self {
        let mut owner = owner.clone();
        owner.set_inputs(Generations::new());
        if let Owner::Projection { lineage, .. } = &mut owner {
            *lineage = Lineage::after(predecessors.iter());
        }
        Self {
            generation: predecessors.iter().map(|stored| stored.generation).max().unwrap_or(0),
            holder: predecessors.first().map_or(0, |stored| stored.holder),
            ..Self::before(Height::GENESIS, name, owner, chain_id.to_owned())
        }
    }

    /// Goes back to before the first row of `inputs`, in their present generations. It must be locked.
    ///
    /// `pruned` says for each input how far it is pruned. A sink begins after that, and a projection before.
    pub fn reset(
        &mut self,
        connection: &mut DbConnection<'_>,
        inputs: &[Self],
        pruned: &[Option<Pruned>],
    ) -> QueryResult<()> {
        let first_blocks = inputs.iter().map(|input| input.first_block);
        self.first_block = first_blocks.min().unwrap_or(Height::GENESIS);
        let pruned =
            inputs.iter().zip(pruned).filter_map(|(input, pruned)| Some((input, (*pruned)?)));
        match self.owner.row_counts_mut() {
            Some(counts) => {
                *counts =
                    pruned.map(|(input, pruned)| (input.name.clone(), pruned.row_count)).collect();
            }
            None => {
                self.first_block = pruned
                    .map(|(_, pruned)| pruned.through.next())
                    .fold(self.first_block, Height::max);
            }
        }
        if let Some(state) = self.owner.sink_state_mut() {
            state.note_reset(self.block_height);
            self.first_block = self.first_block.max(state.first_block);
        }
        let heights = inputs.iter().map(|input| input.block_height);
        self.block_height = heights.fold(self.first_block.previous(), Height::min);
        self.generation = self.generation.saturating_add(1);
        self.problem = None;
        let generations = inputs.iter().map(|input| (input.name.clone(), input.generation));
        self.owner.set_inputs(generations.collect());
        self.save(connection)
    }

    /// Notes that all rows up to the block `height` are handled. It must be locked.
    pub fn move_to(
        &mut self,
        connection: &mut DbConnection<'_>,
        height: Height,
    ) -> QueryResult<()> {
        self.block_height = height;
        self.problem = None;
        self.save(connection)
    }
}

/// What applies to any checkpoint.
impl Checkpoint {
    /// One that has yet to do `first_block`.
    pub(super) fn before(
        first_block: Height,
        name: String,
        owner: Owner,
        chain_id: String,
    ) -> Self {
        let block_height = first_block.previous();
        Self {
            name,
            owner,
            chain_id,
            first_block,
            block_height,
            generation: 0,
            problem: None,
            holder: 0,
        }
    }

    /// Deletes what is noted about each table that a migration has dropped or emptied.
    pub fn forget_vanished_tables(connection: &mut DbConnection<'_>) -> QueryResult<()> {
        let all = Self::all(connection)?;
        let exists = |table: &str| {
            all.iter().any(|stored| stored.name == table && stored.owner.event_type().is_some())
        };
        let mut stale =
            all.iter().filter(|stored| stored.subject_table().is_some_and(|table| !exists(table)));
        stale.try_for_each(|stored| stored.delete(connection))
    }

    /// Records why the checkpoint does not move, unless it has moved.
    pub fn report(&self, connection: &mut DbConnection<'_>, problem: &Problem) -> QueryResult<()> {
        self.set_problem_if_unchanged(connection, problem)
    }
}
