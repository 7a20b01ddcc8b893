//! Why an ABI cannot give an event, or a part of one.

use std::fmt;

/// Why an ABI has no event of the type that was asked for.
#[derive(Debug)]
pub struct EventError {
    /// What is wrong.
    pub problem: String,
    /// What to write instead, if that is known.
    pub help: Option<String>,
}

impl EventError {
    pub(super) fn with_help(problem: String, help: String) -> Self {
        Self { problem, help: Some(help) }
    }
}

impl fmt::Display for EventError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.help {
            Some(help) => write!(f, "{}; {help}", self.problem),
            None => f.write_str(&self.problem),
        }
    }
}

impl std::error::Error for EventError {}

/// Why one type, field or discriminator cannot be read. The rest of its ABI still can.
///
/// It is a clause for a longer message, such as "its size is not a number".
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Obstacle(pub String);

impl Obstacle {
    pub fn new(reason: impl Into<String>) -> Self {
        Self(reason.into())
    }
}
