//! How much to ask for in one page, so that large events give no large reply. Nothing here does I/O.

use super::rpc::{PAGE_EVENTS, Query};
use crate::net::MAX_REPLY_BYTES;

/// A page that is larger is asked for again with fewer events.
const MAX_PAGE_BYTES: usize = 2 << 20;
/// A page of one event could not be told from one whose cursor was dropped.
const MIN_EVENTS: usize = 2;
/// Each new try asks for this many times fewer events, or blocks.
const FEWER_EVENTS: usize = 4;
const FEWER_BLOCKS: u64 = 16;

/// The `limit` of a page.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct PageSize(usize);

impl PageSize {
    pub const LARGEST: Self = Self(PAGE_EVENTS);

    pub fn events(self) -> usize {
        self.0
    }

    /// The largest reply that is read.
    pub fn max_bytes(self) -> usize {
        if self.0 > MIN_EVENTS { MAX_PAGE_BYTES } else { MAX_REPLY_BYTES }
    }

    /// What to ask for after a reply that was too large, unless no part of the request can be smaller.
    pub fn smaller(self, mut query: Query) -> Option<(Self, Query)> {
        if self.0 > MIN_EVENTS {
            return Some((Self((self.0 / FEWER_EVENTS).max(MIN_EVENTS)), query));
        }
        let blocks = query.heights.end.blocks_above(query.heights.start);
        if blocks <= 1 || query.cursor.is_some() {
            return None;
        }
        query.heights.end = query.heights.start + blocks.div_ceil(FEWER_BLOCKS);
        Some((self, query))
    }

    /// The size for the next page, after one of `events` events that took `bytes`.
    pub fn after(self, events: usize, bytes: usize) -> Self {
        let Some(bytes_per_event) = bytes.checked_div(events) else { return self };
        let fitting = MAX_PAGE_BYTES / 2 / bytes_per_event.max(1);
        Self(fitting.min(self.0 * FEWER_EVENTS).clamp(MIN_EVENTS, PAGE_EVENTS))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::height::Height;

    #[test]
    fn events_are_cut_first_and_then_blocks_down_to_one() {
        let first = (
            PageSize::LARGEST,
            Query { heights: Height::from_i64(10)..Height::from_i64(1_010), cursor: None },
        );
        let tries = std::iter::successors(Some(first), |(size, query)| size.smaller(query.clone()));
        let tries: Vec<_> =
            tries.map(|(size, query)| (size.events(), query.heights.end.to_u64())).collect();
        assert_eq!(
            tries,
            [(100, 1_010), (25, 1_010), (6, 1_010), (2, 1_010), (2, 73), (2, 14), (2, 11)]
        );
    }

    #[test]
    fn the_size_follows_the_events_down_and_up_again() {
        assert_eq!(PageSize::LARGEST.after(100, 50_000), PageSize::LARGEST);
        assert_eq!(PageSize::LARGEST.after(10, 1 << 20), PageSize(10));
        assert_eq!(PageSize(2).after(2, 2 << 20), PageSize(2));
        assert_eq!(PageSize(2).after(0, 11), PageSize(2));
        assert_eq!(PageSize(2).after(2, 1_000), PageSize(8));
    }
}
