//! Reading again the blocks that a table has had, beside any collector that is running.

use std::ops::{Range, RangeInclusive};
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::{Instant, timeout_at};

use super::consecutive_failures::{ConsecutiveFailures, WrongStruct};
use super::decoded::Decoded;
use super::feed::{Feed, FeedSource};
use super::live::StreamCache;
use super::{Engine, EnginePlan, check_chain};
use crate::Error;
use crate::collector_spec::CollectorSpec;
use crate::config::Settings;
use crate::db::checkpoints::Checkpoint;
use crate::height::Height;
use crate::source::Storage;

/// A part ends once its events take this much memory, or it has been filled for this long.
const PART_BYTES: usize = 4 << 20;
const PART_TIME: Duration = Duration::from_secs(1);

impl Engine {
    /// An engine with this one collector, whose nodes have the chain and the event of its `stored` checkpoint.
    pub async fn for_history(
        collector: &Arc<CollectorSpec>,
        stored: &Checkpoint,
        settings: &Settings,
    ) -> Result<Self, Error> {
        if stored.version_count() > collector.for_each_version().count() {
            let problem = format!(
                "`{}` holds a version of its event that this program would miss",
                collector.name
            );
            return Err(Error::superseded(problem, "run the newer program"));
        }
        let all_stored = std::slice::from_ref(stored);
        let plan = EnginePlan::new(collector.chain, std::slice::from_ref(collector), settings)?;
        let engine = plan.connect(all_stored).await?;
        check_chain(all_stored, &engine.chain_id)?;
        engine.collectors[0].check_event_type(stored)?;
        Error::all(engine.check(all_stored).await)?;
        Ok(engine)
    }

    /// Some `versions` and `blocks` of the one collector that it was made for.
    pub fn history(
        &self,
        storage: Storage,
        versions: Range<usize>,
        blocks: RangeInclusive<Height>,
    ) -> Feed {
        let (_, empty_cache) = watch::channel(StreamCache::default());
        let feeds = FeedSource { source: Arc::clone(&self.source), storage, cache: empty_cache };
        feeds.feed(&self.collectors[0], versions, blocks)
    }
}

/// Some blocks of a feed, decoded.
pub(super) struct Part {
    /// They begin before those of the last part ended, if that part was wrong from there on.
    pub blocks: RangeInclusive<Height>,
    pub decoded: Decoded,
}

impl Part {
    /// Reads batches from `feed`, which is not finished, until they are worth a transaction.
    pub async fn read(
        feed: &mut Feed,
        collector: &CollectorSpec,
        failures: &mut ConsecutiveFailures,
    ) -> Result<Self, Error> {
        let mut first = feed.next_block();
        let mut decoded = Decoded::new(collector, &Arc::default());
        let mut batch = feed.next().await?;
        let deadline = Instant::now() + PART_TIME;
        loop {
            if let Some(wrong) = batch.replaces_from {
                decoded.forget_from(wrong);
                first = first.min(wrong);
            }
            let blocks = first..=batch.through;
            for item in batch.items {
                failures.record(decoded.push(item)).map_err(WrongStruct::into_error)?;
            }
            if feed.is_finished() || decoded.bytes() >= PART_BYTES {
                return Ok(Self { blocks, decoded });
            }
            match timeout_at(deadline, feed.next()).await {
                Ok(next) => batch = next?,
                Err(_) => return Ok(Self { blocks, decoded }),
            }
        }
    }
}
