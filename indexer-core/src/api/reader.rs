//! The API's reads. They have few connections and a time limit, and clients never see a database's error.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use axum::http::StatusCode;
use parking_lot::Mutex;
use tokio::sync::{OnceCell, OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, timeout};

use super::MAX_QUERY_TIME;
use super::reply::Refusal;
use crate::db::{Database, Failure, Location};
use crate::retry::Throttle;
use crate::{DbConnection, Error, StoreError};

/// How long a query may wait behind others.
const MAX_WAIT: Duration = Duration::from_secs(5);
/// How long the database may take to connect and answer, if its own limits do not end the wait.
const MAX_ANSWER_TIME: Duration = Duration::from_secs(10);
const NO_ANSWER: &str = "the database did not answer in time";

pub(super) struct Reader {
    location: Location,
    schema: Option<String>,
    /// The first request that finds the database there opens it.
    opened: OnceCell<Opened>,
    /// Whether the last read got no connection. Queries then queue up through no fault of clients.
    is_database_down: AtomicBool,
    failure_warnings: Mutex<Throttle>,
    overload_warnings: Mutex<Throttle>,
}

struct Opened {
    queries: Database,
    probes: Database,
    /// One for each connection of `queries`. Waiting here is overload, and waiting later is not.
    permits: Arc<Semaphore>,
    /// One fewer than `permits`, if there are several. A search needs one of each.
    search_permits: Arc<Semaphore>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    /// It has a connection of its own, so that slow queries do not pass for an outage.
    Probe,
    /// A query that reads about as many rows as it returns.
    Lookup,
    /// A query that may read much of a table. Searches leave one connection to look-ups.
    Search,
    /// Several queries that see the database at one moment. It is a search unless each is a look-up.
    Snapshot { is_lookup: bool },
    /// A transaction of one of the program's own routes. It takes a connection as a search does.
    Write,
}

impl Purpose {
    pub fn of(is_lookup: bool) -> Self {
        if is_lookup { Self::Lookup } else { Self::Search }
    }

    pub fn is_search(self) -> bool {
        matches!(self, Self::Search | Self::Write | Self::Snapshot { is_lookup: false })
    }
}

impl Reader {
    pub fn new(location: Location, schema: Option<String>) -> Self {
        Self {
            location,
            schema,
            opened: OnceCell::new(),
            is_database_down: AtomicBool::new(false),
            failure_warnings: Mutex::default(),
            overload_warnings: Mutex::default(),
        }
    }

    pub async fn probe_database(&self) -> Result<&Database, Error> {
        Ok(&self.open().await?.probes)
    }

    /// Runs `work` once it has its permits. Both the wait and the query have a time limit.
    pub async fn read<T: Send + 'static>(
        &self,
        purpose: Purpose,
        work: impl FnOnce(&mut DbConnection<'_>) -> Result<T, Failure> + Send + 'static,
    ) -> Result<T, Refusal> {
        let opened = match timeout(MAX_ANSWER_TIME, self.open()).await {
            Ok(Ok(opened)) => opened,
            Ok(Err(error)) => return Err(self.not_ready(error.problem())),
            Err(_) => return Err(self.not_ready(NO_ANSWER)),
        };
        let Ok(permits) = timeout(MAX_WAIT, opened.take_permits(purpose)).await else {
            return Err(self.waited_too_long());
        };
        let began = Arc::new(OnceLock::new());
        let clock = Arc::clone(&began);
        let work = move |connection: &mut DbConnection<'_>| {
            // The work keeps the permits, since it goes on when its client leaves.
            let _permits = permits;
            let began = *clock.get_or_init(Instant::now);
            let outcome = work(connection)?;
            // A write must not commit once its client may have been told that it has failed.
            if purpose == Purpose::Write && began.elapsed() >= MAX_QUERY_TIME {
                return Err(StoreError::new("the transaction took too long").into());
            }
            Ok(outcome)
        };
        let outcome = timeout(MAX_ANSWER_TIME, opened.run(purpose, work)).await;
        self.is_database_down.store(began.get().is_none(), Ordering::Relaxed);
        let is_slow = began.get().is_some_and(|began| began.elapsed() >= MAX_QUERY_TIME);
        match outcome {
            Ok(Ok(found)) => Ok(found),
            _ if is_slow => {
                let message = format!(
                    "the query took over {MAX_QUERY_TIME:?}; filter on an indexed column or on `block_height`"
                );
                Err(Refusal::new(StatusCode::GATEWAY_TIMEOUT, message))
            }
            Ok(Err(error)) => Err(self.not_ready(error.problem())),
            Err(_) => Err(self.not_ready(NO_ANSWER)),
        }
    }

    async fn open(&self) -> Result<&Opened, Error> {
        let open = async || {
            let mut queries =
                Database::open_to_read(self.location.clone(), self.schema.clone()).await?;
            let probes = queries.reserve_connection();
            let permits = Arc::new(Semaphore::new(queries.max_transactions()));
            let search_permits = Arc::new(Semaphore::new((queries.max_transactions() - 1).max(1)));
            Ok(Opened {
                queries: queries.for_clients(MAX_QUERY_TIME),
                probes,
                permits,
                search_permits,
            })
        };
        self.opened.get_or_try_init(open).await
    }

    fn waited_too_long(&self) -> Refusal {
        if self.is_database_down.load(Ordering::Relaxed) {
            return self.not_ready(NO_ANSWER);
        }
        let cause = format!("a query waited {MAX_WAIT:?} behind others");
        if self.overload_warnings.lock().allows() {
            tracing::warn!("the API is overloaded: {cause}");
        }
        Refusal::overload(&cause)
    }

    fn not_ready(&self, cause: &str) -> Refusal {
        if self.failure_warnings.lock().allows() {
            tracing::warn!("the API cannot read: {cause}");
        }
        let message = "the database is not ready; try later, or see the server's log";
        Refusal::new(StatusCode::SERVICE_UNAVAILABLE, message)
    }
}

impl Opened {
    async fn run<T: Send + 'static>(
        &self,
        purpose: Purpose,
        work: impl FnOnce(&mut DbConnection<'_>) -> Result<T, Failure> + Send + 'static,
    ) -> Result<T, Error> {
        match purpose {
            Purpose::Probe => self.probes.read(work).await,
            Purpose::Lookup | Purpose::Search => self.queries.read(work).await,
            Purpose::Snapshot { .. } => self.queries.with_one_snapshot().read(work).await,
            Purpose::Write => self
                .queries
                .transaction(work)
                .await
                .map_err(|failure| self.queries.explain(failure)),
        }
    }

    async fn take_permits(&self, purpose: Purpose) -> Vec<OwnedSemaphorePermit> {
        let needed = match purpose {
            Purpose::Probe => vec![],
            _ if purpose.is_search() => vec![&self.search_permits, &self.permits],
            _ => vec![&self.permits],
        };
        let mut taken = Vec::new();
        for permits in needed {
            let permit = Arc::clone(permits).acquire_owned().await;
            taken.push(permit.expect("the semaphores are never closed"));
        }
        taken
    }
}
