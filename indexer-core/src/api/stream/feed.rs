//! One task for each topic that has clients. It reads the new changes once, and keeps them for a moment.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use super::POLL_INTERVAL;
use crate::DbConnection;
use crate::api::Api;
use crate::api::changes::{Change, Notice, Position, ReloadReason, Size, Topic, TopicId, Within};
use crate::api::reader::Purpose;
use crate::db::Failure;
use crate::height::Height;
use crate::progress::WorkerHeights;
use crate::query::MAX_PAGE_ROWS;

/// The JSON that one read may bring. With more, as in a backfill, each client reads for itself.
const MAX_NEW_BYTES: usize = 2 << 20;
/// The JSON that is kept of earlier reads, for clients that were busy sending.
const MAX_OLD_BYTES: usize = 256 << 10;
/// Keeps the feed of a busy indexer from taking a connection all the time.
const MIN_READ_INTERVAL: Duration = Duration::from_millis(10);

/// A feed has no value while it starts or cannot read.
type Sender = watch::Sender<Option<Recent>>;

#[derive(Default)]
pub(in crate::api) struct Feeds(Mutex<HashMap<TopicId, Sender>>);

/// All changes of the blocks after `start`, up to `end`.
pub(super) struct Recent {
    start: Height,
    changes: VecDeque<Change>,
    end: Position,
}

/// What a feed's read has found.
enum News {
    /// With the position that they lead to.
    Changes(Vec<Change>, Position),
    /// The feed goes on from this position, and its clients get there by themselves.
    Gap(Position),
    Replaced,
}

impl Feeds {
    pub(super) fn subscribe(
        &self,
        api: &Arc<Api>,
        topic: &Arc<dyn Topic>,
    ) -> watch::Receiver<Option<Recent>> {
        let mut feeds = self.0.lock();
        let sender = feeds.entry(topic.id()).or_insert_with(|| {
            let sender = Sender::default();
            tokio::spawn(run(Arc::clone(api), Arc::clone(topic), sender.clone()));
            sender
        });
        sender.subscribe()
    }

    /// Removes the feed of `topic` and returns true, unless it has clients.
    fn remove_if_unused(&self, topic: &dyn Topic, sender: &Sender) -> bool {
        let mut feeds = self.0.lock();
        sender.is_closed() && feeds.remove(&topic.id()).is_some()
    }
}

async fn run(api: Arc<Api>, topic: Arc<dyn Topic>, sender: Sender) {
    let mut heights = api.run_progress.heights.subscribe();
    let writers = topic.writers();
    let of_writers =
        |all: &WorkerHeights| Vec::from_iter(writers.iter().map(|name| all.get(*name).copied()));
    while !api.run_progress.ended.is_cancelled() {
        if api.feeds.remove_if_unused(&*topic, &sender) {
            return;
        }
        let seen = of_writers(&heights.borrow_and_update());
        let after = sender.borrow().as_ref().map(|recent| recent.end.clone());
        let pause = if after.is_some() { POLL_INTERVAL } else { Duration::ZERO };
        let of = Arc::clone(&topic);
        match api.reader.read(Purpose::Lookup, move |db| read_news(db, &*of, after)).await {
            Ok(News::Changes(changes, end)) => {
                let has_changes = !changes.is_empty();
                sender.send_if_modified(|recent| {
                    if let Some(recent) = recent {
                        recent.extend(changes, end);
                    }
                    has_changes
                });
                sleep(MIN_READ_INTERVAL).await;
            }
            Ok(News::Gap(end)) => {
                sender.send_replace(Some(Recent {
                    start: end.height,
                    changes: VecDeque::new(),
                    end,
                }));
                // In a backfill the next read would be too large again.
                sleep(pause).await;
            }
            Ok(News::Replaced) => break,
            Err(_) => {
                sender.send_if_modified(|recent| recent.take().is_some());
                sleep(POLL_INTERVAL).await;
            }
        }
        let commit = async { drop(heights.wait_for(|all| of_writers(all) != seen).await) };
        api.run_progress.ended.run_until_cancelled(timeout(POLL_INTERVAL, commit)).await;
    }
    api.feeds.0.lock().remove(&topic.id());
    sender.send_replace(None);
}

fn read_news(
    connection: &mut DbConnection<'_>,
    topic: &dyn Topic,
    after: Option<Position>,
) -> Result<News, Failure> {
    let Some(mut position) = after else { return Ok(News::Gap(topic.present(connection)?)) };
    let build = position.build;
    let interest = topic.everything();
    let size = Size { rows: MAX_PAGE_ROWS, bytes: MAX_NEW_BYTES };
    let mut changes = Vec::new();
    while json_bytes(&changes) <= MAX_NEW_BYTES {
        let step = topic.read(connection, &position, &interest, size)?;
        match step.notice {
            Some(Notice::Reload(ReloadReason::Replaced)) => return Ok(News::Replaced),
            None if step.next.build == build => changes.extend(step.changes),
            _ => break,
        }
        position = step.next;
        if step.is_caught_up {
            return Ok(News::Changes(changes, position));
        }
    }
    Ok(News::Gap(topic.present(connection)?))
}

fn json_bytes<'a>(changes: impl IntoIterator<Item = &'a Change>) -> usize {
    changes.into_iter().map(|change| change.json.len()).sum()
}

impl Recent {
    /// The changes that follow `position`, if it has all of them.
    pub fn changes_after(
        &self,
        position: &Position,
    ) -> Option<impl Iterator<Item = &Change> + use<'_>> {
        let last_whole_block = position.last_whole_block();
        if position.build != self.end.build
            || last_whole_block < self.start
            || position.is_loading()
        {
            return None;
        }
        let mut passed = self.changes.partition_point(|it| it.position.height <= last_whole_block);
        if position.within != Within::End {
            let of_block = self.changes.range(passed..).map(|change| &change.position);
            let mut of_block = of_block.take_while(|own| own.height == position.height);
            passed += 1 + of_block.position(|own| own.within == position.within)?;
        }
        Some(self.changes.range(passed..))
    }

    /// Where a client at `position` is once it has those. One that has read for itself may be ahead.
    pub fn end_for(&self, position: &Position) -> Position {
        position.moved_to(position.height.max(self.end.height), Within::End)
    }

    fn extend(&mut self, changes: Vec<Change>, end: Position) {
        let mut old_bytes = json_bytes(&self.changes);
        while old_bytes > MAX_OLD_BYTES
            && let Some(oldest) = self.changes.pop_front()
        {
            old_bytes -= oldest.json.len();
            self.start = oldest.position.height;
        }
        self.changes.extend(changes);
        self.end = end;
    }
}
