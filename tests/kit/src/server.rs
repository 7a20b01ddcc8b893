//! HTTP and WebSocket on loopback, for whatever the kit simulates. It knows of no chain.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::net::SocketAddr;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use flate2::Compression;
use flate2::write::GzEncoder;
use futures_util::{Stream, StreamExt, stream};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full, StreamBody};
use hyper::HeaderMap;
use hyper::body::{Bytes, Frame, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::upgrade::Upgraded;
use hyper_util::rt::TokioIo;
use tokio::net::TcpListener;
use tokio::sync::oneshot;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::handshake::derive_accept_key;
use tokio_tungstenite::tungstenite::protocol::Role;

pub type Request = hyper::Request<Incoming>;
pub type Response = hyper::Response<UnsyncBoxBody<Bytes, io::Error>>;
pub type Socket = WebSocketStream<TokioIo<Upgraded>>;

/// A loopback port that is not served yet, so that a handler can be told its own address.
pub struct Listener(std::net::TcpListener);

impl Listener {
    pub fn bind() -> Self {
        Self::bind_to(0).expect("a loopback port")
    }

    /// A port and the one after it, where a Solana validator has its WebSocket.
    pub fn bind_pair() -> [Self; 2] {
        loop {
            let first = Self::bind();
            if let Some(Ok(next)) = first.address().port().checked_add(1).map(Self::bind_to) {
                return [first, next];
            }
        }
    }

    pub fn bind_to(port: u16) -> io::Result<Self> {
        let listener = std::net::TcpListener::bind(("127.0.0.1", port))?;
        listener.set_nonblocking(true)?;
        Ok(Self(listener))
    }

    pub fn address(&self) -> SocketAddr {
        self.0.local_addr().expect("a bound socket")
    }

    /// Answers every request with `handle`, whose error closes the connection.
    pub fn serve<F>(self, handle: impl Fn(Request) -> F + Clone + Send + 'static) -> Server
    where
        F: Future<Output = io::Result<Response>> + Send + 'static,
    {
        self.run(|listener| async move {
            loop {
                let Ok((socket, _)) = listener.accept().await else { continue };
                let _ = socket.set_nodelay(true);
                let (socket, service) = (TokioIo::new(socket), service_fn(handle.clone()));
                let connection = http1::Builder::new().serve_connection(socket, service);
                tokio::spawn(connection.with_upgrades());
            }
        })
    }

    /// Hands the port to `accept` on a new thread, for any protocol.
    pub fn run<F>(self, accept: impl FnOnce(TcpListener) -> F + Send + 'static) -> Server
    where
        F: Future<Output = ()> + Send,
    {
        let address = self.address();
        let (stop, stopped) = oneshot::channel();
        let thread = thread::spawn(move || {
            let runtime = tokio::runtime::Builder::new_current_thread()
                .enable_all()
                .build()
                .expect("a runtime");
            runtime.spawn(async {
                accept(TcpListener::from_std(self.0).expect("a runtime with I/O")).await
            });
            let _ = runtime.block_on(stopped);
        });
        Server { address, running: Some((stop, thread)) }
    }
}

/// The thread that serves a port. Dropping it closes the port and every connection.
pub struct Server {
    address: SocketAddr,
    running: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
}

impl Server {
    pub fn url(&self) -> String {
        format!("http://{}", self.address)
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

/// A response that can still be sent in several ways.
pub struct Reply {
    pub status: u16,
    pub headers: Vec<(&'static str, String)>,
    pub body: Bytes,
}

impl Reply {
    pub fn new(status: u16, body: impl Into<Bytes>) -> Self {
        Self { status, headers: Vec::new(), body: body.into() }
    }

    pub fn json(body: impl Into<Bytes>) -> Self {
        Self::new(200, body).with("content-type", "application/json")
    }

    pub fn with(mut self, header: &'static str, value: impl ToString) -> Self {
        self.headers.push((header, value.to_string()));
        self
    }

    /// Compresses the body, if a request with this `Accept-Encoding` allows that.
    pub fn compressed_for(self, accepted: Option<&str>) -> Self {
        if !accepted.is_some_and(|encodings| encodings.contains("gzip")) || self.body.is_empty() {
            return self;
        }
        let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
        let body = encoder.write_all(&self.body).and_then(|()| encoder.finish());
        Self { body: body.expect("compression in memory").into(), ..self }
            .with("content-encoding", "gzip")
    }

    /// Sends all of the body.
    pub fn whole(self) -> Response {
        let mut response = hyper::Response::builder().status(self.status);
        for (name, value) in self.headers {
            response = response.header(name, value);
        }
        let body = Full::new(self.body).map_err(|never| match never {});
        response.body(body.boxed_unsync()).expect("a valid status and headers")
    }

    /// Sends half of the body, and closes the connection.
    pub fn cut(self) -> Response {
        let half = self.body.slice(..self.body.len() / 2);
        // The pause lets the first half reach the socket.
        let failure = stream::once(tokio::time::sleep(Duration::from_millis(1)))
            .map(|()| Err(io::ErrorKind::BrokenPipe.into()));
        self.streaming(stream::iter([Ok(half)]).chain(failure))
    }

    /// Sends spaces for ever, in place of the body.
    pub fn endless(self) -> Response {
        self.streaming(stream::repeat(Bytes::from(vec![b' '; 1 << 20])).map(Ok))
    }

    /// Sends the body at a byte a second.
    pub fn dripping(self) -> Response {
        let body = self.body.clone();
        let bytes = stream::iter(0..body.len()).then(move |at| {
            let byte = body.slice(at..=at);
            async move {
                pause(Duration::from_secs(u64::from(at > 0))).await;
                Ok(byte)
            }
        });
        self.streaming(bytes)
    }

    fn streaming(self, chunks: impl Stream<Item = io::Result<Bytes>> + Send + 'static) -> Response {
        let frames = chunks.map(|chunk| chunk.map(Frame::data));
        self.whole().map(|_| StreamBody::new(frames).boxed_unsync())
    }
}

/// Accepts `request` as a WebSocket, which stays open until `converse` returns.
///
/// The error is the message of a 400, which each chain wraps in its own way.
pub fn upgrade<F>(
    request: Request,
    converse: impl FnOnce(Socket) -> F + Send + 'static,
) -> Result<Reply, &'static str>
where
    F: Future + Send,
{
    let Some(key) = request.headers().get("sec-websocket-key") else {
        return Err("Bad Request: not a WebSocket upgrade");
    };
    let accept = derive_accept_key(key.as_bytes());
    tokio::spawn(async move {
        let Ok(upgraded) = hyper::upgrade::on(request).await else { return };
        converse(Socket::from_raw_socket(TokioIo::new(upgraded), Role::Server, None).await).await;
    });
    Ok(Reply::new(101, "")
        .with("connection", "upgrade")
        .with("upgrade", "websocket")
        .with("sec-websocket-accept", accept))
}

pub fn header_texts(headers: &HeaderMap) -> BTreeMap<String, String> {
    headers
        .iter()
        .map(|(name, value)| (name.to_string(), value.to_str().unwrap_or_default().to_owned()))
        .collect()
}

/// Unlike a bare sleep, this does not wait for the timer's next tick when there is no delay.
pub async fn pause(delay: Duration) {
    if !delay.is_zero() {
        tokio::time::sleep(delay).await;
    }
}
