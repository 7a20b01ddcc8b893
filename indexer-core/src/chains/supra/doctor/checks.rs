//! Each assumption, tried against a small sample of real events.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use serde_json::Value;
use supra_indexer_model::built_in::BlockOptions;
use supra_indexer_model::move_type::StructType;
use tokio::time::{Instant, timeout};

use super::Examiner;
use crate::RawEvent;
use crate::chains::supra::block::BlockFilter;
use crate::chains::supra::plan::MAX_QUERY_BLOCKS;
use crate::chains::supra::rpc::{ModuleReply, PAGE_EVENTS, Page, Query, Rpc};
use crate::chains::supra::stream::BlockStream;
use crate::height::Height;
use crate::item::Item;
use crate::net::Fault;
use crate::net::http::Http;
use crate::source::doctor::NotConfirmed::{Broken, Untried};
use crate::source::doctor::{Finding, NotConfirmed, STREAM_TIMEOUT, ask};
use crate::source::{Block, Stream};

/// Servers should all have the blocks that are this far below the tip.
pub(super) const MARGIN_BLOCKS: u64 = 20;
const SAMPLE_EVENTS: usize = 20;
const PAGES: usize = 5;
const BLOCKS_COMPARED: usize = 6;
const BLOCKS_STREAMED: usize = 3;

/// All the events of some blocks. The first of those has one, and so does the block after the last.
pub(super) struct Sample {
    pub event: StructType,
    pub heights: Range<Height>,
    events: Vec<Seen>,
}

/// An event as either route gives it: its block, transaction and fields.
#[derive(Clone, PartialEq)]
pub(super) struct Seen {
    pub height: Height,
    pub tx_hash: String,
    pub fields: Option<Value>,
}

impl From<&RawEvent> for Seen {
    fn from(event: &RawEvent) -> Self {
        Self {
            height: event.block_height,
            tx_hash: event.tx_hash().to_ascii_lowercase(),
            fields: event.json().ok(),
        }
    }
}

impl Sample {
    /// The heights of its blocks that have events, the fullest first.
    pub fn fullest_blocks(&self) -> impl Iterator<Item = Height> {
        let mut blocks: Vec<_> = self.events.chunk_by(|a, b| a.height == b.height).collect();
        blocks.sort_by_key(|block| std::cmp::Reverse(block.len()));
        blocks.into_iter().map(|block| block[0].height)
    }

    fn of_block(&self, height: Height) -> Vec<Seen> {
        self.events.iter().filter(|seen| seen.height == height).cloned().collect()
    }
}

impl fmt::Display for Sample {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { event, heights, events } = self;
        write!(
            f,
            "{} of {event} in blocks {} to {}",
            events.len(),
            heights.start,
            heights.end.previous()
        )
    }
}

fn expect_same(found: &[Seen], expected: &[Seen], what: &str) -> Result<(), NotConfirmed> {
    let problem = match found.len() {
        _ if found == expected => return Ok(()),
        count if count != expected.len() => format!("{count} events, not {}", expected.len()),
        _ if expected.iter().all(|seen| found.contains(seen)) => {
            "the events in another order".to_owned()
        }
        _ => "other events".to_owned(),
    };
    Err(Broken(format!("{what} gave {problem}")))
}

impl Examiner {
    pub(super) async fn page(
        &self,
        event: &StructType,
        query: &Query,
        limit: usize,
    ) -> Result<Page, Fault> {
        ask(|| self.client.page(event, query.clone(), limit)).await
    }

    /// Follows the cursor through `heights`, for a few pages at most.
    pub(super) async fn read(
        &self,
        event: &StructType,
        heights: Range<Height>,
        limit: usize,
    ) -> Result<Vec<Seen>, NotConfirmed> {
        let mut query = Query { heights, cursor: None };
        let mut events = Vec::new();
        for _ in 0..2 * PAGES {
            let page = self.page(event, &query, limit).await?;
            events.extend(page.events.iter().map(Seen::from));
            query.cursor = page.next_cursor;
            if query.cursor.is_none() {
                return Ok(events);
            }
        }
        Err(Broken(format!("the pages of blocks {:?} do not end", query.heights)))
    }

    async fn block(&self, events: &[StructType], height: Height) -> Result<Block, Fault> {
        let filters = filters(events);
        Ok(ask(|| self.client.block(height, &filters)).await?.block)
    }

    pub(super) async fn sample(
        &self,
        events: &[StructType],
        oldest: Height,
        end: Height,
    ) -> Result<Sample, NotConfirmed> {
        // Clear of the oldest block too, which may be pruned at any moment.
        let start =
            end.saturating_sub(MAX_QUERY_BLOCKS).max(oldest + MARGIN_BLOCKS.min(oldest.to_u64()));
        for event in events.iter().filter(|_| start < end) {
            let page =
                self.page(event, &Query { heights: start..end, cursor: None }, PAGE_EVENTS).await?;
            let mut events: Vec<_> = page.events.iter().map(Seen::from).collect();
            let first = events.first().map_or(Height::GENESIS, |seen| seen.height);
            let enough = SAMPLE_EVENTS.min(events.len().saturating_sub(1));
            if let Some(end) =
                events[enough..].iter().map(|seen| seen.height).find(|height| *height > first)
            {
                events.retain(|seen| seen.height < end);
                return Ok(Sample { event: event.clone(), heights: first..end, events });
            }
        }
        Err(Untried("no page had events of two blocks".to_owned()))
    }

    pub(super) async fn paging(&self, sample: &Sample) -> Finding {
        let limit = sample.events.len().div_ceil(PAGES);
        let paged = self.read(&sample.event, sample.heights.clone(), limit).await?;
        expect_same(&paged, &sample.events, &format!("following the cursor in pages of {limit}"))?;
        Ok(format!("pages of {limit} give the same events as one page"))
    }

