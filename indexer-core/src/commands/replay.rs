//! `replay`: another try for the events in `ingestion_errors`.

use std::sync::Arc;

use diesel::QueryResult;
use supra_indexer_model::subject::Subject;

use super::repair::Repair;
use super::{Context, catch_up, checkpoint_of, print, resend};
use crate::collector_spec::CollectorSpec;
use crate::db::checkpoints::{Checkpoint, Revision};
use crate::db::ingestion_errors::{self, ErrorFilter, IngestionError};
use crate::db::table::NO_BLOCKS;
use crate::db::{Access, Failure};
use crate::height::{ChainPosition, Height};
use crate::item::possible_loss;
use crate::{DbConnection, Error, StoreError};

const ERRORS_PER_TRANSACTION: i64 = 200;

/// Reads a page of one collector's records, from a position up to a block.
type ReadErrors =
    fn(&mut DbConnection<'_>, &str, ChainPosition, Height, i64) -> QueryResult<Vec<IngestionError>>;

pub(super) async fn run(context: &Context, names: &[String]) -> Result<(), Error> {
    let collectors = select_collectors(context, names).await?;
    let checkpoints = context.prepare().await?;
    let filter = ErrorFilter::blocking(context.settings.collection.skips_possible_losses);
    let mut failures = Vec::new();
    let mut has_errors = false;
    for collector in &collectors {
        let Ok(stored) = checkpoint_of(&checkpoints, collector.name) else { continue };
        let replay = Replay { context, collector, filter, last_block: stored.block_height };
        let replayable = replay.count_errors(stored.block_height).await?;
        let all = replay.count_errors(Height::MAX).await?;
        has_errors |= all > 0;
        if all > replayable {
            print(format_args!(
                "{}: {} errors lie past its checkpoint, and the next start reads those blocks again",
                collector.name,
                all - replayable
            ));
        }
        if collector.subscription.subject() == Subject::Call
            && let mended @ 1.. =
                replay.decode_stored_events(ingestion_errors::failed_calls).await?
        {
            has_errors = true;
            print(format_args!("{}: {mended} failed calls now have their row", collector.name));
        }
        if replayable > 0 {
            failures.extend(replay.run(replayable).await?);
        }
    }
    let resent = resend::run(context, names).await;
    if !has_errors && matches!(resent, Ok(false)) {
        print("There is nothing to replay.");
    }
    // This is needed even without errors, since an earlier replay may have been killed at this point.
    let tables: Vec<_> = collectors.iter().map(|collector| collector.name).collect();
    let caught_up = catch_up::projections_of(context, &tables).await;
    Error::all(failures.into_iter().chain(resent.err())).and(caught_up)
}

/// The collectors among `names`, which may also have those of sinks. Without any name, all are meant.
async fn select_collectors(
    context: &Context,
    names: &[String],
) -> Result<Vec<Arc<CollectorSpec>>, Error> {
    let stored = context.database.read(|db| Ok(Checkpoint::all(db)?)).await?;
    let is_only_of_sinks = |name: &String| {
        context.registry.select(std::slice::from_ref(name), "replay").is_err()
            && stored.iter().any(|sink| resend::is_name_of(name, sink))
    };
    let tables = Vec::from_iter(names.iter().filter(|name| !is_only_of_sinks(name)).cloned());
    if tables.is_empty() && !names.is_empty() {
        return Ok(Vec::new());
    }
    context.registry.select(&tables, "replay")
}

/// The replay of one collector's errors.
struct Replay<'a> {
    context: &'a Context,
    collector: &'a Arc<CollectorSpec>,
    filter: ErrorFilter,
    /// Its checkpoint when the replay began.
    last_block: Height,
}

