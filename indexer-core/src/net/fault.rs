//! The ways in which a request fails.

use std::time::Duration;

use crate::height::Height;

/// Why one request failed. Any text in it is free of secrets and fit to print.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub(crate) enum Fault {
    /// The node is there, but could not answer this time.
    #[error("{0}")]
    Busy(String),
    /// The node, or a gateway before it, says that it is out of order for now.
    #[error("{0}")]
    Down(String),
    /// The connection broke, or what came is not from a node. A fault or a wrong URL may do this.
    #[error("{0}")]
    Garbled(String),
    /// Nothing is there, or it will not serve us. A wrong URL looks like this.
    #[error("{0}")]
    Unusable(String),
    #[error("no reply in time")]
    TimedOut,
    #[error("its reply comes too slowly")]
    TooSlow,
    /// `what` was asked for, and the reply is larger than is read.
    #[error("{what} is over {} MiB", max_bytes >> 20)]
    TooLarge { what: String, max_bytes: usize },
    #[error("too many requests")]
    Throttled { wait: Option<Duration> },
    /// It says that it no longer keeps the blocks that were asked for. One server, or a node whose
    /// archive is down, says the same.
    #[error("it keeps no blocks before {oldest}")]
    Pruned { oldest: Height },
    /// It should have what was asked for, but gave nothing usable. That may be transient, and is not retried for long.
    #[error("{0}")]
    Lacking(String),
    #[error("it answered for chain {0}")]
    OtherChain(String),
    /// The same request would fail the same way.
    #[error("{0}")]
    Refused(String),
}

impl Fault {
    /// Says what was asked for, if its size is the fault.
    pub fn naming(self, asked_for: impl FnOnce() -> String) -> Self {
        match self {
            Self::TooLarge { max_bytes, .. } => Self::TooLarge { what: asked_for(), max_bytes },
            other => other,
        }
    }
}

/// What is wrong with the content of a reply. It may repeat the node's text, so a client hides the
/// secrets in it before it becomes a [`Fault`].
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{0}")]
pub(crate) struct Malformed(String);

impl Malformed {
    pub fn new(reason: impl Into<String>) -> Self {
        Self(reason.into())
    }

    pub fn reason(&self) -> &str {
        &self.0
    }
}
