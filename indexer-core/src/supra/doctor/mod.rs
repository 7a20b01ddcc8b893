//! Tries what the indexer assumes of a Supra node, read-only and one request at a time.

mod checks;

use std::fmt;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use supra_indexer_model::move_type::StructType;

use super::client::Client;
use super::{stream, urls};
use crate::net::{Backoff, Fault, Node};
use crate::{Error, IndexerConfig};

/// Some network has each of these in most stretches of blocks.
const COMMON_EVENTS: [&str; 2] = ["0x1::coin::CoinDeposit", "0x1::fungible_asset::Deposit"];
/// Enough to wait about five seconds for a replica that lags.
const TRIES: u32 = 5;
const LONGEST_WAIT: Duration = Duration::from_secs(10);

/// What was found. Its text holds no secret.
#[doc(hidden)]
pub struct Report {
    heading: String,
    findings: Vec<(&'static str, Finding)>,
    requests: u32,
}

type Finding = Result<String, Doubt>;

enum Doubt {
    /// The node is not as we assume.
    Broken(String),
    /// The chain gave no way to tell.
    Untried(String),
}

impl From<Fault> for Doubt {
    fn from(fault: Fault) -> Self {
        Self::Broken(fault.to_string())
    }
}

struct Patient {
    client: Client,
    requests: AtomicU32,
}

/// Examines the first node of `config`, by `event` or else by a common one.
///
/// # Errors
///
/// If a setting is malformed, or no node of that network answers.
#[doc(hidden)]
pub async fn examine(config: IndexerConfig, event: Option<StructType>) -> Result<Report, Error> {
    let settings = config.check()?.nodes;
    let [url] = &urls(&settings)?[..] else {
        return Err(Error::usage("several nodes are given", "examine one at a time"));
    };
    let patient =
        Patient { client: Client::new(url.clone(), &settings.headers)?, requests: 0.into() };
    let (client, name) = (&patient.client, patient.client.name());
    let unanswered = |fault| {
        let help = "check `--rpc-url`, any `--header`, and that the node is running";
        Error::new(format!("no node answers at {name}: {fault}"), help)
    };
    let chain_id = patient.ask(|| client.chain_id()).await.map_err(unanswered)?;
    settings.check_network::<Client>(&chain_id)?;
    let tip = patient.ask(|| client.tip()).await.map_err(unanswered)?;
    let end = tip.saturating_sub(checks::MARGIN_BLOCKS);
    let oldest = patient.ask(|| client.oldest(end)).await;

    let common = || COMMON_EVENTS.iter().filter_map(|event| event.parse().ok()).collect();
    let events: Vec<_> = event.map_or_else(common, |event| vec![event]);
    let mut findings = Vec::new();
    match patient.sample(&events, *oldest.as_ref().unwrap_or(&0), end).await {
        Ok(sample) => findings.extend([
            ("events", Ok(sample.to_string())),
            ("paging", patient.paging(&sample).await),
            ("range ends", patient.range_ends(&sample).await),
            ("blocks", patient.blocks(&sample).await),
            ("ABI", patient.abi(&sample).await),
        ]),
        Err(doubt) => findings.push(("events", Err(doubt))),
    }
    findings.push(("pruning", async { patient.pruning(&events[0], oldest?).await }.await));
    for place in stream::places(&settings, [client].into_iter())? {
        findings.push(("stream", patient.stream(place, &chain_id, &events).await));
    }
    let version = env!("CARGO_PKG_VERSION");
    let heading =
        format!("supra-indexer {version} examined {name}: chain {chain_id}, at block {tip}");
    Ok(Report { heading, findings, requests: patient.requests.load(Ordering::Relaxed) })
}

impl Patient {
    /// A fault that may pass is not held against the node at once.
    async fn ask<T, F: Future<Output = Result<T, Fault>>>(
        &self,
        request: impl Fn() -> F,
    ) -> Result<T, Fault> {
        let (mut backoff, mut tries) = (Backoff::new(), 0);
        loop {
            self.requests.fetch_add(1, Ordering::Relaxed);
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
}

impl Report {
    /// Whether it found events, without which most checks cannot be tried.
    pub fn has_sample(&self) -> bool {
        matches!(self.findings.first(), Some((_, Ok(_))))
    }

    pub fn broken_count(&self) -> usize {
        self.findings.iter().filter(|(_, finding)| matches!(finding, Err(Doubt::Broken(_)))).count()
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}\n", self.heading)?;
        for (subject, finding) in &self.findings {
            let (verdict, text) = match finding {
                Ok(text) => ("ok", text),
                Err(Doubt::Broken(text)) => ("FAILED", text),
                Err(Doubt::Untried(text)) => ("untried", text),
            };
            writeln!(f, "{verdict:8}{subject}: {text}")?;
        }
        write!(f, "\n{} requests were sent.", self.requests)
    }
}
