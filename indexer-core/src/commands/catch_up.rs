//! Runs projections, lookups and sinks over the stored rows, and collects nothing: for `rebuild`, and after a repair.

use std::collections::BTreeSet;
use std::sync::Arc;

use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use super::{Context, checkpoint_of};
use crate::cursor::{Claim, Consumer, ConsumerContext, CursorSpec, PrunedRows};
use crate::db::checkpoints::{Checkpoint, Pruned};
use crate::db::entity_tables::shadow;
use crate::engine::{RowsFromNodes, StateOnDemand};
use crate::height::Height;
use crate::logging::terminal;
use crate::progress::{RunProgress, watchdog};
use crate::replica::Lease;
use crate::{DbConnection, Error};

/// `rebuild`: has the consumers called `names` start afresh.
pub(super) async fn rebuild(context: &Context, names: &[String]) -> Result<(), Error> {
    let consumers = context.registry.select_consumers(names)?;
    let checkpoints = context.prepare().await?;
    let mut chain_id = String::new();
    for table in consumers.iter().flat_map(|consumer| consumer.cursor().table_names()) {
        chain_id.clone_from(&checkpoint_of(&checkpoints, table)?.chain_id);
    }
    let allows_loss = context.settings.database.allows_loss;
    if !allows_loss {
        require_pruned_rows(context, &consumers, &checkpoints).await?;
    }
    let mut workers = Vec::new();
    for consumer in consumers {
        let name = consumer.cursor().name.clone();
        let chain_id = chain_id.clone();
        let schema = context.registry.schema(&context.settings.database);
        let claim = move |db: &mut DbConnection<'_>| {
            let claim = Claim {
                chain_id: &chain_id,
                schema: &schema,
                starts_afresh: true,
                allows_loss,
                oldest_at_nodes: Height::GENESIS,
            };
            consumer.claim(db, claim)?;
            shadow::drop_unused(db)?;
            // The live tables are left to the indexer, whatever holds them up.
            let all = Checkpoint::all(db)?;
            let has_checkpoint =
                |worker: &Arc<dyn Consumer>| all.iter().any(|stored| worker.cursor().owns(stored));
            Ok(consumer.rebuilder().filter(has_checkpoint).unwrap_or_else(|| Arc::clone(&consumer)))
        };
        workers.push(context.database.transaction_with_retry(&*name, claim).await?);
    }
    run(context, workers, &checkpoints).await
}

/// Fails unless a node has the pruned rows that the projections among `consumers` were built from.
async fn require_pruned_rows(
    context: &Context,
    consumers: &[Arc<dyn Consumer>],
    checkpoints: &[Checkpoint],
) -> Result<(), Error> {
    let cursors = consumers.iter().map(|consumer| consumer.cursor());
    let projections = cursors.filter(|cursor| cursor.owner.row_counts().is_some());
    for table in BTreeSet::from_iter(projections.flat_map(|cursor| cursor.table_names())) {
        if let Some(Pruned { through, .. }) = Pruned::among(checkpoints, table) {
            let first = checkpoint_of(checkpoints, table)?.first_block;
            rows_from_nodes(context).open(table, first..=through).await?;
        }
    }
    Ok(())
}

fn rows_from_nodes(Context { registry, settings, database }: &Context) -> RowsFromNodes {
    RowsFromNodes {
        collectors: registry.collectors.clone(),
        settings: settings.clone(),
        database: database.clone(),
    }
}

/// Brings the lookups and projections that read any of `tables` up to date, in case no indexer is running.
pub(super) async fn projections_of(context: &Context, tables: &[&str]) -> Result<(), Error> {
    let checkpoints = context.database.read(|db| Ok(Checkpoint::all(db)?)).await?;
    let mut affected = context.registry.writers();
    let reads_one = |cursor: &CursorSpec| cursor.table_names().any(|table| tables.contains(&table));
    let lookups = context.registry.lookups.iter().filter(|lookup| reads_one(&lookup.cursor));
    let changed = Vec::from_iter(tables.iter().copied().chain(lookups.map(|lookup| lookup.name())));
    affected.retain(|writer| writer.cursor().input_names().any(|input| changed.contains(&input)));
    run(context, affected, &checkpoints).await
}

async fn run(
    context: &Context,
    consumers: Vec<Arc<dyn Consumer>>,
    checkpoints: &[Checkpoint],
) -> Result<(), Error> {
    let run_progress = Arc::new(RunProgress::default());
    let collectors = checkpoints.iter().filter(|stored| stored.is_collector());
    run_progress
        .end_at(collectors.map(|stored| stored.block_height).max().unwrap_or(Height::GENESIS));

    // Nothing is collected here, so nothing wakes a consumer, and each ends once it has caught up.
    let collection_ended = CancellationToken::new();
    collection_ended.cancel();
    let (_, never_changes) = watch::channel(Arc::default());
    let shared = ConsumerContext {
        database: &context.database,
        run_progress: &run_progress,
        commits: &Arc::default(),
        checkpoints: never_changes,
        collection_ended,
        skips_possible_losses: context.settings.collection.skips_possible_losses,
        pruned_rows: Arc::new(rows_from_nodes(context)),
        chain_state: Arc::new(StateOnDemand::new(rows_from_nodes(context))),
        allows_loss: context.settings.database.allows_loss,
        cache_bytes: context.settings.database.cache_bytes,
    };
    let tasks = shared.spawn_all(consumers, |_| Lease::unshared());
    let display = terminal::show(&run_progress);
    tokio::select! {
        () = tasks.wait() => {}
        () = watchdog::watch(Arc::clone(&run_progress), context.database.with_brief_lock_wait()) => {}
    }
    display.stop().await;
    run_progress.log_totals();
    Error::all(tasks.into_failures())
}
