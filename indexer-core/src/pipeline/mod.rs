//! One chain into one database: the workers of a run, and the order in which they stop.
//!
//! A pipeline has no global state, and knows nothing of signals, sockets or the terminal.

mod asked_blocks;
mod first_block;
mod prepare;
mod start;

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use start::Started;

use crate::Error;
use crate::config::Settings;
use crate::cursor::{ConsumerContext, TableCommits};
use crate::db::{Database, Location};
use crate::engine::{CollectorContext, RowsFromNodes};
use crate::progress::{RunProgress, watchdog};
use crate::registry::Registry;
use crate::replica::Replica;
use crate::retention::{Retention, Rule};
use crate::tasks::TaskGroup;

/// At the end of a run, a transaction that takes longer is ended.
const LAST_COMMIT_TIME: Duration = Duration::from_secs(1);

pub(crate) struct Pipeline {
    pub registry: Registry,
    pub settings: Settings,
    pub location: Location,
    pub run_progress: Arc<RunProgress>,
}

impl Pipeline {
    /// Returns once the last block is stored and consumed, or `stop` is cancelled.
    pub async fn run(mut self, stop: &CancellationToken) -> Result<(), Error> {
        self.registry.warn_of_unregistered();
        let rules = Rule::resolve_all(&self.settings.database.keep, &self.registry)?;
        let own_first_blocks = self.own_first_blocks()?;
        self.registry = self.registry.narrow(&self.settings.collection.events)?;
        let started = tokio::select! {
            biased;
            started = self.start(own_first_blocks) => started?,
            () = stop.cancelled() => return Ok(()),
        };
        self.run_workers(started, rules, stop).await
    }

    /// The workers run until all have ended, `stop` is cancelled, or a newer version has taken the
    /// database. One that fails ends no other. The consumers end by themselves only after the
    /// collectors, once they have read all that those stored, and a last pruning follows them. Then, in this order:
    ///
    /// 1. Every task is stopped, so that no new transaction or request begins.
    /// 2. The transactions that are under way commit, or are ended after [`LAST_COMMIT_TIME`].
    ///    Meanwhile the nodes are asked for the hash of the newest indexed block.
    /// 3. That hash, and the empty blocks since the last commit, are stored.
    /// 4. The leases are given up, which steps 2 and 3 have needed.
    /// 5. The indexes that are still deferred are built.
    async fn run_workers(
        &self,
        started: Started,
        keep_rules: Vec<Rule>,
        stop: &CancellationToken,
    ) -> Result<(), Error> {
        let Started {
            engine,
            database,
            mut replica,
            collectors,
            added_versions,
            consumers,
            last_block,
        } = started;
        let Self { registry, settings, run_progress, .. } = self;
        let commits = Arc::new(TableCommits::default());
        let (checkpoints_sender, checkpoints) = watch::channel(Arc::default());
        let collection_ended = CancellationToken::new();
        run_progress.end_at(last_block);

        let context = CollectorContext {
            database: &database,
            run_progress,
            commits: &commits,
            checkpoints: checkpoints.clone(),
            has_consumer_of_several_tables: consumers
                .iter()
                .any(|consumer| consumer.cursor().input_names().count() > 1),
            may_defer_indexes: self.may_defer_indexes(),
            last_block,
            settings,
        };
        let nodes = Arc::clone(engine.nodes());
        let chain_state = Arc::new(engine.source.state_routes());
        let retention = Retention {
            database: database.with_brief_lock_wait(),
            source: Arc::clone(&engine.source),
            checkpoints: checkpoints.clone(),
            workers_ended: CancellationToken::new(),
        };
        let collection = engine.collect(context, collectors, added_versions, &mut replica);

        let context = ConsumerContext {
            database: &database,
            run_progress,
            commits: &commits,
            checkpoints,
            collection_ended: collection_ended.clone(),
            skips_possible_losses: settings.collection.skips_possible_losses,
            pruned_rows: Arc::new(RowsFromNodes {
                collectors: registry.collectors.clone(),
                settings: settings.clone(),
                database: database.clone(),
            }),
            chain_state,
            allows_loss: settings.database.allows_loss,
            cache_bytes: settings.database.cache_bytes,
        };
        let consumers =
            context.spawn_all(consumers, |cursor| replica.lease(&cursor.name, &cursor.owner));

        let pruning = TaskGroup::new();
        for rule in keep_rules {
            pruning.spawn(retention.clone().run(rule));
        }

        run_progress.end_start();
        let watchdog = TaskGroup::new();
        watchdog.spawn(watchdog::watch(Arc::clone(run_progress), replica.database().clone()));

        let all_workers_ended = async {
            collection.wait().await;
            collection_ended.cancel();
            consumers.wait().await;
            retention.workers_ended.cancel();
            pruning.wait().await;
        };
        let schema = registry.schema(&settings.database);
        let superseded = tokio::select! {
            () = all_workers_ended => None,
            () = stop.cancelled() => None,
            error = schema.wait_until_superseded(&database) => Some(error),
            never = replica.run_heartbeat(run_progress, checkpoints_sender) => match never {},
        };

        tokio::join!(collection.stop(), consumers.stop(), pruning.stop(), watchdog.stop());
        tokio::join!(end_transactions(&database, &replica), nodes.renew_reference_block());
        collection.flush().await;
        replica.leave().await;
        collection.build_deferred_indexes().await;

        let failures = collection.into_failures().into_iter().chain(consumers.into_failures());
        Error::all(failures.chain(superseded))
    }

    /// A hand-written projection runs SQL of its own for each event, which may depend on any index.
    fn may_defer_indexes(&self) -> bool {
        let database = &self.settings.database;
        let mut projections = self.registry.projections.iter();
        let has_own_sql = projections.any(|projection| projection.definition.entities.is_empty());
        database.migrates && !database.keeps_indexes && !has_own_sql
    }
}

/// Returns once no transaction of a worker is left. One outlives its task, and may be waiting for a lock.
async fn end_transactions(database: &Database, replica: &Replica) {
    while timeout(LAST_COMMIT_TIME, database.wait_for_transactions()).await.is_err() {
        replica.end_transactions().await;
    }
}
