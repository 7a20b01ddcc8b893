//! Events with their block details: the events route says which blocks to fetch.
//!
//! The events themselves are then taken from the block, exactly as from the stream.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use super::block::{Wanted, WantedEvents};
use super::reader::EventReader;
use super::rpc::Rpc;
use crate::engine::shared::{BlockQueue, Fetch, SharedBlocks};
use crate::engine::source::{Batch, Reader};
use crate::logging::Throttle;
use crate::net::{Lane, Nodes};
use crate::{Error, RawEvent};

/// Listing pauses while this many blocks wait to be asked for.
const MAX_UNASKED: usize = 1_000;
const RETRY_DELAY: Duration = Duration::from_millis(500);

pub(crate) struct BlockFetcher<R> {
    pub nodes: Arc<Nodes<R>>,
    pub wanted: Arc<[Wanted]>,
}

impl<R: Rpc> Fetch for BlockFetcher<R> {
    type Block = WantedEvents;
    type Part = ();

    async fn fetch(&self, height: u64, (): (), lane: Lane) -> Result<WantedEvents, Error> {
        self.nodes.ask_about(height, lane, |node| node.block(height, &self.wanted)).await
    }

    fn window(&self) -> usize {
        self.nodes.window()
    }
}

pub(crate) struct DetailReader<R: Rpc> {
    listing: EventReader<R>,
    queue: BlockQueue<BlockFetcher<R>>,
    collector: usize,
    /// The blocks that are listed but not delivered, each with its number of events.
    listed: VecDeque<(u64, usize)>,
    /// How many of those are in the queue.
    asked: usize,
    /// The first block that is not delivered, and the first that is not listed.
    next: u64,
    unlisted: u64,
    warnings: Throttle,
}

impl<R: Rpc> DetailReader<R> {
    pub(super) fn new(
        listing: EventReader<R>,
        blocks: &Arc<SharedBlocks<BlockFetcher<R>>>,
        collector: usize,
        first: u64,
    ) -> Self {
        Self {
            listing,
            queue: blocks.queue(collector, first, false),
            collector,
            listed: VecDeque::new(),
            asked: 0,
            next: first,
            unlisted: first,
            warnings: Throttle::default(),
        }
    }

    fn take_batch(&mut self, lane: Lane) -> Option<Batch> {
        let mut events: Vec<RawEvent> = Vec::new();
        while let (Some(&(height, listed)), Some(Ok(found))) =
            (self.listed.front(), self.queue.first())
        {
            let own = found.block.events_of(self.collector);
            let own: Vec<_> = own.cloned().collect();
            if own.len() + found.unfinished < listed {
                if self.warnings.allows() {
                    let count = own.len();
                    tracing::warn!(
                        "block {height} holds {count} of the {listed} events that the node lists for it; asking again"
                    );
                }
                self.queue.distrust_first(lane, RETRY_DELAY);
                break;
            }
            events.extend(own);
            self.queue.pop();
            self.listed.pop_front();
            self.asked -= 1;
        }
        let next = self.listed.front().map_or(self.unlisted, |(height, _)| *height);
        (std::mem::replace(&mut self.next, next) < next).then(|| {
            self.queue.pass(next);
            Batch::new(events, next - 1)
        })
    }
}

impl<R: Rpc> Reader for DetailReader<R> {
    async fn next(&mut self, last: u64, lane: Lane) -> Result<Batch, Error> {
        loop {
            let batch = self.take_batch(lane);
            while let Some((height, _)) = self.listed.get(self.asked)
                && self.queue.has_room(lane)
            {
                self.queue.request(*height, (), lane);
                self.asked += 1;
            }
            match (batch, self.queue.first()) {
                (Some(batch), _) => return Ok(batch),
                (None, Some(Err(error))) => return Err(error.clone()),
                (None, Some(Ok(_))) => continue,
                (None, None) => {}
            }
            let may_list = self.unlisted <= last && self.listed.len() - self.asked < MAX_UNASKED;
            tokio::select! {
                changed = self.queue.changed() => changed?,
                listed = self.listing.next(last, lane), if may_list => {
                    let Batch { events, through, .. } = listed?;
                    let blocks = events.chunk_by(|a, b| a.block_height == b.block_height);
                    self.listed.extend(blocks.map(|events| (events[0].block_height, events.len())));
                    self.unlisted = through + 1;
                }
            }
        }
    }
}
