//! `doctor`: tries what the indexer assumes of a node, read-only and one request at a time.
//!
//! Each chain has its own checks, in its folder. This module has what they share.

mod report;

use std::collections::BTreeMap;
use std::time::Duration;

use reqwest::StatusCode;
use serde_json::json;
use supra_indexer_model::move_type::StructType;

pub use report::Report;
pub(crate) use report::{Doubt, Finding};

use crate::config::NodeSettings;
use crate::net::http::Reply;
use crate::net::recording::{Exchange, Recording};
use crate::net::{Fault, Node};
use crate::retry::Backoff;
use crate::{Chain, Error, IndexerConfig};

/// Enough to wait about five seconds for a replica that lags.
const TRIES: u32 = 5;
const LONGEST_WAIT: Duration = Duration::from_secs(10);
const GRPC_RESOURCE_EXHAUSTED: u16 = 8;

/// The chain to examine, and what to take samples from, if not from something common.
#[doc(hidden)]
pub enum Subject {
    Supra { event: Option<StructType> },
    Sui,
    Solana { program: Option<String> },
}

/// What was found, and the requests that showed it. Neither holds a secret.
#[doc(hidden)]
pub struct Examination {
    /// An error means a malformed setting, or that no node of that network answers.
    pub report: Result<Report, Error>,
    /// The arguments of `doctor` that decide which requests it sends.
    arguments: Vec<String>,
    exchanges: Vec<Exchange>,
    /// The flags whose URLs a replay has to stand in for.
    url_flags: Vec<&'static str>,
}

/// Examines the node of `config`.
#[doc(hidden)]
pub async fn examine(config: IndexerConfig, subject: Subject) -> Examination {
    let recording = Recording::default();
    let mut arguments = subject.arguments();
    let mut url_flags = Vec::new();
    let report = async {
        let mut settings = config.check()?;
        settings.refuse_flags_of_others(subject.chain())?;
        settings.nodes.recording = Some(recording.clone());
        arguments.extend(flags_that_change_requests(&settings.nodes));
        url_flags = flags_with_urls(&settings.nodes);
        let mut report = match &subject {
            Subject::Supra { event } => {
                crate::chains::supra::doctor::examine(&settings.nodes, event.clone()).await?
            }
            #[cfg(feature = "sui")]
            Subject::Sui => crate::chains::sui::doctor::examine(&settings.nodes).await?,
            #[cfg(feature = "solana")]
            Subject::Solana { program } => {
                crate::chains::solana::doctor::examine(&settings.nodes, program.as_deref()).await?
            }
            #[allow(unreachable_patterns)]
            other => return Err(other.chain().not_built()),
        };
        let exchanges = recording.exchanges();
        report.note("rate limit", Ok(rate_limit(&exchanges)));
        report.request_count = exchanges.len();
        Ok(report)
    };
    let report = report.await;
    Examination { report, arguments, exchanges: recording.exchanges(), url_flags }
}

impl Subject {
    fn chain(&self) -> Chain {
        match self {
            Self::Supra { .. } => Chain::Supra,
            Self::Sui => Chain::Sui,
            Self::Solana { .. } => Chain::Solana,
        }
    }

    /// The arguments of `doctor` that choose it.
    fn arguments(&self) -> Vec<String> {
        let sample = match self {
            Self::Supra { event } => event.as_ref().map(|event| format!("--event={event}")),
            Self::Sui => None,
            Self::Solana { program } => {
                program.as_ref().map(|program| format!("--program={program}"))
            }
        };
        let chain = format!("--chain={}", self.chain().to_string().to_lowercase());
        [chain].into_iter().chain(sample).collect()
    }
}

