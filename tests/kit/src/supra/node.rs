//! The server: its socket, and what it does to a request before and after its route.

use std::io;
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use futures_util::{StreamExt, stream};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full, StreamBody};
use hyper::body::{Bytes, Frame, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use percent_encoding::percent_decode_str;
use tokio::net::TcpListener;
use tokio::sync::oneshot;

use super::routes::{self, Reply, View};
use super::{Behaviour, Chain, Fault, Request};

/// Past this many, requests are counted but not kept, so that a benchmark's node stays small.
const MAX_LOGGED: usize = 20_000;

pub(super) type Response = hyper::Response<UnsyncBoxBody<Bytes, io::Error>>;

/// A node that serves a [`Chain`] over HTTP and WebSocket on loopback, until it is dropped.
///
/// It runs on a thread of its own, so it suits blocking and async tests alike.
pub struct Node {
    shared: Arc<Shared>,
    server: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
}

pub(super) struct Shared {
    pub chain: Chain,
    pub port: u16,
    state: Mutex<State>,
}

#[derive(Default)]
pub(super) struct State {
    pub behaviour: Behaviour,
    pub subscribers: usize,
    log: Vec<Request>,
    received: usize,
    rejected: usize,
    in_flight: usize,
    most_in_flight: usize,
    /// When the rate limit's allowance will be whole again.
    busy_until: Option<Instant>,
}

impl Node {
    /// Starts a node without faults.
    pub fn start(chain: &Chain) -> Self {
        let listener = std::net::TcpListener::bind("127.0.0.1:0").expect("a loopback port");
        listener.set_nonblocking(true).expect("a non-blocking socket");
        let port = listener.local_addr().expect("a bound socket").port();
        let shared = Arc::new(Shared { chain: chain.clone(), port, state: Mutex::default() });
        let (stop, stopped) = oneshot::channel();
        let serving = serve(listener, Arc::clone(&shared));
        let thread = thread::spawn(move || {
            let runtime = tokio::runtime::Builder::new_current_thread()
                .enable_all()
                .build()
                .expect("a runtime");
            runtime.spawn(serving);
            let _ = runtime.block_on(stopped);
        });
        Self { shared, server: Some((stop, thread)) }
    }

    /// Its URL, for `--rpc-url`.
    pub fn url(&self) -> String {
        format!(
            "http://127.0.0.1:{}{}",
            self.shared.port,
            self.shared.state().behaviour.path_prefix
        )
    }

    /// Changes how it behaves from now on.
    pub fn set(&self, change: impl FnOnce(&mut Behaviour)) {
        change(&mut self.shared.state().behaviour);
    }

    /// The first 20,000 requests that it received.
    pub fn requests(&self) -> Vec<Request> {
        self.shared.state().log.clone()
    }

    /// How many requests it received.
    pub fn request_count(&self) -> usize {
        self.shared.state().received
    }

    /// How many requests were over its rate limit.
    pub fn rejected_count(&self) -> usize {
        self.shared.state().rejected
    }

    /// The most requests that it was ever answering at once.
    pub fn most_in_flight(&self) -> usize {
        self.shared.state().most_in_flight
    }

    /// How many connections are subscribed to new blocks.
    pub fn subscribers(&self) -> usize {
        self.shared.state().subscribers
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.server.take() {
            drop(stop);
            let _ = thread.join();
        }
    }
}

async fn serve(listener: std::net::TcpListener, shared: Arc<Shared>) {
    let listener = TcpListener::from_std(listener).expect("a runtime with I/O");
    loop {
        let Ok((socket, _)) = listener.accept().await else { continue };
        let _ = socket.set_nodelay(true);
        let shared = Arc::clone(&shared);
        let service = service_fn(move |request| Arc::clone(&shared).handle(request));
        tokio::spawn(
            http1::Builder::new().serve_connection(TokioIo::new(socket), service).with_upgrades(),
        );
    }
}

impl Shared {
    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().expect("no fault script panicked")
    }

    /// An error closes the connection.
    async fn handle(self: Arc<Self>, incoming: hyper::Request<Incoming>) -> io::Result<Response> {
        let request = describe(&incoming);
        let (mut fault, mut latency) = self.state().admit(&request);
        let _in_flight = InFlight(&self);
        if let Some(Fault::Delay(delay)) = fault {
            (fault, latency) = (None, latency + delay);
        }
        if !latency.is_zero() {
            tokio::time::sleep(latency).await;
        }

        let view = View::of(&self);
        let answer = || routes::answer(&self.chain, &view, &request);
        let reply = match fault {
            None | Some(Fault::Delay(_)) if request.is_for_stream() && view.streams => {
                return Ok(super::stream::accept(Arc::clone(&self), incoming));
            }
            None | Some(Fault::Delay(_)) => answer(),
            Some(Fault::NotYetAvailable) => Reply::not_yet_available(),
            Some(Fault::Status(status)) => {
                Reply::error(status, &format!("{} {:?}", request.path, request.headers))
            }
            Some(Fault::RetryAfter(seconds)) => {
                Reply::error(429, "Too Many Requests").with("retry-after", seconds)
            }
            Some(Fault::EmptyBody) => Reply { body: String::new(), ..answer() },
            Some(Fault::NoCursor) => {
                let mut reply = answer();
                reply.headers.retain(|(name, _)| *name != "x-supra-cursor");
                reply
            }
            Some(Fault::Html) => Reply::ok("<html><body>Welcome</body></html>".to_owned()),
            Some(Fault::Reset) => return Err(io::ErrorKind::ConnectionReset.into()),
            Some(Fault::Hang) => std::future::pending().await,
            Some(Fault::CutBody) => return Ok(cut(answer())),
            Some(Fault::EndlessBody) => {
                let chunk = Bytes::from(vec![b' '; 1 << 20]);
                let chunks = stream::repeat_with(move || Ok(Frame::data(chunk.clone())));
                return Ok(respond(answer()).map(|_| StreamBody::new(chunks).boxed_unsync()));
            }
        };
        Ok(respond(reply))
    }
}

