//! `doctor`: tries what the indexer assumes of a node, read-only and one request at a time.
//!
//! Each chain has its own checks, in its folder. This module runs them, and records their requests.

use std::collections::BTreeMap;

use reqwest::StatusCode;
use serde_json::json;
use supra_indexer_model::move_type::StructType;

use crate::config::Settings;
use crate::net::recording::{Exchange, Recording};
use crate::source::doctor::{Report, SampleChoice};
use crate::{Chain, Error, IndexerConfig, chains};

const GRPC_RESOURCE_EXHAUSTED: u16 = 8;

/// The chain to examine, and what to take samples from, if not from something common.
#[doc(hidden)]
pub enum DoctorSubject {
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
pub async fn examine(config: IndexerConfig, subject: DoctorSubject) -> Examination {
    let recording = Recording::default();
    let mut arguments = subject.arguments();
    let mut url_flags = Vec::new();
    let report = async {
        let mut settings = config.check()?.pipeline;
        settings.refuse_flags_of_others(subject.chain())?;
        settings.nodes.recording = Some(recording.clone());
        arguments.extend(flags_that_change_requests(&settings));
        url_flags = flags_with_urls(&settings);
        let chain = chains::support(subject.chain())?;
        let mut report = chain.examine(&settings, subject.sample_choice()).await?;
        let exchanges = recording.exchanges();
        report.note("rate limit", Ok(rate_limit(&exchanges)));
        report.request_count = exchanges.len();
        Ok(report)
    };
    let report = report.await;
    Examination { report, arguments, exchanges: recording.exchanges(), url_flags }
}

impl DoctorSubject {
    fn chain(&self) -> Chain {
        match self {
            Self::Supra { .. } => Chain::Supra,
            Self::Sui => Chain::Sui,
            Self::Solana { .. } => Chain::Solana,
        }
    }

    fn sample_choice(&self) -> SampleChoice {
        match self {
            Self::Supra { event } => SampleChoice { event: event.clone(), program: None },
            Self::Sui => SampleChoice { event: None, program: None },
            Self::Solana { program } => SampleChoice { event: None, program: program.clone() },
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

fn flags_that_change_requests(settings: &Settings) -> impl Iterator<Item = String> {
    let version = settings.solana.max_transaction_version;
    let version = version.map(|version| format!("--max-transaction-version={version}"));
    let only_polls = (!settings.nodes.streams).then(|| "--no-streaming".to_owned());
    version.into_iter().chain(only_polls)
}

fn flags_with_urls(settings: &Settings) -> Vec<&'static str> {
    let polled = if settings.sui.store_url.is_some() { "--remote-store-url" } else { "--rpc-url" };
    let streamed = settings.nodes.streaming_url.as_ref().map(|_| "--streaming-url");
    [polled].into_iter().chain(streamed).collect()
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
