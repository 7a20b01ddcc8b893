//! The settings of the nodes, which every chain has.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use reqwest::header::HeaderMap;
use url::Url;

use super::{given, within};
use crate::config::flags::Flags;
use crate::config::values::{parse_headers, parse_url};
use crate::net::http::Http;
use crate::net::recording::Recording;
use crate::net::{Caps, NodeRules, Outbound, websocket};
use crate::{Error, Network};

const DEFAULT_POLL_INTERVAL: Duration = Duration::from_secs(1);
const DAY: Duration = Duration::from_secs(86_400);

#[derive(Clone)]
pub(crate) struct NodeSettings {
    pub network: Option<Network>,
    pub urls: Vec<Url>,
    headers: HeaderMap,
    pub streams: bool,
    pub streaming_url: Option<Url>,
    pub poll_interval: Duration,
    pub tip_lag: Option<Duration>,
    max_in_flight: Option<usize>,
    max_rps: Option<f64>,
    /// Only `doctor` sets it.
    pub recording: Option<Recording>,
    /// Clones share these, so that all sources of a process together keep to each node's limits.
    outbounds: Arc<Mutex<BTreeMap<Url, Outbound>>>,
}

impl NodeSettings {
    pub(super) fn new(flags: &Flags) -> Result<Self, Error> {
        let parse_node_url = |url: &String| parse_url(url, "--rpc-url", &["https", "http"]);
        let parse_stream_url =
            |url: &String| parse_url(url, "--streaming-url", &["wss", "ws", "https", "http"]);
        Ok(Self {
            network: flags.network,
            urls: given(&flags.rpc_urls).iter().map(parse_node_url).collect::<Result<_, _>>()?,
            headers: parse_headers(&given(&flags.headers))?,
            streams: !flags.no_streaming,
            streaming_url: given(&flags.streaming_url).first().map(parse_stream_url).transpose()?,
            poll_interval: within(
                "--poll-interval",
                flags.poll_interval,
                Duration::from_millis(1)..=DAY,
            )?
            .unwrap_or(DEFAULT_POLL_INTERVAL),
            tip_lag: within("--tip-lag", flags.tip_lag, Duration::ZERO..=DAY)?,
            max_in_flight: within("--max-in-flight", flags.max_in_flight, 1..=4_096)?,
            max_rps: within("--max-rps", flags.max_rps, 0.01..=1e6)?,
            recording: None,
            outbounds: Arc::default(),
        })
    }

    /// The user's limits, with a chain's defaults for those that are not given.
    pub fn caps(&self, in_flight: usize, per_second: Option<f64>) -> Caps {
        Caps {
            in_flight: self.max_in_flight.unwrap_or(in_flight),
            per_second: self.max_rps.or(per_second),
        }
    }

    /// The headers and the limiter of the node at `url`.
    pub fn outbound(&self, url: &Url, caps: Caps) -> Outbound {
        let new = || Outbound::new(self.headers.clone(), caps, self.recording.clone());
        self.outbounds.lock().entry(url.clone()).or_insert_with(new).clone()
    }

    /// The WebSocket at `url`. It shares the limits of the one of `nodes` that is on the same host.
    pub fn stream_at(&self, url: Url, nodes: &[&Http], caps: Caps) -> Result<Http, Error> {
        let url = websocket::as_http(url);
        let same_port = nodes.iter().find(|node| node.base().origin() == url.origin());
        let same_host = nodes.iter().find(|node| node.base().host() == url.host());
        match same_port.or(same_host) {
            Some(node) => node.at(url),
            None => Http::new(url.clone(), self.outbound(&url, caps)),
        }
    }

    /// Fails if `--network` is given, and a node that is on the chain `found` cannot be of it.
    pub fn check_network(&self, rules: &NodeRules, found: &str) -> Result<(), Error> {
        self.network.map_or(Ok(()), |network| network.check(rules, found))
    }

    /// The URLs of the nodes. `public` gives that of a network.
    pub fn urls_or(&self, public: impl Fn(Network) -> String) -> Result<Vec<Url>, Error> {
        match (&*self.urls, self.network) {
            ([], Some(network)) => {
                Ok(vec![public(network).parse().expect("each network has a URL")])
            }
            ([], None) => {
                let help = "pass `--network mainnet`, `testnet` or `devnet`, or `--rpc-url URL`";
                Err(Error::usage("no node is given", help))
            }
            (urls, _) => Ok(urls.to_vec()),
        }
    }
}
