//! Several processes on one database: which of them runs each collector, projection and sink.
//!
//! On Postgres they share the work, by *leases*. An SQLite file has one process at a time. In both
//! cases a *heartbeat* runs twice a second. It stores what holds up the workers, for `status`, and
//! reads all checkpoints, which is how the commits of other processes become known.

mod assignment;
mod lease;
mod postgres;
mod sqlite;

use std::collections::BTreeSet;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use supra_indexer_model::table::Backend;
use tokio::sync::watch;

pub(crate) use lease::Lease;
use postgres::PostgresReplica;
pub(crate) use postgres::is_run_elsewhere;
use sqlite::SqliteWriter;

use crate::Error;
use crate::db::checkpoints::{Checkpoint, Owner};
use crate::db::{Access, Database, replicas};
use crate::progress::RunProgress;

const HEARTBEAT_INTERVAL: Duration = Duration::from_millis(500);

/// All checkpoints, as the last heartbeat has read them.
pub(crate) type Checkpoints = Arc<[Checkpoint]>;

/// This process, among those that index into one database.
pub(crate) enum Replica {
    Sqlite(SqliteWriter),
    Postgres(PostgresReplica),
}

/// The checkpoints that other processes can run. Of the indexer of an SQLite file, only its sinks are known.
pub(crate) async fn jobs_of_others(database: &Database) -> Result<BTreeSet<String>, Error> {
    if database.backend() == Backend::Sqlite {
        return match SqliteWriter::take_file(database).await? {
            Some(_) => Ok(BTreeSet::new()),
            None => database.read(|db| Ok(replicas::running_jobs(db)?)).await,
        };
    }
    database.when_unlocked(Access::Write, |_| (), |db| Ok(replicas::jobs_of_living(db)?)).await
}

impl Replica {
    /// On SQLite this waits until no other process is indexing.
    pub async fn join(database: &mut Database) -> Result<Self, Error> {
        Ok(match database.backend() {
            Backend::Sqlite => Self::Sqlite(SqliteWriter::wait_for_file(database).await?),
            Backend::Postgres => Self::Postgres(PostgresReplica::new(database)),
        })
    }

    /// Like [`Self::join`], without the wait. There is none while another process has the SQLite file.
    pub async fn join_at_once(database: &mut Database) -> Result<Option<Self>, Error> {
        Ok(match database.backend() {
            Backend::Sqlite => SqliteWriter::take_file(database).await?.map(Self::Sqlite),
            Backend::Postgres => Some(Self::Postgres(PostgresReplica::new(database))),
        })
    }

    /// The `holder` of the checkpoints that it runs, where there may be other replicas.
    pub fn id(&self) -> Option<i32> {
        match self {
            Self::Sqlite(_) => None,
            Self::Postgres(replica) => Some(replica.id),
        }
    }

    /// The database for short work that no worker may keep waiting.
    pub fn database(&self) -> &Database {
        match self {
            Self::Sqlite(writer) => &writer.database,
            Self::Postgres(replica) => &replica.database,
        }
    }

    /// Offers to run the worker `name` while its checkpoint is that of `owner`, until the result is dropped.
    pub fn lease(&mut self, name: &str, owner: &Owner) -> Lease {
        match self {
            Self::Sqlite(writer) => {
                writer.sinks.extend(owner.sink_state().map(|_| name.to_owned()));
                Lease::unshared()
            }
            Self::Postgres(replica) => replica.offer(name, owner),
        }
    }

    /// Keeps freeing the locks of frozen replicas, for a start that may be waiting for them.
    pub async fn evict_dead_regularly(&self) -> Infallible {
        match self {
            Self::Sqlite(_) => std::future::pending().await,
            Self::Postgres(replica) => replica.evict_dead_regularly().await,
        }
    }

    /// Runs the heartbeat, which sends what it reads to `checkpoints`.
    pub async fn run_heartbeat(
        &self,
        run_progress: &RunProgress,
        checkpoints: watch::Sender<Checkpoints>,
    ) -> Infallible {
        match self {
            Self::Sqlite(writer) => writer.run_heartbeat(run_progress, checkpoints).await,
            Self::Postgres(replica) => replica.run_heartbeat(run_progress, checkpoints).await,
        }
    }

    /// Ends its transactions that wait for a lock or a slow statement. On SQLite those end by themselves.
    pub async fn end_transactions(&self) {
        if let Self::Postgres(replica) = self {
            replica.end_transactions().await;
        }
    }

    /// Lets the others take over at once. If this fails, they do when the leases run out.
    pub async fn leave(self) {
        match self {
            Self::Sqlite(writer) => writer.leave().await,
            Self::Postgres(replica) => replica.leave().await,
        }
    }
}
