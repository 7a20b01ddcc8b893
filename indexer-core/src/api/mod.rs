//! The read-only HTTP API, and the dashboard.

mod access;
mod metrics;
mod openapi;
mod page;
mod reader;
mod relation;
mod reply;
mod routes;
mod server;
mod status;
mod stream;

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use tokio::sync::Semaphore;

use reader::{Purpose, Reader};
use relation::Relation;
use reply::Refusal;
use status::Readiness;

use crate::commands::status::Status;
use crate::config::{ApiSettings, Settings};
use crate::db::{Failure, Location, own_tables};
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
    reader: Reader,
    streams: Arc<Semaphore>,
}

impl Api {
    /// It serves every table, and is ready when those that `--events` names are.
    pub fn new(
        program: &Program,
        settings: &Settings,
        location: &Location,
        board: &Arc<Board>,
    ) -> Result<Self, Error> {
        let tables =
            program.collectors.iter().filter_map(|collector| Relation::of_events(collector));
        Ok(Self {
            chain: program.chain(),
            tables: tables.map(Arc::new).collect(),
            settings: settings.api.clone(),
            board: Arc::clone(board),
            readiness: Readiness::new(&program.clone().narrow(&settings.events)?),
            reader: Reader::new(location.clone(), settings.schema.clone()),
            streams: Arc::new(Semaphore::new(MAX_STREAMS)),
        })
    }

    /// Fails if there is no database, and notes where it stands, to tell later whether it moves.
    pub async fn take_first_look(&self) -> Result<(), Error> {
        let look = |connection: &mut DbConnection<'_>| {
            own_tables::is_in_use(connection)?.then(|| Status::read(connection)).transpose()
        };
        if let Some(status) = self.reader.database(Purpose::Probe).await?.read(look).await? {
            self.readiness.observe(&status);
        }
        Ok(())
    }

    pub fn into_router(self) -> Result<Router, Error> {
        let cors = access::cors(&self.settings.cors_origins)?;
        Ok(routes::all(Arc::new(self)).layer(cors))
    }

    async fn read<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut DbConnection<'_>) -> Result<T, Failure> + Send + 'static,
    ) -> Result<T, Refusal> {
        self.reader.read(Purpose::Query, work).await
    }
}
