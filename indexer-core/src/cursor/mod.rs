//! Reading the stored tables in chain order, from a checkpoint on.
//!
//! Projections and sinks are both [`Consumer`]s: each is a loop around one [`CursorTask`].
//!
//! - **Order.** A step takes whole blocks, in order, and only those that all of its tables have.
//! - **Back-pressure.** Nothing is queued. A consumer that is slow reads later, and holds up no collector.
//! - **Waking.** One that has caught up begins no transaction until one of its own tables moves.
//! - **The end.** It returns once collection has ended and it has caught up. It is dropped at a shutdown.

mod backlog;
mod commits;
mod merge;
mod table_cursor;
mod task;

use std::sync::Arc;

use async_trait::async_trait;
use supra_indexer_model::table::Table;

pub(crate) use commits::TableCommits;
pub(crate) use table_cursor::{Idle, Limits, LockedCursor, Moved, Next, RowBatch};
pub(crate) use task::{Attempt, ConsumerContext, CursorTask, FailedTry, Retries};

use crate::Error;
use crate::db::checkpoints::{Checkpoint, Order, Owner};

/// Whatever reads stored rows and has a checkpoint: a projection, or a sink for one table.
#[async_trait]
pub(crate) trait Consumer: Send + Sync {
    fn cursor(&self) -> &Arc<CursorSpec>;

    /// Takes steps until [`CursorTask::wait`] says that no more rows will come.
    async fn run(self: Arc<Self>, task: CursorTask) -> Result<(), Error>;
}

/// What one consumer reads, and under which checkpoint.
pub(crate) struct CursorSpec {
    pub name: String,
    /// What its checkpoint says that it is.
    pub owner: Owner,
    pub tables: Vec<Arc<Table>>,
    pub order: Order,
    /// Whether it waits at an event that is in `ingestion_errors`, or passes over it.
    pub waits_at_errors: bool,
    /// Whether it stops once another version of the program has given a table other fields.
    pub needs_every_column: bool,
}

impl CursorSpec {
    /// Whether `stored` is its checkpoint, in this very version and with these very tables.
    pub fn owns(&self, stored: &Checkpoint) -> bool {
        stored.name == self.name && stored.owner.has_definition_of(&self.owner)
    }

    pub fn table_names(&self) -> impl Iterator<Item = &str> {
        self.tables.iter().map(|table| table.name.as_str())
    }
}
