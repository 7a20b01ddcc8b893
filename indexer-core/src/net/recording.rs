//! Requests and their replies, kept without secrets for `doctor`.
//!
//! Of a request, only what the client adds to the user's URL is kept, and no header. Of a reply, only
//! the headers that a client reads are kept, and every secret is hidden in its text.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use reqwest::header::HeaderMap;
use serde::Serialize;

use super::outbound::LoggedRequest;
use crate::secrets::Secrets;

/// How the names of the headers begin that are kept for every chain.
const KEPT_HEADERS: [&str; 5] =
    ["content-encoding", "content-length", "content-type", "retry-after", "x-ratelimit-"];

/// Exchanges in the order in which they began. Clones add to the same list.
#[derive(Clone, Default)]
pub(crate) struct Recording {
    exchanges: Arc<Mutex<Vec<Exchange>>>,
    /// How the names of the chain's own headers begin.
    pub(super) chain_headers: Option<&'static str>,
}

/// A request, and all that came back for it.
#[derive(Clone, Serialize)]
pub(crate) struct Exchange {
    #[serde(flatten)]
    pub request: Request,
    /// The HTTP status, or for gRPC its own code. It is absent if no reply came.
    pub status: Option<u16>,
    pub headers: BTreeMap<String, String>,
    /// The body of the reply, or each message of a stream.
    pub replies: Vec<Body>,
}

#[derive(Clone, Serialize)]
pub(crate) struct Request {
    /// An HTTP method, `WEBSOCKET` or `GRPC`.
    pub method: String,
    /// The path and query below the user's URL, or the name of a gRPC method.
    pub target: String,
    /// Its body, or each message that opens a WebSocket.
    pub sent: Vec<Body>,
}

#[derive(Clone, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Body {
    Text(String),
    Hex(String),
}

impl Body {
    pub fn binary(bytes: &[u8]) -> Self {
        Self::Hex(hex::encode(bytes))
    }
}

impl Recording {
    pub fn exchanges(&self) -> Vec<Exchange> {
        self.exchanges.lock().clone()
    }

    pub(super) fn add(&self, request: Request, secrets: &Secrets) -> Recorded {
        let mut exchanges = self.exchanges.lock();
        let position = exchanges.len();
        exchanges.push(Exchange {
            request,
            status: None,
            headers: BTreeMap::new(),
            replies: Vec::new(),
        });
        Recorded { recording: self.clone(), position, secrets: secrets.clone() }
    }
}

/// Where a client notes the reply to one request. It does nothing unless that is recorded or logged.
#[derive(Default)]
pub(crate) struct RequestRecord {
    pub(super) recorded: Option<Recorded>,
    pub(super) logged: Option<Box<LoggedRequest>>,
}

/// One exchange of a [`Recording`].
pub(super) struct Recorded {
    recording: Recording,
    position: usize,
    secrets: Secrets,
}

impl RequestRecord {
    pub fn set_status(&self, status: u16, headers: &HeaderMap) {
        if let Some(logged) = &self.logged {
            logged.log_reply(status);
        }
        let chain_headers =
            self.recorded.as_ref().and_then(|recorded| recorded.recording.chain_headers);
        self.update(|exchange, secrets| {
            exchange.status = Some(status);
            for (name, value) in headers {
                let mut prefixes = KEPT_HEADERS.iter().chain(&chain_headers);
                let is_kept = prefixes.any(|kept| name.as_str().starts_with(kept));
                if is_kept && let Ok(value) = value.to_str() {
                    exchange.headers.insert(name.to_string(), secrets.hide(value));
                }
            }
        });
    }

    /// Adds a reply that should be text. Bytes that are not are replaced, so no secret hides among them.
    pub fn add_text(&self, bytes: &[u8]) {
        self.update(|exchange, secrets| {
            exchange.replies.push(Body::Text(secrets.hide(&String::from_utf8_lossy(bytes))));
        });
    }

    /// Adds chain data in a binary format. `encode` is called only if it is recorded.
    pub fn add_binary<B: AsRef<[u8]>>(&self, encode: impl FnOnce() -> B) {
        self.update(|exchange, _| exchange.replies.push(Body::binary(encode().as_ref())));
    }

    fn update(&self, change: impl FnOnce(&mut Exchange, &Secrets)) {
        if let Some(Recorded { recording, position, secrets }) = &self.recorded {
            change(&mut recording.exchanges.lock()[*position], secrets);
        }
    }
}
