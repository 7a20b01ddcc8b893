//! The node: what it does to a request before and after its method.

use std::collections::BTreeMap;
use std::io;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use http_body_util::BodyExt;
use hyper::Method;

use super::quota::{Quotas, Standing};
use super::rpc::{Call, Error};
use super::{Behaviour, Chain, Fault, Request, methods, stream};
use crate::server::{self, Listener, Reply, Response, Server, pause};
use crate::traffic::Traffic;

/// Past this many, requests are counted but not kept, so that a benchmark's node stays small.
const MAX_LOGGED: usize = 200_000;

/// A node that serves a [`Chain`] over HTTP and WebSocket on loopback, until it is dropped.
///
/// It has `getGenesisHash`, `getSlot`, `getFirstAvailableBlock`, `getSignaturesForAddress`,
/// `getTransaction`, `getBlock`, `getBlocks`, `getMultipleAccounts` and `logsSubscribe`, and it takes batches.
///
/// It runs on a thread of its own, so it suits blocking and async tests alike.
pub struct Node {
    shared: Arc<Shared>,
    server: Server,
    _next_port: Server,
}

/// Which of a node's two ports a request came to.
#[derive(Clone, Copy, PartialEq)]
enum Port {
    Own,
    Next,
}

pub(super) struct Shared {
    pub chain: Chain,
    /// The log is in `state`, because calls over a WebSocket belong in it too.
    traffic: Traffic<()>,
    state: Mutex<State>,
}

#[derive(Default)]
pub(super) struct State {
    pub behaviour: Behaviour,
    pub subscribers: usize,
    pub notifications: usize,
    quotas: Quotas,
    /// Methods and parameters. As text they take a fraction of the memory.
    log: Vec<(String, String)>,
    counts: BTreeMap<String, usize>,
}

impl Node {
    /// Starts a node without faults.
    pub fn start(chain: &Chain) -> Self {
        let (chain, traffic) = (chain.clone(), Traffic::new());
        let shared = Arc::new(Shared { chain, traffic, state: Mutex::default() });
        let serve = |listener: Listener, port| {
            let shared = Arc::clone(&shared);
            listener.serve(move |request| Arc::clone(&shared).handle(port, request))
        };
        let [own, next] = Listener::bind_pair();
        Self { server: serve(own, Port::Own), _next_port: serve(next, Port::Next), shared }
    }

