//! `--listen`: the API on a socket of its own.

use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::serve::Listener;
use hyper::Request;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use supra_indexer_model::names::excerpt;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio_io_timeout::TimeoutStream;
use tokio_util::sync::CancellationToken;

use super::connections::{Connections, Usage};
use super::{Api, OwnRoutes, descriptors};
use crate::Error;

/// The time for the whole head of a request, from the start of the connection or the last reply.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(10);
/// How long a client may take none of a reply that waits for it.
const WRITE_TIMEOUT: Duration = Duration::from_secs(20);
/// The size of each connection's two buffers, and so the most that the head of a request may have.
const BUFFER_BYTES: usize = 64 << 10;

impl Api {
    /// Serves at `address` until the run ends and the result is dropped.
    pub async fn listen(
        self,
        address: &str,
        own_routes: &[OwnRoutes],
    ) -> Result<JoinSet<()>, Error> {
        let run_ended = self.run_progress.ended.clone();
        let limit =
            descriptors::max_connections(&self.pipeline_settings.nodes, self.settings.max_streams);
        let router = self.into_router(own_routes)?;
        let (address, listener) = bind(address).await.map_err(|error| {
            let kind =
                if error.kind() == ErrorKind::InvalidInput { Error::usage } else { Error::setup };
            kind(
                format!("cannot listen on `{}`: {error}", excerpt(address)),
                "pass `--listen` a free port for loopback, or `0.0.0.0:PORT` for all interfaces",
            )
        })?;
        tracing::info!("serving the API and the dashboard at http://{address}");
        Ok(JoinSet::from_iter([accept_all(listener, limit, router, run_ended)]))
    }
}

async fn accept_all(
    mut listener: TcpListener,
    limit: usize,
    router: Router,
    run_ended: CancellationToken,
) {
    let mut connections = Connections::new(limit);
    loop {
        // Unlike the listener's own method, axum's waits out any error.
        let (socket, _) = Listener::accept(&mut listener).await;
        connections.add(|usage| serve(socket, usage, router.clone(), run_ended.clone())).await;
    }
}

/// Answers the requests of one connection. Once the run has ended, it only finishes its reply.
async fn serve(socket: TcpStream, usage: Arc<Usage>, router: Router, run_ended: CancellationToken) {
    // If this fails, replies are only a little slower.
    let _ = socket.set_nodelay(true);
    let mut socket = TimeoutStream::new(socket);
    socket.set_write_timeout(Some(WRITE_TIMEOUT));
    let router = TowerToHyperService::new(router);
    let service = service_fn(move |mut request: Request<Incoming>| {
        usage.restart_idle_time();
        request.extensions_mut().insert(Arc::clone(&usage));
        router.call(request)
    });
    let connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(REQUEST_TIMEOUT)
        .max_buf_size(BUFFER_BYTES)
        .serve_connection(TokioIo::new(Box::pin(socket)), service)
        .with_upgrades();
    let mut connection = pin!(connection);
    // A connection fails only through its client, which is nothing to log.
    tokio::select! {
        _ = connection.as_mut() => return,
        () = run_ended.cancelled() => {}
    }
    connection.as_mut().graceful_shutdown();
    let _ = connection.await;
}

async fn bind(given: &str) -> io::Result<(SocketAddr, TcpListener)> {
    let given = given.to_ascii_lowercase();
    let refuse = |reason| Err(io::Error::new(ErrorKind::InvalidInput, reason));
    let socket = match given.trim_start_matches("http://").trim_end_matches('/') {
        url if url.contains("://") => refuse("the API speaks only plain HTTP"),
        // Some tools mean loopback by this, and others all interfaces.
        hostless if hostless.starts_with(':') => refuse("it names no host"),
        port if port.parse::<u16>().is_ok() => TcpListener::bind(format!("127.0.0.1:{port}")).await,
        address => TcpListener::bind(address).await,
    }?;
    Ok((socket.local_addr()?, socket))
}
