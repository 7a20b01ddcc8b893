//! `--listen`: the API on a socket of its own.

use std::io::{self, ErrorKind};
use std::net::SocketAddr;

use axum::serve::ListenerExt;
use supra_indexer_model::names::excerpt;
use tokio::net::TcpListener;
use tokio::task::JoinSet;

use super::Api;
use crate::Error;

impl Api {
    /// Serves at `address` until the run ends and the result is dropped.
    pub async fn listen(self, address: &str) -> Result<JoinSet<io::Result<()>>, Error> {
        let mut has_ended = self.board.has_ended();
        let ended = async move { drop(has_ended.wait_for(|has| *has).await) };
        let router = self.into_router()?;
        let (address, socket) = bind(address).await.map_err(|error| {
            let kind =
                if error.kind() == ErrorKind::InvalidInput { Error::usage } else { Error::new };
            kind(
                format!("cannot listen on `{}`: {error}", excerpt(address)),
                "pass `--listen` a free port for loopback, or `0.0.0.0:PORT` for all interfaces",
            )
        })?;
        tracing::info!("serving the API and the dashboard at http://{address}");
        let socket = socket.tap_io(|stream| drop(stream.set_nodelay(true)));
        // Open connections are tasks of their own, which only this signal ends.
        let server = axum::serve(socket, router).with_graceful_shutdown(ended);
        Ok(JoinSet::from_iter([server.into_future()]))
    }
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
