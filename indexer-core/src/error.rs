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
/// The indexer tries the write again until it works, unless the error is a [rejection]. A run with a
/// last block gives up after ten seconds of failures, but waits out locks and outages. Any standard error converts to it with `?`. Those of Diesel count as rejections when the database
/// refuses a row for its values: one is out of range or too long, or breaks a `CHECK`, `UNIQUE` or
/// `NOT NULL` constraint. Like [`DecodeError`], it converts into a boxed standard error.
///
/// [rejection]: StoreError::rejection
#[derive(Clone, Debug)]
pub struct StoreError {
    reason: String,
    kind: StoreErrorKind,
}

/// What a failed write says about its cause.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum StoreErrorKind {
    /// Some rows can never be stored.
    Rejection,
    /// Another session holds what it needs.
    Lock,
    /// The database is away, full or overloaded.
    Outage,
    /// Most likely the code or the tables are wrong, and no wait will help.
    Other,
}

impl StoreError {
    /// A failure that may pass.
    pub fn new(reason: impl fmt::Display) -> Self {
        Self::of_kind(StoreErrorKind::Other, reason)
    }

    pub(crate) fn of_kind(kind: StoreErrorKind, reason: impl fmt::Display) -> Self {
        Self { reason: reason.to_string(), kind }
    }

    /// Some of the events can never be stored.
    ///
    /// The indexer finds out which, moves them to `ingestion_errors`, and stores the rest.
    pub fn rejection(reason: impl fmt::Display) -> Self {
        Self::of_kind(StoreErrorKind::Rejection, reason)
    }

    /// The task that did the writing has panicked.
    pub(crate) fn crash(error: JoinError) -> Self {
        Self::new(error.try_into_panic().map_or("cancelled".into(), |panic| panic_message(&*panic)))
    }

    pub(crate) fn is_rejection(&self) -> bool {
        self.kind == StoreErrorKind::Rejection
    }

    pub(crate) fn kind(&self) -> StoreErrorKind {
        self.kind
    }

    /// Whether it ends by itself, however long that takes.
    pub(crate) fn is_worth_waiting_out(&self) -> bool {
        matches!(self.kind, StoreErrorKind::Lock | StoreErrorKind::Outage)
    }

    /// The same failure in other words. It is no longer a rejection, so no row is set aside for it.
    pub(crate) fn reworded(&self, reason: impl fmt::Display) -> Self {
        if self.is_rejection() { Self::new(reason) } else { Self::of_kind(self.kind, reason) }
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
        Self::of_kind(any.downcast_ref().map_or(StoreErrorKind::Other, StoreErrorKind::of), &error)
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

impl StoreErrorKind {
    pub fn of(error: &DieselError) -> Self {
        use DatabaseErrorKind::{
            CheckViolation, ClosedConnection, NotNullViolation, UnableToSendCommand,
            UniqueViolation,
        };

        match error {
            DieselError::DatabaseError(CheckViolation | NotNullViolation | UniqueViolation, _) => {
                Self::Rejection
            }
            DieselError::DatabaseError(ClosedConnection | UnableToSendCommand, _)
            | DieselError::BrokenTransactionManager => Self::Outage,
            DieselError::DatabaseError(_, details) => match details.sqlstate() {
                Some(state) => Self::of_sqlstate(&state.to_string()),
                None => Self::of_message(details.message()),
            },
            DieselError::RollbackErrorOnCommit { commit_error, .. } => Self::of(commit_error),
            _ => Self::Other,
        }
    }

    fn of_sqlstate(state: &str) -> Self {
        const DATA_EXCEPTION: &str = "22";
        const LIMIT_EXCEEDED: &str = "54000";
        /// A lock that was not granted in time, a deadlock, and a failure to serialize.
        const LOCKS: [&str; 3] = ["55P03", "40P01", "40001"];
        /// The connection, resources, an operator, the system, a standby and an idle transaction.
        const OUTAGES: [&str; 6] = ["08", "53", "57", "58", "25006", "25P03"];

        match state {
            _ if state.starts_with(DATA_EXCEPTION) || state == LIMIT_EXCEEDED => Self::Rejection,
            _ if LOCKS.contains(&state) => Self::Lock,
            _ if OUTAGES.iter().any(|class| state.starts_with(class)) => Self::Outage,
            _ => Self::Other,
        }
    }

    /// Diesel keeps no code of SQLite's errors, and libpq gives none to its own.
    pub fn of_message(message: &str) -> Self {
        const LOCKS: [&str; 3] =
            ["database is locked", "database table is locked", "locking protocol"];
        const OUTAGES: [&str; 7] = [
            "database or disk is full",
            "disk I/O error",
            "out of memory",
            "unable to open database file",
            "server closed the connection",
            "no connection to the server",
            "could not ",
        ];

        let begins_with_any = |texts: &[&str]| texts.iter().any(|text| message.starts_with(text));
        match message {
            _ if begins_with_any(&LOCKS) => Self::Lock,
            _ if begins_with_any(&OUTAGES) => Self::Outage,
            _ => Self::Other,
        }
    }
}

/// The text of a caught panic.
pub(crate) fn panic_message(payload: &(dyn std::any::Any + Send)) -> String {
    let text = payload.downcast_ref::<String>().map(String::as_str);
    format!(
        "panicked: {}",
        text.or(payload.downcast_ref::<&str>().copied()).unwrap_or("no message")
    )
}
