//! The answer to each [`Question`], for all the collectors that have it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use futures_util::future::try_join_all;
use parking_lot::Mutex;

use super::block_events;
use super::by_hashes::{ByHashes, HashInBlock};
use super::choice::{Available, Question, Route};
use crate::chains::supra::client::Client;
use crate::height::Height;
use crate::net::{Lane, Nodes, OptionalRoute};
use crate::raw_event::Details;
use crate::source::shared::{Fetch, Key, Shared};
use crate::{Error, Timestamp};

pub(crate) enum Answer {
    Header(Timestamp),
    Span(BTreeMap<Height, Timestamp>),
    Transaction(Box<Details>),
    /// The question's route has been turned off.
    Unavailable,
}

impl Shared for Answer {
    /// Any collector may ask for it, since only its own events say which blocks it needs.
    fn concerns(&self, _: usize) -> bool {
        true
    }

    fn size(&self) -> usize {
        match self {
            Self::Header(_) | Self::Unavailable => 0,
            Self::Span(times) => times.len() * size_of::<(Height, Timestamp)>(),
            Self::Transaction(details) => details.size(),
        }
    }
}

pub(crate) struct AnswerFetcher {
    nodes: Arc<Nodes<Client>>,
    block_events: OptionalRoute,
    hashes: OptionalRoute,
    by_hashes: ByHashes,
    /// The routes that the log has named, each with its table.
    announced: Mutex<BTreeSet<(&'static str, Route)>>,
}

impl AnswerFetcher {
    /// `needs_functions` says whether any table stores `tx_function`.
    pub fn new(nodes: Arc<Nodes<Client>>, needs_functions: bool) -> Self {
        Self {
            nodes,
            block_events: OptionalRoute::new(Route::BlockEvents.name()),
            hashes: OptionalRoute::new(Route::Hashes.name()),
            by_hashes: ByHashes::new(needs_functions),
            announced: Mutex::default(),
        }
    }

    pub(super) fn available(&self) -> Available {
        Available { block_events: self.block_events.is_on(), hashes: self.hashes.is_on() }
    }

    /// Logs the first time that `route` has served `worker`.
    pub(super) fn announce(&self, worker: &'static str, route: Route, columns: &str) {
        if self.announced.lock().insert((worker, route)) {
            tracing::info!(worker, "{worker}: taking {columns} from {}", route.name());
        }
    }

    async fn header(&self, height: Height, lane: Lane) -> Result<Timestamp, Error> {
        self.nodes.ask_about(height, lane, |node| node.block_time(height)).await
    }

    async fn span(&self, start: Height, end: Height, lane: Lane) -> Result<Answer, Error> {
        let request = |node| block_events::times(node, start..end);
        let times = self.block_events.ask(&self.nodes, end.previous(), lane, request).await?;
        let Some(mut times) = times else { return Ok(Answer::Unavailable) };
        let missing: Vec<_> =
            start.until(end).filter(|height| !times.contains_key(height)).collect();
        // The sample may fall on a block whose time is from its header, which would prove nothing.
        if let Some((&height, &time)) = times.last_key_value().filter(|_| !missing.is_empty())
            && !self.check_sample(height, time, self.header(height, lane).await?)
        {
            return Ok(Answer::Unavailable);
        }
        let from_headers =
            try_join_all(missing.iter().map(|height| self.header(*height, lane))).await?;
        times.extend(missing.into_iter().zip(from_headers));
        Ok(Answer::Span(times))
    }

    /// Returns whether the two times of the block `height` agree. If not, `NewBlockEvent` is never used again.
    pub(super) fn check_sample(
        &self,
        height: Height,
        of_event: Timestamp,
        of_header: Timestamp,
    ) -> bool {
        if of_event != of_header {
            self.block_events.distrust(format_args!(
                "its time in block {height} is not that of the header; if a table has taken times from it before, run `refetch`"
            ));
        }
        of_event == of_header
    }

    async fn transactions(&self, listed: &[HashInBlock], lane: Lane) -> Result<Vec<Answer>, Error> {
        let Some((newest, _)) = listed.last() else { return Ok(Vec::new()) };
        let request = |node| self.by_hashes.details(node, listed);
        Ok(match self.hashes.ask(&self.nodes, *newest, lane, request).await? {
            Some(found) => found.into_iter().map(Box::new).map(Answer::Transaction).collect(),
            None => listed.iter().map(|_| Answer::Unavailable).collect(),
        })
    }
}

impl Fetch for AnswerFetcher {
    type Block = Answer;
    type Part = Question;

    async fn fetch(&self, height: Height, question: Question, lane: Lane) -> Result<Answer, Error> {
        match question {
            Question::Header => self.header(height, lane).await.map(Answer::Header),
            Question::Span { end } => self.span(height, end, lane).await,
            Question::Transaction(hash) => {
                Ok(self.transactions(&[(height, hash)], lane).await?.remove(0))
            }
        }
    }

    fn window(&self) -> usize {
        self.nodes.pool().window()
    }

    fn parts_per_request(&self, question: &Question) -> usize {
        match question {
            Question::Header | Question::Span { .. } => 1,
            Question::Transaction(_) => self.by_hashes.hashes_per_request(),
        }
    }

    async fn fetch_together(&self, keys: &[Key<Self>], lane: Lane) -> Result<Vec<Answer>, Error> {
        let listed = |(height, question): &Key<Self>| match question {
            Question::Transaction(hash) => (*height, Arc::clone(hash)),
            Question::Header | Question::Span { .. } => {
                unreachable!("only transactions come together")
            }
        };
        self.transactions(&Vec::from_iter(keys.iter().map(listed)), lane).await
    }
}
