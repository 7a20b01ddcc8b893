//! All the progress of one run, and what follows from seeing it together.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::watch;

use super::hold_up::FAULT_MEMORY;
use super::{Activity, Histogram, HoldUp, WorkerProgress, WorkerState};
use crate::db::replicas::HoldUps;
use crate::height::Height;
use crate::net::Traffic;

/// A collector counts as retrying once it has stood still for this long since a node's fault.
const STALL: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(crate) struct RunProgress {
    state: Mutex<State>,
    /// Its receivers hear of each commit of rows.
    pub new_rows: watch::Sender<()>,
    has_ended: watch::Sender<bool>,
}

/// The run has ended once this is dropped.
pub(crate) struct Run(watch::Sender<bool>);

impl Drop for Run {
    fn drop(&mut self) {
        self.0.send_replace(true);
    }
}

type Observer = Box<dyn Fn() -> Traffic + Send>;

#[derive(Default)]
struct State {
    is_run: bool,
    /// Why the start takes long.
    start_waits_for: Option<String>,
    workers: Vec<Arc<WorkerProgress>>,
    nodes: Option<Observer>,
    last_block: Option<i64>,
    stream: StreamState,
}

#[derive(Clone, Default)]
pub(crate) enum StreamState {
    #[default]
    Off,
    Down(String),
    Flowing,
}

/// The board at one moment.
pub(crate) struct Snapshot {
    pub tip: Option<i64>,
    pub stream: StreamState,
    pub traffic: Option<Traffic>,
    /// Whether an engine has begun, and knows nothing of the nodes yet.
    pub is_starting: bool,
    /// Why the start takes long, while it lasts.
    pub start_waits_for: Option<String>,
    pub workers: Vec<WorkerStatus>,
}

/// One collector or projection at one moment.
pub(crate) struct WorkerStatus {
    pub name: &'static str,
    pub is_projection: bool,
    pub activity: Activity,
    pub reason: Option<String>,
    pub hold_up: Option<HoldUp>,
    pub height: i64,
    /// How many blocks it could take now.
    pub lag: u64,
    pub share_done: f64,
    pub events: u64,
    pub errors: u64,
    pub events_per_second: f64,
    pub time_left: Option<Duration>,
    pub since_progress: Duration,
    pub commits: Histogram,
}

impl RunProgress {
    /// A collector has no `inputs`. Call [`Self::end_at`] first, if the run has an end.
    pub fn add(&self, name: &'static str, inputs: Vec<&'static str>) -> Arc<WorkerProgress> {
        let mut state = self.state.lock();
        let has_end = state.last_block.is_some_and(|last| last < Height::MAX.to_i64());
        let progress = Arc::new(WorkerProgress::new(name, inputs, has_end, self.new_rows.clone()));
        state.workers.push(Arc::clone(&progress));
        progress
    }

    pub(super) fn workers(&self) -> Vec<Arc<WorkerProgress>> {
        self.state.lock().workers.clone()
    }

    pub(super) fn traffic(&self) -> Option<Traffic> {
        self.state.lock().nodes.as_ref().map(|observe| observe())
    }

    /// What `status` should say of the workers that are held up.
    pub fn hold_ups(&self) -> HoldUps {
        let held_up = |worker: &Arc<WorkerProgress>| {
            let problem = worker.tally.lock().hold_up.as_ref()?.to_problem();
            Some((worker.name.to_owned(), problem))
        };
        self.workers().iter().filter_map(held_up).collect()
    }

    pub fn run(&self) -> Run {
        Run(self.has_ended.clone())
    }

    pub fn has_ended(&self) -> watch::Receiver<bool> {
        self.has_ended.subscribe()
    }

    /// Says that an engine is about to run.
    pub fn begin(&self) {
        self.state.lock().is_run = true;
    }

    pub fn start_waits_for(&self, reason: &str) {
        self.state.lock().start_waits_for = Some(reason.to_owned());
    }

    pub fn observe_nodes(&self, observer: impl Fn() -> Traffic + Send + 'static) {
        self.state.lock().nodes = Some(Box::new(observer));
    }

    pub fn end_at(&self, last_block: i64) {
        self.state.lock().last_block = Some(last_block);
    }

    pub fn set_stream(&self, stream: StreamState) {
        self.state.lock().stream = stream;
    }

