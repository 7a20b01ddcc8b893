//! How hard one node may be pressed. This is the policy alone; it is told the time.
//!
//! Two things adapt. The *window* of requests in flight starts small, doubles with each round of
//! good replies, and halves on a 429 or a time-out. The *pace* exists only after a 429: it starts
//! just under the highest that the node's limit can be, stays near that for a while, then probes upward.

use std::collections::VecDeque;
use std::time::Duration;

use tokio::time::Instant;

use super::Lane;

const FIRST_WINDOW: f64 = 4.0;

/// After this many slots in a row for the tip, the backfill gets one. Under a low rate it would starve.
const MAX_TIP_STREAK: u8 = 2;

/// How long to stop after a 429 that does not say.
const DEFAULT_PAUSE: Duration = Duration::from_millis(100);

/// The accepted rate is measured over this long.
const SAMPLE: Duration = Duration::from_secs(2);
/// A bare 429 after fewer good replies than this may be a stray one, and is soon forgotten.
const REPLIES_OF_A_LIMIT: usize = 15;
const FASTEST_PROBE: Duration = Duration::from_millis(500);
/// The first 429 comes after a burst, which says little of the limit.
const FIRST_PROBE: Duration = Duration::from_secs(1);
/// The longer a pace has held, the nearer it was to the limit. The next probe takes this many times as long.
const PROBE_PER_TIME_HELD: u32 = 35;
const SLOWEST_PROBE: Duration = Duration::from_secs(180);
/// Where a new pace begins, between the lowest and the highest that the limit can be.
const SHARE_OF_DOUBT_USED: f64 = 0.85;
const LOWEST_RATE: f64 = 1.0;

/// Timers fire late. Making up for this much keeps high rates exact, and allows no real burst.
const TIMER_SLACK: Duration = Duration::from_millis(2);

/// The user's hard limits for each node.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Caps {
    pub in_flight: usize,
    pub per_second: Option<f64>,
}

#[derive(Debug, PartialEq)]
pub(super) enum Admission {
    Now,
    At(Instant),
    AfterReply,
}

pub(super) struct Pacing {
    caps: Caps,
    in_flight: usize,
    window: f64,
    /// Past this the window grows by one a round, and no longer doubles.
    doubles_until: f64,
    pace: Option<Pace>,
    next_start: Instant,
    /// Failures of requests that began before this were already answered by slowing down.
    last_cut: Option<Instant>,
    /// When each good reply since the last cut arrived, within the last [`SAMPLE`].
    replies: VecDeque<Instant>,
    replies_since_cut: u64,
    /// How many requests at the tip have gone before the backfill, in a row.
    tip_streak: u8,
    /// Whether backfill must leave one slot free.
    pub reserves_slot: bool,
}

#[derive(Clone, Copy)]
struct Pace {
    first_rate: f64,
    /// Stray 429s that have nothing to do with our rate must not drive it ever lower.
    floor: f64,
    since: Instant,
    /// The rate has doubled after this long.
    probe: Duration,
}

impl Pace {
    fn rate(&self, now: Instant) -> Option<f64> {
        let x = now.saturating_duration_since(self.since).div_duration_f64(self.probe);
        (x < 4.0).then_some(self.first_rate * (1.0 + 0.05 * x + x * x))
    }
}

impl Pacing {
    pub fn new(caps: Caps, now: Instant) -> Self {
        Self {
            caps,
            in_flight: 0,
            window: FIRST_WINDOW.min(caps.in_flight as f64),
            doubles_until: f64::INFINITY,
            pace: None,
            next_start: now,
            last_cut: None,
            replies: VecDeque::new(),
            replies_since_cut: 0,
            tip_streak: 0,
            reserves_slot: false,
        }
    }

    pub fn window(&self) -> usize {
        self.window as usize
    }

