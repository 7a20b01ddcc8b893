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
    mode: Mode<R>,
    blocks: Arc<SharedBlocks<BlockFetcher<R>>>,
    collector: usize,
    /// Tells the source's later readers to start with blocks.
    lists_unfinished: Arc<AtomicBool>,
}

enum Mode<R: Rpc> {
    Pages(PageMode<R>),
    Blocks {
        reader: DetailReader<R>,
        /// The block that the reader went back to, until a batch has said so.
        went_back_to: Option<Height>,
    },
}

/// Takes the events from the pages of the events route, and looks out for repeated hashes.
struct PageMode<R> {
    events: EventReader<R>,
    /// Absent once hashes have been seen to repeat for some other reason.
    recent: Option<RecentHashes>,
    /// It is kept here, so that dropping a future loses no batch.
    held: Option<HeldBatch>,
    /// The first block that is not delivered.
    next: Height,
}

/// A batch that waits while the earlier block that had one of its hashes is fetched.
struct HeldBatch {
    batch: Batch,
    earlier_block: Height,
}

/// What the events route has given.
enum FromPages {
    Batch(Batch),
    /// It lists the events of a transaction that did not finish in this block.
    UnfinishedIn(Height),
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
        let mode = Mode::Pages(PageMode { events, recent, held: None, next: first });
        Self { mode, blocks: Arc::clone(blocks), collector, lists_unfinished }
    }
}

#[async_trait]
impl<R: Rpc> Reader for PlainReader<R> {
    async fn next(&mut self, last: Height, lane: Lane) -> Result<Batch, Error> {
        loop {
            let pages = match &mut self.mode {
                Mode::Pages(pages) => pages,
                Mode::Blocks { reader, went_back_to } => {
                    let mut batch = reader.next(last, lane).await?;
                    batch.replaces_from = went_back_to.take();
                    return Ok(batch);
                }
            };
            let block = match pages.next(self.blocks.fetcher(), last, lane).await? {
                FromPages::Batch(batch) => return Ok(batch),
                FromPages::UnfinishedIn(block) => block,
            };
            tracing::warn!(
                height = block.to_i64(),
                "the node lists the events of a transaction that did not finish in block \
                 {block}; from there on each block with an event is fetched, which is slower"
            );
            self.lists_unfinished.store(true, Ordering::Relaxed);
            let first = block.min(pages.next);
            let events = pages.events.again_from(first);
            let reader = DetailReader::new(events, &self.blocks, self.collector, first);
            self.mode = Mode::Blocks { reader, went_back_to: Some(first) };
        }
    }
}

impl<R: Rpc> PageMode<R> {
    async fn next(
        &mut self,
        blocks: &BlockFetcher<R>,
        last: Height,
        lane: Lane,
    ) -> Result<FromPages, Error> {
        let earlier_block = match &self.held {
            Some(held) => held.earlier_block,
            None => {
                let batch = self.events.next(last, lane).await?;
                let repeated = match &mut self.recent {
                    Some(recent) => recent.add(&batch.items),
                    None => None,
                };
                let Some(earlier_block) = repeated else {
                    self.next = batch.through.next();
                    return Ok(FromPages::Batch(batch));
                };
                self.held = Some(HeldBatch { batch, earlier_block });
                earlier_block
            }
        };
        if blocks.has_unfinished_events(earlier_block, lane).await? {
            return Ok(FromPages::UnfinishedIn(earlier_block));
        }
        tracing::info!(
            height = earlier_block.to_i64(),
            "a transaction that finished in block {earlier_block} has the hash of a later \
             one, so repeated hashes are no longer looked into"
        );
        self.recent = None;
        let held = self.held.take().expect("a batch is held while its block is fetched");
        Ok(FromPages::Batch(held.batch))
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
