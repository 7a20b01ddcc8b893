//! The HTTP checkpoint store.

mod behaviour;

use std::future::pending;
use std::io;
use std::sync::{Arc, Mutex, MutexGuard};

use serde_json::json;

pub use self::behaviour::{StoreBehaviour, StoreFault, StoreRequest};
use super::files::zstd_bomb;
use super::{Chain, Format};
use crate::server::{self, Listener, Reply, Response, Server, header_texts, pause};
use crate::traffic::Traffic;

const WATERMARK: &str = "/_metadata/watermarks/checkpoint_blob.json";
const EPOCHS: &str = "/epochs.json";
const ZSTD_HEADER_SIZE: usize = 6;

/// A checkpoint store that serves a [`Chain`] over HTTP on loopback, until it is dropped.
///
/// It runs on a thread of its own, so it suits blocking and async tests alike.
pub struct Store {
    shared: Arc<Shared>,
    server: Server,
}

struct Shared {
    chain: Chain,
    behaviour: Mutex<StoreBehaviour>,
    traffic: Traffic<StoreRequest>,
}

impl Store {
    /// Starts a store without faults.
    pub fn start(chain: &Chain) -> Self {
        let shared = Arc::new(Shared {
            chain: chain.clone(),
            behaviour: Mutex::default(),
            traffic: Traffic::new(),
        });
        let serving = Arc::clone(&shared);
        let server = Listener::bind().serve(move |request| Arc::clone(&serving).handle(request));
        Self { shared, server }
    }

    /// Its URL, with the path prefix.
    pub fn url(&self) -> String {
        self.server.url() + &self.shared.behaviour().path_prefix
    }

    /// Changes how it behaves from now on.
    pub fn set(&self, change: impl FnOnce(&mut StoreBehaviour)) {
        change(&mut self.shared.behaviour());
    }

    /// The first 20,000 requests that it received.
    pub fn requests(&self) -> Vec<StoreRequest> {
        self.shared.traffic.tally().log.clone()
    }

    /// How many requests it received.
    pub fn request_count(&self) -> usize {
        self.shared.traffic.tally().received
    }

    /// The most requests that it was ever answering at once.
    pub fn most_in_flight(&self) -> usize {
        self.shared.traffic.tally().most_in_flight
    }
}

impl Shared {
    fn behaviour(&self) -> MutexGuard<'_, StoreBehaviour> {
        self.behaviour.lock().expect("no fault script panicked")
    }

    /// An error closes the connection.
    async fn handle(self: Arc<Self>, incoming: server::Request) -> io::Result<Response> {
        let request = self.describe(&incoming);
        let _in_flight = self.traffic.record(request.clone());
        let fault = (self.behaviour().faults)(&request);
        let latency = self.behaviour().latency;
        pause(latency).await;

        let file = match fault {
            None => self.file(&request),
            Some(StoreFault::NotFound) => None,
            Some(StoreFault::Status(status)) => {
                return Ok(Reply::new(status, format!("{request:?}")).whole());
            }
            Some(StoreFault::RetryAfter(seconds)) => {
                return Ok(Reply::new(429, "Too Many Requests")
                    .with("retry-after", seconds)
                    .whole());
            }
            Some(StoreFault::Reset) => return Err(io::ErrorKind::ConnectionReset.into()),
            Some(StoreFault::CutFile) => self.file(&request).map(cut),
            Some(StoreFault::CorruptFile) => self.file(&request).map(corrupt),
            Some(StoreFault::EmptyBody) => Some(Vec::new()),
            Some(StoreFault::Html) => {
                let page = Reply::new(200, "<html><body>Welcome</body></html>");
                return Ok(page.with("content-type", "text/html").whole());
            }
            Some(StoreFault::ZstdBomb) => Some(zstd_bomb()),
            Some(StoreFault::OtherCheckpoint(other)) => {
                self.file(&request).and(self.checkpoint_file(other))
            }
            Some(StoreFault::Drip) => match self.file(&request) {
                Some(file) => return Ok(Reply::new(200, file).dripping()),
                None => None,
            },
            Some(StoreFault::Hang) => pending().await,
            Some(StoreFault::Delay(delay)) => {
                pause(delay).await;
                self.file(&request)
            }
        };
        Ok(file.map_or_else(|| Reply::new(404, "Not Found"), |file| Reply::new(200, file)).whole())
    }

    fn describe(&self, incoming: &server::Request) -> StoreRequest {
        let path = incoming.uri().path();
        let sequence_number = path
            .strip_prefix(&self.behaviour().path_prefix)
            .and_then(|name| name.strip_prefix('/')?.strip_suffix(Format::BinpbZst.suffix()))
            .and_then(|number| number.parse().ok());
        let headers = header_texts(incoming.headers());
        let is_head = incoming.method() == hyper::Method::HEAD;
        StoreRequest { path: path.to_owned(), is_head, sequence_number, headers }
    }

    fn tip(&self) -> u64 {
        self.chain.tip().min(self.behaviour().stuck_at.unwrap_or(u64::MAX))
    }

    fn file(&self, request: &StoreRequest) -> Option<Vec<u8>> {
        if let Some(number) = request.sequence_number {
            return self.checkpoint_file(number);
        }
        let tip = self.tip();
        let behaviour = self.behaviour();
        let content = match request.path.strip_prefix(&behaviour.path_prefix)? {
            WATERMARK if behaviour.watermark => {
                json!({ "checkpoint_hi_inclusive": tip.checked_sub(behaviour.watermark_lag) })
            }
            EPOCHS => {
                let length = behaviour.epoch_length?;
                (1..=tip / length).map(|epoch| epoch * length - 1).collect()
            }
            _ => return None,
        };
        Some(content.to_string().into())
    }

    fn checkpoint_file(&self, number: u64) -> Option<Vec<u8>> {
        let oldest = self.behaviour().oldest_checkpoint;
        let is_kept = (oldest..=self.tip()).contains(&number);
        let checkpoint = self.chain.checkpoint(number).filter(|_| is_kept)?;
        Some(Format::BinpbZst.encode(&checkpoint))
    }
}

fn cut(mut file: Vec<u8>) -> Vec<u8> {
    file.truncate(file.len() / 2);
    file
}

/// The files have no checksum, so subtler damage could decode, and no client could tell.
fn corrupt(mut file: Vec<u8>) -> Vec<u8> {
    file[ZSTD_HEADER_SIZE..].fill(0xff);
    file
}
