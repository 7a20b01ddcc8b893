//! The loop of a projection, a reducer, or the rebuild of one. Each step gives rows to the handlers, in
//! the transaction that moves the checkpoint, so each event is applied once.
//!
//! A step that fails is rolled back whole. The next tries narrow the failure down: they commit the
//! blocks before the event at fault, and only then is that event reported.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::Mutex;
use tokio::time::sleep;

use super::ProjectionSpec;
use super::step::{KeptSession, Outcome, Stage, Step, Taken};
use super::swap::{PendingSwap, Swap};
use crate::cursor::{Attempt, Claim, Consumer, CursorSpec, CursorTask, Idle, Output, Retries};
use crate::db::Failure;
use crate::db::checkpoints::{Checkpoint, EventLocation};
use crate::height::ChainPosition;
use crate::{DbConnection, Error};

/// Once no more rows will come, a handler that has failed more often than this ends the run.
const MAX_FAILURES: u32 = 5;
/// How often a rebuild that has caught up looks whether it may swap.
const SWAP_INTERVAL: Duration = Duration::from_millis(100);

#[async_trait]
impl Consumer for ProjectionSpec {
    fn cursor(&self) -> &Arc<CursorSpec> {
        &self.cursor
    }

    fn rebuilder(&self) -> Option<Arc<dyn Consumer>> {
        (self.cursor.output == Output::LiveTables).then(|| Arc::new(self.for_rebuild()) as _)
    }

    fn claim(&self, connection: &mut DbConnection<'_>, claim: Claim<'_>) -> Result<(), Failure> {
        self.claim_checkpoint(connection, claim)
    }

    async fn run(self: Arc<Self>, task: &mut CursorTask) -> Result<(), Error> {
        let mut projector = Projector { projection: self, task, kept: None, pending_swap: None };
        while projector.take_step().await?.is_continue() {}
        Ok(())
    }
}

/// What lasts from one step to the next.
struct Projector<'a> {
    projection: Arc<ProjectionSpec>,
    task: &'a mut CursorTask,
    kept: Option<KeptSession>,
    pending_swap: Option<Arc<Mutex<PendingSwap>>>,
}

impl Projector<'_> {
    /// Returns when the next step is due, or says that none will be.
    async fn take_step(&mut self) -> Result<ControlFlow<()>, Error> {
        // A replica that stands by needs no cache.
        self.kept = self.kept.take().filter(|_| self.task.has_lease());
        self.task.begin_step().await;
        let (Taken { outcome, kept, swap }, took) = self.step_until_committed().await?;
        self.kept = kept;

        if self.projection.cursor.output == Output::ShadowTables && outcome.has_read_all() {
            self.pending_swap.get_or_insert_default();
            if let Outcome::Moved(moved) = &outcome {
                self.task.note_move(moved, took);
            }
            return self.after_catching_up(swap, outcome).await;
        }
        self.pending_swap = None;
        if !matches!(outcome, Outcome::Idle(_)) {
            self.task.wake_readers();
        }
        match outcome {
            Outcome::Reset { has_run_before } => self.log_reset(has_run_before),
            Outcome::Moved(moved) => self.task.record_move(moved, took).await,
            Outcome::Idle(idle) => return self.task.wait(idle).await,
        }
        Ok(ControlFlow::Continue(()))
    }

    async fn after_catching_up(
        &mut self,
        swap: Option<Swap>,
        outcome: Outcome,
    ) -> Result<ControlFlow<()>, Error> {
        let worker = self.projection.name();
        match (swap, outcome) {
            (None, _) => {}
            (Some(Swap::Done), _) => {
                let version = self.projection.definition.version;
                tracing::info!(worker, "{worker}: caught up, and version {version} is now live");
            }
            (Some(Swap::Behind { .. }), Outcome::Idle(at_error @ Idle::AtError(_))) => {
                return self.task.wait(at_error).await;
            }
            (Some(Swap::Behind { live, .. }), _) if self.task.is_at_end_of_run() => {
                tracing::warn!(
                    worker,
                    "{worker}: the old tables stay until its inputs have reached block {live}, as they have"
                );
                return Ok(ControlFlow::Break(()));
            }
            // It goes on with its inputs, and leaves the live checkpoint unlocked while it does.
            (Some(Swap::Behind { is_near: false, .. }), _) => {
                self.pending_swap = None;
                return self.task.wait(Idle::CaughtUp).await;
            }
            (Some(Swap::Behind { .. } | Swap::AfterReaders), _) => sleep(SWAP_INTERVAL).await,
        }
        Ok(ControlFlow::Continue(()))
    }

    fn log_reset(&self, has_run_before: bool) {
        let worker = self.projection.name();
        let version = self.projection.definition.version;
        let verb = if has_run_before { "rebuilding" } else { "building" };
        let place = match self.projection.cursor.output {
            Output::ShadowTables => ", beside the live tables",
            Output::LiveTables | Output::RedoneInPlace => "",
        };
        tracing::info!(worker, "{worker}: {verb} version {version} from stored rows{place}");
    }

    /// Returns the first try that commits, and how long that took.
    ///
    /// A try owns its session, and hands it back only with its commit. So one that fails leaves nothing.
    async fn step_until_committed(&mut self) -> Result<(Taken, Duration), Error> {
        let Self { projection, task, kept, pending_swap } = self;
        let mut step = Step {
            projection: Arc::clone(projection),
            limits: projection.limits(task.database.backend()),
            cache_bytes: task.cache_bytes,
            flushes_each_event: false,
            pending_swap: pending_swap.clone(),
            stage: Arc::default(),
        };
        let mut retries = Retries::new(MAX_FAILURES);
        loop {
            let this_try = step.clone();
            let kept = kept.take();
            let mut failure =
                match task.try_step(move |db, cursor| this_try.take(db, cursor, kept)).await? {
                    Attempt::Committed { outcome, took } => return Ok((outcome, took)),
                    Attempt::NoCheckpoint => {
                        let outcome = Outcome::Idle(Idle::NoCheckpoint);
                        return Ok((Taken { outcome, kept: None, swap: None }, Duration::ZERO));
                    }
                    Attempt::Failed(failure) => *failure,
                };
            let next_block = failure.checkpoint.as_ref().map(Checkpoint::next_block);
            let stage = std::mem::take(&mut *step.stage.lock());
            match stage {
                Stage::Handling { position, .. } if Some(position.block_height) > next_block => {
                    step.limits.before = Some(position.block_height);
                }
                Stage::Handling {
                    input,
                    position: ChainPosition { block_height, event_index },
                } => {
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
}
