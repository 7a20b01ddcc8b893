//! Runs projections, lookups and sinks over the stored rows, and collects nothing: for `rebuild`, and after a repair.

use std::collections::BTreeSet;
use std::sync::Arc;

use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use super::{Context, checkpoint_of, print};
use crate::cursor::{Claim, Consumer, ConsumerContext, CursorSpec, PrunedRows};
use crate::db::Database;
use crate::db::checkpoints::{Checkpoint, Pruned};
use crate::db::entity_tables::shadow;
use crate::engine::{RowsFromNodes, StateOnDemand};
use crate::height::Height;
use crate::logging::terminal;
use crate::progress::{RunProgress, watchdog};
use crate::replica::{Lease, Replica, jobs_of_others};
use crate::{DbConnection, Error};

/// `rebuild`: has the consumers called `names` start afresh.
pub(super) async fn rebuild(context: &Context, names: &[String]) -> Result<(), Error> {
    let mut consumers = context.registry.select_consumers(names)?;
    let checkpoints = context.prepare().await?;
    // The name of a sink stands for all its tables, of which `--events` may have left some out.
    let has_no_table = |consumer: &Arc<dyn Consumer>| {
        let cursor = consumer.cursor();
        cursor.owner.is_sink()
            && cursor.input_names().any(|input| checkpoint_of(&checkpoints, input).is_err())
    };
    if !consumers.iter().all(has_no_table) {
        consumers.retain(|consumer| !has_no_table(consumer));
    }
    let mut chain_id = String::new();
    for cursor in consumers.iter().map(|consumer| consumer.cursor()) {
        // A sink of an entity reads no collected table.
        let writers = cursor.writers.iter().filter(|_| cursor.tables.is_empty());
        for input in cursor.table_names().chain(writers.map(String::as_str)) {
            chain_id.clone_from(&checkpoint_of(&checkpoints, input)?.chain_id);
        }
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
                tip: None,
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
    let (sinks, writers) = workers.into_iter().partition(|it| it.cursor().owner.is_sink());
    run(context, &context.database, writers, None).await?;
    deliver(context, sinks).await.map(drop)
}

/// Runs those of `sinks` that no indexer is running, since one process at a time may deliver. It returns their names.
pub(super) async fn deliver(
    context: &Context,
    sinks: Vec<Arc<dyn Consumer>>,
) -> Result<Vec<String>, Error> {
    if sinks.is_empty() {
        return Ok(Vec::new());
    }
    let running = jobs_of_others(&context.database).await?;
    let mut database = context.database.clone();
    let replica = Replica::join_at_once(&mut database).await?;
    let mut ours = Vec::new();
    for sink in sinks {
        let name = &sink.cursor().name;
        match (running.contains(name), &replica) {
            (true, _) => print(format_args!(
                "{name}: an indexer is running it, so the delivery is left to that one"
            )),
            (false, None) => print(format_args!(
                "{name}: an indexer without this sink has the SQLite file, so the delivery waits for one that has it"
            )),
            (false, Some(_)) => ours.push(sink),
        }
    }
    let names = ours.iter().map(|sink| sink.cursor().name.clone()).collect();
    run(context, &database, ours, replica).await?;
    Ok(names)
}

/// Fails unless a node has the pruned rows that the projections among `consumers` were built from.
async fn require_pruned_rows(
    context: &Context,
    consumers: &[Arc<dyn Consumer>],
    checkpoints: &[Checkpoint],
) -> Result<(), Error> {
    let cursors = consumers.iter().map(|consumer| consumer.cursor());
    let projections = cursors.filter(|cursor| cursor.owner.is_projection());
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
    let mut affected = context.registry.writers();
    let reads_one = |cursor: &CursorSpec| cursor.table_names().any(|table| tables.contains(&table));
    let lookups = context.registry.lookups.iter().filter(|lookup| reads_one(&lookup.cursor));
    let changed = Vec::from_iter(tables.iter().copied().chain(lookups.map(|lookup| lookup.name())));
    affected.retain(|writer| writer.cursor().input_names().any(|input| changed.contains(&input)));
    run(context, &context.database, affected, None).await
}

/// With a `replica`, each of `consumers` needs its lease. Without one, it works beside any indexer.
async fn run(
    context: &Context,
    database: &Database,
    consumers: Vec<Arc<dyn Consumer>>,
    mut replica: Option<Replica>,
) -> Result<(), Error> {
    if consumers.is_empty() {
        return Ok(());
    }
    let checkpoints = database.read(|db| Ok(Checkpoint::all(db)?)).await?;
    let run_progress = Arc::new(RunProgress::default());
    let collectors = checkpoints.iter().filter(|stored| stored.is_collector());
    run_progress
        .end_at(collectors.map(|stored| stored.block_height).max().unwrap_or(Height::GENESIS));

    // Nothing is collected here, so nothing wakes a consumer, and each ends once it has caught up.
    let collection_ended = CancellationToken::new();
    collection_ended.cancel();
    let (checkpoints_sender, checkpoints) = watch::channel(Arc::default());
    let shared = ConsumerContext {
        database,
        run_progress: &run_progress,
        commits: &Arc::default(),
        checkpoints,
        collection_ended,
        skips_possible_losses: context.settings.collection.skips_possible_losses,
        pruned_rows: Arc::new(rows_from_nodes(context)),
        chain_state: Arc::new(StateOnDemand::new(rows_from_nodes(context))),
        allows_loss: context.settings.database.allows_loss,
        cache_bytes: context.settings.database.cache_bytes,
    };
    let tasks = shared.spawn_all(consumers, |cursor| match &mut replica {
        Some(replica) => replica.lease(&cursor.name, &cursor.owner),
        None => Lease::unshared(),
    });
    let heartbeat = async {
        match &replica {
            Some(replica) => replica.run_heartbeat(&run_progress, checkpoints_sender).await,
            None => std::future::pending().await,
        }
    };
    let display = terminal::show(&run_progress);
    tokio::select! {
        () = tasks.wait() => {}
        () = watchdog::watch(Arc::clone(&run_progress), database.with_brief_lock_wait()) => {}
        never = heartbeat => match never {},
    }
    if let Some(replica) = replica {
        replica.leave().await;
    }
    display.stop().await;
    run_progress.log_totals();
    Error::all(tasks.into_failures())
}
