//! Routes that the program adds, and what they are given.

use std::convert::Infallible;
use std::fmt;
use std::sync::{Arc, OnceLock};

use axum::Router;
use axum::extract::Request;
use axum::http::{StatusCode, Uri};
use axum::middleware::from_fn_with_state;
use axum::response::{IntoResponse, Response};
use diesel::QueryResult;
use diesel::result::Error as DieselError;
use parking_lot::Mutex;
use supra_indexer_model::address::AddressBook;
use tower::ServiceExt;

use super::reader::Purpose;
use super::reply::Refusal;
use super::{Api, access};
use crate::db::client_reads;
use crate::error::StoreErrorKind;
use crate::{Address, DbConnection, Network};

type Build = Box<dyn FnOnce(RouteContext) -> Router + Send>;

/// The function that [`Indexer::routes`](crate::Indexer::routes) was given, and once it is called its result.
pub(crate) struct OwnRoutes {
    build: Mutex<Option<Build>>,
    router: OnceLock<Router>,
}

impl OwnRoutes {
    pub fn new(build: Build) -> Self {
        Self { build: Mutex::new(Some(build)), router: OnceLock::new() }
    }

    fn router(&self, api: &Arc<Api>) -> Router {
        let context = RouteContext { api: Arc::clone(api) };
        let build = || self.build.lock().take().map_or_else(Router::new, |build| build(context));
        // Unlike `route_layer`, this also covers the fallbacks of the routers that it has nested.
        let guard = from_fn_with_state(Arc::clone(api), access::guard);
        self.router.get_or_init(build).clone().layer(guard)
    }
}

/// The program's routes come first, so that no route of a later release can hide one of them.
pub(super) fn in_front_of(built_in: Router, own: &[OwnRoutes], api: &Arc<Api>) -> Router {
    if own.is_empty() {
        return built_in;
    }
    let routers = Vec::from_iter(own.iter().map(|routes| routes.router(api)));
    let chain = |last: Router| {
        routers.iter().rev().fold(last, |rest, router| router.clone().fallback_service(rest))
    };
    // A path that the program has no route for is tried again without its trailing slash.
    let again = chain(built_in);
    chain(Router::new().fallback(
        async move |mut request: Request| -> Result<Response, Infallible> {
            if let Some(uri) = without_trailing_slash(request.uri()) {
                *request.uri_mut() = uri;
            }
            again.oneshot(request).await
        },
    ))
}

fn without_trailing_slash(uri: &Uri) -> Option<Uri> {
    let path = uri.path().strip_suffix('/').filter(|path| !path.is_empty())?;
    let query = uri.query().map(|query| format!("?{query}")).unwrap_or_default();
    format!("{path}{query}").parse().ok()
}

/// What a route of your own needs of the indexer: its database and its settings.
///
/// Clones are cheap, so it can be a router's state. See [`Indexer::routes`](crate::Indexer::routes).
#[derive(Clone)]
pub struct RouteContext {
    api: Arc<Api>,
}

impl RouteContext {
    /// Runs `work` on a blocking thread, with one of the API's connections and in the indexer's schema.
    /// It cannot write.
    ///
    /// # Errors
    ///
    /// Diesel's `NotFound` is a 404, and a query of over five seconds a 504. Any other failure is a
    /// 503, whose cause goes to the log and not to the client.
    pub async fn read<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut DbConnection<'_>) -> QueryResult<T> + Send + 'static,
    ) -> Result<T, RouteError> {
        self.run(Purpose::Search, |connection| client_reads::without_writes(connection, work)).await
    }

    /// Like [`read`](Self::read), in a transaction that commits if `work` succeeds. It is for tables of
    /// your own. Keep it short, since on SQLite the indexer waits for it.
    ///
    /// # Errors
    ///
    /// As for `read`. A row that the database refuses for its values, as by a `UNIQUE` constraint, is a 409.
    pub async fn write<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut DbConnection<'_>) -> QueryResult<T> + Send + 'static,
    ) -> Result<T, RouteError> {
        self.run(Purpose::Write, |connection| connection.savepoint(work)).await
    }

    /// The settings, from the flags, the environment and the program together.
    pub fn settings(&self) -> RouteSettings<'_> {
        RouteSettings { api: &self.api }
    }

    async fn run<T: Send + 'static>(
        &self,
        purpose: Purpose,
        work: impl FnOnce(&mut DbConnection<'_>) -> QueryResult<T> + Send + 'static,
    ) -> Result<T, RouteError> {
        let find = move |connection: &mut DbConnection<'_>| {
            client_reads::allow_any_scan(connection)?;
            let (status, message) = match work(connection) {
                Ok(found) => return Ok(Ok(found)),
                Err(DieselError::NotFound) => (StatusCode::NOT_FOUND, "there is no such row"),
                Err(error) if purpose == Purpose::Write && is_rejection(&error) => {
                    (StatusCode::CONFLICT, "the database refuses these values")
                }
                Err(error) => return Err(error.into()),
            };
            Ok(Err(RouteError::new(status, message)))
        };
        self.api.read(purpose, find).await.map_err(RouteError)?
    }
}

fn is_rejection(error: &DieselError) -> bool {
    matches!(StoreErrorKind::of(error), StoreErrorKind::Rejection)
}

impl fmt::Debug for RouteContext {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RouteContext").finish_non_exhaustive()
    }
}

/// The settings that an indexer runs with. Each method has the name of its flag.
#[derive(Clone, Copy)]
pub struct RouteSettings<'a> {
    api: &'a Api,
}

impl<'a> RouteSettings<'a> {
    /// The network, if one is named.
    pub fn network(self) -> Option<Network> {
        self.api.pipeline_settings.nodes.network
    }

    /// The nodes that are given by their URLs. The public node of a network is not among them.
    pub fn rpc_urls(self) -> Vec<&'a str> {
        self.api.pipeline_settings.nodes.urls.iter().map(url::Url::as_str).collect()
    }

    /// The address that is given for `name`, or with `""` the one that is given without a name.
    pub fn contract_address(self, name: &str) -> Option<Address> {
        let name = if name.is_empty() { AddressBook::UNNAMED } else { name };
        let address = self.api.pipeline_settings.collection.addresses.0.get(name)?;
        Some(Address::new(address.0))
    }

    /// The database's URL, with its password. It is not used if the program has passed a pool.
    pub fn database_url(self) -> &'a str {
        &self.api.pipeline_settings.database.url
    }

    /// The Postgres schema, unless it is the default.
    pub fn schema(self) -> Option<&'a str> {
        self.api.pipeline_settings.database.schema.as_deref()
    }
}

/// Leaves out the values, which may hold secrets.
impl fmt::Debug for RouteSettings<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RouteSettings").finish_non_exhaustive()
    }
}

/// A refusal in the form of the API's own: a status, and `{"error": "the cause"}`.
#[derive(Clone, Debug)]
pub struct RouteError(Refusal);

impl RouteError {
    /// The client gets `message` as it is.
    pub fn new(status: StatusCode, message: impl Into<String>) -> Self {
        Self(Refusal::new(status, message))
    }
}

impl fmt::Display for RouteError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)
    }
}

impl std::error::Error for RouteError {}

impl IntoResponse for RouteError {
    fn into_response(self) -> Response {
        self.0.into_response()
    }
}
