//! How much one request may ask for, where a node's operator can set a lower limit than the usual one.

use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;

/// A lower limit is kept for this long. The node may be upgraded, or one host may mix versions.
const LOWER_LIMIT_TIME: Duration = Duration::from_secs(600);

pub(super) struct BatchLimit {
    usual: usize,
    /// The limit since a larger batch was refused, and when that was.
    lower: Mutex<Option<(usize, Instant)>>,
}

impl BatchLimit {
    pub fn new(usual: usize) -> Self {
        Self { usual, lower: Mutex::default() }
    }

    pub fn get(&self) -> usize {
        let recent = self.lower.lock().filter(|(_, since)| since.elapsed() < LOWER_LIMIT_TIME);
        recent.map_or(self.usual, |(limit, _)| limit)
    }

    pub fn lower_to(&self, limit: usize) {
        let limit = limit.min(self.get());
        *self.lower.lock() = Some((limit, Instant::now()));
    }
}
