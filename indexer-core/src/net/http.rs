//! HTTP to one node: its URL, the size limit, and what each kind of failure means.

use std::error::Error as _;
use std::time::{Duration, SystemTime};

use reqwest::header::{ACCEPT_ENCODING, CONTENT_TYPE, HeaderMap, HeaderValue, RETRY_AFTER};
use reqwest::{Client, ClientBuilder, Method, RequestBuilder, Response, StatusCode, redirect};
use serde::Deserialize;
use url::{Position, Url};

use super::body::BodyFailure;
use super::recording::{Body, Request, RequestRecord};
use super::{Fault, Limiter, MAX_REPLY_BYTES, Outbound, Reservation};
use crate::Error;
use crate::secrets::Secrets;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// The longest wait for the head of a reply.
const READ_TIMEOUT: Duration = Duration::from_secs(10);
/// Ends a long reply that keeps just above the slowest pace that is accepted.
const REPLY_TIMEOUT: Duration = Duration::from_secs(120);
/// Some servers close idle connections after 5 s, and a request sent just then is lost.
const IDLE_TIMEOUT: Duration = Duration::from_secs(4);

/// A refusal with these words is from a server that lags, whatever its status. It must never be taken
/// for "not found", nor for "nothing".
const LAGGING_PHRASE: &str = "not yet available";

/// A node that asks for a longer wait is asked again after this.
const LONGEST_WAIT: Duration = Duration::from_secs(600);

#[derive(Clone)]
pub(crate) struct Http {
    client: Client,
    base: Url,
    name: String,
    secrets: Secrets,
    outbound: Outbound,
}

#[derive(Default)]
pub(crate) struct Reply {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
    /// While a large reply is kept, the node's next large one waits.
    pub _reservation: Reservation,
}

#[derive(Default, Deserialize)]
struct ErrorBody {
    message: Option<String>,
    retry_after_seconds: Option<f64>,
}

/// Ring lacks post-quantum key exchange, but builds in a tenth of the time of the provider that has
/// it. A program that wants that one installs it first, and it then stays.
pub(crate) fn install_tls_provider() {
    #[allow(deprecated)]
    let _ = rustls::crypto::ring::default_provider().install_default();
}

fn builder(base: &Url, headers: &HeaderMap) -> ClientBuilder {
    plain_builder(base).default_headers(headers.clone()).read_timeout(READ_TIMEOUT)
}

/// For requests to `base`, whose time the caller limits.
pub(crate) fn plain_builder(base: &Url) -> ClientBuilder {
    install_tls_provider();
    let builder = Client::builder()
        .user_agent(concat!("supra-indexer/", env!("CARGO_PKG_VERSION")))
        // Another crate may turn HTTP/2 on, and that cannot upgrade to a WebSocket.
        .http1_only()
        // Following one would take the user's keys to another host.
        .redirect(redirect::Policy::none())
        .connect_timeout(CONNECT_TIMEOUT)
        .pool_idle_timeout(IDLE_TIMEOUT);
    // Plain HTTP must work on a machine that has no root certificates.
    if base.scheme() == "http" { builder.tls_certs_only([]) } else { builder }
}

pub(crate) fn build(builder: ClientBuilder) -> Result<Client, Error> {
    builder.build().map_err(|error| {
        let problem = format!("cannot set up TLS: {}", root_cause(&error));
        Error::setup(problem, "install the system's root certificates (`ca-certificates`)")
    })
}

/// The header that `client` makes of a user and password in `url`.
pub(crate) fn implied_headers(client: &Client, url: &Url) -> HeaderMap {
    let request = client.get(url.clone()).build();
    request.map(|request| request.headers().clone()).unwrap_or_default()
}

impl Http {
    pub fn new(base: Url, outbound: Outbound) -> Result<Self, Error> {
        let headers = &outbound.headers;
        let mut secrets = Secrets::default();
        secrets.add_url(&base);

        let client = build(builder(&base, headers))?;
        let implied = implied_headers(&client, &base);
        [headers, &implied].into_iter().for_each(|headers| secrets.add_headers(headers));
        Ok(Self { client, name: base.origin().ascii_serialization(), base, secrets, outbound })
    }

    /// The same node at another URL, such as that of its stream. The two share their limits.
    pub fn at(&self, url: Url) -> Result<Self, Error> {
        Self::new(url, self.outbound.clone())
    }

    /// The same node on new connections, whose replies stay as they came, with their `Content-Encoding`.
    pub fn without_decompression(&self) -> Result<Self, Error> {
        let mut headers = self.outbound.headers.clone();
        headers.entry(ACCEPT_ENCODING).or_insert(HeaderValue::from_static("gzip"));
        let client = build(builder(&self.base, &headers).no_gzip())?;
        Ok(Self { client, ..self.clone() })
    }

