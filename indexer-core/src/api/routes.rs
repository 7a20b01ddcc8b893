//! Each path, and what answers it.

use std::sync::Arc;

use axum::Router;
use axum::extract::rejection::PathRejection;
use axum::extract::{FromRequestParts, Path, State};
use axum::http::request::Parts;
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::middleware::from_fn_with_state;
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodRouter, any, get};
use serde_json::{Value, json};
use supra_indexer_model::names::excerpt;

use super::page::Page;
use super::reader::Purpose;
use super::reply::{self, JSON, Refusal, Reply, Unsent};
use super::status::Overview;
use super::tables::{self, ServedTable};
use super::{Api, access, activity, dashboard, graphql, metrics, openapi, stream};
use crate::db::catalog::{InternalRoute, RouteRows};
use crate::query::parse::{PageRequest, Parameters, Syntax, filter};
use crate::query::{Aggregate, Condition, QueryError, Relation, RowQuery};

pub(super) type Shared = State<Arc<Api>>;
pub(super) type Segment = Result<Path<String>, PathRejection>;

pub(super) fn all(api: &Arc<Api>) -> Router {
    let mut guarded = vec![
        ("/status", get(status)),
        ("/metrics", get(prometheus_metrics)),
        ("/events", get(list_events)),
        ("/events/{table}", get(event_page)),
        ("/events/{table}/stream", get(event_stream)),
        ("/tables", get(list_tables)),
        ("/tables/{table}", get(table_page)),
        ("/tables/{table}/aggregate", get(table_aggregate)),
        ("/tables/{table}/stream", get(table_stream)),
        ("/activity", get(activity_page)),
        ("/activity/stream", get(activity_stream)),
        ("/openapi.json", get(document)),
    ];
    guarded.extend(dashboard::data_routes());
    guarded.extend(api.internal_routes.iter().map(|route| (route.path, internal_handler(route))));
    // Probes have no token, and the page is what asks for one. A socket gives its token once it is open.
    let open = [
        ("/health", get(async || reply::json(&json!({ "alive": true })))),
        ("/ready", get(ready)),
        ("/graphql", any(graphql::serve)),
    ];
    let guard = from_fn_with_state(Arc::clone(api), access::guard);
    let router = guarded.into_iter().fold(Router::new(), add).route_layer(guard);
    open.into_iter()
        .fold(router, add)
        .merge(dashboard::files())
        .fallback(async |uri: Uri| {
            Refusal::not_found(format!(
                "there is no route `{}`; see `/openapi.json`",
                excerpt(uri.path())
            ))
        })
        .method_not_allowed_fallback(async |method: Method| {
            Refusal::new(
                StatusCode::METHOD_NOT_ALLOWED,
                format!("the API is read-only, and takes no {}", excerpt(method.as_str())),
            )
        })
        .with_state(Arc::clone(api))
}

/// Adds a route, with and without a trailing slash.
fn add(
    router: Router<Arc<Api>>,
    (path, handler): (&str, MethodRouter<Arc<Api>>),
) -> Router<Arc<Api>> {
    router.route(&format!("{path}/"), handler.clone()).route(path, handler)
}

impl<S: Sync> FromRequestParts<S> for Parameters {
    type Rejection = std::convert::Infallible;

    async fn from_request_parts(request: &mut Parts, _: &S) -> Result<Self, Self::Rejection> {
        Ok(Self::new(request.uri.query()))
    }
}

async fn ready(State(api): Shared) -> Response {
    let verdict = match Overview::if_readable(&api).await {
        Some(overview) => overview.verdict,
        None => api.readiness.evaluate(None, &api.run_progress.snapshot()),
    };
    let status = if verdict.is_ready() { StatusCode::OK } else { StatusCode::SERVICE_UNAVAILABLE };
    let has_details = api.settings.token.is_none();
    (status, reply::json(&verdict.to_json(has_details))).into_response()
}

async fn status(State(api): Shared) -> Reply {
    Ok(reply::json(&Overview::of(&api).await?.to_json(&api)))
}

async fn prometheus_metrics(State(api): Shared) -> Response {
    let stored = Overview::if_readable(&api).await;
    reply::with_type(
        "text/plain; version=0.0.4",
        metrics::render(&api.run_progress.snapshot(), stored.as_ref()),
    )
}

async fn document(State(api): Shared) -> Reply {
    let make = async || {
        api.read_unread_tables().await?;
        Ok::<_, Refusal>(openapi::document(&api).to_string().into())
    };
    Ok(reply::with_type(JSON, api.openapi.get_or_try_init(make).await?.clone()))
}

/// The entry in `/tables` of each of `tables`.
fn describe<'a>(tables: impl Iterator<Item = &'a Arc<ServedTable>>) -> impl Iterator<Item = Value> {
    tables.filter_map(|table| Some(table.to_json(&*table.relation()?)))
}