    /// Takes a slot if it answers [`Admission::Now`].
    pub fn admit(&mut self, lane: Lane, is_other_lane_waiting: bool, now: Instant) -> Admission {
        let favoured = if self.tip_streak < MAX_TIP_STREAK { Lane::Tip } else { Lane::Backfill };
        let gives_way = is_other_lane_waiting && lane != favoured && self.has_slot(favoured);
        if gives_way || !self.has_slot(lane) {
            return Admission::AfterReply;
        }
        if now < self.next_start {
            return Admission::At(self.next_start);
        }
        self.in_flight += 1;
        self.tip_streak = if lane == Lane::Tip && is_other_lane_waiting {
            self.tip_streak.saturating_add(1)
        } else {
            0
        };
        Admission::Now
    }

    /// Counts one request against the rate, or else says when to try again.
    pub fn try_send(&mut self, now: Instant) -> Result<(), Instant> {
        if now < self.next_start {
            return Err(self.next_start);
        }
        // A little under the cap, since requests do not arrive as evenly as they leave.
        let cap = self.caps.per_second.map(|cap| cap * 0.98);
        let learned = self.pace.and_then(|pace| pace.rate(now));
        if let Some(rate) = cap.into_iter().chain(learned).reduce(f64::min) {
            let late = now.duration_since(self.next_start).min(TIMER_SLACK);
            self.next_start = now + Duration::from_secs_f64(1.0 / rate) - late;
        }
        Ok(())
    }

    /// The time between two requests that the cap on the rate demands.
    pub fn shortest_interval(&self) -> Duration {
        self.caps.per_second.map_or(Duration::ZERO, |cap| Duration::from_secs_f64(1.0 / cap))
    }

    /// No request may be sent before this time.
    pub fn next_start(&self) -> Instant {
        self.next_start
    }

    pub fn pause_until(&mut self, end: Instant) {
        self.next_start = self.next_start.max(end);
    }

    fn has_slot(&self, lane: Lane) -> bool {
        let slots = match lane {
            Lane::Tip => (self.window() + 1).min(self.caps.in_flight),
            Lane::Backfill => {
                self.window().min(self.caps.in_flight - usize::from(self.reserves_slot)).max(1)
            }
        };
        self.in_flight < slots
    }

    /// Frees a slot. Say how its request went first, if that is known.
    pub fn release(&mut self) {
        self.in_flight -= 1;
    }

    pub fn succeeded(&mut self, now: Instant) {
        self.replies.push_back(now);
        self.replies_since_cut += 1;
        self.forget_old_replies(now);
        // A window that is not in use has proved nothing.
        if self.in_flight * 2 >= self.window() || self.window < 2.0 * FIRST_WINDOW {
            let growth = if self.window < self.doubles_until { 1.0 } else { 1.0 / self.window };
            self.window = (self.window + growth).min(self.caps.in_flight as f64);
        }
    }

    pub fn timed_out(&mut self, started: Instant, now: Instant) {
        if self.began_after_last_cut(started) {
            self.cut(now);
            // An outage says little about how much the node can take once it is back.
            self.doubles_until = f64::INFINITY;
        }
    }

