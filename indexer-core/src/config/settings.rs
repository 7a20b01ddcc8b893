//! The configuration once it is checked, with its defaults filled in.

use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::time::Duration;

use reqwest::header::HeaderMap;
use supra_indexer_model::address::AddressBook;
use supra_indexer_model::names::MAX_SQL_NAME_BYTES;
use url::Url;

use super::values::{parse_headers, parse_url};
use super::{FirstBlock, IndexerConfig, LastBlock, Mode, Network, literals};
use crate::height::Height;
use crate::net::http::Http;
use crate::net::recording::Recording;
use crate::net::{Caps, NodeRules, Outbound, websocket};
use crate::{Chain, Error};

const DEFAULT_DATABASE_URL: &str = "sqlite://indexer.db";
const DEFAULT_NATS_PREFIX: &str = "indexer";
const DEFAULT_POLL_INTERVAL: Duration = Duration::from_secs(1);
const DEFAULT_MAX_UNDECODABLE: usize = 100;
const DEFAULT_READY_MAX_LAG: u64 = 100;
const DEFAULT_READY_MAX_AGE: Duration = Duration::from_secs(60);

const DAY: Duration = Duration::from_secs(86_400);

#[derive(Clone)]
pub(crate) struct Settings {
    pub nodes: NodeSettings,
    pub addresses: AddressBook,
    pub events: Vec<String>,
    pub programs: Vec<String>,
    pub first_block: Option<FirstBlock>,
    pub last_block: Option<LastBlock>,
    pub max_undecodable: usize,
    pub skips_possible_losses: bool,
    pub database_url: String,
    /// `DATABASE_URL` with its quotes and comment, if it has any.
    pub literal_database_url: Option<String>,
    pub schema: Option<String>,
    /// `INDEXER_SCHEMA` with its quotes and comment, if it has any.
    pub literal_schema: Option<String>,
    pub migrates: bool,
    pub caches_statements: bool,
    pub nats: Option<NatsSettings>,
    pub api: ApiSettings,
    pub mode: Option<Mode>,
}

#[derive(Clone)]
pub(crate) struct ApiSettings {
    pub listen: Option<String>,
    pub cors_origins: Vec<String>,
    pub token: Option<String>,
    /// `INDEXER_API_TOKEN` with its quotes and comment, if it has any. Clients may send either.
    pub literal_token: Option<String>,
    pub ready_max_lag: u64,
    pub ready_max_age: Duration,
}

#[derive(Clone)]
pub(crate) struct NatsSettings {
    pub urls: Vec<Url>,
    pub prefix: String,
}

#[derive(Clone)]
pub(crate) struct NodeSettings {
    pub network: Option<Network>,
    pub urls: Vec<Url>,
    pub store_url: Option<Url>,
    pub folder: Option<PathBuf>,
    headers: HeaderMap,
    pub streams: bool,
    pub streaming_url: Option<Url>,
    pub poll_interval: Duration,
    pub tip_lag: Option<Duration>,
    pub max_transaction_version: Option<u8>,
    max_in_flight: Option<usize>,
    max_rps: Option<f64>,
    /// Only `doctor` sets it.
    pub recording: Option<Recording>,
}

impl NodeSettings {
    /// The user's limits, with a chain's defaults for those that are not given.
    pub fn caps(&self, in_flight: usize, per_second: Option<f64>) -> Caps {
        Caps {
            in_flight: self.max_in_flight.unwrap_or(in_flight),
            per_second: self.max_rps.or(per_second),
        }
    }

    /// The headers and a limiter of its own, for one node.
    pub fn outbound(&self, caps: Caps) -> Outbound {
        Outbound::new(self.headers.clone(), caps, self.recording.clone())
    }

