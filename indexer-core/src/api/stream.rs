//! Server-sent events.
//!
//! Each client reads the table from its own cursor, and only when it has taken what it was sent.
//! So little is queued for it, and a slow one slows nobody.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::response::sse::{Event, KeepAlive};
use axum::response::{IntoResponse, Sse};
use futures_util::stream;
use serde_json::json;
use tokio::sync::{OwnedSemaphorePermit, watch};
use tokio::time::{sleep, timeout};

use super::budget::{Budget, Share};
use super::page::Page;
use super::query::{PageQuery, START};
use super::reader::Purpose;
use super::reply::{Refusal, Reply};
use super::{Api, MAX_PAGE_ROWS, MAX_STREAMS};
use crate::DbConnection;
use crate::db::Failure;
use crate::db::checkpoints::Checkpoint;
use crate::db::stored::block_of_row;
use crate::height::Height;
use crate::value::Cell;

/// Our own commits wake a stream. Those of another process are looked for this often.
const POLL_INTERVAL: Duration = Duration::from_millis(500);
/// Keeps many clients of a busy indexer from taking all of the API's connections.
const MIN_READ_INTERVAL: Duration = Duration::from_millis(25);
/// A filter that matches little reads at most about this many rows in one query.
const ROWS_PER_SEARCH: usize = 50_000;
const RETRY_DELAY: Duration = Duration::from_secs(2);

struct Follower {
    api: Arc<Api>,
    query: PageQuery,
    new_rows: watch::Receiver<()>,
    unsent: VecDeque<Event>,
    /// The memory of the rows that were read last, until the server asks for more than those.
    share: Option<Share>,
    is_caught_up: bool,
    /// It has read all that the run stored. Other replicas may well go on writing.
    is_done: bool,
    _permit: OwnedSemaphorePermit,
}

/// A client that `resumes` is never refused for a failing database: an `EventSource` would give up.
pub(super) async fn follow(api: Arc<Api>, mut query: PageQuery, resumes: bool) -> Reply {
    if query.is_descending {
        return Err(Refusal::bad_request("a stream is always oldest first; leave out `order`"));
    }
    if query.limit.is_some() {
        return Err(Refusal::bad_request("a stream has no end; leave out `limit`"));
    }
    query.limit = Some(MAX_PAGE_ROWS);
    let permit = Arc::clone(&api.streams).try_acquire_owned();
    let permit = permit.map_err(|_| Refusal::too_many(MAX_STREAMS, "streams"))?;
    let starts_now = query.after.is_none();
    let mut unsent = VecDeque::new();
    if starts_now {
        let table = Arc::clone(&query.relation.table);
        let height = api
            .reader
            .read(Purpose::Lookup, move |connection| last_committed_block(connection, &table.name))
            .await?;
        // An id without data is no event, but lets a client resume before it has had any.
        let cursor = if height < Height::GENESIS {
            START.to_owned()
        } else {
            format!("{height}-{}", i64::MAX)
        };
        query.resume("after", &cursor)?;
        unsent.push_back(Event::default().id(cursor));
    }
    let mut follower = Follower {
        new_rows: api.run_progress.new_rows.subscribe(),
        api,
        query,
        unsent,
        share: None,
        is_caught_up: starts_now,
        is_done: false,
        _permit: permit,
    };
    // An overload is transient, so the stream opens and reads again.
    if !resumes
        && let Err(refusal) = follower.read().await
        && !refusal.is_overload
    {
        return Err(refusal);
    }
    let events = stream::unfold(follower, |mut follower| async {
        Some((Ok::<_, Infallible>(follower.next().await?), follower))
    });
    // The header asks nginx not to hold events back.
    Ok(([("x-accel-buffering", "no")], Sse::new(events).keep_alive(KeepAlive::default()))
        .into_response())
}

