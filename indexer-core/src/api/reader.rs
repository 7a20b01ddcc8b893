//! The API's way to the database: few connections, little time, and no word of what is behind it.

use std::sync::{Arc, OnceLock};

use axum::http::StatusCode;
use parking_lot::Mutex;
use tokio::sync::OnceCell;
use tokio::time::{Instant, timeout};

use super::MAX_QUERY_TIME;
use super::reply::Refusal;
use crate::db::{Database, Failure, Location};
use crate::logging::Throttle;
use crate::{DbConnection, Error};

pub(super) struct Reader {
    location: Location,
    schema: Option<String>,
    /// For queries and for probes. The first request that finds the database there opens it.
    databases: OnceCell<[Database; 2]>,
    warnings: Mutex<Throttle>,
}

/// Probes have a connection of their own, so that slow queries do not pass for an outage.
#[derive(Clone, Copy)]
pub(super) enum Purpose {
    Query,
    Probe,
}

impl Reader {
    pub fn new(location: Location, schema: Option<String>) -> Self {
        Self { location, schema, databases: OnceCell::new(), warnings: Mutex::default() }
    }

    pub async fn database(&self, purpose: Purpose) -> Result<&Database, Error> {
        let open = async || {
            let mut queries =
                Database::open_to_read(self.location.clone(), self.schema.clone()).await?;
            let probes = queries.reserve_connection();
            Ok::<_, Error>([queries, probes])
        };
        Ok(&self.databases.get_or_try_init(open).await?[purpose as usize])
    }

    /// Runs `work` within the limits of time.
    pub async fn read<T: Send + 'static>(
        &self,
        purpose: Purpose,
        work: impl FnOnce(&mut DbConnection<'_>) -> Result<T, Failure> + Send + 'static,
    ) -> Result<T, Refusal> {
        let began = Arc::new(OnceLock::new());
        let clock = Arc::clone(&began);
        let work = move |connection: &mut DbConnection<'_>| {
            clock.get_or_init(Instant::now);
            work(connection)
        };
        let attempt = async { self.database(purpose).await?.read(work).await };
        let outcome = timeout(2 * MAX_QUERY_TIME, attempt).await;
        let is_slow = began.get().is_some_and(|began| began.elapsed() >= MAX_QUERY_TIME);
        let cause = match outcome {
            Ok(Ok(found)) => return Ok(found),
            _ if is_slow => {
                let message = format!(
                    "the query took over {MAX_QUERY_TIME:?}; filter on an indexed column or on `block_height`"
                );
                return Err(Refusal::new(StatusCode::GATEWAY_TIMEOUT, message));
            }
            Ok(Err(error)) => error.problem().to_owned(),
            Err(_) => "no connection came free in time".to_owned(),
        };
        if self.warnings.lock().allows() {
            tracing::warn!("the API cannot read: {cause}");
        }
        let message = "the database is not ready; try later, or see the server's log";
        Err(Refusal::new(StatusCode::SERVICE_UNAVAILABLE, message))
    }
}
