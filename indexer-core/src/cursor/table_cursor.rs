//! The cursor within one transaction, which is one *step* of a consumer.
//!
//! A step begins by locking the consumer's checkpoint, and learns all else after that. So any number
//! of processes can take steps, and each row is still taken once.

use std::ops::RangeInclusive;
use std::sync::Arc;

use diesel::QueryResult;

use super::CursorSpec;
use super::backlog::Backlog;
use super::merge::Merge;
use super::pruned_rows::{Chunk, Missing};
use super::row_batch::{Limits, Moved, RowBatch, Tally};
use crate::DbConnection;
use crate::db::checkpoints::{Checkpoint, EventLocation, Problem, Pruned, SinkState, State};
use crate::db::ingestion_errors::{self, ErrorFilter, IngestionError};
use crate::db::row_pages::RowPages;
use crate::db::stored::block_of_row;
use crate::db::{Failure, replicas};
use crate::height::{ChainPosition, Height};
use crate::replica::Lease;

#[derive(Clone)]
pub(super) struct TableCursor {
    pub spec: Arc<CursorSpec>,
    pub lease: Lease,
    /// The records of `ingestion_errors` at which it waits, if it waits at any.
    pub blocking_errors: ErrorFilter,
    pub allows_loss: bool,
    /// For each table, the pruned rows that have last come from the nodes, and its generation then.
    pub chunks: Vec<Option<(Arc<Chunk>, i64)>>,
}

/// A cursor whose checkpoint this transaction has locked.
pub(crate) struct LockedCursor {
    cursor: TableCursor,
    checkpoint: Checkpoint,
}

/// What a step finds. It is matched at once, so its size does not matter.
#[allow(clippy::large_enum_variant)]
pub(crate) enum Next<Rows = RowBatch> {
    Rows(Rows),
    /// The consumer has to undo all that it has done, and then apply this.
    Reset(Reset),
    Idle(Idle),
}

/// The next blocks of a consumer that reads their rows by itself.
pub(crate) struct Blocks {
    pub checkpoint: Checkpoint,
    /// If it is empty, the checkpoint may go to its end.
    pub due: RangeInclusive<Height>,
    /// The first block that it wants and all its tables still have.
    pub first_stored: Height,
    /// The last block that all its tables have.
    pub available: Height,
}

impl Blocks {
    /// Moves the checkpoint to `height`, past blocks that have no rows for the consumer.
    pub fn pass_over(
        &mut self,
        connection: &mut DbConnection<'_>,
        height: Height,
    ) -> QueryResult<Moved> {
        self.checkpoint.move_to(connection, height)?;
        Ok(Moved { height, row_count: 0, is_caught_up: height == self.available })
    }
}

/// A cursor that has blocks to read.
struct Ready {
    cursor: LockedCursor,
    inputs: Vec<Checkpoint>,
    /// How far each of `inputs` is pruned.
    pruned: Vec<Option<Pruned>>,
    available: Height,
}

/// Why a step has nothing to do.
pub(crate) enum Idle {
    CaughtUp,
    /// The next event is in `ingestion_errors`.
    AtError(Problem),
    /// The next rows are pruned, and have yet to come from the nodes. It has the checkpoint as it is.
    NeedsPrunedRows(Missing, Box<Checkpoint>),
    /// The receiver of a sink has asked for no more rows.
    Disabled(Problem),
    /// No checkpoint has its name and its definition.
    NoCheckpoint,
    /// There is work, but another replica has the lease. With what holds that replica up, if anything does.
    NotOurs(Option<Problem>),
}

/// Takes a cursor back to before the first row of its tables.
#[must_use]
pub(crate) struct Reset {
    checkpoint: Checkpoint,
    inputs: Vec<Checkpoint>,
    pruned: Vec<Option<Pruned>>,
}

impl TableCursor {
    pub fn lock(self, connection: &mut DbConnection<'_>) -> QueryResult<Option<LockedCursor>> {
        let stored = Checkpoint::lock(connection, &self.spec.name)?;
        let checkpoint = stored.filter(|stored| self.spec.owns(stored));
        Ok(checkpoint.map(|checkpoint| LockedCursor { cursor: self, checkpoint }))
    }
}

impl LockedCursor {
    pub fn checkpoint(&self) -> &Checkpoint {
        &self.checkpoint
    }

    pub fn allows_loss(&self) -> bool {
        self.cursor.allows_loss
    }

    /// Whether this process has the lease, as the checkpoint says.
    pub fn is_ours(&self) -> bool {
        self.cursor.lease.covers(&self.checkpoint)
    }

    pub fn change_sink_state(
        &mut self,
        connection: &mut DbConnection<'_>,
        change: impl FnOnce(&mut SinkState),
    ) -> QueryResult<()> {
        self.checkpoint.change_sink_state(connection, change)
    }

