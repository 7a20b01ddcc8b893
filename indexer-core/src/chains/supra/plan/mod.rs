//! Which page to ask for next. This is the policy alone; it does no I/O.
//!
//! A cursor gives one page for each round trip, so the blocks still to read are cut into
//! *segments*, each with a cursor of its own, and each a few pages long at the density seen just
//! before it. A request reaches past the end of its segment: the first event beyond that end then
//! proves the segment complete, which saves the empty page that ends a feed. It also lets a segment
//! be shortened or lengthened while its cursor stays valid.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use super::rpc::{Page, Query};
use crate::RawEvent;
use crate::height::Height;
use crate::item::Item;
use crate::net::NodeId;
use crate::source::Batch;

/// The widest range that nodes are known to answer in one ordinary round trip.
pub(super) const MAX_QUERY_BLOCKS: u64 = 100_000;

/// A segment is to end this far before the end of a page, so that this page's last event still lies past it.
const SPARE_SHARE_OF_PAGE: f64 = 0.1;

/// Each segment wastes part of a page at its end, and waits in memory until those before it are done.
const PAGES_PER_SEGMENT: f64 = 8.0;

/// The plan makes segments for at least this many requests at once, since a window starts small.
const MIN_WINDOW: usize = 32;

/// A segment is this much wider if a whole window of those before it has yet to answer, so that few
/// requests are wasted where a burst ends.
const GROWTH_PER_UNANSWERED_WINDOW: f64 = 3.0;

/// A batch takes no further segment past this, so that what waits stays within the plan's budget.
const BATCH_EVENTS: usize = 1_000;

/// A segment is known by the block at which it began.
pub(super) type SegmentId = Height;

pub(super) struct Request {
    pub segment: SegmentId,
    pub query: Query,
    /// The node that issued the query's cursor.
    pub node: Option<NodeId>,
}

#[derive(Default)]
struct Segment {
    /// Every block before this one is complete in `events`, or was delivered.
    read_to: Height,
    /// Exclusive.
    end: Height,
    /// The events of the block `read_to` may be only its first few.
    events: Vec<RawEvent>,
    bytes: usize,
    /// The query for its next page, and the node that issued that query's cursor.
    continuation: Option<(Query, NodeId)>,
    is_in_flight: bool,
    /// How many blocks its last page spanned, were it full.
    blocks_per_page: Option<f64>,
}

pub(super) struct Plan {
    /// They cover `delivered_to..end` without gap or overlap.
    segments: BTreeMap<SegmentId, Segment>,
    delivered_to: Height,
    end: Height,
    /// The `blocks_per_page` of the last segment delivered.
    blocks_per_page: Option<f64>,
    /// How many requests run at once.
    window: usize,
}

impl Plan {
    pub fn new(first: Height) -> Self {
        Self {
            segments: BTreeMap::new(),
            delivered_to: first,
            end: first,
            blocks_per_page: None,
            window: MIN_WINDOW,
        }
    }

    pub fn set_window(&mut self, requests: usize) {
        self.window = requests.max(MIN_WINDOW);
    }

    /// Adds the blocks up to `last`.
    pub fn extend_to(&mut self, last: Height) {
        if last < self.end {
            return;
        }
        match self.segments.values_mut().next_back() {
            Some(unread) if unread.is_unread() => unread.end = last.next(),
            _ => {
                self.segments.insert(self.end, Segment::unread(self.end, last.next()));
            }
        }
        self.end = last.next();
    }

    pub fn is_done(&self) -> bool {
        self.segments.is_empty()
    }

    /// The memory that the first segment holds. Only one huge block can make it large.
    pub fn head_bytes(&self) -> usize {
        self.segments.values().next().map_or(0, |head| head.bytes)
    }

