//! One collector's transactions: listed ahead, fetched in parallel, and delivered in whole slots.
//!
//! - **Order.** Oldest first. The items of a slot wait until all its transactions have arrived.
//! - **Back-pressure.** That of the [`Listing`]: one walk runs at a time, and only while few signatures wait.
//! - **End.** It lists nothing past `last`. Dropping it cancels the walk and the requests.

use std::sync::Arc;

use async_trait::async_trait;
use tokio::task::JoinSet;

use super::fetcher::Fetcher;
use super::filter::TransactionFilter;
use super::rpc::Rpc;
use super::walk::{Listed, Stretch, Walk};
use crate::Error;
use crate::height::Height;
use crate::item::Item;
use crate::net::{BlockRef, Lane};
use crate::source::listing::{Entry, Listing};
use crate::source::{Batch, Reader, Storage};

impl<R: Rpc> Entry<Fetcher<R>> for Listed {
    fn key(&self) -> (Height, Arc<str>) {
        (self.slot, Arc::clone(&self.signature))
    }
}

pub(crate) struct ProgramReader<R: Rpc> {
    filter: TransactionFilter,
    walk: Arc<Walk<R>>,
    storage: Storage,
    /// At most one. It is a task, so that it goes on while nobody polls.
    walking: JoinSet<Result<Stretch, Error>>,
    listing: Listing<Fetcher<R>, Listed>,
    /// The items that are taken, of which the last may be of a slot that is not yet whole.
    items: Vec<Item>,
}

impl<R: Rpc> ProgramReader<R> {
    pub(super) fn new(
        filter: TransactionFilter,
        walk: Arc<Walk<R>>,
        storage: Storage,
        listing: Listing<Fetcher<R>, Listed>,
    ) -> Self {
        Self { filter, walk, storage, walking: JoinSet::new(), listing, items: Vec::new() }
    }

    fn take_batch(&mut self) -> Option<Batch> {
        while let Some((listed, fetched)) = self.listing.first() {
            self.filter.add_items(listed, fetched, &mut self.items);
            self.listing.pop();
        }
        let through = self.listing.advance()?;
        let whole = self.items.partition_point(|item| item.height() <= through);
        let items: Vec<_> = self.items.drain(..whole).collect();
        let reference_block = items
            .last()
            .map(|last| BlockRef { height: last.height(), hash: last.tx_hash().to_owned() });
        Some(Batch { reference_block, ..Batch::new(items, through) })
    }
}

#[async_trait]
impl<R: Rpc> Reader for ProgramReader<R> {
    async fn next(&mut self, last: Height, lane: Lane) -> Result<Batch, Error> {
        loop {
            let batch = self.take_batch();
            self.listing.request(lane);
            if self.walking.is_empty()
                && let Some(first) = self.listing.next_to_list(last)
            {
                let walk = Arc::clone(&self.walk);
                let storage = self.storage.clone();
                self.walking.spawn(async move {
                    let bookmarks = walk.bookmarks(&storage).await?;
                    walk.stretch(&bookmarks, first, last, lane).await
                });
            }
            if let Some(batch) = batch {
                return Ok(batch);
            }
            tokio::select! {
                changed = self.listing.changed() => changed?,
                Some(stretch) = self.walking.join_next() => {
                    let Stretch { listed, through } = stretch.map_err(Error::crash)??;
                    let needed = listed.into_iter().filter(|listed| self.filter.needs(listed.has_failed));
                    self.listing.add(needed, through);
                }
            }
        }
    }
}
