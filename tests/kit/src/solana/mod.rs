//! A simulated Solana node. It shares no code with the indexer's client, so a misreading of the
//! wire format in one does not hide in the other.
//!
//! ```
//! use supra_indexer_testkit::solana::{Carrier, Chain, Node, Transaction, samples};
//!
//! let chain = Chain::new();
//! chain.push_slot([Transaction::emitting(samples::PROGRAM, Carrier::Both, samples::trade(1))]);
//! let node = Node::start(&chain);
//! node.set(|behaviour| behaviour.fail_at_random(7, 0.1));
//! // Now run the indexer with `node.url()`.
//! assert_eq!(chain.signatures(samples::PROGRAM).len(), 1);
//! ```

mod behaviour;
mod chain;
mod entry;
mod fault;
mod ledger;
mod methods;
mod node;
mod render;
mod rpc;
pub mod samples;
mod stream;
#[cfg(test)]
mod tests;
mod transaction;

use std::any::Any;

use supra_indexer::{FirstBlock, IndexerConfig};

pub use behaviour::{Behaviour, Release};
pub use chain::Chain;
pub use entry::block_time;
pub use fault::Fault;
pub use node::Node;
pub use rpc::Request;
pub use transaction::{Carrier, Event, Invocation, Transaction, Version, event_discriminator};

impl crate::Simulated for Chain {
    fn serve(&self, config: IndexerConfig) -> (Box<dyn Any>, IndexerConfig) {
        let node = Node::start(self);
        let config = config.rpc_url(node.url()).first_block(FirstBlock::Earliest);
        (Box::new(node), config)
    }
}
