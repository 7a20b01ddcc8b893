//! Talking to nodes, whatever their chain: which one to ask, how fast, and what to do on a failure.

mod body;
mod continuity;
mod health;
pub(crate) mod http;
mod limiter;
mod monitor;
mod nodes;
mod outbound;
mod pacing;
pub(crate) mod recording;
mod route;
mod tip;
mod traffic;
pub(crate) mod websocket;

use std::time::Duration;

pub(crate) use body::{MAX_REPLY_BYTES, Reservation};
pub(crate) use continuity::{BlockRef, Indexed};
pub(crate) use limiter::{Lane, Limiter};
pub(crate) use nodes::{Interruption, NodeId, Nodes};
pub(crate) use outbound::Outbound;
pub(crate) use pacing::Caps;
pub(crate) use route::Route;
pub(crate) use traffic::Traffic;

/// The highest block that is accepted. It leaves a `bigint` room for one more.
pub(crate) const MAX_HEIGHT: u64 = i64::MAX.cast_unsigned() - 1;

/// The id of a chain whose nodes cannot name it.
pub(crate) const UNKNOWN_CHAIN: &str = "unknown";

/// The questions that a node of any chain can answer.
pub(crate) trait Node: Send + Sync + 'static {
    /// The chain ids of mainnet, testnet and devnet, where they are fixed.
    const NETWORK_IDS: [Option<&str>; 3] = [None; 3];
    /// What to do about blocks that it no longer keeps.
    const ARCHIVE_HELP: &str = "add an archive node with `--rpc-url`";
    /// Whether a request for blocks that it lacks always fails. If not, it may answer as if they were empty.
    const REFUSES_BLOCKS_PAST_TIP: bool = false;

    /// Whether the id `chain_id` may outlast a reset, so that only a [`BlockRef`] tells the chains apart.
    fn needs_reference_block(_chain_id: &str) -> bool {
        false
    }

    /// The hash of the block `height`, where [`Self::needs_reference_block`]. `None` means that it cannot say.
    fn block_hash(
        &self,
        _height: u64,
    ) -> impl Future<Output = Result<Option<String>, Fault>> + Send {
        async { Ok(None) }
    }

    /// Which node this is, without secrets.
    fn name(&self) -> &str;

    /// The limiter that all its requests pass.
    fn limiter(&self) -> &Limiter;

    fn chain_id(&self) -> impl Future<Output = Result<String, Fault>> + Send;

    /// The height of its newest final block.
    fn tip(&self) -> impl Future<Output = Result<u64, Fault>> + Send;

    /// The height of the oldest block that it keeps, learnt by asking about the block `probe`.
    fn oldest(&self, probe: u64) -> impl Future<Output = Result<u64, Fault>> + Send;
}

/// Why one request failed. Any text in it is free of secrets and fit to print.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub(crate) enum Fault {
    /// The node is there, but could not answer this time.
    #[error("{0}")]
    Busy(String),
    /// The node, or a gateway before it, says that it is out of order for now.
    #[error("{0}")]
    Down(String),
    /// The connection broke, or what came is not from a node. A fault or a wrong URL may do this.
    #[error("{0}")]
    Garbled(String),
    /// Nothing is there, or it will not serve us. A wrong URL looks like this.
    #[error("{0}")]
    Unusable(String),
    #[error("no reply in time")]
    TimedOut,
    #[error("its reply comes too slowly")]
    TooSlow,
    /// `what` was asked for, and the reply is larger than is read.
    #[error("{what} is over {} MiB", max_bytes >> 20)]
    TooLarge { what: String, max_bytes: usize },
    #[error("too many requests")]
    Throttled { wait: Option<Duration> },
    /// It says that it no longer keeps the blocks that were asked for. One replica, or a node whose
    /// archive is down, says the same.
    #[error("it keeps no blocks before {oldest}")]
    Pruned { oldest: u64 },
    /// It should have what was asked for, but gave nothing usable. That may pass, but not for long.
    #[error("{0}")]
    Lacking(String),
    #[error("it answered for chain {0}")]
    OtherChain(String),
    /// The same request would fail the same way.
    #[error("{0}")]
    Refused(String),
}

impl Fault {
    /// Says what was asked for, if its size is the fault.
    pub fn naming(self, asked_for: impl FnOnce() -> String) -> Self {
        match self {
            Self::TooLarge { max_bytes, .. } => Self::TooLarge { what: asked_for(), max_bytes },
            other => other,
        }
    }
}
