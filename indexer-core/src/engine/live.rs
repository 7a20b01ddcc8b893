//! The one stream that all collectors share, and the recent blocks that it brought.
//!
//! The stream is only ever a shortcut. It fills a window of consecutive blocks; a collector whose
//! next block is in the window takes it from there, and any other collector polls. So a gap, a
//! reconnect or a collector that falls behind needs no hand-over, and can lose nothing.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::{Instant, timeout};

use crate::net::{BlockRef, Fault};
use crate::progress::{RunProgress, StreamState};
use crate::retry::Backoff;
use crate::source::shared::Shared;
use crate::source::{Batch, Block, Source, Stream};

/// How long a server may take to accept a subscription.
const SUBSCRIBE_TIMEOUT: Duration = Duration::from_secs(5);
/// After this long without a block, collectors poll, to tell a dead stream from a still chain.
const SILENCE: Duration = Duration::from_secs(3);
/// The longest wait before the stream is tried again.
const LONGEST_RETRY: Duration = Duration::from_secs(10);

/// Beyond this the oldest blocks leave the window, and a collector that still needs them polls.
const MAX_WINDOW_BYTES: usize = 4 << 20;

/// Consecutive streamed blocks.
#[derive(Default)]
pub(super) struct Window {
    /// The heights that it covers. The end is the block that the stream should bring next.
    heights: std::ops::Range<u64>,
    /// Those of its blocks that hold events.
    blocks: VecDeque<Block>,
    bytes: usize,
    newest: Option<BlockRef>,
    /// Whether blocks are arriving.
    is_flowing: bool,
}

impl Window {
    /// The events of `collector` from `first` up to at most `last`, if `first` is here.
    pub fn batch(&self, collector: usize, first: u64, last: u64) -> Option<Batch> {
        if !self.heights.contains(&first) {
            return None;
        }
        let through = last.min(self.heights.end - 1);
        let start = self.blocks.partition_point(|block| block.height < first);
        let blocks = self.blocks.range(start..).take_while(|block| block.height <= through);
        let own = blocks.flat_map(|block| block.events_of(collector));
        let reference_block = self.newest.clone().filter(|newest| newest.height == through);
        Some(Batch { reference_block, ..Batch::new(own.cloned().collect(), through) })
    }

    /// Whether the block at `height` is about to arrive.
    pub fn expects(&self, height: u64) -> bool {
        self.is_flowing && self.heights.end == height
    }

    /// The last block before the window, if polling from `height` would run into it.
    pub fn last_before(&self, height: u64) -> Option<u64> {
        (height < self.heights.start).then(|| self.heights.start - 1)
    }

    /// Has collectors poll for the next block. Returns whether that is a change.
    fn stop_flowing(&mut self) -> bool {
        std::mem::take(&mut self.is_flowing)
    }

    fn push(&mut self, block: Block) {
        if block.height != self.heights.end {
            *self = Self { heights: block.height..block.height, ..Self::default() };
        }
        self.heights.end += 1;
        (self.is_flowing, self.newest) = (true, block.reference_block());
        while self.bytes > MAX_WINDOW_BYTES
            && let Some(oldest) = self.blocks.pop_front()
        {
            self.bytes -= oldest.size();
            self.heights.start = oldest.height + 1;
        }
        if !block.events.is_empty() {
            self.bytes += block.size();
            self.blocks.push_back(block);
        }
    }
}

