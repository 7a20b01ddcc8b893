//! Live queries and streams, which read again after each commit.
//!
//! Clients that have asked the same, and have been sent the same, wait together for their next update.
//! One of them reads for all. A client that has fallen behind reads for itself, and so slows nobody.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{MutexGuard, OnceCell, OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, sleep, sleep_until, timeout};

use super::answer::{Answer, Occasion, Operation, answer};
use super::error::GraphqlError;
use super::execute::Batch;
use super::limits;
use super::request::Request;
use crate::api::Api;
use crate::api::reply::{Refusal, Unsent};
use crate::api::tables::{ServedTable, Source};
use crate::progress::WorkerHeights;

/// Our own commits wake a subscription. Those of another process are looked for this often.
const POLL_INTERVAL: Duration = Duration::from_secs(1);
const MIN_PAUSE: Duration = Duration::from_millis(20);
/// After a read, a subscription pauses this many times as long as that took.
const PAUSE_FOR_EACH_READ: u32 = 4;

pub(super) struct Subscriptions {
    limit: usize,
    permits: Arc<Semaphore>,
    waiting: Mutex<HashMap<Interest, Arc<NextUpdate>>>,
    /// Subscriptions read again one at a time, so that they leave connections to queries. Searches have
    /// a queue of their own, so that they hold up no look-up.
    lookup_turn: tokio::sync::Mutex<()>,
    search_turn: tokio::sync::Mutex<()>,
}

/// What some clients have asked, and what they have been sent.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Interest {
    request: Arc<Request>,
    sent: Sent,
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Sent {
    Nothing,
    Reply {
        hash: u64,
    },
    Rows {
        last_place: String,
    },
    /// A query has only one reply.
    All,
}

type NextUpdate = OnceCell<Result<Update, GraphqlError>>;

#[derive(Clone)]
struct Update {
    /// A batch without rows is not sent.
    reply: Option<Arc<Unsent>>,
    sent: Sent,
    next_read: Arc<NextRead>,
}

/// When it is worth reading again.
struct NextRead {
    not_before: Instant,
    /// Whether more rows are waiting, so that no commit is needed.
    has_more: bool,
    tables: Vec<Arc<ServedTable>>,
    /// As they were before the last read.
    heights: WorkerHeights,
}

/// One operation of one socket.
pub(super) struct Subscriber {
    api: Arc<Api>,
    interest: Interest,
    next_read: Option<Arc<NextRead>>,
    /// The update that it is waiting for.
    awaited: Option<Arc<NextUpdate>>,
    _permit: OwnedSemaphorePermit,
}

impl Subscriptions {
    pub fn new(max_streams: usize) -> Self {
        let limit = max_streams
            .saturating_mul(limits::OPERATIONS_FOR_EACH_STREAM)
            .min(Semaphore::MAX_PERMITS);
        Self {
            limit,
            permits: Arc::new(Semaphore::new(limit)),
            waiting: Mutex::default(),
            lookup_turn: tokio::sync::Mutex::default(),
            search_turn: tokio::sync::Mutex::default(),
        }
    }

    pub async fn wait_for_turn(&self, is_lookup: bool) -> MutexGuard<'_, ()> {
        let turn = if is_lookup { &self.lookup_turn } else { &self.search_turn };
        turn.lock().await
    }
}

impl Subscriber {
    pub fn new(api: &Arc<Api>, request: Request) -> Result<Self, GraphqlError> {
        let Subscriptions { limit, permits, .. } = &api.graphql.subscriptions;
        let permit = Arc::clone(permits).try_acquire_owned();
        Ok(Self {
            _permit: permit.map_err(|_| Refusal::too_many(*limit, "subscriptions"))?,
            api: Arc::clone(api),
            interest: Interest { request: Arc::new(request), sent: Sent::Nothing },
            next_read: None,
            awaited: None,
        })
    }

    /// Waits for the next reply. There is none once a query has had its one.
    pub async fn next(&mut self) -> Result<Option<Arc<Unsent>>, GraphqlError> {
        while self.interest.sent != Sent::All {
            let Update { reply, sent, next_read } = self.next_update().await?;
            self.interest.sent = sent;
            self.next_read = Some(next_read);
            if reply.is_some() {
                return Ok(reply);
            }
        }
        Ok(None)
    }

