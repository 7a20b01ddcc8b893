//! A run and its workers at one moment.

use std::time::Duration;

use super::hold_up::FAULT_MEMORY;
use super::run::{Ending, StartWait};
use super::{Activity, Histogram, HoldUp, ShownState, StreamState, WorkerProgress, WorkerState};
use crate::db::checkpoints::is_name_of_rebuild;
use crate::height::Height;
use crate::net::Traffic;

/// A collector counts as retrying once it has stood still for this long since a node's fault.
const STALL: Duration = Duration::from_secs(1);
/// A worker that is at most this many blocks behind is up to date.
pub(crate) const NEAR_BLOCKS: u64 = 100;
/// No chain that runs makes no block for this long.
const QUIET_CHAIN: Duration = Duration::from_secs(60);

pub(crate) struct Snapshot {
    /// The newest block that a node or its stream is giving.
    pub tip: Option<Height>,
    /// The newest block of the chain, unless the nodes cannot tell.
    pub newest_block: Option<Height>,
    /// Where the run ends, if it does.
    pub last_block: Option<Height>,
    pub stream: StreamState,
    pub traffic: Option<Traffic>,
    /// False in a process that only serves the API.
    pub is_indexing: bool,
    /// Whether a pipeline has begun, and has no workers yet.
    pub is_starting: bool,
    /// Why the start takes long, while it lasts.
    pub start_waits_for: Option<StartWait>,
    pub ending: Option<Ending>,
    pub workers: Vec<WorkerStatus>,
}

pub(crate) struct WorkerStatus {
    pub name: String,
    pub is_collector: bool,
    pub activity: Activity,
    pub shown: ShownState,
    /// Why it is doing that, where there is a reason to give.
    pub reason: Option<String>,
    pub hold_up: Option<HoldUp>,
    pub height: Height,
    /// How many blocks it could take now.
    pub lag: u64,
    /// How many blocks it lacks up to the chain's tip, or up to the last block of the run.
    pub blocks_behind: u64,
    /// The share of those blocks that it has.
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
    /// `available` is the last block that the worker could take now, and `goal` the last that there is.
    pub(super) fn new(
        worker: &WorkerProgress,
        state: &WorkerState,
        available: Height,
        goal: Height,
    ) -> Self {
        let height = state.latest.height;
        let lag = available.blocks_above(height);
        let blocks_behind = goal.blocks_above(height).max(lag);
        let done = height.next().blocks_above(state.first_block) as f64;
        let rates = state.rates();
        let time_left = Duration::try_from_secs_f64(blocks_behind as f64 / rates.blocks_per_second);
        let (activity, reason) =
            match (state.hold_up.as_ref().or(state.failure.as_ref()), &state.halt) {
                (Some(hold_up), _) => (Activity::Retrying, Some(hold_up.reason.clone())),
                (None, Some(halt)) => (halt.activity, Some(halt.reason.clone())),
                (None, None) => (state.activity, None),
            };
        let mut this = Self {
            name: worker.name.clone(),
            is_collector: worker.is_collector(),
            activity,
            shown: ShownState::Starting,
            reason,
            hold_up: state.hold_up.clone(),
            height,
            lag,
            blocks_behind,
            share_done: if blocks_behind == 0 { 1.0 } else { done / (done + blocks_behind as f64) },
            events: state.latest.event_count,
            errors: state.error_count,
            events_per_second: rates.events_per_second,
            time_left: time_left.ok().filter(|_| blocks_behind > NEAR_BLOCKS),
            since_progress: state.latest.at.elapsed(),
            commits: state.commit_times.clone(),
        };
        this.shown = this.state_by_itself();
        this
    }

    /// Its state, if the nodes and the tables that it reads are well.
    fn state_by_itself(&self) -> ShownState {
        if let Some(hold_up) = &self.hold_up {
            return ShownState::of_cause(hold_up.cause);
        }
        match self.activity {
            Activity::Starting => ShownState::Starting,
            Activity::Backfilling => ShownState::Backfilling,
            Activity::BuildingIndexes => ShownState::BuildingIndexes,
            Activity::Streaming => ShownState::Streaming,
            Activity::Polling => ShownState::Polling,
            Activity::Retrying => ShownState::Retrying,
            Activity::Waiting => ShownState::Waiting,
            Activity::Standby => ShownState::Standby,
            Activity::Done => ShownState::Done,
            Activity::Stopped => ShownState::Stopped,
            // A consumer goes from one of these to the other at each block, so they say little.
            Activity::CatchingUp | Activity::Idle => self.state_of_consumer(),
        }
    }

    fn state_of_consumer(&self) -> ShownState {
        let lag_of_its_tables = self.blocks_behind - self.lag;
        if is_name_of_rebuild(&self.name) {
            ShownState::Rebuilding
        } else if lag_of_its_tables > NEAR_BLOCKS {
            ShownState::Backfilling
        } else if self.lag <= NEAR_BLOCKS {
            ShownState::UpToDate
        } else if self.activity == Activity::Idle {
            // A sink of files waits until it has enough blocks for one.
            ShownState::Idle
        } else {
            ShownState::CatchingUp
        }
    }

    /// Notes that a consumer depends on the worker `stuck`, which is in trouble.
    pub(super) fn explain_by_input(&mut self, stuck: &str) {
        let is_running = matches!(self.activity, Activity::CatchingUp | Activity::Idle);
        if is_running && self.lag <= NEAR_BLOCKS {
            self.shown = ShownState::Idle;
            self.reason = Some(format!("it has read all that `{stuck}` has so far"));
        }
    }

    /// Finds the reason, among the nodes and the stream, for what a collector is doing.
    pub(super) fn explain_by_nodes(&mut self, traffic: Option<&Traffic>, stream: &StreamState) {
        if !self.is_collector || !self.activity.needs_nodes() {
            return;
        }
        if let Some(fault) = traffic.and_then(|traffic| self.stalling_fault(traffic)) {
            (self.activity, self.shown) = (Activity::Retrying, ShownState::Retrying);
            self.reason = Some(fault.to_owned());
            return;
        }
        if !matches!(self.activity, Activity::Polling | Activity::Streaming) {
            return;
        }
        if let StreamState::Down(why) = stream {
            (self.activity, self.shown) = (Activity::Polling, ShownState::Polling);
            self.reason = Some(format!("no stream: {why}"));
        }
        if self.since_progress > QUIET_CHAIN {
            let seconds = self.since_progress.as_secs();
            self.shown = ShownState::NoNewBlocks;
            self.reason =
                Some(format!("the node answers, but has had no new block for {seconds} s"));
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
