//! What the engine needs of a chain, and the parts from which a chain builds that.
//!
//! ```text
//! ChainSupport ─ settings ─ SourceOpener ─ checkpoints ─ Source ─┬─ Reader ─ Batch
//!                                                                └─ StreamEndpoint ─ Stream ─ Block
//! ```
//!
//! A source delivers only final blocks. It knows each collector by its position in the list that
//! the opener was made with.

pub(crate) mod abi;
mod batch;
#[cfg(any(feature = "solana", feature = "sui"))]
pub(crate) mod by_lane;
pub(crate) mod doctor;
pub(crate) mod listing;
pub(crate) mod scanner;
pub(crate) mod shared;
mod support;
pub(crate) mod time_search;

use std::sync::Arc;

use async_trait::async_trait;

pub(crate) use batch::{Batch, Block};
pub(crate) use support::ChainSupport;

use crate::chain_state::StateRoutes;
use crate::db::{Access, Database};
use crate::height::Height;
use crate::net::{BlockRef, Fault, Lane, NodePool};
use crate::{Error, Timestamp};

/// A source whose settings are checked. It lacks only what the database knows of earlier runs.
pub(crate) trait SourceOpener: Send + Sync {
    /// What `collector` subscribes to, in the one spelling that its checkpoint stores.
    fn event_type(&self, collector: usize) -> String;

    /// Makes the source, without any I/O. `stored` is absent if no checkpoint has a reference block.
    fn open(self: Box<Self>, stored: Option<StoredBlock>) -> Arc<dyn Source>;
}

/// The newest reference block among the database's checkpoints.
#[derive(Clone)]
pub(crate) struct StoredBlock {
    pub chain_id: String,
    pub block: BlockRef,
}

/// The database, for a reader that keeps notes in its chain's internal tables.
#[derive(Clone)]
pub(crate) struct Storage {
    pub database: Database,
    /// Whether the reader may change it.
    pub access: Access,
}

/// The nodes of one chain, and the ways to get the collectors' items from them.
#[async_trait]
pub(crate) trait Source: Send + Sync {
    fn nodes(&self) -> &Arc<NodePool>;

    /// Each way in which the nodes, now connected, are not what the program expects.
    async fn check(&self, _chain_id: &str) -> Vec<Error> {
        Vec::new()
    }

    /// Where to ask for the ABIs of modules, if anywhere.
    fn modules(&self) -> Option<Arc<dyn abi::Modules>>;

    /// What lookups can ask its nodes.
    fn state_routes(&self) -> StateRoutes;

    /// The time of the block `height`. Where a height may have no block, it is that of the next one.
    async fn block_time(&self, height: Height) -> Result<Timestamp, Error>;

    /// Polls for the items of `collector`, from the block `first` on.
    fn reader(&self, collector: usize, first: Height, storage: &Storage) -> Box<dyn Reader>;

    /// A warning of what it takes to poll `blocks` blocks for `collector`, if that is a lot.
    fn cost_warning(&self, _collector: usize, _blocks: u64) -> Option<String> {
        None
    }

    /// Where new blocks can be streamed from, in the order in which to try. There may be nowhere.
    fn stream_endpoints(&self) -> Vec<Box<dyn StreamEndpoint>>;

    /// Notes that `collector` has caught up with the chain, or that it no longer follows the tip.
    fn set_caught_up(&self, _collector: usize, _has_caught_up: bool) {}

    /// Has the tip polled early whenever a node announces a block. It runs while the tip is followed.
    async fn listen_for_notifications(&self) {}
}

/// Plans and sends the requests for one collector, in bounded memory.
#[async_trait]
pub(crate) trait Reader: Send {
    /// The next batch, which covers at least one block. No new request goes past `last`.
    ///
    /// Transient faults are waited out. Dropping the future loses nothing.
    async fn next(&mut self, last: Height, lane: Lane) -> Result<Batch, Error>;
}

/// A server that pushes new blocks.
#[async_trait]
pub(crate) trait StreamEndpoint: Send + Sync {
    /// Its name, which is that of the polled node on the same host and port, if there is one.
    fn name(&self) -> &str;

    /// Asks it for each new block of the chain `chain_id`.
    async fn subscribe(&self, chain_id: &str) -> Result<Box<dyn Stream>, Fault>;
}

/// New blocks as a server pushes them. It may skip some.
#[async_trait]
pub(crate) trait Stream: Send {
    /// The next block. Dropping the future loses nothing.
    async fn next(&mut self) -> Result<Block, StreamEnded>;
}

/// Why a stream gives no more blocks. Its text is free of secrets and fit to print.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(crate) struct StreamEnded(pub String);
