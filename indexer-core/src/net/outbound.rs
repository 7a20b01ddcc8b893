//! What applies to every request to one node, whether it goes by HTTP, WebSocket or gRPC.

use std::sync::Arc;

use reqwest::header::HeaderMap;
use tokio::time::Instant;
use tracing::Level;

use super::body::ReplyMemory;
use super::recording::{Body, Entry, Recording, Request};
use super::{Caps, Limiter};
use crate::secrets::Secrets;

/// Clones share the limiter and the memory.
#[derive(Clone)]
pub(crate) struct Outbound {
    /// The user's `--header`s.
    pub headers: HeaderMap,
    pub limiter: Arc<Limiter>,
    pub(super) memory: ReplyMemory,
    recording: Option<Recording>,
}

impl Outbound {
    pub fn new(headers: HeaderMap, caps: Caps, recording: Option<Recording>) -> Self {
        let limiter = Arc::new(Limiter::new(caps));
        Self { headers, limiter, memory: ReplyMemory::new(), recording }
    }

    /// Returns when one request may be sent. A client calls it for each, so `--max-rps` counts all.
    ///
    /// `node` is the node's name. `describe` is called only if requests are being recorded or logged.
    pub async fn begin(
        &self,
        node: &str,
        secrets: &Secrets,
        describe: impl FnOnce() -> Request,
    ) -> Entry {
        self.limiter.wait_to_send().await;
        let mut entry = Entry::default();
        let is_logged = tracing::enabled!(Level::DEBUG);
        if !is_logged && self.recording.is_none() {
            return entry;
        }
        let request = describe();
        if is_logged {
            entry.logged = Some(Box::new(LoggedRequest::log(node, &request, secrets)));
        }
        if let Some(recording) = &self.recording {
            entry.recorded = Some(recording.add(request, secrets));
        }
        entry
    }
}

/// What the debug log has said of a request, to say again with its reply.
pub(super) struct LoggedRequest {
    node: String,
    method: String,
    target: String,
    /// Its body, if that is text. JSON-RPC has its method there.
    body: Option<String>,
    sent_at: Instant,
}

impl LoggedRequest {
    fn log(node: &str, request: &Request, secrets: &Secrets) -> Self {
        let method = request.method.clone();
        let target = secrets.hide(&request.target);
        let body = match request.sent.first() {
            Some(Body::Text(text)) => Some(secrets.hide(text)),
            Some(Body::Hex(_)) | None => None,
        };
        // The log's own `target` is the module, so the request's is called `path`.
        tracing::debug!(node, method, path = target, body, "request");
        Self { node: node.to_owned(), method, target, body, sent_at: Instant::now() }
    }

    pub fn log_reply(&self, status: u16) {
        let Self { node, method, target, body, sent_at } = self;
        tracing::debug!(node, method, path = target, body, status, elapsed = ?sent_at.elapsed(), "reply");
    }
}

#[cfg(test)]
impl Default for Outbound {
    fn default() -> Self {
        Self::new(HeaderMap::new(), Caps { in_flight: 32, per_second: None }, None)
    }
}
