//! Why an event has no row.

use std::fmt;

/// Why an event could not be decoded. The event goes to `ingestion_errors`, and the rest go on.
///
/// Any standard error converts to it with `?`. That is why it is not one itself, but it converts
/// into a boxed one.
#[derive(Clone, Debug)]
pub struct DecodeError {
    /// The fields that lead to the value at fault, innermost first.
    path: Vec<&'static str>,
    reason: String,
}

impl DecodeError {
    /// An error that `ingestion_errors` records with `reason`.
    pub fn new(reason: impl fmt::Display) -> Self {
        Self { path: Vec::new(), reason: reason.to_string() }
    }

    pub(crate) fn in_field(mut self, name: &'static str) -> Self {
        self.path.push(name);
        self
    }
}

impl fmt::Display for DecodeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.path.is_empty() {
            let path: Vec<_> = self.path.iter().rev().copied().collect();
            write!(f, "field `{}`: ", path.join("."))?;
        }
        f.write_str(&self.reason)
    }
}

impl<E: std::error::Error> From<E> for DecodeError {
    fn from(error: E) -> Self {
        Self::new(error)
    }
}
