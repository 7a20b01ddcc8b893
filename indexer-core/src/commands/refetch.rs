//! `refetch`: reads indexed blocks again, and replaces those that differ.

use std::ops::RangeInclusive;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::task::JoinSet;

use super::patch::Patch;
use super::{catch_up_readers, checkpoint_of, prepare, print};
use crate::Error;
use crate::collector_spec::CollectorSpec;
use crate::config::{Refetch, Settings};
use crate::db::checkpoints::Checkpoint;
use crate::db::ingestion_errors::{self, Records};
use crate::db::{Access, Database};
use crate::engine::UnconnectedEngine;
use crate::engine::consecutive_failures::ConsecutiveFailures;
use crate::engine::decoded::{Decoded, TrialSize};
use crate::engine::feed::Feed;
use crate::height::Height;
use crate::progress::{Activity, RunProgress, terminal};
use crate::registry::Registry;
use crate::source::Storage;

/// How many of the blocks that differ are named.
const MAX_LISTED: usize = 20;

pub(super) async fn run(
    registry: &Registry,
    mut settings: Settings,
    database: &Database,
    request: Refetch,
) -> Result<(), Error> {
    let Refetch { table, from, to, check } = request;
    let collector = match &*registry.select(&[table], "refetch")? {
        [only] => Arc::clone(only),
        several => {
            let names: Vec<_> = several.iter().map(|collector| collector.name).collect();
            return Err(Error::usage(
                "several tables hold that event",
                format!("name one of {}", names.join(", ")),
            ));
        }
    };
    let name = collector.name;
    if !collector.subscription.is_repeatable() {
        let problem =
            format!("`{name}` handles each checkpoint once, and would count a second time too");
        return Err(Error::usage(problem, "to start it over, give it another `NAME`"));
    }
    if check && collector.table.is_none() {
        let problem = format!("`{name}` has a hand-written store, whose rows cannot be compared");
        return Err(Error::usage(problem, "leave out `--check` to write them all again"));
    }
    settings.migrates &= !check;
    let checkpoints = prepare(database, registry.schema(&settings)).await?;
    let stored = checkpoint_of(&checkpoints, name)?.clone();
    let blocks = range(&stored, from, to)?;

    let mut repair = Repair::new(database, &collector, stored, check);
    repair.run(registry, settings.clone(), std::slice::from_ref(&blocks)).await?;
    let (span, count) =
        (format!("blocks {} to {}", blocks.start(), blocks.end()), repair.differing);
    let more = if count > repair.listed.len() { ", …" } else { "" };
    let listed: Vec<_> = repair.listed.iter().map(i64::to_string).collect();
    let listed = listed.join(", ") + more;
    match (count, check) {
        _ if collector.table.is_none() => print(format_args!("{name}: wrote {span} again")),
        (0, _) => print(format_args!("{name}: {span} are as the node has them")),
        (_, false) => print(format_args!("{name}: replaced {count} of {span}: {listed}")),
        (_, true) => {
            let problem = format!("`{name}` differs from the node in {count} of {span}: {listed}");
            return Err(Error::rows_differ(problem, "run this without `--check` to replace them"));
        }
    }
    let caught_up =
        if check { Ok(()) } else { catch_up_readers(registry, &settings, database, &[name]).await };
    let new_errors = (repair.new_errors > 0).then(|| {
        let problem = format!(
            "{} more events of `{name}` are now in `ingestion_errors`, without a row",
            repair.new_errors
        );
        Error::decode(problem, "see the reasons there, correct the struct, and run `replay`")
    });
    Error::all(new_errors.into_iter().chain(caught_up.err()))
}

/// Reads each block again in which `collector` has an error that its raw form cannot mend.
pub(super) async fn blocks_with_errors(
    registry: &Registry,
    settings: Settings,
    database: &Database,
    collector: &Arc<CollectorSpec>,
) -> Result<(), Error> {
    let (name, has_table) = (collector.name, collector.table.is_some());
    let records = Records::blocking(settings.skips_possible_losses);
    let (stored, heights) = database
        .read(move |db| {
            let stored = checkpoint_of(&Checkpoint::all(db)?, name)?.clone();
            let heights = ingestion_errors::unresolved_blocks(
                db,
                name,
                records,
                stored.block_height,
                has_table,
            )?;
            Ok((stored, heights))
        })
        .await?;
    if heights.is_empty() {
        return Ok(());
    }
    let blocks: Vec<_> = heights.into_iter().map(|height| height..=height).collect();
    let outcome =
        Repair::new(database, collector, stored, false).run(registry, settings, &blocks).await;
    outcome.map_err(|error| {
        error.within(format_args!("`{name}` is replayed by fetching its blocks again"))
    })
}

