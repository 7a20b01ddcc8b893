//! Finds the block of a moment, in few requests. It relies on block times never falling.

use std::ops::RangeInclusive;

use crate::height::Height;
use crate::{Error, Timestamp};

/// The search goes back from the newest block, this many times as far with each request. So it asks
/// for the oldest block only if it has to: a node may prune that one at any moment.
const STRIDE_GROWTH: u64 = 16;

/// Where a moment lies among some blocks.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Placement {
    /// Not even the first block is older. That one has this time.
    BeforeAll(Timestamp),
    /// This block is the first that is not older.
    At(Height),
    /// Even the last block is older. That one has this time.
    AfterAll(Timestamp),
}

#[derive(Clone, Copy)]
struct Probe {
    height: Height,
    time: Timestamp,
}

/// Places `moment` among `blocks`, whose times `time_of` gives.
pub(crate) async fn place<F: Future<Output = Result<Timestamp, Error>>>(
    moment: Timestamp,
    blocks: RangeInclusive<Height>,
    time_of: impl Fn(Height) -> F,
) -> Result<Placement, Error> {
    let (first, last) = blocks.into_inner();
    let mut later = Probe { height: last, time: time_of(last).await? };
    if later.time < moment {
        return Ok(Placement::AfterAll(later.time));
    }
    let mut stride = STRIDE_GROWTH;
    let mut earlier = loop {
        if later.height <= first {
            return Ok(Placement::BeforeAll(later.time));
        }
        let height = later.height.saturating_sub(stride).max(first);
        let probe = Probe { height, time: time_of(height).await? };
        if probe.time < moment {
            break probe;
        }
        later = probe;
        stride = stride.saturating_mul(STRIDE_GROWTH);
    };

    let mut is_estimate_useful = true;
    while earlier.height.next() < later.height {
        let gap = later.height.distance(earlier.height);
        let height = match is_estimate_useful {
            true => estimate(moment, earlier, later),
            false => earlier.height.midpoint(later.height),
        };
        let probe = Probe { height, time: time_of(height).await? };
        *(if probe.time < moment { &mut earlier } else { &mut later }) = probe;
        // A halving follows each estimate that did less, which bounds the requests on any chain.
        is_estimate_useful =
            !is_estimate_useful || later.height.distance(earlier.height) <= gap / 2;
    }
    Ok(Placement::At(later.height))
}

/// A block between the two, where `moment` would be if blocks came evenly.
fn estimate(moment: Timestamp, earlier: Probe, later: Probe) -> Height {
    let micros_to = |time: Timestamp| (time.unix_micros() - earlier.time.unix_micros()) as f64;
    let share = micros_to(moment) / micros_to(later.time);
    let blocks = share * later.height.distance(earlier.height) as f64;
    (earlier.height + blocks as u64).clamp(earlier.height.next(), later.height.previous())
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    const TIP: u64 = 400_000_000;

    fn at(seconds: u64) -> Timestamp {
        Timestamp::from_unix_seconds(seconds).unwrap()
    }

    /// Where the second `wanted` is, and how many requests that took.
    async fn search(wanted: u64, seconds_of: fn(u64) -> u64) -> (Placement, u32) {
        let requests = Cell::new(0);
        let time_of = |height: Height| {
            requests.set(requests.get() + 1);
            std::future::ready(Ok(at(seconds_of(height.to_u64()))))
        };
        let blocks = Height::GENESIS..=Height::saturating(TIP);
        (place(at(wanted), blocks, time_of).await.unwrap(), requests.get())
    }

    #[tokio::test]
    async fn the_first_block_of_any_second_is_found_in_a_few_dozen_requests() {
        let chains: [fn(u64) -> u64; 4] = [
            |height| 1_000 + height * 2 / 5,
            |height| if height == 0 { 0 } else { 1_700_000_000 + height / 4 },
            |height| height / 10 + height / 50_000_000 * 86_400,
            |height| height + height.min(TIP / 2) * 9,
        ];
        let mut random = fastrand::Rng::with_seed(1);
        for seconds_of in chains {
            for _ in 0..200 {
                let wanted = seconds_of(random.u64(100..=TIP));
                let (Placement::At(found), requests) = search(wanted, seconds_of).await else {
                    panic!("no block has the second {wanted}");
                };
                let found = found.to_u64();
                assert!(seconds_of(found - 1) < wanted && seconds_of(found) == wanted);
                assert!(requests <= 48, "{requests} requests");
            }
        }
    }

    #[tokio::test]
    async fn a_moment_outside_of_the_blocks_says_which_end_it_is_past() {
        let seconds_of = |height| 1_000 + height;
        assert_eq!(search(1_000, seconds_of).await.0, Placement::BeforeAll(at(1_000)));
        assert_eq!(search(TIP * 2, seconds_of).await.0, Placement::AfterAll(at(1_000 + TIP)));
    }
}
