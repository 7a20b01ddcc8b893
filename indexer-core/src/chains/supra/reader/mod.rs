//! Reads the events route by carrying out a [`Plan`], with the nodes' window full of its requests.
//!
//! - **Order.** Pages arrive in any order. The plan delivers whole blocks, in chain order.
//! - **Back-pressure.** New requests start only while the reader is polled, and only while the pages
//!   that wait fit in its share of the [`Budget`].
//! - **End.** It asks for nothing past `last`. Dropping it cancels its requests.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use supra_indexer_model::move_type::StructType;
use tokio::task::{JoinError, JoinSet};
use tokio::time::Instant;

use super::plan::{Plan, Request, SegmentId};
use super::rpc::{Page, Rpc};
use crate::height::Height;
use crate::net::{Active, ActiveCount, Interruption, Lane, NodeId, Nodes, Route};
use crate::retry::Backoff;
use crate::source::{Batch, Reader};
use crate::{Error, RawEvent};

/// About a segment of ordinary events.
const BYTES_PER_REQUEST_IN_FLIGHT: usize = 384 << 10;
const MIN_BUDGET_BYTES: usize = 4 << 20;

/// Twice what a database takes. From a node that is near, a few requests at once bring that much,
/// and more would only wait in memory.
const AMPLE_PAGES_PER_SECOND: f64 = 4_000.0;
const MIN_WINDOW: usize = 8;
/// With each page, the quickest reply so far counts as this much slower, in case that node has gone.
const QUICKEST_PAGE_GROWTH: f64 = 1.005;

/// A block is written whole, so its events of one type must fit in memory.
const MAX_BLOCK_BYTES: usize = 512 << 20;

/// The memory for pages that wait to be delivered. The readers that have blocks to read get equal shares.
pub(super) struct Budget {
    bytes: usize,
    readers: ActiveCount,
}

impl Budget {
    pub fn new(max_in_flight: usize) -> Arc<Self> {
        let bytes = (max_in_flight * BYTES_PER_REQUEST_IN_FLIGHT).max(MIN_BUDGET_BYTES);
        Arc::new(Self { bytes, readers: ActiveCount::default() })
    }

    fn share(&self) -> usize {
        self.bytes / self.readers.get().max(1)
    }
}

/// How the request for one page has ended.
struct Outcome {
    segment: SegmentId,
    time_taken: Duration,
    reply: Result<(Page, NodeId), Interruption>,
}

/// One type of event, and what it takes to read it.
pub(super) struct EventSource<R> {
    pub nodes: Arc<Nodes<R>>,
    pub event: Arc<StructType>,
    pub budget: Arc<Budget>,
}

impl<R> Clone for EventSource<R> {
    fn clone(&self) -> Self {
        let Self { nodes, event, budget } = self;
        Self { nodes: Arc::clone(nodes), event: Arc::clone(event), budget: Arc::clone(budget) }
    }
}

pub(crate) struct EventReader<R> {
    nodes: Arc<Nodes<R>>,
    event: Arc<StructType>,
    plan: Plan,
    /// Tasks, so that they give back their slots even while a slow database keeps us from polling.
    requests: JoinSet<Outcome>,
    budget: Arc<Budget>,
    /// Counts this reader in the budget while its plan has blocks left.
    budget_share: Option<Active>,
    /// Slows down a node that hands out cursors and then refuses them.
    restarts: Backoff,
    /// How many seconds a full page takes at best.
    quickest_page: f64,
    /// The size of the largest recent page.
    page_bytes: usize,
    /// Whether its events are only counted, so that their content can go at once.
    only_counts: bool,
}

impl<R: Rpc> EventReader<R> {
    pub(super) fn new(EventSource { nodes, event, budget }: EventSource<R>, first: Height) -> Self {
        Self {
            nodes,
            event,
            plan: Plan::new(first),
            requests: JoinSet::new(),
            budget,
            budget_share: None,
            restarts: Backoff::new(),
            quickest_page: f64::INFINITY,
            page_bytes: 0,
            only_counts: false,
        }
    }

    /// Makes its events hold nothing but their blocks.
    pub(super) fn only_counting(self) -> Self {
        Self { only_counts: true, ..self }
    }

    /// How many bytes of pages it may hold, for now.
    pub(super) fn memory_share(&self) -> usize {
        self.budget.share()
    }

    async fn accept(&mut self, outcome: Result<Outcome, JoinError>) -> Result<(), Error> {
        let Outcome { segment, time_taken, reply } = outcome.map_err(Error::crash)?;
        match reply {
            Ok((mut page, node)) => {
                if page.is_full() {
                    self.quickest_page =
                        time_taken.as_secs_f64().min(self.quickest_page * QUICKEST_PAGE_GROWTH);
                }
                let bytes = page.events.iter().map(RawEvent::size).sum::<usize>();
                self.page_bytes = bytes.max(self.page_bytes / 2);
                if self.only_counts {
                    page.events.iter_mut().for_each(RawEvent::forget_content);
                }
                self.plan.accept(segment, page, node);
            }
            Err(Interruption::NodeUnavailable) => {
                self.plan.restart(segment);
                self.restarts.wait().await;
            }
            Err(Interruption::Fatal(error)) => return Err(error),
        }
        Ok(())
    }

    fn send_requests(&mut self, lane: Lane) {
        let ample = (self.quickest_page * AMPLE_PAGES_PER_SECOND) as usize;
        let affordable = (self.budget.bytes / self.page_bytes.max(1)).max(1);
        let window = self.nodes.pool().window().min(ample.max(MIN_WINDOW)).min(affordable);
        self.plan.set_window(window);
        while self.requests.len() < window
            && let Some(Request { segment, query, node }) =
                self.plan.next_request(self.budget.share())
        {
            let nodes = Arc::clone(&self.nodes);
            let event = Arc::clone(&self.event);
            let route = Route {
                lane,
                blocks: Some(query.heights.start..=query.heights.end.previous()),
                pinned_to: node,
            };
            self.requests.spawn(async move {
                let began = Instant::now();
                let call = nodes.call(&route, |node, settled| {
                    let mut query = query.clone();
                    // A server asked for blocks that it lacks may answer as if they were empty.
                    query.heights.end = query.heights.end.min(settled.next());
                    node.events(&event, query)
                });
                let reply = call.await;
                Outcome { segment, time_taken: began.elapsed(), reply }
            });
        }
    }
}

#[async_trait]
impl<R: Rpc> Reader for EventReader<R> {
    async fn next(&mut self, last: Height, lane: Lane) -> Result<Batch, Error> {
        self.plan.extend_to(last);
        if self.budget_share.is_none() {
            self.budget_share = Some(self.budget.readers.add());
        }
        loop {
            // All that has arrived, or fetching would pause while a run of segments is delivered.
            while let Some(outcome) = self.requests.try_join_next() {
                self.accept(outcome).await?;
            }
            let batch = self.plan.take_batch();
            self.send_requests(lane);
            if let Some(batch) = batch {
                self.restarts = Backoff::new();
                if self.plan.is_done() {
                    self.budget_share = None;
                }
                return Ok(batch);
            }
            if self.plan.head_bytes() > MAX_BLOCK_BYTES {
                let problem =
                    format!("one block holds over {} MiB of these events", MAX_BLOCK_BYTES >> 20);
                return Err(Error::node(
                    problem,
                    "try another node, since no real block is that large",
                ));
            }

            let outcome =
                self.requests.join_next().await.expect("the first segment is always asked for");
            self.accept(outcome).await?;
        }
    }
}

#[cfg(test)]
mod tests;
