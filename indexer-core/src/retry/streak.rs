//! When a failure has gone on for long enough to be believed.

use std::time::Duration;

use tokio::time::Instant;

/// Failures of one kind. Both their number and their duration count: a quick series may be one short
/// fault, and a long time may have held a single try.
pub(crate) struct Streak {
    enough_failures: usize,
    enough_time: Duration,
    failures: usize,
    since: Option<Instant>,
}

impl Streak {
    pub fn new(enough_failures: usize, enough_time: Duration) -> Self {
        Self { enough_failures, enough_time, failures: 0, since: None }
    }

    pub fn add(&mut self) {
        self.failures += 1;
        self.since.get_or_insert_with(Instant::now);
    }

    pub fn clear(&mut self) {
        self.failures = 0;
        self.since = None;
    }

    pub fn has_lasted(&self) -> bool {
        let is_long = self.since.is_some_and(|since| since.elapsed() >= self.enough_time);
        is_long && self.failures >= self.enough_failures
    }
}
