//! The loop of a projection or a reducer. Each step gives rows to the handlers, in the transaction that
//! moves the checkpoint, so each event is applied once.
//!
//! A step that fails is rolled back whole. The next tries narrow the failure down: they commit the
//! blocks before the event at fault, and only then is that event reported.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::Mutex;

use super::{NextRow, ProjectionSpec, Session};
use crate::cursor::{
    Attempt, Consumer, CursorSpec, CursorTask, Idle, Limits, LockedCursor, Moved, Next, Retries,
    RowBatch,
};
use crate::db::Failure;
use crate::db::checkpoints::{Checkpoint, EventLocation};
use crate::height::{ChainPosition, Height};
use crate::{DbConnection, Error, StoreError};

/// Once no more rows will come, a handler that has failed more often than this ends the run.
const MAX_FAILURES: u32 = 5;

#[async_trait]
impl Consumer for ProjectionSpec {
    fn cursor(&self) -> &Arc<CursorSpec> {
        &self.cursor
    }

    async fn run(self: Arc<Self>, mut task: CursorTask) -> Result<(), Error> {
        let mut kept = None;
        loop {
            // A replica that stands by needs no cache.
            kept = kept.filter(|_| task.has_lease());
            task.begin_step().await;
            let committed = step_until_committed(&self, &mut task, kept).await?;
            let Committed { outcome, took, .. } = committed;
            kept = Some(committed.kept);
            match outcome {
                Outcome::Reset { has_run_before } => {
                    let verb = if has_run_before { "rebuilding" } else { "building" };
                    let worker = self.name();
                    tracing::info!(
                        worker,
                        "{worker}: {verb} version {} from stored rows",
                        self.definition.version
                    );
                }
                Outcome::Moved(moved) => task.record_move(moved, took).await,
                Outcome::Idle(idle) => {
                    if task.wait(idle).await?.is_break() {
                        return Ok(());
                    }
                }
            }
        }
    }
}

/// A session, and the checkpoint that it last committed.
struct KeptSession {
    session: Box<dyn Session>,
    generation: i64,
    block_height: Height,
}

/// The first try of a step that has committed.
struct Committed {
    outcome: Outcome,
    kept: KeptSession,
    took: Duration,
}

/// A try owns its session, and hands it back only with its commit. So one that fails leaves nothing.
async fn step_until_committed(
    projection: &Arc<ProjectionSpec>,
    task: &mut CursorTask,
    mut kept: Option<KeptSession>,
) -> Result<Committed, Error> {
    let mut step = Step {
        projection: Arc::clone(projection),
        limits: projection.limits(task.database.backend()),
        cache_bytes: task.cache_bytes,
        flushes_each_event: false,
        stage: Arc::default(),
    };
    let mut retries = Retries::new(MAX_FAILURES);
    loop {
        let this_try = step.clone();
        let kept = kept.take();
        let mut failure =
            match task.try_step(move |db, cursor| this_try.take(db, cursor, kept)).await? {
                Attempt::Committed { outcome: (outcome, kept), took } => {
                    return Ok(Committed { outcome, kept, took });
                }
                Attempt::Failed(failure) => *failure,
            };
        let next_block = failure.checkpoint.as_ref().map(Checkpoint::next_block);
        let stage = std::mem::take(&mut *step.stage.lock());
        match stage {
            Stage::Handling { position, .. } if Some(position.block_height) > next_block => {
                step.limits.before = Some(position.block_height);
            }
            Stage::Handling { input, position: ChainPosition { block_height, event_index } } => {
                let table = projection.cursor.tables[input].name.clone();
                failure.event = Some(EventLocation { table, block_height, event_index });
                task.back_off(failure, &mut retries).await?;
            }
            Stage::Flushing => {
                let reason = failure.reason;
                task.warn(
                    None,
                    format_args!("writing a batch failed: {reason}; trying it event by event"),
                );
                step.flushes_each_event = true;
            }
            Stage::Bookkeeping => task.back_off(failure, &mut retries).await?,
        }
    }
}

/// One transaction of a projection.
#[derive(Clone)]
struct Step {
    projection: Arc<ProjectionSpec>,
    limits: Limits,
    cache_bytes: usize,
    /// Set after `flush` has failed, so that the next failure is known to be of one event.
    flushes_each_event: bool,
    /// What it is doing. That is needed after an error or a panic, so it is not part of the result.
    stage: Arc<Mutex<Stage>>,
}

#[derive(Default)]
enum Stage {
    /// It works on checkpoints, or resets the projection.
    #[default]
    Bookkeeping,
    Handling {
        input: usize,
        position: ChainPosition,
    },
    /// It writes what the handlers have gathered from several events, and commits.
    Flushing,
}

enum Outcome {
    Reset { has_run_before: bool },
    Moved(Moved),
    Idle(Idle),
}

impl Step {
    fn take(
        &self,
        connection: &mut DbConnection<'_>,
        cursor: LockedCursor,
        kept: Option<KeptSession>,
    ) -> Result<(Outcome, KeptSession), Failure> {
        let checkpoint = cursor.checkpoint();
        let has_run_before = checkpoint.generation > 0;
        let is_current = |kept: &KeptSession| {
            kept.generation == checkpoint.generation && kept.block_height == checkpoint.block_height
        };
        let mut kept = kept.filter(is_current).unwrap_or_else(|| self.new_session(checkpoint));
        let outcome = match cursor.next(connection, self.limits)? {
            Next::Idle(idle) => Outcome::Idle(idle),
            Next::Reset(reset) => {
                kept = self.new_session(&reset.apply(connection)?);
                kept.session.reset(connection)?;
                Outcome::Reset { has_run_before }
            }
            Next::Rows(mut rows) => {
                self.handle_all(connection, &mut *kept.session, &mut rows)?;
                let moved = rows.finish(connection)?;
                kept.block_height = moved.height;
                Outcome::Moved(moved)
            }
        };
        Ok((outcome, kept))
    }

    fn new_session(&self, checkpoint: &Checkpoint) -> KeptSession {
        KeptSession {
            session: (self.projection.definition.new_session)(self.cache_bytes),
            generation: checkpoint.generation,
            block_height: checkpoint.block_height,
        }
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
