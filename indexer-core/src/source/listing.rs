//! The queue of a reader that first lists what it needs, and then fetches each of those.
//!
//! - **Order.** Entries are added in chain order, and leave in that order, each with what was fetched for it.
//! - **Back-pressure.** Entries are fetched as the queue has room, and listing pauses while many wait.
//! - **End.** It has none of its own: the reader lists no further than its last block.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use super::shared::{BlockQueue, Fetch, Key, Needs, SharedBlocks};
use crate::Error;
use crate::height::Height;
use crate::net::Lane;

/// Listing pauses while this many entries wait to be asked for.
const MAX_UNASKED: usize = 1_000;

/// One line of a list.
pub(crate) trait Entry<F: Fetch> {
    /// The block, and the part of it, that it names.
    fn key(&self) -> Key<F>;
}

impl<F: Fetch> Entry<F> for Key<F> {
    fn key(&self) -> Key<F> {
        self.clone()
    }
}

pub(crate) struct Listing<F: Fetch, E> {
    queue: BlockQueue<F>,
    entries: VecDeque<E>,
    /// How many of the entries are in the queue.
    asked: usize,
    /// The first block that the reader is not done with.
    next: Height,
    /// The first block that is not yet listed.
    unlisted: Height,
}

impl<F: Fetch, E: Entry<F>> Listing<F, E> {
    pub fn new(blocks: &Arc<SharedBlocks<F>>, collector: usize, first: Height) -> Self {
        let queue = blocks.queue(collector, first, Needs::ListedBlocks);
        Self { queue, entries: VecDeque::new(), asked: 0, next: first, unlisted: first }
    }

    /// The block from which to list more, unless enough is waiting or that is past `last`.
    pub fn next_to_list(&self, last: Height) -> Option<Height> {
        (self.unlisted <= last && self.entries.len() - self.asked < MAX_UNASKED)
            .then_some(self.unlisted)
    }

    /// Adds all the entries that there are up to the block `through`.
    pub fn add(&mut self, entries: impl IntoIterator<Item = E>, through: Height) {
        self.entries.extend(entries);
        self.unlisted = through.next();
    }

    /// Lets faster readers keep all blocks for this one, or again only those that concern it.
    #[cfg(feature = "sui")]
    pub fn set_needs(&self, needs: Needs) {
        self.queue.set_needs(needs);
    }

    /// Asks for as many as there is room for.
    pub fn request(&mut self, lane: Lane) {
        while self.asked < self.entries.len() && self.queue.has_room(lane) {
            let unasked = self.entries.range(self.asked..).map(E::key);
            self.asked += self.queue.request(unasked, lane);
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
    pub fn refetch_first(&mut self, lane: Lane, delay: Duration) {
        self.queue.refetch_first(lane, delay);
    }

    /// Forgets its entries, to list again from the block `first`.
    pub fn go_back_to(&mut self, first: Height) {
        self.queue.go_back_to(first);
        self.entries.clear();
        self.asked = 0;
        self.next = first;
        self.unlisted = first;
    }

    /// Moves past the blocks of which no entry is left. Returns the last of them, if there are any.
    pub fn advance(&mut self) -> Option<Height> {
        let next = match self.entries.front().map(E::key) {
            Some((height, _)) => height,
            None => self.unlisted,
        };
        let has_moved = next > self.next;
        self.next = next;
        if !has_moved {
            return None;
        }
        self.queue.advance_to(next);
        Some(next.previous())
    }

    /// Returns when the first block may have arrived, or there may be room.
    pub async fn changed(&mut self) -> Result<(), Error> {
        self.queue.changed().await
    }
}