    pub fn throttled(&mut self, started: Instant, wait: Option<Duration>, now: Instant) {
        let pause = wait.unwrap_or_default().max(DEFAULT_PAUSE);
        self.pause_until(now + pause);
        if !self.began_after_last_cut(started) {
            return;
        }
        self.forget_old_replies(now);
        let earlier = self.pace.filter(|pace| pace.rate(now).is_some());
        if earlier.is_some() && self.replies.is_empty() {
            // The same allowance is still spent, which says nothing new of the rate.
            let since_cut = self.last_cut.map_or(pause, |cut| now.duration_since(cut));
            self.next_start = self.next_start.max(now + (3 * since_cut).min(SAMPLE / 2));
            self.pace = earlier.map(|pace| Pace { since: self.next_start, ..pace });
            return;
        }
        let since_cut = self.last_cut.map_or(pause, |cut| now.duration_since(cut).max(pause));
        let (lowest, highest) = self.bounds_of_limit(since_cut, pause, now);
        let looks_like_a_limit = wait.is_some() || self.replies.len() >= REPLIES_OF_A_LIMIT;
        let probe = match earlier {
            None if looks_like_a_limit => FIRST_PROBE,
            Some(_) if looks_like_a_limit && (wait.is_some() || since_cut >= SAMPLE / 2) => {
                (since_cut * PROBE_PER_TIME_HELD).min(SLOWEST_PROBE)
            }
            // Too short a time to measure well, so the rate may be far below the limit.
            Some(_) if looks_like_a_limit => 2 * SAMPLE,
            // A real limit stops us at the same rate each time, and a stray 429 at any.
            Some(earlier) if (0.8..1.25).contains(&(lowest / earlier.first_rate)) => 2 * SAMPLE,
            _ => FASTEST_PROBE,
        };
        let floor = earlier.map_or(0.0, |pace| pace.floor * 0.95).max(LOWEST_RATE);
        self.pace = Some(Pace {
            first_rate: (lowest + SHARE_OF_DOUBT_USED * (highest - lowest)).max(floor),
            floor: floor.max(lowest / 4.0),
            since: self.next_start,
            probe,
        });
        self.cut(now);
    }

    /// The lowest and the highest rate that the node may allow, now that it has refused a request.
    ///
    /// A token bucket saves up during a pause, so its limit is the rate with the pause. A sliding window does
    /// not, so its limit is the count of the last second. Nothing says which of the two a node has.
    fn bounds_of_limit(&self, since_cut: Duration, pause: Duration, now: Instant) -> (f64, f64) {
        let is_of_last_second = |at: &&Instant| now.duration_since(**at) < Duration::from_secs(1);
        let in_last_second = self.replies.iter().filter(is_of_last_second).count() as f64;
        let Some(paced) = self.pace.and_then(|pace| pace.rate(now)) else {
            let busy =
                self.replies.front().map_or(Duration::ZERO, |first| now.duration_since(*first));
            let with_pause = self.replies.len() as f64 / (busy + pause).min(SAMPLE).as_secs_f64();
            return (with_pause.min(in_last_second), with_pause.max(in_last_second));
        };
        let with_pause = (self.replies_since_cut as f64 / since_cut.as_secs_f64()).min(paced);
        // A little under the count, since requests do not arrive as evenly as they leave.
        (with_pause, (in_last_second * 0.97).max(with_pause).min(paced))
    }

    fn began_after_last_cut(&self, started: Instant) -> bool {
        self.last_cut.is_none_or(|cut| started > cut)
    }

    fn cut(&mut self, now: Instant) {
        self.window = (self.window / 2.0).max(1.0);
        self.doubles_until = self.window;
        self.last_cut = Some(now);
        self.replies.clear();
        self.replies_since_cut = 0;
    }

