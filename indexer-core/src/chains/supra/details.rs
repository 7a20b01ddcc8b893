//! Events with their block details: the events route says which blocks to fetch.
//!
//! The events themselves are then taken from the block, exactly as from the stream.

use std::sync::Arc;
use std::time::Duration;

use super::block::{Wanted, WantedEvents};
use super::reader::EventReader;
use super::rpc::Rpc;
use crate::net::{Lane, Nodes};
use crate::retry::{Streak, Throttle};
use crate::source::listing::{Entry, Listing};
use crate::source::shared::{Fetch, SharedBlocks};
use crate::source::{Batch, Reader};
use crate::{Error, RawEvent};

const RETRY_DELAY: Duration = Duration::from_millis(500);
/// A block that has too few events this often, and for this long, is not one replica's passing fault.
const TRIES_IF_SHORT: usize = 10;
const PATIENCE_IF_SHORT: Duration = Duration::from_secs(15);

pub(crate) struct BlockFetcher<R> {
    pub nodes: Arc<Nodes<R>>,
    pub wanted: Arc<[Wanted]>,
}

impl<R: Rpc> BlockFetcher<R> {
    /// Whether the block has wanted events of a transaction that did not finish.
    pub(super) async fn has_unfinished_events(
        &self,
        height: u64,
        lane: Lane,
    ) -> Result<bool, Error> {
        Ok(self.fetch(height, (), lane).await?.unfinished > 0)
    }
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

/// A block for which the events route has listed `count` events.
struct Listed {
    height: u64,
    count: usize,
}

impl<R: Rpc> Entry<BlockFetcher<R>> for Listed {
    fn key(&self) -> (u64, ()) {
        (self.height, ())
    }
}

pub(crate) struct DetailReader<R: Rpc> {
    events: EventReader<R>,
    listing: Listing<BlockFetcher<R>, Listed>,
    collector: usize,
    warnings: Throttle,
    /// How long the first block has had fewer events than are listed.
    shortfalls: Streak,
}

impl<R: Rpc> DetailReader<R> {
    pub(super) fn new(
        events: EventReader<R>,
        blocks: &Arc<SharedBlocks<BlockFetcher<R>>>,
        collector: usize,
        first: u64,
    ) -> Self {
        let listing = Listing::new(blocks, collector, first);
        let shortfalls = Streak::new(TRIES_IF_SHORT, PATIENCE_IF_SHORT);
        let events = events.only_counting();
        Self { events, listing, collector, warnings: Throttle::default(), shortfalls }
    }

    fn take_batch(&mut self, lane: Lane) -> Result<Option<Batch>, Error> {
        let mut events: Vec<RawEvent> = Vec::new();
        while let Some((&Listed { height, count }, found)) = self.listing.first() {
            let own: Vec<_> = found.block.events_of(self.collector).cloned().collect();
            if own.len() + found.unfinished < count {
                let problem = format!(
                    "block {height} holds {} of the {count} events that the node lists for it",
                    own.len()
                );
                self.shortfalls.add();
                if self.shortfalls.has_lasted() {
                    let help = "use another node, and check this one with `supra-indexer doctor`; \
                                no block was skipped";
                    return Err(Error::node(problem, help));
                }
                if self.warnings.allows() {
                    tracing::warn!("{problem}; asking again");
                }
                self.listing.distrust_first(lane, RETRY_DELAY);
                break;
            }
            self.shortfalls.clear();
            events.extend(own);
            self.listing.pop();
        }
        Ok(self.listing.pass().map(|through| Batch::new(events, through)))
    }
}

impl<R: Rpc> Reader for DetailReader<R> {
    async fn next(&mut self, last: u64, lane: Lane) -> Result<Batch, Error> {
        loop {
            let batch = self.take_batch(lane)?;
            self.listing.request(lane);
            if let Some(batch) = batch {
                return Ok(batch);
            }
            let may_list = self.listing.wants_from(last).is_some();
            tokio::select! {
                changed = self.listing.changed() => changed?,
                listed = self.events.next(last, lane), if may_list => {
                    let Batch { events, through, .. } = listed?;
                    let blocks = events.chunk_by(|a, b| a.block_height == b.block_height);
                    let listed = blocks.map(|events| Listed { height: events[0].block_height, count: events.len() });
                    self.listing.extend(listed, through);
                }
            }
        }
    }
}
