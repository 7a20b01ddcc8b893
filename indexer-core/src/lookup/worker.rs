//! The loop of a lookup.
//!
//! A step finds the keys of some rows, and moves the checkpoint if all have a record. Otherwise those
//! without one are asked about with no transaction open, and the same rows are then taken again.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use indexmap::IndexMap;
use tokio::time::Instant;

use super::LookupSpec;
use super::asker::{Asker, Wanted};
use super::requests::{Failures, Requests};
use super::store::Occasion;
use crate::cursor::{
    Claim, Consumer, CursorSpec, CursorTask, FailedTry, Idle, Limits, LockedCursor, Moved, Next,
    Retries,
};
use crate::db::checkpoints::Checkpoint;
use crate::db::{Failure, answers};
use crate::height::Height;
use crate::progress::Activity;
use crate::{DbConnection, Error};

/// The requests of one step all end before those of the next begin, so a step is long.
const LIMITS: Limits = Limits {
    rows: Some(20_000),
    bytes: usize::MAX,
    time: Duration::from_millis(250),
    before: None,
};
/// Once no more rows will come, a key that has failed more often than this ends the run.
const MAX_FAILURES: u32 = 10;

enum Outcome {
    Reset,
    Moved(Moved),
    Idle(Idle),
    Unanswered(Box<Unanswered>),
}

/// The keys that keep the checkpoint from passing `last_block`.
struct Unanswered {
    keys: Vec<Wanted>,
    checkpoint: Checkpoint,
    last_block: Height,
}

#[async_trait]
impl Consumer for LookupSpec {
    fn cursor(&self) -> &Arc<CursorSpec> {
        &self.cursor
    }

    fn claim(&self, connection: &mut DbConnection<'_>, claim: Claim<'_>) -> Result<(), Failure> {
        self.claim_checkpoint(connection, claim)
    }

    async fn run(self: Arc<Self>, task: &mut CursorTask) -> Result<(), Error> {
        let refresh = Arc::clone(&self).refresh_regularly(task.side_work());
        tokio::select! {
            outcome = self.follow_tables(task) => outcome,
            never = refresh => match never {},
        }
    }
}

impl LookupSpec {
    async fn follow_tables(self: &Arc<Self>, task: &mut CursorTask) -> Result<(), Error> {
        let mut limits = LIMITS;
        loop {
            task.begin_step().await;
            let this = Arc::clone(self);
            let step = move |db: &mut DbConnection<'_>, cursor| this.take_step(db, cursor, limits);
            let committed = task.step_or_idle(MAX_FAILURES, Outcome::Idle, step).await?;
            limits = LIMITS;
            match committed {
                (Outcome::Reset, _) => {
                    let worker = task.name();
                    tracing::info!(
                        worker,
                        "{worker}: looking up the keys of all stored rows that have no answer yet"
                    );
                    task.wake_readers();
                }
                (Outcome::Moved(moved), took) => {
                    task.wake_readers();
                    task.record_move(moved, took).await;
                }
                (Outcome::Unanswered(unanswered), _) => {
                    // New rows may keep bringing new keys, and must not keep the checkpoint from moving.
                    limits.before = Some(unanswered.last_block.next());
                    self.answer_all(task, *unanswered).await?;
                }
                (Outcome::Idle(idle), _) => {
                    if task.wait(idle).await?.is_break() {
                        return Ok(());
                    }
                }
            }
        }
    }

    fn take_step(
        &self,
        connection: &mut DbConnection<'_>,
        cursor: LockedCursor,
        limits: Limits,
    ) -> Result<Outcome, Failure> {
        let mut rows = match cursor.next(connection, limits)? {
            Next::Rows(rows) => rows,
            Next::Idle(idle) => return Ok(Outcome::Idle(idle)),
            Next::Reset(reset) => {
                reset.apply(connection)?;
                answers::forget_blocks(connection, self.name())?;
                return Ok(Outcome::Reset);
            }
        };
        let mut named = IndexMap::new();
        while let Some((input, row)) = rows.next(connection)? {
            let block = row.chain_position().block_height;
            for cells in self.keys_of(input, &row)? {
                if let Some(text) = self.keys.write_key(&cells) {
                    named.entry(text).or_insert((cells, block));
                }
            }
        }
        let named = named.into_iter().map(|(text, (cells, block))| Wanted { text, cells, block });
        let keys = self.without_record(connection, named.collect())?;
        if keys.is_empty() {
            return Ok(Outcome::Moved(rows.finish(connection)?));
        }
        let (checkpoint, last_block) = rows.leave_unfinished();
        Ok(Outcome::Unanswered(Box::new(Unanswered { keys, checkpoint, last_block })))
    }

    /// Asks until each key has a record, or the checkpoint is no longer this replica's.
    async fn answer_all(
        self: &Arc<Self>,
        task: &mut CursorTask,
        unanswered: Unanswered,
    ) -> Result<(), Error> {
        let Unanswered { mut keys, checkpoint, .. } = unanswered;
        let asker = Asker::new(self, &*task.chain_state)
            .await
            .map_err(|error| error.within(self.name()))?;
        let (cause, waits_for) = asker.hold_up();
        let mut retries = Retries::new(MAX_FAILURES);
        task.progress.set_activity(Activity::CatchingUp);
        let began = Instant::now();
        while task.has_lease() {
            let mut requests = Requests::new(&asker, keys);
            loop {
                let answers: Arc<[_]> = task
                    .progress
                    .time_waiting(cause, waits_for.to_owned(), requests.next_answers())
                    .await
                    .into();
                if answers.is_empty() {
                    break;
                }
                retries = Retries::new(MAX_FAILURES);
                let this = Arc::clone(self);
                let store = move |db: &mut DbConnection<'_>, cursor: LockedCursor| {
                    Ok(this.store(db, cursor.checkpoint(), &answers, Occasion::First)?)
                };
                if task.step_until_committed(MAX_FAILURES, store).await?.is_none()
                    || !task.has_lease()
                {
                    return Ok(());
                }
            }
            let Some(Failures { keys: failed, reason }) = requests.into_failures() else { break };
            keys = failed;
            let failure =
                FailedTry { reason, began, checkpoint: Some(checkpoint.clone()), event: None };
            task.back_off(failure, &mut retries).await?;
        }
        Ok(())
    }
}
