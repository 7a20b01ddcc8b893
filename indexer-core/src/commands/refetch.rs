//! `refetch`: reads indexed blocks again, and replaces those that differ.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::sync::{Arc, Mutex, PoisonError};

use tokio::task::JoinSet;

use super::{catch_up_readers, checkpoint_of, prepare, print};
use crate::chains::with_engine;
use crate::config::{Refetch, Settings};
use crate::db::checkpoints::Checkpoint;
use crate::db::revision::Revision;
use crate::db::{Database, Failure, TableSpec, ingestion_errors};
use crate::engine::decoded::Decoded;
use crate::engine::failure_run::FailureRun;
use crate::engine::feed::Feed;
use crate::engine::source::{Batch, Source};
use crate::engine::{Engine, Registration, check_chain};
use crate::program::Program;
use crate::progress::{Progress, report_regularly};
use crate::{DbConnection, Error};

/// How many of the blocks that differ are named.
const MAX_LISTED: usize = 20;

pub(super) async fn run(
    program: &Program,
    mut settings: Settings,
    database: &Database,
    request: Refetch,
) -> Result<(), Error> {
    let Refetch { table, from, to, check } = request;
    let collector = match &*program.select(&[table], "refetch")? {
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
    if check && collector.table.is_none() {
        let problem = format!("`{name}` has a hand-written store, whose rows cannot be compared");
        return Err(Error::usage(problem, "leave out `--check` to write them all again"));
    }
    settings.migrates &= !check;
    let checkpoints = prepare(database, program.schema(&settings)).await?;
    let stored = checkpoint_of(&checkpoints, name)?.clone();
    let blocks = range(&stored, from, to)?;

    let mut repair = Repair::new(database, &collector, stored, check);
    repair.run(program, settings, std::slice::from_ref(&blocks)).await?;
    let (span, count) =
        (format!("blocks {} to {}", blocks.start(), blocks.end()), repair.differing);
    let more = if count > repair.listed.len() { ", …" } else { "" };
    let listed: Vec<_> = repair.listed.iter().map(i64::to_string).collect();
    let listed = listed.join(", ") + more;
    match (count, check) {
        (0, _) => print(format_args!("{name}: {span} are as the node has them")),
        (_, false) => print(format_args!("{name}: replaced {count} of {span}: {listed}")),
        (_, true) => {
            let problem = format!("`{name}` differs from the node in {count} of {span}: {listed}");
            return Err(Error::new(problem, "run this without `--check` to replace them"));
        }
    }
    if check { Ok(()) } else { catch_up_readers(program, database, &[name]).await }
}

/// Writes each block again in which `collector` has an unresolved error.
pub(super) async fn blocks_with_errors(
    program: &Program,
    settings: Settings,
    database: &Database,
    collector: &Arc<Registration>,
) -> Result<(), Error> {
    let name = collector.name;
    let (stored, heights) = database
        .read(move |db| {
            let stored = checkpoint_of(&Checkpoint::all(db)?, name)?.clone();
            let heights = ingestion_errors::unresolved_blocks(db, name, stored.block_height)?;
            Ok((stored, heights))
        })
        .await?;
    let blocks: Vec<_> = heights.into_iter().map(|height| height..=height).collect();
    let outcome =
        Repair::new(database, collector, stored, false).run(program, settings, &blocks).await;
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
    collector: Arc<Registration>,
    stored: Checkpoint,
    only_checks: bool,
    differing: usize,
    listed: Vec<i64>,
}

impl Repair {
    fn new(
        database: &Database,
        collector: &Arc<Registration>,
        stored: Checkpoint,
        only_checks: bool,
    ) -> Self {
        let (database, collector) = (database.clone(), Arc::clone(collector));
        Self { database, collector, stored, only_checks, differing: 0, listed: Vec::new() }
    }

    async fn run(
        &mut self,
        program: &Program,
        settings: Settings,
        ranges: &[RangeInclusive<i64>],
    ) -> Result<(), Error> {
        let alone = Program { collectors: vec![Arc::clone(&self.collector)], ..program.clone() };
        with_engine!(alone, settings, |engine| self.read(engine, ranges).await)
    }

    async fn read<S: Source>(
        &mut self,
        engine: Engine<S>,
        ranges: &[RangeInclusive<i64>],
    ) -> Result<(), Error> {
        let mut services = JoinSet::new();
        let chain_id = engine.connect(&mut services).await?;
        check_chain(std::slice::from_ref(&self.stored), &chain_id)?;
        engine.jobs.iter().try_for_each(|job| job.check_event_type(&self.stored))?;
        Error::all(engine.source.check(&chain_id).await)?;

        let goal = ranges.last().map_or(0, |last| last.end().cast_unsigned());
        let progress = Arc::new(Progress::new(self.collector.name, -1));
        services.spawn(report_regularly(move || goal, vec![Arc::clone(&progress)]));
        for range in ranges {
            let (mut next, last) = range.clone().into_inner();
            let source = Arc::clone(&engine.source);
            let mut feed = Feed::of_history(source, 0, next.cast_unsigned(), last.cast_unsigned());
            let mut failures = FailureRun::default();
            while !feed.is_finished() {
                let batch = feed.next().await?;
                let blocks = next..=batch.through.cast_signed();
                next = blocks.end() + 1;
                let decoded = self.decode(batch, &mut failures, engine.settings.max_undecodable)?;
                progress.record(*blocks.end(), decoded.row_count(), &[]);
                self.apply(decoded, blocks, *range.start()).await?;
            }
        }
        Ok(())
    }

    /// A struct that fits no event must not turn all stored rows into errors.
    fn decode(
        &self,
        batch: Batch,
        failures: &mut FailureRun,
        limit: usize,
    ) -> Result<Decoded, Error> {
        let mut decoded = Decoded::new(&self.collector);
        for event in batch.events {
            let height = event.block_height;
            match decoded.push(event) {
                None => failures.decoded(height),
                Some(last) if failures.failed(height, limit).is_some() => {
                    let help =
                        "correct the struct and run this again, or pass `--max-undecodable 0`";
                    return Err(Error::new(
                        failures.describe(self.collector.event_type, last),
                        help,
                    ));
                }
                Some(_) => {}
            }
        }
        Ok(decoded)
    }

    /// Compares `blocks` and replaces those that differ. All from `from` up to them are done already.
    async fn apply(
        &mut self,
        decoded: Decoded,
        blocks: RangeInclusive<i64>,
        from: i64,
    ) -> Result<(), Error> {
        let (table, stored, only_checks) =
            (self.collector.table, self.stored.clone(), self.only_checks);
        // The first block goes down only once there is no gap between the old rows and the new.
        let extends = from < stored.first_block && blocks.contains(&(stored.first_block - 1));
        let decoded = Arc::new(Mutex::new(decoded));
        let work = move |connection: &mut DbConnection<'_>| {
            let decoded = &mut *decoded.lock().unwrap_or_else(PoisonError::into_inner);
            let verdicts = match table {
                Some(table) => compare(connection, table, decoded, blocks.clone())?,
                None => BTreeMap::from([(*blocks.start(), true), (*blocks.end(), true)]),
            };
            let verdicts: Vec<_> = verdicts.into_iter().collect();
            let runs = verdicts.chunk_by(|a, b| a.1 == b.1).filter(|run| run[0].1);
            let runs: Vec<_> = runs.map(|run| run[0].0..=run[run.len() - 1].0).collect();
            if !only_checks && (extends || !runs.is_empty()) {
                replace(connection, &stored, decoded, &runs, extends.then_some(from))?;
            }
            Ok(Vec::from_iter(
                verdicts.into_iter().filter_map(|(height, differs)| differs.then_some(height)),
            ))
        };
        let differing = self.database.insist(self.collector.name, work).await?;
        self.differing += differing.len();
        self.listed.extend(differing.into_iter().take(MAX_LISTED - self.listed.len()));
        Ok(())
    }
}

