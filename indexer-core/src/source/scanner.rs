//! The reader for a collector that must look into every block.

use std::sync::Arc;

use super::shared::{BlockQueue, Fetch, SharedBlocks};
use super::{Batch, Block, Reader};
use crate::Error;
use crate::net::Lane;

pub(crate) struct Scanner<F: Fetch> {
    queue: BlockQueue<F>,
    collector: usize,
    /// The first block that is not yet asked for.
    unasked: u64,
}

impl<F: Fetch<Block: AsRef<Block>, Part = ()>> Scanner<F> {
    pub fn new(blocks: &Arc<SharedBlocks<F>>, collector: usize, first: u64) -> Self {
        Self { queue: blocks.queue(collector, first, true), collector, unasked: first }
    }

    fn take_batch(&mut self) -> Option<Batch> {
        let (mut events, mut through, mut reference_block) = (Vec::new(), None, None);
        while let Some(block) = self.queue.first() {
            events.extend(block.as_ref().events_of(self.collector).cloned());
            (through, reference_block) =
                (Some(block.as_ref().height), block.as_ref().reference_block());
            self.queue.pop();
        }
        self.queue.pass(through? + 1);
        Some(Batch { reference_block, ..Batch::new(events, through?) })
    }
}

impl<F: Fetch<Block: AsRef<Block>, Part = ()>> Reader for Scanner<F> {
    async fn next(&mut self, last: u64, lane: Lane) -> Result<Batch, Error> {
        loop {
            let batch = self.take_batch();
            while self.unasked <= last && self.queue.has_room(lane) {
                self.queue.request(self.unasked, (), lane);
                self.unasked += 1;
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

    const LAST: u64 = 2_999;

    /// Each block has an event of 10 KB for each of two collectors.
    struct Counting(Arc<AtomicU64>);

    impl Fetch for Counting {
        type Block = Block;
        type Part = ();

        async fn fetch(&self, height: u64, (): (), _: Lane) -> Result<Block, Error> {
            self.0.fetch_add(1, Relaxed);
            tokio::time::sleep(Duration::from_millis(height * 7 % 100)).await;
            let event = RawEvent::new(height, "x".repeat(10_000), RawValue::NULL);
            Ok(Block { height, hash: None, events: vec![(0, event.clone()), (1, event)] })
        }

        fn window(&self) -> usize {
            8
        }
    }

    async fn read(mut scanner: Scanner<Counting>, pause: Duration) {
        let mut next = 0;
        while next <= LAST {
            let batch = scanner.next(LAST, Lane::Backfill).await.unwrap();
            assert!(batch.events.iter().map(RawEvent::block_height).eq(next..=batch.through));
            next = batch.through + 1;
            tokio::time::sleep(pause).await;
        }
    }

    fn scanners() -> ([Scanner<Counting>; 2], Arc<AtomicU64>) {
        let fetches = Arc::new(AtomicU64::new(0));
        let blocks = SharedBlocks::new(Counting(Arc::clone(&fetches)));
        ([0, 1].map(|collector| Scanner::new(&blocks, collector, 0)), fetches)
    }

    #[tokio::test(start_paused = true)]
    async fn a_fast_reader_waits_for_a_slow_one_rather_than_cause_a_second_fetch() {
        let ([fast, slow], fetches) = scanners();
        tokio::join!(read(fast, Duration::ZERO), read(slow, Duration::from_secs(1)));
        assert_eq!(fetches.load(Relaxed), LAST + 1);
    }

    /// Panics at block 1, before block 0 is taken.
    struct Panicking;

    impl Fetch for Panicking {
        type Block = Block;
        type Part = ();

        async fn fetch(&self, height: u64, (): (), _: Lane) -> Result<Block, Error> {
            assert_ne!(height, 1, "a bug in a parser");
            Ok(Block { height, hash: None, events: Vec::new() })
        }

        fn window(&self) -> usize {
            8
        }
    }

    #[tokio::test(start_paused = true)]
    async fn a_panic_in_a_request_stops_the_reader() {
        let mut scanner = Scanner::new(&SharedBlocks::new(Panicking), 0, 0);
        assert_eq!(scanner.next(1, Lane::Backfill).await.unwrap().through, 0);
        let next = tokio::time::timeout(Duration::from_secs(60), scanner.next(1, Lane::Backfill));
        let error = next.await.expect("it waits for ever").err().unwrap();
        assert!(error.to_string().contains("a bug in a parser"), "{error}");
    }

    #[tokio::test(start_paused = true)]
    async fn a_stuck_reader_holds_up_no_other_and_little_is_kept_for_it() {
        let ([fast, stuck], fetches) = scanners();
        read(fast, Duration::ZERO).await;
        read(stuck, Duration::ZERO).await;
        let kept = 2 * (LAST + 1) - fetches.load(Relaxed);
        assert!((100..500).contains(&kept), "{kept}");
    }
}
