//! One collector's blocks, with the events of all its versions in one order.
//!
//! - **Order.** Each batch begins where the last one ended, unless it says that it replaces blocks.
//! - **Back-pressure.** Only the versions that lack the next block are read, and only while [`Feed::next`] is polled.
//! - **End.** The feed is finished after its last block. Dropping it cancels what is in flight.

mod version;

use std::ops::{Range, RangeInclusive};
use std::sync::Arc;

use futures_util::future::select_all;
use tokio::sync::watch;

use version::VersionFeed;

use super::PlannedCollector;
use super::live::StreamCache;
use crate::Error;
use crate::height::Height;
use crate::item::Item;
use crate::net::BlockRef;
use crate::progress::Activity;
use crate::source::{Batch, Source, Storage};

/// Where the chain numbers the events of each type apart, each version has this many indexes in a block.
/// They are stored, so this can never change.
const INDEXES_PER_VERSION: u64 = 1_000_000_000_000;

pub(crate) struct Feed {
    /// There is at least one.
    inputs: Vec<Input>,
    /// The first block that is not yet delivered.
    next: Height,
    last: Height,
    /// Set if the next batch begins at a block that was delivered before.
    has_gone_back: bool,
    reference_block: Option<BlockRef>,
}

/// What a feed is made from.
#[derive(Clone)]
pub(super) struct FeedSource {
    pub source: Arc<dyn Source>,
    pub storage: Storage,
    pub cache: watch::Receiver<StreamCache>,
}

/// One version's share of a feed.
struct Input {
    feed: VersionFeed,
    /// Its position among the versions.
    version: usize,
    first_index: u64,
    /// What it has read and the feed has yet to deliver, up to the block `through`.
    items: Vec<Item>,
    through: Height,
}

impl FeedSource {
    /// A feed of the `blocks` of `collector`, with those of its `versions` that it has.
    pub fn feed(
        &self,
        collector: &PlannedCollector,
        versions: Range<usize>,
        blocks: RangeInclusive<Height>,
    ) -> Feed {
        let (first, last) = blocks.into_inner();
        let event = collector.spec.table.as_ref().and_then(|table| table.event());
        let numbers_types_apart =
            event.is_some_and(|event| !event.built_ins().is_ordered_across_tables());
        let input = |(version, position): (usize, usize)| {
            let Self { source, storage, cache } = self.clone();
            Input {
                feed: VersionFeed::new(source, storage, position, cache, first, last),
                version,
                first_index: if numbers_types_apart {
                    version as u64 * INDEXES_PER_VERSION
                } else {
                    0
                },
                items: Vec::new(),
                through: first.previous(),
            }
        };
        let wanted = collector
            .positions
            .clone()
            .enumerate()
            .filter(|(version, _)| versions.contains(version));
        Feed {
            inputs: wanted.map(input).collect(),
            next: first,
            last,
            has_gone_back: false,
            reference_block: None,
        }
    }
}

impl Feed {
    pub const ALL_VERSIONS: Range<usize> = 0..usize::MAX;

    pub fn is_finished(&self) -> bool {
        self.next > self.last
    }

    /// The first block that is not yet delivered.
    pub fn next_block(&self) -> Height {
        self.next
    }

    pub fn is_at_tip(&self) -> bool {
        self.slowest().feed.is_at_tip()
    }

    /// How the last batch came.
    pub fn activity(&self) -> Activity {
        self.slowest().feed.activity()
    }

    /// The next batch. Dropping the future loses nothing.
    pub async fn next(&mut self) -> Result<Batch, Error> {
        while self.slowest().through < self.next {
            let next = self.next;
            let behind =
                self.inputs.iter_mut().enumerate().filter(|(_, input)| input.through < next);
            let reads = behind.map(|(position, input)| {
                Box::pin(async move { (position, input.feed.next().await) })
            });
            let ((position, batch), ..) = select_all(reads).await;
            self.add(position, batch?);
        }
        Ok(self.take_batch())
    }

    fn slowest(&self) -> &Input {
        self.inputs.iter().min_by_key(|input| input.through).expect("a feed has an input")
    }

    /// Keeps `batch`, which the input at `position` has read.
    fn add(&mut self, position: usize, batch: Batch) {
        if let Some(first) = batch.replaces_from.filter(|first| *first < self.next) {
            // Whole blocks are replaced, so the other versions' events in them are needed again.
            for (other, input) in self.inputs.iter_mut().enumerate() {
                if other != position {
                    input.go_back_to(first);
                }
            }
            self.next = first;
            self.has_gone_back = true;
        }
        self.reference_block = batch.reference_block.or(self.reference_block.take());
        self.inputs[position].keep(batch.items, batch.through);
    }

    /// All blocks that every version has read.
    fn take_batch(&mut self) -> Batch {
        let through = self.slowest().through;
        let parts = self.inputs.iter_mut().map(|input| input.take_through(through));
        let items = parts.reduce(merge).unwrap_or_default();
        let replaces_from = std::mem::take(&mut self.has_gone_back).then_some(self.next);
        self.next = through.next();
        let reference_block = self.reference_block.take_if(|block| block.height <= through);
        Batch { items, through, reference_block, replaces_from }
    }
}

/// Both in chain order. A gap that each version reports counts once.
fn merge(mut earlier: Vec<Item>, later: Vec<Item>) -> Vec<Item> {
    earlier.extend(later);
    earlier.sort_by_key(Item::position);
    earlier.dedup_by_key(|item| item.position());
    earlier
}

impl Input {
    /// Takes the items of a batch. It has none left of its own, since it is read only when it is behind.
    fn keep(&mut self, mut items: Vec<Item>, through: Height) {
        if self.version > 0 {
            for item in &mut items {
                if let Item::Event(event) = item {
                    event.set_version(self.version);
                    event.event_index = event.event_index.saturating_add(self.first_index);
                }
            }
        }
        self.items = items;
        self.through = through;
    }

    fn take_through(&mut self, last: Height) -> Vec<Item> {
        let rest = self.items.split_off(self.items.partition_point(|item| item.height() <= last));
        std::mem::replace(&mut self.items, rest)
    }

    fn go_back_to(&mut self, first: Height) {
        self.feed.go_back_to(first);
        self.items.clear();
        self.through = first.previous();
    }
}
