//! A simulated Solana node. It shares no code with the indexer's client, so a misreading of the
//! wire format in one does not hide in the other.
//!
//! ```
//! use supra_indexer_testkit::solana::{Carrier, Chain, Node, Transaction, samples};
//!
//! let chain = Chain::new();
//! chain.push_slot([Transaction::emitting(samples::PROGRAM, Carrier::Both, samples::trade(1))]);
//! let node = Node::start(&chain);
//! let config = supra_indexer::IndexerConfig::new().rpc_url(node.url()).first_block(0);
//! ```

mod account;
mod behaviour;
mod chain;
mod entry;
mod fault;
mod ledger;
mod made_up;
mod methods;
mod node;
mod quota;
mod render;
mod rpc;
mod stream;
#[cfg(all(test, feature = "internals"))]
mod tests;
mod transaction;
mod wire;

use std::any::Any;

use supra_indexer::{FirstBlock, IndexerConfig};

pub use chain::Chain;
pub use node::Node;
pub use transaction::{Carrier, Event, Invocation, Transaction};
#[cfg(feature = "internals")]
pub use {
    behaviour::{Behaviour, Release},
    fault::Fault,
    rpc::Request,
    transaction::Version,
};
#[cfg(not(feature = "internals"))]
use {
    behaviour::{Behaviour, Release},
    fault::Fault,
    rpc::Request,
    transaction::Version,
};

/// A made-up program, and events that look like real ones.
pub mod samples {
    #[cfg(feature = "internals")]
    pub use super::made_up::*;
    pub use super::made_up::{PROGRAM, trade};
}

impl crate::database::Serve for Chain {
    fn serve(&self, config: IndexerConfig) -> (Box<dyn Any>, IndexerConfig) {
        let node = Node::start(self);
        let config = config.rpc_url(node.url()).first_block(FirstBlock::Earliest);
        (Box::new(node), config)
    }
}