    pub fn base(&self) -> &Url {
        &self.base
    }

    pub fn limiter(&self) -> &Limiter {
        &self.outbound.limiter
    }

    /// The scheme, host and port, which are all of the URL that is safe to show.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Any complete reply, whatever its status.
    pub async fn get(&self, path: &[&str], query: &[(&str, &str)]) -> Result<Reply, Fault> {
        self.get_at_most(MAX_REPLY_BYTES, path, query).await
    }

    /// Like [`Self::get`], for a request that can be made again in smaller parts.
    pub async fn get_at_most(
        &self,
        max_bytes: usize,
        path: &[&str],
        query: &[(&str, &str)],
    ) -> Result<Reply, Fault> {
        self.exchange(Method::GET, path, query, None, max_bytes).await
    }

    /// Like [`Self::get`], without the body.
    pub async fn head(&self, path: &[&str]) -> Result<Reply, Fault> {
        self.exchange(Method::HEAD, path, &[], None, MAX_REPLY_BYTES).await
    }

    /// Any complete reply to `json`.
    pub async fn post(&self, path: &[&str], json: String) -> Result<Reply, Fault> {
        self.exchange(Method::POST, path, &[], Some(json), MAX_REPLY_BYTES).await
    }

    async fn exchange(
        &self,
        method: Method,
        path: &[&str],
        query: &[(&str, &str)],
        json: Option<String>,
        max_bytes: usize,
    ) -> Result<Reply, Fault> {
        let describe = || Request {
            method: method.to_string(),
            target: self.target(path, query),
            sent: json.iter().cloned().map(Body::Text).collect(),
        };
        let entry = self.outbound.begin(&self.name, &self.secrets, describe).await;

        let mut request = self.client.request(method, join(self.base.clone(), path, query));
        if let Some(json) = json {
            request = request.header(CONTENT_TYPE, "application/json").body(json);
        }
        let response = request.timeout(REPLY_TIMEOUT).send().await;
        let response = response.map_err(|error| self.transport_fault(&error))?;
        let reply = self.read(response, max_bytes).await?;
        reply.record(&entry);
        Ok(reply)
    }

    /// A request to the base URL that will open a WebSocket and send `greetings`. Send it at once.
    pub(super) async fn begin_upgrade(
        &self,
        greetings: &[String],
    ) -> (RequestBuilder, RequestRecord) {
        let describe = || Request {
            method: "WEBSOCKET".to_owned(),
            target: "/".to_owned(),
            sent: greetings.iter().cloned().map(Body::Text).collect(),
        };
        let entry = self.outbound.begin(&self.name, &self.secrets, describe).await;
        (self.client.get(self.base.clone()), entry)
    }

    /// What a request adds to the base URL, which unlike that holds no secret.
    fn target(&self, path: &[&str], query: &[(&str, &str)]) -> String {
        let mut bare = self.base.clone();
        bare.set_path("");
        bare.set_query(None);
        join(bare, path, query)[Position::BeforePath..Position::AfterQuery].to_owned()
    }

    pub(super) async fn read(
        &self,
        mut response: Response,
        max_bytes: usize,
    ) -> Result<Reply, Fault> {
        let outcome = self.outbound.memory.read(&mut response, max_bytes).await;
        let (body, reservation) = outcome.map_err(|failure| match failure {
            BodyFailure::TooLarge => Fault::TooLarge { what: "its reply".to_owned(), max_bytes },
            BodyFailure::TooSlow => Fault::TooSlow,
            BodyFailure::Transport(error) => self.transport_fault(&error),
        })?;
        let headers = std::mem::take(response.headers_mut());
        Ok(Reply { status: response.status(), headers, body, _reservation: reservation })
    }

    /// The body of a successful reply.
    pub fn json<'a, T: Deserialize<'a>>(&self, reply: &'a Reply) -> Result<T, Fault> {
        if reply.status != StatusCode::OK {
            return Err(self.status_fault(reply));
        }
        let garbled = |error: &dyn std::error::Error| {
            Fault::Garbled(format!(
                "its reply is not the JSON expected: {}",
                self.quote(&error.to_string())
            ))
        };
        // Checking all of it at once is faster than string by string.
        let text = str::from_utf8(&reply.body).map_err(|error| garbled(&error))?;
        serde_json::from_str(text).map_err(|error| garbled(&error))
    }