/// Each block that holds an event here or on the node, and whether the two differ.
fn compare(
    connection: &mut DbConnection<'_>,
    table: &TableSpec,
    decoded: &Decoded,
    blocks: RangeInclusive<i64>,
) -> Result<BTreeMap<i64, bool>, Failure> {
    let (first, last) = blocks.clone().into_inner();
    let rows = table.load(connection, blocks)?;
    let mut rows: BTreeMap<_, _> = rows.into_iter().map(|row| (row.key(), row)).collect();
    let errors = ingestion_errors::unresolved(connection, table.name, (first, 0), last, i64::MAX)?;
    let mut errors: BTreeMap<_, _> = errors.into_iter().map(|error| (error.key(), error)).collect();

    let mut verdicts = BTreeMap::new();
    let mut note = |height, is_same: bool| *verdicts.entry(height).or_insert(false) |= !is_same;
    for (event, row) in decoded.rows() {
        let key = (event.block_height.cast_signed(), event.event_index.cast_signed());
        let mut cells = Vec::new();
        row.inspect(|row| row.push_cells(&mut cells));
        note(key.0, rows.remove(&key).is_some_and(|stored| stored.holds(&cells)));
    }
    for error in decoded.errors() {
        let stored = errors.remove(&error.key());
        note(error.block_height, stored.is_some_and(|stored| stored.tx_hash == error.tx_hash));
    }
    rows.keys().chain(errors.keys()).for_each(|(height, _)| note(*height, false));
    Ok(verdicts)
}

fn replace(
    connection: &mut DbConnection<'_>,
    began_with: &Checkpoint,
    decoded: &mut Decoded,
    runs: &[RangeInclusive<i64>],
    new_first_block: Option<i64>,
) -> Result<(), Failure> {
    let is_same = |Revision { collector: now, .. }: &Revision| {
        (&now.event_type, &now.fingerprint) == (&began_with.event_type, &began_with.fingerprint)
    };
    let revision = Revision::begin(connection, &began_with.name)?.filter(is_same);
    let mut revision = revision.ok_or_else(|| {
        let problem = format!(
            "a migration or another version of this program has changed `{}`",
            began_with.name
        );
        Error::new(problem, "run this again with the newer version")
    })?;
    for run in runs {
        decoded.write(connection, run.clone())?;
    }
    // Nothing reads the blocks below the first, so a change to them alone concerns nobody.
    let first_block = &mut revision.collector.first_block;
    *first_block = new_first_block.map_or(*first_block, |new| new.min(*first_block));
    let changed = runs.iter().find(|run| run.end() >= first_block).map(|run| *run.start());
    match new_first_block.or(changed) {
        Some(lowest) => Ok(revision.finish(connection, lowest)?),
        None => Ok(()),
    }
}
