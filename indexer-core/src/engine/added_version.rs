//! The task that reads the past of a version which was added to a table, while the table's collector goes on.
//!
//! It adds rows and changes none. Only at its end does it revise the table, so that a consumer which is
//! past the first added row starts afresh once, and any other not at all.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::{Instant, sleep};

use super::Engine;
use super::consecutive_failures::ConsecutiveFailures;
use super::history::Part;
use crate::collector_spec::CollectorSpec;
use crate::config::Settings;
use crate::cursor::TableCommits;
use crate::db::checkpoints::{Checkpoint, Problem, Pruned, Revision};
use crate::db::{Access, Database, Failure, Worker};
use crate::height::Height;
use crate::progress::{Activity, WorkerProgress};
use crate::replica::Lease;
use crate::source::{Storage, abi};
use crate::{DbConnection, Error, ErrorKind};

/// Of a type that is not on chain, only this many blocks are read. They cover a node that lags.
const BLOCKS_OF_ABSENT_TYPE: u64 = 1_000;
const RETRY_INTERVAL: Duration = Duration::from_secs(1);

/// A version whose past has yet to be read.
#[derive(Clone)]
pub(crate) struct AddedVersion {
    pub collector: Arc<CollectorSpec>,
    /// That of the collector's checkpoint.
    pub fingerprint: String,
    /// The collector, as it subscribes to this version alone.
    pub version: Arc<CollectorSpec>,
    pub checkpoint: Checkpoint,
}

pub(super) struct VersionHistory {
    pub added: AddedVersion,
    pub settings: Settings,
    pub database: Database,
    pub lease: Lease,
    pub commits: Arc<TableCommits>,
    pub progress: Arc<WorkerProgress>,
}

impl VersionHistory {
    pub async fn run(mut self) -> Result<(), Error> {
        while self.lease.stand_by(&self.progress, Height::MAX).await {
            let outcome = tokio::select! {
                outcome = self.read_rest() => outcome,
                () = self.lease.clone().lost() => Ok(false),
            };
            match outcome {
                Ok(true) => break,
                Ok(false) => {}
                // The nodes may be down just as it connects.
                Err(error) if error.kind() == ErrorKind::Node && !self.progress.gives_up() => {
                    self.progress.halt(Activity::Waiting, error.problem());
                }
                Err(error) => {
                    self.report(&error).await;
                    return Err(error);
                }
            }
            sleep(RETRY_INTERVAL).await;
        }
        self.progress.set_hidden(true);
        Ok(())
    }

    /// Returns whether it has come to the end. It has not, if its checkpoint has gone to another replica.
    async fn read_rest(&self) -> Result<bool, Error> {
        let AddedVersion { collector, version, .. } = &self.added;
        let added = self.added.clone();
        let (table, mut stored) =
            self.database.transaction_with_retry(&*self.progress, move |db| added.lock(db)).await?;
        let Some(history) = stored.added_history().filter(|_| !stored.is_complete()) else {
            return Ok(true);
        };
        self.progress.resume(stored.first_block, stored.block_height);

        let last = history.last_block.min(table.block_height);
        let engine = Engine::for_history(collector, &table, &self.settings).await?;
        let first = self.first_block_to_read(&engine, stored.next_block(), last).await?;
        self.progress.set_activity(Activity::Backfilling);
        let storage = Storage { database: self.database.clone(), access: Access::Read };
        let mut feed = engine.history(storage, version.version..version.version + 1, first..=last);
        let mut failures = ConsecutiveFailures::new(
            version.subscription.as_written(),
            self.settings.collection.max_undecodable,
        );
        while !feed.is_finished() {
            let part = Part::read(&mut feed, collector, &mut failures).await?;
            let Some(moved) = self.commit(part, stored).await? else { return Ok(false) };
            stored = moved;
        }
        self.finish(stored).await
    }

    /// The block `next`, unless the type cannot have been emitted so early, or no node has that block.
    async fn first_block_to_read(
        &self,
        engine: &Engine,
        next: Height,
        last: Height,
    ) -> Result<Height, Error> {
        let AddedVersion { version, checkpoint, .. } = &self.added;
        let nodes = engine.nodes();
        if let Some(modules) = engine.source.modules()
            && let Ok(event) = version.move_type(&self.settings.collection.addresses)
            && abi::absence_of(&*modules, &event).await.is_some()
        {
            return Ok(last
                .min(nodes.tip())
                .saturating_sub(BLOCKS_OF_ABSENT_TYPE)
                .max(next)
                .max(nodes.oldest()));
        }
        nodes.confirm_oldest(next).await;
        if next > last || !nodes.has_pruned(next) {
            return Ok(next);
        }
        let oldest = nodes.oldest();
        let problem = format!(
            "`{}` is needed from block {next} on, but the oldest that the node keeps is {oldest}",
            version.subscription.as_written()
        );
        if !self.settings.database.allows_loss {
            let help = format!(
                "{}; or if it was not emitted before that, pass `--allow-loss`",
                nodes.rules().archive_help
            );
            return Err(Error::pruned(problem, help));
        }
        let worker = &checkpoint.name;
        tracing::warn!(
            worker,
            "{worker}: {problem}; going on from there, as `--allow-loss` allows"
        );
        Ok(oldest)
    }