impl Follower {
    /// It ends with the indexer's run, once it has sent what that run stored.
    async fn next(&mut self) -> Option<Event> {
        loop {
            if let Some(event) = self.unsent.pop_front() {
                return Some(event);
            }
            self.share = None;
            if self.is_done {
                return None;
            }
            if self.is_caught_up {
                let commit_or_poll = timeout(POLL_INTERVAL, self.new_rows.changed());
                let _ = tokio::join!(sleep(MIN_READ_INTERVAL), commit_or_poll);
            }
            let is_last = self.api.run_progress.ended.is_cancelled();
            match self.read().await {
                Ok(()) => self.is_done = is_last && self.is_caught_up,
                Err(_) if is_last => return None,
                Err(refusal) => {
                    sleep(RETRY_DELAY).await;
                    return Some(Event::default().comment(refusal.message));
                }
            }
        }
    }

    /// A failure changes nothing, so the next try covers the same rows.
    async fn read(&mut self) -> Result<(), Refusal> {
        self.new_rows.mark_unchanged();
        let query = self.query.clone();
        let budget = self.api.stream_budget.clone();
        let is_search = query.has_filters() && !self.is_caught_up;
        let purpose = if is_search { Purpose::Search } else { Purpose::Lookup };
        let read = move |db: &mut DbConnection<'_>| read_next_page(db, query, &budget);
        let Some(Step { page, after, is_caught_up }) = self.api.reader.read(purpose, read).await?
        else {
            self.is_caught_up = true;
            return Ok(());
        };
        page.require_room()?;
        if let Some(through) = page.pruned_through.filter(|through| self.has_yet_to_pass(*through))
        {
            let data = json!({ "pruned_through": through });
            self.unsent.push_back(Event::default().event("pruned").data(data.to_string()));
            self.query.after = Some(end_of_block(through));
            self.is_caught_up = false;
            return Ok(());
        }
        self.query.after = Some(after);
        self.is_caught_up = is_caught_up;
        let events =
            page.rows.into_iter().map(|row| Event::default().id(row.cursor).data(row.json));
        self.unsent.extend(events);
        self.share = Some(page.share);
        Ok(())
    }

    /// Whether rows of the blocks up to `height` may lie after the client's cursor.
    fn has_yet_to_pass(&self, height: Height) -> bool {
        match self.query.after.as_deref() {
            Some(&[Cell::BigInt(block), Cell::BigInt(index)]) => {
                (block, index) < (height.to_i64(), i64::MAX)
            }
            _ => true,
        }
    }
}

/// The key after all rows of the block `height`.
fn end_of_block(height: Height) -> Vec<Cell<'static>> {
    vec![Cell::BigInt(height.to_i64()), Cell::BigInt(i64::MAX)]
}

fn last_committed_block(connection: &mut DbConnection<'_>, table: &str) -> Result<Height, Failure> {
    Ok(Checkpoint::find(connection, table)?
        .map_or(Height::BEFORE_GENESIS, |stored| stored.block_height))
}

struct Step {
    page: Page,
    /// The key to go on from.
    after: Vec<Cell<'static>>,
    is_caught_up: bool,
}

/// The next rows, unless the cursor is past all that is stored.
fn read_next_page(
    connection: &mut DbConnection<'_>,
    mut query: PageQuery,
    budget: &Budget,
) -> Result<Option<Step>, Failure> {
    let done = last_committed_block(connection, query.relation.name())?;
    let from = match query.after.as_deref() {
        Some([Cell::BigInt(height), ..]) => Height::from_i64(*height),
        _ => Height::BEFORE_GENESIS,
    };
    if from > done {
        return Ok(None);
    }
    let mut through = done;
    if query.has_filters()
        && let Some(end) =
            block_of_row(connection, &query.relation.table, from.next(), ROWS_PER_SEARCH)?
    {
        through = through.min(end);
    }
    query.up_to_block(through);
    let page = Page::load(connection, &query, budget)?;
    let after = match page.rows.last().filter(|_| page.has_more) {
        Some(last) => last.key.clone(),
        None => end_of_block(through),
    };
    let is_caught_up = !page.has_more && through == done;
    Ok(Some(Step { page, after, is_caught_up }))
}
