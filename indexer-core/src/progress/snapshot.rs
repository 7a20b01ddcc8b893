//! A run and its workers at one moment.

use std::time::Duration;

use super::hold_up::FAULT_MEMORY;
use super::{Activity, Histogram, HoldUp, StreamState, WorkerProgress, WorkerState};
use crate::height::Height;
use crate::net::Traffic;

/// A collector counts as retrying once it has stood still for this long since a node's fault.
const STALL: Duration = Duration::from_secs(1);

pub(crate) struct Snapshot {
    pub tip: Option<Height>,
    pub stream: StreamState,
    pub traffic: Option<Traffic>,
    /// Whether a pipeline has begun, and has no workers yet.
    pub is_starting: bool,
    /// Why the start takes long, while it lasts.
    pub start_waits_for: Option<String>,
    pub workers: Vec<WorkerStatus>,
}

pub(crate) struct WorkerStatus {
    pub name: String,
    pub is_collector: bool,
    pub activity: Activity,
    /// Why it is doing that, where there is a reason to give.
    pub reason: Option<String>,
    pub hold_up: Option<HoldUp>,
    pub height: Height,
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

impl Snapshot {
    pub fn is_held_up(&self) -> bool {
        self.start_waits_for.is_some() || self.workers.iter().any(|worker| worker.hold_up.is_some())
    }
}

impl WorkerStatus {
    /// `goal` is the last block that the worker could take now.
    pub(super) fn new(worker: &WorkerProgress, state: &WorkerState, goal: Height) -> Self {
        let height = state.latest.height;
        let lag = goal.blocks_above(height);
        let done = height.next().blocks_above(state.first_block) as f64;
        let rates = state.rates();
        let time_left = Duration::try_from_secs_f64(lag as f64 / rates.blocks_per_second);
        let (activity, reason) =
            match (state.hold_up.as_ref().or(state.failure.as_ref()), &state.halt) {
                (Some(hold_up), _) => (Activity::Retrying, Some(hold_up.reason.clone())),
                (None, Some(halt)) => (halt.activity, Some(halt.reason.clone())),
                (None, None) => (state.activity, None),
            };
        Self {
            name: worker.name.clone(),
            is_collector: worker.is_collector(),
            activity,
            reason,
            hold_up: state.hold_up.clone(),
            height,
            lag,
            share_done: if lag == 0 { 1.0 } else { done / (done + lag as f64) },
            events: state.latest.event_count,
            errors: state.error_count,
            events_per_second: rates.events_per_second,
            time_left: time_left.ok().filter(|_| lag > 0),
            since_progress: state.latest.at.elapsed(),
            commits: state.commit_times.clone(),
        }
    }

    /// Finds the reason, among the nodes and the stream, for what a collector is doing.
    pub(super) fn explain_by_nodes(&mut self, traffic: Option<&Traffic>, stream: &StreamState) {
        if !self.is_collector || !self.activity.needs_nodes() {
            return;
        }
        if let Some(fault) = traffic.and_then(|traffic| self.stalling_fault(traffic)) {
            self.activity = Activity::Retrying;
            self.reason = Some(fault.to_owned());
        } else if let StreamState::Down(why) = stream
            && matches!(self.activity, Activity::Polling | Activity::Streaming)
        {
            self.activity = Activity::Polling;
            self.reason = Some(format!("no stream: {why}"));
        }
    }

    /// The last fault of a node, if it has come since the collector last moved.
    fn stalling_fault<'a>(&self, traffic: &'a Traffic) -> Option<&'a str> {
        let (fault, age) = traffic.last_fault.as_ref()?;
        let needs_answer = self.lag > 0 || traffic.failing_for.is_some();
        let is_stalled = needs_answer && self.since_progress > STALL;
        (is_stalled && *age < self.since_progress.min(FAULT_MEMORY)).then_some(fault)
    }
}
