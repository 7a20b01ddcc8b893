//! The reader of one type of event, which fetches only the checkpoints that `ListEvents` names.
//!
//! The events are then taken from the checkpoints, as a scan takes them. The list has neither their time
//! nor their position among all events of a checkpoint.
//!
//! - **Order.** Checkpoints are listed and delivered in rising order.
//! - **Back-pressure.** That of the [`Listing`]: one search runs at a time, and only while few checkpoints wait.
//! - **End.** It lists nothing past `last`. Dropping it cancels the search and the requests.

use std::sync::Arc;

use async_trait::async_trait;
use supra_indexer_model::move_type::StructType;
use tokio::task::JoinSet;

use super::endpoint::Endpoint;
use super::fetcher::Fetcher;
use super::list_events::Found;
use crate::Error;
use crate::height::Height;
use crate::item::Item;
use crate::net::{BlockRef, Lane, Nodes, OptionalRoute};
use crate::source::listing::Listing;
use crate::source::shared::{Needs, SharedBlocks};
use crate::source::{Batch, Reader};

/// A node gives a search five seconds, so none is wider than this.
const MAX_SEARCHED: u64 = 100_000;
/// Where a search is of no use, this many checkpoints are fetched before the next.
const UNSEARCHED: u64 = 1_000;

/// The search for one type of event.
#[derive(Clone)]
pub(super) struct EventSearch {
    pub nodes: Arc<Nodes<Endpoint>>,
    pub route: Arc<OptionalRoute>,
    pub ty: StructType,
}

/// The checkpoints to fetch, of all those up to `through`.
struct Stretch {
    wanted: Vec<Height>,
    through: Height,
    needs: Needs,
}

pub(super) struct ListedReader {
    search: EventSearch,
    /// At most one. It is a task, so that it goes on while nobody polls.
    searching: JoinSet<Result<Stretch, Error>>,
    listing: Listing<Fetcher, (Height, ())>,
    collector: usize,
}

impl EventSearch {
    /// A stretch that begins at `first`, and ends no later than `last`.
    async fn stretch(self, first: Height, last: Height, lane: Lane) -> Result<Stretch, Error> {
        let checkpoints = first..last.next().min(first + MAX_SEARCHED);
        let (ty, checkpoints) = (&self.ty, &checkpoints);
        let request = |endpoint| async move {
            match Endpoint::as_node(endpoint) {
                Some(node) => node.list_events(ty, checkpoints.clone()).await,
                None => Ok(Found::default()),
            }
        };
        let listed = self.route.ask(&self.nodes, first, lane, request).await?;
        Ok(Stretch::of(listed.unwrap_or_default(), first, last))
    }
}

impl Stretch {
    /// What is `listed`. If that is nothing, or most checkpoints, all of the next ones are added.
    fn of(Found { with_events: mut wanted, through }: Found, first: Height, last: Height) -> Self {
        let unsearched = through.map_or(first, Height::next);
        if (wanted.len() as u64) * 2 < unsearched.blocks_above(first) {
            return Self { wanted, through: unsearched.previous(), needs: Needs::ListedBlocks };
        }
        let end = last.next().min(unsearched + UNSEARCHED);
        wanted.extend(unsearched.until(end));
        Self { wanted, through: end.previous(), needs: Needs::EveryBlock }
    }
}

impl ListedReader {
    pub fn new(
        search: EventSearch,
        blocks: &Arc<SharedBlocks<Fetcher>>,
        collector: usize,
        first: Height,
    ) -> Self {
        let listing = Listing::new(blocks, collector, first);
        Self { search, searching: JoinSet::new(), listing, collector }
    }

    fn take_batch(&mut self) -> Option<Batch> {
        let mut items: Vec<Item> = Vec::new();
        let mut reference_block: Option<BlockRef> = None;
        while let Some((_, block)) = self.listing.first() {
            items.extend(block.items_of(self.collector).cloned());
            reference_block = block.reference_block();
            self.listing.pop();
        }
        let through = self.listing.advance()?;
        Some(Batch { reference_block, ..Batch::new(items, through) })
    }
}

#[async_trait]
impl Reader for ListedReader {
    async fn next(&mut self, last: Height, lane: Lane) -> Result<Batch, Error> {
        loop {
            let batch = self.take_batch();
            self.listing.request(lane);
            if self.searching.is_empty()
                && let Some(first) = self.listing.next_to_list(last)
            {
                self.searching.spawn(self.search.clone().stretch(first, last, lane));
            }
            if let Some(batch) = batch {
                return Ok(batch);
            }
            tokio::select! {
                changed = self.listing.changed() => changed?,
                Some(stretch) = self.searching.join_next() => {
                    let Stretch { wanted, through, needs } = stretch.map_err(Error::crash)??;
                    self.listing.set_needs(needs);
                    self.listing.add(wanted.into_iter().map(|height| (height, ())), through);
                }
            }
        }
    }
}
