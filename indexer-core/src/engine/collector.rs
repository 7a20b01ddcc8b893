//! One event type, from the feed to its table.
//!
//! While one commit runs, the next batches are decoded and pile up, so commits grow as large as
//! the database is slow. When the pile is full the feed is no longer polled, which stops requests.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use supra_indexer_model::names::excerpt;
use tokio::sync::watch;
use tokio::time::Instant;

use super::decoded::Decoded;
use super::failure_run::FailureRun;
use super::feed::Feed;
use super::ledger::{Ledger, SharedLedger};
use super::live::Window;
use super::progress::Progress;
use super::rows::Registration;
use super::source::{Batch, Source};
use crate::db::checkpoints::Checkpoint;
use crate::db::ingestion_errors::IngestionError;
use crate::db::{Database, Failure};
use crate::net::Backoff;
use crate::{Connection, Error};

/// About 8,000 ordinary events, past which a larger commit is no faster.
const MAX_PENDING_BYTES: usize = 4 << 20;
const WARNING_INTERVAL: Duration = Duration::from_secs(10);

pub(super) struct Collector<S> {
    pub source: Arc<S>,
    /// Its position among the source's collectors.
    pub position: usize,
    pub registration: Arc<Registration>,
    pub database: Database,
    pub ledger: SharedLedger,
    pub window: watch::Receiver<Window>,
    pub progress: Arc<Progress>,
    pub last_block: u64,
    pub max_undecodable: usize,
}

/// What the next commit will write.
struct Pending {
    decoded: Decoded,
    through: u64,
    /// Where the checkpoint goes: `through`, unless the collector is giving up.
    checkpoint: i64,
    /// Whether it holds only empty blocks at the tip, which can wait for the next flush.
    is_idle: bool,
}

enum Stop {
    /// Someone else changed the checkpoint, or a commit that seemed to fail did not.
    Stale,
    Fatal(Error),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Fatal(error)
    }
}

impl<S: Source> Collector<S> {
    /// Returns once the last block is stored, or when only a person can help.
    pub async fn run(self) -> Result<(), Error> {
        let mut backoff = Backoff::new();
        loop {
            match self.collect().await {
                Ok(()) => return Ok(()),
                Err(Stop::Fatal(error)) => return Err(error),
                Err(Stop::Stale) => backoff.wait().await,
            }
            self.reload_checkpoint().await?;
        }
    }

    async fn collect(&self) -> Result<(), Stop> {
        let first = self.ledger.lock().await.stored.next_block();
        let source = Arc::clone(&self.source);
        let mut feed =
            Feed::new(source, self.position, self.window.clone(), first, self.last_block);
        let mut failures = FailureRun::default();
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
        failures: &mut FailureRun,
    ) -> Result<(), Error> {
        let pending = pending.get_or_insert_with(|| Pending {
            decoded: Decoded::new(&self.registration),
            through: 0,
            checkpoint: 0,
            is_idle: true,
        });
        pending.is_idle &= may_idle && batch.events.is_empty();
        (pending.through, pending.checkpoint) = (batch.through, batch.through.cast_signed());
        for event in batch.events {
            let height = event.block_height;
            let Some(failure) = pending.decoded.push(event) else {
                failures.decoded(height);
                continue;
            };
            if let Some(resume_at) = failures.failed(height, self.max_undecodable) {
                let error = self.wrong_struct(failure, resume_at);
                pending.decoded.forget_rows_of(height);
                (pending.through, pending.checkpoint) = (height, resume_at.cast_signed() - 1);
                return Err(error);
            }
        }
        Ok(())
    }

    fn wrong_struct(&self, last: &IngestionError, resume_at: u64) -> Error {
        Error::new(
            format!(
                "{} events in a row could not be decoded, so the struct probably does not match `{}`\n\
                 the last, in block {}: {}\n\
                 the node sent: {}",
                self.max_undecodable,
                self.registration.event_type,
                last.block_height,
                last.reason,
                excerpt(&last.raw_event),
            ),
            format!(
                "correct the struct and start again, which resumes at block {resume_at}; or pass \
                 `--max-undecodable 0` to leave such events in `ingestion_errors` and go on"
            ),
        )
    }

    async fn commit(&self, pending: Pending) -> Result<(), Stop> {
        let Pending { decoded, through, checkpoint, is_idle } = pending;
        let mut ledger = self.ledger.lock().await;
        if ledger.is_stale {
            return Err(Stop::Stale);
        }
        if is_idle {
            ledger.empty_through = checkpoint;
            self.progress.record(checkpoint, 0, &[]);
            return Ok(());
        }

        let decoded = Arc::new(Mutex::new(decoded));
        let (stored, shared) = (ledger.stored.clone(), Arc::clone(&decoded));
        let write = move |connection: &mut Connection<'_>| {
            if !stored.advance(connection, checkpoint)? {
                return Ok(false);
            }
            let mut decoded = shared.lock().unwrap_or_else(PoisonError::into_inner);
            decoded.write(connection, stored.block_height + 1..=through.cast_signed())?;
            Ok(true)
        };
        if !self.insist(write).await? {
            return Err(Stop::Stale);
        }
        ledger.moved_to(checkpoint);
        let decoded = decoded.lock().unwrap_or_else(PoisonError::into_inner);
        self.progress.record(checkpoint, decoded.row_count(), decoded.errors());
        Ok(())
    }

    async fn reload_checkpoint(&self) -> Result<(), Error> {
        let name = self.registration.name;
        let mut ledger = self.ledger.lock().await;
        let stored = self.insist(move |connection| Ok(Checkpoint::find(connection, name)?)).await?;
        let is_ours = |stored: &Checkpoint| {
            let ours = &ledger.stored;
            (&stored.event_type, &stored.fingerprint) == (&ours.event_type, &ours.fingerprint)
        };
        let stored = stored.filter(is_ours).ok_or_else(|| {
            Error::new(
                "a migration or another version of this program has changed its table or checkpoint",
                "run the newer version, and stop this one",
            )
        })?;
        tracing::info!(
            "{name}: its checkpoint has changed; resuming at block {}",
            stored.next_block()
        );
        *ledger = Ledger::new(stored);
        Ok(())
    }

    /// Runs a transaction until it commits.
    async fn insist<T: Send + 'static>(
        &self,
        work: impl Fn(&mut Connection<'_>) -> Result<T, Failure> + Clone + Send + 'static,
    ) -> Result<T, Error> {
        let mut backoff = Backoff::new();
        let mut warned_at = None::<Instant>;
        loop {
            match self.database.transaction(work.clone()).await {
                Ok(outcome) => return Ok(outcome),
                Err(Failure::Fatal(error)) => return Err(error),
                Err(Failure::Passing(reason)) => {
                    if warned_at.is_none_or(|at| at.elapsed() >= WARNING_INTERVAL) {
                        let (name, database) = (self.registration.name, self.database.name());
                        tracing::warn!(
                            "{name}: cannot write to {database}: {reason}; trying again"
                        );
                        warned_at = Some(Instant::now());
                    }
                }
            }
            backoff.wait().await;
        }
    }
}
