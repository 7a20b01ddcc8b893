//! Sui, behind the feature `sui`. Most programs need only [`SuiEvent`](crate::SuiEvent).
//!
//! This module has the hook for views that are not made from one event type: [`CheckpointHandler`].

pub use crate::chains::sui::{Checkpoint, CheckpointHandler, Event, Transaction};