    /// Returns the moved checkpoint, unless it is no longer as `expected` has it.
    async fn commit(&self, part: Part, expected: Checkpoint) -> Result<Option<Checkpoint>, Error> {
        let Part { blocks, decoded } = part;
        let through = *blocks.end();
        let goes_back = *blocks.start() < expected.next_block();
        let has_changes = goes_back || decoded.row_count() > 0 || !decoded.errors().is_empty();
        let decoded = Arc::new(Mutex::new(decoded));
        let write = {
            let (added, lease, decoded) =
                (self.added.clone(), self.lease.clone(), Arc::clone(&decoded));
            move |connection: &mut DbConnection<'_>| {
                let (table, mut stored) = added.lock(connection)?;
                if stored.block_height != expected.block_height || !lease.covers(&stored) {
                    return Ok(None);
                }
                if has_changes {
                    let pruned = Pruned::find(connection, &table.name)?;
                    let first_stored =
                        pruned.map_or(Height::GENESIS, |pruned| pruned.through.next());
                    let gained = decoded.lock().write_version(
                        connection,
                        &added.version,
                        blocks.clone(),
                        first_stored,
                    )?;
                    if let Some(lowest) = if goes_back { Some(*blocks.start()) } else { gained } {
                        stored.note_change(lowest);
                    }
                }
                stored.move_to(connection, through)?;
                Ok(Some(stored))
            }
        };
        let began = Instant::now();
        let moved = self.database.transaction_with_retry(&*self.progress, write).await?;
        if moved.is_some() {
            let decoded = decoded.lock();
            self.progress.record_commit(through, decoded.row_count(), began.elapsed());
            self.progress.record_errors(decoded.errors());
        }
        Ok(moved)
    }

    /// Revises the table. It returns false if the checkpoint is no longer as `expected` has it.
    async fn finish(&self, expected: Checkpoint) -> Result<bool, Error> {
        let added = self.added.clone();
        let changed = expected
            .added_history()
            .and_then(|history| Some(history.lowest_change?..=history.last_block));
        let lowest_change = changed.as_ref().map(|changed| *changed.start());
        let finish = move |connection: &mut DbConnection<'_>| {
            let revision = Revision::begin(connection, added.collector.name)?;
            let (_, mut stored) = added.lock(connection)?;
            if stored.block_height != expected.block_height {
                return Ok(false);
            }
            if let Some((revision, changed)) = revision.zip(changed.clone()) {
                revision.finish(connection, changed)?;
            }
            stored.complete(connection)?;
            Ok(true)
        };
        if !self.database.transaction_with_retry(&*self.progress, finish).await? {
            return Ok(false);
        }
        self.commits.announce(self.added.collector.name);
        let worker = self.progress.name();
        let found = lowest_change.map_or("it had no events".to_owned(), |lowest| {
            format!("its events begin in block {lowest}")
        });
        tracing::info!(
            worker,
            "{worker}: the past of `{}` is read; {found}",
            self.added.version.subscription.as_written()
        );
        Ok(true)
    }

    /// Stores why it has stopped, for `status`, if the database allows that at once.
    async fn report(&self, error: &Error) {
        let added = self.added.clone();
        let problem = Problem::stopped_by(error);
        let report = move |db: &mut DbConnection<'_>| Ok(added.lock(db)?.1.report(db, &problem)?);
        let _ = self.database.with_brief_lock_wait().transaction(report).await;
    }
}

impl AddedVersion {
    /// Locks the checkpoint of the table, which keeps out a repair, and then its own.
    fn lock(&self, connection: &mut DbConnection<'_>) -> Result<(Checkpoint, Checkpoint), Failure> {
        let table = Checkpoint::lock(connection, self.collector.name)?;
        let table = table.filter(|table| table.owner.fingerprint() == Some(&self.fingerprint));
        let own = Checkpoint::lock(connection, &self.checkpoint.name)?;
        let own = own.filter(|own| own.has_definition_of(&self.checkpoint));
        let superseded = || {
            let problem = "a migration or another version of this program has changed its table";
            Error::superseded(problem, "run the newer version, and stop this one").into()
        };
        table.zip(own).ok_or_else(superseded)
    }
}
