//! Events without `block_details`, straight from the events route for as long as that can be trusted.
//!
//! A block may hold a transaction that did not finish and runs again later. Blocks and the stream mark
//! it, and its events are left out. The events route has no such mark, and whether it lists them is not
//! documented. If it does, one hash turns up in two blocks. The reader then goes back to the first of
//! them, and from there on takes the events from the blocks themselves.
//!
//! It also takes them from the blocks for as long as nothing else gives what their options ask for.

use std::hash::BuildHasher;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use async_trait::async_trait;
use foldhash::HashMap;
use tokio_util::task::AbortOnDropHandle;

use super::bulk::{BulkDetails, BulkSource, NeedsBlocks};
use super::client::Client;
use super::details::{BlockFetcher, DetailReader};
use super::reader::{EventReader, EventSource};
use crate::Error;
use crate::height::Height;
use crate::item::Item;
use crate::net::Lane;
use crate::source::shared::SharedBlocks;
use crate::source::{Batch, Reader};

/// At least this many of the last transactions are remembered, and at most twice as many.
const REMEMBERED: usize = 1_500;

/// Where one collector's events can come from.
pub(super) struct PlainSource {
    pub events: EventSource<Client>,
    pub blocks: Arc<SharedBlocks<BlockFetcher<Client>>>,
    /// Absent if the events have no options.
    pub bulk: Option<BulkSource>,
    pub collector: usize,
    /// Whether the events route has been seen to list a transaction that did not finish. All readers share it.
    pub lists_unfinished: Arc<AtomicBool>,
}

pub(super) struct PlainReader {
    source: PlainSource,
    /// Absent until it is polled, and after it has found that it must change.
    mode: Option<Mode>,
    /// The first block that is not delivered.
    next: Height,
    /// The block that the reader went back to, until a batch has said so.
    went_back_to: Option<Height>,
}

enum Mode {
    Pages(Box<PageMode>, Option<Box<BulkDetails>>),
    Blocks(Box<DetailReader<Client>>),
}

/// Takes the events from the pages of the events route, and looks out for repeated hashes.
struct PageMode {
    events: EventReader<Client>,
    /// Absent once hashes have been seen to repeat for some other reason.
    recent: Option<RecentHashes>,
    /// It is kept here, so that dropping a future loses no batch.
    held: Option<HeldBatch>,
}

/// A batch that waits while the earlier block that had one of its hashes is fetched.
struct HeldBatch {
    batch: Batch,
    earlier_block: Height,
    /// Whether that block has unfinished events. It is a task, so that it outlasts a dropped future.
    check: AbortOnDropHandle<Result<bool, Error>>,
}

/// What a mode has come to.
enum Outcome {
    Batch(Batch),
    /// The events route lists the events of a transaction that did not finish in this block.
    UnfinishedIn(Height),
    NeedsBlocks,
}

impl PlainSource {
    fn can_use_pages(&self) -> bool {
        !self.lists_unfinished.load(Ordering::Relaxed)
            && self.bulk.as_ref().is_none_or(BulkSource::is_available)
    }

    fn mode_from(&self, first: Height) -> Mode {
        let events = EventReader::new(self.events.clone(), first);
        if !self.can_use_pages() {
            return Mode::Blocks(
                DetailReader::new(events, &self.blocks, self.collector, first).into(),
            );
        }
        let pages = PageMode { events, recent: Some(RecentHashes::default()), held: None };
        Mode::Pages(
            pages.into(),
            self.bulk.as_ref().map(|bulk| BulkDetails::new(bulk, first).into()),
        )
    }
}

impl PlainReader {
    pub fn new(source: PlainSource, first: Height) -> Self {
        Self { source, mode: None, next: first, went_back_to: None }
    }

