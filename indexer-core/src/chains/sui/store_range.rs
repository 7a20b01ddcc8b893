//! Which checkpoints a store has. It lists none, so its ends are found by probing.
//!
//! A search starts from any checkpoint that the store is known to have. The public stores keep only
//! 30 days, so an early checkpoint cannot be counted on for that.

use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::OnceCell;
use tokio::time::{Instant, timeout};

use super::grpc::Grpc;
use super::store::Store;
use crate::height::Height;
use crate::net::Fault;

/// A tip that stays this long may be the edge of a gap.
const STILL: Duration = Duration::from_secs(10);
/// How far past a gap the search looks.
const FARTHEST_STEP: u64 = 1 << 30;
/// After the first search, one that takes longer gives what it has found, and the next goes on from there.
const SEARCH_TIME: Duration = Duration::from_secs(1);
/// How long the node of the stream gets to name its tip.
const NODE_TIMEOUT: Duration = Duration::from_secs(3);
/// How far behind that node the store is looked for. The last is about 12 days.
const LAGS: [u64; 7] = [0, 16, 256, 4_096, 65_536, 1 << 20, 1 << 22];

/// What the settings and the database say of the checkpoints that will be asked for.
#[derive(Default)]
pub(super) struct SearchHints {
    /// Checkpoints that are likely to exist, the highest first.
    pub likely_checkpoints: Vec<Height>,
    /// The node of `--streaming-url`, near whose tip the store's should be.
    pub node_of_stream: Option<Grpc>,
    /// The last checkpoint that is needed.
    pub last: Option<Height>,
    pub wants_earliest: bool,
}

pub(crate) struct StoreRange {
    pub(super) store: Store,
    hints: SearchHints,
    tip: Mutex<Option<Tip>>,
    oldest: OnceCell<Height>,
}

/// The highest checkpoint that the store is known to have.
#[derive(Clone, Copy)]
struct Tip {
    height: Height,
    /// When it was found, or when the last look past it ended.
    since: Instant,
    /// How far past it to look next, once it has stood still.
    next_step: u64,
}

impl Tip {
    const FIRST_STEP: u64 = 2;

    fn at(height: Height) -> Self {
        Self { height, since: Instant::now(), next_step: Self::FIRST_STEP }
    }
}

impl StoreRange {
    pub(super) fn new(store: Store, hints: SearchHints) -> Self {
        Self { store, hints, tip: Mutex::new(None), oldest: OnceCell::new() }
    }

    pub(super) async fn tip(&self) -> Result<Height, Fault> {
        let known = *self.tip.lock();
        let found = match known {
            None => self.search_upward(self.starting_point().await?, None).await?,
            Some(known) => self.follow(known).await?,
        };
        let mut tip = self.tip.lock();
        let higher = tip.filter(|tip| tip.height >= found).unwrap_or_else(|| Tip::at(found));
        *tip = Some(higher);
        Ok(higher.height)
    }

    /// Fails if the store lacks what was taken for its tip, which the next search then finds anew.
    pub(super) async fn confirm_tip(&self) -> Result<(), Fault> {
        let known = *self.tip.lock();
        match known {
            Some(tip) if self.store.has(tip.height).await? => Ok(()),
            _ => {
                *self.tip.lock() = None;
                Err(Fault::Busy("it lacks the checkpoint that seemed to be its newest".to_owned()))
            }
        }
    }

    /// The search is worth its requests only for `--first-block earliest`. Otherwise the answer is 0.
    pub(super) async fn oldest(&self) -> Result<Height, Fault> {
        let search = || async {
            // It may keep checkpoint 0 for good, and none of those that follow.
            if !self.hints.wants_earliest
                || (self.store.has(Height::GENESIS).await?
                    && self.store.has(Height::GENESIS.next()).await?)
            {
                return Ok(Height::GENESIS);
            }
            self.bisect(self.tip().await?, Height::GENESIS, None).await
        };
        self.oldest.get_or_try_init(search).await.copied()
    }