    /// What a reply that is no success means.
    pub fn status_fault(&self, reply: &Reply) -> Fault {
        let body: ErrorBody = serde_json::from_slice(&reply.body).unwrap_or_default();
        let in_body = body.retry_after_seconds.and_then(|s| Duration::try_from_secs_f64(s).ok());
        let wait = in_body.max(reply.header(RETRY_AFTER.as_str()).and_then(parse_retry_after));
        let wait = wait.map(|wait| wait.min(LONGEST_WAIT));
        let phrase = reply.status.canonical_reason().unwrap_or_default();
        let message = body.message.unwrap_or_else(|| phrase.to_owned());
        let reason = format!("HTTP {}: {}", reply.status.as_u16(), self.quote(&message));
        match reply.status.as_u16() {
            429 => Fault::Throttled { wait },
            503 if wait.is_some() => Fault::Throttled { wait },
            502..=504 => Fault::Down(reason),
            408 | 500.. => Fault::Busy(reason),
            _ if message.to_ascii_lowercase().contains(LAGGING_PHRASE) => Fault::Busy(reason),
            400 => Fault::Refused(reason),
            300..400 => Fault::Unusable(format!("{reason}; give the URL that it redirects to")),
            _ => Fault::Unusable(reason),
        }
    }

    pub fn transport_fault(&self, error: &reqwest::Error) -> Fault {
        if error.is_timeout() {
            return Fault::TimedOut;
        }
        let reason = self.quote(&root_cause(error));
        if error.is_connect() { Fault::Unusable(reason) } else { Fault::Garbled(reason) }
    }

    /// Text from the node or the network, made safe to print.
    pub fn quote(&self, text: &str) -> String {
        self.secrets.quote(text)
    }
}

impl Reply {
    /// Whether its body begins as a zstd file does.
    pub fn is_zstd(&self) -> bool {
        self.body.starts_with(&[0x28, 0xb5, 0x2f, 0xfd])
    }

    pub(super) fn record(&self, entry: &RequestRecord) {
        entry.set_status(self.status.as_u16(), &self.headers);
        if self.is_zstd() { entry.add_binary(|| &self.body) } else { entry.add_text(&self.body) }
    }

    /// The value of a header, unless it is absent or empty.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok().map(str::trim).filter(|value| !value.is_empty())
    }
}

/// `path` below `base`, whose own query is kept.
fn join(mut base: Url, path: &[&str], query: &[(&str, &str)]) -> Url {
    if let Ok(mut segments) = base.path_segments_mut()
        && !path.is_empty()
    {
        segments.pop_if_empty().extend(path);
    }
    if !query.is_empty() {
        base.query_pairs_mut().extend_pairs(query);
    }
    base
}

pub(crate) fn parse_retry_after(value: &str) -> Option<Duration> {
    match value.parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => httpdate::parse_http_date(value).ok()?.duration_since(SystemTime::now()).ok(),
    }
}

/// The outer error only repeats the URL.
pub(crate) fn root_cause(error: &reqwest::Error) -> String {
    let causes = std::iter::successors(error.source(), |cause| (*cause).source());
    causes.last().map_or_else(|| "the request failed".to_owned(), ToString::to_string)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn http(url: &str) -> Http {
        Http::new(url.parse().unwrap(), Outbound::default()).unwrap()
    }

    #[test]
    fn a_prefix_and_a_key_are_kept_and_a_type_is_one_segment() {
        for base in ["http://localhost/pre?key=k", "http://localhost/pre/?key=k"] {
            assert_eq!(
                join(base.parse().unwrap(), &["0x1::m::E<u8, u8>"], &[("start_height", "0")])
                    .as_str(),
                "http://localhost/pre/0x1::m::E%3Cu8,%20u8%3E?key=k&start_height=0"
            );
        }
    }

    #[test]
    fn the_wait_after_a_429_is_read_from_any_of_its_places() {
        let wait = |header: Option<String>, body: &str| {
            let headers =
                header.map(|value| (RETRY_AFTER, value.parse().unwrap())).into_iter().collect();
            let status = StatusCode::TOO_MANY_REQUESTS;
            let reply = Reply { status, headers, body: body.into(), ..Reply::default() };
            let Fault::Throttled { wait } = http("http://localhost").status_fault(&reply) else {
                panic!()
            };
            wait.map(|wait| wait.as_secs())
        };
        assert_eq!(wait(Some("7".into()), "<html>"), Some(7));
        assert_eq!(wait(None, r#"{"retry_after_seconds":3}"#), Some(3));
        assert_eq!(wait(Some("-1".into()), r#"{"retry_after_seconds":1e300}"#), None);
        let date = httpdate::fmt_http_date(SystemTime::now() + Duration::from_secs(500));
        assert_eq!(wait(Some(date), "").map(|seconds| seconds.div_ceil(100)), Some(5));
    }
}