    fn go_back_for_unfinished(&mut self, block: Height) {
        tracing::warn!(
            height = block.to_i64(),
            "the node lists the events of a transaction that did not finish in block \
             {block}; from there on each block with an event is fetched, which is slower"
        );
        self.source.lists_unfinished.store(true, Ordering::Relaxed);
        self.next = self.next.min(block);
        self.went_back_to = Some(self.next);
    }
}

#[async_trait]
impl Reader for PlainReader {
    async fn next(&mut self, last: Height, lane: Lane) -> Result<Batch, Error> {
        // A route that was off may be due for another try.
        self.mode.take_if(|mode| matches!(mode, Mode::Blocks(_)) && self.source.can_use_pages());
        loop {
            let blocks = &self.source.blocks;
            let outcome = match self.mode.get_or_insert_with(|| self.source.mode_from(self.next)) {
                Mode::Blocks(reader) => Outcome::Batch(reader.next(last, lane).await?),
                Mode::Pages(pages, None) => pages.next(blocks, last, lane).await?,
                Mode::Pages(pages, Some(details)) => {
                    pages.next_with(details, blocks, last, lane).await?
                }
            };
            match outcome {
                Outcome::Batch(batch) => {
                    self.next = batch.through.next();
                    return Ok(Batch { replaces_from: self.went_back_to.take(), ..batch });
                }
                Outcome::UnfinishedIn(block) => self.go_back_for_unfinished(block),
                Outcome::NeedsBlocks => {}
            }
            self.mode = None;
        }
    }
}

impl PageMode {
    /// Like [`Self::next`], with the events passed through `details`.
    async fn next_with(
        &mut self,
        details: &mut BulkDetails,
        blocks: &Arc<SharedBlocks<BlockFetcher<Client>>>,
        last: Height,
        lane: Lane,
    ) -> Result<Outcome, Error> {
        loop {
            let max_bytes = self.events.memory_share() / 2;
            match details.poll(last, lane, max_bytes) {
                Ok(Some(batch)) => return Ok(Outcome::Batch(batch)),
                Ok(None) => {}
                Err(NeedsBlocks) => return Ok(Outcome::NeedsBlocks),
            }
            let wants_events = details.wants_events(last, max_bytes);
            tokio::select! {
                changed = details.changed() => changed?,
                outcome = self.next(blocks, last, lane), if wants_events => match outcome? {
                    Outcome::Batch(batch) => details.add(batch),
                    other => return Ok(other),
                },
            }
        }
    }

    async fn next(
        &mut self,
        blocks: &Arc<SharedBlocks<BlockFetcher<Client>>>,
        last: Height,
        lane: Lane,
    ) -> Result<Outcome, Error> {
        let held = match &mut self.held {
            Some(held) => held,
            None => {
                let batch = self.events.next(last, lane).await?;
                let repeated = match &mut self.recent {
                    Some(recent) => recent.add(&batch.items),
                    None => None,
                };
                let Some(earlier_block) = repeated else { return Ok(Outcome::Batch(batch)) };
                let blocks = Arc::clone(blocks);
                let check = async move {
                    blocks.fetcher().has_unfinished_events(earlier_block, lane).await
                };
                let check = AbortOnDropHandle::new(tokio::spawn(check));
                self.held.insert(HeldBatch { batch, earlier_block, check })
            }
        };
        let has_unfinished = (&mut held.check).await;
        let HeldBatch { batch, earlier_block, .. } =
            self.held.take().expect("a batch is held during its check");
        if has_unfinished.map_err(Error::crash)?? {
            return Ok(Outcome::UnfinishedIn(earlier_block));
        }
        tracing::info!(
            height = earlier_block.to_i64(),
            "a transaction that finished in block {earlier_block} has the hash of a later \
             one, so repeated hashes are no longer looked into"
        );
        self.recent = None;
        Ok(Outcome::Batch(batch))
    }
}

/// The block of each recent transaction, by a digest of its hash.
#[derive(Default)]
struct RecentHashes {
    newer: HashMap<u64, Height>,
    older: HashMap<u64, Height>,
    digests: foldhash::quality::RandomState,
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
