//! `logsSubscribe`, as news that a poll is worth making now. Nothing depends on it.

use std::time::Duration;

use serde_json::json;
use tokio::time::{Instant, timeout};

use crate::net::Backoff;
use crate::net::http::Http;
use crate::net::websocket::WebSocket;

/// A quiet program and a dead socket look alike, so the socket is renewed after this long.
const SILENCE: Duration = Duration::from_secs(120);
const OPEN_TIMEOUT: Duration = Duration::from_secs(5);
const LONGEST_RETRY: Duration = Duration::from_secs(60);

/// Calls `wake` for each transaction of `programs` that the node reports.
pub(super) async fn run(http: &Http, programs: impl Iterator<Item = &String>, wake: impl Fn()) {
    // A subscription takes one address.
    let subscribe = |(id, program): (usize, &String)| {
        let params = json!([{ "mentions": [program] }, { "commitment": "finalized" }]);
        json!({ "jsonrpc": "2.0", "id": id, "method": "logsSubscribe", "params": params })
            .to_string()
    };
    let subscriptions: Vec<_> = programs.enumerate().map(subscribe).collect();
    let (mut backoff, mut has_told) = (Backoff::up_to(LONGEST_RETRY), false);
    loop {
        let began = Instant::now();
        match timeout(OPEN_TIMEOUT, WebSocket::open(http, &subscriptions)).await {
            Ok(Ok(mut socket)) => {
                while let Ok(Ok(_)) = timeout(SILENCE, socket.receive()).await {
                    wake();
                }
            }
            _ if std::mem::replace(&mut has_told, true) => {}
            _ => tracing::info!(
                "{} has no WebSocket for now, so new transactions wait for the next poll",
                http.name()
            ),
        }
        if began.elapsed() > LONGEST_RETRY {
            backoff = Backoff::up_to(LONGEST_RETRY);
        }
        backoff.wait().await;
    }
}