    /// Its URL, for `--rpc-url`. The WebSocket is at the same port and path.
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
        // Wakes the WebSockets, which the change may concern.
        self.shared.chain.tip.send_modify(|_| {});
    }

    /// The first 200,000 requests that it received, those over a WebSocket included.
    pub fn requests(&self) -> Vec<Request> {
        let restore = |(method, params): &(String, String)| Request {
            method: method.clone(),
            params: serde_json::from_str(params).expect("the log holds JSON"),
        };
        self.shared.state().log.iter().map(restore).collect()
    }

    /// How many requests it received.
    pub fn request_count(&self) -> usize {
        self.shared.state().counts.values().sum()
    }

    /// How many requests it received for `method`.
    pub fn count_of(&self, method: &str) -> usize {
        self.shared.state().counts.get(method).copied().unwrap_or(0)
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

    /// How many notifications of logs it has sent.
    pub fn notification_count(&self) -> usize {
        self.shared.state().notifications
    }

    /// How many subscriptions to logs are open. One connection can hold several.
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
    async fn handle(
        self: Arc<Self>,
        port: Port,
        mut http: server::Request,
    ) -> io::Result<Response> {
        let _in_flight = self.traffic.begin();
        let call = if http.headers().contains_key("upgrade") {
            Call::open_stream()
        } else {
            Call::parse(&http.body_mut().collect().await.map_err(io::Error::other)?.to_bytes())
        };
        let (fault, latency) = self.admit(&call.request);
        let standing = self.count_against_quota(&call.request);
        pause(latency).await;

        let accepted = server::header_texts(http.headers()).remove("accept-encoding");
        let mut reply = match fault {
            _ if standing.as_ref().is_some_and(|standing| standing.is_over) => {
                self.traffic.tally().rejected += 1;
                Reply::new(429, "Too Many Requests")
            }
            Some(Fault::Status(status)) => {
                Reply::new(status, format!("{} {:?}", http.uri(), http.headers()))
            }
            Some(Fault::RetryAfter(seconds)) => {
                Reply::new(429, "Too Many Requests").with("retry-after", seconds)
            }
            Some(Fault::EmptyBody) => Reply::json(""),
            Some(Fault::Html) => Reply::new(200, "<html><body>Welcome</body></html>"),
            Some(Fault::Reset) => return Err(io::ErrorKind::ConnectionReset.into()),
            Some(Fault::Hang) => std::future::pending().await,
            Some(Fault::CutBody) => return Ok(self.route(port, http, &call, fault).cut()),
            Some(Fault::Drip) => return Ok(self.route(port, http, &call, None).dripping()),
            Some(Fault::EndlessBody) => return Ok(Reply::json("").endless()),
            _ => self.route(port, http, &call, fault),
        };
        reply.headers.extend(standing.into_iter().flat_map(|standing| standing.headers));
        if self.state().behaviour.compresses {
            reply = reply.compressed_for(accepted.as_deref());
        }
        self.traffic.tally().sent_bytes += reply.body.len();
        Ok(reply.whole())
    }

    fn count_against_quota(&self, request: &Request) -> Option<Standing> {
        let mut state = self.state();
        let reads_history = request.is_for_signatures() || request.is_for_transaction();
        let limit = state.behaviour.history_limit.filter(|_| reads_history)?;
        Some(state.quotas.count(&request.method, limit))
    }

    /// Decides what goes wrong with a request, and how long it takes.
    fn admit(&self, request: &Request) -> (Option<Fault>, Duration) {
        let mut state = self.state();
        state.record(request);
        let Behaviour { rate_limit, latency, faults, .. } = &mut state.behaviour;
        if rate_limit.is_some_and(|limit| self.traffic.rejects(limit)) {
            return (Some(Fault::RetryAfter(1)), *latency);
        }
        match faults(request) {
            Some(Fault::Delay(delay)) => (None, *latency + delay),
            fault => (fault, *latency),
        }
    }

    fn route(
        self: &Arc<Self>,
        port: Port,
        http: server::Request,
        call: &Call,
        fault: Option<Fault>,
    ) -> Reply {
        let behaviour = &self.state().behaviour;
        let has_stream =
            behaviour.streams && behaviour.streams_on_next_port == (port == Port::Next);
        if !matches!(http.uri().path().strip_prefix(&behaviour.path_prefix), Some("" | "/")) {
            Reply::new(404, "Not Found")
        } else if call.request.is_for_stream() && has_stream && fault.is_none() {
            let node = Arc::clone(self);
            server::upgrade(http, move |socket| stream::serve(node, socket))
                .unwrap_or_else(|message| Reply::new(400, message))
        } else if http.method() == Method::POST && port == Port::Own {
            self.answer(behaviour, call, fault)
        } else {
            Reply::new(405, "Method Not Allowed")
        }
    }

    /// The `fault` of a batch is that of its first call alone.
    fn answer(&self, behaviour: &Behaviour, call: &Call, mut fault: Option<Fault>) -> Reply {
        let mut answer = |call: &Call| {
            call.reply(methods::answer(&self.chain, behaviour, &call.request, fault.take()))
        };
        match call.batch() {
            None => Reply::json(answer(call)),
            Some(calls) if calls.len() > behaviour.batch_size => {
                let refusal =
                    Error::new(-32_403, "Batch requests are only available for paid plans");
                Reply { status: 403, ..Reply::json(call.reply(Err(refusal))) }
            }
            Some(calls) => {
                let mut replies = Vec::from_iter(calls.iter().map(answer));
                // A node may answer in any order.
                replies.reverse();
                Reply::json(format!("[{}]", replies.join(",")))
            }
        }
    }
}

impl State {
    pub fn record(&mut self, request: &Request) {
        *self.counts.entry(request.method.clone()).or_default() += 1;
        if self.log.len() < MAX_LOGGED {
            self.log.push((request.method.clone(), request.params.to_string()));
        }
    }
}
