//! What one worker records of itself.

use std::collections::VecDeque;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::watch;
use tokio::time::Instant;

use super::run::WorkerHeights;
use super::{Cause, Histogram, HoldUp};
use crate::db::ingestion_errors::IngestionError;
use crate::db::{Tracker, Worker};
use crate::height::Height;
use crate::{Error, StoreError};

/// Rates are taken over about this long.
const RATE_PERIOD: Duration = Duration::from_secs(5);
const SAMPLE_INTERVAL: Duration = Duration::from_millis(250);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Activity {
    Starting,
    Backfilling,
    BuildingIndexes,
    Streaming,
    Polling,
    Retrying,
    CatchingUp,
    Idle,
    Waiting,
    Standby,
    Done,
    Stopped,
}

impl Activity {
    pub fn name(self) -> &'static str {
        match self {
            Self::Starting => "starting",
            Self::Backfilling => "backfilling",
            Self::BuildingIndexes => "building_indexes",
            Self::Streaming => "streaming",
            Self::Polling => "polling",
            Self::Retrying => "retrying",
            Self::CatchingUp => "catching_up",
            Self::Idle => "idle",
            Self::Waiting => "waiting",
            Self::Standby => "standby",
            Self::Done => "done",
            Self::Stopped => "stopped",
        }
    }

    /// Whether a collector that is doing this needs blocks from the nodes.
    pub(super) fn needs_nodes(self) -> bool {
        matches!(self, Self::Starting | Self::Backfilling | Self::Polling | Self::Streaming)
    }
}

/// The progress of one worker. A [`RunProgress`](super::RunProgress) makes it.
pub(crate) struct WorkerProgress {
    pub transactions: Tracker,
    pub(super) name: String,
    /// The tables that it reads. A collector reads none.
    pub(super) inputs: Vec<String>,
    pub(super) state: Mutex<WorkerState>,
    /// Whether it gives up on code that keeps failing, as in a run that has a last block.
    gives_up: bool,
    heights: watch::Sender<WorkerHeights>,
}

#[derive(Clone)]
pub(super) struct WorkerState {
    pub first_block: Height,
    pub latest: Sample,
    /// From the oldest that still counts toward the rates.
    samples: VecDeque<Sample>,
    pub error_count: u64,
    pub activity: Activity,
    /// Whether it is a consumer that has no checkpoint, and so nothing to do.
    pub is_hidden: bool,
    /// Set while it is waiting or stopped. It hides the activity.
    pub halt: Option<Halt>,
    /// Why its last try has failed, and when the first of those in a row began.
    pub failure: Option<HoldUp>,
    /// The sink or node that it is waiting for, outside of any transaction.
    pub waiting: Option<HoldUp>,
    /// What the watchdog has last found.
    pub hold_up: Option<HoldUp>,
    pub commit_times: Histogram,
}

/// How far a worker had come at one time.
#[derive(Clone, Copy)]
pub(super) struct Sample {
    pub at: Instant,
    pub height: Height,
    pub event_count: u64,
}

#[derive(Clone)]
pub(super) struct Halt {
    pub activity: Activity,
    pub reason: String,
}

#[derive(Default)]
pub(super) struct Rates {
    pub events_per_second: f64,
    pub blocks_per_second: f64,
}

impl WorkerProgress {
    pub(super) fn new(
        name: &str,
        inputs: Vec<String>,
        gives_up: bool,
        heights: watch::Sender<WorkerHeights>,
    ) -> Self {
        let state = WorkerState {
            first_block: Height::GENESIS,
            latest: Sample { at: Instant::now(), height: Height::BEFORE_GENESIS, event_count: 0 },
            samples: VecDeque::new(),
            error_count: 0,
            activity: Activity::Starting,
            is_hidden: false,
            halt: None,
            failure: None,
            waiting: None,
            hold_up: None,
            commit_times: Histogram::default(),
        };
        Self {
            transactions: Tracker::new(),
            name: name.to_owned(),
            inputs,
            state: Mutex::new(state),
            gives_up,
            heights,
        }
    }

    pub(super) fn is_collector(&self) -> bool {
        self.inputs.is_empty()
    }

    /// Runs the worker's `task`, notes how it ends, and names the worker in its error.
    pub async fn track(&self, task: impl Future<Output = Result<(), Error>>) -> Result<(), Error> {
        let outcome = task.await;
        self.set_activity(Activity::Done);
        self.state.lock().hold_up = None;
        match &outcome {
            Ok(()) => self.clear_failure(),
            Err(error) => {
                self.halt(Activity::Stopped, error.problem().lines().next().unwrap_or_default())
            }
        }
        outcome.map_err(|error| error.within(format_args!("`{}` stopped", self.name)))
    }

