//! Talking to nodes, whatever their chain: which one to ask, how fast, and what to do on a failure.

mod backoff;
mod health;
pub(crate) mod http;
mod limiter;
mod monitor;
mod nodes;
mod outbound;
mod pacing;
pub(crate) mod recording;
mod route;
mod streak;
mod traffic;
pub(crate) mod websocket;

use std::time::Duration;

pub(crate) use backoff::Backoff;
pub(crate) use limiter::{Lane, Limiter};
pub(crate) use nodes::{Interruption, NodeId, Nodes};
pub(crate) use outbound::Outbound;
pub(crate) use pacing::Caps;
pub(crate) use route::Route;
pub(crate) use streak::Streak;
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
