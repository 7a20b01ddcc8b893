//! The one stream that all collectors share, and a cache of the recent blocks that it brought.
//!
//! The stream is only ever a shortcut. A collector whose next block is in the cache takes it from
//! there, and any other collector polls. So a gap, a reconnect or a collector that falls behind
//! needs no hand-over, and can lose nothing.
//!
//! - **Order.** The cache holds consecutive blocks. It starts anew after a gap.
//! - **Back-pressure.** There is none: the oldest blocks leave a full cache.
//! - **End.** A stream that ends is opened again, at the next endpoint, until [`follow`] is dropped.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout};

use crate::height::Height;
use crate::net::{BlockRef, Fault, NodePool};
use crate::progress::{RunProgress, StreamState};
use crate::retry::Backoff;
use crate::source::shared::Shared;
use crate::source::{Batch, Block, Source, Stream, StreamEnded, StreamEndpoint};

/// How long a server may take to accept a subscription.
const SUBSCRIBE_TIMEOUT: Duration = Duration::from_secs(5);
/// After this long without a block, collectors poll, to tell a dead stream from a still chain.
const SILENCE: Duration = Duration::from_secs(3);
/// The longest wait before the stream is tried again.
const LONGEST_RETRY: Duration = Duration::from_secs(10);

/// Beyond this the oldest blocks leave the cache, and a collector that still needs them polls.
const MAX_CACHE_BYTES: usize = 4 << 20;

/// Consecutive streamed blocks.
#[derive(Default)]
pub(super) struct StreamCache {
    /// The heights that it covers. The end is the block that the stream should bring next.
    heights: Range<Height>,
    /// Those of its blocks that hold items.
    blocks: VecDeque<Block>,
    bytes: usize,
    newest: Option<BlockRef>,
    /// Whether blocks are arriving.
    is_flowing: bool,
}

impl StreamCache {
    /// The items of `collector` from `first` up to at most `last`, if `first` is here.
    pub fn batch(&self, collector: usize, first: Height, last: Height) -> Option<Batch> {
        if !self.heights.contains(&first) {
            return None;
        }
        let through = last.min(self.heights.end.previous());
        let start = self.blocks.partition_point(|block| block.height < first);
        let blocks = self.blocks.range(start..).take_while(|block| block.height <= through);
        let items = blocks.flat_map(|block| block.items_of(collector)).cloned().collect();
        let reference_block = self.newest.clone().filter(|newest| newest.height == through);
        Some(Batch { reference_block, ..Batch::new(items, through) })
    }

    /// Whether the block at `height` is about to arrive.
    pub fn expects(&self, height: Height) -> bool {
        self.is_flowing && self.heights.end == height
    }

    /// The last block before the cache, if polling from `height` would run into the cache.
    pub fn last_before(&self, height: Height) -> Option<Height> {
        (height < self.heights.start).then(|| self.heights.start.previous())
    }

    /// Has collectors poll for the next block. Returns whether that is a change.
    fn stop_flowing(&mut self) -> bool {
        let was_flowing = self.is_flowing;
        self.is_flowing = false;
        was_flowing
    }

    fn push(&mut self, block: Block) {
        if block.height != self.heights.end {
            *self = Self { heights: block.height..block.height, ..Self::default() };
        }
        self.heights.end = block.height.next();
        self.is_flowing = true;
        self.newest = block.reference_block();
        while self.bytes > MAX_CACHE_BYTES
            && let Some(oldest) = self.blocks.pop_front()
        {
            self.bytes -= oldest.size();
            self.heights.start = oldest.height.next();
        }
        if !block.items.is_empty() {
            self.bytes += block.size();
            self.blocks.push_back(block);
        }
    }
}

/// Keeps `cache` filled for as long as it is polled. It returns at once if the source has no stream.
pub(super) async fn follow(
    source: Arc<dyn Source>,
    chain_id: String,
    cache: watch::Sender<StreamCache>,
    run_progress: Arc<RunProgress>,
) {
    let endpoints = source.stream_endpoints();
    if !endpoints.is_empty() {
        run_progress.set_stream(StreamState::Opening);
    }
    let mut backoff = Backoff::up_to(LONGEST_RETRY);
    let mut has_warned = false;
    for endpoint in endpoints.iter().cycle() {
        let began = Instant::now();
        let mut connection = Connection {
            nodes: source.nodes(),
            cache: &cache,
            run_progress: &run_progress,
            last_height: None,
            unconfirmed: None,
            asked_wait: Duration::ZERO,
        };
        let reason = connection.run(&**endpoint, &chain_id).await;
        cache.send_if_modified(StreamCache::stop_flowing);
        run_progress.set_stream(StreamState::Down(reason.to_string()));

        let brought_blocks = connection.last_height.is_some();
        // A stream that breaks as soon as it opens must not be reopened at full speed.
        if brought_blocks && began.elapsed() > SILENCE {
            backoff = Backoff::up_to(LONGEST_RETRY);
        }
        if brought_blocks || !has_warned {
            tracing::warn!("no stream ({reason}); polling until there is one");
            has_warned = true;
        }
        sleep(backoff.delay().max(connection.asked_wait)).await;
    }
}

