//! The step of a [`Publisher`](super::publisher::Publisher): it finds the messages that come next.

use std::sync::Arc;
use std::time::Duration;

use diesel::QueryResult;

use super::entity_changes;
use super::message::{Message, MessageWriter};
use super::selection::Selection;
use super::table_sink::TableSink;
use crate::DbConnection;
use crate::cursor::{Idle, Limits, LockedCursor, Moved, Next, Reset, superseded};
use crate::db::checkpoints::{Checkpoint, SinkState};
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
    /// See [`SinkSpec`](super::SinkSpec).
    receiver: u64,
}

impl Loader {
    pub fn new(sink: &TableSink) -> Self {
        let rows = sink.spec.options.batch_rows.unwrap_or(0).max(DEFAULT_ROWS);
        Self { selection: Arc::clone(&sink.selection), rows, receiver: sink.spec.receiver }
    }

    pub fn load(
        &self,
        connection: &mut DbConnection<'_>,
        mut cursor: LockedCursor,
    ) -> Result<Outcome, Failure> {
        if let Some(idle) = self.reason_to_wait(&cursor) {
            return Ok(Outcome::Idle(idle));
        }
        let state = cursor.checkpoint().owner.sink_state().cloned().unwrap_or_default();
        // The receiver that has disabled it is another than ours.
        if state.disabled_by.is_some() {
            cursor.change_sink_state(connection, |state| state.disabled_by = None)?;
        }
        if state.has_rows_to_resend {
            let messages = self.rows_to_resend(connection, &cursor.checkpoint().name)?;
            if !messages.is_empty() {
                return Ok(Outcome::of(messages, cursor.checkpoint().clone(), Origin::SetAside));
            }
            cursor.change_sink_state(connection, |state| state.has_rows_to_resend = false)?;
        }
        match &self.selection.writer {
            None => self.collected_rows(connection, cursor, &state),
            Some(writer) => self.changes(connection, cursor, writer),
        }
    }

    /// Why this process must leave the sink's state as it is, if it must.
    fn reason_to_wait(&self, cursor: &LockedCursor) -> Option<Idle> {
        let checkpoint = cursor.checkpoint();
        let state = checkpoint.owner.sink_state()?;
        if state.disabled_by == Some(self.receiver) {
            return checkpoint.disabled_problem().map(Idle::Disabled);
        }
        let has_work = state.has_rows_to_resend || state.disabled_by.is_some();
        let problem = checkpoint.disabled_problem().or(checkpoint.problem.clone());
        (has_work && !cursor.is_ours()).then_some(Idle::NotOurs(problem))
    }

    /// The first of the rows that `replay` has asked for.
    fn rows_to_resend(
        &self,
        connection: &mut DbConnection<'_>,
        sink: &str,
    ) -> QueryResult<Vec<Message>> {
        loop {
            let mut messages = Vec::new();
            let mut stale_ids = Vec::new();
            for record in set_aside::due(connection, sink, RESENT_ROWS)? {
                let message = Message::of_record(&self.selection.table, record);
                let is_change = self.selection.writer.is_some();
                if is_change
                    && entity_changes::is_superseded(connection, &self.selection, &message)?
                {
                    stale_ids.push(message.id);
                } else {
                    messages.push(message);
                }
            }
            set_aside::delete(connection, sink, &stale_ids)?;
            if !messages.is_empty() || stale_ids.is_empty() {
                return Ok(messages);
            }
        }
    }

    fn collected_rows(
        &self,
        connection: &mut DbConnection<'_>,
        cursor: LockedCursor,
        state: &SinkState,
    ) -> Result<Outcome, Failure> {
        let limits =
            Limits { rows: Some(self.rows), bytes: MAX_BYTES, time: Duration::MAX, before: None };
        let mut rows = match cursor.next(connection, limits)? {
            Next::Rows(rows) => rows,
            Next::Idle(idle) => return Ok(Outcome::Idle(idle)),
            Next::Reset(reset) => return Ok(Outcome::after(connection, reset)?),
        };
        let writer = MessageWriter::new(&self.selection.table, &self.selection.relation);
        let mut messages = Vec::new();
        while let Some((_, row)) = rows.next(connection)? {
            if self.selection.includes(row.cells()) && !state.has_delivered(row.chain_position()) {
                messages.push(writer.row(row.chain_position(), row.cells()));
            }
        }
        if messages.is_empty() {
            let moved = rows.finish(connection)?;
            return Ok(Outcome::Moved(Moved { row_count: 0, ..moved }));
        }
        let (checkpoint, last_block) = rows.leave_unfinished();
        Ok(Outcome::of(messages, checkpoint, Origin::BlocksThrough(last_block)))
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
        let mut blocks = match cursor.next_blocks(connection)? {
            Next::Rows(blocks) => blocks,
            Next::Idle(idle) => return Ok(Outcome::Idle(idle)),
            Next::Reset(reset) => return Ok(Outcome::after(connection, reset)?),
        };
        let (messages, height) = entity_changes::read(
            connection,
            &self.selection,
            blocks.due.clone(),
            self.rows,
            MAX_BYTES,
        )?;
        if messages.is_empty() {
            return Ok(Outcome::Moved(blocks.pass_over(connection, height)?));
        }
        Ok(Outcome::of(messages, blocks.checkpoint, Origin::BlocksThrough(height)))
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
    fn of(messages: Vec<Message>, checkpoint: Checkpoint, origin: Origin) -> Self {
        Self::Loaded(Box::new(Batch { messages: messages.into(), checkpoint, origin }))
    }

    /// Applies `reset`. The rows that it will deliver again are no longer set aside.
    fn after(connection: &mut DbConnection<'_>, reset: Reset) -> QueryResult<Self> {
        let checkpoint = reset.apply(connection)?;
        set_aside::delete_from(connection, &checkpoint.name, checkpoint.first_block)?;
        Ok(Self::Reset(Box::new(checkpoint)))
    }
}
