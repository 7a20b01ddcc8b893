//! One batch on its way through the calls of a sink, with its retries and the rows that are set aside.

use std::ops::{ControlFlow, Range};
use std::time::Duration;

use tokio::time::Instant;

use super::Message;
use super::batch::{Batch, Origin};
use super::publisher::Publisher;
use super::table_sink::MAX_FAILURES;
use crate::cursor::{CursorTask, FailedTry, Retries};
use crate::db::checkpoints::{Checkpoint, EventLocation};
use crate::db::{Failure, Worker, set_aside};
use crate::error::{StoreErrorKind, printable_reason};
use crate::height::Height;
use crate::progress::{Activity, Cause};
use crate::{DbConnection, Error, StoreError};

/// The checkpoint moves this often within a batch, which bounds what is sent again after a stop.
const RECORD_INTERVAL: Duration = Duration::from_millis(20);

const SLOW_SINK: &str = "its sink has yet to take a batch";

pub(super) struct Delivery<'a> {
    publisher: &'a Publisher,
    task: &'a mut CursorTask,
    batch: Batch,
    /// How many of the first messages are taken or set aside.
    done: usize,
    /// How many of those the database knows of, and since when.
    recorded: usize,
    recorded_at: Instant,
    /// The ids of the rows that were set aside, and have been taken since then.
    resent: Vec<String>,
    /// The most rows in the next call. It is halved to find a row that is refused.
    call_rows: usize,
    retries: Retries,
}

impl<'a> Delivery<'a> {
    pub fn new(publisher: &'a Publisher, task: &'a mut CursorTask, batch: Batch) -> Self {
        Self {
            publisher,
            task,
            batch,
            done: 0,
            recorded: 0,
            recorded_at: Instant::now(),
            resent: Vec::new(),
            call_rows: usize::MAX,
            retries: Retries::new(MAX_FAILURES),
        }
    }

    /// Returns once all is delivered, the lease is lost, or someone else has changed the checkpoint.
    pub async fn run(mut self) -> Result<(), Error> {
        self.task.progress.set_activity(Activity::CatchingUp);
        while self.done < self.batch.messages.len() {
            if self.make_call().await?.is_break() {
                return Ok(());
            }
        }
        self.record_progress().await.map(drop)
    }

    async fn make_call(&mut self) -> Result<ControlFlow<()>, Error> {
        let Publisher { sink, caller } = self.publisher;
        let most_rows = self.call_rows.min(sink.spec.options.batch_rows.unwrap_or(usize::MAX));
        let rows = self.done..self.done.saturating_add(most_rows).min(self.batch.messages.len());
        let began = Instant::now();
        let call = self.task.while_leased(caller.call(&self.batch.messages, rows.clone()));
        let outcome =
            self.task.progress.time_waiting(Cause::SlowCode, SLOW_SINK.to_owned(), call).await;

        let may_set_aside = sink.spec.sets_rows_aside() || self.batch.origin == Origin::SetAside;
        match outcome {
            None => return Ok(ControlFlow::Break(())),
            Some(Ok(())) => self.note_taken(rows.clone()),
            Some(Err(refusal)) if refusal.is_rejection() && may_set_aside && rows.len() > 1 => {
                self.call_rows = rows.len() / 2;
                return Ok(ControlFlow::Continue(()));
            }
            Some(Err(refusal)) if refusal.is_rejection() && may_set_aside => {
                self.set_aside(&refusal).await?
            }
            Some(Err(gone)) if gone.kind() == StoreErrorKind::Gone => return self.disable().await,
            Some(Err(reason)) => return self.back_off(reason, rows, began).await,
        }
        self.done = rows.end;
        self.retries = Retries::new(MAX_FAILURES);
        self.task.progress.clear_failure();
        let is_last = self.done == self.batch.messages.len();
        if !is_last && self.recorded_at.elapsed() >= RECORD_INTERVAL {
            return self.record_progress().await;
        }
        Ok(ControlFlow::Continue(()))
    }

    fn note_taken(&mut self, rows: Range<usize>) {
        self.call_rows = self.call_rows.saturating_mul(2);
        if self.batch.origin == Origin::SetAside {
            self.resent.extend(self.batch.messages[rows].iter().map(|message| message.id.clone()));
        }
    }