/// One subscription, from its request to its end.
struct Connection<'a> {
    nodes: &'a NodePool,
    cache: &'a watch::Sender<StreamCache>,
    run_progress: &'a RunProgress,
    /// The height of the last block that it brought.
    last_height: Option<Height>,
    /// A block that does not follow the one before may be under a wrong height. Its successor confirms it.
    unconfirmed: Option<Block>,
    /// How long the server has asked us to stay away.
    asked_wait: Duration,
}

impl Connection<'_> {
    async fn run(&mut self, endpoint: &dyn StreamEndpoint, chain_id: &str) -> StreamEnded {
        let mut stream = match self.subscribe(endpoint, chain_id).await {
            Ok(stream) => stream,
            Err(ended) => return ended,
        };
        let tip_at_start = self.nodes.tip();
        loop {
            let due = self.last_height.unwrap_or(tip_at_start).next();
            let accepted = match self.next_block(&mut *stream, due).await {
                Ok(block) => self.accept(block),
                Err(ended) => Err(ended),
            };
            if let Err(ended) = accepted {
                return ended;
            }
        }
    }

    async fn subscribe(
        &mut self,
        endpoint: &dyn StreamEndpoint,
        chain_id: &str,
    ) -> Result<Box<dyn Stream>, StreamEnded> {
        let time_limit = self.nodes.paced_timeout(SUBSCRIBE_TIMEOUT);
        let stream = match timeout(time_limit, endpoint.subscribe(chain_id)).await {
            Ok(Ok(stream)) => stream,
            Ok(Err(fault)) => {
                if let Fault::Throttled { wait: Some(wait) } = fault {
                    self.asked_wait = wait;
                }
                return Err(StreamEnded(fault.to_string()));
            }
            Err(_) => return Err(StreamEnded("no answer to the subscription".to_owned())),
        };
        if !self.nodes.check_for_stream(endpoint.name()).await {
            let reason = "its node has not shown that it has the database's chain";
            return Err(StreamEnded(reason.to_owned()));
        }
        Ok(stream)
    }

    /// After a silence collectors poll, and the stream is given up if they find the block `due`.
    async fn next_block(&self, stream: &mut dyn Stream, due: Height) -> Result<Block, StreamEnded> {
        if let Ok(block) = timeout(SILENCE, stream.next()).await {
            return block;
        }
        self.cache.send_if_modified(StreamCache::stop_flowing);
        if self.last_height.is_some() {
            self.run_progress.set_stream(StreamState::Silent);
        }
        tokio::select! {
            block = stream.next() => block,
            () = self.nodes.wait_passively_for(due) => {
                Err(StreamEnded("it went silent while the chain moved on".to_owned()))
            }
        }
    }

    /// Puts `block` in the cache, or holds it until its successor confirms its height.
    fn accept(&mut self, block: Block) -> Result<(), StreamEnded> {
        let height = block.height;
        self.run_progress.set_stream(StreamState::Flowing);
        match self.last_height {
            None => {
                tracing::info!(height = height.to_i64(), "streaming from block {height}");
                self.hold(block);
            }
            // Of two blocks under one height, neither can be trusted.
            Some(last) if height == last => self.unconfirmed = None,
            // One of the two heights is wrong, or the chain has been reset.
            Some(last) if height < last => {
                self.cache.send_replace(StreamCache::default());
                return Err(StreamEnded(format!("it went back from block {last} to {height}")));
            }
            Some(last) if height > last.next() => {
                tracing::info!(
                    height = height.to_i64(),
                    "the stream skipped from block {last} to {height}; polling the gap"
                );
                self.hold(block);
            }
            Some(_) => {
                let confirmed = self.unconfirmed.take();
                self.cache.send_modify(|cache| {
                    if let Some(confirmed) = confirmed {
                        cache.push(confirmed);
                    }
                    cache.push(block);
                });
            }
        }
        self.last_height = Some(height);
        Ok(())
    }

    fn hold(&mut self, block: Block) {
        self.unconfirmed = Some(block);
        self.cache.send_if_modified(StreamCache::stop_flowing);
    }
}

#[cfg(test)]
mod tests {
    use serde_json::value::RawValue;

    use super::*;
    use crate::RawEvent;
    use crate::item::Item;

    fn block(height: i64, bytes: usize) -> Block {
        let height = Height::from_i64(height);
        let event = RawEvent::from_json(height, 0, "x".repeat(bytes), RawValue::NULL);
        Block { height, hash: None, items: vec![(0, Item::Event(event))] }
    }

    fn heights(cache: &StreamCache, first: i64) -> Option<Vec<i64>> {
        let batch = cache.batch(0, Height::from_i64(first), Height::MAX)?;
        Some(batch.items.iter().map(|item| item.height().to_i64()).collect())
    }

    #[test]
    fn nothing_is_served_across_a_gap() {
        let mut cache = StreamCache::default();
        [5, 6, 8, 9].into_iter().for_each(|height| cache.push(block(height, 1)));
        assert_eq!(
            [6, 7, 8, 10].map(|first| heights(&cache, first)),
            [None, None, Some(vec![8, 9]), None]
        );
        assert_eq!(cache.last_before(Height::from_i64(6)), Some(Height::from_i64(7)));
    }

    #[test]
    fn old_blocks_make_room_and_are_no_longer_claimed() {
        let mut cache = StreamCache::default();
        (0..100).for_each(|height| cache.push(block(height, MAX_CACHE_BYTES / 2)));
        assert_eq!([97, 98].map(|first| heights(&cache, first)), [None, Some(vec![98, 99])]);
    }
}
