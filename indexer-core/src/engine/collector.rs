//! One event type, from the feed to its table.
//!
//! While one commit runs, the next batches are decoded and pile up, so commits grow as large as
//! the database is slow. When the pile is full the feed is no longer polled, which stops requests.

use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::{MutexGuard, watch};
use tokio::time::Instant;

use super::consecutive_failures::{ConsecutiveFailures, WrongStruct};
use super::decoded::{Decoded, TrialSize};
use super::feed::Feed;
use super::flusher::Commits;
use super::ledger::{Ledger, SharedLedger};
use super::live::StreamCache;
use crate::collector_spec::CollectorSpec;
use crate::db::Database;
use crate::db::checkpoints::{Checkpoint, Problem, State};
use crate::db::ingestion_errors::fit;
use crate::db::revision::Revision;
use crate::height::Height;
use crate::net::BlockRef;
use crate::progress::{Activity, WorkerProgress};
use crate::replica::Lease;
use crate::retry::Backoff;
use crate::source::{Batch, ChainSupport, Source, Storage};
use crate::{DbConnection, Error};

/// About 11,000 ordinary events, past which a larger commit is hardly faster.
const MAX_PENDING_BYTES: usize = 11 << 19;

pub(super) struct Collector {
    pub chain: &'static dyn ChainSupport,
    pub source: Arc<dyn Source>,
    pub storage: Storage,
    /// Its position among the source's collectors.
    pub position: usize,
    pub spec: Arc<CollectorSpec>,
    pub database: Database,
    pub ledger: SharedLedger,
    pub lease: Lease,
    pub commits: Arc<Commits>,
    pub stream_cache: watch::Receiver<StreamCache>,
    pub progress: Arc<WorkerProgress>,
    pub last_block: Height,
    /// Whether the last block is a node's tip, and so says nothing until that node has passed its check.
    pub ends_at_tip: bool,
    pub max_undecodable: usize,
    pub trial_size: Arc<TrialSize>,
}

/// What the next commit will write.
struct Pending {
    decoded: Decoded,
    /// The lowest block that the source has delivered a second time, if it has.
    replaces_from: Option<i64>,
    through: Height,
    reference_block: Option<BlockRef>,
    /// Where the checkpoint goes: `through`, unless the collector is giving up.
    checkpoint: i64,
    /// Whether it holds only empty blocks at the tip, which can wait for the next flush.
    is_idle: bool,
}

enum Stop {
    /// Someone else has the lease or changed the checkpoint, or a commit that seemed to fail did not.
    Stale,
    Fatal(Error),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Fatal(error)
    }
}

impl Collector {
    /// Returns once the last block is stored, or when only a person can help.
    pub async fn run(mut self) -> Result<(), Error> {
        let mut backoff = Backoff::new();
        while self.lease.stand_by(&self.progress, self.last_block.to_i64()).await {
            let outcome = match self.reload_checkpoint().await? {
                true => tokio::select! {
                    outcome = self.collect() => outcome,
                    () = self.lease.clone().lost() => Err(Stop::Stale),
                },
                false => Err(Stop::Stale),
            };
            match outcome {
                Ok(()) => break,
                Err(Stop::Fatal(error)) => {
                    self.report(&error).await;
                    return Err(error);
                }
                Err(Stop::Stale) => self.ledger.lock().await.is_stale = true,
            }
            backoff.wait().await;
        }
        Ok(())
    }

    async fn collect(&self) -> Result<(), Stop> {
        let first = Height::from_i64(self.lock_ledger().await.stored.next_block().cast_signed());
        let source = Arc::clone(&self.source);
        let mut feed = Feed::new(
            source,
            self.storage.clone(),
            self.position,
            self.stream_cache.clone(),
            first,
            self.last_block,
        );
        self.progress.set(if feed.is_at_tip() { Activity::Polling } else { Activity::Backfilling });
        // After a takeover, the stream's window may hold blocks of a chain that nothing has checked.
        if self.ends_at_tip || !feed.is_finished() {
            self.source.nodes().wait_until_checked().await?;
        }
        let mut failures =
            ConsecutiveFailures::new(self.spec.subscription.as_written(), self.max_undecodable);
        let (mut pending, mut commit) = (None::<Pending>, None);
        // What to return once everything before it is committed.
        let mut outcome = feed.is_finished().then_some(Ok(()));
        loop {
            if commit.is_none() {
                commit = pending.take().map(|pending| Box::pin(self.commit(pending)));
            }
            let has_room =
                pending.as_ref().is_none_or(|pending| pending.decoded.bytes() < MAX_PENDING_BYTES);
            tokio::select! {
                Some(committed) = async { Some(commit.as_mut()?.await) } => {
                    committed?;
                    commit = None;
                }
                batch = feed.next(), if has_room && outcome.is_none() => {
                    self.progress.set(feed.activity());
                    let may_idle = feed.is_at_tip() && !feed.is_finished();
                    match batch.and_then(|batch| self.decode(batch, may_idle, &mut pending, &mut failures)) {
                        Ok(()) => outcome = feed.is_finished().then_some(Ok(())),
                        Err(error) => outcome = Some(Err(error)),
                    }
                }
                else => return Ok(outcome.unwrap_or(Ok(()))?),
            }
        }
    }