impl State {
    fn admit(&mut self, request: &Request) -> (Option<Fault>, Duration) {
        self.received += 1;
        self.in_flight += 1;
        self.most_in_flight = self.most_in_flight.max(self.in_flight);
        if self.log.len() < MAX_LOGGED {
            self.log.push(request.clone());
        }
        let fault = if self.is_over_limit() {
            Some(Fault::RetryAfter(1))
        } else {
            (self.behaviour.faults)(request)
        };
        (fault, self.behaviour.latency)
    }

    /// A token bucket that holds one second's worth.
    fn is_over_limit(&mut self) -> bool {
        let Some(limit) = self.behaviour.rate_limit else { return false };
        let (now, second) = (Instant::now(), Duration::from_secs(1));
        let busy_until =
            self.busy_until.map_or(now, |until| until.max(now)) + second / limit.max(1);
        let is_over = busy_until > now + second;
        if is_over {
            self.rejected += 1
        } else {
            self.busy_until = Some(busy_until)
        }
        is_over
    }
}

/// Ends a request's time in flight, also when the client hangs up.
struct InFlight<'a>(&'a Shared);

impl Drop for InFlight<'_> {
    fn drop(&mut self) {
        self.0.state().in_flight -= 1;
    }
}

fn describe(incoming: &hyper::Request<Incoming>) -> Request {
    let headers = incoming.headers().iter();
    Request {
        path: percent_decode_str(incoming.uri().path()).decode_utf8_lossy().into_owned(),
        query: url::form_urlencoded::parse(incoming.uri().query().unwrap_or_default().as_bytes())
            .into_owned()
            .collect(),
        headers: headers
            .map(|(name, value)| (name.to_string(), value.to_str().unwrap_or_default().to_owned()))
            .collect(),
    }
}

pub(super) fn respond(Reply { status, headers, body }: Reply) -> Response {
    let response =
        hyper::Response::builder().status(status).header("content-type", "application/json");
    let response =
        headers.into_iter().fold(response, |response, (name, value)| response.header(name, value));
    response
        .body(Full::from(body).map_err(|never| match never {}).boxed_unsync())
        .expect("a valid status")
}

fn cut(reply: Reply) -> Response {
    let half = Bytes::copy_from_slice(&reply.body.as_bytes()[..reply.body.len() / 2]);
    // The pause lets the first half reach the socket.
    let failure = stream::once(tokio::time::sleep(Duration::from_millis(1)))
        .map(|()| Err(io::ErrorKind::BrokenPipe.into()));
    let frames = stream::iter([Ok(Frame::data(half))]).chain(failure);
    respond(reply).map(|_| StreamBody::new(frames).boxed_unsync())
}
