//! One collector's transactions: listed ahead, fetched in parallel, and delivered in whole slots.

use std::collections::VecDeque;
use std::sync::Arc;

use tokio::task::JoinSet;

use super::fetcher::Fetcher;
use super::rpc::{PAGE_SIGNATURES, Rpc};
use super::walk::{Listed, Stretch, Walk};
use super::wanted::Wanted;
use crate::engine::shared::BlockQueue;
use crate::engine::source::{Batch, Landmark, Reader};
use crate::net::Lane;
use crate::{Error, RawEvent};

pub(crate) struct ProgramReader<R: Rpc> {
    wanted: Wanted,
    walk: Arc<Walk<R>>,
    /// At most one. It is a task, so that it goes on while nobody polls.
    listing: JoinSet<Result<Stretch, Error>>,
    queue: BlockQueue<Fetcher<R>>,
    /// The transactions that are listed but not taken, and how many of those are in the queue.
    listed: VecDeque<Listed>,
    asked: usize,
    /// The events that are taken, of which the last may be of a slot that is not yet whole.
    events: Vec<RawEvent>,
    /// The first slot that is not delivered, and the first that is not listed.
    next: u64,
    unlisted: u64,
}

impl<R: Rpc> ProgramReader<R> {
    pub(super) fn new(
        wanted: Wanted,
        walk: Arc<Walk<R>>,
        queue: BlockQueue<Fetcher<R>>,
        first: u64,
    ) -> Self {
        let (listing, listed, events) = Default::default();
        Self {
            wanted,
            walk,
            listing,
            queue,
            listed,
            asked: 0,
            events,
            next: first,
            unlisted: first,
        }
    }

    fn take_batch(&mut self) -> Option<Batch> {
        while let (Some(listed), Some(Ok(fetched))) = (self.listed.front(), self.queue.first()) {
            self.wanted.take(listed, fetched, &mut self.events);
            self.queue.pop();
            self.listed.pop_front();
            self.asked -= 1;
        }
        let next = self.listed.front().map_or(self.unlisted, |listed| listed.slot);
        if std::mem::replace(&mut self.next, next) == next {
            return None;
        }
        self.queue.pass(next);
        let whole = self.events.partition_point(|event| event.block_height < next);
        let events: Vec<_> = self.events.drain(..whole).collect();
        let landmark = events
            .last()
            .map(|last| Landmark { height: last.block_height, hash: last.tx_hash().to_owned() });
        Some(Batch { events, through: next - 1, landmark })
    }

    fn send_requests(&mut self, last: u64, lane: Lane) {
        while let Some(listed) = self.listed.get(self.asked)
            && self.queue.has_room(lane)
        {
            self.queue.request(listed.slot, Arc::clone(&listed.signature), lane);
            self.asked += 1;
        }
        if self.listing.is_empty() && self.unlisted <= last && self.listed.len() < PAGE_SIGNATURES {
            let (walk, first) = (Arc::clone(&self.walk), self.unlisted);
            self.listing.spawn(async move { walk.stretch(first, last, lane).await });
        }
    }
}

impl<R: Rpc> Reader for ProgramReader<R> {
    async fn next(&mut self, last: u64, lane: Lane) -> Result<Batch, Error> {
        loop {
            let batch = self.take_batch();
            self.send_requests(last, lane);
            match (batch, self.queue.first()) {
                (Some(batch), _) => return Ok(batch),
                (None, Some(Err(error))) => return Err(error.clone()),
                (None, Some(Ok(_))) => continue,
                (None, None) => {}
            }
            tokio::select! {
                changed = self.queue.changed() => changed?,
                Some(stretch) = self.listing.join_next() => {
                    let Stretch { listed, through } = stretch.map_err(Error::crash)??;
                    self.listed.extend(listed.into_iter().filter(|listed| self.wanted.needs(listed.has_failed)));
                    self.unlisted = through + 1;
                }
            }
        }
    }
}