    /// The WebSocket at `url`. It shares the limits of the one of `nodes` that is on the same host.
    pub fn stream_at(&self, url: Url, nodes: &[&Http], caps: Caps) -> Result<Http, Error> {
        let url = websocket::as_http(url);
        let same_port = nodes.iter().find(|node| node.base().origin() == url.origin());
        let same_host = nodes.iter().find(|node| node.base().host() == url.host());
        match same_port.or(same_host) {
            Some(node) => node.at(url),
            None => Http::new(url, self.outbound(caps)),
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

impl Settings {
    pub fn refuse_flags_of_others(&self, chain: Chain) -> Result<(), Error> {
        let flags = [
            ("--remote-store-url", Chain::Sui, self.nodes.store_url.is_some()),
            ("--local-ingestion-path", Chain::Sui, self.nodes.folder.is_some()),
            (
                "--max-transaction-version",
                Chain::Solana,
                self.nodes.max_transaction_version.is_some(),
            ),
        ];
        let foreign = flags.iter().find(|(_, owner, is_given)| *is_given && *owner != chain);
        foreign.map_or(Ok(()), |(flag, owner, _)| Err(chain.refuse_flag(flag, *owner)))
    }
}

impl IndexerConfig {
    pub(crate) fn check(self) -> Result<Settings, Error> {
        let flags = self.flags;
        literals::warn_of_doubtful_values(&flags);
        let folder = flags.literals.existing_folder().or(flags.local_ingestion_path);
        let urls = given(flags.rpc_urls)
            .into_iter()
            .map(|url| parse_url(&url, "--rpc-url", &["https", "http"]));
        let streaming_url = given(flags.streaming_url).pop();
        let streaming_url = streaming_url
            .map(|url| parse_url(&url, "--streaming-url", &["wss", "ws", "https", "http"]));
        let poll_interval = flags.poll_interval.unwrap_or(DEFAULT_POLL_INTERVAL);
        let store_url = given(flags.remote_store_url).pop();
        let store_url =
            store_url.map(|url| parse_url(&url, "--remote-store-url", &["https", "http"]));
        let nodes = NodeSettings {
            network: flags.network,
            urls: urls.collect::<Result<_, _>>()?,
            store_url: store_url.transpose()?,
            folder: given(folder).pop().map(PathBuf::from),
            headers: parse_headers(&given(flags.headers))?,
            max_transaction_version: flags.max_transaction_version,
            streams: !flags.no_streaming,
            streaming_url: streaming_url.transpose()?,
            poll_interval: within(
                "--poll-interval",
                poll_interval,
                Duration::from_millis(1)..=DAY,
            )?,
            tip_lag: flags
                .tip_lag
                .map(|lag| within("--tip-lag", lag, Duration::ZERO..=DAY))
                .transpose()?,
            max_in_flight: flags
                .max_in_flight
                .map(|most| within("--max-in-flight", most, 1..=4_096))
                .transpose()?,
            max_rps: flags.max_rps.map(|rps| within("--max-rps", rps, 0.01..=1e6)).transpose()?,
            recording: None,
        };

        check_range(flags.first_block.unwrap_or_default(), flags.last_block)?;
        let schema = match flags.literals.schema {
            // Even `""` may name a schema that exists, and only the database can tell.
            Some(_) => flags.schema,
            None => not_blank("--schema", flags.schema)?,
        };
        if let Some(schema) = &schema {
            check_schema("`--schema`", schema)?;
        }
        Ok(Settings {
            nodes,
            addresses: AddressBook::parse(&given(flags.contract_addresses))
                .map_err(|error| Error::usage(format!("bad `--contract-address`: {error}"), ""))?,
            events: given(flags.events),
            programs: given(flags.programs),
            first_block: flags.first_block,
            last_block: flags.last_block,
            max_undecodable: flags.max_undecodable.unwrap_or(DEFAULT_MAX_UNDECODABLE),
            skips_possible_losses: flags.skip_possible_losses,
            database_url: not_blank("--database-url", flags.database_url)?
                .unwrap_or_else(|| DEFAULT_DATABASE_URL.to_owned()),
            literal_database_url: flags.literals.database_url,
            schema,
            literal_schema: flags.literals.schema,
            migrates: !flags.no_migrate,
            caches_statements: flags.cache_statements,
            nats: check_nats(&given(flags.nats_urls), given(flags.nats_prefix).pop())?,
            api: ApiSettings {
                listen: given(flags.listen).pop(),
                cors_origins: given(flags.cors_origins),
                token: not_blank("--api-token", flags.api_token)?,
                literal_token: flags.literals.api_token,
                ready_max_lag: flags.ready_max_lag.unwrap_or(DEFAULT_READY_MAX_LAG),
                ready_max_age: flags.ready_max_age.unwrap_or(DEFAULT_READY_MAX_AGE),
            },
            mode: flags.mode,
        })
    }
}

/// The values without the space around them. An empty one is a variable that was left blank.
fn given(values: impl IntoIterator<Item = String>) -> Vec<String> {
    values
        .into_iter()
        .map(|value| value.trim().to_owned())
        .filter(|value| !value.is_empty())
        .collect()
}

/// A blank one has failed to load. It must not open the API to all, or send the rows elsewhere.
fn not_blank(flag: &str, value: Option<String>) -> Result<Option<String>, Error> {
    match value.as_deref().map(str::trim) {
        Some("") => Err(Error::usage(
            format!("`{flag}` is empty"),
            "give it or its variable a value, or leave the setting out",
        )),
        value => Ok(value.map(str::to_owned)),
    }
}

/// `source` is the setting that gave the name.
pub(crate) fn check_schema(source: &str, name: &str) -> Result<(), Error> {
    if name.len() > MAX_SQL_NAME_BYTES {
        let problem = format!("{source} is too long");
        return Err(Error::usage(problem, "Postgres keeps 63 bytes of a name"));
    }
    Ok(())
}

fn check_nats(urls: &[String], prefix: Option<String>) -> Result<Option<NatsSettings>, Error> {
    let prefix = prefix.as_deref().unwrap_or(DEFAULT_NATS_PREFIX).trim_end_matches('.').to_owned();
    let is_word = |word: &str| {
        !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
    };
    if !prefix.split('.').all(is_word) {
        let help = "use letters, digits, `-` and `_`, with dots between words";
        return Err(Error::usage("`--nats-prefix` cannot begin a subject", help));
    }
    // NATS's own tools take a host and port alone.
    let parse = |url: &String| {
        let scheme = if url.contains("://") { "" } else { "nats://" };
        parse_url(&format!("{scheme}{url}"), "--nats-url", &["nats", "tls"])
    };
    let urls: Vec<_> = urls.iter().map(parse).collect::<Result<_, _>>()?;
    Ok((!urls.is_empty()).then_some(NatsSettings { urls, prefix }))
}

fn within<T: PartialOrd + std::fmt::Debug>(
    flag: &str,
    value: T,
    range: RangeInclusive<T>,
) -> Result<T, Error> {
    if range.contains(&value) {
        return Ok(value);
    }
    let help = format!("give a value from {:?} to {:?}", range.start(), range.end());
    Err(Error::usage(format!("`{flag}` cannot be {value:?}"), help))
}

fn check_range(first: FirstBlock, last: Option<LastBlock>) -> Result<(), Error> {
    let first = match first {
        FirstBlock::Height(height) => within("--first-block", height, 0..=Height::MAX.to_u64())?,
        _ => 0,
    };
    if let Some(LastBlock::Height(last)) = last {
        within("--last-block", last, first..=Height::MAX.to_u64())?;
    }
    Ok(())
}
