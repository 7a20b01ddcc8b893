//! The progress of one run: its workers, its nodes and its stream.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use super::{Activity, Snapshot, WorkerProgress, WorkerStatus};
use crate::db::replicas::HoldUps;
use crate::height::Height;
use crate::net::Traffic;

/// The block that each worker has last reached in this run, by its name.
pub(crate) type WorkerHeights = BTreeMap<String, Height>;

#[derive(Default)]
pub(crate) struct RunProgress {
    /// Its receivers hear of each move of a worker.
    pub heights: watch::Sender<WorkerHeights>,
    /// Cancelled once the run has ended, however it did.
    pub ended: CancellationToken,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// False in a process that only serves the API.
    is_indexing: bool,
    /// Why the start takes long.
    start_waits_for: Option<String>,
    workers: Vec<Arc<WorkerProgress>>,
    /// Gives the state of the nodes, once the start is over.
    read_traffic: Option<Box<dyn Fn() -> Traffic + Send>>,
    last_block: Option<Height>,
    stream: StreamState,
}

#[derive(Clone, Default)]
pub(crate) enum StreamState {
    #[default]
    Off,
    Down(String),
    Flowing,
}

impl RunProgress {
    /// Call [`Self::end_at`] first, if the run has an end.
    pub fn add_collector(&self, name: &str) -> Arc<WorkerProgress> {
        self.add_worker(name, Vec::new())
    }

    pub fn add_consumer<'a>(
        &self,
        name: &str,
        tables: impl Iterator<Item = &'a str>,
    ) -> Arc<WorkerProgress> {
        self.add_worker(name, tables.map(str::to_owned).collect())
    }

    fn add_worker(&self, name: &str, inputs: Vec<String>) -> Arc<WorkerProgress> {
        let mut state = self.state.lock();
        let has_end = state.last_block.is_some_and(|last| last < Height::MAX);
        let progress = Arc::new(WorkerProgress::new(name, inputs, has_end, self.heights.clone()));
        state.workers.push(Arc::clone(&progress));
        progress
    }

    pub(super) fn workers(&self) -> Vec<Arc<WorkerProgress>> {
        let mut workers = self.state.lock().workers.clone();
        workers.retain(|worker| !worker.state.lock().is_hidden);
        workers
    }

    pub(super) fn traffic(&self) -> Option<Traffic> {
        self.state.lock().read_traffic.as_ref().map(|read| read())
    }

    /// What `status` should say of the workers that are held up.
    pub fn hold_ups(&self) -> HoldUps {
        let held_up = |worker: &Arc<WorkerProgress>| {
            let problem = worker.state.lock().hold_up.as_ref()?.to_problem();
            Some((worker.name.clone(), problem))
        };
        self.workers().iter().filter_map(held_up).collect()
    }

    /// Says that a pipeline is about to start.
    pub fn begin_indexing(&self) {
        self.state.lock().is_indexing = true;
    }

    pub fn start_waits_for(&self, reason: &str) {
        self.state.lock().start_waits_for = Some(reason.to_owned());
    }

    /// Ends the start. From now on, each snapshot has what `read_traffic` gives.
    pub fn observe_nodes(&self, read_traffic: impl Fn() -> Traffic + Send + 'static) {
        self.state.lock().read_traffic = Some(Box::new(read_traffic));
    }

    pub fn end_at(&self, last_block: Height) {
        self.state.lock().last_block = Some(last_block);
    }

    pub fn set_stream(&self, stream: StreamState) {
        self.state.lock().stream = stream;
    }

    pub fn snapshot(&self) -> Snapshot {
        let shown = self.workers();
        let run = self.state.lock();
        let states: Vec<_> = shown.iter().map(|worker| worker.state.lock().clone()).collect();
        let all = || shown.iter().zip(&states);
        let traffic = run.read_traffic.as_ref().map(|read| read());

        // The stream runs ahead of what the nodes were last asked.
        let streaming = states.iter().filter(|state| state.activity == Activity::Streaming);
        let streamed = streaming.map(|state| state.latest.height).max();
        let tip = traffic.as_ref().map(|traffic| traffic.tip).max(streamed);
        let goal_of_collectors = tip.into_iter().chain(run.last_block).min();

        let mut workers = Vec::new();
        for (worker, state) in all() {
            let inputs = all().filter(|(other, _)| worker.inputs.contains(&other.name));
            let slowest_input = inputs.map(|(_, input)| input.latest.height).min();
            let goal = slowest_input.or(goal_of_collectors).unwrap_or(Height::BEFORE_GENESIS);
            let mut status = WorkerStatus::new(worker, state, goal);
            status.explain_by_nodes(traffic.as_ref(), &run.stream);
            workers.push(status);
        }
        let is_starting = run.is_indexing && traffic.is_none();
        let start_waits_for = run.start_waits_for.clone().filter(|_| is_starting);
        Snapshot { tip, stream: run.stream.clone(), traffic, is_starting, start_waits_for, workers }
    }

    /// Logs what each worker has done in this run.
    pub fn log_totals(&self) {
        for WorkerStatus { name, is_collector, height, events, errors, .. } in
            self.snapshot().workers
        {
            let total = if is_collector {
                format!("stored {events} events and {errors} errors")
            } else {
                format!("handled {events} events")
            };
            tracing::info!(
                worker = name,
                height = height.to_i64(),
                "{name}: at block {height}; this run {total}"
            );
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn rates_and_time_left_follow_recent_progress_and_end_with_it() {
        let run_progress = RunProgress::default();
        run_progress.end_at(Height::saturating(1_999));
        let collector = run_progress.add_collector("swap");
        let projection = run_progress.add_consumer("pools", ["swap"].into_iter());
        collector.resume(Height::GENESIS, Height::saturating(499));
        projection.resume(Height::GENESIS, Height::saturating(249));
        for second in 1..=10 {
            tokio::time::advance(Duration::from_secs(1)).await;
            collector.record(Height::saturating(499 + 50 * second), 200);
        }
        let [swap, pools] = &run_progress.snapshot().workers[..] else { panic!("two were added") };
        assert_eq!((swap.lag, swap.share_done, swap.events_per_second), (1_000, 0.5, 200.0));
        assert_eq!(swap.time_left, Some(Duration::from_secs(20)));
        assert_eq!((pools.lag, pools.share_done, pools.time_left), (750, 0.25, None));

        tokio::time::advance(Duration::from_secs(6)).await;
        let swap = &run_progress.snapshot().workers[0];
        assert_eq!((swap.events_per_second, swap.time_left), (0.0, None));
    }
}
