//! The limit on each method that the public nodes have, and the headers that state it.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

const WINDOW: Duration = Duration::from_secs(10);

/// When each method's window began, and its calls since then.
#[derive(Default)]
pub(super) struct Quotas(BTreeMap<String, (Instant, u32)>);

pub(super) struct Standing {
    pub is_over: bool,
    pub headers: Vec<(&'static str, String)>,
}

impl Quotas {
    /// Counts a call of `method`, which may have `limit` in a window.
    pub fn count(&mut self, method: &str, limit: u32) -> Standing {
        let window = self.0.entry(method.to_owned()).or_insert((Instant::now(), 0));
        if window.0.elapsed() >= WINDOW {
            *window = (Instant::now(), 0);
        }
        let (began, calls) = window;
        *calls += 1;
        let seconds_left = WINDOW.saturating_sub(began.elapsed()).as_secs_f64().ceil();
        let headers = vec![
            ("x-ratelimit-method-limit", limit.to_string()),
            ("x-ratelimit-method-remaining", limit.saturating_sub(*calls).to_string()),
            ("x-ratelimit-reset", seconds_left.to_string()),
        ];
        Standing { is_over: *calls > limit, headers }
    }
}