/// Keeps `window` filled for as long as it is polled.
pub(super) async fn follow<S: Source>(
    source: Arc<S>,
    chain_id: String,
    window: watch::Sender<Window>,
    run_progress: Arc<RunProgress>,
) {
    let mut backoff = Backoff::up_to(LONGEST_RETRY);
    let mut has_warned = false;
    if source.stream_count() > 0 {
        run_progress.set_stream(StreamState::Down("it has yet to bring a block".to_owned()));
    }
    for place in (0..source.stream_count()).cycle() {
        let began = Instant::now();
        let (mut blocks, mut asked_wait) = (0, Duration::ZERO);
        let time_limit = source.nodes().extend(SUBSCRIBE_TIMEOUT);
        let reason = match timeout(time_limit, source.subscribe(place, &chain_id)).await {
            Ok(Ok(stream)) => {
                match source.nodes().check_for_stream(source.stream_name(place)).await {
                    true => read(&*source, stream, &window, &run_progress, &mut blocks).await,
                    false => "its node has not shown that it has the database's chain".to_owned(),
                }
            }
            Ok(Err(fault)) => {
                if let Fault::Throttled { wait: Some(wait) } = fault {
                    asked_wait = wait;
                }
                fault.to_string()
            }
            Err(_) => "no answer to the subscription".to_owned(),
        };
        window.send_if_modified(Window::stop_flowing);

        run_progress.set_stream(StreamState::Down(reason.clone()));
        has_warned &= blocks == 0;
        // A stream that breaks as soon as it opens must not be reopened at full speed.
        if blocks > 0 && began.elapsed() > SILENCE {
            backoff = Backoff::up_to(LONGEST_RETRY);
        }
        if !std::mem::replace(&mut has_warned, true) {
            tracing::warn!("no stream ({reason}); polling until there is one");
        }
        tokio::time::sleep(backoff.delay().max(asked_wait)).await;
    }
}

/// Returns why the stream was left.
async fn read<S: Source>(
    source: &S,
    mut stream: S::Stream,
    window: &watch::Sender<Window>,
    run_progress: &RunProgress,
    blocks: &mut u64,
) -> String {
    let nodes = source.nodes();
    let tip_at_start = nodes.tip();
    let mut last = None;
    // A block that does not follow the one before may be under a wrong height. Its successor confirms it.
    let mut unconfirmed = None;
    loop {
        let block = match timeout(SILENCE, stream.next()).await {
            Ok(block) => block,
            Err(_) => {
                window.send_if_modified(Window::stop_flowing);
                let missed = last.unwrap_or(tip_at_start) + 1;
                tokio::select! {
                    block = stream.next() => block,
                    () = nodes.notice(missed) => Err("it went silent while the chain moved on".to_owned()),
                }
            }
        };
        let block = match block {
            Ok(block) => block,
            Err(reason) => return reason,
        };
        let is_successor = match last {
            None => {
                run_progress.set_stream(StreamState::Flowing);
                tracing::info!("streaming from block {}", block.height);
                false
            }
            Some(last) if block.height == last => {
                unconfirmed = None;
                continue;
            }
            // One of the two heights is wrong, or the chain has been reset.
            Some(last) if block.height < last => {
                window.send_replace(Window::default());
                return format!("it went back from block {last} to {}", block.height);
            }
            Some(last) if block.height > last + 1 => {
                tracing::info!(
                    "the stream skipped from block {last} to {}; polling the gap",
                    block.height
                );
                false
            }
            Some(_) => true,
        };
        last = Some(block.height);
        *blocks += 1;
        if is_successor {
            let confirmed = unconfirmed.take().into_iter().chain([block]);
            window.send_modify(|window| confirmed.for_each(|block| window.push(block)));
        } else {
            unconfirmed = Some(block);
            window.send_if_modified(Window::stop_flowing);
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::value::RawValue;

    use super::*;
    use crate::RawEvent;

    fn block(height: u64, bytes: usize) -> Block {
        Block {
            height,
            hash: None,
            events: vec![(0, RawEvent::new(height, "x".repeat(bytes), RawValue::NULL))],
        }
    }

    fn heights(window: &Window, first: u64) -> Option<Vec<u64>> {
        let batch = window.batch(0, first, u64::MAX)?;
        Some(batch.events.iter().map(RawEvent::block_height).collect())
    }

    #[test]
    fn nothing_is_served_across_a_gap() {
        let mut window = Window::default();
        [5, 6, 8, 9].into_iter().for_each(|height| window.push(block(height, 1)));
        assert_eq!(
            [6, 7, 8, 10].map(|first| heights(&window, first)),
            [None, None, Some(vec![8, 9]), None]
        );
        assert_eq!(window.last_before(6), Some(7));
    }

    #[test]
    fn old_blocks_make_room_and_are_no_longer_claimed() {
        let mut window = Window::default();
        (0..100).for_each(|height| window.push(block(height, MAX_WINDOW_BYTES / 2)));
        assert_eq!([97, 98].map(|first| heights(&window, first)), [None, Some(vec![98, 99])]);
    }
}
