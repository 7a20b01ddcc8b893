//! The node: what it does to a request before and after its route.

use std::io;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use http_body_util::BodyExt;
use hyper::body::Bytes;
use percent_encoding::percent_decode_str;

use super::routes::{self, View};
use super::{Behaviour, Chain, Fault, Request, stream};
use crate::server::{self, Listener, Reply, Response, Server, header_texts, pause};
use crate::traffic::Traffic;

/// A node that serves a [`Chain`] over HTTP and WebSocket on loopback, until it is dropped.
///
/// It runs on a thread of its own, so it suits blocking and async tests alike.
pub struct Node {
    shared: Arc<Shared>,
    server: Server,
}

pub(super) struct Shared {
    pub port: u16,
    traffic: Traffic<Request>,
    state: Mutex<State>,
}

pub(super) struct State {
    pub chain: Chain,
    pub behaviour: Behaviour,
    pub subscribers: usize,
}

impl Node {
    /// Starts a node without faults.
    pub fn start(chain: &Chain) -> Self {
        Self::serving(chain, Listener::bind())
    }

    /// Like [`start`](Self::start), on a port of your choice.
    ///
    /// # Errors
    ///
    /// If that port cannot be had.
    pub fn start_on(chain: &Chain, port: u16) -> io::Result<Self> {
        Ok(Self::serving(chain, Listener::bind_to(port)?))
    }

    fn serving(chain: &Chain, listener: Listener) -> Self {
        let shared = Arc::new(Shared {
            port: listener.address().port(),
            traffic: Traffic::new(),
            state: Mutex::new(State {
                chain: chain.clone(),
                behaviour: Behaviour::default(),
                subscribers: 0,
            }),
        });
        let serving = Arc::clone(&shared);
        let server = listener.serve(move |request| Arc::clone(&serving).handle(request));
        Self { shared, server }
    }

    /// Its URL, for `--rpc-url`.
    pub fn url(&self) -> String {
        self.server.url() + &self.shared.state().behaviour.path_prefix
    }

    /// Makes every reply take this long from now on.
    pub fn set_latency(&self, latency: Duration) {
        self.shared.state().behaviour.latency = latency;
    }
}

#[cfg(feature = "internals")]
impl Node {
    /// Changes how it behaves from now on.
    pub fn set(&self, change: impl FnOnce(&mut Behaviour)) {
        change(&mut self.shared.state().behaviour);
    }

    /// Serves `chain` from now on, as after a reset, and closes its streams.
    pub fn replace_chain(&self, chain: &Chain) {
        self.shared.state().chain = chain.clone();
    }

    /// The first 20,000 requests that it received.
    pub fn requests(&self) -> Vec<Request> {
        self.shared.traffic.tally().log.clone()
    }

    /// How many requests it received.
    pub fn request_count(&self) -> usize {
        self.shared.traffic.tally().received
    }

    /// How many requests were over its rate limit.
    pub fn rejected_count(&self) -> usize {
        self.shared.traffic.tally().rejected
    }

    /// How many bytes the bodies of its replies have had.
    pub fn sent_bytes(&self) -> usize {
        self.shared.traffic.tally().sent_bytes
    }

    /// The most requests that it was ever answering at once.
    pub fn most_in_flight(&self) -> usize {
        self.shared.traffic.tally().most_in_flight
    }

    /// How many connections are subscribed to new blocks.
    pub fn subscribers(&self) -> usize {
        self.shared.state().subscribers
    }
}

debug_by!(Node, url);

impl Shared {
    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().expect("no fault script panicked")
    }

    /// An error closes the connection.
    async fn handle(self: Arc<Self>, mut incoming: server::Request) -> io::Result<Response> {
        let body = incoming.body_mut().collect().await.map_err(io::Error::other)?.to_bytes();
        let request = describe(&incoming, &body);
        // Under one lock, so that a test which has seen a request cannot still change its fault.
        let (_in_flight, fault, mut latency) = {
            let behaviour = &mut self.state().behaviour;
            (
                self.traffic.record(request.clone()),
                self.fault(behaviour, &request),
                behaviour.latency,
            )
        };
        if let Some(Fault::Delay(delay)) = fault {
            latency += delay;
        }
        pause(latency).await;

        let mut view = View::of(&self);
        match fault {
            Some(Fault::PrunedBelow(oldest)) => view.oldest = oldest,
            Some(Fault::TipAhead(blocks)) => view.named_tip += blocks,
            Some(Fault::TipAt(height)) => view.named_tip = height,
            Some(Fault::WrongHash) => view.chain.resets += 1_000,
            _ => {}
        }
        let answer = || routes::answer(&view.chain, &view, &request);
        let reply = match fault {
            None
            | Some(
                Fault::Delay(_)
                | Fault::PrunedBelow(_)
                | Fault::TipAhead(_)
                | Fault::TipAt(_)
                | Fault::WrongHash,
            ) => {
                let encodings = request.headers.get("accept-encoding").filter(|_| view.compresses);
                match request.is_for_stream() && view.streams {
                    true => stream::accept(Arc::clone(&self), incoming),
                    false => answer().compressed_for(encodings.map(String::as_str)),
                }
            }
            Some(Fault::StorageFailure) => view.storage_failure(),
            Some(Fault::NotYetAvailable) => routes::not_yet_available(),
            Some(Fault::Status(status)) => {
                routes::error(status, &format!("{} {:?}", request.path, request.headers))
            }
            Some(Fault::RetryAfter(seconds)) => {
                routes::error(429, "Too Many Requests").with("retry-after", seconds)
            }
            Some(Fault::EmptyBody) => Reply { body: Bytes::new(), ..answer() },
            Some(Fault::NoCursor) => {
                let mut reply = answer();
                reply.headers.retain(|(name, _)| *name != "x-supra-cursor");
                reply
            }
            Some(Fault::Html) => Reply::json("<html><body>Welcome</body></html>"),
            Some(Fault::Reset) => return Err(io::ErrorKind::ConnectionReset.into()),
            Some(Fault::Hang) => std::future::pending().await,
            Some(Fault::CutBody) => return Ok(answer().cut()),
            Some(Fault::Drip) => return Ok(answer().dripping()),
            Some(Fault::EndlessBody) => return Ok(answer().endless()),
        };
        self.traffic.tally().sent_bytes += reply.body.len();
        Ok(reply.whole())
    }

    fn fault(&self, behaviour: &mut Behaviour, request: &Request) -> Option<Fault> {
        let is_over = |limit| match behaviour.has_sliding_window {
            true => self.traffic.rejects_by_window(limit),
            false => self.traffic.rejects(limit),
        };
        if behaviour.rate_limit.is_some_and(is_over) {
            Some(Fault::RetryAfter(1))
        } else {
            (behaviour.faults)(request)
        }
    }
}

fn describe(incoming: &server::Request, body: &[u8]) -> Request {
    Request {
        path: percent_decode_str(incoming.uri().path()).decode_utf8_lossy().into_owned(),
        query: url::form_urlencoded::parse(incoming.uri().query().unwrap_or_default().as_bytes())
            .into_owned()
            .collect(),
        headers: header_texts(incoming.headers()),
        body: serde_json::from_slice(body).unwrap_or_default(),
    }
}
