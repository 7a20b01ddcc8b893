//! The tasks of a running engine: one for each collector, the flusher, and those that follow the nodes.

use std::sync::Arc;

use futures_util::future::join_all;
use tokio::sync::{Mutex, watch};

use super::added_version::{AddedVersion, VersionHistory};
use super::cached_checkpoint::CachedCheckpoint;
use super::collector::Collector;
use super::feed::FeedSource;
use super::flusher::{FlushRequests, Flusher};
use super::index_deferral::IndexDeferral;
use super::upgrades::{Misreadings, UpgradeWatcher};
use super::{Engine, live};
use crate::config::Settings;
use crate::cursor::TableCommits;
use crate::db::checkpoints::Checkpoint;
use crate::db::{Access, Database};
use crate::height::Height;
use crate::progress::RunProgress;
use crate::replica::{Checkpoints, Replica};
use crate::source::Storage;
use crate::tasks::TaskGroup;
use crate::{Error, LastBlock};

/// What all collectors of a run share.
pub(crate) struct CollectorContext<'a> {
    pub database: &'a Database,
    pub run_progress: &'a Arc<RunProgress>,
    pub commits: &'a Arc<TableCommits>,
    /// Shows the commits of other processes.
    pub checkpoints: watch::Receiver<Checkpoints>,
    /// Whether some consumer reads several tables, and so waits for those that have no new rows.
    pub has_consumer_of_several_tables: bool,
    /// Whether a new table may do without its indexes during its backfill.
    pub may_defer_indexes: bool,
    pub last_block: Height,
    pub settings: &'a Settings,
}

/// Dropping it stops all its tasks.
pub(crate) struct Collection {
    collectors: TaskGroup,
    indexes: Vec<Arc<IndexDeferral>>,
    flusher: Arc<Flusher>,
    flushing: TaskGroup,
    services: TaskGroup,
}

impl Engine {
    /// Starts each collector from its one of `checkpoints`, and the history of each of `added_versions`,
    /// all under leases of `replica`.
    pub fn collect(
        self,
        context: CollectorContext<'_>,
        checkpoints: Vec<Checkpoint>,
        added_versions: Vec<AddedVersion>,
        replica: &mut Replica,
    ) -> Collection {
        let (misreadings_sender, misreadings) = watch::channel(Misreadings::new());
        let feeds = FeedSource {
            source: Arc::clone(&self.source),
            storage: Storage { database: context.database.clone(), access: Access::Write },
            cache: self.start_services(&context, misreadings_sender),
        };
        let flush_requests = Arc::new(FlushRequests::new(context.has_consumer_of_several_tables));
        let collectors = TaskGroup::new();
        let mut cached_checkpoints = Vec::new();
        let mut indexes = Vec::new();
        for (planned, checkpoint) in self.collectors.iter().zip(checkpoints) {
            let progress = context.run_progress.add_collector(&checkpoint.name);
            progress.resume(checkpoint.first_block, checkpoint.block_height);
            let collector = Collector {
                planned: planned.clone(),
                feeds: feeds.clone(),
                misreadings: misreadings.clone(),
                database: context.database.tracked_by(&progress.transactions),
                lease: replica.lease(&checkpoint.name, &checkpoint.owner),
                checkpoint: Arc::new(Mutex::new(CachedCheckpoint::stale(checkpoint))),
                indexes: Arc::new(IndexDeferral::new(
                    planned.spec.table.as_ref(),
                    context.database,
                    context.may_defer_indexes,
                )),
                commits: Arc::clone(context.commits),
                flush_requests: Arc::clone(&flush_requests),
                progress: Arc::clone(&progress),
                trial_size: Arc::default(),
                last_block: context.last_block,
                ends_at_tip: context.settings.collection.last_block == Some(LastBlock::Latest),
                max_undecodable: context.settings.collection.max_undecodable,
                struct_hint: self.chain.struct_hint(),
            };
            indexes.push(Arc::clone(&collector.indexes));
            cached_checkpoints.push(Arc::clone(&collector.checkpoint));
            collectors.spawn_fallible(async move { progress.track(collector.run()).await });
        }
        for added in added_versions {
            let progress = context.run_progress.add_collector(&added.checkpoint.name);
            let history = VersionHistory {
                lease: replica.lease(&added.checkpoint.name, &added.checkpoint.owner),
                added,
                settings: context.settings.clone(),
                database: context.database.tracked_by(&progress.transactions),
                commits: Arc::clone(context.commits),
                progress: Arc::clone(&progress),
            };
            collectors.spawn_fallible(async move { progress.track(history.run()).await });
        }

        let flusher = Arc::new(Flusher {
            database: context.database.with_brief_lock_wait(),
            nodes: Arc::clone(self.nodes()),
            checkpoints: cached_checkpoints,
            commits: Arc::clone(context.commits),
            requests: flush_requests,
            replica_id: replica.id(),
        });
        let flushing = TaskGroup::new();
        flushing.spawn(Arc::clone(&flusher).run(context.checkpoints));
        Collection { collectors, indexes, flusher, flushing, services: self.services }
    }

    /// Starts what follows the tip, and returns the cache that the stream fills.
    fn start_services(
        &self,
        context: &CollectorContext<'_>,
        misreadings: watch::Sender<Misreadings>,
    ) -> watch::Receiver<live::StreamCache> {
        let nodes = Arc::clone(self.nodes());
        self.services.spawn(async move { nodes.renew_reference_block_regularly().await });

        let (cache_sender, cache) = watch::channel(live::StreamCache::default());
        // A run that ends at a block which exists already has no use for new ones.
        if context.last_block <= self.nodes().tip() {
            return cache;
        }
        if let Some(watcher) = UpgradeWatcher::new(self, context.database, misreadings) {
            self.services.spawn(watcher.run());
        }
        let source = Arc::clone(&self.source);
        let run_progress = Arc::clone(context.run_progress);
        self.services.spawn(live::follow(
            source,
            self.chain_id.clone(),
            cache_sender,
            run_progress,
        ));
        let source = Arc::clone(&self.source);
        self.services.spawn(async move { source.listen_for_notifications().await });
        // One collector may be at the tip while another is far behind.
        if self.collectors.len() > 1 {
            self.nodes().reserve_slot_for_tip();
        }
        cache
    }
}

impl Collection {
    /// Returns once every collector has stored the last block or has failed, and no checkpoint will move.
    pub async fn wait(&self) {
        self.collectors.wait().await;
        self.flushing.stop().await;
    }

    /// Returns once every task is gone. A transaction that one has begun goes on.
    pub async fn stop(&self) {
        tokio::join!(self.collectors.stop(), self.flushing.stop(), self.services.stop());
    }

    /// Stores the empty blocks and the reference block that no commit has stored yet.
    pub async fn flush(&self) {
        self.flusher.flush_all().await;
    }

    /// Builds the deferred indexes of the collectors that have stopped before they caught up.
    pub async fn build_deferred_indexes(&self) {
        join_all(self.indexes.iter().map(|indexes| indexes.build_before_exit())).await;
    }

    pub fn into_failures(self) -> Vec<Error> {
        self.collectors.into_failures()
    }
}