    pub fn next(self, connection: &mut DbConnection<'_>, limits: Limits) -> Result<Next, Failure> {
        Ok(match self.look_ahead(connection)? {
            Next::Rows(Ready { cursor, inputs, pruned, available }) => {
                cursor.next_rows(connection, &inputs, &pruned, available, limits)?
            }
            Next::Reset(reset) => Next::Reset(reset),
            Next::Idle(idle) => Next::Idle(idle),
        })
    }

    /// Like [`Self::next`], without the rows. It passes over those that are pruned.
    pub fn next_blocks(self, connection: &mut DbConnection<'_>) -> Result<Next<Blocks>, Failure> {
        let Ready { cursor, inputs, pruned, available } = match self.look_ahead(connection)? {
            Next::Rows(ready) => ready,
            Next::Reset(reset) => return Ok(Next::Reset(reset)),
            Next::Idle(idle) => return Ok(Next::Idle(idle)),
        };
        let first_blocks = inputs.iter().map(|input| input.first_block);
        let after_pruned = pruned.iter().flatten().map(|pruned| pruned.through.next());
        let wanted = cursor.checkpoint.owner.sink_state().map(|state| state.first_block);
        let first_stored = first_blocks.chain(after_pruned).chain(wanted).max().unwrap_or_default();
        let (first, last) = cursor.due_blocks(available).into_inner();
        let due = first.max(first_stored)..=last;
        Ok(Next::Rows(Blocks { checkpoint: cursor.checkpoint, due, first_stored, available }))
    }

    fn due_blocks(&self, available: Height) -> RangeInclusive<Height> {
        let done = self.checkpoint.block_height;
        match self.checkpoint.owner.sink_state() {
            Some(state) => state.next_blocks(done, available),
            None => done.next()..=available,
        }
    }

    fn look_ahead(self, connection: &mut DbConnection<'_>) -> Result<Next<Ready>, Failure> {
        let all = Checkpoint::all(connection)?;
        let inputs = self.cursor.spec.inputs(&all)?;
        let pruned = Vec::from_iter(inputs.iter().map(|input| Pruned::among(&all, &input.name)));
        let mut backlog = self.cursor.spec.backlog(&self.checkpoint, &inputs, &all);
        if backlog == Backlog::NeedsRebuild && self.is_rebuilt_elsewhere(connection, &all)? {
            backlog = Backlog::of_new_blocks(&self.checkpoint, &inputs);
        }
        Ok(match backlog {
            Backlog::Empty => Next::Idle(Idle::CaughtUp),
            _ if !self.is_ours() => Next::Idle(Idle::NotOurs(self.checkpoint.problem)),
            Backlog::Outdated => self.reset(connection, inputs, pruned, &all)?,
            Backlog::NeedsRebuild => {
                // A rebuild that no replica runs is given up, and does not count as replaced.
                self.rebuilds(&all).try_for_each(|abandoned| abandoned.delete(connection))?;
                let Checkpoint { name, owner, chain_id, .. } = &self.checkpoint;
                Checkpoint::begin_rebuild(connection, name, owner, chain_id)?;
                self.look_ahead(connection)?
            }
            Backlog::Through(available) => {
                Next::Rows(Ready { cursor: self, inputs, pruned, available })
            }
        })
    }

    /// The rebuilds among `all` that would replace its tables.
    fn rebuilds<'a>(&'a self, all: &'a [Checkpoint]) -> impl Iterator<Item = &'a Checkpoint> {
        let Checkpoint { name, owner, .. } = &self.checkpoint;
        all.iter().filter(|stored| stored.is_rebuild() && stored.is_predecessor_of(name, owner))
    }

    fn is_rebuilt_elsewhere(
        &self,
        connection: &mut DbConnection<'_>,
        all: &[Checkpoint],
    ) -> QueryResult<bool> {
        let running = replicas::running_jobs(connection)?;
        Ok(self.rebuilds(all).any(|rebuild| running.contains(&rebuild.name)))
    }

    /// A projection undoes nothing until it is known to get all its events again.
    fn reset(
        self,
        connection: &mut DbConnection<'_>,
        inputs: Vec<Checkpoint>,
        pruned: Vec<Option<Pruned>>,
        all: &[Checkpoint],
    ) -> Result<Next<Ready>, Failure> {
        let is_projection = self.checkpoint.owner.is_projection();
        if is_projection && !self.cursor.allows_loss {
            let starts = Vec::from_iter(inputs.iter().map(|input| input.first_block));
            if let Err(missing) = self.chunks_at(&inputs, &starts, &pruned, Height::MAX) {
                return Ok(Next::Idle(Idle::NeedsPrunedRows(missing, Box::new(self.checkpoint))));
            }
            self.cursor.spec.wait_for_deleted_rows(connection, self.checkpoint.live_name(), all)?;
        }
        Ok(Next::Reset(Reset { checkpoint: self.checkpoint, inputs, pruned }))
    }