    async fn next_update(&mut self) -> Result<Update, GraphqlError> {
        let waiting = &self.api.graphql.subscriptions.waiting;
        let awaited = Arc::clone(waiting.lock().entry(self.interest.clone()).or_default());
        let read_for_all = async || {
            let outcome = self.interest.next_update(&self.api, self.next_read.clone()).await;
            // A client that comes later may need a newer update.
            waiting.lock().remove(&self.interest);
            outcome
        };
        let outcome = self.awaited.insert(awaited).get_or_init(read_for_all).await.clone();
        self.awaited = None;
        outcome
    }
}

/// The last client that waits for an update removes it.
impl Drop for Subscriber {
    fn drop(&mut self) {
        let mut waiting = self.api.graphql.subscriptions.waiting.lock();
        self.awaited = None;
        if waiting.get(&self.interest).is_some_and(|update| Arc::strong_count(update) == 1) {
            waiting.remove(&self.interest);
        }
    }
}

impl Interest {
    async fn next_update(
        &self,
        api: &Arc<Api>,
        mut next_read: Option<Arc<NextRead>>,
    ) -> Result<Update, GraphqlError> {
        let place =
            if let Sent::Rows { last_place } = &self.sent { Some(&**last_place) } else { None };
        loop {
            let mut occasion = Occasion::OverSocket;
            if let Some(next_read) = &next_read {
                next_read.wait(api).await;
                occasion = Occasion::Repeat;
            }
            let heights = api.run_progress.heights.borrow().clone();
            let answer = match answer(api, &self.request, place, occasion).await {
                Err(error) if error.may_pass() && occasion == Occasion::Repeat => {
                    sleep(POLL_INTERVAL).await;
                    continue;
                }
                outcome => outcome?,
            };
            let following = Arc::new(NextRead::after(&answer, heights));
            let is_empty =
                matches!(answer.operation, Operation::Stream(Batch { is_empty: true, .. }));
            match Sent::with(answer.operation).filter(|sent| *sent != self.sent) {
                Some(sent) => {
                    let reply = (!is_empty).then(|| Arc::new(answer.reply));
                    return Ok(Update { reply, sent, next_read: following });
                }
                None => next_read = Some(following),
            }
        }
    }
}

impl Sent {
    /// What a client has once it gets the reply to `operation`.
    fn with(operation: Operation) -> Option<Self> {
        Some(match operation {
            Operation::Query => Self::All,
            Operation::LiveQuery { hash_of_reply } => Self::Reply { hash: hash_of_reply },
            Operation::Stream(batch) => Self::Rows { last_place: batch.last_place? },
        })
    }
}

impl NextRead {
    fn after(answer: &Answer, heights: WorkerHeights) -> Self {
        let has_more = matches!(answer.operation, Operation::Stream(Batch { is_full: true, .. }));
        let pause = match has_more {
            true => answer.duration,
            false => MIN_PAUSE.max(answer.duration * PAUSE_FOR_EACH_READ),
        };
        Self {
            not_before: Instant::now() + pause,
            has_more,
            tables: answer.tables.clone(),
            heights,
        }
    }

    async fn wait(&self, api: &Api) {
        sleep_until(self.not_before).await;
        if !self.has_more {
            let mut heights = api.run_progress.heights.subscribe();
            let commit = async { drop(heights.wait_for(|now| self.has_commit(now)).await) };
            let _ = timeout(POLL_INTERVAL, commit).await;
        }
    }

    /// Whether the writer of one of its tables has committed since.
    fn has_commit(&self, now: &WorkerHeights) -> bool {
        let has_moved = |writer: &str| now.get(writer) != self.heights.get(writer);
        self.tables.iter().any(|table| match &table.source {
            Source::Event { .. } => has_moved(&table.name),
            Source::Entity { writer, .. } => has_moved(writer),
            // Any projection may write a table of the user's own.
            Source::Own { .. } | Source::Internal => *now != self.heights,
        })
    }
}
