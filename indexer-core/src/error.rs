//! The three ways to fail: a run, an event, and a write.

use std::fmt;

use diesel::result::{DatabaseErrorKind, Error as DieselError};
use tokio::task::JoinError;

/// Why an indexer could not start, or stopped.
///
/// Its `Debug` form is its message, because that is the form in which `main` prints it.
#[derive(Clone, thiserror::Error)]
#[error("{problem}{}{help}", if help.is_empty() { "" } else { "\nhelp: " })]
pub struct Error {
    problem: String,
    help: String,
    is_usage: bool,
}

impl Error {
    pub(crate) fn new(problem: impl Into<String>, help: impl Into<String>) -> Self {
        Self { problem: problem.into(), help: help.into(), is_usage: false }
    }

    /// A setting that is missing, or malformed and not a URL, for which a command exits with status 2.
    pub(crate) fn usage(problem: impl Into<String>, help: impl Into<String>) -> Self {
        Self { is_usage: true, ..Self::new(problem, help) }
    }

    /// What was asked for is behind a cargo feature that is off.
    pub(crate) fn not_built(what: impl fmt::Display, feature: impl fmt::Display) -> Self {
        Self::new(
            format!("this program was built without support for {what}"),
            format!("turn on the `{feature}` feature of supra-indexer"),
        )
    }

    /// A task of ours has panicked.
    pub(crate) fn crash(error: JoinError) -> Self {
        Self::new(format!("a task crashed: {error}"), "please report this")
    }

    pub(crate) fn problem(&self) -> &str {
        &self.problem
    }

    pub(crate) fn is_usage(&self) -> bool {
        self.is_usage
    }

    /// Puts `context` in front of the problem.
    pub(crate) fn within(mut self, context: impl fmt::Display) -> Self {
        self.problem = format!("{context}: {}", self.problem);
        self
    }

    /// Fails with all of `errors`, if there are any.
    pub(crate) fn all(errors: impl IntoIterator<Item = Self>) -> Result<(), Self> {
        let join = |all: Self, next: Self| Self {
            problem: format!("{all}\n\n{}", next.problem),
            is_usage: all.is_usage || next.is_usage,
            ..next
        };
        errors.into_iter().reduce(join).map_or(Ok(()), Err)
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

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

/// Why a write failed. Its transaction is rolled back.
///
/// The indexer tries the write again until it works, unless the error is a [rejection]. Any
/// standard error converts to it with `?`. Those of Diesel count as rejections when the database
/// refuses a row for its values: one is out of range or too long, or breaks a `CHECK`, `UNIQUE` or
/// `NOT NULL` constraint. Like [`DecodeError`], it converts into a boxed standard error.
///
/// [rejection]: StoreError::rejection
#[derive(Clone, Debug)]
pub struct StoreError {
    reason: String,
    is_rejection: bool,
}

impl StoreError {
    /// A failure that may pass.
    pub fn new(reason: impl fmt::Display) -> Self {
        Self { reason: reason.to_string(), is_rejection: false }
    }

    /// Some of the events can never be stored.
    ///
    /// The indexer finds out which, moves them to `ingestion_errors`, and stores the rest.
    pub fn rejection(reason: impl fmt::Display) -> Self {
        Self { is_rejection: true, ..Self::new(reason) }
    }

    /// The task that did the writing has panicked.
    pub(crate) fn crash(error: JoinError) -> Self {
        Self::new(error.try_into_panic().map_or("cancelled".into(), |panic| panic_message(&*panic)))
    }

    pub(crate) fn is_rejection(&self) -> bool {
        self.is_rejection
    }
}

impl fmt::Display for StoreError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.reason.trim_end())
    }
}

impl<E: std::error::Error + 'static> From<E> for StoreError {
    fn from(error: E) -> Self {
        let any: &dyn std::error::Error = &error;
        Self { is_rejection: any.downcast_ref().is_some_and(rejects_values), ..Self::new(&error) }
    }
}

macro_rules! into_boxed {
    ($($error:ty),*) => {$(
        impl From<$error> for Box<dyn std::error::Error + Send + Sync> {
            fn from(error: $error) -> Self {
                error.to_string().into()
            }
        }

        impl From<$error> for Box<dyn std::error::Error> {
            fn from(error: $error) -> Self {
                error.to_string().into()
            }
        }
    )*};
}

into_boxed!(DecodeError, StoreError);

fn rejects_values(error: &DieselError) -> bool {
    use DatabaseErrorKind::{CheckViolation, NotNullViolation, UniqueViolation};
    const DATA_EXCEPTION: &str = "22";
    const LIMIT_EXCEEDED: &str = "54000";

    let DieselError::DatabaseError(kind, details) = error else { return false };
    let state = details.sqlstate().map(|state| state.to_string()).unwrap_or_default();
    matches!(kind, CheckViolation | NotNullViolation | UniqueViolation)
        || state.starts_with(DATA_EXCEPTION)
        || state == LIMIT_EXCEEDED
}

/// The text of a caught panic.
pub(crate) fn panic_message(payload: &(dyn std::any::Any + Send)) -> String {
    let text = payload.downcast_ref::<String>().map(String::as_str);
    format!(
        "panicked: {}",
        text.or(payload.downcast_ref::<&str>().copied()).unwrap_or("no message")
    )
}
