//! A simulated Supra node. It shares no code with the indexer's client, so a misreading of the
//! wire format in one does not hide in the other.

mod behaviour;
mod chain;
mod node;
mod routes;
pub mod samples;
mod stream;

pub use behaviour::{Behaviour, Fault, Request, StreamFault, Version};
pub use chain::Chain;
pub use node::Node;
