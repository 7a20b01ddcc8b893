//! Why a checkpoint does not move, in the form in which `block_heights` stores it.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::height::Height;

/// Why a checkpoint does not move.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub(crate) struct Problem {
    pub state: State,
    pub reason: String,
    pub event: Option<EventLocation>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum State {
    /// A handler, a store or a sink fails, and is tried again.
    Failing,
    /// It waits for a lock, a node, the database, or code that is slow. No checkpoint stores this.
    Blocked,
    /// The next event is in `ingestion_errors`.
    Waiting,
    /// A collector has given up, or a sink is disabled.
    Stopped,
}

/// Where an event is stored.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub(crate) struct EventLocation {
    pub table: String,
    pub block_height: Height,
    pub event_index: i64,
}

impl fmt::Display for EventLocation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "event {} of block {} in `{}`", self.event_index, self.block_height, self.table)
    }
}
