//! Sui, behind the feature `sui`. Most programs need only [`SuiEvent`](crate::SuiEvent).
//!
//! This module has the hook for views that are not made from one event type: [`CheckpointHandler`].

mod abi;
mod checkpoint;
mod endpoint;
mod file;
mod folder;
mod grpc;
mod hook;
mod source;
mod store;
mod stream;

pub use hook::{Checkpoint, CheckpointHandler, Event, Transaction};
pub(crate) use source::{CHAIN_IDS, Sui, nodes};

use sui_rpc::proto::sui::rpc::v2 as proto;

/// The largest checkpoint that is read, once it is decompressed.
const MAX_CHECKPOINT_BYTES: usize = 128 << 20;
