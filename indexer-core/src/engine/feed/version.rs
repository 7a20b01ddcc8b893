//! The blocks of one version of a collector's event, from the stream's cache where that has them, and by polling where not.
//!
//! - **Order.** Each batch begins where the last one ended, unless it says that it replaces blocks.
//! - **Back-pressure.** The reader makes new requests only while [`VersionFeed::next`] is polled.
//! - **End.** It must not be polled after its last block. Dropping it cancels what is in flight.

use std::sync::Arc;

use tokio::sync::watch;

use crate::Error;
use crate::engine::live::StreamCache;
use crate::height::Height;
use crate::net::{Indexed, Lane};
use crate::progress::Activity;
use crate::source::{Batch, Reader, Source, Storage};

/// A collector that starts at the tip, or has reached it, keeps its priority until it is this far behind.
const MAX_BLOCKS_BEHIND_AT_TIP: u64 = 500;

pub(super) struct VersionFeed {
    cache: watch::Receiver<StreamCache>,
    poller: Poller,
    /// The first block that is not yet delivered.
    next: Height,
    last: Height,
    is_at_tip: bool,
}

/// The polling half of a feed.
struct Poller {
    source: Arc<dyn Source>,
    storage: Storage,
    collector: usize,
    /// Dropped when the stream takes over, along with whatever it still has in flight.
    reader: Option<Box<dyn Reader>>,
    /// The highest block that the reader has been told to read.
    reader_goal: Height,
}

impl VersionFeed {
    pub fn new(
        source: Arc<dyn Source>,
        storage: Storage,
        collector: usize,
        cache: watch::Receiver<StreamCache>,
        first: Height,
        last: Height,
    ) -> Self {
        let is_at_tip = source.nodes().tip().blocks_above(first) <= MAX_BLOCKS_BEHIND_AT_TIP;
        let poller =
            Poller { source, storage, collector, reader: None, reader_goal: Height::GENESIS };
        Self { cache, poller, next: first, last, is_at_tip }
    }

    /// Goes on from the block `first`, which it may have delivered already.
    pub fn go_back_to(&mut self, first: Height) {
        self.next = first;
        self.poller.reader = None;
    }

    pub fn is_at_tip(&self) -> bool {
        self.is_at_tip
    }

    /// How the last batch came.
    pub fn activity(&self) -> Activity {
        match self.poller.reader {
            None => Activity::Streaming,
            Some(_) if self.is_at_tip => Activity::Polling,
            Some(_) => Activity::Backfilling,
        }
    }

    /// The next batch. Dropping the future loses nothing.
    pub async fn next(&mut self) -> Result<Batch, Error> {
        let Poller { source, collector, .. } = &self.poller;
        let has_to_wait = source.nodes().settled() < Some(self.next);
        if has_to_wait || !self.is_at_tip {
            source.set_caught_up(*collector, has_to_wait);
        }

        let batch = self.next_from_cache_or_poller().await?;
        self.next = batch.through.next();

        let nodes = self.poller.source.nodes();
        let reference_block = batch.reference_block.clone();
        nodes.record_indexed(Indexed { height: Some(batch.through), reference_block });
        let behind = nodes.settled().map_or(0, |settled| settled.blocks_above(batch.through));
        self.is_at_tip = behind == 0 || (self.is_at_tip && behind <= MAX_BLOCKS_BEHIND_AT_TIP);
        Ok(batch)
    }

    async fn next_from_cache_or_poller(&mut self) -> Result<Batch, Error> {
        let lane = if self.is_at_tip { Lane::Tip } else { Lane::Backfill };
        loop {
            let is_expected_by_stream;
            let last_to_poll;
            {
                let cache = self.cache.borrow_and_update();
                if let Some(batch) = cache.batch(self.poller.collector, self.next, self.last) {
                    self.poller.reader = None;
                    return Ok(batch);
                }
                is_expected_by_stream = cache.expects(self.next);
                last_to_poll =
                    cache.last_before(self.next).map_or(self.last, |end| end.min(self.last));
            }
            let poll = async {
                self.poller.wait_for(self.next, is_expected_by_stream).await?;
                self.poller.read(self.next, last_to_poll, lane).await
            };
            tokio::select! {
                polled = poll => {
                    if let Some(batch) = polled? {
                        return Ok(batch);
                    }
                }
                Ok(()) = self.cache.changed() => {}
            }
        }
    }
}

impl Poller {
    /// Waits until the block `height` is safe to ask for.
    async fn wait_for(&mut self, height: Height, is_expected_by_stream: bool) -> Result<(), Error> {
        let nodes = self.source.nodes();
        // While the stream is due to bring the block, nothing asks for the tip.
        if is_expected_by_stream {
            nodes.wait_passively_for(height).await;
            return Ok(());
        }
        nodes.wait_for(height).await
    }

    /// A batch from `first` to at most `last`, or `None` if the tip has fallen below what was asked for.
    async fn read(
        &mut self,
        first: Height,
        last: Height,
        lane: Lane,
    ) -> Result<Option<Batch>, Error> {
        let nodes = self.source.nodes();
        let settled = nodes.settled().unwrap_or(first).max(first);
        let last = last.min(settled);
        // A reader cannot be told to give up blocks, so one that has too many is replaced.
        if self.reader.is_none() || nodes.tip() < self.reader_goal {
            self.reader = None;
            self.reader_goal = Height::GENESIS;
        }
        self.reader_goal = self.reader_goal.max(last);
        let new_reader = || self.source.reader(self.collector, first, &self.storage);
        let reader = self.reader.get_or_insert_with(new_reader);
        tokio::select! {
            batch = reader.next(last, lane) => batch.map(Some),
            () = nodes.tip_falls_below(self.reader_goal) => Ok(None),
        }
    }
}

impl Drop for VersionFeed {
    fn drop(&mut self) {
        self.poller.source.set_caught_up(self.poller.collector, false);
    }
}