    async fn follow(&self, known: Tip) -> Result<Height, Fault> {
        let deadline = Instant::now() + SEARCH_TIME;
        let found = self.search_upward(known.height, Some(deadline)).await?;
        if found > known.height || known.since.elapsed() < STILL {
            return Ok(found);
        }

        // Each poll takes one more look past a possible gap, so a still chain costs little.
        let step = known.next_step;
        let mut beyond = self.first_present([known.height + step]).await?;
        if step == Tip::FIRST_STEP {
            let watermark = self.store.watermark().await?.filter(|stated| *stated > known.height);
            beyond = beyond.max(self.first_present(watermark).await?);
        }
        let next = match step {
            FARTHEST_STEP => Tip::at(known.height),
            _ => Tip { next_step: 2 * step, ..known },
        };
        if let Some(tip) = self.tip.lock().as_mut().filter(|tip| tip.height == known.height) {
            *tip = next;
        }
        Ok(beyond.unwrap_or(found))
    }

    /// A checkpoint that the store has, as near to its tip as anything can tell.
    async fn starting_point(&self) -> Result<Height, Fault> {
        if let Some(found) = self.first_present(self.store.watermark().await?).await? {
            return Ok(found);
        }
        if let Some(found) = self.first_present(self.store.end_of_last_epoch().await?).await? {
            return Ok(found);
        }
        if let Some(found) = self.first_present(self.below_tip_of_node().await).await? {
            return Ok(found);
        }
        let likely = &self.hints.likely_checkpoints;
        match self.first_present(likely.iter().copied()).await? {
            // Checkpoint 0 may be kept for good, far below all the others.
            Some(found) if found <= Height::GENESIS.next() => {
                Ok(self.first_present(self.far_above(found)).await?.unwrap_or(found))
            }
            Some(found) => Ok(found),
            None => {
                let tried: Vec<_> = likely.iter().map(Height::to_string).collect();
                Err(Fault::Unusable(format!(
                    "it has no watermark file, no epochs.json and none of the checkpoints {}, which may \
                     have expired or not exist yet; a node as `--streaming-url`, or a recent number as \
                     `--first-block`, would show where its checkpoints are",
                    tried.join(", ")
                )))
            }
        }
    }

    async fn below_tip_of_node(&self) -> Vec<Height> {
        let Some(node) = &self.hints.node_of_stream else { return Vec::new() };
        match timeout(node.limiter().paced_timeout(NODE_TIMEOUT), node.info()).await {
            Ok(Ok(info)) => LAGS.iter().filter_map(|lag| info.tip.checked_sub(*lag)).collect(),
            _ => Vec::new(),
        }
    }

    /// Heights at doubling distances above `height`, the farthest first.
    fn far_above(&self, height: Height) -> Vec<Height> {
        let heights = (1..=FARTHEST_STEP.ilog2()).rev().map(|power| height + (1 << power));
        heights.filter(|height| *height <= self.last_needed()).collect()
    }

    async fn first_present(
        &self,
        candidates: impl IntoIterator<Item = Height>,
    ) -> Result<Option<Height>, Fault> {
        for candidate in candidates {
            if candidate <= Height::MAX && self.store.has(candidate).await? {
                return Ok(Some(candidate));
            }
        }
        Ok(None)
    }

    /// Doubles its step until a checkpoint is absent, and then halves the distance to that one.
    async fn search_upward(
        &self,
        mut present: Height,
        deadline: Option<Instant>,
    ) -> Result<Height, Fault> {
        let mut step = 1_u64;
        while present < self.last_needed() && !has_passed(deadline) {
            let next = (present + step).min(self.last_needed());
            if !self.store.has(next).await? {
                return self.bisect(present, next, deadline).await;
            }
            present = next;
            step = step.saturating_mul(2);
        }
        Ok(present)
    }

    /// The checkpoint nearest to `absent` that it has.
    async fn bisect(
        &self,
        mut present: Height,
        mut absent: Height,
        deadline: Option<Instant>,
    ) -> Result<Height, Fault> {
        while present.distance(absent) > 1 && !has_passed(deadline) {
            let middle = present.midpoint(absent);
            if self.store.has(middle).await? { present = middle } else { absent = middle }
        }
        Ok(present)
    }

    fn last_needed(&self) -> Height {
        self.hints.last.unwrap_or(Height::MAX)
    }
}

fn has_passed(deadline: Option<Instant>) -> bool {
    deadline.is_some_and(|deadline| Instant::now() >= deadline)
}
