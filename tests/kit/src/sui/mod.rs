//! A simulated Sui network: a full node that speaks gRPC, and an HTTP checkpoint store.
//!
//! ```
//! use supra_indexer_testkit::sui::{Chain, Node, Store, Transaction, samples};
//!
//! let chain = Chain::new();
//! let fill = Transaction::new("0xa11ce").emit(samples::ORDER_FILLED, samples::order_filled(7));
//! assert_eq!(chain.push_checkpoint([fill]), 1);
//! let (node, store) = (Node::start(&chain), Store::start(&chain));
//! // Now run the indexer with `node.url()`, `store.url()` or both.
//! assert_ne!(node.url(), store.url());
//! ```

mod chain;
mod checkpoint;
mod files;
mod node;
mod package;
pub mod samples;
mod store;
#[cfg(test)]
mod tests;
mod transaction;

use std::any::Any;

use supra_indexer::IndexerConfig;

pub use chain::Chain;
pub use files::Format;
pub use node::{Behaviour, Fault, Method, Node, Request, StreamFault, Streams};
pub use package::{Datatype, Package};
pub use store::{Store, StoreBehaviour, StoreFault, StoreRequest};
pub use sui_rpc::proto::sui::rpc::v2::Ability;
pub use tonic::Code;
pub use transaction::Transaction;

use sui_rpc::proto::sui::rpc::v2 as proto;
use sui_sdk_types as sdk;

impl crate::Simulated for Chain {
    fn serve(&self, config: IndexerConfig) -> (Box<dyn Any>, IndexerConfig) {
        let node = Node::start(self);
        let config = config.rpc_url(node.url()).first_block(self.first());
        (Box::new(node), config)
    }
}

fn address(text: &str) -> sdk::Address {
    text.parse().unwrap_or_else(|_| panic!("{text} is not an address"))
}

fn struct_tag(text: &str) -> sdk::StructTag {
    text.parse().unwrap_or_else(|_| panic!("{text} is not a Move datatype"))
}