fn range(
    stored: &Checkpoint,
    from: Option<u64>,
    to: Option<u64>,
) -> Result<RangeInclusive<i64>, Error> {
    let Checkpoint { name, first_block, block_height, .. } = stored;
    let height = |given: u64| i64::try_from(given).unwrap_or(i64::MAX);
    let (from, asked_to) = (from.map_or(*first_block, height), to.map_or(*block_height, height));
    let to = asked_to.min(*block_height);
    let has = match block_height < first_block {
        true => format!("`{name}` has no blocks yet, and begins at {first_block}"),
        false => format!("`{name}` has blocks {first_block} to {block_height}"),
    };
    if from > to {
        let help = "correct `--from` and `--to`; later blocks come from running the indexer";
        return Err(Error::usage(
            format!("{has}, so there is nothing from {from} to {asked_to}"),
            help,
        ));
    }
    if to < first_block - 1 {
        let help = format!("pass `--to {}`, or leave it out", first_block - 1);
        return Err(Error::usage(format!("{has}, so ending at {to} would leave a gap"), help));
    }
    Ok(from..=to)
}

struct Repair {
    database: Database,
    collector: Arc<CollectorSpec>,
    stored: Checkpoint,
    only_checks: bool,
    trial_size: Arc<TrialSize>,
    differing: usize,
    listed: Vec<i64>,
    new_errors: usize,
}

impl Repair {
    fn new(
        database: &Database,
        collector: &Arc<CollectorSpec>,
        stored: Checkpoint,
        only_checks: bool,
    ) -> Self {
        let (database, collector) = (database.clone(), Arc::clone(collector));
        Self {
            database,
            collector,
            stored,
            only_checks,
            trial_size: Arc::default(),
            differing: 0,
            listed: Vec::new(),
            new_errors: 0,
        }
    }

    async fn run(
        &mut self,
        registry: &Registry,
        settings: Settings,
        ranges: &[RangeInclusive<i64>],
    ) -> Result<(), Error> {
        let alone = Registry { collectors: vec![Arc::clone(&self.collector)], ..registry.clone() };
        let mut services = JoinSet::new();
        let engine = UnconnectedEngine::new(alone, settings)?;
        let engine = engine.connect(&mut services, std::slice::from_ref(&self.stored)).await?;
        engine.check_for_repair(&self.stored).await?;

        let access = if self.only_checks { Access::Read } else { Access::Write };
        let storage = Storage { database: self.database.clone(), access };
        let run_progress = Arc::new(RunProgress::default());
        let (progress, from) = (
            run_progress.add(self.collector.name, Vec::new()),
            ranges.first().map_or(0, |first| *first.start()),
        );
        engine.source.nodes().confirm_oldest(Height::from_i64(from)).await;
        progress.resume(from, from - 1);
        progress.set(Activity::Backfilling);
        run_progress.end_at(ranges.last().map_or(0, |last| *last.end()));
        services.spawn(terminal::show(run_progress));
        for range in ranges {
            let (mut next, last) = range.clone().into_inner();
            let source = Arc::clone(&engine.source);
            let mut feed = Feed::of_history(
                source,
                storage.clone(),
                0,
                Height::from_i64(next),
                Height::from_i64(last),
            );
            let mut failures = ConsecutiveFailures::new(
                self.collector.subscription.as_written(),
                engine.settings.max_undecodable,
            );
            while !feed.is_finished() {
                let batch = feed.next().await?;
                let first = batch.replaces_from.map_or(next, Height::to_i64);
                // A block that the source delivers a second time is judged by that time alone.
                self.differing -= self.listed.extract_if(.., |block| *block >= first).count();
                let blocks = first..=batch.through.to_i64();
                next = blocks.end() + 1;
                // A struct that fits no event must not turn all stored rows into errors.
                let mut decoded = Decoded::new(&self.collector, &self.trial_size);
                for item in batch.items {
                    if let Err(wrong) = failures.record(decoded.push(item)) {
                        let help =
                            "correct the struct and run this again, or pass `--max-undecodable 0`";
                        return Err(Error::decode(wrong.problem, help));
                    }
                }
                progress.record(*blocks.end(), decoded.row_count(), &[]);
                let (table, stored, from) =
                    (self.collector.table.clone(), self.stored.clone(), *range.start());
                self.apply(Patch { table, stored, from, blocks, decoded: Mutex::new(decoded) })
                    .await?;
            }
        }
        Ok(())
    }

    async fn apply(&mut self, patch: Patch) -> Result<(), Error> {
        let patch = Arc::new(patch);
        let outcome = match self.only_checks {
            true => self.database.read(move |connection| patch.check(connection)).await?,
            false => {
                self.database
                    .write_with_retry(self.collector.name, move |db| patch.apply(db))
                    .await?
            }
        };
        self.differing += outcome.blocks.len();
        self.listed.extend(outcome.blocks.into_iter().take(MAX_LISTED - self.listed.len()));
        self.new_errors += outcome.new_errors;
        Ok(())
    }
}
