//! The loop that brings one table to one [`Sink`](crate::Sink).
//!
//! One transaction reads a batch, the sink publishes it with no transaction open, and later transactions
//! move the checkpoint. A stop in between sends those rows again.

use std::sync::Arc;

use async_trait::async_trait;

use super::batch::{Loader, Outcome};
use super::caller::Caller;
use super::delivery::Delivery;
use super::table_sink::{MAX_FAILURES, TableSink};
use crate::cursor::{Claim, Consumer, CursorSpec, CursorTask};
use crate::db::Failure;
use crate::{DbConnection, Error};

pub(super) struct Publisher {
    pub sink: TableSink,
    pub caller: Arc<Caller>,
}

#[async_trait]
impl Consumer for Publisher {
    fn cursor(&self) -> &Arc<CursorSpec> {
        &self.sink.cursor
    }

    fn claim(&self, connection: &mut DbConnection<'_>, claim: Claim<'_>) -> Result<(), Failure> {
        self.sink.claim(connection, claim)
    }

    async fn run(self: Arc<Self>, task: &mut CursorTask) -> Result<(), Error> {
        loop {
            task.begin_step_alone().await;
            let loader = Loader::new(&self.sink);
            let step = move |db: &mut DbConnection<'_>, cursor| loader.load(db, cursor);
            let (outcome, took) = task.step_or_idle(MAX_FAILURES, Outcome::Idle, step).await?;
            match outcome {
                Outcome::Reset(checkpoint) => self.sink.log_reset(&checkpoint),
                Outcome::Loaded(batch) => Delivery::new(&self, task, *batch).run().await?,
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
