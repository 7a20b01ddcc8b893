//! Why a transaction or a delivery failed, and whether another try may work.

use std::fmt;
use std::time::Duration;

use diesel::result::{DatabaseErrorKind, Error as DieselError};
use tokio::task::JoinError;

use super::cause::Cause;
use super::panic_message;

/// Why a write failed. Its transaction is rolled back.
///
/// The indexer tries the write again until it works, unless the error is a [rejection]. A run with a
/// last block gives up after ten seconds of failures, but waits out locks and outages.
///
/// Any standard error converts to it with `?`. Those of Diesel count as rejections when the database
/// refuses a row for its values: one is out of range or too long, or breaks a `CHECK`, `UNIQUE` or
/// `NOT NULL` constraint. Like [`DecodeError`](crate::DecodeError), it converts into a boxed standard
/// error.
///
/// [rejection]: StoreError::rejection
#[derive(Clone)]
pub struct StoreError {
    reason: String,
    kind: StoreErrorKind,
    cause: Option<Cause>,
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
    /// The receiver of a sink has asked for this wait before the next try.
    Throttled(Duration),
    /// The receiver of a sink has asked for no more rows.
    Gone,
    /// Most likely the code or the tables are wrong, and no wait will help.
    Other,
}

impl StoreError {
    /// A transient failure, which another try may not meet.
    pub fn new(reason: impl fmt::Display) -> Self {
        Self::of_kind(StoreErrorKind::Other, reason)
    }

    pub(crate) fn of_kind(kind: StoreErrorKind, reason: impl fmt::Display) -> Self {
        Self { reason: reason.to_string(), kind, cause: None }
    }

    /// Some of the events can never be stored.
    ///
    /// The indexer finds out which, moves them to `ingestion_errors`, and stores the rest. From a
    /// [`Sink`](crate::Sink) it means that a row is [refused for good](crate::OnRefusal), and
    /// from a [`Lookup`](crate::Lookup) that the key has no row. To a reducer it is a failure like any other.
    pub fn rejection(reason: impl fmt::Display) -> Self {
        Self::of_kind(StoreErrorKind::Rejection, reason)
    }

    /// The task that did the writing has panicked.
    pub(crate) fn crash(error: JoinError) -> Self {
        Self::new(error.try_into_panic().map_or("cancelled".into(), |panic| panic_message(&*panic)))
    }

    /// The error that was converted into this one, if one was.
    ///
    /// One of Diesel's can be downcast to [`diesel::result::Error`], which has the database's detail
    /// and the name of a constraint. Of any other, its message and those of its sources are kept.
    pub fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.cause.as_ref().map(Cause::as_error)
    }

    pub(super) fn cause(&self) -> Option<Cause> {
        self.cause.clone()
    }

    /// Whether it is a [rejection](Self::rejection).
    pub fn is_rejection(&self) -> bool {
        self.kind == StoreErrorKind::Rejection
    }

    pub(crate) fn kind(&self) -> StoreErrorKind {
        self.kind
    }

    /// Whether it ends by itself, however long that takes.
    pub(crate) fn is_worth_waiting_out(&self) -> bool {
        matches!(self.kind, StoreErrorKind::Lock | StoreErrorKind::Outage)
    }

    /// The least time that must pass before another try.
    pub(crate) fn asked_wait(&self) -> Duration {
        if let StoreErrorKind::Throttled(wait) = self.kind { wait } else { Duration::ZERO }
    }

    /// Like [`Self::cleaned`], and a rejection stays one.
    pub(crate) fn cleaned_in_kind(&self, clean: impl Fn(&str) -> String) -> Self {
        Self { kind: self.kind, ..self.cleaned(clean) }
    }

    /// The same failure in other words. It is no longer a rejection, so no row is set aside for it.
    pub(crate) fn reworded(&self, reason: impl fmt::Display) -> Self {
        let kind = if self.is_rejection() { StoreErrorKind::Other } else { self.kind };
        Self { reason: reason.to_string(), kind, cause: self.cause() }
    }

    /// Like [`Self::reworded`], with `clean` applied to its own message and to those of its sources.
    pub(crate) fn cleaned(&self, clean: impl Fn(&str) -> String) -> Self {
        let cause = self.cause.as_ref().map(|cause| cause.cleaned(&clean));
        Self { cause, ..self.reworded(clean(&self.to_string())) }
    }
}

/// Leaves out the source, whose message is the reason once more.
impl fmt::Debug for StoreError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("StoreError")
            .field("reason", &self.reason)
            .field("kind", &self.kind)
            .finish()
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
        let kind = any.downcast_ref().map_or(StoreErrorKind::Other, StoreErrorKind::of);
        Self { reason: error.to_string(), kind, cause: Some(Cause::of(error)) }
    }
}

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
