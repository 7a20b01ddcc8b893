//! The tasks of a run's consumers, and the order in which a reducer and its rebuild end.

use std::sync::Arc;

use tokio::sync::{Semaphore, watch};
use tokio_util::sync::CancellationToken;

use super::{Consumer, CursorSpec, CursorTask, PrunedRows, TableCommits};
use crate::Error;
use crate::db::Database;
use crate::progress::RunProgress;
use crate::replica::{Checkpoints, Lease};
use crate::tasks::TaskGroup;

/// What all consumers of a run share.
pub(crate) struct ConsumerContext<'a> {
    pub database: &'a Database,
    pub run_progress: &'a RunProgress,
    /// The commits of this process.
    pub commits: &'a TableCommits,
    /// Shows the commits of other processes.
    pub checkpoints: watch::Receiver<Checkpoints>,
    /// Cancelled once no more rows will come.
    pub collection_ended: CancellationToken,
    pub skips_possible_losses: bool,
    pub pruned_rows: Arc<dyn PrunedRows>,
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
        let mut worker = |consumer: Arc<dyn Consumer>| {
            let cursor = consumer.cursor();
            let task = CursorTask::new(self, cursor, lease(cursor), Arc::clone(&permits));
            Worker { consumer, task }
        };
        let tasks = TaskGroup::new();
        for consumer in consumers {
            let rebuilder = consumer.rebuilder();
            let live = worker(consumer);
            let Some(rebuilder) = rebuilder.map(&mut worker) else {
                tasks.spawn_fallible(live.run_once());
                continue;
            };
            // At the end of a run, either may leave work to the other just after that has ended.
            let [live_ended, rebuilder_ended] = [(); 2].map(|()| CancellationToken::new());
            tasks.spawn_fallible(live.run_around(live_ended.clone(), rebuilder_ended.clone()));
            tasks.spawn_fallible(async move {
                let _ends = rebuilder_ended.drop_guard();
                rebuilder.run_around(CancellationToken::new(), live_ended).await
            });
        }
        tasks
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
