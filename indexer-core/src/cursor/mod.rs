//! Reading the stored tables in chain order, from a checkpoint on.
//!
//! Projections, lookups and sinks are all [`Consumer`]s: each is a loop around one [`CursorTask`].
//!
//! - **Order.** A step takes whole blocks, in order, and only those that all of its tables have.
//! - **Back-pressure.** Nothing is queued. A consumer that is slow reads later, and holds up no collector.
//! - **Waking.** One that has caught up begins no transaction until one of its own tables moves.
//! - **Other versions.** One whose checkpoint is gone, or has another definition, rests until it is back.
//! - **Pruned rows.** Those that it needs are read from the nodes, a chunk at a time.
//! - **The end.** It returns once collection has ended and it has caught up. It is dropped at a shutdown.

mod backlog;
mod claimant;
mod commits;
mod losses;
mod merge;
mod pruned_rows;
mod row_batch;
mod table_cursor;
mod task;
mod workers;

use std::sync::Arc;

use async_trait::async_trait;
use supra_indexer_model::table::Table;

pub(crate) use backlog::superseded;
pub(crate) use claimant::Claimant;
pub(crate) use commits::TableCommits;
pub(crate) use losses::pruned_everywhere;
pub(crate) use pruned_rows::{Chunk, ChunkReader, PrunedRows};
pub(crate) use row_batch::{Limits, Moved, RowBatch};
#[cfg(feature = "parquet")]
pub(crate) use table_cursor::Blocks;
pub(crate) use table_cursor::{Idle, LockedCursor, Next, Reset};
pub(crate) use task::{Attempt, CursorTask, FailedTry, Retries, SideWork};
pub(crate) use workers::ConsumerContext;

use crate::db::Failure;
use crate::db::checkpoints::{Checkpoint, Order, Owner};
use crate::db::schema::Schema;
use crate::height::Height;
use crate::{DbConnection, Error};

/// Whatever reads stored rows and has a checkpoint: a projection, a lookup, or a sink for one table.
#[async_trait]
pub(crate) trait Consumer: Send + Sync {
    fn cursor(&self) -> &Arc<CursorSpec>;

    /// The consumer that builds its tables anew beside the live ones, if they can be.
    fn rebuilder(&self) -> Option<Arc<dyn Consumer>> {
        None
    }

    /// Stores a checkpoint for it or its rebuilder, unless it has one or a later program has.
    fn claim(&self, connection: &mut DbConnection<'_>, claim: Claim<'_>) -> Result<(), Failure>;

    /// Takes steps until [`CursorTask::wait`] says that no more rows will come.
    async fn run(self: Arc<Self>, task: &mut CursorTask) -> Result<(), Error>;
}

/// Who asks for a consumer's checkpoint.
#[derive(Clone, Copy)]
pub(crate) struct Claim<'a> {
    pub chain_id: &'a str,
    pub schema: &'a Schema,
    /// Whether it is the subcommand `rebuild`, which starts afresh whatever is stored.
    pub starts_afresh: bool,
    pub allows_loss: bool,
    /// The newest block of the chain. A subcommand does not know it.
    pub tip: Option<Height>,
    /// The nodes may have the blocks from this one on.
    pub oldest_at_nodes: Height,
}

/// What a consumer's checkpoint stands for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Output {
    /// What it undoes and does again, if rows that it has read change.
    RedoneInPlace,
    /// The live tables of a reducer, which get such a change from a rebuild.
    LiveTables,
    /// The shadow tables of that rebuild. There is a checkpoint only while one is under way.
    ShadowTables,
}

/// What one consumer reads, and under which checkpoint.
#[derive(Clone)]
pub(crate) struct CursorSpec {
    pub name: String,
    /// What its checkpoint says that it is.
    pub owner: Owner,
    pub tables: Vec<Arc<Table>>,
    /// The lookups or the reducer whose tables it reads. It goes no further than they have, and starts
    /// afresh when one does.
    pub writers: Vec<String>,
    pub order: Order,
    pub output: Output,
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

    /// Like [`Self::owns`], for its live checkpoint and that of its rebuild alike.
    pub fn defines(&self, stored: &Checkpoint) -> bool {
        stored.live_name() == self.name && stored.owner.has_definition_of(&self.owner)
    }

    pub fn table_names(&self) -> impl Iterator<Item = &str> {
        self.tables.iter().map(|table| table.name.as_str())
    }

    /// The names of the workers that it follows: the collectors of its tables, and then its writers.
    pub fn input_names(&self) -> impl Iterator<Item = &str> {
        self.table_names().chain(self.writers.iter().map(String::as_str))
    }
}
