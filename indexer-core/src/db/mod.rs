//! The database: connections, the library's own tables, migrations, and the event stores.
//!
//! Everything goes through [`Database::transaction`], so no Diesel call runs on an async worker.

pub(crate) mod answers;
pub(crate) mod by_key;
pub(crate) mod catalog;
pub(crate) mod checkpoints;
pub(crate) mod client_reads;
pub(crate) mod column;
mod connection;
pub(crate) mod deferred_indexes;
pub(crate) mod entity_tables;
pub(crate) mod index_limits;
pub(crate) mod ingestion_errors;
pub(crate) mod internal_tables;
mod literal_schema;
pub(crate) mod live_schema;
pub(crate) mod live_table;
mod location;
pub(crate) mod locks;
pub(crate) mod migrations;
pub(crate) mod notices;
#[cfg(feature = "postgres")]
mod postgres;
pub(crate) mod pruning;
mod read_cells;
pub(crate) mod removals;
pub(crate) mod replicas;
pub(crate) mod row_pages;
pub(crate) mod schema;
pub(crate) mod select;
pub(crate) mod set_aside;
#[cfg(feature = "sqlite")]
mod sqlite;
mod statements;
pub(crate) mod stored;
pub(crate) mod table;
mod tracker;
mod transaction;

use std::sync::Arc;
use std::time::Duration;

use diesel::RunQueryDsl;
use diesel::dsl::sql;
use diesel::sql_types::Text;
use supra_indexer_model::table::Backend;
use tokio::sync::Semaphore;

use connection::AnyPool;
pub use connection::{DbConnection, Pool, with_connection};
pub(crate) use location::Location;
use location::Target;
pub(crate) use tracker::{Phase, Tracker};
pub(crate) use transaction::Access;
use transaction::Role;
pub(crate) use transaction::{Failure, Worker};

use crate::Error;
use crate::secrets::Secrets;

/// Four for queries, and one for probes.
const MAX_READERS: u32 = 5;

/// How long a transaction waits for a lock under [`Database::with_brief_lock_wait`].
const BRIEF_LOCK_WAIT: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub(crate) struct Database {
    pool: AnyPool,
    /// The Postgres schema, if it is not the default.
    schema: Option<Arc<str>>,
    /// One for each transaction that may run, so that waiting for one takes no thread.
    permits: Arc<Semaphore>,
    max_transactions: u32,
    /// Says which database this is, without its secrets.
    name: Arc<str>,
    secrets: Arc<Secrets>,
    role: Role,
    has_brief_lock_wait: bool,
    reads_one_snapshot: bool,
    /// Set if its queries are those of clients.
    client_time_limit: Option<Duration>,
    tracker: Option<Tracker>,
}

impl Database {
    pub async fn open(location: Location, schema: Option<String>) -> Result<Self, Error> {
        Self::open_for(Access::Write, location, schema).await
    }

    /// Has connections of its own, or few of the program's, so that it keeps no writer waiting.
    pub async fn open_to_read(location: Location, schema: Option<String>) -> Result<Self, Error> {
        if location.is_missing() {
            return Err(Error::database(
                "the SQLite file does not exist yet",
                "check `--database-url`",
            ));
        }
        Self::open_for(Access::Read, location, schema).await
    }

    async fn open_for(
        access: Access,
        location: Location,
        schema: Option<String>,
    ) -> Result<Self, Error> {
        let Location { target, literal_schema } = location;
        let opened =
            tokio::task::spawn_blocking(move || Self::open_now(access, target, schema)).await;
        opened.map_err(Error::crash)??.prefer_existing(literal_schema).await
    }

    fn open_now(access: Access, target: Target, schema: Option<String>) -> Result<Self, Error> {
        let is_shared = matches!(target, Target::Pool(_));
        let (pool, name, secrets) = match target {
            #[cfg(feature = "postgres")]
            Target::Postgres(address) => (address.connect()?, address.name, address.secrets),
            #[cfg(feature = "sqlite")]
            Target::Sqlite(_) if schema.is_some() => return Err(sqlite::has_no_schemas()),
            #[cfg(feature = "sqlite")]
            Target::Sqlite(path) => (
                sqlite::connect(&path, if access == Access::Read { MAX_READERS } else { 1 })?,
                sqlite::name(&path),
                Secrets::default(),
            ),
            Target::Pool(pool) => (pool, "the program's database".to_owned(), Secrets::default()),
        };
        let max_transactions = match &pool.0 {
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
        let max_transactions = match access {
            Access::Read if is_shared => (max_transactions / 4).clamp(1, MAX_READERS),
            Access::Read => MAX_READERS,
            Access::Write => max_transactions,
        };
        Ok(Self {
            pool: pool.0,
            schema: schema.map(Arc::from),
            permits: Arc::new(Semaphore::new(max_transactions as usize)),
            max_transactions,
            name: name.into(),
            secrets: Arc::new(secrets),
            role: Role::Command,
            has_brief_lock_wait: false,
            reads_one_snapshot: false,
            client_time_limit: None,
            tracker: None,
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

    /// The same database, for transactions that fail rather than wait long for a lock.
    pub fn with_brief_lock_wait(&self) -> Self {
        Self { has_brief_lock_wait: true, ..self.clone() }
    }

    /// The same database, for transactions whose queries all see one moment, as any of SQLite's does.
    pub fn with_one_snapshot(&self) -> Self {
        Self { reads_one_snapshot: true, ..self.clone() }
    }

    /// The same database, for the queries of clients, which fail once `time_limit` has passed. On
    /// Postgres the limit is for each query, and on SQLite for the transaction.
    pub fn for_clients(&self, time_limit: Duration) -> Self {
        Self { client_time_limit: Some(time_limit), ..self.clone() }
    }

    /// The same database, for the transactions of one worker.
    pub fn tracked_by(&self, tracker: &Tracker) -> Self {
        Self { tracker: Some(tracker.clone()), ..self.clone() }
    }

    /// The file that an SQLite database is in.
    pub async fn sqlite_path(&self) -> Result<String, Error> {
        let read = |connection: &mut DbConnection<'_>| {
            let path = sql::<Text>("(SELECT file FROM pragma_database_list WHERE name = 'main')");
            Ok(with_connection!(connection, |db| diesel::select(path).get_result::<String>(db)?))
        };
        self.read(read).await
    }

    /// Gives back the space of SQLite's write-ahead log, unless a reader or a writer needs that.
    pub async fn shrink_log(&self) {
        #[cfg(feature = "sqlite")]
        #[allow(irrefutable_let_patterns)]
        if let AnyPool::Sqlite(pool) = self.pool.clone() {
            let permit = Arc::clone(&self.permits).acquire_owned().await;
            let shrink = move || {
                let _permit = permit;
                sqlite::truncate_wal(&pool);
            };
            drop(tokio::task::spawn_blocking(shrink).await);
        }
    }

    /// Sets one connection aside for [`Self::housekeeping`] that must never wait, if there are several.
    pub fn reserve_connection(&mut self) -> Self {
        if self.max_transactions == 1 || self.permits.forget_permits(1) == 0 {
            return self.housekeeping();
        }
        self.max_transactions -= 1;
        Self { permits: Arc::new(Semaphore::new(1)), max_transactions: 1, ..self.housekeeping() }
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
    pub fn max_transactions(&self) -> usize {
        self.max_transactions as usize
    }
}
