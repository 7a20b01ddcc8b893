//! One collector's blocks, in order, from the stream where it has them and by polling where not.

use std::sync::Arc;

use tokio::sync::watch;

use super::live::Window;
use crate::Error;
use crate::net::{Indexed, Lane};
use crate::progress::Activity;
use crate::source::{Batch, Reader, Source};

/// A collector that starts at the tip, or has reached it, keeps its priority until it is this far behind.
const MAX_BLOCKS_BEHIND_AT_TIP: u64 = 500;

pub(crate) struct Feed<S: Source> {
    source: Arc<S>,
    collector: usize,
    window: watch::Receiver<Window>,
    /// Dropped when the stream takes over, along with whatever it still has in flight.
    reader: Option<S::Reader>,
    /// The highest block that the reader has been told to read.
    reader_goal: u64,
    next: u64,
    last: u64,
    is_at_tip: bool,
}

impl<S: Source> Feed<S> {
    /// A feed of blocks that exist already, which needs no stream.
    pub fn of_history(source: Arc<S>, collector: usize, first: u64, last: u64) -> Self {
        Self::new(source, collector, watch::channel(Window::default()).1, first, last)
    }

    pub(super) fn new(
        source: Arc<S>,
        collector: usize,
        window: watch::Receiver<Window>,
        first: u64,
        last: u64,
    ) -> Self {
        let behind = source.nodes().tip().saturating_sub(first);
        let is_at_tip = behind <= MAX_BLOCKS_BEHIND_AT_TIP;
        Self {
            source,
            collector,
            window,
            reader: None,
            reader_goal: 0,
            next: first,
            last,
            is_at_tip,
        }
    }

    pub fn is_finished(&self) -> bool {
        self.next > self.last
    }

    pub fn is_at_tip(&self) -> bool {
        self.is_at_tip
    }

    /// How the last batch came.
    pub fn activity(&self) -> Activity {
        match (&self.reader, self.is_at_tip) {
            (None, _) => Activity::Streaming,
            (Some(_), true) => Activity::Polling,
            (Some(_), false) => Activity::Backfilling,
        }
    }

    /// The next batch. Dropping the future loses nothing.
    pub async fn next(&mut self) -> Result<Batch, Error> {
        let has_to_wait = self.source.nodes().settled() < Some(self.next);
        if has_to_wait || !self.is_at_tip {
            self.source.set_caught_up(self.collector, has_to_wait);
        }
        let batch = self.wait().await?;
        self.next = batch.through + 1;
        let indexed =
            Indexed { height: Some(batch.through), reference_block: batch.reference_block.clone() };
        self.source.nodes().extend_indexed(indexed);
        let behind = self.source.nodes().settled().unwrap_or(0).saturating_sub(batch.through);
        self.is_at_tip = behind == 0 || (self.is_at_tip && behind <= MAX_BLOCKS_BEHIND_AT_TIP);
        Ok(batch)
    }

    async fn wait(&mut self) -> Result<Batch, Error> {
        let Self { source, collector, window, reader, reader_goal, next, last, is_at_tip } = self;
        let nodes = source.nodes();
        loop {
            let (is_expected, end_of_gap) = {
                let window = window.borrow_and_update();
                if let Some(batch) = window.batch(*collector, *next, *last) {
                    *reader = None;
                    return Ok(batch);
                }
                (window.expects(*next), window.last_before(*next))
            };
            let poll = async {
                // While the stream is due to bring the block, nothing asks for the tip.
                if is_expected {
                    nodes.notice(*next).await
                } else {
                    nodes.wait_for(*next).await?
                }
                let settled = nodes.settled().unwrap_or(*next).max(*next);
                let last = settled.min(*last).min(end_of_gap.unwrap_or(u64::MAX));
                let lane = if *is_at_tip { Lane::Tip } else { Lane::Backfill };
                // A reader cannot be told to give up blocks, so one that has too many is replaced.
                if reader.is_none() || nodes.tip() < *reader_goal {
                    *reader = None;
                    *reader_goal = 0;
                }
                *reader_goal = last.max(*reader_goal);
                let reader = reader.get_or_insert_with(|| source.reader(*collector, *next));
                tokio::select! {
                    batch = reader.next(last, lane) => batch.map(Some),
                    () = nodes.tip_falls_below(*reader_goal) => Ok(None),
                }
            };
            tokio::select! {
                outcome = poll => {
                    if let Some(batch) = outcome? {
                        return Ok(batch);
                    }
                }
                Ok(()) = window.changed() => {}
            }
        }
    }
}

impl<S: Source> Drop for Feed<S> {
    fn drop(&mut self) {
        self.source.set_caught_up(self.collector, false);
    }
}
