//! One transaction of a projection: it gives rows to the handlers, and moves the checkpoint.

use std::sync::Arc;

use parking_lot::Mutex;

use super::swap::{PendingSwap, Swap};
use super::{NextRow, ProjectionSpec, Session, SessionSettings};
use crate::cursor::{Idle, Limits, LockedCursor, Moved, Next, Output, RowBatch};
use crate::db::Failure;
use crate::db::checkpoints::Checkpoint;
use crate::db::entity_tables::shadow;
use crate::height::ChainPosition;
use crate::{DbConnection, StoreError};

#[derive(Clone)]
pub(super) struct Step {
    pub projection: Arc<ProjectionSpec>,
    pub limits: Limits,
    pub cache_bytes: usize,
    /// Set after `flush` has failed, so that the next failure is known to be of one event.
    pub flushes_each_event: bool,
    /// Set for a rebuild whose last step has read all that it could.
    pub pending_swap: Option<Arc<Mutex<PendingSwap>>>,
    /// What it is doing. That is needed after an error or a panic, so it is not part of the result.
    pub stage: Arc<Mutex<Stage>>,
}

#[derive(Default)]
pub(super) enum Stage {
    /// It works on checkpoints, resets the projection, or swaps.
    #[default]
    Bookkeeping,
    Handling {
        input: usize,
        position: ChainPosition,
    },
    /// It writes what the handlers have gathered from several events, and commits.
    Flushing,
}

/// What a step has done.
pub(super) struct Taken {
    pub outcome: Outcome,
    pub kept: Option<KeptSession>,
    /// Absent unless it has tried one.
    pub swap: Option<Swap>,
}

pub(super) enum Outcome {
    Reset { has_run_before: bool },
    Moved(Moved),
    Idle(Idle),
}

/// A session, and the checkpoint as it has last committed it.
pub(super) struct KeptSession {
    session: Box<dyn Session>,
    checkpoint: Checkpoint,
}

impl Outcome {
    /// Whether no row is left that could be read now.
    pub fn has_read_all(&self) -> bool {
        match self {
            Self::Moved(moved) => moved.is_caught_up,
            Self::Idle(Idle::CaughtUp | Idle::AtError(_)) => true,
            Self::Idle(
                Idle::NeedsPrunedRows(..)
                | Idle::Disabled(_)
                | Idle::NoCheckpoint
                | Idle::NotOurs(_),
            )
            | Self::Reset { .. } => false,
        }
    }
}

impl Step {
    pub fn take(
        &self,
        connection: &mut DbConnection<'_>,
        cursor: LockedCursor,
        kept: Option<KeptSession>,
    ) -> Result<Taken, Failure> {
        let Some(pending_swap) = &self.pending_swap else {
            return self.read_rows(connection, cursor, kept);
        };
        // The live tables stand still from here on, so that this step can catch up with them.
        let ProjectionSpec { definition, cursor: spec } = &*self.projection;
        let live = Checkpoint::lock_live_predecessors(connection, &definition.name, &spec.owner)?;
        let allows_loss = cursor.allows_loss();
        let mut taken = self.read_rows(connection, cursor, kept)?;
        if taken.outcome.has_read_all() {
            *self.stage.lock() = Stage::Bookkeeping;
            taken.swap = Some(pending_swap.lock().attempt(
                connection,
                &self.projection,
                &live,
                allows_loss,
            )?);
        }
        Ok(taken)
    }

    fn read_rows(
        &self,
        connection: &mut DbConnection<'_>,
        cursor: LockedCursor,
        kept: Option<KeptSession>,
    ) -> Result<Taken, Failure> {
        let checkpoint = cursor.checkpoint();
        let has_run_before = checkpoint.generation > 0;
        let mut kept = kept
            .filter(|kept| kept.checkpoint.has_output_of(checkpoint))
            .unwrap_or_else(|| self.new_session(checkpoint.clone()));
        let outcome = match cursor.next(connection, self.limits)? {
            Next::Idle(idle) => Outcome::Idle(idle),
            Next::Reset(reset) => {
                kept = self.new_session(reset.apply(connection)?);
                if self.is_rebuild() {
                    for table in self.projection.entity_tables() {
                        shadow::create(connection, &table)?;
                    }
                }
                self.with_own_tables(connection, |connection| kept.session.reset(connection))?;
                Outcome::Reset { has_run_before }
            }
            Next::Rows(mut rows) => {
                let session = &mut *kept.session;
                self.with_own_tables(connection, |connection| {
                    self.handle_all(connection, session, &mut rows)
                })?;
                if self.is_rebuild() && session.has_run_own_queries() {
                    for table in self.projection.entity_tables() {
                        shadow::add_indexes(connection, &table)?;
                    }
                }
                let moved = rows.finish(connection)?;
                kept.checkpoint.block_height = moved.height;
                Outcome::Moved(moved)
            }
        };
        Ok(Taken { outcome, kept: Some(kept), swap: None })
    }

    fn is_rebuild(&self) -> bool {
        self.projection.cursor.output == Output::ShadowTables
    }

    /// Runs `work` while the names of the entities mean the tables that this step writes.
    fn with_own_tables(
        &self,
        connection: &mut DbConnection<'_>,
        work: impl FnOnce(&mut DbConnection<'_>) -> Result<(), StoreError>,
    ) -> Result<(), StoreError> {
        match self.is_rebuild() {
            true => shadow::in_place_of(connection, &self.projection.entity_tables(), work),
            false => work(connection),
        }
    }

    fn new_session(&self, checkpoint: Checkpoint) -> KeptSession {
        let settings =
            SessionSettings { cache_bytes: self.cache_bytes, is_live: !self.is_rebuild() };
        KeptSession { session: (self.projection.definition.new_session)(settings), checkpoint }
    }

    fn handle_all(
        &self,
        connection: &mut DbConnection<'_>,
        session: &mut dyn Session,
        rows: &mut RowBatch,
    ) -> Result<(), StoreError> {
        let mut has_unflushed = false;
        while let Some((input, row)) = rows.next(connection)? {
            *self.stage.lock() = Stage::Handling { input, position: row.chain_position() };
            session.handle(connection, NextRow { input, row, upcoming: rows.upcoming(input) })?;
            if self.flushes_each_event {
                session.flush(connection)?;
            } else {
                has_unflushed = true;
            }
        }
        *self.stage.lock() = if has_unflushed { Stage::Flushing } else { Stage::Bookkeeping };
        session.flush(connection)
    }
}