    pub fn snapshot(&self) -> Snapshot {
        let state = self.state.lock();
        let tallies: Vec<_> =
            state.workers.iter().map(|worker| (worker, worker.tally.lock().clone())).collect();
        let traffic = state.nodes.as_ref().map(|observe| observe());
        // The stream runs ahead of what the nodes were last asked.
        let streamed = tallies.iter().filter(|(_, tally)| tally.activity == Activity::Streaming);
        let streamed = streamed.map(|(_, tally)| tally.now.height).max();
        let tip = traffic.as_ref().map(|traffic| traffic.tip.to_i64()).max(streamed);
        let goal = tip.into_iter().chain(state.last_block).min().unwrap_or(-1);

        let read = |(worker, tally): &(&Arc<WorkerProgress>, WorkerState)| {
            let inputs = tallies.iter().filter(|(other, _)| worker.inputs.contains(&other.name));
            let goal = inputs.map(|(_, input)| input.now.height).min().unwrap_or(goal);
            let mut worker = WorkerStatus::new(worker, tally, goal);
            worker.blame(traffic.as_ref(), &state.stream);
            worker
        };
        let workers = tallies.iter().map(read).collect();
        let is_starting = state.is_run && traffic.is_none();
        let start_waits_for = state.start_waits_for.clone().filter(|_| is_starting);
        Snapshot {
            tip,
            stream: state.stream.clone(),
            traffic,
            is_starting,
            start_waits_for,
            workers,
        }
    }

    /// Logs what each has done in this run.
    pub fn report_totals(&self) {
        for WorkerStatus { name, is_projection, height, events, errors, .. } in
            self.snapshot().workers
        {
            match is_projection {
                true => {
                    tracing::info!("{name}: at block {height}; this run handled {events} events")
                }
                false => tracing::info!(
                    "{name}: at block {height}; this run stored {events} events and {errors} errors"
                ),
            }
        }
    }
}

impl Snapshot {
    pub fn is_held_up(&self) -> bool {
        self.start_waits_for.is_some() || self.workers.iter().any(|own| own.hold_up.is_some())
    }
}

impl WorkerStatus {
    fn new(worker: &WorkerProgress, tally: &WorkerState, goal: i64) -> Self {
        let (height, (events_per_second, blocks_per_second)) = (tally.now.height, tally.rates());
        let lag = if goal > height { goal.abs_diff(height) } else { 0 };
        let done = height.saturating_sub(tally.first).saturating_add(1).max(0) as f64;
        let retry = tally.hold_up.as_ref().or(tally.failure.as_ref());
        let retry = retry.map(|retry| (Activity::Retrying, retry.reason.clone()));
        let (activity, reason) = retry.or(tally.trouble.clone()).unzip();
        Self {
            name: worker.name,
            is_projection: !worker.is_collector(),
            activity: activity.unwrap_or(tally.activity),
            reason,
            hold_up: tally.hold_up.clone(),
            height,
            lag,
            share_done: if lag == 0 { 1.0 } else { done / (done + lag as f64) },
            events: tally.now.events,
            errors: tally.errors,
            events_per_second,
            time_left: Duration::try_from_secs_f64(lag as f64 / blocks_per_second)
                .ok()
                .filter(|_| lag > 0),
            since_progress: tally.now.at.elapsed(),
            commits: tally.commits.clone(),
        }
    }

    /// Finds the reason, among the nodes and the stream, for what a collector is doing.
    fn blame(&mut self, traffic: Option<&Traffic>, stream: &StreamState) {
        use Activity::{Backfilling, Polling, Starting, Streaming};

        if self.is_projection
            || ![Starting, Backfilling, Polling, Streaming].contains(&self.activity)
        {
            return;
        }
        let fault = traffic.filter(|traffic| self.lag > 0 || traffic.failing_for.is_some());
        let fault = fault.and_then(|traffic| traffic.last_fault.as_ref()).filter(|(_, age)| {
            self.since_progress > STALL && *age < self.since_progress.min(FAULT_MEMORY)
        });
        match (fault, self.activity, stream) {
            (Some((fault, _)), ..) => {
                (self.activity, self.reason) = (Activity::Retrying, Some(fault.clone()))
            }
            (None, Polling | Streaming, StreamState::Down(why)) => {
                (self.activity, self.reason) = (Polling, Some(format!("no stream: {why}")));
            }
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn rates_and_time_left_follow_recent_progress_and_end_with_it() {
        let run_progress = RunProgress::default();
        run_progress.end_at(1_999);
        let (collector, projection) =
            (run_progress.add("swap", Vec::new()), run_progress.add("pools", vec!["swap"]));
        collector.resume(0, 499);
        projection.resume(0, 249);
        for second in 1..=10 {
            tokio::time::advance(Duration::from_secs(1)).await;
            collector.record(499 + 50 * second, 200, &[]);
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
