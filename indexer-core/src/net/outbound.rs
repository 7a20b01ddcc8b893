//! What applies to every request to one node, whether it goes by HTTP, WebSocket or gRPC.

use std::fmt;
use std::sync::Arc;

use reqwest::header::HeaderMap;
use tokio::time::Instant;
use tracing::Level;

use super::body::ReplyMemory;
use super::recording::{Body, Recording, Request, RequestRecord};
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

    /// Has a recording also keep the headers of replies whose names begin with `prefix`.
    pub fn recording_headers(mut self, prefix: &'static str) -> Self {
        if let Some(recording) = &mut self.recording {
            recording.chain_headers = Some(prefix);
        }
        self
    }

    /// Returns when one request may be sent. A client calls it for each, so `--max-rps` counts all.
    ///
    /// `node` is the node's name. `describe` is called only if requests are being recorded or logged.
    pub async fn begin(
        &self,
        node: &str,
        secrets: &Secrets,
        describe: impl FnOnce() -> Request,
    ) -> RequestRecord {
        self.limiter.wait_to_send().await;
        let mut entry = RequestRecord::default();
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
    /// The request's target. A log line has a `target` of its own.
    path: String,
    /// Its body, if that is text. JSON-RPC has its method there.
    body: Option<String>,
    sent_at: Instant,
}

impl LoggedRequest {
    fn log(node: &str, request: &Request, secrets: &Secrets) -> Self {
        let body = match request.sent.first() {
            Some(Body::Text(text)) => Some(secrets.hide(text)),
            Some(Body::Hex(_)) | None => None,
        };
        let logged = Self {
            node: node.to_owned(),
            method: request.method.clone(),
            path: secrets.hide(&request.target),
            body,
            sent_at: Instant::now(),
        };
        tracing::debug!(
            node,
            method = logged.method,
            path = logged.path,
            "{node}: sending {logged}"
        );
        logged
    }

    pub fn log_reply(&self, status: u16) {
        let Self { node, method, path, .. } = self;
        let elapsed_ms = self.sent_at.elapsed().as_millis() as u64;
        tracing::debug!(
            node,
            method,
            path,
            status,
            elapsed_ms,
            "{node}: status {status} after {elapsed_ms} ms for {self}"
        );
    }
}

impl fmt::Display for LoggedRequest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.method, self.path)?;
        match &self.body {
            Some(body) => write!(f, " {body}"),
            None => Ok(()),
        }
    }
}

#[cfg(test)]
impl Default for Outbound {
    fn default() -> Self {
        Self::new(HeaderMap::new(), Caps { in_flight: 32, per_second: None }, None)
    }
}

#[cfg(test)]
mod tests {
    use std::io;

    use parking_lot::Mutex;

    use super::*;

    #[derive(Clone, Default)]
    struct Log(Arc<Mutex<Vec<u8>>>);

    impl io::Write for Log {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            self.0.lock().write(bytes)
        }

        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }

    /// What is logged at `level` of a request that repeats a secret, and of its reply.
    async fn log_at(level: Level) -> String {
        let log = Log::default();
        let writer = log.clone();
        let lines = tracing_subscriber::fmt().with_max_level(level).with_ansi(false);
        let _installed =
            tracing::subscriber::set_default(lines.with_writer(move || writer.clone()).finish());
        let mut secrets = Secrets::default();
        secrets.add("hunter2");
        let describe = || Request {
            method: "POST".to_owned(),
            target: "/blocks/hunter2".to_owned(),
            sent: vec![Body::Text("key hunter2".to_owned())],
        };
        let entry = Outbound::default().begin("http://node", &secrets, describe).await;
        entry.set_status(200, &HeaderMap::new());
        String::from_utf8(log.0.lock().clone()).unwrap()
    }

    #[tokio::test(start_paused = true)]
    async fn a_request_and_its_reply_are_logged_at_debug_level_without_secrets() {
        assert_eq!(log_at(Level::INFO).await, "");
        let log = log_at(Level::DEBUG).await;
        assert!(log.contains("http://node: sending POST /blocks/*** key ***"), "{log}");
        assert!(log.contains("http://node: status 200 after 0 ms for POST /blocks/***"), "{log}");
        assert!(!log.contains("hunter2"), "{log}");
    }
}
