//! The progress of one run: its workers, its nodes and its stream.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::watch;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::{Activity, ShownState, Snapshot, WorkerProgress, WorkerState, WorkerStatus};
use crate::Error;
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
    has_started: bool,
    start_waits_for: Option<StartWait>,
    ending: Option<Ending>,
    /// When a dashboard has last asked for the progress.
    watched_at: Option<Instant>,
    workers: Vec<Arc<WorkerProgress>>,
    /// Gives the state of the nodes, once they are being asked.
    read_traffic: Option<Box<dyn Fn() -> Traffic + Send>>,
    last_block: Option<Height>,
    stream: StreamState,
}

/// Why a start takes long.
#[derive(Clone)]
#[cfg_attr(not(feature = "http"), allow(dead_code))]
pub(crate) struct StartWait {
    pub state: ShownState,
    pub reason: String,
}

/// How a run has ended.
#[derive(Clone)]
#[cfg_attr(not(feature = "http"), allow(dead_code))]
pub(crate) enum Ending {
    AtLastBlock,
    ToldToStop,
    Failed(Error),
}

#[derive(Clone, Default)]
pub(crate) enum StreamState {
    #[default]
    Off,
    /// It has yet to bring a block.
    Opening,
    Down(String),
    Flowing,
    /// It is open, but has brought no block for some seconds.
    Silent,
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

    pub fn start_waits_for(&self, state: ShownState, reason: &str) {
        self.state.lock().start_waits_for = Some(StartWait { state, reason: reason.to_owned() });
    }

    /// Says that the start has what it was waiting for.
    pub fn start_goes_on(&self) {
        self.state.lock().start_waits_for = None;
    }

    /// Says that all workers have been added.
    pub fn end_start(&self) {
        let mut state = self.state.lock();
        (state.has_started, state.start_waits_for) = (true, None);
    }

    pub fn end(&self, ending: Ending) {
        self.state.lock().ending = Some(ending);
    }

    #[cfg(feature = "http")]
    pub fn note_watcher(&self) {
        self.state.lock().watched_at = Some(Instant::now());
    }

    /// Whether a dashboard has asked for the progress within `time`.
    pub fn was_watched_within(&self, time: Duration) -> bool {
        self.state.lock().watched_at.is_some_and(|at| at.elapsed() < time)
    }

    /// From now on, each snapshot has what `read_traffic` gives.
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
        let answering = traffic.as_ref().filter(|it| run.has_started || it.last_tip.is_some());
        let tip = answering.map(|traffic| traffic.tip).max(streamed);
        let goal = tip.into_iter().chain(run.last_block).min().unwrap_or(Height::BEFORE_GENESIS);

        let mut workers = Vec::new();
        for (worker, state) in all() {
            let inputs = all().filter(|(other, _)| worker.inputs.contains(&other.name));
            let slowest_input = inputs.map(|(_, input)| input.latest.height).min();
            let mut status = WorkerStatus::new(worker, state, slowest_input.unwrap_or(goal), goal);
            status.explain_by_nodes(traffic.as_ref(), &run.stream);
            workers.push(status);
        }
        for (position, worker) in shown.iter().enumerate() {
            if let Some(stuck) = input_in_trouble(worker, &shown, &workers) {
                workers[position].explain_by_input(stuck);
            }
        }
        // While the nodes are away or behind, the chain goes on unseen.
        let is_unseen = |it: &WorkerStatus| it.is_collector && it.shown.is_fault_of_nodes();
        let has_rows = |state: &&WorkerState| state.latest.height >= state.first_block;
        let reached = states.iter().filter(has_rows).map(|state| state.latest.height).max();
        let newest_block = tip.max(reached).filter(|_| !workers.iter().any(is_unseen));
        Snapshot {
            tip,
            newest_block,
            last_block: run.last_block.filter(|last| *last < Height::MAX),
            stream: run.stream.given(traffic.as_ref()),
            traffic,
            is_indexing: run.is_indexing,
            is_starting: run.is_indexing && !run.has_started,
            start_waits_for: run.start_waits_for.clone(),
            ending: run.ending.clone(),
            workers,
        }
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

impl StreamState {
    /// The stream of a frozen node stays open, and only the requests beside it show that.
    fn given(&self, traffic: Option<&Traffic>) -> Self {
        match (self, traffic.and_then(|traffic| traffic.failing_for)) {
            (Self::Silent, Some(_)) => Self::Down("it is silent, and no node answers".to_owned()),
            _ => self.clone(),
        }
    }
}

/// A worker in trouble that `worker` reads, directly or through others. `statuses` are those of `all`.
fn input_in_trouble<'a>(
    worker: &WorkerProgress,
    all: &'a [Arc<WorkerProgress>],
    statuses: &[WorkerStatus],
) -> Option<&'a str> {
    let mut inputs = all.iter().zip(statuses).filter(|(it, _)| worker.inputs.contains(&it.name));
    inputs.find_map(|(input, status)| match status.shown.is_trouble() {
        true => Some(&*input.name),
        false => input_in_trouble(input, all, statuses),
    })
}

#[cfg(test)]
mod tests {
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
        assert_eq!((pools.lag, pools.share_done, pools.time_left), (750, 0.125, None));

        tokio::time::advance(Duration::from_secs(6)).await;
        let swap = &run_progress.snapshot().workers[0];
        assert_eq!((swap.events_per_second, swap.time_left), (0.0, None));
    }

    #[tokio::test]
    async fn a_consumer_that_has_read_all_rows_has_the_state_of_what_it_reads() {
        let run_progress = RunProgress::default();
        run_progress.end_at(Height::saturating(1_999));
        let collector = run_progress.add_collector("swap");
        let sink = run_progress.add_consumer("webhook:pool", ["pools"].into_iter());
        let projection = run_progress.add_consumer("pools", ["swap"].into_iter());
        sink.set_activity(Activity::CatchingUp);
        projection.set_activity(Activity::Idle);
        let sink_at = |height| {
            for worker in [&collector, &sink, &projection] {
                worker.resume(Height::GENESIS, Height::saturating(height));
            }
            let sink = run_progress.snapshot().workers.swap_remove(1);
            (sink.shown, sink.share_done)
        };
        assert_eq!(sink_at(499), (ShownState::Backfilling, 0.25));
        assert_eq!(sink_at(1_999), (ShownState::UpToDate, 1.0));
        collector.halt(Activity::Stopped, "a wrong struct");
        assert_eq!(sink_at(499), (ShownState::Idle, 0.25));
    }
}
