//! Talking to nodes, whatever their chain: which one to ask, how fast, and what to do on a failure.
//!
//! ```text
//! Nodes::call ─ route (which node) ─ limiter (a slot) ─ the chain's client ─ Outbound (the rate) ─ http
//!      └──────────────────────── retries, after a Fault ──────────────────────────┘
//! ```
//!
//! Beside the requests, a monitor for each node follows its tip and checks that it still has our chain.

mod active_count;
mod body;
mod continuity;
mod fault;
mod health;
pub(crate) mod http;
mod limiter;
mod monitor;
mod nodes;
mod optional_route;
mod outbound;
mod pacing;
mod pool;
pub(crate) mod recording;
mod retries;
mod route;
mod tip;
mod traffic;
pub(crate) mod websocket;

use async_trait::async_trait;

pub(crate) use active_count::{Active, ActiveCount};
pub(crate) use body::{MAX_REPLY_BYTES, Reservation};
pub(crate) use continuity::{BlockRef, Indexed};
pub(crate) use fault::{Fault, Malformed};
pub(crate) use limiter::{Lane, Limiter};
pub(crate) use nodes::Nodes;
pub(crate) use optional_route::OptionalRoute;
pub(crate) use outbound::Outbound;
pub(crate) use pacing::Caps;
pub(crate) use pool::{NodeId, NodePool};
pub(crate) use retries::Interruption;
pub(crate) use route::Route;
pub(crate) use traffic::Traffic;

use crate::height::Height;

/// The id of a chain whose nodes cannot name it.
pub(crate) const UNKNOWN_CHAIN: &str = "unknown";

/// What holds for all the nodes of one chain.
pub(crate) struct NodeRules {
    /// The chain ids of mainnet, testnet and devnet, where they are fixed.
    pub network_ids: [Option<&'static str>; 3],
    /// What to do about blocks that a node no longer keeps.
    pub archive_help: &'static str,
    /// Whether a request for blocks that a node lacks always fails. If not, it may answer as if they were empty.
    pub refuses_blocks_past_tip: bool,
    /// Whether this chain id may outlast a reset, so that only a [`BlockRef`] tells the chains apart.
    pub needs_reference_block: fn(chain_id: &str) -> bool,
}

/// The [`NodeRules::archive_help`] of a chain that is read only from nodes.
pub(crate) const ADD_ARCHIVE_NODE: &str = "add an archive node with `--rpc-url`";

/// The questions that a node of any chain can answer.
#[async_trait]
pub(crate) trait Node: Send + Sync + 'static {
    fn rules(&self) -> &'static NodeRules;

    /// Which node this is, without secrets.
    fn name(&self) -> &str;

    /// The limiter that all its requests pass.
    fn limiter(&self) -> &Limiter;

    async fn chain_id(&self) -> Result<String, Fault>;

    /// The height of its newest final block.
    async fn tip(&self) -> Result<Height, Fault>;

    /// The height of the oldest block that it keeps, learnt by asking about the block `probe`.
    async fn oldest(&self, probe: Height) -> Result<Height, Fault>;

    /// The hash of the block `height`, or `None` if it cannot say. It is asked only where
    /// [`NodeRules::needs_reference_block`].
    async fn block_hash(&self, _height: Height) -> Result<Option<String>, Fault> {
        Ok(None)
    }
}
