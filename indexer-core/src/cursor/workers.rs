//! The tasks of a run's consumers, and the order in which lookups, reducers, rebuilds and sinks end.

use std::collections::BTreeMap;
use std::sync::Arc;

use tokio::sync::{Semaphore, watch};
use tokio_util::sync::CancellationToken;

use super::{Consumer, CursorSpec, CursorTask, PrunedRows, TableCommits};
use crate::Error;
use crate::chain_state::ChainState;
use crate::db::Database;
use crate::progress::RunProgress;
use crate::replica::{Checkpoints, Lease};
use crate::tasks::TaskGroup;

/// What all consumers of a run share.
pub(crate) struct ConsumerContext<'a> {
    pub database: &'a Database,
    pub run_progress: &'a RunProgress,
    /// The commits of this process.
    pub commits: &'a Arc<TableCommits>,
    /// Shows the commits of other processes.
    pub checkpoints: watch::Receiver<Checkpoints>,
    /// Cancelled once no more rows will come.
    pub collection_ended: CancellationToken,
    pub skips_possible_losses: bool,
    pub pruned_rows: Arc<dyn PrunedRows>,
    pub chain_state: Arc<dyn ChainState>,
    pub allows_loss: bool,
    /// What each consumer may keep in memory from one step to the next.
    pub cache_bytes: usize,
}

struct Worker {
    consumer: Arc<dyn Consumer>,
    task: CursorTask,
}

impl ConsumerContext<'_> {
    /// Starts a task for each consumer, and one for each rebuilder.
    pub fn spawn_all(
        &self,
        consumers: Vec<Arc<dyn Consumer>>,
        mut lease: impl FnMut(&Arc<CursorSpec>) -> Lease,
    ) -> TaskGroup {
        // Handlers that hang must leave the collectors some connections.
        let permits = Arc::new(Semaphore::new((self.database.max_transactions() * 3 / 4).max(1)));
        let tasks = TaskGroup::new();
        let name_of = |consumer: &Arc<dyn Consumer>| consumer.cursor().name.clone();
        let ends =
            BTreeMap::from_iter(consumers.iter().map(|it| (name_of(it), CancellationToken::new())));
        let mut worker = |consumer: Arc<dyn Consumer>| {
            let cursor = consumer.cursor();
            let inputs_ended = self.end_of_inputs(cursor, &ends, &tasks);
            let task =
                CursorTask::new(self, cursor, lease(cursor), Arc::clone(&permits), inputs_ended);
            Worker { consumer, task }
        };
        for consumer in consumers {
            let rebuilder = consumer.rebuilder();
            let ends_on_drop = Arc::new(ends[&name_of(&consumer)].clone().drop_guard());
            let live = worker(consumer);
            let Some(rebuilder) = rebuilder.map(&mut worker) else {
                tasks.spawn_fallible(async move {
                    let _ends = ends_on_drop;
                    live.run_once().await
                });
                continue;
            };
            // At the end of a run, either may leave work to the other just after that has ended.
            let [live_ended, rebuilder_ended] = [(); 2].map(|()| CancellationToken::new());
            let live_run = live.run_around(live_ended.clone(), rebuilder_ended.clone());
            let ends_with_live = Arc::clone(&ends_on_drop);
            tasks.spawn_fallible(async move {
                let _ends = ends_with_live;
                live_run.await
            });
            tasks.spawn_fallible(async move {
                let _ends = (rebuilder_ended.drop_guard(), ends_on_drop);
                rebuilder.run_around(CancellationToken::new(), live_ended).await
            });
        }
        tasks
    }

    /// A token that is cancelled once collection has ended, and so have the writers that `cursor` follows.
    fn end_of_inputs(
        &self,
        cursor: &CursorSpec,
        ends: &BTreeMap<String, CancellationToken>,
        tasks: &TaskGroup,
    ) -> CancellationToken {
        let mut awaited =
            Vec::from_iter(cursor.writers.iter().filter_map(|name| ends.get(name)).cloned());
        if awaited.is_empty() {
            return self.collection_ended.clone();
        }
        awaited.push(self.collection_ended.clone());
        let all_ended = CancellationToken::new();
        let cancels = all_ended.clone();
        tasks.spawn(async move {
            for token in awaited {
                token.cancelled().await;
            }
            cancels.cancel();
        });
        all_ended
    }
}

impl Worker {
    async fn run_once(mut self) -> Result<(), Error> {
        let progress = Arc::clone(&self.task.progress);
        progress.track(self.consumer.run(&mut self.task)).await
    }

    /// Runs it, cancels `ended`, and runs it once more when `other` is cancelled.
    async fn run_around(
        mut self,
        ended: CancellationToken,
        other: CancellationToken,
    ) -> Result<(), Error> {
        let progress = Arc::clone(&self.task.progress);
        let ends = ended.drop_guard();
        progress.track(Arc::clone(&self.consumer).run(&mut self.task)).await?;
        drop(ends);
        other.cancelled().await;
        self.run_once().await
    }
}
