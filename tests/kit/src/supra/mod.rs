//! A simulated Supra node. It shares no code with the indexer's client, so a misreading of the
//! wire format in one does not hide in the other.

mod behaviour;
mod chain;
mod node;
mod routes;
pub mod samples;
mod stream;

use std::any::Any;

use supra_indexer::IndexerConfig;

pub use behaviour::{Behaviour, Deviation, Fault, Request, StreamFault, Version};
pub use chain::{Chain, Transaction};
pub use node::Node;

impl crate::Simulated for Chain {
    fn serve(&self, config: IndexerConfig) -> (Box<dyn Any>, IndexerConfig) {
        let node = Node::start(self);
        let config = config.rpc_url(node.url());
        (Box::new(node), config)
    }
}
