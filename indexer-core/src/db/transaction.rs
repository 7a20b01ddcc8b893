//! Transactions: on a blocking thread, as many at once as there are connections, and with retries.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Duration;

use supra_indexer_model::names::printable;
use tokio::time::Instant;

use super::{AnyPool, Database, DbConnection, Phase, Tracker};
use crate::error::panic_message;
use crate::retry::{Backoff, Streak, Throttle};
use crate::{Error, StoreError};

/// A worker that may give up does so once its code has failed this often in a row, and for this long.
const TRIES_BEFORE_GIVING_UP: usize = 5;
const TIME_BEFORE_GIVING_UP: Duration = Duration::from_secs(10);

/// Work without its types, so that the code of a transaction is compiled once and not for each caller.
type BoxedWork =
    Box<dyn FnOnce(&mut DbConnection<'_>) -> Result<Box<dyn Any + Send>, Failure> + Send>;

/// Whose transactions these are, which decides how one is ended if its process freezes.
#[derive(Clone, Copy)]
pub(super) enum Role {
    /// Its transactions run none of the user's code, so the server may soon end one that stands idle.
    Housekeeping,
    /// The server ends one only after a long time.
    Command,
    /// The other replicas end its transactions, once this one has lost its leases.
    Replica(i32),
}

impl Database {
    /// Runs `work` on a blocking thread, in a transaction that commits if it succeeds.
    pub async fn transaction<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut DbConnection<'_>) -> Result<T, Failure> + Send + 'static,
    ) -> Result<T, Failure> {
        self.run(Access::Write, work).await
    }

    /// Like [`Self::transaction`], for work that writes nothing and so need not wait for another process.
    pub async fn read<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut DbConnection<'_>) -> Result<T, Failure> + Send + 'static,
    ) -> Result<T, Error> {
        self.try_read(work).await.map_err(|failure| self.explain(failure))
    }

    /// Like [`Self::read`], for a caller that may try again.
    pub async fn try_read<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut DbConnection<'_>) -> Result<T, Failure> + Send + 'static,
    ) -> Result<T, Failure> {
        self.housekeeping().run(Access::Read, work).await
    }

    pub(super) async fn run<T: Send + 'static>(
        &self,
        access: Access,
        work: impl FnOnce(&mut DbConnection<'_>) -> Result<T, Failure> + Send + 'static,
    ) -> Result<T, Failure> {
        let work: BoxedWork = Box::new(|connection| Ok(Box::new(work(connection)?)));
        let outcome = self.run_boxed(access, work).await?;
        Ok(*outcome.downcast().expect("it is what `work` has returned"))
    }

    async fn run_boxed(
        &self,
        access: Access,
        work: BoxedWork,
    ) -> Result<Box<dyn Any + Send>, Failure> {
        let tracked = self.tracker.as_ref().map(Tracker::queue);
        let permit = Arc::clone(&self.permits).acquire_owned().await;
        let this = self.clone();
        let outcome = tokio::task::spawn_blocking(move || {
            let _permit = permit;
            let enter = |phase| {
                if let Some(tracked) = &tracked {
                    tracked.enter(phase);
                }
            };
            enter(Phase::Beginning);
            // A panic that got past here would cost the connection, and an in-memory database with it.
            let work = |connection: &mut DbConnection<'_>| {
                enter(Phase::Running);
                let outcome = catch_unwind(AssertUnwindSafe(|| work(connection)));
                outcome.map_err(|panic| StoreError::new(panic_message(&*panic)))?
            };
            match &this.pool {
                #[cfg(feature = "postgres")]
                AnyPool::Postgres(pool) => super::postgres::transaction(pool, &this, access, work),
                #[cfg(feature = "sqlite")]
                AnyPool::Sqlite(pool) => super::sqlite::transaction(pool, &this, access, work),
                #[allow(unreachable_patterns)]
                _ => unreachable!("every database that was built has an arm"),
            }
        });
        match outcome.await.unwrap_or_else(|error| Err(StoreError::crash(error).into())) {
            Err(Failure::Transient(error)) => {
                Err(error.cleaned(|message| printable(&self.secrets.hide(message))).into())
            }
            outcome => outcome,
        }
    }

    /// Waits for the transactions that are running, even those whose callers are gone.
    pub async fn wait_for_transactions(&self) {
        let _all = self.permits.acquire_many(self.max_transactions).await;
    }

    /// Runs a transaction again until it commits or `worker` gives up. Each failure is recorded with `worker`.
    pub async fn transaction_with_retry<T: Send + 'static>(
        &self,
        worker: &(impl Worker + ?Sized),
        work: impl Fn(&mut DbConnection<'_>) -> Result<T, Failure> + Clone + Send + 'static,
    ) -> Result<T, Error> {
        let mut backoff = Backoff::new();
        let mut warnings = Throttle::default();
        let mut failures = Streak::new(TRIES_BEFORE_GIVING_UP, TIME_BEFORE_GIVING_UP);
        let outcome = loop {
            let began = Instant::now();
            let error = match self.transaction(work.clone()).await {
                Ok(outcome) => break Ok(outcome),
                Err(Failure::Fatal(error)) => break Err(error),
                Err(Failure::Transient(error)) => error,
            };
            let error = error.reworded(format_args!("cannot write to {}: {error}", self.name));
            match error.is_worth_waiting_out() {
                true => failures.clear(),
                false => failures.add(),
            }
            if worker.gives_up() && failures.has_lasted() {
                let help = "remove the cause and run this again; nothing was skipped";
                break Err(Error::handler(error.to_string(), help).with_source_of(&error));
            }
            if warnings.allows() {
                let worker = worker.name();
                tracing::warn!(worker, "{worker}: {error}; trying again");
            }
            worker.record_failure(&error, began);
            backoff.wait().await;
        };
        worker.clear_failure();
        outcome
    }

    pub fn explain(&self, failure: Failure) -> Error {
        match failure {
            Failure::Fatal(error) => error,
            Failure::Transient(reason) => Error::database(
                format!("{} answered: {reason}", self.name),
                "nothing was changed; remove the cause and run this again",
            )
            .with_source_of(&reason),
        }
    }
}

/// The collector, consumer or subcommand for which a transaction is tried again.
pub(crate) trait Worker {
    fn name(&self) -> &str;

    /// Whether it ends on a failure that no wait is likely to mend. Otherwise it tries until a person has.
    fn gives_up(&self) -> bool;

    /// Notes why the try that `began` then has failed.
    fn record_failure(&self, _error: &StoreError, _began: Instant) {}

    fn clear_failure(&self) {}
}

/// A subcommand, by the name of what it works on.
impl Worker for str {
    fn name(&self) -> &str {
        self
    }

    fn gives_up(&self) -> bool {
        true
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Access {
    Read,
    Write,
}

/// Why a transaction was rolled back.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Failure {
    /// Trying again may work.
    #[error("{0}")]
    Transient(StoreError),
    /// It cannot work until someone acts.
    #[error("{}", .0.in_one_line())]
    Fatal(Error),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Fatal(error)
    }
}

impl From<StoreError> for Failure {
    fn from(error: StoreError) -> Self {
        Self::Transient(error)
    }
}

impl From<diesel::result::Error> for Failure {
    fn from(error: diesel::result::Error) -> Self {
        Self::Transient(error.into())
    }
}
