//! Reads some blocks of one collector from the nodes again, and compares or patches the stored ones.

use std::fmt;
use std::ops::RangeInclusive;
use std::sync::Arc;

use parking_lot::Mutex;

use super::Context;
use super::patch::{Differences, Patch};
use crate::Error;
use crate::collector_spec::CollectorSpec;
use crate::db::Access;
use crate::db::checkpoints::Checkpoint;
use crate::engine::Engine;
use crate::engine::consecutive_failures::{ConsecutiveFailures, WrongStruct};
use crate::engine::decoded::Decoded;
use crate::engine::feed::Feed;
use crate::height::Height;
use crate::logging::terminal;
use crate::progress::{Activity, RunProgress, WorkerProgress};
use crate::source::Storage;

/// How many of the blocks that differ are named.
const MAX_LISTED: usize = 20;

pub(super) struct Repair<'a> {
    pub context: &'a Context,
    pub collector: &'a Arc<CollectorSpec>,
    /// The collector's checkpoint when the repair began.
    pub stored: &'a Checkpoint,
    /// With [`Access::Read`] the blocks are only compared.
    pub access: Access,
}

#[derive(Default)]
pub(super) struct Repaired {
    pub differing: BlockList,
    /// How many events had a row or were unknown, and are now in `ingestion_errors`.
    pub new_errors: usize,
}

/// Some blocks, of which only the first are kept.
#[derive(Default)]
pub(super) struct BlockList {
    listed: Vec<Height>,
    unlisted: usize,
}

impl Repair<'_> {
    /// `ranges` are in ascending order.
    pub async fn run(&self, ranges: &[RangeInclusive<Height>]) -> Result<Repaired, Error> {
        let (Some(first), Some(last)) = (ranges.first(), ranges.last()) else {
            return Ok(Repaired::default());
        };
        let engine =
            Engine::for_history(self.collector, self.stored, &self.context.settings).await?;
        engine.nodes().confirm_oldest(*first.start()).await;

        let run_progress = Arc::new(RunProgress::default());
        let progress = run_progress.add_collector(self.collector.name);
        progress.resume(*first.start(), first.start().previous());
        progress.set_activity(Activity::Backfilling);
        run_progress.end_at(*last.end());
        let repair_all = async {
            let mut repaired = Repaired::default();
            for range in ranges {
                self.repair_range(&engine, range, &progress, &mut repaired).await?;
            }
            Ok(repaired)
        };
        let display = terminal::show(&run_progress);
        let outcome = repair_all.await;
        display.stop().await;
        outcome
    }

    async fn repair_range(
        &self,
        engine: &Engine,
        range: &RangeInclusive<Height>,
        progress: &WorkerProgress,
        repaired: &mut Repaired,
    ) -> Result<(), Error> {
        let Context { settings, database, .. } = self.context;
        let storage = Storage { database: database.clone(), access: self.access };
        let mut feed = engine.history(storage, Feed::ALL_VERSIONS, range.clone());
        let mut failures = ConsecutiveFailures::new(
            self.collector.subscription.as_written(),
            settings.collection.max_undecodable,
        );
        let trial_size = Arc::default();
        let mut next_block = *range.start();
        while !feed.is_finished() {
            let batch = feed.next().await?;
            let blocks = batch.replaces_from.unwrap_or(next_block)..=batch.through;
            next_block = batch.through.next();

            let mut decoded = Decoded::new(self.collector, &trial_size);
            // A struct that fits no event must not turn all stored rows into errors.
            for item in batch.items {
                failures.record(decoded.push(item)).map_err(WrongStruct::into_error)?;
            }
            progress.record(batch.through, decoded.row_count());

            // A block that the source delivers a second time is judged by that time alone.
            repaired.differing.forget_from(*blocks.start());
            let patch = Patch {
                table: self.collector.table.clone(),
                stored: self.stored.clone(),
                repair_began_at: *range.start(),
                blocks,
                decoded: Mutex::new(decoded),
            };
            let differences = self.check_or_apply(Arc::new(patch)).await?;
            repaired.differing.extend(differences.blocks);
            repaired.new_errors += differences.new_errors;
        }
        Ok(())
    }

    async fn check_or_apply(&self, patch: Arc<Patch>) -> Result<Differences, Error> {
        let database = &self.context.database;
        match self.access {
            Access::Read => database.read(move |db| patch.check(db)).await,
            Access::Write => {
                database
                    .transaction_with_retry(self.collector.name, move |db| patch.apply(db))
                    .await
            }
        }
    }
}

impl BlockList {
    pub fn count(&self) -> usize {
        self.listed.len() + self.unlisted
    }

    fn extend(&mut self, blocks: Vec<Height>) {
        self.listed.extend(blocks);
        self.unlisted += self.listed.len().saturating_sub(MAX_LISTED);
        self.listed.truncate(MAX_LISTED);
    }

    /// Forgets those of the listed blocks that are not before `first`.
    fn forget_from(&mut self, first: Height) {
        self.listed.retain(|block| *block < first);
    }
}

impl fmt::Display for BlockList {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let listed: Vec<_> = self.listed.iter().map(Height::to_string).collect();
        let more = if self.unlisted > 0 { ", …" } else { "" };
        write!(f, "{}{more}", listed.join(", "))
    }
}
