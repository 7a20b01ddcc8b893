//! A simulated Sui full node, which speaks gRPC.
//!
//! ```
//! use supra_indexer_testkit::sui::{Chain, Node, Transaction, samples};
//!
//! let chain = Chain::new();
//! let fill = Transaction::new("0xa11ce").emit(samples::ORDER_FILLED, samples::order_filled(7));
//! assert_eq!(chain.push_checkpoint([fill]), 1);
//! let node = Node::start(&chain);
//! let config = supra_indexer::IndexerConfig::new().rpc_url(node.url()).first_block(0);
//! ```

mod chain;
mod checkpoint;
mod files;
mod made_up;
mod node;
mod object;
mod package;
#[cfg(feature = "internals")]
mod store;
#[cfg(all(test, feature = "internals"))]
mod tests;
mod transaction;

use std::any::Any;

use supra_indexer::IndexerConfig;

pub use chain::Chain;
pub use node::Node;
pub use object::Object;
pub use transaction::Transaction;
#[cfg(feature = "internals")]
pub use {
    files::Format,
    node::behaviour::{Behaviour, Fault, Method, Request, StreamFault, Streams},
    package::{Datatype, Package},
    store::{Store, StoreBehaviour, StoreFault, StoreRequest},
    tonic::Code,
};

use sui_rpc::proto::sui::rpc::v2 as proto;
use sui_sdk_types as sdk;

/// Made-up events that look like real ones.
pub mod samples {
    #[cfg(feature = "internals")]
    pub use super::made_up::*;
    pub use super::made_up::{ORDER_FILLED, order_filled};
}

impl crate::database::Serve for Chain {
    fn serve(&self, config: IndexerConfig) -> (Box<dyn Any>, IndexerConfig) {
        let node = Node::start(self);
        let config = config.rpc_url(node.url()).first_block(self.oldest());
        (Box::new(node), config)
    }
}

fn address(text: &str) -> sdk::Address {
    text.parse().unwrap_or_else(|_| panic!("{text} is not an address"))
}

fn struct_tag(text: &str) -> sdk::StructTag {
    text.parse().unwrap_or_else(|_| panic!("{text} is not a Move datatype"))
}