    fn decode(
        &self,
        batch: Batch,
        may_idle: bool,
        pending: &mut Option<Pending>,
        failures: &mut ConsecutiveFailures,
    ) -> Result<(), Error> {
        let pending = pending.get_or_insert_with(|| Pending {
            decoded: Decoded::new(&self.spec, &self.trial_size),
            replaces_from: None,
            through: Height::GENESIS,
            reference_block: None,
            checkpoint: 0,
            is_idle: true,
        });
        pending.is_idle &= may_idle && batch.items.is_empty() && batch.replaces_from.is_none();
        if let Some(first) = batch.replaces_from {
            pending.decoded.forget_from(first);
            let earlier = pending.replaces_from.unwrap_or(i64::MAX);
            pending.replaces_from = Some(earlier.min(first.to_i64()));
        }
        (pending.through, pending.checkpoint) = (batch.through, batch.through.to_i64());
        pending.reference_block = batch.reference_block.or(pending.reference_block.take());
        for item in batch.items {
            let decoding = pending.decoded.push(item);
            if let Err(wrong) = failures.record(decoding) {
                pending.decoded.forget_rows_from(wrong.height);
                pending.through = wrong.height;
                pending.checkpoint = wrong.resume_at.previous().to_i64();
                return Err(explain(wrong, self.chain));
            }
        }
        Ok(())
    }

    async fn commit(&self, pending: Pending) -> Result<(), Stop> {
        let Pending { decoded, replaces_from, through, reference_block, checkpoint, is_idle } =
            pending;
        let mut ledger = self.lock_ledger().await;
        if ledger.is_stale {
            return Err(Stop::Stale);
        }
        ledger.stored.pass(reference_block);
        if is_idle && !ledger.needs_commit {
            ledger.empty_through = checkpoint;
            self.progress.record(checkpoint, 0, &[]);
            let stored = ledger.stored.block_height;
            drop(ledger);
            self.commits.idled(stored);
            return Ok(());
        }

        ledger.adopt(self.source.nodes().reference_block().as_ref(), checkpoint);
        let decoded = Arc::new(Mutex::new(decoded));
        let (stored, shared) = (ledger.stored.clone(), Arc::clone(&decoded));
        let write = move |connection: &mut DbConnection<'_>| {
            if !stored.advance(connection, checkpoint)? {
                return Ok(false);
            }
            let next = stored.block_height + 1;
            let first = replaces_from.map_or(next, |first| first.min(next));
            // The blocks that it writes again, or goes back over, may get other rows.
            let lowest_changed = first.min(checkpoint + 1);
            if lowest_changed < next
                && let Some(revision) = Revision::begin(connection, &stored.name)?
            {
                revision.finish(connection, lowest_changed)?;
            }
            let last = through.to_i64().max(stored.block_height);
            shared.lock().write(connection, first..=last)?;
            Ok(true)
        };
        let began = Instant::now();
        if !self.database.write_with_retry(&*self.progress, write).await? {
            return Err(Stop::Stale);
        }
        self.progress.timed_commit(began);
        ledger.moved_to(checkpoint);
        ledger.empty_through = checkpoint;
        drop(ledger);
        self.commits.committed(checkpoint);
        let decoded = decoded.lock();
        self.progress.record(checkpoint, decoded.row_count(), decoded.errors());
        Ok(())
    }

    /// A flush that has the ledger may be waiting for a connection, and then this collector is too.
    async fn lock_ledger(&self) -> MutexGuard<'_, Ledger> {
        let _queued = self.progress.transactions.queue();
        self.ledger.lock().await
    }

    /// Returns whether this replica holds it.
    async fn reload_checkpoint(&self) -> Result<bool, Error> {
        let name = self.spec.name;
        let mut ledger = self.lock_ledger().await;
        let find = move |connection: &mut DbConnection<'_>| Ok(Checkpoint::find(connection, name)?);
        let stored = self.database.write_with_retry(&*self.progress, find).await?;
        let stored = stored.filter(|stored| stored.has_definition_of(&ledger.stored)).ok_or_else(|| {
            Error::superseded(
                "a migration or another version of this program has changed its table or checkpoint",
                "run the newer version, and stop this one",
            )
        })?;
        if !self.lease.covers(&stored) {
            return Ok(false);
        }
        if stored.block_height != ledger.stored.block_height {
            tracing::info!(
                "{name}: its checkpoint has moved; resuming at block {}",
                stored.next_block()
            );
        }
        self.progress.resume(stored.first_block, stored.block_height);
        self.source.nodes().require_checks_against(stored.indexed());
        *ledger = Ledger::new(stored);
        Ok(true)
    }

    /// Leaves the reason where `status` finds it, if the database allows.
    async fn report(&self, error: &Error) {
        let stored = {
            let mut ledger = self.ledger.lock().await;
            // A later flush would erase the reason.
            ledger.is_stale = true;
            ledger.stored.clone()
        };
        let reason = error.to_string().lines().map(fit).collect::<Vec<_>>().join("\n");
        let problem = Problem { state: State::Stopped, reason, event: None };
        let report =
            move |connection: &mut DbConnection<'_>| Ok(stored.report(connection, &problem)?);
        drop(self.database.impatient().transaction(report).await);
    }
}

fn explain(WrongStruct { problem, resume_at, .. }: WrongStruct, chain: &dyn ChainSupport) -> Error {
    let hint = chain.struct_hint().map(|hint| format!(" ({hint})")).unwrap_or_default();
    let help = format!(
        "correct the struct{hint} and start again, which resumes at block {resume_at}; or pass \
         `--max-undecodable 0` to leave such events in `ingestion_errors` and go on"
    );
    Error::decode(problem, help)
}
