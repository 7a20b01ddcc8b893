//! Sui as a source: checkpoints from a node, a store or a folder.

mod abi;
mod checkpoint;
pub(crate) mod doctor;
mod endpoint;
mod fetcher;
mod file;
mod folder;
mod grpc;
mod hook;
mod source;
mod store;
mod store_range;
mod stream;
mod whole;

pub use hook::CheckpointHandler;
pub(crate) use hook::hook;
pub(crate) use source::{Sui, nodes};
pub use whole::{Checkpoint, Event, Transaction};

use sui_rpc::proto::sui::rpc::v2 as proto;

/// The largest checkpoint that is read, once it is decompressed.
const MAX_CHECKPOINT_BYTES: usize = 128 << 20;
