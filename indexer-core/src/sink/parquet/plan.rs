//! The step of an [`Archiver`](super::archiver::Archiver): it decides which file comes next, and when.

use std::sync::Arc;
use std::time::Duration;

use diesel::QueryResult;
use supra_indexer_model::table::Table;

use super::store::Blocks;
use crate::cursor::{self, Idle, LockedCursor, Moved, Next};
use crate::db::Failure;
use crate::db::checkpoints::{Checkpoint, Pruned};
use crate::db::stored::{block_of_row, count_rows_in};
use crate::height::Height;
use crate::{DbConnection, Timestamp};

pub(super) enum Outcome {
    /// With the last block that it wants and the table has pruned, if there is one.
    Reset(Checkpoint, Option<Height>),
    /// Another process or a repair has had the checkpoint, so it is not known which files there are.
    NeedsFiles(Checkpoint),
    Write(FilePlan),
    /// The rows are too few for a file, and may wait this much longer.
    Filling(Known, Duration),
    /// The next blocks are those of a stored file, and the table has yet to reach the end of that.
    AwaitsEndOf(Blocks),
    /// The next blocks had no rows.
    Moved(Checkpoint, Moved),
    Idle(Idle),
}

/// What holds for as long as the checkpoint is where this process has left it.
#[derive(Clone)]
pub(super) struct Known {
    pub checkpoint: Checkpoint,
    /// The stored files, in order. Those that were written since are behind the checkpoint.
    pub files: Arc<[Blocks]>,
    /// How many rows wait for the next file, and through which block they were counted.
    counted: Option<(usize, Height)>,
}

impl Known {
    pub fn new(checkpoint: Checkpoint, files: Arc<[Blocks]>) -> Self {
        Self { checkpoint, files, counted: None }
    }
}

#[derive(Clone)]
pub(super) struct FilePlan {
    pub checkpoint: Checkpoint,
    pub blocks: Blocks,
    /// The first of those that is read from the database.
    pub first_stored: Height,
}

impl FilePlan {
    /// Whether the rows that were read since it was made are all that its blocks have.
    pub fn is_still_right(&self, connection: &mut DbConnection<'_>) -> QueryResult<bool> {
        let all = Checkpoint::all(connection)?;
        let is_unchanged = |(table, generation): (&String, &i64)| {
            all.iter().any(|stored| stored.name == *table && stored.generation == *generation)
                && Pruned::among(&all, table)
                    .is_none_or(|pruned| pruned.through < self.first_stored)
        };
        let is_current = all.iter().any(|stored| self.checkpoint.is_still(stored));
        Ok(is_current && self.checkpoint.owner.inputs().into_iter().flatten().all(is_unchanged))
    }
}

#[derive(Clone)]
pub(super) struct Planner {
    pub table: Arc<Table>,
    pub file_rows: usize,
    /// The longest that a row may wait for its file.
    pub longest_wait: Duration,
    pub known: Option<Known>,
}

impl Planner {
    pub fn plan(
        self,
        connection: &mut DbConnection<'_>,
        cursor: LockedCursor,
    ) -> Result<Outcome, Failure> {
        let next = match cursor.next_blocks(connection)? {
            Next::Rows(blocks) => blocks,
            Next::Idle(idle) => return Ok(Outcome::Idle(idle)),
            Next::Reset(reset) => {
                let checkpoint = reset.apply(connection)?;
                let wanted = checkpoint.owner.sink_state().map(|state| state.first_block);
                let pruned =
                    Pruned::find(connection, &self.table.name)?.map(|pruned| pruned.through);
                return Ok(Outcome::Reset(checkpoint, pruned.filter(|_| pruned >= wanted)));
            }
        };
        let Some(known) =
            self.known.as_ref().filter(|known| known.checkpoint.is_still(&next.checkpoint))
        else {
            return Ok(Outcome::NeedsFiles(next.checkpoint));
        };
        let (first, last) = next.due.clone().into_inner();
        if first > last {
            return Ok(pass_over(connection, next, last)?);
        }
        // A file that was begun and is not stored can have no block that the database lacks.
        let begun = next.checkpoint.owner.sink_state().and_then(|state| state.begun_file.clone());
        let begun = begun.map(|file| next.first_stored.max(*file.start())..=*file.end());
        let files_ahead = known.files.iter().chain(&begun).filter(|file| *file.end() >= first);
        Ok(match files_ahead.min_by_key(|file| file.start()).cloned() {
            Some(file) if *file.start() > first => {
                self.plan_new_file(connection, known, next, last.min(file.start().previous()))?
            }
            Some(file) if *file.end() > next.available => Outcome::AwaitsEndOf(file),
            Some(file) => begin_file(connection, next, file)?,
            None => self.plan_new_file(connection, known, next, last)?,
        })
    }

    /// A file of blocks that no other has, which ends at the block `last` or before.
    fn plan_new_file(
        &self,
        connection: &mut DbConnection<'_>,
        known: &Known,
        mut next: cursor::Blocks,
        last: Height,
    ) -> QueryResult<Outcome> {
        let first = *next.due.start();
        let (rows, counted_through) = known.counted.unwrap_or((0, first.previous()));
        let missing_rows = self.file_rows.saturating_sub(rows);
        let end = block_of_row(connection, &self.table, counted_through.next(), missing_rows)?;
        if let Some(end) = end.filter(|end| *end <= last) {
            return begin_file(connection, next, first..=end);
        }
        let rows =
            rows + count_rows_in(connection, &self.table, counted_through.next()..=last)? as usize;
        if rows == 0 {
            return pass_over(connection, next, last);
        }

        let now = Timestamp::now().unix_micros();
        let waiting_since =
            next.checkpoint.owner.sink_state().and_then(|state| state.waiting_since);
        let waited = waiting_since.map_or(0, |since| now.abs_diff(since));
        let time_left = self.longest_wait.saturating_sub(Duration::from_micros(waited));
        let can_grow = last == next.available;
        if time_left.is_zero() || !can_grow {
            return begin_file(connection, next, first..=last);
        }
        // The store has listed its files, so a failure that was reported before that is over.
        if next.checkpoint.problem.take().is_some() || waiting_since.is_none() {
            let since = waiting_since.or(Some(now));
            next.checkpoint.change_sink_state(connection, |state| state.waiting_since = since)?;
        }
        let files = Arc::clone(&known.files);
        let known = Known { checkpoint: next.checkpoint, files, counted: Some((rows, last)) };
        Ok(Outcome::Filling(known, time_left))
    }
}

fn begin_file(
    connection: &mut DbConnection<'_>,
    next: cursor::Blocks,
    blocks: Blocks,
) -> QueryResult<Outcome> {
    let cursor::Blocks { mut checkpoint, first_stored, .. } = next;
    checkpoint.change_sink_state(connection, |state| state.begun_file = Some(blocks.clone()))?;
    let first_stored = first_stored.max(*blocks.start());
    Ok(Outcome::Write(FilePlan { checkpoint, blocks, first_stored }))
}

/// Moves the checkpoint to `height`, with no file.
fn pass_over(
    connection: &mut DbConnection<'_>,
    mut next: cursor::Blocks,
    height: Height,
) -> QueryResult<Outcome> {
    let moved = next.pass_over(connection, height)?;
    Ok(Outcome::Moved(next.checkpoint, moved))
}
