//! Events that need their whole block: the events route says which blocks to fetch.
//!
//! The events themselves are then taken from the block, exactly as from the stream.
//!
//! - **Order.** Blocks are delivered in the order in which the events route lists them.
//! - **Back-pressure.** That of the [`Listing`]: pages are read only while few blocks wait.
//! - **End.** It fails if a block keeps holding fewer events than are listed for it.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;

use super::block::{BlockFilter, FilteredBlock};
use super::reader::EventReader;
use super::rpc::Rpc;
use crate::Error;
use crate::height::Height;
use crate::net::{Lane, Nodes};
use crate::retry::{Streak, Throttle};
use crate::source::listing::{Entry, Listing};
use crate::source::shared::{Fetch, SharedBlocks};
use crate::source::{Batch, Reader};

const RETRY_DELAY: Duration = Duration::from_millis(500);
/// A block that has too few events this often, and for this long, is not one server's transient fault.
const TRIES_IF_SHORT: usize = 10;
const RETRY_TIME_IF_SHORT: Duration = Duration::from_secs(15);

pub(crate) struct BlockFetcher<R> {
    pub nodes: Arc<Nodes<R>>,
    pub filters: Arc<[BlockFilter]>,
}

impl<R: Rpc> BlockFetcher<R> {
    /// Whether the block has subscribed events of a transaction that did not finish.
    pub(super) async fn has_unfinished_events(
        &self,
        height: Height,
        lane: Lane,
    ) -> Result<bool, Error> {
        Ok(self.fetch(height, (), lane).await?.unfinished > 0)
    }
}

impl<R: Rpc> Fetch for BlockFetcher<R> {
    type Block = FilteredBlock;
    type Part = ();

    async fn fetch(&self, height: Height, (): (), lane: Lane) -> Result<FilteredBlock, Error> {
        self.nodes.ask_about(height, lane, |node| node.block(height, &self.filters)).await
    }

    fn window(&self) -> usize {
        self.nodes.pool().window()
    }
}

/// A block for which the events route has listed `count` events.
struct Listed {
    height: Height,
    count: usize,
}

impl<R: Rpc> Entry<BlockFetcher<R>> for Listed {
    fn key(&self) -> (Height, ()) {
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
        first: Height,
    ) -> Self {
        let listing = Listing::new(blocks, collector, first);
        let shortfalls = Streak::new(TRIES_IF_SHORT, RETRY_TIME_IF_SHORT);
        let events = events.only_counting();
        Self { events, listing, collector, warnings: Throttle::default(), shortfalls }
    }

    fn take_batch(&mut self, lane: Lane) -> Result<Option<Batch>, Error> {
        let mut items = Vec::new();
        while let Some((&Listed { height, count }, found)) = self.listing.first() {
            let in_block: Vec<_> = found.block.items_of(self.collector).cloned().collect();
            if in_block.len() + found.unfinished < count {
                let problem = format!(
                    "block {height} holds {} of the {count} events that the node lists for it",
                    in_block.len()
                );
                self.shortfalls.add();
                if self.shortfalls.has_lasted() {
                    let help = "use another node, and check this one with `supra-indexer doctor`; \
                                no block was skipped";
                    return Err(Error::node(problem, help));
                }
                if self.warnings.allows() {
                    tracing::warn!(height = height.to_i64(), "{problem}; asking again");
                }
                self.listing.refetch_first(lane, RETRY_DELAY);
                break;
            }
            self.shortfalls.clear();
            items.extend(in_block);
            self.listing.pop();
        }
        Ok(self.listing.advance().map(|through| Batch::new(items, through)))
    }
}

#[async_trait]
impl<R: Rpc> Reader for DetailReader<R> {
    async fn next(&mut self, last: Height, lane: Lane) -> Result<Batch, Error> {
        loop {
            let batch = self.take_batch(lane)?;
            self.listing.request(lane);
            if let Some(batch) = batch {
                return Ok(batch);
            }
            let may_list = self.listing.next_to_list(last).is_some();
            tokio::select! {
                changed = self.listing.changed() => changed?,
                listed = self.events.next(last, lane), if may_list => {
                    let Batch { items, through, .. } = listed?;
                    let blocks = items.chunk_by(|a, b| a.height() == b.height());
                    let listed = blocks.map(|items| Listed { height: items[0].height(), count: items.len() });
                    self.listing.add(listed, through);
                }
            }
        }
    }
}
