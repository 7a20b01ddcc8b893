//! The database: connections, the library's own tables, migrations, and the event stores.
//!
//! Everything goes through [`Database::transaction`], so no Diesel call runs on an async worker.

pub(crate) mod catalog;
pub(crate) mod checkpoints;
pub(crate) mod column;
mod connection;
pub(crate) mod ingestion_errors;
mod location;
pub(crate) mod migrations;
pub(crate) mod own_tables;
#[cfg(feature = "postgres")]
mod postgres;
pub(crate) mod replicas;
pub(crate) mod revision;
pub(crate) mod schema;
#[cfg(feature = "http")]
pub(crate) mod select;
#[cfg(feature = "sqlite")]
mod sqlite;
pub(crate) mod stored;
pub(crate) mod table;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use supra_indexer_model::names::printable;
use supra_indexer_model::table::Backend;
use tokio::sync::Semaphore;

use connection::AnyPool;
pub(crate) use connection::each_database;
pub use connection::{DbConnection, Pool};
pub(crate) use location::Location;
pub(crate) use table::TableSpec;

use crate::error::panic_message;
use crate::logging::Throttle;
use crate::net::Backoff;
use crate::progress::{Activity, Progress};
use crate::secrets::Secrets;
use crate::{Error, StoreError};

const MAX_READERS: u32 = 4;

#[derive(Clone)]
pub(crate) struct Database {
    pool: AnyPool,
    /// The Postgres schema, if it is not the default.
    schema: Option<Arc<str>>,
    /// One for each transaction that may run, so that waiting for one takes no thread.
    turns: Arc<Semaphore>,
    max_turns: u32,
    /// Says which database this is, without its secrets.
    name: Arc<str>,
    secrets: Arc<Secrets>,
    role: Role,
}

/// Whose transactions these are, which decides how one is ended if its process freezes.
#[derive(Clone, Copy)]
enum Role {
    /// They run none of the user's code, so the server may soon end one that stands idle.
    Housekeeping,
    /// The server ends one only after a long time.
    Command,
    /// The other replicas end them, once this one has lost its leases.
    Replica(i32),
}

impl Database {
    pub async fn open(location: Location, schema: Option<String>) -> Result<Self, Error> {
        Self::open_for(Access::Write, location, schema).await
    }

    /// Has connections of its own, or few of the program's, so that it keeps no writer waiting.
    pub async fn open_to_read(location: Location, schema: Option<String>) -> Result<Self, Error> {
        if location.is_missing() {
            return Err(Error::new("the SQLite file does not exist yet", "check `--database-url`"));
        }
        Self::open_for(Access::Read, location, schema).await
    }

    async fn open_for(
        access: Access,
        location: Location,
        schema: Option<String>,
    ) -> Result<Self, Error> {
        let opened =
            tokio::task::spawn_blocking(move || Self::open_now(access, location, schema)).await;
        opened.map_err(|error| Error::new(format!("cannot open the database: {error}"), ""))?
    }

    fn open_now(access: Access, location: Location, schema: Option<String>) -> Result<Self, Error> {
        let is_shared = matches!(location, Location::Pool(_));
        let (pool, name, secrets) = match location {
            #[cfg(feature = "postgres")]
            Location::Postgres(address) => (address.connect()?, address.name, address.secrets),
            #[cfg(feature = "sqlite")]
            Location::Sqlite(_) if schema.is_some() => return Err(sqlite::has_no_schemas()),
            #[cfg(feature = "sqlite")]
            Location::Sqlite(path) => (
                sqlite::connect(&path, if access == Access::Read { MAX_READERS } else { 1 })?,
                sqlite::name(&path),
                Secrets::default(),
            ),
            Location::Pool(pool) => (pool, "the program's database".to_owned(), Secrets::default()),
        };
        let max_turns = match &pool.0 {
            #[cfg(feature = "postgres")]
            AnyPool::Postgres(pool) => pool.max_size(),
            #[cfg(feature = "sqlite")]
            AnyPool::Sqlite(_) if schema.is_some() => return Err(sqlite::has_no_schemas()),
            #[cfg(feature = "sqlite")]
            AnyPool::Sqlite(pool) if access == Access::Read => pool.max_size(),
            #[cfg(feature = "sqlite")]
            AnyPool::Sqlite(pool) => sqlite::turn_on_wal(pool, &name).map(|()| 1)?,
            #[allow(unreachable_patterns)]
            _ => 1,
        };
        let max_turns = match access {
            Access::Read if is_shared => (max_turns / 4).clamp(1, MAX_READERS),
            Access::Read => MAX_READERS,
            Access::Write => max_turns,
        };
        Ok(Self {
            pool: pool.0,
            schema: schema.map(Arc::from),
            turns: Arc::new(Semaphore::new(max_turns as usize)),
            max_turns,
            name: name.into(),
            secrets: Arc::new(secrets),
            role: Role::Command,
        })
    }

    /// Marks its transactions as those of the replica `id`.
    pub fn become_replica(&mut self, id: i32) {
        self.role = Role::Replica(id);
    }

    /// The same database, for short transactions of the library's own.
    pub fn housekeeping(&self) -> Self {
        Self { role: Role::Housekeeping, ..self.clone() }
    }

    /// Sets one connection aside for [`Self::housekeeping`] that must never wait, if there are several.
    pub fn reserve_connection(&mut self) -> Self {
        if self.max_turns == 1 || self.turns.forget_permits(1) == 0 {
            return self.housekeeping();
        }
        self.max_turns -= 1;
        Self { turns: Arc::new(Semaphore::new(1)), max_turns: 1, ..self.housekeeping() }
    }

