//! Why a checkpoint does not move, in the form in which `block_heights` stores it.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::Error;
use crate::error::printable_reason;
use crate::height::Height;
use crate::item::possible_loss;

/// What to do about the records of `ingestion_errors`.
pub(crate) const HELP_FOR_ERRORS: &str = "correct the cause, and run the subcommand `replay`";

/// Why a checkpoint does not move.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub(crate) struct Problem {
    pub state: State,
    pub reason: String,
    pub event: Option<EventLocation>,
    /// Only a hold-up has one, so no checkpoint stores it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cause: Option<Cause>,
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

/// What holds a worker up.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Cause {
    Lock,
    Database,
    /// No node gives what is asked for.
    NodeAway,
    /// The nodes answer, and lack blocks that are indexed or asked for.
    NodeBehind,
    /// A store, handler or sink returns errors.
    FailingCode,
    /// A store, handler, sink or statement is slow.
    SlowCode,
}

/// Where an event is stored.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub(crate) struct EventLocation {
    pub table: String,
    pub block_height: Height,
    pub event_index: i64,
}

impl Problem {
    pub fn new(state: State, reason: String, event: Option<EventLocation>) -> Self {
        Self { state, reason, event, cause: None }
    }

    /// That of a worker which has given up. It keeps the lines of `error`, and with them its help.
    pub fn stopped_by(error: &Error) -> Self {
        let lines = Vec::from_iter(error.to_string().lines().map(printable_reason));
        Self::new(State::Stopped, lines.join("\n"), None)
    }

    /// What has happened, and what to do about it.
    pub fn reason_and_help(&self) -> (&str, &str) {
        // A collector that stops stores its whole error.
        if let Some(parts) = self.reason.split_once("\nhelp: ") {
            return parts;
        }
        let help = match (self.cause, self.state) {
            (Some(cause), _) => cause.help(),
            (None, State::Failing | State::Blocked) => Cause::FailingCode.help(),
            (None, State::Stopped) => {
                "remove the cause, and start the indexer again if it has ended"
            }
            (None, State::Waiting) if possible_loss::ALL.contains(&&*self.reason) => {
                "run the subcommand `replay` with a node that has all of the transaction; or pass \
                 `--skip-possible-losses`, to go on without what may be missing"
            }
            (None, State::Waiting) => {
                "correct the cause and run the subcommand `replay`; or set `SKIPS_ERRORS` on the \
                 projection, which for a reducer or a rollup is `skip_errors`"
            }
        };
        (&self.reason, help)
    }
}

impl Cause {
    /// Its label in the metrics.
    pub fn name(self) -> &'static str {
        match self {
            Self::Lock => "lock",
            Self::Database => "database",
            Self::NodeAway | Self::NodeBehind => "node",
            Self::FailingCode => "failure",
            Self::SlowCode => "slow",
        }
    }

    /// What ends "it is held up by".
    pub fn phrase(self) -> &'static str {
        match self {
            Self::Lock => "a lock",
            Self::Database => "the database",
            Self::NodeAway | Self::NodeBehind => "a node",
            Self::FailingCode => "a failure",
            Self::SlowCode => "slow work",
        }
    }

    pub fn help(self) -> &'static str {
        match self {
            Self::Lock => {
                "end the transaction that holds the lock; indexing then goes on by itself"
            }
            Self::Database => {
                "check that the database runs, and that no session locks `block_heights`; \
                 indexing then goes on by itself"
            }
            Self::NodeAway => {
                "check the node, or add another with `--rpc-url`; indexing goes on once one answers"
            }
            Self::NodeBehind => {
                "wait for the node to catch up, or add another with `--rpc-url`; \
                 if its chain has been reset, use a new database"
            }
            Self::FailingCode => "remove the cause; it is tried again until it succeeds",
            Self::SlowCode => {
                "find what is slow, and make it quicker or give it fewer rows at a time"
            }
        }
    }
}

impl fmt::Display for EventLocation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "event {} of block {} in `{}`", self.event_index, self.block_height, self.table)
    }
}