    /// Says where its checkpoint stands. A jump there is no progress, and counts toward no rate.
    pub fn resume(&self, first_block: Height, height: Height) {
        let mut state = self.state.lock();
        state.first_block = first_block;
        if state.latest.height != height || state.samples.is_empty() {
            state.latest = Sample { at: Instant::now(), height, ..state.latest };
            state.samples = [state.latest].into();
        }
    }

    /// Notes that it has reached `height`, with so many more `rows`.
    pub fn record(&self, height: Height, rows: usize) {
        self.state.lock().add_sample(height, rows);
        self.heights.send_if_modified(|all| all.insert(self.name.clone(), height) != Some(height));
    }

    /// Like [`Self::record`], for a commit that `took` so long.
    pub fn record_commit(&self, height: Height, rows: usize, took: Duration) {
        let worker = &*self.name;
        tracing::debug!(
            worker,
            height = height.to_i64(),
            rows,
            "{worker}: committed {rows} rows through block {height} in {took:.1?}"
        );
        self.state.lock().commit_times.observe(took);
        self.record(height, rows);
    }

    /// Counts the records that a commit has put in `ingestion_errors`, and logs the first.
    pub fn record_errors(&self, errors: &[IngestionError]) {
        let [IngestionError { block_height, event_index, reason, .. }, others @ ..] = errors else {
            return;
        };
        self.state.lock().error_count += errors.len() as u64;
        let others = match others.len() {
            0 => String::new(),
            count => format!(" (and {count} more)"),
        };
        let worker = &*self.name;
        tracing::warn!(
            worker,
            height = block_height.to_i64(),
            "{worker}: event {event_index} of block {block_height} went to ingestion_errors{others}: {reason}"
        );
    }

    pub fn activity(&self) -> Activity {
        self.state.lock().activity
    }

    pub fn set_activity(&self, activity: Activity) {
        self.state.lock().activity = activity;
    }

    /// Leaves it out of the run's workers, or brings it back.
    pub fn set_hidden(&self, is_hidden: bool) {
        self.state.lock().is_hidden = is_hidden;
    }

    /// Says that it is waiting or stopped, and why. That replaces any failure.
    pub fn halt(&self, activity: Activity, reason: &str) {
        let mut state = self.state.lock();
        state.halt = Some(Halt { activity, reason: reason.to_owned() });
        state.failure = None;
    }

    /// Runs `work`, which is a hold-up for `reason` if it takes long.
    pub async fn time_waiting<T>(
        &self,
        cause: Cause,
        reason: String,
        work: impl Future<Output = T>,
    ) -> T {
        self.state.lock().waiting = Some(HoldUp { cause, reason, since: Instant::now() });
        let _ends_on_drop = Waiting(self);
        work.await
    }
}

/// A wait also ends when its work is given up, as at the loss of a lease.
struct Waiting<'a>(&'a WorkerProgress);

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        self.0.state.lock().waiting = None;
    }
}

impl Worker for WorkerProgress {
    fn name(&self) -> &str {
        &self.name
    }

    fn gives_up(&self) -> bool {
        self.gives_up
    }

    fn record_failure(&self, error: &StoreError, began: Instant) {
        let mut state = self.state.lock();
        let since = state.failure.as_ref().map_or(began, |earlier| earlier.since);
        state.failure = Some(HoldUp::of_failure(error, since));
    }

    fn clear_failure(&self) {
        let mut state = self.state.lock();
        state.halt = None;
        state.failure = None;
    }
}

impl WorkerState {
    fn add_sample(&mut self, height: Height, rows: usize) {
        let now = Instant::now();
        self.latest =
            Sample { at: now, height, event_count: self.latest.event_count + rows as u64 };
        if self.samples.back().is_none_or(|last| now >= last.at + SAMPLE_INTERVAL) {
            self.samples.push_back(self.latest);
        }
        while self.samples.get(1).is_some_and(|second| now > second.at + RATE_PERIOD) {
            self.samples.pop_front();
        }
    }

    /// The rates fall to nothing once the worker stands still.
    pub fn rates(&self) -> Rates {
        let newest_old = self.samples.iter().rposition(|sample| sample.at.elapsed() > RATE_PERIOD);
        let Some(from) = self.samples.get(newest_old.unwrap_or(0)) else { return Rates::default() };
        if self.latest.at.elapsed() > RATE_PERIOD {
            return Rates::default();
        }
        let seconds = from.at.elapsed().clamp(SAMPLE_INTERVAL, 2 * RATE_PERIOD).as_secs_f64();
        Rates {
            events_per_second: (self.latest.event_count - from.event_count) as f64 / seconds,
            blocks_per_second: self.latest.height.blocks_above(from.height) as f64 / seconds,
        }
    }
}
