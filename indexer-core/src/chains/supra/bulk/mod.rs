//! Gives the events of the events route their time, sender and function, without fetching their blocks.
//!
//! - **Order.** Events leave as they came, in whole blocks. Times from `NewBlockEvent` wait until a sample,
//!   which is one of the last of them, has matched its block's header.
//! - **Back-pressure.** It takes no more events while those that wait fill its memory.
//! - **End.** Dropping it cancels its requests. When a route is turned off, it asks again by another.

mod block_events;
mod by_hashes;
mod choice;
mod fetcher;

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use supra_indexer_model::built_in::BlockOptions;

pub(super) use block_events::NEW_BLOCK_EVENT;
use choice::{Question, Route};
use fetcher::Answer;
pub(super) use fetcher::AnswerFetcher;

use crate::height::Height;
use crate::item::Item;
use crate::net::Lane;
use crate::raw_event::Details;
use crate::source::Batch;
use crate::source::listing::Listing;
use crate::source::shared::SharedBlocks;
use crate::{Error, Timestamp};

/// While questions are open, the next ones wait for this many events. Each round of questions costs a sample.
const EVENTS_PER_ROUND: usize = 1_600;

/// A collector that has options, and where their answers come from.
#[derive(Clone)]
pub(super) struct BulkSource {
    pub answers: Arc<SharedBlocks<AnswerFetcher>>,
    pub collector: usize,
    pub worker: &'static str,
    pub options: BlockOptions,
}

/// Only whole blocks have what the options ask for.
pub(super) struct NeedsBlocks;

/// Some questions must be asked again by another route.
struct RouteIsOff;

pub(super) struct BulkDetails {
    source: BulkSource,
    listing: Listing<AnswerFetcher, (Height, Question)>,
    /// All events from the block `next` up to `unread`.
    waiting: VecDeque<Item>,
    waiting_bytes: usize,
    /// The first block that is not delivered.
    next: Height,
    /// The first block that still has an open question, or may get one.
    unanswered: Height,
    /// The first block whose questions are not yet made.
    unasked: Height,
    unread: Height,
    /// The first block whose time waits for a sample.
    unchecked: Option<Height>,
    times: BTreeMap<Height, Timestamp>,
    /// One for each run of events of one transaction, if the options need more than the time.
    transactions: VecDeque<Details>,
}

impl BulkSource {
    /// Whether it is worth a try, for now.
    pub fn is_available(&self) -> bool {
        !choice::needs_transactions(self.options) || self.answers.fetcher().available().hashes
    }
}

impl BulkDetails {
    pub fn new(source: &BulkSource, first: Height) -> Self {
        Self {
            listing: Listing::new(&source.answers, source.collector, first),
            source: source.clone(),
            waiting: VecDeque::new(),
            waiting_bytes: 0,
            next: first,
            unanswered: first,
            unasked: first,
            unread: first,
            unchecked: None,
            times: BTreeMap::new(),
            transactions: VecDeque::new(),
        }
    }

    /// Whether it takes more events, if it may hold `max_bytes` of them.
    pub fn wants_events(&self, last: Height, max_bytes: usize) -> bool {
        self.unread <= last && (self.waiting_bytes < max_bytes || self.unasked == self.next)
    }

    pub fn add(&mut self, Batch { items, through, .. }: Batch) {
        self.waiting_bytes += items.iter().map(Item::size).sum::<usize>();
        self.waiting.extend(items);
        self.unread = through.next();
    }

    /// Sends the questions that are due, and returns the blocks whose events are complete, if there are any.
    pub fn poll(
        &mut self,
        last: Height,
        lane: Lane,
        max_bytes: usize,
    ) -> Result<Option<Batch>, NeedsBlocks> {
        if let Err(RouteIsOff) = self.take_answers() {
            self.forget_answers();
        }
        let mut batch = self.take_batch();
        self.make_questions(last, max_bytes)?;
        self.listing.request(lane);
        // Blocks without events have no questions.
        batch = batch.or_else(|| self.take_batch());
        Ok(batch)
    }

    /// Returns when an answer may have arrived.
    pub async fn changed(&mut self) -> Result<(), Error> {
        self.listing.changed().await
    }

