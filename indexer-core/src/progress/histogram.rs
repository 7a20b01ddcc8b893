//! How long commits take.

use std::time::Duration;

#[derive(Clone, Default)]
pub(crate) struct Histogram {
    /// How many took at most each of [`Self::BOUNDS`].
    pub within: [u64; Self::BOUNDS.len()],
    pub count: u64,
    pub seconds: f64,
}

impl Histogram {
    /// In seconds.
    pub const BOUNDS: [f64; 9] = [0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.25, 1.0, 5.0];

    pub fn observe(&mut self, time: Duration) {
        let seconds = time.as_secs_f64();
        for (within, bound) in self.within.iter_mut().zip(Self::BOUNDS) {
            *within += u64::from(seconds <= bound);
        }
        (self.count, self.seconds) = (self.count + 1, self.seconds + seconds);
    }
}
