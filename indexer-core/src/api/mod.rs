//! The read-only HTTP API, and the dashboard.

mod access;
mod metrics;
mod openapi;
mod page;
mod relation;
mod reply;
mod routes;
mod status;
mod stream;

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::http::StatusCode;
use supra_indexer_model::names::excerpt;
use tokio::net::TcpListener;
use tokio::sync::{OnceCell, Semaphore};
use tokio::task::JoinSet;
use tokio::time::{Instant, timeout};

use relation::Relation;
use reply::Refusal;
use status::Readiness;

use crate::config::{ApiSettings, Settings};
use crate::db::{Database, Failure, Location};
use crate::program::Program;
use crate::progress::Board;
use crate::{Chain, DbConnection, Error};

const DEFAULT_PAGE_ROWS: usize = 100;
const MAX_PAGE_ROWS: usize = 1_000;
const MAX_FILTERS: usize = 32;
const MAX_QUERY_TIME: Duration = Duration::from_secs(5);
const MAX_STREAMS: usize = 256;

pub(crate) struct Api {
    chain: Chain,
    tables: Vec<Arc<Relation>>,
    settings: ApiSettings,
    board: Arc<Board>,
    readiness: Readiness,
    location: Location,
    schema: Option<String>,
    /// Opened by the first request that finds it there.
    database: OnceCell<Database>,
    streams: Arc<Semaphore>,
}

/// Serves at `--listen`, if that is given, until the result is dropped.
pub(crate) async fn listen(
    program: &Program,
    settings: &Settings,
    location: &Location,
    board: &Arc<Board>,
    only_serves: bool,
) -> Result<JoinSet<std::io::Result<()>>, Error> {
    let mut server = JoinSet::new();
    let Some(given) = &settings.api.listen else { return Ok(server) };
    let api = Api::new(program, settings, location, board);
    // Beside an engine the database may be yet to be made. Otherwise its absence is a wrong URL.
    if only_serves {
        api.open().await?.read(crate::db::own_tables::is_in_use).await?;
    }
    let router = api.into_router()?;
    let address = match given.trim_start_matches(':').parse::<u16>() {
        Ok(port) => format!("127.0.0.1:{port}"),
        Err(_) => given.trim_start_matches("http://").trim_end_matches('/').to_owned(),
    };
    let bound =
        TcpListener::bind(address).await.and_then(|socket| Ok((socket.local_addr()?, socket)));
    let (address, socket) = bound.map_err(|error| {
        let kind = if error.kind() == std::io::ErrorKind::InvalidInput {
            Error::usage
        } else {
            Error::new
        };
        kind(
            format!("cannot listen on `{}`: {error}", excerpt(given)),
            "pass `--listen` a free port, or `HOST:PORT`",
        )
    })?;
    tracing::info!("serving the API and the dashboard at http://{address}");
    let socket = axum::serve::ListenerExt::tap_io(socket, |stream| drop(stream.set_nodelay(true)));
    server.spawn(axum::serve(socket, router).into_future());
    Ok(server)
}

impl Api {
    pub fn new(
        program: &Program,
        settings: &Settings,
        location: &Location,
        board: &Arc<Board>,
    ) -> Self {
        let tables =
            program.collectors.iter().filter_map(|collector| Relation::of_events(collector));
        Self {
            chain: program.chain(),
            tables: tables.map(Arc::new).collect(),
            settings: settings.api.clone(),
            board: Arc::clone(board),
            readiness: Readiness::new(program),
            location: location.clone(),
            schema: settings.schema.clone(),
            database: OnceCell::new(),
            streams: Arc::new(Semaphore::new(MAX_STREAMS)),
        }
    }

    pub fn into_router(self) -> Result<Router, Error> {
        let cors = access::cors(&self.settings.cors_origins)?;
        Ok(routes::all(Arc::new(self)).layer(cors))
    }

    async fn open(&self) -> Result<&Database, Error> {
        self.database
            .get_or_try_init(|| Database::open_to_read(self.location.clone(), self.schema.clone()))
            .await
    }

    /// Runs `work` on one of the API's own connections, within the limits of time.
    async fn read<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut DbConnection<'_>) -> Result<T, Failure> + Send + 'static,
    ) -> Result<T, Refusal> {
        let began = Instant::now();
        let outcome =
            timeout(2 * MAX_QUERY_TIME, async { self.open().await?.read(work).await }).await;
        let message = match outcome {
            Ok(Ok(found)) => return Ok(found),
            Ok(Err(error)) if began.elapsed() < MAX_QUERY_TIME => {
                format!("the database is not ready: {}", error.problem())
            }
            _ => format!(
                "the query took over {MAX_QUERY_TIME:?}; filter on an indexed column or on `block_height`, or try later"
            ),
        };
        Err(Refusal::new(StatusCode::SERVICE_UNAVAILABLE, message))
    }
}