    pub fn backend(&self) -> Backend {
        match self.pool {
            #[cfg(feature = "postgres")]
            AnyPool::Postgres(_) => Backend::Postgres,
            #[allow(unreachable_patterns)]
            _ => Backend::Sqlite,
        }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// How many transactions can run at once.
    pub fn max_turns(&self) -> usize {
        self.max_turns as usize
    }

    fn schema(&self) -> Option<&str> {
        self.schema.as_deref()
    }

    /// Runs `work` on a blocking thread, in a transaction that commits if it succeeds.
    pub async fn transaction<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut DbConnection<'_>) -> Result<T, Failure> + Send + 'static,
    ) -> Result<T, Failure> {
        self.run(Access::Write, work).await
    }

    /// Like [`Self::once`], for work that writes nothing and so need not wait for another process.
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

    #[cfg_attr(not(feature = "sqlite"), allow(unused_variables))]
    async fn run<T: Send + 'static>(
        &self,
        access: Access,
        work: impl FnOnce(&mut DbConnection<'_>) -> Result<T, Failure> + Send + 'static,
    ) -> Result<T, Failure> {
        let turn = Arc::clone(&self.turns).acquire_owned().await;
        let this = self.clone();
        let outcome = tokio::task::spawn_blocking(move || {
            let _turn = turn;
            // A panic that got past here would cost the connection, and an in-memory database with it.
            let work = |connection: &mut DbConnection<'_>| {
                let outcome = catch_unwind(AssertUnwindSafe(|| work(connection)));
                outcome.map_err(|panic| StoreError::new(panic_message(&*panic)))?
            };
            match &this.pool {
                #[cfg(feature = "postgres")]
                AnyPool::Postgres(pool) => {
                    postgres::transaction(pool, this.schema(), this.role, work)
                }
                #[cfg(feature = "sqlite")]
                AnyPool::Sqlite(pool) => sqlite::transaction(pool, access, work),
                #[allow(unreachable_patterns)]
                _ => unreachable!("every database that was built has an arm"),
            }
        });
        let reason = match outcome.await {
            Ok(Err(Failure::Passing(error))) => error.to_string(),
            Ok(outcome) => return outcome,
            Err(error) => error.try_into_panic().map_or("cancelled".into(), |p| panic_message(&*p)),
        };
        Err(Failure::Passing(StoreError::new(printable(&self.secrets.hide(&reason)))))
    }

    /// Waits for the transactions that are running, even those whose callers are gone.
    pub async fn settle(&self) {
        let _all = self.turns.acquire_many(self.max_turns).await;
    }

    /// Like [`Self::transaction`], for work that is not tried again.
    pub async fn once<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut DbConnection<'_>) -> Result<T, Failure> + Send + 'static,
    ) -> Result<T, Error> {
        self.transaction(work).await.map_err(|failure| self.explain(failure))
    }

    /// Runs a transaction until it commits. `who` is named in the warnings.
    pub async fn insist<T: Send + 'static>(
        &self,
        who: &str,
        work: impl Work<T>,
    ) -> Result<T, Error> {
        self.insist_and_tell(who, work, |_| ()).await
    }

    /// Like [`Self::insist`], and shows in `progress` why it takes so long.
    pub async fn insist_for<T: Send + 'static>(
        &self,
        progress: &Progress,
        work: impl Work<T>,
    ) -> Result<T, Error> {
        let tell = |reason| progress.set_trouble(Some((Activity::Retrying, reason)));
        let outcome = self.insist_and_tell(progress.name(), work, tell).await;
        progress.set_trouble(None);
        outcome
    }

    async fn insist_and_tell<T: Send + 'static>(
        &self,
        who: &str,
        work: impl Work<T>,
        tell: impl Fn(String),
    ) -> Result<T, Error> {
        let (mut backoff, mut warnings) = (Backoff::new(), Throttle::default());
        loop {
            let reason = match self.transaction(work.clone()).await {
                Ok(outcome) => return Ok(outcome),
                Err(Failure::Fatal(error)) => return Err(error),
                Err(Failure::Passing(reason)) => format!("cannot write to {}: {reason}", self.name),
            };
            if warnings.allows() {
                tracing::warn!("{who}: {reason}; trying again");
            }
            tell(reason);
            backoff.wait().await;
        }
    }

    fn explain(&self, failure: Failure) -> Error {
        match failure {
            Failure::Fatal(error) => error,
            Failure::Passing(reason) => Error::new(
                format!("{} answered: {reason}", self.name),
                "nothing was changed; remove the cause and run this again",
            ),
        }
    }
}

/// A transaction that can be run again.
pub(crate) trait Work<T>:
    Fn(&mut DbConnection<'_>) -> Result<T, Failure> + Clone + Send + 'static
{
}

impl<T, F: Fn(&mut DbConnection<'_>) -> Result<T, Failure> + Clone + Send + 'static> Work<T> for F {}

#[derive(Clone, Copy, PartialEq)]
enum Access {
    Read,
    Write,
}

/// Why a transaction was rolled back.
#[derive(Debug)]
pub(crate) enum Failure {
    /// Trying again may work.
    Passing(StoreError),
    /// It cannot work until someone acts.
    Fatal(Error),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Fatal(error)
    }
}

impl From<StoreError> for Failure {
    fn from(error: StoreError) -> Self {
        Self::Passing(error)
    }
}

impl From<diesel::result::Error> for Failure {
    fn from(error: diesel::result::Error) -> Self {
        Self::Passing(error.into())
    }
}