impl Replay<'_> {
    /// Tries its `count` errors again. If some are left, it returns what to say of them.
    async fn run(&self, count: i64) -> Result<Option<Error>, Error> {
        let Self { context, collector, filter, last_block } = *self;
        let name = collector.name;
        // A hand-written store takes only whole blocks, and only the node has the rest of each.
        if collector.table.is_some() {
            self.decode_stored_events(|db, name, first, last, limit| {
                ingestion_errors::unresolved(db, name, ErrorFilter::All, first, last, limit)
            })
            .await?;
        }
        self.fetch_blocks_again().await?;

        let left = self.count_errors(last_block).await?;
        print(format_args!(
            "{name}: {} of {count} events now have their row",
            (count - left).max(0)
        ));
        let start = ChainPosition::start_of(Height::GENESIS);
        let find_first = move |db: &mut DbConnection<'_>| {
            Ok(ingestion_errors::unresolved(db, name, filter, start, last_block, 1)?)
        };
        let first = context.database.read(find_first).await?.pop();
        Ok(first.map(|first| still_failing(left, &first)))
    }

    async fn count_errors(&self, last_block: Height) -> Result<i64, Error> {
        let Self { context, collector, filter, .. } = *self;
        let name = collector.name;
        context
            .database
            .read(move |db| Ok(ingestion_errors::count_unresolved(db, name, filter, last_block)?))
            .await
    }

    /// Decodes each event that `read` gives from the raw form that its record has. Returns how many got a row.
    async fn decode_stored_events(&self, read: ReadErrors) -> Result<usize, Error> {
        let mut mended = 0;
        let mut next = Some(ChainPosition::start_of(Height::GENESIS));
        while let Some(first) = next {
            let collector = Arc::clone(self.collector);
            let replay = move |db: &mut DbConnection<'_>| replay_some(db, &collector, read, first);
            let replayed =
                self.context.database.transaction_with_retry(self.collector.name, replay).await?;
            mended += replayed.mended;
            next = replayed.next;
        }
        Ok(mended)
    }

    /// Reads each block again that has an error which its raw form cannot mend.
    async fn fetch_blocks_again(&self) -> Result<(), Error> {
        let Self { context, collector, filter, .. } = *self;
        let name = collector.name;
        let only_gaps = collector.table.is_some();
        let find_blocks = move |db: &mut DbConnection<'_>| {
            let stored = checkpoint_of(&Checkpoint::all(db)?, name)?.clone();
            let heights = ingestion_errors::unresolved_blocks(
                db,
                name,
                filter,
                stored.block_height,
                only_gaps,
            )?;
            Ok((stored, heights))
        };
        let (stored, heights) = context.database.read(find_blocks).await?;
        let blocks: Vec<_> = heights.into_iter().map(|height| height..=height).collect();
        let repair = Repair { context, collector, stored: &stored, access: Access::Write };
        match repair.run(&blocks).await {
            Ok(_) => Ok(()),
            Err(error) => {
                Err(error.within(format_args!("`{name}` is replayed by fetching its blocks again")))
            }
        }
    }
}

fn still_failing(count: i64, first: &IngestionError) -> Error {
    let IngestionError { collector, block_height, event_index, reason, .. } = first;
    let help = if possible_loss::ALL.contains(&reason.as_str()) {
        "replay with a node that has all of the transaction; or pass `--skip-possible-losses`, to go \
         on without what may be missing"
    } else {
        "remove the cause and replay again; or set its `resolved`, to go on without it"
    };
    let problem = format!(
        "`{collector}` still has {count} in `ingestion_errors`; the first is event {event_index} of block {block_height}: {}",
        crate::error::printable_reason(reason)
    );
    Error::decode(problem, help)
}

/// What one transaction of a replay has done.
#[derive(Default)]
struct Replayed {
    mended: usize,
    /// The position to go on from.
    next: Option<ChainPosition>,
}

/// Tries some errors from the position `first` on.
fn replay_some(
    connection: &mut DbConnection<'_>,
    collector: &CollectorSpec,
    read: ReadErrors,
    first: ChainPosition,
) -> Result<Replayed, Failure> {
    let Some(revision) = Revision::begin(connection, collector.name)? else {
        return Ok(Replayed::default());
    };
    // Errors past the checkpoint are in blocks that the collector will read again.
    let last = revision.collector().block_height;
    let errors = read(connection, collector.name, first, last, ERRORS_PER_TRANSACTION)?;
    let mut mended_blocks = Vec::new();
    for error in &errors {
        match connection.savepoint(|connection| store(connection, collector, error)) {
            Ok(()) => {
                error.mark_resolved(connection)?;
                mended_blocks.push(error.block_height);
            }
            // Its reason is what marks a failed call for the next replay.
            Err(reason) if reason.is_rejection() && error.resolved => {}
            Err(reason) if reason.is_rejection() => {
                error.set_reason(connection, &reason.to_string())?
            }
            Err(transient) => return Err(transient.into()),
        }
    }
    if let Some((&lowest, &highest)) = mended_blocks.first().zip(mended_blocks.last()) {
        revision.finish(connection, lowest..=highest)?;
    }
    let after = |last: &IngestionError| ChainPosition {
        event_index: last.event_index.saturating_add(1),
        ..last.position()
    };
    Ok(Replayed { mended: mended_blocks.len(), next: errors.last().map(after) })
}

/// Adds the row of the event that `error` records to those that its block has.
fn store(
    connection: &mut DbConnection<'_>,
    collector: &CollectorSpec,
    error: &IngestionError,
) -> Result<(), StoreError> {
    let item = error.item().map_err(StoreError::rejection)?;
    let mut rows = collector.new_rows();
    rows.push(&item).map_err(StoreError::rejection)?;
    rows.store(connection, NO_BLOCKS, 0..1)
}