    pub(super) async fn range_ends(&self, sample: &Sample) -> Finding {
        let Range { start, end } = sample.heights;
        for height in [start, end.previous()] {
            let alone = self.read(&sample.event, height..height + 1, PAGE_EVENTS).await?;
            expect_same(
                &alone,
                &sample.of_block(height),
                &format!("a range of block {height} alone"),
            )?;
        }
        Ok("`start_height` is inclusive, and `end_height` exclusive".to_owned())
    }

    /// The fullest blocks say most of order, and one that is not listed whether it is empty.
    pub(super) async fn blocks(&self, sample: &Sample) -> Finding {
        let listed = sample.fullest_blocks().take(BLOCKS_COMPARED);
        let unlisted = sample
            .heights
            .start
            .until(sample.heights.end)
            .find(|height| sample.of_block(*height).is_empty());
        let heights: Vec<_> = listed.chain(unlisted).collect();
        for height in &heights {
            let held = self.block(std::slice::from_ref(&sample.event), *height).await?;
            let what = format!("against block {height} itself, the events route");
            expect_same(&sample.of_block(*height), &seen_in(&held), &what)?;
        }
        Ok(format!("{} blocks hold just what the events route lists, in its order", heights.len()))
    }

    pub(super) async fn abi(&self, Sample { event, .. }: &Sample) -> Finding {
        match ask(|| self.client.module(&event.module)).await? {
            ModuleReply::Abi(module) if module.has(&event.name) => {
                Ok(format!("{} declares the event", event.module))
            }
            _ => Err(Broken(format!(
                "it serves none for {event}, so structs cannot be checked against it"
            ))),
        }
    }

    pub(super) async fn pruning(&self, event: &StructType, oldest: Height) -> Finding {
        let first = oldest + MARGIN_BLOCKS.min(oldest.to_u64()).max(1);
        match self.block(&[], first).await {
            Ok(_) => {}
            Err(fault) if self.client.reports_oldest() => {
                return Err(Broken(format!(
                    "it says that it keeps the blocks from {oldest}, but for {first}: {fault}"
                )));
            }
            Err(fault) => {
                return Err(Broken(format!(
                    "it does not say which blocks it keeps, and for {first}: {fault}"
                )));
            }
        }
        if oldest == Height::GENESIS {
            return Ok("it keeps the start of the chain".to_owned());
        }
        let query = Query { heights: oldest.saturating_sub(MARGIN_BLOCKS)..first, cursor: None };
        match self.page(event, &query, 1).await {
            Err(Fault::Pruned { .. }) => Ok(format!(
                "it keeps the blocks from {oldest}, and says so for a range that begins before"
            )),
            Err(fault) => Err(fault.into()),
            Ok(_) => {
                Err(Broken(format!("it answers for blocks before {oldest} as if it had them")))
            }
        }
    }

    pub(super) async fn stream(
        &self,
        server: Http,
        chain_id: &str,
        events: &[StructType],
    ) -> Finding {
        let subscribe = || BlockStream::subscribe(server.clone(), chain_id, filters(events));
        let mut stream = ask(subscribe).await.map_err(|fault| match fault {
            Fault::Down(reason) => {
                Untried(format!("it is off, so an indexer would poll: {reason}"))
            }
            fault => fault.into(),
        })?;
        let began = Instant::now();
        let mut blocks: Vec<Block> = Vec::new();
        let has_events = |blocks: &[Block]| blocks.iter().any(|block| !block.items.is_empty());
        while blocks.len() < BLOCKS_STREAMED
            || !has_events(&blocks) && began.elapsed() < STREAM_TIMEOUT
        {
            let silent = |_| Broken(format!("no block came for {STREAM_TIMEOUT:?}"));
            blocks.push(
                timeout(STREAM_TIMEOUT, stream.next())
                    .await
                    .map_err(silent)?
                    .map_err(NotConfirmed::from)?,
            );
        }
        if let Some(pair) = blocks.windows(2).find(|pair| pair[0].height + 1 != pair[1].height) {
            return Err(Broken(format!(
                "block {} came after block {}",
                pair[1].height, pair[0].height
            )));
        }
        blocks.sort_by_key(|block| std::cmp::Reverse(block.items.len()));
        for streamed in &blocks[..BLOCKS_STREAMED] {
            let held = self.block(events, streamed.height).await?;
            let what = format!("against block {} by its height, the stream", streamed.height);
            expect_same(&seen_in(streamed), &seen_in(&held), &what)?;
            let is_alike = |(a, b): (&RawEvent, &RawEvent)| {
                a.event_index == b.event_index && a.details == b.details
            };
            if !events_in(streamed).zip(events_in(&held)).all(is_alike) {
                return Err(Broken(format!("{what} gave other positions, times or senders")));
            }
        }
        let count = blocks.len();
        if !has_events(&blocks) {
            return Err(Untried(format!("{count} blocks came in order, with no event to compare")));
        }
        Ok(format!(
            "{count} blocks came in order, and the fullest are as the block route gives them"
        ))
    }
}

fn seen_in(block: &Block) -> Vec<Seen> {
    events_in(block).map(Seen::from).collect()
}

fn events_in(block: &Block) -> impl Iterator<Item = &RawEvent> {
    block.items.iter().filter_map(|(_, item)| match item {
        Item::Event(event) => Some(event),
        Item::Transaction(_) | Item::Block(_) | Item::Gap(_) => None,
    })
}

fn filters(events: &[StructType]) -> Arc<[BlockFilter]> {
    events.iter().map(|ty| BlockFilter::Events(ty.clone(), BlockOptions::DETAILS)).collect()
}
