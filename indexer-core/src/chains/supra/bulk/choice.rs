//! What to ask of the nodes, to learn the times and the transactions of some events. Nothing here does I/O.

use std::ops::Range;
use std::sync::Arc;

use supra_indexer_model::built_in::BlockOptions;

use crate::height::Height;
use crate::item::Item;

/// The blocks of one page of `NewBlockEvent`. Spans begin at multiples of it, so that all tables ask for the same ones.
const SPAN_BLOCKS: u64 = 100;
/// A page of `NewBlockEvent` has about as many bytes as this many transactions.
const TRANSACTIONS_PER_SPAN: usize = 20;
/// After this many spans, and after the last, one time is compared with its block's header.
const SPANS_PER_SAMPLE: usize = 16;

/// What is asked about a block.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Question {
    /// Its time, from its header.
    #[default]
    Header,
    /// The times of all blocks from it up to `end`, from their `NewBlockEvent`.
    Span { end: Height },
    /// One of its transactions, by that one's hash.
    Transaction(Arc<str>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Route {
    BlockEvents,
    Hashes,
    Headers,
}

/// Which of the routes that a node may lack are worth a try.
#[derive(Clone, Copy)]
pub(super) struct Available {
    pub block_events: bool,
    pub hashes: bool,
}

impl Route {
    /// What the log calls it.
    pub const fn name(self) -> &'static str {
        match self {
            Self::BlockEvents => "`0x1::block::NewBlockEvent`",
            Self::Hashes => "transactions by hash",
            Self::Headers => "block headers",
        }
    }
}

pub(super) fn span_start(height: Height) -> Height {
    height.saturating_sub(height.to_u64() % SPAN_BLOCKS)
}

pub(super) fn needs_transactions(options: BlockOptions) -> bool {
    options.tx_sender || options.tx_function
}

/// The cheapest route for `events`, unless only whole blocks have what `options` ask for.
pub(super) fn choose(
    events: &[Item],
    options: BlockOptions,
    available: Available,
) -> Option<Route> {
    if needs_transactions(options) {
        return available.hashes.then_some(Route::Hashes);
    }
    let blocks = events.chunk_by(is_same_block).count();
    let spans = events.chunk_by(is_same_span).count();
    // The sample is one more request.
    let spans_save_requests = available.block_events && spans + 1 < blocks;
    let spans_save_bytes = blocks >= spans * TRANSACTIONS_PER_SPAN;
    let hashes_save_requests = available.hashes && blocks > 1;
    Some(if spans_save_requests && (spans_save_bytes || !hashes_save_requests) {
        Route::BlockEvents
    } else if hashes_save_requests {
        Route::Hashes
    } else {
        Route::Headers
    })
}

/// The questions about `events`, which are all that `blocks` hold, in the order of their blocks.
pub(super) fn questions(
    route: Route,
    events: &[Item],
    blocks: Range<Height>,
    options: BlockOptions,
) -> Vec<(Height, Question)> {
    let header = |events: &[Item]| (events[0].height(), Question::Header);
    let transaction =
        |events: &[Item]| (events[0].height(), Question::Transaction(events[0].tx_hash().into()));
    match route {
        Route::Headers => events.chunk_by(is_same_block).map(header).collect(),
        Route::Hashes if needs_transactions(options) => {
            events.chunk_by(is_same_transaction).map(transaction).collect()
        }
        Route::Hashes => events.chunk_by(is_same_block).map(transaction).collect(),
        Route::BlockEvents => spans_and_samples(events, blocks),
    }
}

fn spans_and_samples(events: &[Item], blocks: Range<Height>) -> Vec<(Height, Question)> {
    let first_and_last = |events: &[Item]| (events[0].height(), events[events.len() - 1].height());
    let spans: Vec<_> = events.chunk_by(is_same_span).map(first_and_last).collect();
    let mut spans_left = spans.iter().filter(|(first, last)| first < last).count();
    let mut questions = Vec::new();
    for (first, last) in spans {
        if first == last {
            questions.push((first, Question::Header));
            continue;
        }
        let start = span_start(first);
        let end = blocks.end.min(start + SPAN_BLOCKS);
        questions.push((start.max(blocks.start), Question::Span { end }));
        spans_left -= 1;
        if spans_left.is_multiple_of(SPANS_PER_SAMPLE) {
            questions.push((last, Question::Header));
        }
    }
    questions
}

fn is_same_block(a: &Item, b: &Item) -> bool {
    a.height() == b.height()
}

fn is_same_span(a: &Item, b: &Item) -> bool {
    span_start(a.height()) == span_start(b.height())
}

pub(super) fn is_same_transaction(a: &Item, b: &Item) -> bool {
    is_same_block(a, b) && a.tx_hash() == b.tx_hash()
}

#[cfg(test)]
mod tests {
    use serde_json::value::RawValue;

    use super::*;
    use crate::RawEvent;

    const TIME: BlockOptions = BlockOptions { block_time: true, ..BlockOptions::NONE };

    fn events(heights: impl IntoIterator<Item = i64>) -> Vec<Item> {
        let event = |height| RawEvent::from_json(Height::from_i64(height), 0, "", RawValue::NULL);
        heights.into_iter().map(event).map(Item::Event).collect()
    }

    #[test]
    fn the_density_of_the_events_decides_among_the_routes_that_there_are() {
        use Route::{BlockEvents, Hashes, Headers};
        let routes = |every: usize, options| {
            let events = events((0..1_000).step_by(every));
            [(true, true), (true, false), (false, true), (false, false)].map(
                |(block_events, hashes)| {
                    choose(&events, options, Available { block_events, hashes })
                },
            )
        };
        assert_eq!(routes(1, TIME), [BlockEvents, BlockEvents, Hashes, Headers].map(Some));
        assert_eq!(routes(10, TIME), [Hashes, BlockEvents, Hashes, Headers].map(Some));
        assert_eq!(routes(100, TIME), [Hashes, Headers, Hashes, Headers].map(Some));
        assert_eq!(routes(1_000, TIME), [Some(Headers); 4]);
        let sender = BlockOptions { tx_sender: true, ..TIME };
        assert_eq!(routes(1, sender), [Some(Hashes), None, Some(Hashes), None]);
    }

    #[test]
    fn spans_stay_within_their_blocks_and_the_last_has_a_sample() {
        let at = Height::from_i64;
        let asked = spans_and_samples(&events([160, 170, 250, 301, 302]), at(150)..at(310));
        let expected = [
            (at(150), Question::Span { end: at(200) }),
            (at(250), Question::Header),
            (at(300), Question::Span { end: at(310) }),
            (at(302), Question::Header),
        ];
        assert_eq!(asked, expected);
    }
}
