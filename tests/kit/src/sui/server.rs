//! What a node and a store have in common: a socket, a thread, and a record of their requests.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use hyper::HeaderMap;
use tokio::net::TcpListener;
use tokio::sync::oneshot;

/// Past this many, requests are counted but not kept, so that a benchmark's server stays small.
const MAX_LOGGED: usize = 20_000;

/// Serves a loopback port on a thread of its own, until it is dropped.
pub(super) struct Server {
    port: u16,
    running: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
}

impl Server {
    pub fn start(serve: impl AsyncFnOnce(TcpListener) + Send + 'static) -> Self {
        let listener = std::net::TcpListener::bind("127.0.0.1:0").expect("a loopback port");
        listener.set_nonblocking(true).expect("a non-blocking socket");
        let port = listener.local_addr().expect("a bound socket").port();
        let (stop, stopped) = oneshot::channel();
        let thread = thread::spawn(move || {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
            runtime.expect("a runtime").block_on(async {
                let listener = TcpListener::from_std(listener).expect("a runtime with I/O");
                tokio::select! {
                    () = serve(listener) => {}
                    _ = stopped => {}
                }
            });
        });
        Self { port, running: Some((stop, thread)) }
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.running.take() {
            drop(stop);
            let _ = thread.join();
        }
    }
}

/// The requests that a server received.
pub(super) struct Traffic<R>(Mutex<Tally<R>>);

pub(super) struct Tally<R> {
    pub log: Vec<R>,
    pub received: usize,
    pub most_in_flight: usize,
    in_flight: usize,
}

impl<R> Traffic<R> {
    pub fn new() -> Self {
        Self(Mutex::new(Tally { log: Vec::new(), received: 0, most_in_flight: 0, in_flight: 0 }))
    }

    pub fn tally(&self) -> MutexGuard<'_, Tally<R>> {
        self.0.lock().expect("counting does not panic")
    }

    pub fn record(&self, request: R) -> InFlight<'_, R> {
        let mut tally = self.tally();
        tally.received += 1;
        tally.in_flight += 1;
        tally.most_in_flight = tally.most_in_flight.max(tally.in_flight);
        if tally.log.len() < MAX_LOGGED {
            tally.log.push(request);
        }
        InFlight(self)
    }
}

/// Ends a request's time in flight, also when the client hangs up.
pub(super) struct InFlight<'a, R>(&'a Traffic<R>);

impl<R> Drop for InFlight<'_, R> {
    fn drop(&mut self) {
        self.0.tally().in_flight -= 1;
    }
}

pub(super) fn header_texts(headers: &HeaderMap) -> BTreeMap<String, String> {
    headers
        .iter()
        .map(|(name, value)| (name.to_string(), value.to_str().unwrap_or_default().to_owned()))
        .collect()
}

/// Unlike a bare sleep, this does not wait for the timer's next tick when there is no delay.
pub(super) async fn pause(delay: Duration) {
    if !delay.is_zero() {
        tokio::time::sleep(delay).await;
    }
}
