//! What each collector and projection of this process is doing, for the terminal and the API.

mod board;
mod histogram;
pub(crate) mod terminal;

use std::collections::VecDeque;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::watch;
use tokio::time::Instant;

#[cfg(feature = "http")]
pub(crate) use board::Snapshot;
pub(crate) use board::{Board, Reading, StreamState};
pub(crate) use histogram::Histogram;

use crate::db::Worker;
use crate::db::ingestion_errors::IngestionError;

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

/// One collector or projection. [`Board::add`] makes it.
pub(crate) struct Progress {
    name: &'static str,
    /// The tables that it reads, if it is a projection.
    inputs: Vec<&'static str>,
    tally: Mutex<Tally>,
    new_rows: watch::Sender<()>,
}

#[derive(Clone)]
struct Tally {
    first: i64,
    now: Sample,
    /// From the oldest that still counts toward the rates.
    samples: VecDeque<Sample>,
    errors: u64,
    activity: Activity,
    /// Why it is retrying, waiting or stopped. It hides the activity.
    trouble: Option<(Activity, String)>,
    commits: Histogram,
}

#[derive(Clone, Copy)]
struct Sample {
    /// When the height last changed.
    at: Instant,
    height: i64,
    events: u64,
}

impl Progress {
    fn new(name: &'static str, inputs: Vec<&'static str>, new_rows: watch::Sender<()>) -> Self {
        let now = Sample { at: Instant::now(), height: -1, events: 0 };
        let tally = Tally {
            first: 0,
            now,
            samples: VecDeque::new(),
            errors: 0,
            activity: Activity::Starting,
            trouble: None,
            commits: Histogram::default(),
        };
        Self { name, inputs, tally: Mutex::new(tally), new_rows }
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

        if rows > 0 && self.inputs.is_empty() {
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

    pub fn set_trouble(&self, trouble: Option<(Activity, String)>) {
        self.tally.lock().trouble = trouble;
    }

    /// Notes how its task has ended.
    pub fn end(&self, outcome: &Result<(), crate::Error>) {
        let reason =
            |error: &crate::Error| error.problem().lines().next().unwrap_or_default().to_owned();
        self.set(Activity::Done);
        self.set_trouble(outcome.as_ref().err().map(|error| (Activity::Stopped, reason(error))));
    }
}

impl Worker for Progress {
    fn name(&self) -> &str {
        self.name
    }

    fn retries(&self, reason: Option<String>) {
        self.set_trouble(reason.map(|reason| (Activity::Retrying, reason)));
    }
}

impl Tally {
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
