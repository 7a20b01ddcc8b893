//! What every loop of retries needs: how long to wait, when to give up, and how often to log.

mod backoff;
mod streak;
mod throttle;

pub(crate) use backoff::Backoff;
pub(crate) use streak::Streak;
pub(crate) use throttle::Throttle;
