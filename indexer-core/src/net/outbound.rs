//! What applies to every request to one node, whether it goes by HTTP, WebSocket or gRPC.

use std::sync::Arc;

use reqwest::header::HeaderMap;

use super::body::ReplyMemory;
use super::recording::{Entry, Recording, Request};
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
    /// `describe` is called only if requests are being recorded.
    pub async fn begin(&self, secrets: &Secrets, describe: impl FnOnce() -> Request) -> Entry {
        self.limiter.wait_to_send().await;
        match &self.recording {
            Some(recording) => recording.add(describe(), secrets),
            None => Entry::NOT_RECORDED,
        }
    }
}

#[cfg(test)]
impl Default for Outbound {
    fn default() -> Self {
        Self::new(HeaderMap::new(), Caps { in_flight: 32, per_second: None }, None)
    }
}
