//! The read-only HTTP API, and the dashboard.

mod access;
mod budget;
mod connections;
mod descriptors;
mod hashed;
mod metrics;
mod openapi;
mod page;
mod query;
mod reader;
mod readiness;
mod relation;
mod reply;
mod routes;
mod server;
mod shared_read;
mod status;
mod stream;

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use axum::Router;
use bytes::Bytes;
use tokio::sync::Semaphore;

use budget::Budget;
use reader::Reader;
use readiness::Readiness;
use relation::Relation;
use reply::Refusal;
use shared_read::SharedRead;

use crate::config::{ApiSettings, NodeSettings, Settings};
use crate::db::catalog::InternalRoute;
use crate::db::{Location, internal_tables};
use crate::progress::RunProgress;
use crate::registry::Registry;
use crate::status::Status;
use crate::{Chain, DbConnection, Error};

const DEFAULT_PAGE_ROWS: usize = 100;
const MAX_PAGE_ROWS: usize = 1_000;
const MAX_FILTERS: usize = 32;
const MAX_QUERY_TIME: Duration = Duration::from_secs(5);
const MAX_STREAMS: usize = 256;
/// Of the pages that are a [`reader::Purpose::Search`], this many may run or wait.
const MAX_SEARCHES: usize = 256;
const MAX_PAGE_BYTES: usize = 4 << 20;
const MAX_BYTES_OF_ALL_PAGES: usize = 48 << 20;
/// A stream reads this much ahead of its client.
const MAX_STREAM_BYTES: usize = 128 << 10;
const MAX_BYTES_OF_ALL_STREAMS: usize = 32 << 20;

pub(crate) struct Api {
    chain: Chain,
    tables: Vec<EventTable>,
    internal_routes: Vec<InternalRoute>,
    settings: ApiSettings,
    nodes: NodeSettings,
    run_progress: Arc<RunProgress>,
    readiness: Readiness,
    reader: Reader,
    status: SharedRead<Result<Arc<Status>, Refusal>>,
    streams: Arc<Semaphore>,
    searches: Semaphore,
    page_budget: Budget,
    stream_budget: Budget,
    /// It is made once, because that takes time that the indexer's tasks would wait for.
    openapi: OnceLock<Bytes>,
}

/// A table under `/events`.
struct EventTable {
    relation: Arc<Relation>,
    event_type: &'static str,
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
        let tables = catalog.collected.iter().map(|collected| EventTable {
            relation: Relation::new(&collected.table, false),
            event_type: collected.event_type,
        });
        Ok(Self {
            chain: registry.chain(),
            tables: tables.collect(),
            internal_routes: catalog.internal,
            settings: api_settings.clone(),
            nodes: settings.nodes.clone(),
            run_progress: Arc::clone(run_progress),
            readiness: Readiness::new(
                &registry.clone().narrow(&settings.collection.events)?,
                api_settings,
            ),
            reader: Reader::new(location.clone(), settings.database.schema.clone()),
            status: SharedRead::new(),
            streams: Arc::new(Semaphore::new(MAX_STREAMS)),
            searches: Semaphore::new(MAX_SEARCHES),
            page_budget: Budget::new(MAX_PAGE_BYTES, MAX_BYTES_OF_ALL_PAGES),
            stream_budget: Budget::new(MAX_STREAM_BYTES, MAX_BYTES_OF_ALL_STREAMS),
            openapi: OnceLock::new(),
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
        Ok(())
    }

    pub fn into_router(self) -> Result<Router, Error> {
        let cors = access::cors(&self.settings.cors_origins)?;
        Ok(routes::all(Arc::new(self)).layer(cors))
    }
}
