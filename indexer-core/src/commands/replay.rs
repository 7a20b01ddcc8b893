//! `replay`: another try for the events in `ingestion_errors`.

use std::ops::RangeInclusive;
use std::sync::Arc;

use super::{catch_up_readers, checkpoint_of, prepare, print, refetch};
use crate::collector_spec::CollectorSpec;
use crate::config::Settings;
use crate::db::ingestion_errors::{self, IngestionError, Records};
use crate::db::revision::Revision;
use crate::db::{Database, Failure};
use crate::item::possible_loss;
use crate::registry::Registry;
use crate::{DbConnection, Error, StoreError};

const ERRORS_PER_TRANSACTION: i64 = 200;

/// Replaces no block, so that a row is added to those that its block has.
const NO_BLOCKS: RangeInclusive<i64> = RangeInclusive::new(0, -1);

pub(super) async fn run(
    registry: &Registry,
    settings: Settings,
    database: &Database,
    tables: &[String],
) -> Result<(), Error> {
    let collectors = registry.select(tables, "replay")?;
    let checkpoints = prepare(database, registry.schema(&settings)).await?;
    let mut failures = Vec::new();
    let mut has_work = false;
    let records = Records::blocking(settings.skips_possible_losses);
    for collector in &collectors {
        let name = collector.name;
        let Ok(stored) = checkpoint_of(&checkpoints, name) else { continue };
        let last = stored.block_height;
        let count = |last| {
            database
                .read(move |db| Ok(ingestion_errors::count_unresolved(db, name, records, last)?))
        };
        let (all, later) = (count(last).await?, count(i64::MAX).await?);
        has_work |= later > 0;
        if later > all {
            print(format_args!(
                "{name}: {} errors lie past its checkpoint, and the next start reads those blocks again",
                later - all
            ));
        }
        if all == 0 {
            continue;
        }
        // A hand-written store takes only whole blocks, and only the node has the rest of each.
        if collector.table.is_some() {
            from_raw_form(database, collector).await?;
        }
        refetch::blocks_with_errors(registry, settings.clone(), database, collector).await?;
        let left = count(last).await?;
        print(format_args!("{name}: {} of {all} events now have their row", (all - left).max(0)));
        let first = database
            .read(move |db| Ok(ingestion_errors::unresolved(db, name, records, (0, 0), last, 1)?));
        failures.extend(first.await?.pop().map(|first| still_failing(left, &first)));
    }
    if !has_work {
        print("There is nothing to replay.");
    }
    // Even then, since an earlier replay may have been killed at this point.
    let names: Vec<_> = collectors.iter().map(|collector| collector.name).collect();
    let caught_up = catch_up_readers(registry, &settings, database, &names).await;
    Error::all(failures).and(caught_up)
}

fn still_failing(count: i64, first: &IngestionError) -> Error {
    let IngestionError { collector, block_height, event_index, reason, .. } = first;
    let help = if possible_loss::ALL.contains(&reason.as_str()) {
        "replay with a node that has all of the transaction; or pass `--skip-possible-losses`, to go \
         on without what may be missing"
    } else {
        "remove the cause and replay again; or set its `resolved`, to go on without it"
    };
    Error::decode(
        format!(
            "`{collector}` still has {count} in `ingestion_errors`; the first is event {event_index} of block {block_height}: {}",
            ingestion_errors::fit(reason)
        ),
        help,
    )
}

async fn from_raw_form(database: &Database, collector: &Arc<CollectorSpec>) -> Result<(), Error> {
    let mut next = Some((0, 0));
    while let Some(first) = next {
        let own = Arc::clone(collector);
        next = database
            .write_with_retry(collector.name, move |db| replay_some(db, &own, first))
            .await?;
    }
    Ok(())
}

/// Tries some errors from the key `first` on. Returns the key to go on from.
fn replay_some(
    connection: &mut DbConnection<'_>,
    collector: &CollectorSpec,
    first: (i64, i64),
) -> Result<Option<(i64, i64)>, Failure> {
    let Some(revision) = Revision::begin(connection, collector.name)? else { return Ok(None) };
    // Errors past the checkpoint are in blocks that the collector will read again.
    let last = revision.collector.block_height;
    let errors = ingestion_errors::unresolved(
        connection,
        collector.name,
        Records::All,
        first,
        last,
        ERRORS_PER_TRANSACTION,
    )?;
    let mut lowest = None;
    for error in &errors {
        let failure = match connection.savepoint(|connection| store(connection, collector, error)) {
            Ok(()) => None,
            Err(reason) if reason.is_rejection() => Some(reason.to_string()),
            Err(passing) => return Err(passing.into()),
        };
        error.settle(connection, failure.as_deref())?;
        lowest = lowest.or(failure.is_none().then_some(error.block_height));
    }
    if let Some(lowest) = lowest {
        revision.finish(connection, lowest)?;
    }
    Ok(errors.last().map(|last| (last.block_height, last.event_index.saturating_add(1))))
}

fn store(
    connection: &mut DbConnection<'_>,
    collector: &CollectorSpec,
    error: &IngestionError,
) -> Result<(), StoreError> {
    let mut rows = collector.new_rows();
    error.item().and_then(|item| rows.push(&item)).map_err(StoreError::rejection)?;
    rows.store(connection, NO_BLOCKS, 0..1)
}
