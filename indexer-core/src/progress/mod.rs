//! What each collector and projection of this process is doing, for the terminal and the API.

mod histogram;
mod hold_up;
mod run;
pub(crate) mod terminal;
pub(crate) mod watchdog;

use std::collections::VecDeque;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::watch;
use tokio::time::Instant;

pub(crate) use histogram::Histogram;
pub(crate) use hold_up::HoldUp;
#[cfg(feature = "http")]
pub(crate) use run::Snapshot;
pub(crate) use run::{RunProgress, StreamState, WorkerStatus};

use crate::StoreError;
use crate::db::ingestion_errors::IngestionError;
use crate::db::{Tracker, Worker};

/// Rates are taken over about this long.
const RATE_WINDOW: Duration = Duration::from_secs(5);
const SAMPLE_INTERVAL: Duration = Duration::from_millis(250);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Activity {
    Starting,
    Backfilling,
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
}

/// One collector or projection. [`RunProgress::add`] makes it.
pub(crate) struct WorkerProgress {
    name: &'static str,
    /// The tables that it reads, if it is a projection.
    inputs: Vec<&'static str>,
    /// Whether it gives up on code that keeps failing, as in a run that has a last block.
    gives_up: bool,
    pub transactions: Tracker,
    tally: Mutex<WorkerState>,
    new_rows: watch::Sender<()>,
}

#[derive(Clone)]
struct WorkerState {
    first: i64,
    now: Sample,
    /// From the oldest that still counts toward the rates.
    samples: VecDeque<Sample>,
    errors: u64,
    activity: Activity,
    /// Why it is waiting or stopped. It hides the activity.
    trouble: Option<(Activity, String)>,
    /// Why its last try has failed, and when the first of those in a row began.
    failure: Option<HoldUp>,
    /// When its sink got the batch that it is working on.
    publishing_since: Option<Instant>,
    /// What the watchdog has last found.
    hold_up: Option<HoldUp>,
    commits: Histogram,
}

#[derive(Clone, Copy)]
struct Sample {
    /// When the height last changed.
    at: Instant,
    height: i64,
    events: u64,
}

impl WorkerProgress {
    fn new(
        name: &'static str,
        inputs: Vec<&'static str>,
        gives_up: bool,
        new_rows: watch::Sender<()>,
    ) -> Self {
        let now = Sample { at: Instant::now(), height: -1, events: 0 };
        let tally = WorkerState {
            first: 0,
            now,
            samples: VecDeque::new(),
            errors: 0,
            activity: Activity::Starting,
            trouble: None,
            failure: None,
            publishing_since: None,
            hold_up: None,
            commits: Histogram::default(),
        };
        let transactions = Tracker::new();
        Self { name, inputs, gives_up, transactions, tally: Mutex::new(tally), new_rows }
    }

    fn is_collector(&self) -> bool {
        self.inputs.is_empty()
    }

    /// Says where its checkpoint stands. A jump there is no progress, and counts toward no rate.
    pub fn resume(&self, first: i64, height: i64) {
        let mut tally = self.tally.lock();
        tally.first = first;
        if std::mem::replace(&mut tally.now.height, height) != height || tally.samples.is_empty() {
            tally.now.at = Instant::now();
            tally.samples = [tally.now].into();
        }
    }

    /// Notes that it has reached `height`.
    pub fn record(&self, height: i64, rows: usize, errors: &[IngestionError]) {
        let (mut tally, at) = (self.tally.lock(), Instant::now());
        tally.now = Sample { at, height, events: tally.now.events + rows as u64 };
        tally.errors += errors.len() as u64;
        if tally.samples.back().is_none_or(|last| at >= last.at + SAMPLE_INTERVAL) {
            let now = tally.now;
            tally.samples.push_back(now);
        }
        while tally.samples.get(1).is_some_and(|second| at > second.at + RATE_WINDOW) {
            tally.samples.pop_front();
        }
        drop(tally);

        if rows > 0 && self.is_collector() {
            self.new_rows.send_replace(());
        }
        if let [IngestionError { block_height, event_index, reason, .. }, others @ ..] = errors {
            let others = if others.is_empty() {
                String::new()
            } else {
                format!(" (and {} more)", others.len())
            };
            tracing::warn!(
                "{}: event {event_index} of block {block_height} went to ingestion_errors{others}: {reason}",
                self.name
            );
        }
    }

    pub fn timed_commit(&self, began: Instant) {
        self.tally.lock().commits.observe(began.elapsed());
    }

    /// Returns what it was doing before.
    pub fn set(&self, activity: Activity) -> Activity {
        std::mem::replace(&mut self.tally.lock().activity, activity)
    }

    /// Replaces whatever was wrong before, a failure too.
    pub fn set_trouble(&self, trouble: Option<(Activity, String)>) {
        let mut tally = self.tally.lock();
        tally.trouble = trouble;
        tally.failure = None;
    }

    /// Runs `publishing`, and lets the watchdog see how long that takes.
    pub async fn publish<T>(&self, publishing: impl Future<Output = T>) -> T {
        self.tally.lock().publishing_since = Some(Instant::now());
        let outcome = publishing.await;
        self.tally.lock().publishing_since = None;
        outcome
    }

    /// Notes how its task has ended.
    pub fn end(&self, outcome: &Result<(), crate::Error>) {
        let reason =
            |error: &crate::Error| error.problem().lines().next().unwrap_or_default().to_owned();
        self.set(Activity::Done);
        self.tally.lock().hold_up = None;
        self.set_trouble(outcome.as_ref().err().map(|error| (Activity::Stopped, reason(error))));
    }
}

impl Worker for WorkerProgress {
    fn name(&self) -> &str {
        self.name
    }

    fn gives_up(&self) -> bool {
        self.gives_up
    }

    fn has_failed(&self, error: &StoreError, began: Instant) {
        let mut tally = self.tally.lock();
        let since = tally.failure.as_ref().map_or(began, |earlier| earlier.since);
        tally.failure = Some(HoldUp::of_failure(error, since));
    }

    fn has_recovered(&self) {
        self.set_trouble(None);
    }
}

impl WorkerState {
    /// Events and blocks a second. They fall to nothing once it stands still.
    fn rates(&self) -> (f64, f64) {
        let recent = self.samples.iter().rposition(|sample| sample.at.elapsed() > RATE_WINDOW);
        let Some(from) = self.samples.get(recent.unwrap_or(0)) else { return (0.0, 0.0) };
        if self.now.at.elapsed() > RATE_WINDOW {
            return (0.0, 0.0);
        }
        let seconds = from.at.elapsed().clamp(SAMPLE_INTERVAL, 2 * RATE_WINDOW).as_secs_f64();
        let blocks = self.now.height.saturating_sub(from.height).max(0);
        ((self.now.events - from.events) as f64 / seconds, blocks as f64 / seconds)
    }
}