    fn forget_old_replies(&mut self, now: Instant) {
        let old = self.replies.partition_point(|at| *at + SAMPLE < now);
        self.replies.drain(..old);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const CAPS: Caps = Caps { in_flight: 32, per_second: None };

    /// Keeps a node busy for 60 virtual seconds. Returns the accepted and the rejected requests.
    fn press(
        caps: Caps,
        latency_ms: u64,
        wait: Option<Duration>,
        mut accepts: impl FnMut(u64) -> bool,
    ) -> (u32, u32) {
        let start = Instant::now();
        let mut pacing = Pacing::new(caps, start);
        let mut flying = VecDeque::new();
        let (mut accepted, mut rejected) = (0, 0);
        for ms in 0..60_000 {
            let now = start + Duration::from_millis(ms);
            while let Some(&(started, is_accepted)) = flying.front()
                && started + Duration::from_millis(latency_ms) <= now
            {
                if is_accepted {
                    pacing.succeeded(now)
                } else {
                    pacing.throttled(started, wait, now)
                }
                pacing.release();
                flying.pop_front();
            }
            while pacing.admit(Lane::Backfill, false, now) == Admission::Now {
                assert_eq!(pacing.try_send(now), Ok(()));
                let is_accepted = accepts(ms);
                *(if is_accepted { &mut accepted } else { &mut rejected }) += 1;
                flying.push_back((now, is_accepted));
                assert!(flying.len() <= caps.in_flight);
            }
        }
        (accepted, rejected)
    }

    fn token_bucket(rate: f64, burst: f64) -> Box<dyn FnMut(u64) -> bool> {
        let (mut tokens, mut last) = (burst, 0);
        Box::new(move |ms| {
            tokens = (tokens + (ms - last) as f64 * rate / 1000.0).min(burst);
            last = ms;
            let has_token = tokens >= 1.0;
            tokens -= f64::from(has_token);
            has_token
        })
    }

    fn sliding_window(rate: f64) -> Box<dyn FnMut(u64) -> bool> {
        let mut recent = VecDeque::new();
        Box::new(move |ms| {
            recent.retain(|at| at + 1000 > ms);
            let has_room = (recent.len() as f64) < rate;
            recent.extend(has_room.then_some(ms));
            has_room
        })
    }

    #[test]
    fn an_unknown_limit_is_found_and_nearly_used_up() {
        let mut misses = Vec::new();
        for rate in [20.0, 100.0] {
            for (latency, wait) in [1, 135].into_iter().flat_map(|l| [(l, None), (l, Some(1))]) {
                let nodes = [
                    token_bucket(rate, rate),
                    token_bucket(rate, rate / 4.0),
                    sliding_window(rate),
                ];
                for (kind, node) in nodes.into_iter().enumerate() {
                    let (accepted, rejected) =
                        press(CAPS, latency, wait.map(Duration::from_secs), node);
                    if f64::from(accepted) < 0.9 * 60.0 * rate
                        || rejected * 100 >= 3 * (accepted + rejected)
                    {
                        misses.push(format!(
                            "{rate} {latency} {wait:?} {kind}: {accepted}, {rejected}"
                        ));
                    }
                }
            }
        }
        assert_eq!(misses, [""; 0]);
    }

    #[test]
    fn a_willing_node_gets_the_whole_window() {
        assert!(press(CAPS, 100, None, |_| true).0 > 32 * 595);
    }

    #[test]
    fn the_cap_on_the_rate_holds_in_every_second() {
        let caps = Caps { per_second: Some(50.0), ..CAPS };
        let (accepted, rejected) = press(caps, 1, None, sliding_window(50.0));
        assert_eq!(rejected, 0);
        assert!(accepted > 48 * 60);
    }

    #[test]
    fn stray_rejections_do_not_bring_work_to_a_halt() {
        let mut random = fastrand::Rng::with_seed(1);
        let (accepted, _) = press(CAPS, 1, None, |_| random.f64() > 0.1);
        assert!(accepted > 5 * 60, "{accepted}");
    }

    #[test]
    fn under_a_low_rate_the_tip_leaves_the_backfill_a_third() {
        let start = Instant::now();
        let mut pacing = Pacing::new(Caps { per_second: Some(4.0), ..CAPS }, start);
        let turns = [1, 2, 3, 4, 5, 6].map(|second| {
            let now = start + Duration::from_secs(second);
            let lane = [Lane::Tip, Lane::Backfill]
                .into_iter()
                .find(|lane| pacing.admit(*lane, true, now) == Admission::Now);
            pacing.release();
            lane == Some(Lane::Backfill)
        });
        assert_eq!(turns, [false, false, true, false, false, true]);
    }

    #[test]
    fn backfill_leaves_a_slot_for_the_tip() {
        let now = Instant::now();
        let mut pacing = Pacing::new(Caps { in_flight: 3, per_second: None }, now);
        pacing.reserves_slot = true;
        let admitted = [Lane::Backfill, Lane::Backfill, Lane::Backfill, Lane::Tip, Lane::Tip]
            .map(|lane| pacing.admit(lane, false, now) == Admission::Now);
        assert_eq!(admitted, [true, true, false, true, false]);
    }
}