    /// The earliest page that is not yet asked for, unless too much is waiting in memory.
    ///
    /// The first segment may always go on, so that what waits behind it can be delivered.
    pub fn next_request(&mut self, max_bytes: usize) -> Option<Request> {
        let id = self.next_segment(max_bytes)?;
        if self.segments[&id].is_unread() {
            let (blocks_per_page, growth) = self.expected_blocks_per_page(id);
            self.cut(id, blocks_per_page, growth);
        }
        let segment = self.segments.get_mut(&id)?;
        segment.is_in_flight = true;
        if let Some((query, node)) = segment.continuation.take() {
            return Some(Request { segment: id, query, node: Some(node) });
        }
        let heights = segment.read_to..self.end.min(segment.read_to + MAX_QUERY_BLOCKS);
        Some(Request { segment: id, query: Query { heights, cursor: None }, node: None })
    }

    /// The first segment that needs a request, unless its page would have to wait behind too much.
    fn next_segment(&self, max_bytes: usize) -> Option<SegmentId> {
        // The database is what holds things up, so more pages would only take memory.
        let ready = self.segments.values().take_while(|segment| segment.is_done());
        if ready.map(|segment| segment.bytes).sum::<usize>() > max_bytes / 8 {
            return None;
        }
        let total_bytes: usize = self.segments.values().map(|segment| segment.bytes).sum();
        let mut bytes_before = 0;
        for (position, (id, segment)) in self.segments.iter().enumerate() {
            // What lies far ahead counts for less, or it could starve the work that comes first.
            let is_full = bytes_before > max_bytes || total_bytes > max_bytes + max_bytes / 2;
            if position > 0 && is_full {
                return None;
            }
            if !segment.is_in_flight && !segment.is_done() {
                return Some(*id);
            }
            bytes_before += segment.bytes;
        }
        None
    }

    /// How many blocks a page of the segment `id` should span, going by the nearest answer before it.
    /// It comes with the factor by which that segment is to be longer than usual.
    fn expected_blocks_per_page(&self, id: SegmentId) -> (Option<f64>, f64) {
        let mut nearest = self.blocks_per_page;
        let mut unanswered = 0;
        for (_, earlier) in self.segments.range(..id).rev() {
            if earlier.blocks_per_page.is_some() {
                nearest = earlier.blocks_per_page;
                break;
            }
            unanswered += 1;
        }
        (nearest, GROWTH_PER_UNANSWERED_WINDOW.powf(f64::from(unanswered) / self.window as f64))
    }

    /// Takes the answer to the request for `id`.
    pub fn accept(&mut self, id: SegmentId, page: Page, node: NodeId) {
        let Some(mut segment) = self.segments.remove(&id) else { return };
        // Blocks that nobody has begun are cheapest read by the cursor that is about to reach them.
        while let Entry::Occupied(next) = self.segments.entry(segment.end)
            && next.get().is_unread()
        {
            segment.end = next.remove().end;
        }
        segment.accept(page, node);
        let blocks_per_page = segment.blocks_per_page;
        self.segments.insert(id, segment);
        self.cut(id, blocks_per_page, 1.0);
    }

    /// Gives up the cursor of `id`. Its next request starts from the first block that is not whole.
    pub fn restart(&mut self, id: SegmentId) {
        if let Some(segment) = self.segments.get_mut(&id) {
            segment.is_in_flight = false;
            segment.drop_partial_block();
        }
    }

    /// The whole blocks that follow those already delivered, if there are any.
    pub fn take_batch(&mut self) -> Option<Batch> {
        let first = self.delivered_to;
        let mut events = Vec::new();
        while events.len() < BATCH_EVENTS
            && let Some(mut head) = self.segments.first_entry()
        {
            let segment = head.get_mut();
            events.extend(segment.take(..segment.whole_events()));
            self.delivered_to = segment.read_to;
            self.blocks_per_page = segment.blocks_per_page.or(self.blocks_per_page);
            if !segment.is_done() {
                break;
            }
            head.remove();
        }
        (self.delivered_to > first)
            .then(|| Batch::new(numbered(events), self.delivered_to.previous()))
    }

