//! The reader for a collector that must look into every block.
//!
//! - **Order.** It asks for blocks in rising order, and a batch is all that has arrived without a gap.
//! - **Back-pressure.** It asks only while it is polled, and only while its [`BlockQueue`] has room.
//! - **End.** It asks for nothing past `last`. Dropping it cancels its requests.

use std::sync::Arc;

use async_trait::async_trait;

use super::shared::{BlockQueue, Fetch, Needs, SharedBlocks};
use super::{Batch, Block, Reader};
use crate::Error;
use crate::height::Height;
use crate::net::Lane;

pub(crate) struct Scanner<F: Fetch> {
    queue: BlockQueue<F>,
    collector: usize,
    /// The first block that is not yet asked for.
    unasked: Height,
}

impl<F: Fetch<Block: AsRef<Block>, Part = ()>> Scanner<F> {
    pub fn new(blocks: &Arc<SharedBlocks<F>>, collector: usize, first: Height) -> Self {
        Self { queue: blocks.queue(collector, first, Needs::EveryBlock), collector, unasked: first }
    }

    fn take_batch(&mut self) -> Option<Batch> {
        let mut batch: Option<Batch> = None;
        while let Some(block) = self.queue.first().map(AsRef::as_ref) {
            let batch = batch.get_or_insert_with(|| Batch::new(Vec::new(), block.height));
            batch.items.extend(block.items_of(self.collector).cloned());
            batch.through = block.height;
            batch.reference_block = block.reference_block();
            self.queue.pop();
        }
        let batch = batch?;
        self.queue.advance_to(batch.through.next());
        Some(batch)
    }
}

#[async_trait]
impl<F: Fetch<Block: AsRef<Block>, Part = ()>> Reader for Scanner<F> {
    async fn next(&mut self, last: Height, lane: Lane) -> Result<Batch, Error> {
        loop {
            let batch = self.take_batch();
            while self.unasked <= last && self.queue.has_room(lane) {
                self.queue.request([(self.unasked, ())], lane);
                self.unasked = self.unasked.next();
            }
            match batch {
                Some(batch) => return Ok(batch),
                None => self.queue.changed().await?,
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
    use std::time::Duration;

    use serde_json::value::RawValue;

    use super::*;
    use crate::RawEvent;
    use crate::item::Item;

    const BLOCKS: u64 = 3_000;
    const FIRST: Height = Height::GENESIS;
    const LAST: Height = Height::from_i64(BLOCKS as i64 - 1);

    /// Each block has an event of 10 KB for each of two collectors.
    struct Counting(Arc<AtomicU64>);

    impl Fetch for Counting {
        type Block = Block;
        type Part = ();

        async fn fetch(&self, height: Height, (): (), _: Lane) -> Result<Block, Error> {
            self.0.fetch_add(1, Relaxed);
            tokio::time::sleep(Duration::from_millis(height.to_u64() * 7 % 100)).await;
            let event =
                Item::Event(RawEvent::from_json(height, 0, "x".repeat(10_000), RawValue::NULL));
            Ok(Block { height, hash: None, items: vec![(0, event.clone()), (1, event)] })
        }

        fn window(&self) -> usize {
            8
        }
    }

    async fn read(mut scanner: Scanner<Counting>, pause: Duration) {
        let mut next = FIRST;
        while next <= LAST {
            let batch = scanner.next(LAST, Lane::Backfill).await.unwrap();
            assert!(batch.items.iter().map(Item::height).eq(next.until(batch.through.next())));
            next = batch.through.next();
            tokio::time::sleep(pause).await;
        }
    }

    fn scanners() -> ([Scanner<Counting>; 2], Arc<AtomicU64>) {
        let fetches = Arc::new(AtomicU64::new(0));
        let blocks = SharedBlocks::new(Counting(Arc::clone(&fetches)));
        ([0, 1].map(|collector| Scanner::new(&blocks, collector, FIRST)), fetches)
    }

    #[tokio::test(start_paused = true)]
    async fn a_fast_reader_waits_for_a_slow_one_rather_than_cause_a_second_fetch() {
        let ([fast, slow], fetches) = scanners();
        tokio::join!(read(fast, Duration::ZERO), read(slow, Duration::from_secs(1)));
        assert_eq!(fetches.load(Relaxed), BLOCKS);
    }

    /// Panics at block 1, before block 0 is taken.
    struct Panicking;

    impl Fetch for Panicking {
        type Block = Block;
        type Part = ();

        async fn fetch(&self, height: Height, (): (), _: Lane) -> Result<Block, Error> {
            assert_ne!(height, FIRST + 1, "a bug in a parser");
            Ok(Block { height, hash: None, items: Vec::new() })
        }

        fn window(&self) -> usize {
            8
        }
    }

    #[tokio::test(start_paused = true)]
    async fn a_panic_in_a_request_stops_the_reader() {
        let mut scanner = Scanner::new(&SharedBlocks::new(Panicking), 0, FIRST);
        assert_eq!(scanner.next(FIRST + 1, Lane::Backfill).await.unwrap().through, FIRST);
        let next =
            tokio::time::timeout(Duration::from_secs(60), scanner.next(FIRST + 1, Lane::Backfill));
        let error = next.await.expect("it waits for ever").err().unwrap();
        assert!(error.to_string().contains("a bug in a parser"), "{error}");
    }

    #[tokio::test(start_paused = true)]
    async fn a_stuck_reader_holds_up_no_other_and_little_is_kept_for_it() {
        let ([fast, stuck], fetches) = scanners();
        read(fast, Duration::ZERO).await;
        read(stuck, Duration::ZERO).await;
        let kept = 2 * BLOCKS - fetches.load(Relaxed);
        assert!((100..500).contains(&kept), "{kept}");
    }
}
