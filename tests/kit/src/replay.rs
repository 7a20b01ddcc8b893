//! Servers that answer as a real node once did, from the folder that `doctor --record` wrote.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::fs;
use std::io;
use std::path::Path;
use std::sync::{Arc, Mutex};

use futures_util::{SinkExt, StreamExt, stream};
use http_body_util::{BodyExt, StreamBody};
use hyper::HeaderMap;
use hyper::body::{Bytes, Frame};
use serde::Deserialize;
use tonic::transport::server::TcpIncoming;

use crate::server::{self, Listener, Reply, Response, Server, Socket};

/// A gRPC message follows a byte for its compression, and four for its length.
const GRPC_PREFIX: usize = 5;

#[derive(Deserialize)]
struct Run {
    format: u32,
    arguments: Vec<String>,
    url_flags: Vec<String>,
}

#[derive(Clone, Deserialize)]
struct Exchange {
    method: String,
    target: String,
    sent: Vec<Body>,
    status: Option<u16>,
    headers: BTreeMap<String, String>,
    replies: Vec<Body>,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Body {
    Text(String),
    Hex(String),
}

impl Body {
    fn bytes(&self) -> Vec<u8> {
        match self {
            Self::Text(text) => text.clone().into_bytes(),
            Self::Hex(digits) => hex::decode(digits).expect("a recording's hex is sound"),
        }
    }
}

/// Serves a recording on loopback, until it is dropped. Each exchange answers one request.
pub struct Replay {
    run: Run,
    script: Arc<Mutex<Script>>,
    http: Server,
    grpc: Server,
    _next_port: Server,
}

struct Script {
    unused: Vec<Exchange>,
    unknown: Vec<String>,
}

impl Replay {
    /// Starts to serve the recording in `folder`.
    pub fn start(folder: &Path) -> Self {
        let read = |name| fs::read_to_string(folder.join(name)).expect("a folder of `--record`");
        let run: Run = serde_json::from_str(&read("run.json")).expect("a sound run.json");
        assert_eq!(run.format, 1, "the format of the recording");
        let exchange = |line| serde_json::from_str(line).expect("an exchange on each line");
        let unused = read("exchanges.jsonl").lines().map(exchange).collect();
        let script = Arc::new(Mutex::new(Script { unused, unknown: Vec::new() }));

        let [http, next_port] = Listener::bind_pair().map(|listener| {
            let script = Arc::clone(&script);
            listener.serve(move |request| answer_http(Arc::clone(&script), request))
        });
        let of_grpc = Arc::clone(&script);
        let routes =
            axum::Router::new().fallback(move |request| answer_grpc(Arc::clone(&of_grpc), request));
        let router = tonic::transport::Server::builder().add_routes(routes.into());
        let grpc = Listener::bind().run(async |listener| {
            router.serve_with_incoming(TcpIncoming::from(listener)).await.expect("a gRPC server");
        });
        Self { run, script, http, grpc, _next_port: next_port }
    }

    /// The arguments with which `doctor` makes the recorded requests again, to these servers.
    pub fn arguments(&self) -> Vec<String> {
        let is_sui = self.run.arguments.iter().any(|argument| argument == "--chain=sui");
        let with_url = |flag: &String| {
            let server =
                if is_sui && flag != "--remote-store-url" { &self.grpc } else { &self.http };
            format!("{flag}={}", server.url())
        };
        self.run.arguments.iter().cloned().chain(self.run.url_flags.iter().map(with_url)).collect()
    }

    /// The requests for which the recording had no reply.
    pub fn unknown_requests(&self) -> Vec<String> {
        self.script.lock().expect("no handler panicked").unknown.clone()
    }
}

debug_by!(Replay, arguments);

/// The first unused exchange of such a request. For `None`, whatever was sent will do.
fn take(
    script: &Mutex<Script>,
    method: &str,
    target: &str,
    sent: Option<&[u8]>,
) -> Option<Exchange> {
    let mut script = script.lock().expect("no handler panicked");
    let position = script.unused.iter().position(|exchange| {
        let recorded: Vec<_> = exchange.sent.iter().flat_map(Body::bytes).collect();
        (&*exchange.method, &*exchange.target) == (method, target)
            && sent.is_none_or(|sent| sent == recorded)
    });
    if position.is_none() {
        let sent = String::from_utf8_lossy(sent.unwrap_or_default());
        script.unknown.push(format!("{method} {target} {sent}"));
    }
    Some(script.unused.remove(position?))
}

/// An error closes the connection, which stands for any way in which no reply came.
async fn answer_http(
    script: Arc<Mutex<Script>>,
    mut request: server::Request,
) -> io::Result<Response> {
    let exchange = if request.headers().contains_key("upgrade") {
        take(&script, "WEBSOCKET", "/", None)
    } else {
        let sent = request.body_mut().collect().await.map_err(io::Error::other)?.to_bytes();
        take(&script, request.method().as_str(), &request.uri().to_string(), Some(&sent))
    };
    let Some(Exchange { method, status, headers, replies, .. }) = exchange else {
        return Ok(Reply::new(501, "The recording has no such request").whole());
    };
    let status = status.ok_or(io::ErrorKind::ConnectionReset)?;
    if status == 101 {
        let accepted = server::upgrade(request, |socket| send_messages(socket, replies));
        return accepted.map(Reply::whole).map_err(io::Error::other);
    }
    let mut response =
        Reply::new(status, Vec::from_iter(replies.iter().flat_map(Body::bytes))).whole();
    for (name, value) in headers {
        // Hiding a secret may have changed the length of the body.
        if name != "content-length" || method == "HEAD" {
            let name = hyper::header::HeaderName::try_from(name).map_err(io::Error::other)?;
            response.headers_mut().insert(name, value.parse().map_err(io::Error::other)?);
        }
    }
    Ok(response)
}

async fn send_messages(mut socket: Socket, messages: Vec<Body>) -> Option<()> {
    for message in messages {
        socket.send(String::from_utf8(message.bytes()).ok()?.into()).await.ok()?;
    }
    while socket.next().await?.is_ok() {}
    None
}

async fn answer_grpc(
    script: Arc<Mutex<Script>>,
    request: axum::extract::Request,
) -> axum::response::Response {
    let (head, body) = request.into_parts();
    let method = head.uri.path().rsplit('/').next().unwrap_or_default();
    let sent = body.collect().await.map(|body| body.to_bytes()).unwrap_or_default();
    let replies = match take(&script, "GRPC", method, sent.get(GRPC_PREFIX..)) {
        Some(Exchange { status: Some(0), replies, .. }) => replies,
        Some(Exchange { status, replies, .. }) => {
            let code = status.map_or(tonic::Code::Unavailable, |code| i32::from(code).into());
            let message = replies.first().map(Body::bytes).unwrap_or_default();
            return tonic::Status::new(code, String::from_utf8_lossy(&message)).into_http();
        }
        None => {
            return tonic::Status::unimplemented("The recording has no such request").into_http();
        }
    };

    let frame = |reply: Body| {
        let message = reply.bytes();
        let length = u32::try_from(message.len()).expect("a message under 4 GiB");
        Frame::data(Bytes::from([&[0][..], &length.to_be_bytes(), &message].concat()))
    };
    let mut trailers = HeaderMap::new();
    trailers.insert("grpc-status", 0.into());
    let frames = replies.into_iter().map(frame).chain([Frame::trailers(trailers)]);
    let body =
        axum::body::Body::new(StreamBody::new(stream::iter(frames.map(Ok::<_, Infallible>))));
    let response = hyper::Response::builder().header("content-type", "application/grpc");
    response.body(body).expect("a valid header")
}
