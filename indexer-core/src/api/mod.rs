//! The HTTP API, and the dashboard.

mod access;
mod activity;
mod aggregate;
mod budget;
mod changes;
mod connections;
mod dashboard;
mod descriptors;
#[cfg(feature = "graphql")]
mod graphql;
#[cfg(not(feature = "graphql"))]
#[path = "graphql/not_built.rs"]
mod graphql;
mod metrics;
mod openapi;
mod own_routes;
mod page;
mod reader;
mod readiness;
mod reply;
mod request;
mod routes;
mod server;
mod shared_read;
mod status;
mod stream;
mod tables;
mod typescript;

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use bytes::Bytes;
use tokio::sync::{OnceCell, Semaphore};

use budget::Budget;
use dashboard::ProgramWorkers;
use graphql::Graphql;
pub(crate) use own_routes::OwnRoutes;
pub use own_routes::{RouteContext, RouteError, RouteSettings};
use reader::Reader;
use readiness::Readiness;
use reply::Refusal;
use request::IndexAdvice;
use shared_read::SharedRead;
use stream::Feeds;
use tables::ServedTables;

use crate::config::{ApiSettings, ClientLanguage, Settings};
use crate::db::catalog::InternalRoute;
use crate::db::{Location, internal_tables};
use crate::progress::RunProgress;
use crate::registry::Registry;
use crate::retention::Rule;
use crate::status::Status;
use crate::{Chain, DbConnection, Error};

const MAX_QUERY_TIME: Duration = Duration::from_secs(5);
/// Of the queries that are a [`reader::Purpose::Search`], this many may run or wait.
const MAX_SEARCHES: usize = 256;
const MAX_PAGE_BYTES: usize = 4 << 20;
const MAX_BYTES_OF_ALL_PAGES: usize = 48 << 20;
/// A stream reads this much ahead of its client.
const MAX_STREAM_BYTES: usize = 128 << 10;
const MAX_BYTES_OF_ALL_STREAMS: usize = 32 << 20;

pub(crate) struct Api {
    chain: Chain,
    tables: ServedTables,
    internal_routes: Vec<InternalRoute>,
    settings: ApiSettings,
    pipeline_settings: Settings,
    run_progress: Arc<RunProgress>,
    readiness: Readiness,
    program_workers: ProgramWorkers,
    retention_rules: Vec<Rule>,
    reader: Reader,
    status: SharedRead<Result<Arc<Status>, Refusal>>,
    streams: Arc<Semaphore>,
    feeds: Feeds,
    graphql: Graphql,
    searches: Semaphore,
    page_budget: Budget,
    stream_budget: Budget,
    index_advice: IndexAdvice,
    /// It is made once, because that takes time that the indexer's tasks would wait for.
    openapi: OnceCell<Bytes>,
}

impl Api {
    /// It serves every table, and is ready when those that `--events` names are.
    pub fn new(
        registry: &Registry,
        settings: &Settings,
        api_settings: ApiSettings,
        location: &Location,
        run_progress: &Arc<RunProgress>,
    ) -> Result<Self, Error> {
        let catalog = registry.catalog();
        let narrowed = registry.clone().narrow(&settings.collection.events)?;
        Ok(Self {
            chain: registry.chain(),
            tables: ServedTables::new(&catalog, &settings.database.served_tables),
            internal_routes: catalog.internal,
            settings: api_settings.clone(),
            pipeline_settings: settings.clone(),
            run_progress: Arc::clone(run_progress),
            streams: Arc::new(Semaphore::new(api_settings.max_streams)),
            graphql: Graphql::new(&api_settings),
            readiness: Readiness::new(&narrowed, api_settings),
            program_workers: ProgramWorkers::new(registry, &narrowed),
            retention_rules: Rule::resolve_all(&settings.database.keep, registry)?,
            reader: Reader::new(location.clone(), settings.database.schema.clone()),
            status: SharedRead::new(),
            feeds: Feeds::default(),
            searches: Semaphore::new(MAX_SEARCHES),
            page_budget: Budget::new(MAX_PAGE_BYTES, MAX_BYTES_OF_ALL_PAGES),
            stream_budget: Budget::new(MAX_STREAM_BYTES, MAX_BYTES_OF_ALL_STREAMS),
            index_advice: IndexAdvice::default(),
            openapi: OnceCell::new(),
        })
    }

    /// Fails if there is no database, and notes where it stands, to tell later whether it moves.
    pub async fn read_initial_status(&self) -> Result<(), Error> {
        let read_status = |connection: &mut DbConnection<'_>| {
            internal_tables::is_in_use(connection, crate::chains::all_internal_tables())?
                .then(|| Status::read(connection))
                .transpose()
        };
        if let Some(status) = self.reader.probe_database().await?.read(read_status).await? {
            self.readiness.observe(&status);
        }
        self.read_own_tables().await
    }

    /// The source of a client. It needs the database only for the user's own tables.
    pub async fn client(&self, language: ClientLanguage) -> Result<String, Error> {
        self.read_own_tables().await?;
        match language {
            ClientLanguage::Typescript => Ok(typescript::client(&self.tables)),
            ClientLanguage::Graphql => self.graphql.schema_text(&self.tables),
        }
    }

    async fn read_own_tables(&self) -> Result<(), Error> {
        for table in self.tables.unread() {
            let database = self.reader.probe_database().await?;
            database.read(move |connection| table.refresh(connection)).await?;
        }
        Ok(())
    }

    pub fn into_router(self, own_routes: &[OwnRoutes]) -> Result<Router, Error> {
        let takes_any_request = !own_routes.is_empty() || cfg!(feature = "graphql");
        let cors = access::cors(&self.settings.cors_origins, takes_any_request)?;
        let api = Arc::new(self);
        Ok(own_routes::in_front_of(routes::all(&api), own_routes, &api).layer(cors))
    }
}