    /// For each table, the chunk that has its one of `starts`, if that block is pruned and not past `last`.
    fn chunks_at(
        &self,
        inputs: &[Checkpoint],
        starts: &[Height],
        pruned: &[Option<Pruned>],
        last: Height,
    ) -> Result<Vec<Option<Arc<Chunk>>>, Missing> {
        let chunk_of = |(input, &start): (usize, &Height)| {
            let pruned = pruned[input].filter(|pruned| start <= pruned.through.min(last));
            let Some(Pruned { through, .. }) = pruned else { return Ok(None) };
            let generation = inputs[input].generation;
            match &self.cursor.chunks[input] {
                Some((chunk, read_in))
                    if *read_in == generation && chunk.blocks.contains(&start) =>
                {
                    Ok(Some(Arc::clone(chunk)))
                }
                _ => Err(Missing { input, generation, blocks: start..=through }),
            }
        };
        starts.iter().enumerate().map(chunk_of).collect()
    }

    fn next_rows(
        self,
        connection: &mut DbConnection<'_>,
        inputs: &[Checkpoint],
        pruned: &[Option<Pruned>],
        available: Height,
        limits: Limits,
    ) -> QueryResult<Next> {
        let (next_block, mut last) = self.due_blocks(available).into_inner();
        // Rows below a table's first block are those of a `refetch` that has yet to finish.
        let starts: Vec<_> = inputs.iter().map(|input| input.first_block.max(next_block)).collect();
        if let Some(before) = limits.before {
            last = last.min(before.previous()).max(next_block);
        }
        if let Some(error) = self.first_error(connection, &starts, last)? {
            last = error.block_height.previous();
            if last < next_block {
                let problem = waiting_at(error);
                self.checkpoint.report(connection, &problem)?;
                return Ok(Next::Idle(Idle::AtError(problem)));
            }
        }
        let chunks = match self.chunks_at(inputs, &starts, pruned, last) {
            Ok(chunks) => chunks,
            Err(missing) => {
                return Ok(Next::Idle(Idle::NeedsPrunedRows(missing, Box::new(self.checkpoint))));
            }
        };
        let rows = self.merge(connection, &starts, &chunks, last, limits.rows)?;
        let tally = |(table, chunk): (&Arc<_>, &Option<_>)| Tally {
            table: Arc::clone(table),
            is_stored: chunk.is_none(),
            rows: 0,
        };
        let tallies = self.cursor.spec.tables.iter().zip(&chunks).map(tally).collect();
        Ok(Next::Rows(RowBatch::new(self.checkpoint, rows, tallies, available, limits)))
    }

    /// The first event up to the block `last` that has no row, unless such events are passed over.
    fn first_error(
        &self,
        connection: &mut DbConnection<'_>,
        starts: &[Height],
        last: Height,
    ) -> QueryResult<Option<IngestionError>> {
        let TableCursor { spec, blocking_errors, .. } = &self.cursor;
        if !spec.waits_at_errors {
            return Ok(None);
        }
        let mut errors = Vec::new();
        for (table, start) in spec.table_names().zip(starts) {
            let first = ChainPosition::start_of(*start);
            errors.extend(ingestion_errors::unresolved(
                connection,
                table,
                *blocking_errors,
                first,
                last,
                1,
            )?);
        }
        Ok(errors.into_iter().min_by_key(IngestionError::position))
    }

    /// About `max_rows` rows of all tables, from no further than the block `last`.
    fn merge(
        &self,
        connection: &mut DbConnection<'_>,
        starts: &[Height],
        chunks: &[Option<Arc<Chunk>>],
        mut last: Height,
        max_rows: Option<usize>,
    ) -> QueryResult<Merge> {
        let CursorSpec { tables, order, .. } = &*self.cursor.spec;
        last = chunks.iter().flatten().map(|chunk| *chunk.blocks.end()).fold(last, Height::min);
        // At the tip a step has one block, and so no end to look for.
        let has_several_blocks = last > self.checkpoint.block_height.next();
        if let Some(max_rows) = max_rows.filter(|_| has_several_blocks) {
            for (table, start) in tables.iter().zip(starts) {
                let end = block_of_row(connection, table, *start, max_rows / tables.len())?;
                last = end.map_or(last, |end| end.min(last));
            }
        }
        let inputs =
            tables.iter().zip(starts).zip(chunks).map(|((table, &start), chunk)| match chunk {
                Some(chunk) => RowPages::of_rows(table, chunk.rows_in(&(start..=last))),
                None => RowPages::new(table, start..=last),
            });
        Ok(Merge::new(inputs.collect(), *order, last))
    }
}

fn waiting_at(error: IngestionError) -> Problem {
    let IngestionError { collector: table, block_height, event_index, reason, .. } = error;
    let event = EventLocation { table, block_height, event_index };
    Problem::new(State::Waiting, reason, Some(event))
}

impl Reset {
    /// Returns the checkpoint as it then is.
    pub fn apply(mut self, connection: &mut DbConnection<'_>) -> QueryResult<Checkpoint> {
        self.checkpoint.reset(connection, &self.inputs, &self.pruned)?;
        Ok(self.checkpoint)
    }
}
