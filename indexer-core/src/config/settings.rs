//! The configuration once it is checked, with its defaults filled in.

use std::ops::RangeInclusive;
use std::time::Duration;

use reqwest::header::HeaderMap;
use supra_indexer_model::address::AddressBook;
use supra_indexer_model::names::MAX_SQL_NAME_BYTES;
use url::Url;

use super::{Command, FirstBlock, IndexerConfig, LastBlock, Network};
use crate::Error;
use crate::net::Caps;
use crate::net::http::{parse_headers, parse_url};

const DEFAULT_DATABASE_URL: &str = "sqlite://indexer.db";
const DEFAULT_POLL_INTERVAL: Duration = Duration::from_secs(1);
const DEFAULT_TIP_LAG: Duration = Duration::from_secs(1);
const DEFAULT_MAX_IN_FLIGHT: usize = 32;
const DEFAULT_MAX_UNDECODABLE: usize = 100;

const DAY: Duration = Duration::from_secs(86_400);

#[derive(Clone)]
pub(crate) struct Settings {
    pub nodes: NodeSettings,
    pub addresses: AddressBook,
    pub events: Vec<String>,
    pub first_block: Option<FirstBlock>,
    pub last_block: Option<LastBlock>,
    pub max_undecodable: usize,
    pub database_url: String,
    pub schema: Option<String>,
    pub migrates: bool,
    pub command: Option<Command>,
}

#[derive(Clone)]
pub(crate) struct NodeSettings {
    pub network: Option<Network>,
    pub urls: Vec<Url>,
    pub headers: HeaderMap,
    pub streams: bool,
    pub streaming_url: Option<Url>,
    pub poll_interval: Duration,
    pub tip_lag: Duration,
    pub caps: Caps,
}

impl IndexerConfig {
    pub(crate) fn check(self) -> Result<Settings, Error> {
        let flags = self.flags;
        let urls = given(flags.rpc_urls)
            .into_iter()
            .map(|url| parse_url(&url, "--rpc-url", &["https", "http"]));
        let streaming_url = given(flags.streaming_url).pop();
        let streaming_url = streaming_url
            .map(|url| parse_url(&url, "--streaming-url", &["wss", "ws", "https", "http"]));
        let poll_interval = flags.poll_interval.unwrap_or(DEFAULT_POLL_INTERVAL);
        let max_in_flight = flags.max_in_flight.unwrap_or(DEFAULT_MAX_IN_FLIGHT);
        let nodes = NodeSettings {
            network: flags.network,
            urls: urls.collect::<Result<_, _>>()?,
            headers: parse_headers(&given(flags.headers))?,
            streams: !flags.no_streaming,
            streaming_url: streaming_url.transpose()?,
            poll_interval: within(
                "--poll-interval",
                poll_interval,
                Duration::from_millis(1)..=DAY,
            )?,
            tip_lag: within(
                "--tip-lag",
                flags.tip_lag.unwrap_or(DEFAULT_TIP_LAG),
                Duration::ZERO..=DAY,
            )?,
            caps: Caps {
                in_flight: within("--max-in-flight", max_in_flight, 1..=4_096)?,
                per_second: flags
                    .max_rps
                    .map(|rps| within("--max-rps", rps, 0.01..=1e6))
                    .transpose()?,
            },
        };

        check_range(flags.first_block.unwrap_or_default(), flags.last_block)?;
        let schema = given(flags.schema).pop();
        if schema.as_deref().is_some_and(|schema| schema.len() > MAX_SQL_NAME_BYTES) {
            return Err(Error::usage(
                "`--schema` is too long",
                "Postgres keeps 63 bytes of a name",
            ));
        }
        Ok(Settings {
            nodes,
            addresses: AddressBook::parse(&given(flags.contract_addresses))
                .map_err(|error| Error::usage(format!("bad `--contract-address`: {error}"), ""))?,
            events: given(flags.events),
            first_block: flags.first_block,
            last_block: flags.last_block,
            max_undecodable: flags.max_undecodable.unwrap_or(DEFAULT_MAX_UNDECODABLE),
            database_url: given(flags.database_url)
                .pop()
                .unwrap_or_else(|| DEFAULT_DATABASE_URL.to_owned()),
            schema,
            migrates: !flags.no_migrate,
            command: flags.command,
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
        FirstBlock::Height(height) => {
            within("--first-block", height, 0..=crate::engine::MAX_HEIGHT)?
        }
        _ => 0,
    };
    if let Some(LastBlock::Height(last)) = last {
        within("--last-block", last, first..=crate::engine::MAX_HEIGHT)?;
    }
    Ok(())
}
