//! Waiting between tries.

use std::time::Duration;

const FIRST: Duration = Duration::from_millis(50);

/// Low, so that work resumes within seconds of the end of any outage.
const LONGEST: Duration = Duration::from_secs(2);

/// Delays that double up to a cap. Each is jittered, so that what failed together retries apart.
pub(crate) struct Backoff {
    next: Duration,
    longest: Duration,
}

impl Backoff {
    pub fn new() -> Self {
        Self::up_to(LONGEST)
    }

    pub fn up_to(longest: Duration) -> Self {
        Self { next: FIRST, longest }
    }

    pub fn delay(&mut self) -> Duration {
        let delay = self.next.mul_f64(0.5 + fastrand::f64() / 2.0);
        self.next = (self.next * 2).min(self.longest);
        delay
    }

    pub async fn wait(&mut self) {
        tokio::time::sleep(self.delay()).await;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn delays_grow_to_the_cap_and_differ() {
        let mut backoff = Backoff::new();
        let delays: Vec<_> = (0..100).map(|_| backoff.delay()).collect();
        assert!(delays[0] <= FIRST);
        assert!(delays[10..].iter().all(|delay| (LONGEST / 2..=LONGEST).contains(delay)));
        assert!(delays[10..].iter().any(|delay| *delay != delays[10]));
    }
}