async fn list_events(State(api): Shared) -> Response {
    let entries = describe(api.tables.events()).map(
        |all| json!({ "name": all["name"], "event": all["event"], "columns": all["columns"] }),
    );
    reply::json(&json!({ "data": Value::from_iter(entries) }))
}

async fn event_page(State(api): Shared, name: Segment, parameters: Parameters) -> Reply {
    page(&api, tables::find(api.tables.events(), &text(name)?)?, Syntax::Forward, parameters).await
}

async fn event_stream(
    State(api): Shared,
    name: Segment,
    parameters: Parameters,
    headers: HeaderMap,
) -> Reply {
    let table = tables::find(api.tables.events(), &text(name)?)?;
    stream::of_table(Arc::clone(&api), table, Syntax::Forward, parameters, &headers).await
}

async fn list_tables(State(api): Shared) -> Reply {
    api.read_unread_tables().await?;
    Ok(reply::json(&json!({ "data": Value::from_iter(describe(api.tables.all())) })))
}

async fn table_page(State(api): Shared, name: Segment, parameters: Parameters) -> Reply {
    page(&api, tables::find(api.tables.all(), &text(name)?)?, Syntax::Full, parameters).await
}

async fn table_aggregate(State(api): Shared, name: Segment, parameters: Parameters) -> Reply {
    let table = tables::find(api.tables.all(), &text(name)?)?;
    api.answer(table, |relation| Aggregate::parse(relation, parameters.clone())).await
}

async fn table_stream(
    State(api): Shared,
    name: Segment,
    parameters: Parameters,
    headers: HeaderMap,
) -> Reply {
    let table = tables::find(api.tables.all(), &text(name)?)?;
    stream::of_table(Arc::clone(&api), table, Syntax::Full, parameters, &headers).await
}

async fn activity_page(State(api): Shared, parameters: Parameters) -> Reply {
    activity::page(&api, parameters).await
}

async fn activity_stream(State(api): Shared, parameters: Parameters, headers: HeaderMap) -> Reply {
    stream::of_activity(api, parameters, &headers).await
}

async fn page(
    api: &Arc<Api>,
    table: &Arc<ServedTable>,
    syntax: Syntax,
    parameters: Parameters,
) -> Reply {
    api.answer(table, |relation| PageRequest::parse(relation, syntax, parameters.clone())).await
}

fn internal_handler(route: &InternalRoute) -> MethodRouter<Arc<Api>> {
    let table = ServedTable::internal(&route.table);
    let syntax = Syntax::BothWays { is_newest_first: route.rows.is_newest_first() };
    match &route.rows {
        RouteRows::All { .. } => get(async move |State(api): Shared, parameters: Parameters| {
            page(&api, &table, syntax, parameters).await
        }),
        RouteRows::ChildrenOf { parent } => {
            let key_name = parent.key[0].clone();
            let parent = ServedTable::internal(parent);
            get(async move |State(api): Shared, key: Segment, parameters: Parameters| {
                let key = text(key)?;
                // An unknown parent is a 404, and not an empty page.
                find_row(&api, &parent, &key).await?;
                let parse = |relation: &Arc<Relation>| {
                    let mut request = PageRequest::parse(relation, syntax, parameters.clone())?;
                    let column = relation.find_column(&key_name)?;
                    request.rows.filters.push(has_value(relation, column, &key)?);
                    Ok(request)
                };
                api.answer(&table, parse).await
            })
        }
        RouteRows::ByKey => get(async move |State(api): Shared, key: Segment| {
            find_row(&api, &table, &text(key)?).await
        }),
    }
}

pub(super) fn text(segment: Segment) -> Result<String, Refusal> {
    segment.map(|Path(text)| text).map_err(|rejection| Refusal::bad_request(rejection.body_text()))
}

fn has_value(relation: &Relation, column: usize, value: &str) -> Result<Condition, QueryError> {
    filter(relation, column, &relation.columns[column].name, value)
}

/// For a table whose key is one column.
async fn find_row(api: &Api, table: &Arc<ServedTable>, key: &str) -> Reply {
    let by_key = |relation: &Arc<Relation>| {
        let filters = vec![has_value(relation, relation.key[0], key)?];
        Ok(RowQuery { filters, ..RowQuery::new(relation) })
    };
    let (_, query) = api.parse_for(table, by_key).await?;
    let budget = api.page_budget.clone();
    let page = api.read(Purpose::Lookup, move |db| Page::load(db, &query, &budget)).await?;
    let Page { mut rows, share, .. } = page?;
    let missing = || Refusal::not_found(format!("`{}` has no `{}`", table.name, excerpt(key)));
    Ok(Unsent::new(rows.pop().ok_or_else(missing)?, share).into_response())
}
