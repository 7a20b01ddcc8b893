//! The queue of a reader that first lists what it needs, and then fetches each of those.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use super::shared::{BlockQueue, Fetch, SharedBlocks};
use crate::Error;
use crate::height::Height;
use crate::net::Lane;

/// Listing pauses while this many entries wait to be asked for.
const MAX_UNASKED: usize = 1_000;

/// One line of a list.
pub(crate) trait Entry<F: Fetch> {
    /// The block, and the part of it, that it names.
    fn key(&self) -> (Height, F::Part);
}

/// Entries in chain order. They leave in that order, each with what was fetched for it.
pub(crate) struct Listing<F: Fetch, E> {
    queue: BlockQueue<F>,
    entries: VecDeque<E>,
    /// How many of the entries are in the queue.
    asked: usize,
    /// The first block that is not passed, and the first that is not listed.
    next: Height,
    unlisted: Height,
}

impl<F: Fetch, E: Entry<F>> Listing<F, E> {
    pub fn new(blocks: &Arc<SharedBlocks<F>>, collector: usize, first: Height) -> Self {
        let queue = blocks.queue(collector, first, false);
        Self { queue, entries: VecDeque::new(), asked: 0, next: first, unlisted: first }
    }

    /// The block from which to list more, unless enough is waiting or that is past `last`.
    pub fn wants_from(&self, last: Height) -> Option<Height> {
        (self.unlisted <= last && self.entries.len() - self.asked < MAX_UNASKED)
            .then_some(self.unlisted)
    }

    /// Adds all the entries that there are up to the block `through`.
    pub fn extend(&mut self, entries: impl IntoIterator<Item = E>, through: Height) {
        self.entries.extend(entries);
        self.unlisted = through.next();
    }

    /// Asks for as many as there is room for.
    pub fn request(&mut self, lane: Lane) {
        while let Some((height, part)) = self.entries.get(self.asked).map(E::key)
            && self.queue.has_room(lane)
        {
            self.queue.request(height, part, lane);
            self.asked += 1;
        }
    }

    /// The first entry, if its block has arrived.
    pub fn first(&self) -> Option<(&E, &F::Block)> {
        self.entries.front().zip(self.queue.first())
    }

    pub fn pop(&mut self) {
        self.queue.pop();
        self.entries.pop_front();
        self.asked -= 1;
    }

    /// Throws the first block away, and asks for it again after `delay`.
    pub fn distrust_first(&mut self, lane: Lane, delay: Duration) {
        self.queue.distrust_first(lane, delay);
    }

    /// The last block of which no entry is left, if that is a later one than at the last call.
    pub fn pass(&mut self) -> Option<Height> {
        let next = self.entries.front().map_or(self.unlisted, |entry| entry.key().0);
        (std::mem::replace(&mut self.next, next) < next).then(|| {
            self.queue.pass(next);
            next.previous()
        })
    }

    /// Returns when the first block may have arrived, or there may be room.
    pub async fn changed(&mut self) -> Result<(), Error> {
        self.queue.changed().await
    }
}
