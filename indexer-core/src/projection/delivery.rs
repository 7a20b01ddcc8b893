//! Rows that a step has read for a sink. They are published between two transactions.

use std::sync::Arc;

use tokio::task::JoinSet;

use crate::db::Failure;
use crate::db::checkpoints::Checkpoint;
use crate::sink::{AnySink, Message};
use crate::{DbConnection, StoreError};

#[derive(Clone)]
pub(super) struct Delivery {
    pub sink: Arc<dyn AnySink>,
    pub messages: Arc<[Message]>,
    /// The checkpoint as it was when they were read.
    pub from: Checkpoint,
    pub through: i64,
}

impl Delivery {
    pub async fn publish(&self) -> Result<(), StoreError> {
        // In a task of its own, so that a panic is one more failure.
        let mut task = JoinSet::new();
        task.spawn(Arc::clone(&self.sink).publish(Arc::clone(&self.messages)));
        task.join_next().await.expect("a task was spawned").map_err(StoreError::crash)?
    }

    /// Moves the checkpoint past them, unless a repair or another replica has come between.
    pub fn acknowledge(&self, connection: &mut DbConnection<'_>) -> Result<bool, Failure> {
        let without_problem = |own: Checkpoint| Checkpoint { problem: None, ..own };
        let stored = Checkpoint::lock(connection, &self.from.name)?.map(without_problem);
        let Some(own) = stored.filter(|own| *own == without_problem(self.from.clone())) else {
            return Ok(false);
        };
        Checkpoint { block_height: self.through, ..own }.save(connection)?;
        Ok(true)
    }
}