    fn make_questions(&mut self, last: Height, max_bytes: usize) -> Result<(), NeedsBlocks> {
        let is_idle = self.unasked == self.next;
        let can_wait = self.unread <= last && !(is_idle && self.waiting_bytes >= max_bytes);
        // The rest of a span may bring more events, and one request serves them all.
        let end = if can_wait { choice::span_start(self.unread) } else { self.unread };
        let [from, to] = [self.unasked, end].map(|height| self.events_before(height));
        if end <= self.unasked || (can_wait && !is_idle && to - from < EVENTS_PER_ROUND) {
            return Ok(());
        }
        let BulkSource { answers, options, .. } = &self.source;
        let events = &self.waiting.make_contiguous()[from..to];
        let route =
            choice::choose(events, *options, answers.fetcher().available()).ok_or(NeedsBlocks)?;
        self.listing
            .add(choice::questions(route, events, self.unasked..end, *options), end.previous());
        self.unasked = end;
        Ok(())
    }

    fn events_before(&self, height: Height) -> usize {
        self.waiting.partition_point(|event| event.height() < height)
    }

    fn take_answers(&mut self) -> Result<(), RouteIsOff> {
        let BulkSource { answers, worker, options, .. } = &self.source;
        let fetcher = answers.fetcher();
        let mut routes = Vec::new();
        while let Some((&(height, _), answer)) = self.listing.first() {
            let route = match answer {
                Answer::Unavailable => return Err(RouteIsOff),
                // Another collector's sample may have failed.
                Answer::Span(_) if !fetcher.available().block_events => return Err(RouteIsOff),
                Answer::Span(times) => {
                    self.times.extend(times);
                    self.unchecked.get_or_insert(height);
                    None
                }
                Answer::Header(time) => match self.times.insert(height, *time) {
                    None => Some(Route::Headers),
                    Some(of_event) if fetcher.check_sample(height, of_event, *time) => {
                        self.unchecked = None;
                        Some(Route::BlockEvents)
                    }
                    Some(_) => return Err(RouteIsOff),
                },
                Answer::Transaction(details) => {
                    self.times.extend(details.block_time.map(|time| (height, time)));
                    self.transactions
                        .extend(choice::needs_transactions(*options).then(|| (**details).clone()));
                    Some(Route::Hashes)
                }
            };
            routes.extend(route.filter(|route| !routes.contains(route)));
            self.listing.pop();
        }
        for route in routes {
            fetcher.announce(worker, route, &format!("`{}`", options.names().join("`, `")));
        }
        Ok(())
    }

    fn forget_answers(&mut self) {
        self.listing.go_back_to(self.next);
        self.unanswered = self.next;
        self.unasked = self.next;
        self.unchecked = None;
        self.times.clear();
        self.transactions.clear();
    }

    fn take_batch(&mut self) -> Option<Batch> {
        if let Some(answered) = self.listing.advance() {
            self.unanswered = answered.next();
        }
        let end =
            self.unchecked.map_or(self.unanswered, |unchecked| unchecked.min(self.unanswered));
        if end <= self.next {
            return None;
        }
        let mut items: Vec<_> = self.waiting.drain(..self.events_before(end)).collect();
        self.waiting_bytes -= items.iter().map(Item::size).sum::<usize>();
        for events in items.chunk_by_mut(choice::is_same_transaction) {
            let details = self.next_details(events[0].height());
            for item in events {
                if let Item::Event(event) = item {
                    event.details.clone_from(&details);
                }
            }
        }
        self.times = self.times.split_off(&end);
        self.next = end;
        Some(Batch::new(items, end.previous()))
    }

    /// What the options ask for of the next transaction, which is in the block `height`.
    fn next_details(&mut self, height: Height) -> Option<Arc<Details>> {
        let options = self.source.options;
        let Details { tx_sender, tx_function, .. } =
            self.transactions.pop_front().unwrap_or_default();
        let details = Details {
            block_time: self.times.get(&height).copied().filter(|_| options.block_time),
            tx_sender: tx_sender.filter(|_| options.tx_sender),
            tx_function: tx_function.filter(|_| options.tx_function),
            ..Details::default()
        };
        (details != Details::default()).then(|| Arc::new(details))
    }
}
