//! One client's stream.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use axum::response::sse::Event;
use serde_json::json;
use tokio::sync::{OwnedSemaphorePermit, watch};
use tokio::time::{sleep, timeout};

use super::POLL_INTERVAL;
use super::feed::Recent;
use crate::DbConnection;
use crate::api::Api;
use crate::api::budget::Share;
use crate::api::changes::{
    Change, Interest, Message, Notice, Position, ReloadReason, Size, Step, Topic,
};
use crate::api::reader::Purpose;
use crate::api::reply::Refusal;
use crate::query::MAX_PAGE_ROWS;

/// The feed passes blocks without changes in silence, so a client looks this often where it is.
const QUIET_INTERVAL: Duration = Duration::from_secs(2);
const RETRY_DELAY: Duration = Duration::from_secs(2);

pub(super) struct Follower {
    api: Arc<Api>,
    feed: watch::Receiver<Option<Recent>>,
    queue: Queue,
    /// Whether its last read of its own has reached the present.
    is_caught_up: bool,
    last_notice: Option<Notice>,
    /// It ends once the queue is empty.
    is_done: bool,
    _permit: OwnedSemaphorePermit,
}

/// The events that wait for the client.
struct Queue {
    topic: Arc<dyn Topic>,
    interest: Arc<Interest>,
    events: VecDeque<Event>,
    /// Their memory, until the server asks for more than those.
    share: Share,
    /// Where the client will be once it has them.
    position: Position,
}

impl Follower {
    /// Without a `start` it begins at the present.
    pub async fn new(
        api: Arc<Api>,
        topic: Arc<dyn Topic>,
        interest: Interest,
        start: Option<Position>,
    ) -> Result<Self, Refusal> {
        let permit = Arc::clone(&api.streams).try_acquire_owned();
        let permit = permit.map_err(|_| Refusal::too_many(api.settings.max_streams, "streams"))?;
        let mut events = VecDeque::new();
        let is_caught_up = start.is_none();
        let position = match start {
            Some(start) => start,
            None => {
                let of = Arc::clone(&topic);
                let present = api.reader.read(Purpose::Lookup, move |db| of.present(db)).await?;
                // An id without data is no event, but lets a client resume before it has had any.
                events.push_back(Event::default().id(topic.write_cursor(&present)));
                present
            }
        };
        let share = api.stream_budget.empty_share();
        Ok(Self {
            feed: api.feeds.subscribe(&api, &topic),
            queue: Queue { topic, interest: Arc::new(interest), events, share, position },
            api,
            is_caught_up,
            last_notice: None,
            is_done: false,
            _permit: permit,
        })
    }

    /// It ends with the indexer's run, once it has sent what that run stored. Other replicas may go on.
    pub async fn next(&mut self) -> Option<Event> {
        loop {
            if let Some(event) = self.queue.events.pop_front() {
                return Some(event);
            }
            self.queue.share = self.api.stream_budget.empty_share();
            if self.is_done {
                return None;
            }
            if !self.api.run_progress.ended.is_cancelled() && self.follow_feed().await {
                continue;
            }
            let is_last = self.api.run_progress.ended.is_cancelled();
            match self.read().await {
                Ok(()) => self.is_done |= is_last && self.is_caught_up,
                Err(_) if is_last => return None,
                Err(refusal) => {
                    sleep(RETRY_DELAY).await;
                    return Some(Event::default().comment(refusal.message));
                }
            }
        }
    }

    /// Takes changes from the feed or waits for it. Returns false if only a read of its own will do.
    async fn follow_feed(&mut self) -> bool {
        let has_taken_all = self.feed.borrow_and_update().as_ref().and_then(|recent| {
            let changes = recent.changes_after(&self.queue.position)?;
            Some(self.queue.add(changes, recent.end_for(&self.queue.position)))
        });
        let wait = match has_taken_all {
            Some(_) if !self.queue.events.is_empty() => return true,
            Some(true) => QUIET_INTERVAL,
            // The feed is starting, failing or gone.
            None if self.is_caught_up => POLL_INTERVAL,
            Some(false) | None => return false,
        };
        if let Ok(Err(_)) = timeout(wait, self.feed.changed()).await {
            sleep(POLL_INTERVAL).await;
        }
        let is_covered = |recent: &Recent| recent.changes_after(&self.queue.position).is_some();
        self.feed.borrow().as_ref().is_some_and(is_covered)
    }

    /// A failure changes nothing, so the next try covers the same changes.
    pub async fn read(&mut self) -> Result<(), Refusal> {
        let Queue { topic, interest, position, .. } = &self.queue;
        let (topic, interest, after) = (Arc::clone(topic), Arc::clone(interest), position.clone());
        let purpose = Purpose::of(self.is_caught_up || !interest.has_filters());
        let size = Size { rows: MAX_PAGE_ROWS, bytes: self.api.stream_budget.reply_bytes };
        let read = move |db: &mut DbConnection<'_>| topic.read(db, &after, &interest, size);
        let Step { notice, changes, next, is_caught_up } =
            self.api.reader.read(purpose, read).await?;

        if let Some(notice) = notice {
            self.tell(notice, &next);
        }
        let has_taken_all = self.queue.add(changes.iter(), next);
        self.is_caught_up = is_caught_up && has_taken_all;
        if !has_taken_all && self.queue.events.is_empty() {
            return Err(Refusal::no_memory());
        }
        Ok(())
    }

    fn tell(&mut self, notice: Notice, next: &Position) {
        let is_repeated = self.last_notice.replace(notice) == Some(notice);
        let event = match notice {
            Notice::Pruned(_) if is_repeated => return,
            Notice::Pruned(through) => Event::default()
                .event("pruned")
                .data(json!({ "pruned_through": through }).to_string()),
            Notice::Reload(reason) => {
                self.is_done = reason == ReloadReason::Replaced;
                let reason = match reason {
                    ReloadReason::Rebuilt | ReloadReason::Replaced => "rebuilt",
                    ReloadReason::TooOld => "cursor_too_old",
                };
                let event = Event::default().id(self.queue.topic.write_cursor(next));
                event.event("reload").data(json!({ "reason": reason }).to_string())
            }
        };
        self.queue.events.push_back(event);
    }
}

impl Queue {
    /// Adds what concerns the client of `changes`, which lead to `end`. Returns whether there was room for all.
    fn add<'a>(&mut self, changes: impl Iterator<Item = &'a Change>, end: Position) -> bool {
        let mut last_passed: Option<&Change> = None;
        for change in changes {
            if let Some(Message { name, data }) = self.topic.message(change, &self.interest) {
                if !self.share.add_row(data.len() + change.cursor.len()) {
                    if let Some(last) = last_passed {
                        self.position = last.position.clone();
                    }
                    return false;
                }
                let event =
                    name.into_iter().fold(Event::default().id(&change.cursor), Event::event);
                self.events.push_back(event.data(data));
            }
            last_passed = Some(change);
        }
        self.position = end;
        true
    }
}
