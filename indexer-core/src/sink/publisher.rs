//! The loop that brings one table to one sink.
//!
//! One transaction reads some rows, the sink publishes them with no transaction open, and a second
//! transaction moves the checkpoint. A stop between the last two sends those rows again.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use supra_indexer_model::table::Table;
use tokio::time::Instant;
use tokio_util::task::AbortOnDropHandle;

use super::{AnySink, Message};
use crate::cursor::{
    Claim, Consumer, CursorSpec, CursorTask, FailedTry, Idle, Limits, LockedCursor, Moved, Next,
    Output, Retries,
};
use crate::db::checkpoints::{Checkpoint, Generations, Order, Owner};
use crate::db::{Failure, Worker};
use crate::height::Height;
use crate::progress::{Activity, Cause};
use crate::{DbConnection, Error, StoreError};

const LIMITS: Limits =
    Limits { rows: Some(2_000), bytes: 8 << 20, time: Duration::MAX, before: None };
/// Once no more rows will come, a sink that has failed more often than this ends the run. It is
/// enough to outlast the election of a broker's new leader.
const MAX_FAILURES: u32 = 12;

const SLOW_SINK: &str = "its sink has yet to take a batch";

pub(crate) struct Publisher {
    sink: Arc<dyn AnySink>,
    table: Arc<Table>,
    cursor: Arc<CursorSpec>,
}

enum Outcome {
    Reset,
    Loaded(Box<Delivery>),
    /// The next blocks had no rows, so there was nothing to publish.
    Moved(Moved),
    Idle(Idle),
}

/// Rows that have been read, and have yet to be published.
struct Delivery {
    messages: Arc<[Message]>,
    /// As it was when the rows were read.
    checkpoint: Checkpoint,
    last_block: Height,
}

#[async_trait]
impl Consumer for Publisher {
    fn cursor(&self) -> &Arc<CursorSpec> {
        &self.cursor
    }

    fn claim(&self, connection: &mut DbConnection<'_>, claim: Claim<'_>) -> Result<(), Failure> {
        let CursorSpec { name, owner, .. } = &*self.cursor;
        if claim.starts_afresh || Checkpoint::find(connection, name)?.is_none() {
            Checkpoint::restart(connection, name, owner, claim.chain_id)?;
        }
        Ok(())
    }

    async fn run(self: Arc<Self>, task: &mut CursorTask) -> Result<(), Error> {
        loop {
            task.begin_step().await;
            let table = Arc::clone(&self.table);
            let step = move |db: &mut DbConnection<'_>, cursor| load(db, cursor, &table);
            let committed = task.step_until_committed(MAX_FAILURES, step).await?;
            let (outcome, took) =
                committed.unwrap_or((Outcome::Idle(Idle::NoCheckpoint), Duration::ZERO));
            match outcome {
                Outcome::Reset => {
                    let worker = task.name();
                    tracing::info!(worker, "{worker}: publishing from the first stored row");
                }
                Outcome::Loaded(delivery) => self.deliver(task, *delivery).await?,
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

impl Publisher {
    pub fn new(sink: &Arc<dyn AnySink>, table: &Arc<Table>) -> Self {
        let cursor = CursorSpec {
            name: format!("{}:{}", sink.name(), table.name),
            owner: Owner::Sink { inputs: Generations::new() },
            tables: vec![Arc::clone(table)],
            lookups: Vec::new(),
            order: Order::Exact,
            output: Output::RedoneInPlace,
            // An event that is replayed later is delivered then.
            waits_at_errors: false,
            // An old version's messages would lack the columns that a new one has added.
            needs_every_column: true,
        };
        Self { sink: Arc::clone(sink), table: Arc::clone(table), cursor: Arc::new(cursor) }
    }

    /// Publishes until that works or the lease is lost, and then moves the checkpoint.
    async fn deliver(&self, task: &mut CursorTask, delivery: Delivery) -> Result<(), Error> {
        let Delivery { messages, checkpoint, last_block } = delivery;
        let mut retries = Retries::new(MAX_FAILURES);
        task.progress.set_activity(Activity::CatchingUp);
        let began = Instant::now();
        while let Err(reason) = task
            .progress
            .time_waiting(Cause::SlowCode, SLOW_SINK.to_owned(), self.publish(&messages))
            .await
        {
            let failure =
                FailedTry { reason, began, checkpoint: Some(checkpoint.clone()), event: None };
            task.back_off(failure, &mut retries).await?;
            if !task.has_lease() {
                return Ok(());
            }
        }
        task.progress.clear_failure();

        let acknowledge =
            move |db: &mut DbConnection<'_>| Ok(checkpoint.acknowledge(db, last_block)?);
        if task.database.transaction_with_retry(&*task.progress, acknowledge).await? {
            let worker = task.name();
            let rows = messages.len();
            tracing::debug!(
                worker,
                height = last_block.to_i64(),
                rows,
                "{worker}: published {rows} rows through block {last_block}"
            );
            task.progress.record(last_block, rows);
        }
        Ok(())
    }

    /// The sink runs in a task of its own, so that a panic is one more failure.
    async fn publish(&self, messages: &Arc<[Message]>) -> Result<(), StoreError> {
        let sink = Arc::clone(&self.sink);
        let messages = Arc::clone(messages);
        let publishing = tokio::spawn(async move { sink.publish(&messages).await });
        AbortOnDropHandle::new(publishing).await.map_err(StoreError::crash)?
    }
}

fn load(
    connection: &mut DbConnection<'_>,
    cursor: LockedCursor,
    table: &Table,
) -> Result<Outcome, Failure> {
    let mut rows = match cursor.next(connection, LIMITS)? {
        Next::Rows(rows) => rows,
        Next::Idle(idle) => return Ok(Outcome::Idle(idle)),
        Next::Reset(reset) => {
            reset.apply(connection)?;
            return Ok(Outcome::Reset);
        }
    };
    let to_message = Message::writer_for(table);
    let mut messages = Vec::new();
    while let Some((_, row)) = rows.next(connection)? {
        messages.push(to_message(row));
    }
    if messages.is_empty() {
        return Ok(Outcome::Moved(rows.finish(connection)?));
    }
    let (checkpoint, last_block) = rows.leave_unfinished();
    Ok(Outcome::Loaded(Box::new(Delivery { messages: messages.into(), checkpoint, last_block })))
}
