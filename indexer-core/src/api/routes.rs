//! Each path, and what answers it.

use std::sync::Arc;

use axum::Router;
use axum::extract::rejection::PathRejection;
use axum::extract::{Path, RawQuery, State};
use axum::http::header::CONTENT_SECURITY_POLICY;
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::middleware::{from_fn, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodRouter, get};
use bytes::Bytes;
use serde_json::{Value, json};
use supra_indexer_model::names::{excerpt, suggest};

use super::access::{LAST_EVENT_ID, require_token};
use super::budget::Share;
use super::connections::keep_busy;
use super::page::Page;
use super::query::PageQuery;
use super::reader::Purpose;
use super::relation::Relation;
use super::reply::{self, JSON, Refusal, Reply};
use super::status::Overview;
use super::{Api, EventTable, MAX_SEARCHES, metrics, openapi, stream};
use crate::DbConnection;
use crate::db::catalog::{InternalRoute, RouteRows};

const PAGE: &str = include_str!("dashboard/index.html");
const STYLE: &str = include_str!("dashboard/style.css");
const SCRIPT: &str = concat!(
    include_str!("dashboard/api.js"),
    include_str!("dashboard/app.js"),
    include_str!("dashboard/chart.js"),
    include_str!("dashboard/detail.js"),
    include_str!("dashboard/dom.js"),
    include_str!("dashboard/errors.js"),
    include_str!("dashboard/filters.js"),
    include_str!("dashboard/format.js"),
    include_str!("dashboard/grid.js"),
    include_str!("dashboard/listing.js"),
    include_str!("dashboard/overview.js"),
    include_str!("dashboard/programs.js"),
    include_str!("dashboard/storage.js"),
    include_str!("dashboard/stream.js"),
    include_str!("dashboard/tables.js"),
    include_str!("dashboard/theme.js"),
    include_str!("dashboard/token.js"),
    include_str!("dashboard/types.js"),
);

type Shared = State<Arc<Api>>;
type Segment = Result<Path<String>, PathRejection>;

pub(super) fn all(api: Arc<Api>) -> Router {
    let mut guarded = vec![
        ("/status", get(status)),
        ("/metrics", get(prometheus_metrics)),
        ("/events", get(tables)),
        ("/events/{table}", get(rows)),
        ("/events/{table}/stream", get(new_rows)),
        ("/openapi.json", get(document)),
    ];
    guarded.extend(api.internal_routes.iter().map(|route| (route.path, internal_handler(route))));
    // Probes have no token, and the page is what asks for one.
    let open =
        [("/health", get(async || reply::json(&json!({ "alive": true })))), ("/ready", get(ready))];
    let router = guarded
        .into_iter()
        .fold(Router::new(), add)
        .route_layer(from_fn(keep_busy))
        .route_layer(from_fn_with_state(Arc::clone(&api), require_token));
    open.into_iter()
        .fold(router, add)
        .route("/", get(dashboard))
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
        .with_state(api)
}

/// Adds a route, with and without a trailing slash.
fn add(
    router: Router<Arc<Api>>,
    (path, handler): (&str, MethodRouter<Arc<Api>>),
) -> Router<Arc<Api>> {
    router.route(&format!("{path}/"), handler.clone()).route(path, handler)
}

