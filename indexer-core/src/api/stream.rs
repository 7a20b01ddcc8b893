//! Server-sent events.
//!
//! Each client reads the table from its own cursor, and only when it has taken what it was sent.
//! So nothing is queued for it, and a slow one slows nobody.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::http::StatusCode;
use axum::response::sse::{Event, KeepAlive};
use axum::response::{IntoResponse, Sse};
use futures_util::stream;
use tokio::sync::{OwnedSemaphorePermit, watch};
use tokio::time::{sleep, timeout};

use super::page::{Page, PageQuery, START};
use super::reply::{Refusal, Reply};
use super::{Api, MAX_PAGE_ROWS, MAX_STREAMS};
use crate::DbConnection;
use crate::db::Failure;
use crate::db::checkpoints::Checkpoint;
use crate::value::Cell;

/// Our own commits wake a stream. Those of another process are looked for this often.
const OUTSIDE_CHANGES: Duration = Duration::from_millis(500);
/// Keeps many clients of a busy indexer from taking all of the API's connections.
const REST: Duration = Duration::from_millis(25);
/// A filter that matches little reads at most about this many rows in one query.
const ROWS_PER_SEARCH: usize = 50_000;
const RETRY: Duration = Duration::from_secs(2);

struct Follower {
    api: Arc<Api>,
    query: PageQuery,
    new_rows: watch::Receiver<()>,
    unsent: VecDeque<Event>,
    is_caught_up: bool,
    /// It has read all that the run stored. Other replicas may well go on writing.
    is_done: bool,
    _place: OwnedSemaphorePermit,
}

/// A client that `resumes` is never refused for a failing database: an `EventSource` would give up.
pub(super) async fn follow(api: Arc<Api>, mut query: PageQuery, resumes: bool) -> Reply {
    if query.is_descending {
        return Err(Refusal::bad_request("a stream is always oldest first; leave out `order`"));
    }
    if query.limit.replace(MAX_PAGE_ROWS).is_some() {
        return Err(Refusal::bad_request("a stream has no end; leave out `limit`"));
    }
    let place = Arc::clone(&api.streams).try_acquire_owned().map_err(|_| {
        Refusal::new(
            StatusCode::TOO_MANY_REQUESTS,
            format!("{MAX_STREAMS} streams are open, which is the limit"),
        )
    })?;
    let (mut unsent, name) = (VecDeque::new(), query.relation.name);
    if query.after.is_none() {
        let height = api.read(move |connection| done_through(connection, name)).await?;
        // An id without data is no event, but lets a client resume before it has had any.
        let cursor = if height < 0 { START.to_owned() } else { format!("{height}-{}", i64::MAX) };
        query.resume("after", &cursor)?;
        unsent.push_back(Event::default().id(cursor));
    }
    let mut follower = Follower {
        new_rows: api.board.new_rows.subscribe(),
        api,
        query,
        unsent,
        is_caught_up: false,
        is_done: false,
        _place: place,
    };
    if !resumes {
        follower.read().await?;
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
            if self.is_done {
                return None;
            }
            if self.is_caught_up {
                drop(tokio::join!(sleep(REST), timeout(OUTSIDE_CHANGES, self.new_rows.changed())));
            }
            let is_last = *self.api.board.has_ended().borrow();
            match self.read().await {
                Ok(()) => self.is_done = is_last && self.is_caught_up,
                Err(_) if is_last => return None,
                Err(refusal) => {
                    sleep(RETRY).await;
                    return Some(Event::default().comment(refusal.message));
                }
            }
        }
    }

    /// A failure changes nothing, so the next try covers the same rows.
    async fn read(&mut self) -> Result<(), Refusal> {
        self.new_rows.mark_unchanged();
        let query = self.query.clone();
        let (rows, after, is_caught_up) = self.api.read(move |db| read_on(db, query)).await?;
        (self.query.after, self.is_caught_up) = (after, is_caught_up);
        self.unsent.extend(
            rows.into_iter().map(|(cursor, row)| Event::default().id(cursor).data(row.to_string())),
        );
        Ok(())
    }
}

fn done_through(connection: &mut DbConnection<'_>, table: &str) -> Result<i64, Failure> {
    Ok(Checkpoint::find(connection, table)?.map_or(-1, |stored| stored.block_height))
}

type Step = (Vec<(String, serde_json::Value)>, Option<Vec<Cell<'static>>>, bool);

/// The next rows, the key to go on from, and whether that is the end for now.
fn read_on(connection: &mut DbConnection<'_>, mut query: PageQuery) -> Result<Step, Failure> {
    let done = done_through(connection, query.relation.name)?;
    let from = match query.after.as_deref() {
        Some([Cell::BigInt(height), ..]) => *height,
        _ => -1,
    };
    if from > done {
        return Ok((Vec::new(), query.after, true));
    }
    let table = query.relation.events.filter(|_| query.has_filters());
    let end = table
        .map(|(_, table)| table.block_of_row(connection, from + 1, ROWS_PER_SEARCH))
        .transpose()?;
    let through = end.flatten().map_or(done, |end| end.min(done));
    query.up_to_block(through);
    let Page { rows, has_more } = query.load(connection)?;
    let key = |height, index| Some(vec![Cell::BigInt(height), Cell::BigInt(index)]);
    let after = match rows.last().filter(|_| has_more) {
        Some((_, last)) => last["block_height"]
            .as_i64()
            .zip(last["event_index"].as_i64())
            .and_then(|(h, i)| key(h, i)),
        None => key(through, i64::MAX),
    };
    Ok((rows, after, !has_more && through == done))
}
