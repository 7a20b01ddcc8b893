//! Events without block details, straight from the events route for as long as that can be trusted.
//!
//! A block may hold a transaction that did not finish and runs again later. Blocks and the stream mark
//! it, and its events are left out. The events route has no such mark, and whether it lists them is not
//! documented. If it does, one hash turns up in two blocks. The reader then goes back to the first of
//! them, and from there on takes the events from the blocks themselves.

use std::collections::HashMap;
use std::hash::BuildHasher;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use async_trait::async_trait;

use super::details::{BlockFetcher, DetailReader};
use super::reader::EventReader;
use super::rpc::Rpc;
use crate::Error;
use crate::height::Height;
use crate::item::Item;
use crate::net::Lane;
use crate::source::shared::SharedBlocks;
use crate::source::{Batch, Reader};

/// At least this many of the last transactions are remembered, and at most twice as many.
const REMEMBERED: usize = 1_500;

pub(crate) struct PlainReader<R: Rpc> {
    state: State<R>,
    blocks: Arc<SharedBlocks<BlockFetcher<R>>>,
    collector: usize,
    /// Tells the source's later readers to start with blocks.
    lists_unfinished: Arc<AtomicBool>,
}

enum State<R: Rpc> {
    Listing {
        events: EventReader<R>,
        /// Absent once hashes have been seen to repeat for some other reason.
        recent: Option<RecentHashes>,
        in_doubt: Option<InDoubt>,
        /// The first block that is not delivered.
        next: Height,
    },
    ByBlocks {
        reader: DetailReader<R>,
        /// The block that it went back to, until a batch has said so.
        went_back_to: Option<Height>,
    },
}

/// A batch that waits while the earlier block that had one of its hashes is fetched.
struct InDoubt {
    batch: Batch,
    earlier_block: Height,
}

impl<R: Rpc> PlainReader<R> {
    pub(super) fn new(
        events: EventReader<R>,
        blocks: &Arc<SharedBlocks<BlockFetcher<R>>>,
        collector: usize,
        first: Height,
        lists_unfinished: Arc<AtomicBool>,
    ) -> Self {
        let recent = Some(RecentHashes::default());
        let state = State::Listing { events, recent, in_doubt: None, next: first };
        Self { state, blocks: Arc::clone(blocks), collector, lists_unfinished }
    }
}

#[async_trait]
impl<R: Rpc> Reader for PlainReader<R> {
    async fn next(&mut self, last: Height, lane: Lane) -> Result<Batch, Error> {
        loop {
            match &mut self.state {
                State::ByBlocks { reader, went_back_to } => {
                    let batch = reader.next(last, lane).await?;
                    return Ok(Batch { replaces_from: went_back_to.take(), ..batch });
                }
                State::Listing { events, recent, in_doubt, next } => {
                    let Some(InDoubt { earlier_block, .. }) = *in_doubt else {
                        let batch = events.next(last, lane).await?;
                        let repeated = recent.as_mut().and_then(|recent| recent.add(&batch.items));
                        let Some(earlier_block) = repeated else {
                            *next = batch.through.next();
                            return Ok(batch);
                        };
                        *in_doubt = Some(InDoubt { batch, earlier_block });
                        continue;
                    };
                    if self.blocks.fetcher().has_unfinished_events(earlier_block, lane).await? {
                        tracing::warn!(
                            "the node lists the events of a transaction that did not finish in block \
                             {earlier_block}; from there on each block with an event is fetched, which is slower"
                        );
                        self.lists_unfinished.store(true, Ordering::Relaxed);
                        let first = earlier_block.min(*next);
                        let events = events.again_from(first);
                        let reader = DetailReader::new(events, &self.blocks, self.collector, first);
                        self.state = State::ByBlocks { reader, went_back_to: Some(first) };
                    } else if let Some(InDoubt { batch, .. }) = in_doubt.take() {
                        tracing::info!(
                            "a transaction that finished in block {earlier_block} has the hash of a later \
                             one, so repeated hashes are no longer looked into"
                        );
                        *recent = None;
                        return Ok(batch);
                    }
                }
            }
        }
    }
}

/// The block of each recent transaction, by a digest of its hash.
#[derive(Default)]
struct RecentHashes {
    newer: HashMap<u64, Height>,
    older: HashMap<u64, Height>,
    digests: std::hash::RandomState,
}

impl RecentHashes {
    /// Returns the lowest earlier block that had one of the transactions of `events`.
    fn add(&mut self, events: &[Item]) -> Option<Height> {
        let mut lowest = None;
        for event in events {
            let digest = self.digests.hash_one(event.tx_hash());
            let before = self.newer.insert(digest, event.height());
            let before = before.or_else(|| self.older.get(&digest).copied());
            if let Some(height) = before.filter(|height| *height < event.height()) {
                lowest = Some(height.min(lowest.unwrap_or(height)));
            }
            if self.newer.len() >= REMEMBERED {
                std::mem::swap(&mut self.newer, &mut self.older);
                self.newer.clear();
            }
        }
        lowest
    }
}
