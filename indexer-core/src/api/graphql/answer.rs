//! The way of one request: to a plan, and then through the database.

use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::Map;
use supra_indexer_model::names::stable_hash;
use tokio::time::timeout;

use super::error::{Code, GraphqlError, Path};
use super::execute::{Batch, Execution, Stop};
use super::limits;
use super::plan::Plan;
use super::request::Request;
use crate::api::reader::Purpose;
use crate::api::reply::{Refusal, Unsent};
use crate::api::request::{MAX_TRIES, table_notes};
use crate::api::tables::ServedTable;
use crate::api::{Api, MAX_QUERY_TIME};
use crate::{DbConnection, Error};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Occasion {
    OverHttp,
    OverSocket,
    /// A subscription reads again.
    Repeat,
}

pub(super) struct Answer {
    pub reply: Unsent,
    pub operation: Operation,
    pub tables: Vec<Arc<ServedTable>>,
    /// How long it has had a connection.
    pub duration: Duration,
}

pub(super) enum Operation {
    Query,
    LiveQuery { hash_of_reply: u64 },
    Stream(Batch),
}

/// A stream that has been read before goes on after `place`.
pub(super) async fn answer(
    api: &Arc<Api>,
    request: &Arc<Request>,
    place: Option<&str>,
    occasion: Occasion,
) -> Result<Answer, GraphqlError> {
    api.read_unread_tables().await?;
    for _ in 0..MAX_TRIES {
        let plan = match plan(api, request, place).await {
            // The query may be for the columns that a swap has brought since.
            Err(_) if refresh_other_versions(api).await? => continue,
            plan => plan?,
        };
        if plan.is_subscription && occasion == Occasion::OverHttp {
            let message = "a subscription needs a WebSocket; connect to this URL with `graphql-ws`";
            return Err(Path::root().error(Code::NotSupported, message));
        }
        if let Some(answer) = run(api, plan, occasion).await? {
            return Ok(answer);
        }
    }
    Err(Refusal::keeps_being_replaced().into())
}

/// A large query would hold up the indexer's tasks, so this takes a thread.
async fn plan(
    api: &Arc<Api>,
    request: &Arc<Request>,
    place: Option<&str>,
) -> Result<Plan, GraphqlError> {
    let turn = timeout(MAX_QUERY_TIME, Arc::clone(&api.graphql.planner).acquire_owned()).await;
    let turn = turn.map_err(|_| Refusal::overload("too many queries are waiting to be parsed"))?;
    let (api, request, place) = (Arc::clone(api), Arc::clone(request), place.map(str::to_owned));
    let planning = tokio::task::spawn_blocking(move || {
        let _turn = turn;
        Plan::new(&*api.graphql.schema(&api.tables)?, &request, place.as_deref())
    });
    planning.await.map_err(Error::crash)?
}

/// Reads the columns of each table that another version of the program has made. Returns whether any have changed.
async fn refresh_other_versions(api: &Api) -> Result<bool, Refusal> {
    let mut has_changed = false;
    for table in api.tables.all() {
        if let Some(known) = table.relation().filter(|known| table.is_of_other_version(known)) {
            has_changed |= !Arc::ptr_eq(&api.refresh(table).await?, &known);
        }
    }
    Ok(has_changed)
}

/// There is no answer if a table no longer has the columns that `plan` expects.
async fn run(
    api: &Arc<Api>,
    plan: Plan,
    occasion: Occasion,
) -> Result<Option<Answer>, GraphqlError> {
    let is_lookup = plan.template.is_lookup();
    let _turn = match occasion {
        Occasion::Repeat => Some(api.graphql.subscriptions.wait_for_turn(is_lookup).await),
        Occasion::OverHttp | Occasion::OverSocket => None,
    };
    let shared = Arc::clone(api);
    let read = move |connection: &mut DbConnection<'_>| match execute(&shared, &plan, connection) {
        Ok(answer) => Ok(Ok(answer)),
        Err(Stop::Refused(error)) => Ok(Err(error)),
        Err(Stop::Database(failure)) => Err(failure),
    };
    api.read(Purpose::Snapshot { is_lookup }, read).await?
}

fn execute(
    api: &Api,
    plan: &Plan,
    connection: &mut DbConnection<'_>,
) -> Result<Option<Answer>, Stop> {
    let began = Instant::now();
    for (table, expected) in &plan.tables {
        if !Arc::ptr_eq(&table.refresh(connection)?, expected) {
            return Ok(None);
        }
    }
    let share = api.page_budget.with_reply_bytes(limits::REPLY_BYTES).empty_share();
    let mut execution = Execution::new(&api.index_advice, share);
    let data = execution.fill(connection, &plan.template)?;
    let notes = table_notes(connection, plan.tables.iter().map(|(_, relation)| relation))?;
    let extensions = Map::from_iter(notes.into_iter().map(|(name, note)| (name.to_owned(), note)));
    let batch = execution.batch.take();
    let reply = execution.into_reply(&data, extensions);
    let operation = match batch {
        Some(batch) => Operation::Stream(batch),
        None if plan.is_subscription => {
            Operation::LiveQuery { hash_of_reply: stable_hash(reply.json()) }
        }
        None => Operation::Query,
    };
    let tables = plan.tables.iter().map(|(table, _)| Arc::clone(table)).collect();
    Ok(Some(Answer { reply, operation, tables, duration: began.elapsed() }))
}
