//! What a simulated server was asked, how busy it is, and which requests it fails.

use std::collections::VecDeque;
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};

/// Past this many, requests are counted but not kept, so that a benchmark's server stays small.
const MAX_LOGGED: usize = 20_000;

/// `R` is a request as the log keeps it.
pub struct Traffic<R>(Mutex<Tally<R>>);

pub struct Tally<R> {
    pub log: Vec<R>,
    pub received: usize,
    pub rejected: usize,
    pub most_in_flight: usize,
    /// Those of the bodies of its replies.
    pub sent_bytes: usize,
    in_flight: usize,
    /// When the rate limit's allowance will be whole again.
    busy_until: Option<Instant>,
    /// When it accepted each request of the last second, under a sliding window.
    accepted: VecDeque<Instant>,
}

impl<R> Traffic<R> {
    pub fn new() -> Self {
        Self(Mutex::new(Tally {
            log: Vec::new(),
            received: 0,
            rejected: 0,
            most_in_flight: 0,
            in_flight: 0,
            sent_bytes: 0,
            busy_until: None,
            accepted: VecDeque::new(),
        }))
    }

    pub fn tally(&self) -> MutexGuard<'_, Tally<R>> {
        self.0.lock().expect("counting does not panic")
    }

    /// Logs a request, and [begins](Self::begin) its time in flight.
    pub fn record(&self, request: R) -> InFlight<'_, R> {
        let in_flight = self.begin();
        let mut tally = self.tally();
        tally.received += 1;
        if tally.log.len() < MAX_LOGGED {
            tally.log.push(request);
        }
        in_flight
    }

    /// Counts a request as in flight, until the guard is dropped.
    pub fn begin(&self) -> InFlight<'_, R> {
        let mut tally = self.tally();
        tally.in_flight += 1;
        tally.most_in_flight = tally.most_in_flight.max(tally.in_flight);
        InFlight(self)
    }

    /// Takes a token from a bucket that holds one second's worth, or counts a rejection.
    pub fn rejects(&self, per_second: u32) -> bool {
        let mut tally = self.tally();
        let (now, second) = (Instant::now(), Duration::from_secs(1));
        let busy_until =
            tally.busy_until.map_or(now, |until| until.max(now)) + second / per_second.max(1);
        let is_over = busy_until > now + second;
        if is_over {
            tally.rejected += 1;
        } else {
            tally.busy_until = Some(busy_until);
        }
        is_over
    }

    /// Counts a rejection if `per_second` requests were accepted within the last second.
    pub fn rejects_by_window(&self, per_second: u32) -> bool {
        let mut tally = self.tally();
        tally.accepted.retain(|at| at.elapsed() < Duration::from_secs(1));
        let is_over = tally.accepted.len() >= per_second as usize;
        if is_over {
            tally.rejected += 1;
        } else {
            tally.accepted.push_back(Instant::now());
        }
        is_over
    }
}

/// Ends a request's time in flight, also when the client hangs up.
pub struct InFlight<'a, R>(&'a Traffic<R>);

impl<R> Drop for InFlight<'_, R> {
    fn drop(&mut self) {
        self.0.tally().in_flight -= 1;
    }
}

/// Gives one of the faults that it is handed for a `share` of its calls, by a seed.
pub fn at_random<F: Copy>(seed: u64, share: f64) -> impl FnMut(&[F]) -> Option<F> {
    let mut random = fastrand::Rng::with_seed(seed);
    move |faults| (random.f64() < share).then(|| random.choice(faults).copied())?
}
