//! Server-sent events.
//!
//! A client that has caught up takes its changes from the topic's [`feed`], which reads them once for
//! all. Any other reads from its own cursor, and only when it has taken what it was sent. So little is
//! queued for a client, and a slow one slows nobody.

mod feed;
mod follower;

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::http::HeaderMap;
use axum::response::sse::KeepAlive;
use axum::response::{IntoResponse, Sse};
use futures_util::stream;

pub(super) use feed::Feeds;
use follower::Follower;

use super::access::LAST_EVENT_ID;
use super::changes::{EntityChanges, Events, Interest, Position, Selection, Topic};
use super::reply::{Refusal, Reply};
use super::tables::{ServedTable, Source};
use super::{Api, activity};
use crate::query::parse::{Parameters, Syntax};
use crate::query::{Cursor, MAX_PAGE_ROWS, QueryError, Relation};

/// Our own commits wake a stream. Those of another process are looked for this often.
const POLL_INTERVAL: Duration = Duration::from_millis(500);

pub(super) async fn of_table(
    api: Arc<Api>,
    table: &Arc<ServedTable>,
    syntax: Syntax,
    mut parameters: Parameters,
    headers: &HeaderMap,
) -> Reply {
    if matches!(table.source, Source::Own { .. }) {
        return Err(no_stream(table));
    }
    let after = take_start(&mut parameters)?;
    if syntax == Syntax::Full
        && ["sort", "before"].iter().any(|name| parameters.take(name).is_some())
    {
        return Err(Refusal::bad_request(
            "a stream is always oldest first; leave out `sort` and `before`",
        ));
    }
    // A stream that began with columns of the past would end at once. If this fails, so will its reads.
    if matches!(table.source, Source::Entity { .. }) {
        drop(api.refresh(table).await);
    }
    let parse = |relation: &Arc<Relation>| parse_interest(relation, syntax, parameters.clone());
    let (relation, interest) = api.parse_for(table, parse).await?;
    let topic: Arc<dyn Topic> = match &table.source {
        Source::Entity { writer, .. } => {
            Arc::new(EntityChanges::new(table, &relation, writer).ok_or_else(|| no_stream(table))?)
        }
        _ => Arc::new(Events { relations: vec![relation] }),
    };
    follow(api, topic, interest, after, headers).await
}

pub(super) async fn of_activity(
    api: Arc<Api>,
    mut parameters: Parameters,
    headers: &HeaderMap,
) -> Reply {
    let (activity, interest) = activity::parse(&api, &mut parameters)?;
    let after = take_start(&mut parameters)?;
    parameters.finish(&["address", "table", "after"])?;
    follow(api, Arc::new(activity), interest, after, headers).await
}

fn no_stream(table: &ServedTable) -> Refusal {
    let name = &table.name;
    Refusal::not_found(format!("`{name}` has no stream, since the indexer does not write it"))
}

/// Returns `after`, and refuses the other parameters of a page.
fn take_start(parameters: &mut Parameters) -> Result<Option<String>, Refusal> {
    if parameters.take_direction()? == Some(true) {
        return Err(Refusal::bad_request("a stream is always oldest first; leave out `order`"));
    }
    if parameters.take_limit(MAX_PAGE_ROWS)?.is_some() {
        return Err(Refusal::bad_request("a stream has no end; leave out `limit`"));
    }
    Ok(parameters.take("after"))
}

fn parse_interest(
    relation: &Relation,
    syntax: Syntax,
    mut parameters: Parameters,
) -> Result<Interest, QueryError> {
    let columns = parameters.take_select(relation, syntax)?;
    let filters = parameters.into_filters(relation)?;
    if filters.iter().any(|filter| filter.column().is_none()) {
        let problem = "a stream cannot filter on another table, whose changes it does not follow";
        return Err(QueryError(problem.to_owned()));
    }
    let columns = Some(columns).filter(|columns| columns.len() < relation.visible().len());
    Ok(Interest { selections: vec![Selection { table: 0, filters }], columns })
}

/// Reads `cursor`, which came as `parameter`.
pub(super) fn parse_cursor(
    topic: &dyn Topic,
    parameter: &str,
    cursor: &str,
) -> Result<Position, QueryError> {
    match cursor.trim() {
        Cursor::START => Ok(Position::START),
        cursor => topic.parse_cursor(cursor).ok_or_else(|| {
            QueryError::bad_value(parameter, cursor, "a cursor that this route has given")
        }),
    }
}

async fn follow(
    api: Arc<Api>,
    topic: Arc<dyn Topic>,
    interest: Interest,
    after: Option<String>,
    headers: &HeaderMap,
) -> Reply {
    let after = after.map(|cursor| parse_cursor(&*topic, "after", &cursor)).transpose()?;
    // A browser that reconnects sends its first URL again, so the header has the newer cursor.
    let header = headers.get(LAST_EVENT_ID).filter(|cursor| !cursor.is_empty());
    let header = header.map(|cursor| String::from_utf8_lossy(cursor.as_bytes()));
    let resumed =
        header.map(|cursor| parse_cursor(&*topic, "Last-Event-ID", &cursor)).transpose()?;
    let resumes = resumed.is_some();

    let mut follower = Follower::new(api, topic, interest, resumed.or(after)).await?;
    // An `EventSource` that resumes would give up at a refusal, and an overload will pass.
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
