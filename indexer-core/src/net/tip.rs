//! What is believed of one node's newest block, from its replies. Nothing here does I/O.
//!
//! Any one reply may be wrong. So a rise counts once the next reply is as high, and the tip falls
//! again once several replies in a row are lower.

use std::collections::VecDeque;
use std::time::Duration;

use tokio::time::Instant;

use crate::height::Height;

/// One or two lower replies are most likely from a server that lags.
const REPLIES_BEFORE_FALLING: usize = 3;

/// Twenty times the fastest known network. A block this far below the tip is surely old enough.
const BLOCKS_PER_SECOND_OF_LAG: f64 = 100.0;
/// After this long without a reply, the blocks that the next one names are not all new.
const LONG_PAUSE: Duration = Duration::from_secs(10);

#[derive(Default)]
pub(super) struct Tip {
    /// How long the servers behind the node's URL may take to get a block.
    lag: Duration,
    /// The largest rise that one reply is enough for.
    trusted_rise: u64,
    /// The last few replies, the newest first, each with its time.
    replies: VecDeque<(Height, Instant)>,
    height: Height,
    settled: Option<Height>,
    /// Blocks above `settled` that were named, each with the time at which the servers should have it.
    unsettled: Vec<(Height, Instant)>,
}

impl Tip {
    pub fn new(lag: Duration, trusted_rise: u64) -> Self {
        Self { lag, trusted_rise, ..Self::default() }
    }

    /// The newest block that the node is believed to have.
    pub fn height(&self) -> Height {
        self.height
    }

    /// The newest block that every server behind its URL has had time to get.
    pub fn settled(&self) -> Option<Height> {
        self.settled
    }

    /// What it last said, believed or not, and when.
    pub fn last_reply(&self) -> Option<(Height, Instant)> {
        self.replies.front().copied()
    }

    pub fn has_unconfirmed_rise(&self) -> bool {
        self.last_reply().is_some_and(|(named, _)| named > self.height)
    }

    /// Takes a reply that names the block `named` as the newest.
    pub fn observe(&mut self, named: Height, now: Instant) {
        let previous = self.last_reply();
        self.replies.push_front((named, now));
        self.replies.truncate(REPLIES_BEFORE_FALLING);

        let confirmed = match previous {
            None => Height::GENESIS,
            Some(_) if named.blocks_above(self.height) <= self.trusted_rise => named,
            Some((before, _)) => before.min(named),
        };
        let highest_recent = self.replies.iter().map(|(height, _)| *height).max().unwrap_or(named);
        self.height = self.height.max(confirmed).min(highest_recent);
        self.settled = self.settled.min(Some(self.height));

        let highest_plausible = self.height.max(named);
        self.unsettled.retain(|(height, _)| *height <= highest_plausible);
        if self.unsettled.iter().all(|(height, _)| *height < named) {
            self.unsettled.push((named, now + self.lag));
        }
        if previous.is_none_or(|(_, at)| now - at > LONG_PAUSE) {
            let margin = (self.lag.as_secs_f64() * BLOCKS_PER_SECOND_OF_LAG) as u64;
            self.unsettled.extend(named.checked_sub(margin).map(|old_enough| (old_enough, now)));
        }
        self.settle(now);
    }

    /// Counts as settled the blocks that are confirmed and old enough at `now`.
    pub fn settle(&mut self, now: Instant) {
        let is_ready = |(height, due): &&(Height, Instant)| *height <= self.height && *due <= now;
        let newest_ready = self.unsettled.iter().filter(is_ready).map(|(height, _)| *height).max();
        self.settled = self.settled.max(newest_ready);
        self.unsettled.retain(|(height, _)| Some(*height) > self.settled);
    }

    /// When [`Self::settle`] next has work to do, unless a reply comes first.
    pub fn next_settlement(&self) -> Option<Instant> {
        let confirmed = self.unsettled.iter().filter(|(height, _)| *height <= self.height);
        confirmed.map(|(_, due)| *due).min()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECOND: Duration = Duration::from_secs(1);

    /// The tip and the settled block after each of `replies`, which come a second apart.
    fn beliefs(mut tip: Tip, replies: &[u64]) -> Vec<(u64, Option<u64>)> {
        let began = Instant::now();
        let observe = |(second, named): (u32, &u64)| {
            tip.observe(Height::saturating(*named), began + SECOND * second);
            (tip.height().to_u64(), tip.settled().map(Height::to_u64))
        };
        (0..).zip(replies).map(observe).collect()
    }

    #[test]
    fn one_wrong_reply_never_puts_the_tip_past_the_true_head() {
        for seed in 0..500 {
            let mut random = fastrand::Rng::with_seed(seed);
            let rise = |head: &mut u64, _| {
                *head += random.u64(..5);
                Some(*head)
            };
            let heads: Vec<u64> = (0..12).scan(1_000, rise).collect();
            let mut replies = heads.clone();
            let errors = [0, 1_001, 1_040, 1_000_000];
            replies[random.usize(..9)] = errors[random.usize(..errors.len())];

            let lag = SECOND * random.u32(..2);
            let beliefs = beliefs(Tip::new(lag, 0), &replies);
            for ((height, settled), head) in beliefs.iter().zip(&heads) {
                assert!(height <= head && *settled <= Some(*height), "seed {seed}");
            }
            assert!(beliefs[11].1 >= Some(heads[10]), "seed {seed}");
        }
    }

    #[test]
    fn a_tip_falls_at_the_third_lower_reply() {
        let beliefs = beliefs(Tip::new(Duration::ZERO, 0), &[200, 200, 10, 11, 12, 13]);
        let heights: Vec<_> = beliefs.iter().map(|(height, _)| *height).collect();
        assert_eq!(heights, [0, 200, 200, 200, 12, 12]);
        assert_eq!(beliefs[4].1, Some(12));
    }

    #[test]
    fn a_trusted_rise_counts_at_once_and_a_jump_does_not() {
        let beliefs = beliefs(Tip::new(Duration::ZERO, 10), &[100, 100, 110, 900, 111]);
        assert_eq!(beliefs[2..], [(110, Some(110)), (110, Some(110)), (111, Some(111))]);
    }

    #[test]
    fn a_wrong_reply_does_not_shorten_the_lag_of_later_blocks() {
        let beliefs = beliefs(Tip::new(3 * SECOND, 0), &[5, 5, 900, 6, 6, 6, 6]);
        let settled: Vec<_> = beliefs.iter().map(|(_, settled)| *settled).collect();
        assert_eq!(settled[3..], [Some(5), Some(5), Some(5), Some(6)]);
    }
}
