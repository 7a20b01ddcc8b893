//! How often a lasting fault is logged.

use std::time::Duration;

use tokio::time::Instant;

const INTERVAL: Duration = Duration::from_secs(10);

/// Keeps a lasting fault to one line of the log every ten seconds.
#[derive(Default)]
pub(crate) struct Throttle {
    last_line: Option<Instant>,
}

impl Throttle {
    /// Whether a line may be logged now. If so, it counts as logged.
    pub fn allows(&mut self) -> bool {
        let is_due = self.last_line.is_none_or(|last| last.elapsed() >= INTERVAL);
        if is_due {
            self.last_line = Some(Instant::now());
        }
        is_due
    }
}
