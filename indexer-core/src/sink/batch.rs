//! The step of a [`Publisher`](super::publisher::Publisher): it finds the messages that come next.

use std::sync::Arc;
use std::time::Duration;

use super::entity_changes;
use super::message::{Message, MessageWriter};
use super::selection::Selection;
use super::table_sink::TableSink;
use crate::DbConnection;
use crate::cursor::{Blocks, Idle, Limits, LockedCursor, Moved, Next, superseded};
use crate::db::checkpoints::Checkpoint;
use crate::db::{Failure, set_aside};
use crate::height::Height;

const DEFAULT_ROWS: usize = 2_000;
const MAX_BYTES: usize = 8 << 20;
/// A row that was refused may well be a large one.
const RESENT_ROWS: i64 = 32;

pub(super) enum Outcome {
    Reset(Box<Checkpoint>),
    Loaded(Box<Batch>),
    /// The next blocks had no rows for it, so there was nothing to publish.
    Moved(Moved),
    Idle(Idle),
}

/// Messages that have been read, and have yet to be published. There is at least one.
pub(super) struct Batch {
    pub messages: Arc<[Message]>,
    /// As it was when they were read.
    pub checkpoint: Checkpoint,
    pub origin: Origin,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Origin {
    /// They are all that the blocks up to this one have for the sink.
    BlocksThrough(Height),
    /// They were set aside, and `replay` has asked for them.
    SetAside,
}

#[derive(Clone)]
pub(super) struct Loader {
    selection: Arc<Selection>,
    rows: usize,
}

impl Loader {
    pub fn new(sink: &TableSink) -> Self {
        let rows = sink.spec.options.batch_rows.unwrap_or(0).max(DEFAULT_ROWS);
        Self { selection: Arc::clone(&sink.selection), rows }
    }

    pub fn load(
        &self,
        connection: &mut DbConnection<'_>,
        mut cursor: LockedCursor,
    ) -> Result<Outcome, Failure> {
        let checkpoint = cursor.checkpoint();
        if checkpoint.has_rows_to_resend() && checkpoint.disabled_problem().is_none() {
            if !cursor.is_ours() {
                return Ok(Outcome::Idle(Idle::NotOurs(checkpoint.problem.clone())));
            }
            if let Some(batch) = self.rows_to_resend(connection, checkpoint)? {
                return Ok(Outcome::Loaded(Box::new(batch)));
            }
            cursor.change_sink_state(connection, |state| state.has_rows_to_resend = false)?;
        }
        match &self.selection.writer {
            None => self.collected_rows(connection, cursor),
            Some(writer) => self.changes(connection, cursor, writer),
        }
    }

    fn rows_to_resend(
        &self,
        connection: &mut DbConnection<'_>,
        checkpoint: &Checkpoint,
    ) -> Result<Option<Batch>, Failure> {
        let records = set_aside::due(connection, &checkpoint.name, RESENT_ROWS)?;
        let to_message = |record| Message::of_record(&self.selection.table, record);
        let messages: Arc<[_]> = records.into_iter().map(to_message).collect();
        let batch = Batch { messages, checkpoint: checkpoint.clone(), origin: Origin::SetAside };
        Ok(Some(batch).filter(|batch| !batch.messages.is_empty()))
    }

    fn collected_rows(
        &self,
        connection: &mut DbConnection<'_>,
        cursor: LockedCursor,
    ) -> Result<Outcome, Failure> {
        let limits =
            Limits { rows: Some(self.rows), bytes: MAX_BYTES, time: Duration::MAX, before: None };
        let mut rows = match cursor.next(connection, limits)? {
            Next::Rows(rows) => rows,
            Next::Idle(idle) => return Ok(Outcome::Idle(idle)),
            Next::Reset(reset) => return Ok(Outcome::Reset(Box::new(reset.apply(connection)?))),
        };
        let writer = MessageWriter::new(&self.selection.table, &self.selection.relation);
        let mut messages = Vec::new();
        while let Some((_, row)) = rows.next(connection)? {
            if self.selection.includes(row.cells()) {
                messages.push(writer.row(row.chain_position(), row.cells()));
            }
        }
        if messages.is_empty() {
            let moved = rows.finish(connection)?;
            return Ok(Outcome::Moved(Moved { row_count: 0, ..moved }));
        }
        let (checkpoint, last_block) = rows.leave_unfinished();
        Ok(Outcome::of_blocks(messages, checkpoint, last_block))
    }

    fn changes(
        &self,
        connection: &mut DbConnection<'_>,
        cursor: LockedCursor,
        writer: &str,
    ) -> Result<Outcome, Failure> {
        if !self.has_live_table(connection, writer)? {
            return Ok(Outcome::Idle(Idle::CaughtUp));
        }
        let Blocks { mut checkpoint, due, available, .. } = match cursor.next_blocks(connection)? {
            Next::Rows(blocks) => blocks,
            Next::Idle(idle) => return Ok(Outcome::Idle(idle)),
            Next::Reset(reset) => return Ok(Outcome::Reset(Box::new(reset.apply(connection)?))),
        };
        let (messages, height) =
            entity_changes::read(connection, &self.selection, due, self.rows, MAX_BYTES)?;
        if messages.is_empty() {
            checkpoint.move_to(connection, height)?;
            return Ok(Outcome::Moved(Moved {
                height,
                row_count: 0,
                is_caught_up: height == available,
            }));
        }
        Ok(Outcome::of_blocks(messages, checkpoint, height))
    }

    /// Whether the entity's live table has this program's columns. It fails unless a rebuild will give it those.
    fn has_live_table(
        &self,
        connection: &mut DbConnection<'_>,
        writer: &str,
    ) -> Result<bool, Failure> {
        let mut ours = Checkpoint::all(connection)?;
        ours.retain(|stored| {
            stored.live_name() == writer && stored.owner.writes(&self.selection.table)
        });
        if ours.is_empty() {
            return Err(superseded().into());
        }
        Ok(ours.iter().any(|stored| !stored.is_rebuild()))
    }
}

impl Outcome {
    fn of_blocks(messages: Vec<Message>, checkpoint: Checkpoint, last_block: Height) -> Self {
        let origin = Origin::BlocksThrough(last_block);
        Self::Loaded(Box::new(Batch { messages: messages.into(), checkpoint, origin }))
    }
}