impl Examination {
    /// The name and the text of each file of `--record`.
    pub fn files(&self) -> [(&'static str, String); 3] {
        let run = json!({
            "format": 1,
            "version": env!("CARGO_PKG_VERSION"),
            "arguments": self.arguments,
            "url_flags": self.url_flags,
        });
        let lines = self.exchanges.iter().map(|exchange| format!("{}\n", json!(exchange)));
        let report = match &self.report {
            Ok(report) => format!("{report}\n"),
            Err(error) => format!("error: {error}\n"),
        };
        [
            ("run.json", format!("{run:#}\n")),
            ("exchanges.jsonl", lines.collect()),
            ("report.txt", report),
        ]
    }
}

fn flags_that_change_requests(settings: &NodeSettings) -> impl Iterator<Item = String> {
    let version = settings.max_transaction_version;
    let version = version.map(|version| format!("--max-transaction-version={version}"));
    let only_polls = (!settings.streams).then(|| "--no-streaming".to_owned());
    version.into_iter().chain(only_polls)
}

fn flags_with_urls(settings: &NodeSettings) -> Vec<&'static str> {
    let polled = if settings.store_url.is_some() { "--remote-store-url" } else { "--rpc-url" };
    let streamed = settings.streaming_url.as_ref().map(|_| "--streaming-url");
    [polled].into_iter().chain(streamed).collect()
}

/// The one node that `nodes` must be.
pub(crate) fn only<N>(nodes: Vec<N>) -> Result<N, Error> {
    match <[N; 1]>::try_from(nodes) {
        Ok([node]) => Ok(node),
        Err(_) => Err(Error::usage("several nodes are given", "examine one at a time")),
    }
}

/// The chain id and the tip of `node`, which must answer and be of any `--network` that is given.
pub(crate) async fn identify<N: Node>(
    node: &N,
    settings: &NodeSettings,
) -> Result<(String, u64), Error> {
    let unanswered = |fault: Fault| {
        let help = "check its URL, `--chain`, any `--header`, and that the node is running";
        Error::node(format!("no node answers at {}: {fault}", node.name()), help)
    };
    let chain_id = ask(|| node.chain_id()).await.map_err(unanswered)?;
    settings.check_network::<N>(&chain_id)?;
    let tip = ask(|| node.tip()).await.map_err(unanswered)?;
    Ok((chain_id, tip))
}

/// Sends `request`, and again after a fault that may pass, so that one such is not held against the node.
pub(crate) async fn ask<T, F: Future<Output = Result<T, Fault>>>(
    request: impl Fn() -> F,
) -> Result<T, Fault> {
    let mut backoff = Backoff::new();
    let mut tries = 0;
    loop {
        tries += 1;
        let wait = match request().await {
            Err(Fault::Throttled { wait }) if tries < TRIES => {
                wait.unwrap_or(Duration::from_secs(1))
            }
            Err(Fault::Busy(_) | Fault::Down(_) | Fault::Garbled(_)) if tries < TRIES => {
                8 * backoff.delay()
            }
            Err(Fault::TimedOut) if tries == 1 => Duration::ZERO,
            outcome => return outcome,
        };
        tokio::time::sleep(wait.min(LONGEST_WAIT)).await;
    }
}

/// Whether `reply`, which was asked for with gzip and has not been decompressed, uses it.
pub(crate) fn compression(reply: &Reply) -> Finding {
    match reply.header("content-encoding") {
        _ if reply.status != StatusCode::OK => {
            Err(Doubt::Untried(format!("it answered {}", reply.status)))
        }
        Some("gzip") => Ok("its replies come in gzip".to_owned()),
        _ => Ok("its replies come uncompressed".to_owned()),
    }
}

/// Only what these few requests happened to show. Finding the limit would mean exceeding it.
fn rate_limit(exchanges: &[Exchange]) -> String {
    let is_refusal = |exchange: &&Exchange| match exchange.request.method.as_str() {
        "GRPC" => exchange.status == Some(GRPC_RESOURCE_EXHAUSTED),
        _ => exchange.status == Some(StatusCode::TOO_MANY_REQUESTS.as_u16()),
    };
    let refusals = exchanges.iter().filter(is_refusal).count();

    let mut lowest_limits = BTreeMap::new();
    for (name, value) in exchanges.iter().flat_map(|exchange| &exchange.headers) {
        let is_limit = name.starts_with("x-ratelimit-") && name.ends_with("-limit");
        if is_limit && let Ok(limit) = value.parse::<u64>() {
            let lowest = lowest_limits.entry(name).or_insert(limit);
            *lowest = limit.min(*lowest);
        }
    }
    let stated: Vec<_> =
        lowest_limits.iter().map(|(name, limit)| format!("{name} {limit}")).collect();
    let stated = if stated.is_empty() { "no limit".to_owned() } else { stated.join(", ") };
    format!("it states {stated}, and refused {refusals} of the requests as too many")
}
