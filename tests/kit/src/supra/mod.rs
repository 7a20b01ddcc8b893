//! A simulated Supra node. It shares no code with the indexer's client, so a misreading of the
//! wire format in one does not hide in the other.

mod behaviour;
mod block;
mod bulk_routes;
mod chain;
mod made_up;
mod node;
mod routes;
mod state_routes;
mod stream;
mod transaction;

use std::any::Any;

use supra_indexer::IndexerConfig;

#[cfg(feature = "internals")]
pub use behaviour::{Behaviour, BlockEvents, Deviation, Fault, Request, StreamFault, Version};
#[cfg(not(feature = "internals"))]
use behaviour::{Behaviour, BlockEvents, Deviation, Fault, Request, StreamFault, Version};
pub use chain::Chain;
pub use node::Node;
pub use transaction::Transaction;

/// Made-up chains that look like real ones. Their amounts may change from release to release.
pub mod samples {
    #[cfg(feature = "internals")]
    pub use super::made_up::*;
    pub use super::made_up::{endless, exchange, live};
}

impl crate::database::Serve for Chain {
    fn serve(&self, config: IndexerConfig) -> (Box<dyn Any>, IndexerConfig) {
        let node = Node::start(self);
        let config = config.rpc_url(node.url());
        (Box::new(node), config)
    }
}
