//! Runs projections and sinks over the stored rows, with no chain: for `rebuild`, and after a repair.

use std::sync::Arc;

use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use super::{Context, checkpoint_of};
use crate::cursor::{Consumer, ConsumerContext, TableCommits};
use crate::db::checkpoints::Checkpoint;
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
    for consumer in &consumers {
        let cursor = Arc::clone(consumer.cursor());
        let chain_id = chain_id.clone();
        let restart = move |db: &mut DbConnection<'_>| {
            Checkpoint::restart(db, &cursor.name, &cursor.owner, &chain_id)
        };
        context.database.transaction_with_retry(&*consumer.cursor().name, restart).await?;
    }
    run(context, consumers, &checkpoints).await
}

/// Brings the projections that read any of `tables` up to date, in case no indexer is running.
pub(super) async fn projections_of(context: &Context, tables: &[&str]) -> Result<(), Error> {
    let checkpoints = context.database.read(|db| Ok(Checkpoint::all(db)?)).await?;
    let mut affected: Vec<Arc<dyn Consumer>> = Vec::new();
    for projection in &context.registry.projections {
        let reads_one = projection.cursor.table_names().any(|table| tables.contains(&table));
        if reads_one && checkpoints.iter().any(|stored| projection.cursor.owns(stored)) {
            affected.push(projection.clone());
        }
    }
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
        commits: &TableCommits::default(),
        checkpoints: never_changes,
        collection_ended,
        skips_possible_losses: context.settings.collection.skips_possible_losses,
        cache_bytes: context.settings.database.cache_bytes,
    };
    let tasks =
        shared.spawn_all(consumers.into_iter().map(|consumer| (consumer, Lease::unshared())));
    let display = terminal::show(&run_progress);
    tokio::select! {
        () = tasks.wait() => {}
        () = watchdog::watch(Arc::clone(&run_progress), context.database.with_brief_lock_wait()) => {}
    }
    display.stop().await;
    run_progress.log_totals();
    Error::all(tasks.into_failures())
}
