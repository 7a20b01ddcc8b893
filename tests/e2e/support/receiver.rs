//! A server for webhooks, which keeps what it gets and answers as it is told.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use axum::Router;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{AppendHeaders, IntoResponse};
use serde_json::Value;
use tokio::net::TcpListener;
use tokio::runtime::{Builder, Runtime};

use super::wait_until;

pub struct Receiver {
    /// Its path has [`Receiver::KEY`].
    pub url: String,
    shared: Arc<Mutex<Shared>>,
    _runtime: Runtime,
}

#[derive(Clone, Debug)]
pub struct Request {
    pub path: String,
    pub headers: BTreeMap<String, String>,
    pub body: String,
    pub came_at: Instant,
    /// What it was answered, or is about to be.
    pub status: u16,
}

#[derive(Default)]
pub struct Answer {
    pub status: u16,
    pub header: Option<(&'static str, String)>,
    pub delay: Duration,
}

struct Shared {
    requests: Vec<Request>,
    answer: Box<dyn FnMut(&Request) -> Answer + Send>,
}

impl Receiver {
    pub const KEY: &str = "hunter2-secret";

    /// It takes every request.
    pub fn start() -> Self {
        let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let url = format!("http://{}/hooks/{}", listener.local_addr().unwrap(), Self::KEY);
        let shared =
            Arc::new(Mutex::new(Shared { requests: Vec::new(), answer: Box::new(|_| 204.into()) }));
        let routes = Router::new().fallback(handle).with_state(Arc::clone(&shared));
        runtime.spawn(axum::serve(listener, routes).into_future());
        Self { url, shared, _runtime: runtime }
    }

    pub fn answer<A: Into<Answer>>(&self, mut answer: impl FnMut(&Request) -> A + Send + 'static) {
        self.shared.lock().unwrap().answer = Box::new(move |request| answer(request).into());
    }

    pub fn requests(&self) -> Vec<Request> {
        self.shared.lock().unwrap().requests.clone()
    }

    /// The requests that it has taken since this was last called. It forgets all requests.
    pub fn take(&self) -> Vec<Request> {
        let mut requests = std::mem::take(&mut self.shared.lock().unwrap().requests);
        requests.retain(Request::is_taken);
        requests
    }

    #[track_caller]
    pub fn wait_for_requests(&self, count: usize) {
        wait_until(&format!("{count} requests have come"), || self.requests().len() >= count);
    }
}

impl Request {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap()
    }

    pub fn id(&self) -> &str {
        &self.headers["webhook-id"]
    }

    pub fn is_taken(&self) -> bool {
        (200..300).contains(&self.status)
    }
}

impl From<u16> for Answer {
    fn from(status: u16) -> Self {
        Self { status, ..Self::default() }
    }
}

async fn handle(
    State(shared): State<Arc<Mutex<Shared>>>,
    uri: Uri,
    headers: HeaderMap,
    body: String,
) -> impl IntoResponse {
    let headers =
        headers.iter().map(|(name, value)| (name.to_string(), value.to_str().unwrap().to_owned()));
    let request = Request {
        path: uri.path().to_owned(),
        headers: headers.collect(),
        body,
        came_at: Instant::now(),
        status: 0,
    };
    let Answer { status, header, delay } = {
        let mut shared = shared.lock().unwrap();
        let answer = (shared.answer)(&request);
        shared.requests.push(Request { status: answer.status, ..request });
        answer
    };
    tokio::time::sleep(delay).await;
    // Many servers repeat the path like this.
    let text = if status < 300 { String::new() } else { format!("Cannot POST {uri}") };
    (StatusCode::from_u16(status).unwrap(), AppendHeaders(header), text)
}
