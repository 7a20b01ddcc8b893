//! The loop of a projection. Each step gives rows to the handlers, in the transaction that moves the
//! checkpoint, so each event is applied once.
//!
//! A step that fails is rolled back whole. The next tries narrow the failure down: they commit the
//! blocks before the event at fault, and only then is that event reported.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::Mutex;

use super::ProjectionSpec;
use crate::cursor::{
    Attempt, Consumer, CursorSpec, CursorTask, Idle, Limits, LockedCursor, Moved, Next, Retries,
    RowBatch,
};
use crate::db::Failure;
use crate::db::checkpoints::{Checkpoint, EventLocation};
use crate::height::ChainPosition;
use crate::{DbConnection, Error, StoreError};

/// Handlers that take longer end their batch early, since on SQLite the collectors are waiting.
const LIMITS: Limits = Limits { rows: 10_000, time: Duration::from_millis(250), before: None };
/// Once no more rows will come, a handler that has failed more often than this ends the run.
const MAX_FAILURES: u32 = 5;

#[async_trait]
impl Consumer for ProjectionSpec {
    fn cursor(&self) -> &Arc<CursorSpec> {
        &self.cursor
    }

    async fn run(self: Arc<Self>, mut task: CursorTask) -> Result<(), Error> {
        loop {
            task.begin_step().await;
            let (outcome, took) = step_until_committed(&self, &mut task).await?;
            match outcome {
                Outcome::Reset { has_run_before } => {
                    let verb = if has_run_before { "rebuilding" } else { "building" };
                    let worker = self.name();
                    tracing::info!(
                        worker,
                        "{worker}: {verb} version {} from stored rows",
                        self.version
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

/// Returns the outcome of the first try that commits, and how long that try took.
async fn step_until_committed(
    projection: &Arc<ProjectionSpec>,
    task: &mut CursorTask,
) -> Result<(Outcome, Duration), Error> {
    let mut step = Step {
        projection: Arc::clone(projection),
        limits: LIMITS,
        flushes_each_event: false,
        stage: Arc::default(),
    };
    let mut retries = Retries::new(MAX_FAILURES);
    loop {
        let this_try = step.clone();
        let mut failure = match task.try_step(move |db, cursor| this_try.take(db, cursor)).await? {
            Attempt::Committed { outcome, took } => return Ok((outcome, took)),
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
                    format_args!("`flush` failed: {reason}; trying that batch event by event"),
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
    ) -> Result<Outcome, Failure> {
        Ok(match cursor.next(connection, self.limits)? {
            Next::Idle(idle) => Outcome::Idle(idle),
            Next::Reset(reset) => {
                self.projection.handlers.reset(connection)?;
                Outcome::Reset { has_run_before: reset.apply(connection)? }
            }
            Next::Rows(mut rows) => {
                self.handle_all(connection, &mut rows)?;
                Outcome::Moved(rows.finish(connection)?)
            }
        })
    }

    fn handle_all(
        &self,
        connection: &mut DbConnection<'_>,
        rows: &mut RowBatch,
    ) -> Result<(), StoreError> {
        let mut unflushed = None;
        while let Some((input, row)) = rows.next(connection)? {
            *self.stage.lock() = Stage::Handling { input, position: row.chain_position() };
            let mut handlers =
                unflushed.take().unwrap_or_else(|| self.projection.handlers.for_batch());
            handlers.handle(connection, input, row.into_cells())?;
            if self.flushes_each_event {
                handlers.flush(connection)?;
            } else {
                unflushed = Some(handlers);
            }
        }
        let Some(handlers) = unflushed else {
            *self.stage.lock() = Stage::Bookkeeping;
            return Ok(());
        };
        *self.stage.lock() = Stage::Flushing;
        handlers.flush(connection)
    }
}
