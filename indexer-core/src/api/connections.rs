//! The limit on open connections. At the limit, the one that has been idle longest is closed.
//!
//! A connection is busy while a request on it waits for the database or is a stream. Only some may
//! be busy, so there is always one to close, and a probe always gets in.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::Request;
use axum::http::Extensions;
use axum::middleware::Next;
use http_body_util::BodyExt;
use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::task::JoinHandle;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::reply::{Refusal, Reply};
use crate::retry::Throttle;

pub(super) struct Connections {
    limit: usize,
    open: Vec<(JoinHandle<()>, Arc<Usage>)>,
    busy_permits: Arc<Semaphore>,
    warnings: Throttle,
}

/// How one connection is used. The server puts it in the extensions of each request.
pub(super) struct Usage {
    /// It is `None` while the connection is busy.
    idle_since: Mutex<Option<Instant>>,
    busy_permits: Arc<Semaphore>,
    /// Tells a WebSocket to close, which has outlived the task of its connection.
    is_closed: CancellationToken,
}

/// The connection of a request. It counts as open while this is kept.
///
/// Under `Indexer::router` the connections belong to another server, and this does nothing.
pub(super) struct Connection(Option<Arc<Usage>>);

/// Keeps a connection busy until it is dropped.
pub(super) struct Busy {
    usage: Arc<Usage>,
    _permit: OwnedSemaphorePermit,
}

impl Connections {
    pub fn new(limit: usize) -> Self {
        let busy_permits = Arc::new(Semaphore::new(limit * 3 / 4));
        Self { limit, open: Vec::new(), busy_permits, warnings: Throttle::default() }
    }

    /// Runs what `serve` returns as a task of its own, once there is room for its connection.
    pub async fn add<F>(&mut self, serve: impl FnOnce(Arc<Usage>) -> F)
    where
        F: Future<Output = ()> + Send + 'static,
    {
        self.open.retain(|(task, usage)| !task.is_finished() || Arc::strong_count(usage) > 1);
        if self.open.len() >= self.limit {
            self.close_longest_idle().await;
        }
        let usage = Arc::new(Usage {
            idle_since: Mutex::new(Some(Instant::now())),
            busy_permits: Arc::clone(&self.busy_permits),
            is_closed: CancellationToken::new(),
        });
        let task = tokio::spawn(serve(Arc::clone(&usage)));
        self.open.push((task, usage));
    }

    async fn close_longest_idle(&mut self) {
        let times = self.open.iter().map(|(_, usage)| *usage.idle_since.lock());
        let idle = times.enumerate().filter_map(|(position, since)| Some((since?, position)));
        let Some((_, position)) = idle.min() else { return };
        let (task, usage) = self.open.swap_remove(position);
        usage.is_closed.cancel();
        task.abort();
        // Its descriptor is free only once the task has ended.
        let _ = task.await;
        if self.warnings.allows() {
            tracing::warn!(
                "the API is at its limit of {} connections, and closes idle ones",
                self.limit
            );
        }
    }
}

impl Usage {
    pub fn restart_idle_time(&self) {
        *self.idle_since.lock() = Some(Instant::now());
    }
}

impl Connection {
    pub fn of(request: &Extensions) -> Self {
        Self(request.get().cloned())
    }

    pub fn become_busy(&self) -> Result<Option<Busy>, Refusal> {
        let Some(usage) = &self.0 else { return Ok(None) };
        let permit = Arc::clone(&usage.busy_permits).try_acquire_owned();
        let permit = permit.map_err(|_| Refusal::overload("too many requests are open"))?;
        *usage.idle_since.lock() = None;
        Ok(Some(Busy { usage: Arc::clone(usage), _permit: permit }))
    }

    /// Waits until it has to make room for another.
    pub async fn closed(&self) {
        match &self.0 {
            Some(usage) => usage.is_closed.cancelled().await,
            None => std::future::pending().await,
        }
    }
}

impl Drop for Busy {
    fn drop(&mut self) {
        self.usage.restart_idle_time();
    }
}

/// Keeps the request's connection busy until the end of the reply, or refuses the request.
pub(super) async fn keep_busy(request: Request, next: Next) -> Reply {
    let busy = Connection::of(request.extensions()).become_busy()?;
    // The body owns this closure, and so drops `busy` when it ends.
    let hold = move |error: axum::Error| {
        let _busy = &busy;
        error
    };
    Ok(next.run(request).await.map(|body| Body::new(body.map_err(hold))))
}