    /// Sets the next message aside.
    async fn set_aside(&mut self, refusal: &StoreError) -> Result<(), Error> {
        let reason = printable_reason(&refusal.to_string());
        let record = self.batch.messages[self.done].to_record(self.task.name(), reason.clone());
        let height = record.block_height;
        self.commit(move |db| Ok(record.save(db)?)).await?;
        self.task
            .warn(Some(height), format_args!("a row of block {height} is set aside: {reason}"));
        Ok(())
    }

    async fn disable(&mut self) -> Result<ControlFlow<()>, Error> {
        if self.recorded < self.done {
            let _ = self.record_progress().await?;
        }
        let spec = &self.publisher.sink.spec;
        let (name, receiver) = (spec.name.clone(), spec.receiver);
        self.commit(move |db| Ok(Checkpoint::disable_sink(db, &name, receiver)?)).await?;
        Ok(ControlFlow::Break(()))
    }

    /// Reports that the call with `rows` has failed, and returns when it may be made again.
    async fn back_off(
        &mut self,
        reason: StoreError,
        rows: Range<usize>,
        began: Instant,
    ) -> Result<ControlFlow<()>, Error> {
        if self.recorded < self.done && self.record_progress().await?.is_break() {
            return Ok(ControlFlow::Break(()));
        }
        let message = &self.batch.messages[rows.start];
        let is_one_event = rows.len() == 1 && self.publisher.sink.selection.writer.is_none();
        let event = is_one_event.then(|| EventLocation {
            table: message.table.to_owned(),
            block_height: Height::from_i64(message.block_height),
            event_index: message.event_index,
        });
        let reason = match reason.is_rejection() {
            true => reason.reworded(format_args!(
                "{reason}; its table waits until that is taken, unless the sink is told to set refused rows aside"
            )),
            false => reason,
        };
        let checkpoint = &self.batch.checkpoint;
        let failure = FailedTry { reason, began, checkpoint: Some(checkpoint.clone()), event };
        self.task.back_off(failure, &mut self.retries).await?;
        let may_go_on = self.task.is_still_at(checkpoint).await;
        Ok(if may_go_on { ControlFlow::Continue(()) } else { ControlFlow::Break(()) })
    }

    /// The last block whose messages are all done, and the last row that is done of the block after it.
    fn position(&self) -> (Height, Option<(Height, i64)>) {
        let Batch { messages, checkpoint, origin } = &self.batch;
        let (done, to_come) = messages.split_at(self.done);
        match (origin, to_come.first()) {
            (Origin::SetAside, _) => (
                checkpoint.block_height,
                checkpoint.owner.sink_state().and_then(|state| state.last_row),
            ),
            (Origin::BlocksThrough(last), None) => (*last, None),
            (Origin::BlocksThrough(_), Some(next)) => {
                let block = Height::from_i64(next.block_height);
                // The changes of an entity have no place within their block.
                let is_before_next = |last: &&Message| {
                    last.block_height == next.block_height && last.event_index < next.event_index
                };
                (
                    block.previous(),
                    done.last().filter(is_before_next).map(|last| (block, last.event_index)),
                )
            }
        }
    }

    /// Stores which messages are done. It breaks if the checkpoint is no longer that of the batch.
    async fn record_progress(&mut self) -> Result<ControlFlow<()>, Error> {
        let (height, last_row) = self.position();
        let rows = self.done - self.recorded;
        let resent = std::mem::take(&mut self.resent);
        let checkpoint = self.batch.checkpoint.clone();
        let record = move |db: &mut DbConnection<'_>| {
            let moved = checkpoint.acknowledge(db, height, last_row)?;
            set_aside::delete(db, &checkpoint.name, &resent)?;
            Ok(moved)
        };
        let Some(moved) = self.commit(record).await? else { return Ok(ControlFlow::Break(())) };

        self.batch.checkpoint = moved;
        self.recorded = self.done;
        self.recorded_at = Instant::now();
        let worker = self.task.name();
        tracing::debug!(
            worker,
            height = height.to_i64(),
            rows,
            "{worker}: published {rows} rows through block {height}"
        );
        self.task.progress.record(height, rows);
        Ok(ControlFlow::Continue(()))
    }

    async fn commit<T: Send + 'static>(
        &mut self,
        work: impl Fn(&mut DbConnection<'_>) -> Result<T, Failure> + Clone + Send + 'static,
    ) -> Result<T, Error> {
        self.task.database.transaction_with_retry(&*self.task.progress, work).await
    }
}