    /// Leaves the segment a few pages of blocks, and makes the rest a segment of its own.
    fn cut(&mut self, id: SegmentId, blocks_per_page: Option<f64>, growth: f64) {
        let Some(segment) = self.segments.get_mut(&id) else { return };
        // Near the end segments shrink, or the last few would each run on alone.
        let share = self.end.blocks_above(segment.read_to) as f64 / self.window as f64;
        let width = blocks_per_page.map_or(u64::MAX, |page| {
            let pages = (share / page).clamp(2.0 * growth, PAGES_PER_SEGMENT * growth).round();
            // Blocks that each fill pages take one more page wherever the segment ends.
            let spare = if page > 1.0 { SPARE_SHARE_OF_PAGE } else { 0.0 };
            ((pages - spare) * page) as u64
        });
        let width = width.clamp(1, MAX_QUERY_BLOCKS);
        let end = segment.read_to + width;
        // A small rest is not worth a request of its own.
        if end + width / 3 < segment.end {
            let rest = Segment::unread(end, segment.end);
            segment.end = end;
            self.segments.insert(end, rest);
        }
    }
}

/// Gives each of `events`, which are those of whole blocks, its position in its block.
fn numbered(mut events: Vec<RawEvent>) -> Vec<Item> {
    for block in events.chunk_by_mut(|a, b| a.block_height == b.block_height) {
        for (index, event) in (0..).zip(block) {
            event.event_index = index;
        }
    }
    events.into_iter().map(Item::Event).collect()
}

impl Segment {
    fn unread(start: Height, end: Height) -> Self {
        Self { read_to: start, end, ..Self::default() }
    }

    fn is_unread(&self) -> bool {
        !self.is_in_flight && self.blocks_per_page.is_none()
    }

    fn is_done(&self) -> bool {
        self.read_to == self.end
    }

    fn accept(&mut self, page: Page, node: NodeId) {
        let is_full = page.is_full();
        let Page { mut events, next_cursor, query, limit } = page;
        self.is_in_flight = false;
        let first = events.first().map(|event| event.block_height);
        let last = events.last().map(|event| event.block_height);
        if first.is_some_and(|first| first < self.read_to) {
            // The cursor led backwards, so it cannot be trusted at all.
            return self.drop_partial_block();
        }

        let reached = match (last, &next_cursor) {
            (Some(last), Some(_)) => last,
            (None, Some(_)) => self.read_to,
            // A proxy may have dropped the header. Asking again from the last block costs little.
            (Some(last), None) if is_full => last.max(query.heights.start + 1),
            (_, None) => query.heights.end,
        };
        // A short first page is most likely all that its range holds.
        let spanned_to =
            if is_full || query.cursor.is_some() { reached } else { query.heights.end };
        let span = spanned_to.blocks_above(self.read_to).max(1);
        // The span starts with a block of which earlier pages may have brought most.
        let in_span = (self.events.len() - self.whole_events())
            + events.partition_point(|event| event.block_height < self.read_to + span);
        self.blocks_per_page = Some(span as f64 * limit as f64 / in_span.max(1) as f64);

        events.truncate(events.partition_point(|event| event.block_height < self.end));
        self.bytes += events.iter().map(RawEvent::size).sum::<usize>();
        self.events.append(&mut events);
        self.read_to = reached.min(self.end);
        match next_cursor {
            Some(cursor) => {
                self.continuation = Some((Query { cursor: Some(cursor), ..query }, node))
            }
            None => self.drop_partial_block(),
        }
    }

    fn whole_events(&self) -> usize {
        self.events.partition_point(|event| event.block_height < self.read_to)
    }

    fn drop_partial_block(&mut self) {
        self.take(self.whole_events()..);
    }

    fn take(&mut self, range: impl std::ops::RangeBounds<usize>) -> Vec<RawEvent> {
        let events: Vec<_> = self.events.drain(range).collect();
        self.bytes -= events.iter().map(RawEvent::size).sum::<usize>();
        events
    }
}

#[cfg(test)]
mod tests;
