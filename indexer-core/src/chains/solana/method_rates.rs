//! The rate of each JSON-RPC method, where a node limits them one by one.
//!
//! The public nodes state these limits in the `x-ratelimit-*` headers of every reply.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::{Instant, sleep_until};

use crate::net::Limiter;
use crate::net::http::Reply;

/// The time that `x-ratelimit-method-limit` is for. After a 429 these nodes ask for a pause as long.
const PERIOD: Duration = Duration::from_secs(10);
/// Requests do not arrive as evenly as they leave.
const SHARE_USED: f64 = 0.95;
/// Other providers put a date in `x-ratelimit-reset`, or the end of a month's quota.
const LONGEST_RESET: Duration = Duration::from_secs(60);

/// What the headers of one reply say.
#[derive(Debug, PartialEq)]
pub(super) struct Stated {
    /// The calls of this method in each [`PERIOD`]. With 0 the method is switched off.
    pub method_limit: Option<u32>,
    /// If no call is left, the time until there is one again.
    pub spent_for: Option<Duration>,
}

impl Stated {
    pub fn in_reply(reply: &Reply) -> Self {
        let number = |name: &str| reply.header(name)?.parse::<u32>().ok();
        let remaining = ["x-ratelimit-remaining", "x-ratelimit-method-remaining"].map(number);
        let reset = number("x-ratelimit-reset").map(|seconds| Duration::from_secs(seconds.into()));
        Self {
            method_limit: number("x-ratelimit-method-limit"),
            spent_for: reset
                .filter(|reset| remaining.contains(&Some(0)) && *reset <= LONGEST_RESET),
        }
    }

    /// How long to wait after a 429 that came with these headers.
    pub fn pause_after_refusal(&self) -> Option<Duration> {
        self.method_limit.map(|_| PERIOD).or(self.spent_for)
    }
}

#[derive(Default)]
pub(super) struct MethodRates(Mutex<BTreeMap<&'static str, Arc<Method>>>);

#[derive(Default)]
struct Method {
    /// The least time between two calls.
    interval: Mutex<Duration>,
    /// Its lock is the queue of the calls that wait.
    last_call: tokio::sync::Mutex<Option<Instant>>,
}

impl MethodRates {
    /// Allows `method` so many calls in each [`PERIOD`], which must be more than 0.
    pub fn set_limit(&self, method: &'static str, calls: u32) {
        *self.of(method).interval.lock() = PERIOD.div_f64(f64::from(calls) * SHARE_USED);
    }

    pub fn allows_in_a_second(&self, method: &'static str, calls: usize) -> bool {
        self.of(method).interval.lock().as_secs_f64() * calls as f64 <= 1.0
    }

    /// Returns when `method` may be called at the node of `limiter`.
    pub async fn wait_for(&self, method: &'static str, limiter: &Limiter) {
        let method = self.of(method);
        let mut last_call = method.last_call.lock().await;
        let interval = *method.interval.lock();
        let next_call = last_call.map(|last| last + interval);
        if let Some(next_call) = next_call.filter(|next| *next > Instant::now()) {
            sleep_until(next_call).await;
        }
        // Calls that were let through during a pause would all leave at its end.
        limiter.wait_out_pause().await;
        *last_call = Some(Instant::now());
    }

    fn of(&self, method: &'static str) -> Arc<Method> {
        Arc::clone(self.0.lock().entry(method).or_default())
    }
}

#[cfg(test)]
mod tests {
    use reqwest::StatusCode;

    use super::*;
    use crate::net::Outbound;

    fn stated(headers: &[(&str, &str)]) -> Stated {
        let header = |(name, value): &(&str, &str)| {
            (format!("x-ratelimit-{name}").parse().unwrap(), value.parse().unwrap())
        };
        let headers = headers.iter().map(header).collect();
        Stated::in_reply(&Reply { status: StatusCode::OK, headers, ..Reply::default() })
    }

    #[test]
    fn only_a_spent_allowance_with_a_near_end_means_a_pause() {
        let pause = |headers| stated(headers).spent_for.map(|pause| pause.as_secs());
        assert_eq!(pause(&[("method-remaining", "0"), ("reset", "3")]), Some(3));
        assert_eq!(pause(&[("remaining", "0"), ("reset", "4")]), Some(4));
        assert_eq!(pause(&[("remaining", "1"), ("reset", "4")]), None);
        assert_eq!(pause(&[("remaining", "0"), ("reset", "1790000000")]), None);
        assert_eq!(pause(&[("remaining", "0"), ("reset", "soon")]), None);
        assert_eq!(stated(&[("method-limit", "10")]).pause_after_refusal(), Some(PERIOD));
    }

    #[tokio::test(start_paused = true)]
    async fn a_method_keeps_to_its_own_limit_and_delays_no_other() {
        let (rates, limiter) = (MethodRates::default(), Outbound::default().limiter);
        rates.set_limit("slow", 10);
        let began = Instant::now();
        for _ in 0..11 {
            rates.wait_for("slow", &limiter).await;
            rates.wait_for("free", &limiter).await;
        }
        assert!((PERIOD..PERIOD * 11 / 10).contains(&began.elapsed()));
    }

    #[tokio::test(start_paused = true)]
    async fn calls_are_spaced_from_the_end_of_a_pause() {
        let (rates, limiter) = (MethodRates::default(), Outbound::default().limiter);
        rates.set_limit("slow", 10);
        let began = Instant::now();
        limiter.pause_for(PERIOD);
        for _ in 0..11 {
            rates.wait_for("slow", &limiter).await;
        }
        assert!(began.elapsed() >= 2 * PERIOD);
    }
}
