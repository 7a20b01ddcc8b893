//! One collector's transactions: listed ahead, fetched in parallel, and delivered in whole slots.

use std::sync::Arc;

use tokio::task::JoinSet;

use super::fetcher::Fetcher;
use super::rpc::Rpc;
use super::walk::{Listed, Stretch, Walk};
use super::wanted::Wanted;
use crate::net::{BlockRef, Lane};
use crate::source::listing::{Entry, Listing};
use crate::source::{Batch, Reader};
use crate::{Error, RawEvent};

impl<R: Rpc> Entry<Fetcher<R>> for Listed {
    fn key(&self) -> (u64, Arc<str>) {
        (self.slot, Arc::clone(&self.signature))
    }
}

pub(crate) struct ProgramReader<R: Rpc> {
    wanted: Wanted,
    walk: Arc<Walk<R>>,
    /// At most one. It is a task, so that it goes on while nobody polls.
    walking: JoinSet<Result<Stretch, Error>>,
    listing: Listing<Fetcher<R>, Listed>,
    /// The events that are taken, of which the last may be of a slot that is not yet whole.
    events: Vec<RawEvent>,
}

impl<R: Rpc> ProgramReader<R> {
    pub(super) fn new(
        wanted: Wanted,
        walk: Arc<Walk<R>>,
        listing: Listing<Fetcher<R>, Listed>,
    ) -> Self {
        Self { wanted, walk, walking: JoinSet::new(), listing, events: Vec::new() }
    }

    fn take_batch(&mut self) -> Option<Batch> {
        while let Some((listed, fetched)) = self.listing.first() {
            self.wanted.take(listed, fetched, &mut self.events);
            self.listing.pop();
        }
        let through = self.listing.pass()?;
        let whole = self.events.partition_point(|event| event.block_height <= through);
        let events: Vec<_> = self.events.drain(..whole).collect();
        let reference_block = events
            .last()
            .map(|last| BlockRef { height: last.block_height, hash: last.tx_hash().to_owned() });
        Some(Batch { reference_block, ..Batch::new(events, through) })
    }
}

impl<R: Rpc> Reader for ProgramReader<R> {
    async fn next(&mut self, last: u64, lane: Lane) -> Result<Batch, Error> {
        loop {
            let batch = self.take_batch();
            self.listing.request(lane);
            if let Some(first) = self.listing.wants_from(last).filter(|_| self.walking.is_empty()) {
                let walk = Arc::clone(&self.walk);
                self.walking.spawn(async move { walk.stretch(first, last, lane).await });
            }
            if let Some(batch) = batch {
                return Ok(batch);
            }
            tokio::select! {
                changed = self.listing.changed() => changed?,
                Some(stretch) = self.walking.join_next() => {
                    let Stretch { listed, through } = stretch.map_err(Error::crash)??;
                    let needed = listed.into_iter().filter(|listed| self.wanted.needs(listed.has_failed));
                    self.listing.extend(needed, through);
                }
            }
        }
    }
}