/// Nothing from the chain is ever put in the page, so the nonce only has to differ.
async fn dashboard() -> Response {
    let nonce = format!("{:032x}", fastrand::u128(..));
    let page = PAGE.replace("NONCE", &nonce).replacen("/*STYLE*/", STYLE, 1).replacen(
        "/*SCRIPT*/",
        SCRIPT,
        1,
    );
    let policy = format!(
        "default-src 'none'; script-src 'nonce-{nonce}'; style-src 'nonce-{nonce}'; connect-src 'self'; \
         img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'self'"
    );
    ([(CONTENT_SECURITY_POLICY, policy)], reply::with_type("text/html; charset=utf-8", page))
        .into_response()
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

async fn document(State(api): Shared) -> Response {
    let document = api.openapi.get_or_init(|| openapi::document(&api).to_string().into());
    reply::with_type(JSON, document.clone())
}

async fn tables(State(api): Shared) -> Response {
    let describe = |EventTable { relation, event_type }: &EventTable| json!({ "name": relation.name(), "event": event_type, "columns": relation.columns });
    reply::json(&json!({ "data": Value::from_iter(api.tables.iter().map(describe)) }))
}

async fn rows(State(api): Shared, table: Segment, RawQuery(query): RawQuery) -> Reply {
    list(&api, PageQuery::parse(find_table(&api, table)?, query.as_deref())?).await
}

async fn new_rows(
    State(api): Shared,
    table: Segment,
    RawQuery(query): RawQuery,
    headers: HeaderMap,
) -> Reply {
    let mut query = PageQuery::parse(find_table(&api, table)?, query.as_deref())?;
    // A browser that reconnects sends its first URL again, so the header has the newer cursor.
    let cursor = headers.get(LAST_EVENT_ID).filter(|cursor| !cursor.is_empty());
    if let Some(cursor) = cursor {
        query.resume("Last-Event-ID", &String::from_utf8_lossy(cursor.as_bytes()))?;
    }
    stream::follow(api, query, cursor.is_some()).await
}

fn internal_handler(route: &InternalRoute) -> MethodRouter<Arc<Api>> {
    let relation = Relation::new(&route.table, route.rows.is_newest_first());
    match &route.rows {
        RouteRows::All { .. } => get(async move |State(api): Shared, RawQuery(query): RawQuery| {
            list(&api, PageQuery::parse(relation, query.as_deref())?).await
        }),
        RouteRows::ChildrenOf { parent } => {
            let parent = Relation::new(parent, false);
            get(async move |State(api): Shared, key: Segment, RawQuery(query): RawQuery| {
                let key = text(key)?;
                let mut query = PageQuery::parse(relation, query.as_deref())?;
                query.filter(&parent.first_key_column().name, &key)?;
                // An unknown parent is a 404, and not an empty page.
                find_row(&api, &parent, &key).await?;
                list(&api, query).await
            })
        }
        RouteRows::ByKey => get(async move |State(api): Shared, key: Segment| {
            find_row(&api, &relation, &text(key)?).await
        }),
    }
}

fn text(segment: Segment) -> Result<String, Refusal> {
    segment.map(|Path(text)| text).map_err(|rejection| Refusal::bad_request(rejection.body_text()))
}

fn find_table(api: &Api, name: Segment) -> Result<Arc<Relation>, Refusal> {
    let name = text(name)?;
    let relations = || api.tables.iter().map(|table| &table.relation);
    relations().find(|relation| relation.name().eq_ignore_ascii_case(&name)).cloned().ok_or_else(
        || {
            let help = suggest(&name, relations().map(|relation| relation.name()));
            Refusal::not_found(format!("there is no table `{}`; {help}", excerpt(&name)))
        },
    )
}

/// For a table whose key is one column.
async fn find_row(api: &Api, relation: &Arc<Relation>, key: &str) -> Reply {
    let table = relation.name();
    let mut query = PageQuery::parse(Arc::clone(relation), None)?;
    query.filter(&relation.first_key_column().name, key.trim())?;
    let Page { mut rows, share, .. } = load(api, query).await?;
    let missing = || Refusal::not_found(format!("`{table}` has no `{}`", excerpt(key)));
    let row = rows.pop().ok_or_else(missing)?;
    Ok(Unsent { json: row.json, _share: share }.into_response())
}

async fn list(api: &Api, query: PageQuery) -> Reply {
    let page = load(api, query).await?;
    Ok(Unsent { json: page.to_json(), _share: page.share }.into_response())
}

async fn load(api: &Api, query: PageQuery) -> Result<Page, Refusal> {
    let purpose = query.purpose();
    let budget = api.page_budget.clone();
    let _search_permit = match purpose {
        Purpose::Search => {
            let permit = api.searches.try_acquire();
            Some(permit.map_err(|_| Refusal::too_many(MAX_SEARCHES, "queries without an index"))?)
        }
        Purpose::Lookup | Purpose::Probe => None,
    };
    let load = move |db: &mut DbConnection<'_>| Ok(Page::load(db, &query, &budget)?);
    let page = api.reader.read(purpose, load).await?;
    page.require_room()?;
    Ok(page)
}

/// The body of a reply, which keeps its share of memory until the server has sent its last byte.
struct Unsent {
    json: String,
    _share: Share,
}

impl AsRef<[u8]> for Unsent {
    fn as_ref(&self) -> &[u8] {
        self.json.as_bytes()
    }
}

impl IntoResponse for Unsent {
    fn into_response(self) -> Response {
        reply::with_type(JSON, Bytes::from_owner(self))
    }
}
