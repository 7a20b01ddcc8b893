//! How busy a simulated server is, and its rate limit.

use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};

#[derive(Default)]
pub struct Traffic(Mutex<Counts>);

#[derive(Default)]
pub struct Counts {
    pub rejected: usize,
    pub most_in_flight: usize,
    in_flight: usize,
    /// When the rate limit's allowance will be whole again.
    busy_until: Option<Instant>,
}

impl Traffic {
    pub fn counts(&self) -> MutexGuard<'_, Counts> {
        self.0.lock().expect("counting does not panic")
    }

    /// Counts a request as in flight, until the guard is dropped.
    pub fn begin(&self) -> InFlight<'_> {
        let mut counts = self.counts();
        counts.in_flight += 1;
        counts.most_in_flight = counts.most_in_flight.max(counts.in_flight);
        InFlight(self)
    }

    /// Takes a token from a bucket that holds one second's worth, or counts a rejection.
    pub fn rejects(&self, per_second: u32) -> bool {
        let mut counts = self.counts();
        let (now, second) = (Instant::now(), Duration::from_secs(1));
        let busy_until =
            counts.busy_until.map_or(now, |until| until.max(now)) + second / per_second.max(1);
        let is_over = busy_until > now + second;
        if is_over {
            counts.rejected += 1;
        } else {
            counts.busy_until = Some(busy_until);
        }
        is_over
    }
}

/// Ends a request's time in flight, also when the client hangs up.
pub struct InFlight<'a>(&'a Traffic);

impl Drop for InFlight<'_> {
    fn drop(&mut self) {
        self.0.counts().in_flight -= 1;
    }
}
