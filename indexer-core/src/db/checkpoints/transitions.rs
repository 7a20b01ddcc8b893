//! The ways in which one checkpoint changes. A repair changes several at once, in [`Revision`](super::Revision).
//!
//! ```text
//! collector   start ─ create or redefine ─ advance ─ advance ─ …
//! consumer    claim or restart ─ reset ─ move_to or acknowledge ─ …
//! ```

use diesel::QueryResult;

use super::revision::lock_consumers_of;
use super::{Checkpoint, Generations, Owner, Problem};
use crate::Error;
use crate::db::{DbConnection, Failure};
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

    /// Stores it in place of the one that it [started](Self::start) from, which must be locked.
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
    /// Makes the checkpoint `name` that of `owner`, unless a later version of the projection has it.
    pub fn claim(
        connection: &mut DbConnection<'_>,
        name: &str,
        owner: &Owner,
        chain_id: &str,
    ) -> Result<Self, Failure> {
        let is_claimed = |stored: &Self| stored.owner.has_definition_of(owner);
        // A replica that runs it may have it locked for long, so the first look takes no lock.
        if let Some(claimed) = Self::find(connection, name)?.filter(is_claimed) {
            return Ok(claimed);
        }
        let stored_version = match Self::lock(connection, name)? {
            Some(stored) if is_claimed(&stored) => return Ok(stored),
            Some(stored) => stored.owner.version(),
            None => None,
        };
        if let (Some(stored), Some(version)) = (stored_version, owner.version())
            && stored > version
        {
            let problem = format!(
                "`{name}` was built by its version {stored}, and this program has version {version}"
            );
            let help = format!(
                "run the newer program; or to go back, run the subcommand `rebuild {name}`"
            );
            return Err(Error::superseded(problem, help).into());
        }
        Self::restart(connection, name, owner, chain_id)
    }

    /// Stores a checkpoint that has read no table, so that whoever runs it next [resets](Self::reset) it.
    ///
    /// Any other that has written one of its entities is deleted. So a process that still runs that
    /// one stops it, and a later one does not take the table for its own work.
    pub fn restart(
        connection: &mut DbConnection<'_>,
        name: &str,
        owner: &Owner,
        chain_id: &str,
    ) -> Result<Self, Failure> {
        let stored = Self::lock(connection, name)?;
        if stored.as_ref().is_some_and(Self::is_collector) {
            let problem = format!("`{name}` is a projection here, but a collector in the database");
            return Err(Error::schema(problem, "give the projection another name").into());
        }
        for other in Self::all(connection)? {
            if other.name != name && other.owner.shares_an_entity_with(owner) {
                other.delete(connection)?;
            }
        }
        let mut checkpoint = Self {
            name: name.to_owned(),
            owner: owner.clone(),
            chain_id: chain_id.to_owned(),
            first_block: Height::GENESIS,
            block_height: Height::BEFORE_GENESIS,
            generation: stored.as_ref().map_or(0, |stored| stored.generation),
            problem: None,
            holder: stored.as_ref().map_or(0, |stored| stored.holder),
        };
        checkpoint.owner.set_inputs(Generations::new());
        checkpoint.save(connection)?;
        Ok(checkpoint)
    }

    /// Goes back to before the first row of `inputs`, in their present generations. It must be locked.
    pub fn reset(&mut self, connection: &mut DbConnection<'_>, inputs: &[Self]) -> QueryResult<()> {
        let first_blocks = inputs.iter().map(|input| input.first_block);
        self.first_block = first_blocks.min().unwrap_or(Height::GENESIS);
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

    /// Like [`Self::move_to`], in a later transaction than the one that read the rows. It returns
    /// false, and changes nothing, if a repair or another replica has come between the two.
    pub fn acknowledge(
        &self,
        connection: &mut DbConnection<'_>,
        height: Height,
    ) -> QueryResult<bool> {
        let Some(mut stored) = Self::lock(connection, &self.name)? else { return Ok(false) };
        // A failure to deliver those rows may have been reported meanwhile.
        stored.problem.clone_from(&self.problem);
        if stored != *self {
            return Ok(false);
        }
        stored.move_to(connection, height)?;
        Ok(true)
    }
}

/// The transition of any checkpoint.
impl Checkpoint {
    /// Records why the checkpoint does not move, unless it has moved.
    pub fn report(&self, connection: &mut DbConnection<'_>, problem: &Problem) -> QueryResult<()> {
        self.set_problem_if_unchanged(connection, problem)
    }
}
