//! When a collector's table does without its indexes, and when it gets them back.
//!
//! Building an index once is much faster than adding each row of a backfill to it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use supra_indexer_model::names::printable;
use supra_indexer_model::table::{Backend, Table};
use tokio::time::{Instant, timeout};

use crate::db::checkpoints::Checkpoint;
use crate::db::migrations::lock_migrations;
use crate::db::stored::block_of_row;
use crate::db::{Database, Failure, Worker, deferred_indexes, locks, replicas};
use crate::height::Height;
use crate::progress::{Activity, WorkerProgress};
use crate::replica::Lease;
use crate::{DbConnection, Error, StoreError};

/// A shorter backfill is over too soon to gain anything.
const MIN_BLOCKS: u64 = 10_000;
/// A database that does not answer must not keep the process from ending.
const LAST_READ_TIME: Duration = Duration::from_secs(1);
/// The wait at the end for indexes that are known to be missing. An automatic vacuum gives up its lock after a second.
const LAST_WAIT_IF_OWED: Duration = Duration::from_secs(10);

/// The indexes of one collector's table.
pub(super) struct IndexDeferral {
    /// Absent if there is no table with indexes.
    table: Option<Arc<Table>>,
    /// Its transactions are not tracked as the worker's, since a long one is no hold-up.
    database: Database,
    /// Whether this run may drop them. It builds those that another run has dropped either way.
    may_defer: bool,
    /// Whether they are deferred, and it is for this replica to build them.
    is_owed: AtomicBool,
}

impl IndexDeferral {
    pub fn new(table: Option<&Arc<Table>>, database: &Database, may_defer: bool) -> Self {
        let table = table.filter(|table| !table.indexes.is_empty()).cloned();
        Self { table, database: database.clone(), may_defer, is_owed: AtomicBool::new(false) }
    }

    pub fn is_owed(&self) -> bool {
        self.is_owed.load(Ordering::Relaxed)
    }

    /// For a collector that has taken `lease`, with so many `blocks` to go: defers the indexes if the table is
    /// new, and takes over any that are deferred already.
    pub async fn begin(
        &self,
        progress: &WorkerProgress,
        lease: &Lease,
        blocks: u64,
    ) -> Result<(), Error> {
        let Some(table) = &self.table else { return Ok(()) };
        let worker = progress.name();
        if self.may_defer && blocks >= MIN_BLOCKS {
            let (table, name, lease) = (Arc::clone(table), worker.to_owned(), lease.clone());
            let defer = move |connection: &mut DbConnection<'_>| {
                defer_if_new(connection, &table, &name, &lease)
            };
            // The role may not own the table, or a reader may have it locked. The backfill is then only slower.
            if let Err(failure) = self.database.with_brief_lock_wait().transaction(defer).await {
                tracing::info!(
                    worker,
                    "{worker}: its indexes stay in place during the backfill: {failure}"
                );
            }
        }
        let is_owed = !self.pending(table, progress).await?.is_empty();
        self.is_owed.store(is_owed, Ordering::Relaxed);
        if is_owed {
            tracing::info!(worker, "{worker}: its indexes will be built once it has caught up");
        }
        Ok(())
    }

    /// For a collector that has lost its lease.
    pub fn leave_to_other_replica(&self) {
        self.is_owed.store(false, Ordering::Relaxed);
    }

    /// Builds any that are deferred, each in a transaction of its own.
    pub async fn build(&self, progress: &WorkerProgress) -> Result<(), Error> {
        let Some(table) = &self.table else { return Ok(()) };
        for index in self.pending(table, progress).await? {
            progress.set_activity(Activity::BuildingIndexes);
            let build = announced_build(table, &index);
            let began = Instant::now();
            self.database.transaction_with_retry(progress, build).await?;
            log_built(table, &index, began);
        }
        self.is_owed.store(false, Ordering::Relaxed);
        Ok(())
    }

    /// Like [`Self::build`], for a run that has given up its leases and is about to end. It soon gives up on an outage or a lock.
    pub async fn build_before_exit(&self) {
        let Some(table) = &self.table else { return };
        if let Err(failure) = self.try_build_before_exit(table).await
            && self.is_owed()
        {
            let worker = &table.name;
            tracing::warn!(
                worker,
                "{worker}: its indexes are left for the next run to build: {failure}"
            );
        }
    }

    async fn try_build_before_exit(&self, table: &Arc<Table>) -> Result<(), Failure> {
        let database = self.database.housekeeping();
        let (name, is_owed) = (table.name.clone(), self.is_owed());
        let due = move |connection: &mut DbConnection<'_>| {
            let pending = deferred_indexes::of_table(connection, &name)?;
            let may_be_of_other =
                !is_owed && !pending.is_empty() && connection.backend() == Backend::Postgres;
            let is_of_other =
                may_be_of_other && replicas::jobs_of_living(connection)?.contains(&name);
            Ok(if is_of_other { Vec::new() } else { pending })
        };
        let time_limit = if is_owed { LAST_WAIT_IF_OWED } else { LAST_READ_TIME };
        let due = timeout(time_limit, database.try_read(due)).await;
        for index in due.map_err(StoreError::new)?? {
            let build = announced_build(table, &index);
            let began = Instant::now();
            let build_unless_locked = move |connection: &mut DbConnection<'_>| {
                locks::limit_wait(connection, LAST_WAIT_IF_OWED)?;
                build(connection)
            };
            database.transaction(build_unless_locked).await?;
            log_built(table, &index, began);
        }
        Ok(())
    }

    async fn pending(
        &self,
        table: &Table,
        progress: &WorkerProgress,
    ) -> Result<Vec<String>, Error> {
        let name = table.name.clone();
        let pending = move |connection: &mut DbConnection<'_>| {
            Ok(deferred_indexes::of_table(connection, &name)?)
        };
        self.database
            .tracked_by(&progress.transactions)
            .transaction_with_retry(progress, pending)
            .await
    }
}

fn defer_if_new(
    connection: &mut DbConnection<'_>,
    table: &Table,
    worker: &str,
    lease: &Lease,
) -> Result<(), Failure> {
    lock_migrations(connection)?;
    let is_ours = Checkpoint::find(connection, worker)?.is_some_and(|stored| lease.covers(&stored));
    if is_ours && block_of_row(connection, table, Height::GENESIS, 1)?.is_none() {
        deferred_indexes::defer(connection, table)?;
    }
    Ok(())
}

/// Logs that `index` is about to be built, and returns the work that does that.
fn announced_build(
    table: &Arc<Table>,
    index: &str,
) -> impl Fn(&mut DbConnection<'_>) -> Result<(), Failure> + Clone + Send + use<> {
    let worker = &table.name;
    tracing::info!(worker, "{worker}: building the index `{}`", printable(index));
    let (table, index) = (Arc::clone(table), index.to_owned());
    move |connection| Ok(deferred_indexes::build(connection, &table.name, &index)?)
}

fn log_built(table: &Table, index: &str, began: Instant) {
    let worker = &table.name;
    tracing::info!(
        worker,
        "{worker}: built the index `{}` in {:.1?}",
        printable(index),
        began.elapsed()
    );
}
