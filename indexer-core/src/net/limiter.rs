//! The queue in front of one node, which all collectors share.
//!
//! A task takes a *slot* for one question to the node, which may need several requests. Each of those
//! then waits for the *rate*, in the client that sends it.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::{Instant, sleep_until, timeout_at};

use super::Fault;
use super::pacing::{Admission, Caps, Pacing};

/// Requests at the tip go first, so that a backfill hardly delays them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Lane {
    Tip,
    Backfill,
}

impl Lane {
    pub(super) fn other(self) -> Self {
        if self == Self::Tip { Self::Backfill } else { Self::Tip }
    }
}

pub(crate) struct Limiter {
    pacing: Mutex<Pacing>,
    /// A fair queue for each lane. Only the request that holds one competes for a slot.
    queues: [tokio::sync::Mutex<()>; 2],
    /// A fair queue of the requests that wait only for the rate.
    senders: tokio::sync::Mutex<()>,
    /// The requests that are waiting or in flight.
    load: AtomicUsize,
    changed: Notify,
}

impl Limiter {
    pub fn new(caps: Caps) -> Self {
        Self {
            pacing: Mutex::new(Pacing::new(caps, Instant::now())),
            queues: Default::default(),
            senders: Default::default(),
            load: AtomicUsize::new(0),
            changed: Notify::new(),
        }
    }

    pub fn window(&self) -> usize {
        self.pacing.lock().window()
    }

    pub fn reserve_slot_for_tip(&self) {
        self.pacing.lock().reserves_slot = true;
    }

    /// How full it is: above 1, requests are waiting.
    pub fn pressure(&self) -> f64 {
        self.load.load(Ordering::Relaxed) as f64 / self.window() as f64
    }

    /// Sends nothing for a while, because the node says that its allowance is spent.
    pub fn pause_for(&self, pause: Duration) {
        self.pacing.lock().pause_until(Instant::now() + pause);
    }

    /// Returns when the present pause is over, if there is one.
    pub async fn wait_out_pause(&self) {
        let end = self.pacing.lock().next_start();
        if end > Instant::now() {
            sleep_until(end).await;
        }
    }

    /// A time limit for a few requests, lengthened by what the cap on the rate makes them wait.
    pub fn paced_timeout(&self, time_limit: Duration) -> Duration {
        const REQUESTS: u32 = 6;
        time_limit + REQUESTS * self.pacing.lock().shortest_interval()
    }

    /// Returns when the rate allows one more request, and counts that as sent.
    pub(super) async fn wait_to_send(&self) {
        let _first_in_line = self.senders.lock().await;
        loop {
            let outcome = self.pacing.lock().try_send(Instant::now());
            match outcome {
                Ok(()) => return,
                Err(next_start) => sleep_until(next_start).await,
            }
        }
    }

    /// Runs `request` once it has a slot, and learns from how it went.
    pub(super) async fn run<T>(
        &self,
        lane: Lane,
        request: impl Future<Output = Result<T, Fault>>,
    ) -> Result<T, Fault> {
        let mut guard = LoadGuard { limiter: self, has_slot: false };
        self.load.fetch_add(1, Ordering::Relaxed);
        self.take_slot(lane).await;
        guard.has_slot = true;
        // The other lane may have been giving way to this request.
        self.changed.notify_waiters();

        let started = Instant::now();
        let outcome = request.await;
        match &outcome {
            Ok(_) => self.pacing.lock().succeeded(Instant::now()),
            Err(Fault::TimedOut | Fault::TooSlow) => {
                self.pacing.lock().timed_out(started, Instant::now())
            }
            Err(Fault::Throttled { wait }) => {
                self.pacing.lock().throttled(started, *wait, Instant::now())
            }
            Err(_) => {}
        }
        outcome
    }

    async fn wait_for_earlier_senders(&self) {
        let _first_in_line = self.senders.lock().await;
    }

    async fn take_slot(&self, lane: Lane) {
        let _first_in_line = self.queues[lane as usize].lock().await;
        loop {
            // Those that have a slot already go first, or they would pile up behind the rate.
            self.wait_for_earlier_senders().await;
            let changed = self.changed.notified();
            let is_other_lane_waiting = self.queues[lane.other() as usize].try_lock().is_err();
            let admission = self.pacing.lock().admit(lane, is_other_lane_waiting, Instant::now());
            match admission {
                Admission::Now => return,
                Admission::At(time) => {
                    let _ = timeout_at(time, changed).await;
                }
                Admission::AfterReply => changed.await,
            }
        }
    }
}

/// Gives back what a request took, even if it is cancelled.
struct LoadGuard<'a> {
    limiter: &'a Limiter,
    has_slot: bool,
}

impl Drop for LoadGuard<'_> {
    fn drop(&mut self) {
        self.limiter.load.fetch_sub(1, Ordering::Relaxed);
        if self.has_slot {
            self.limiter.pacing.lock().release();
        }
        self.limiter.changed.notify_waiters();
    }
}
