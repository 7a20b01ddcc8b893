//! What `doctor` tries on a Solana node.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use supra_indexer_model::solana::Via;
use tokio::time::timeout;

use super::client::Client;
use super::rpc::{Query, Rpc, SignatureInfo};
use super::transaction::{self, Transaction};
use super::{caps, clients, notifications};
use crate::config::Settings;
use crate::height::Height;
use crate::net::http::Http;
use crate::net::{Fault, Node};
use crate::source::doctor::NotConfirmed::{Broken, Untried};
use crate::source::doctor::{
    Finding, NotConfirmed, Report, STREAM_TIMEOUT, ask, compression, identify, only,
};
use crate::{Error, Pubkey};

/// The Token program, which is in use on every network.
const COMMON_PROGRAM: &str = "TokenkegQfeZyiNwAJbNbGKPFXCWuBvf9Ss623VQ5DA";
const SAMPLE_SIGNATURES: usize = 20;
const PAGE: usize = 7;
const TRANSACTIONS_READ: usize = 4;
/// Servers should all have the slots that are this far below the tip, and none those this far past it.
const MARGIN_SLOTS: u64 = 50;
const FAR_PAST_TIP: u64 = 1_000_000;

struct Examiner {
    client: Client,
    program: String,
    tip: Height,
}

/// Takes its samples from `program`, or else from a common one.
pub(super) async fn examine(settings: &Settings, program: Option<&str>) -> Result<Report, Error> {
    let program = program.unwrap_or(COMMON_PROGRAM).parse::<Pubkey>();
    let program = program.map_err(|error| Error::usage(format!("bad `--program`: {error}"), ""))?;
    let client = only(clients(settings)?)?;
    let settings = &settings.nodes;
    let (chain_id, tip) = identify(&client, settings).await?;
    let servers = notifications::servers(settings, &[client.http()], caps(settings, false))?;

    let mut report = Report::new(client.name(), &chain_id, tip);
    let examiner = Examiner { client, program: program.to_string(), tip };
    match examiner.sample().await {
        Ok(sample) => {
            report.check("signatures", Ok(examiner.describe(&sample)));
            report.check("paging", examiner.paging(&sample).await);
            report.check("transactions", examiner.transactions(&sample).await);
        }
        Err(not_confirmed) => {
            report.check("signatures", Err(not_confirmed));
            report.lacks_sample(
                "name a program that is in use with `--program`; if that gives none either, try another node",
            );
        }
    }
    report.check("future slot", examiner.future_slot().await);
    report.check("unknown signature", examiner.unknown_signature().await);
    if settings.streams {
        report.check("stream", examiner.stream(&servers).await);
    }
    report.note("history", examiner.history().await);
    report.note("compression", examiner.compression().await);
    Ok(report)
}

impl Examiner {
    fn query<'a>(&'a self, before: Option<&'a str>, limit: usize) -> Query<'a> {
        let min_context_slot = self.tip.saturating_sub(MARGIN_SLOTS);
        Query { program: &self.program, before, limit, min_context_slot }
    }

    async fn list(
        &self,
        before: Option<&str>,
        limit: usize,
    ) -> Result<Option<Vec<SignatureInfo>>, Fault> {
        let query = self.query(before, limit);
        ask(|| self.client.signatures(&query)).await
    }

    /// At least two entries, newest first.
    async fn sample(&self) -> Result<Vec<SignatureInfo>, NotConfirmed> {
        let sample = self.list(None, SAMPLE_SIGNATURES).await?.unwrap_or_default();
        if sample.len() < 2 {
            return Err(Untried(format!("it lists fewer than two for {}", self.program)));
        }
        if !sample.is_sorted_by(|a, b| a.slot >= b.slot) {
            return Err(Broken("they are not listed from the newest back".to_owned()));
        }
        Ok(sample)
    }

    fn describe(&self, sample: &[SignatureInfo]) -> String {
        let has_positions = sample.iter().all(|entry| entry.transaction_index.is_some());
        let positions = if has_positions { "with" } else { "without" };
        format!(
            "{} of {}, newest first, {positions} their positions in the block",
            sample.len(),
            self.program
        )
    }

    async fn paging(&self, sample: &[SignatureInfo]) -> Finding {
        let mut before = &sample[0].signature;
        for expected in sample[1..].chunks(PAGE) {
            let page = self.list(Some(before), expected.len()).await?.unwrap_or_default();
            if !page
                .iter()
                .map(|entry| &entry.signature)
                .eq(expected.iter().map(|entry| &entry.signature))
            {
                return Err(Broken(format!(
                    "the page before {before} is not what one long page has there"
                )));
            }
            before = &expected[expected.len() - 1].signature;
        }
        Ok(format!("pages of {PAGE} give the same signatures as one page"))
    }

    async fn transaction(
        &self,
        SignatureInfo { signature, slot, .. }: &SignatureInfo,
    ) -> Result<Transaction, Fault> {
        ask(|| async {
            let json = self.client.transaction(signature, *slot).await?;
            let json = json.ok_or_else(|| {
                Fault::Busy(format!("it lists {signature}, but does not have it"))
            })?;
            let programs = transaction::Programs { all: vec![&self.program], ..Default::default() };
            let parsed = transaction::parse(&json, signature, &programs);
            parsed.map_err(|error| {
                Fault::Busy(format!("{signature}: {}", self.client.quote(error.reason())))
            })
        })
        .await
    }

    /// Those that succeeded come first, since only they have events.
    async fn transactions(&self, sample: &[SignatureInfo]) -> Finding {
        let mut entries: Vec<_> = sample.iter().collect();
        entries.sort_by_key(|entry| entry.err.is_some());
        entries.truncate(TRANSACTIONS_READ);
        let mut truncated = 0;
        let mut carriers = BTreeSet::new();
        for entry in &entries {
            let transaction = self.transaction(entry).await?;
            let signature = &entry.signature;
            if transaction.outcome.success == entry.err.is_some() {
                return Err(Broken(format!(
                    "{signature} and its entry in the list disagree on its success"
                )));
            }
            if transaction.lacks_inner {
                return Err(Broken(format!("{signature} came without its inner instructions")));
            }
            truncated += usize::from(transaction.lacks_logs);
            carriers.extend(transaction.emitted.iter().filter_map(|emitted| match emitted.via {
                Via::Log => Some("`Program data:`"),
                Via::Cpi => Some("inner instructions"),
                // Without a discriminator, a short word of prose cannot be told from base64.
                Via::LegacyLog | Via::Any => None,
            }));
        }
        let carriers = match Vec::from_iter(carriers).join(" and ") {
            none if none.is_empty() => none,
            carriers => format!("; the program emits by {carriers}"),
        };
        Ok(format!(
            "{} were read, and {truncated} had truncated or no logs{carriers}",
            entries.len()
        ))
    }

    /// A server that lags must refuse, or its short list would be taken for a whole one.
    async fn future_slot(&self) -> Finding {
        let query = Query { min_context_slot: self.tip + FAR_PAST_TIP, ..self.query(None, 1) };
        let refusal = ask(|| async {
            match self.client.signatures(&query).await {
                Ok(_) => Ok(None),
                Err(Fault::Busy(reason)) if reason.starts_with("error ") => Ok(Some(reason)),
                Err(fault) => Err(fault),
            }
        });
        match refusal.await? {
            Some(reason) => {
                Ok(format!("it refuses a `minContextSlot` that it has not reached, with {reason}"))
            }
            None => Err(Broken(
                "it ignores `minContextSlot`, so a server that lags can hide transactions"
                    .to_owned(),
            )),
        }
    }

    async fn unknown_signature(&self) -> Finding {
        let unknown = bs58::encode([7; 64]).into_string();
        match self.list(Some(&unknown), 1).await?.as_deref() {
            None => Ok("as `before`, one is an error".to_owned()),
            Some([]) => Ok("as `before`, one gives an empty list".to_owned()),
            Some(_) => Err(Broken(
                "as `before`, one is ignored, so paging could go round in circles".to_owned(),
            )),
        }
    }

    /// It waits only for the acknowledgement, since a busy program's logs are billed.
    async fn stream(&self, servers: &[Http]) -> Finding {
        let programs = BTreeSet::from([self.program.clone()]);
        let mut faults = Vec::new();
        for (position, server) in servers.iter().enumerate() {
            let mut socket = match notifications::subscribe(server, &programs).await {
                Ok(socket) => socket,
                Err(fault) => {
                    faults.push(fault.to_string());
                    continue;
                }
            };
            let silent =
                |_| Broken(format!("the subscription had no answer for {STREAM_TIMEOUT:?}"));
            let answer = timeout(STREAM_TIMEOUT, socket.receive()).await.map_err(silent)?;
            let answer = answer.map_err(|closed| Broken(server.quote(&closed.to_string())))?;
            let answer: Value = serde_json::from_slice(answer.as_ref()).unwrap_or_default();
            if answer.get("result").is_none() {
                faults.push(server.quote(&answer["error"].to_string()));
                continue;
            }
            let port = if position == 0 { "" } else { " on the next port" };
            return Ok(format!("`logsSubscribe` is accepted{port}"));
        }
        Err(Untried(format!("it has none, so an indexer would only poll: {}", faults.join("; "))))
    }

    async fn history(&self) -> Finding {
        Ok(format!("it keeps the slots from {}", ask(|| self.client.oldest(self.tip)).await?))
    }

    async fn compression(&self) -> Finding {
        let http = self.client.http().without_decompression();
        let http = http.map_err(|error| Untried(error.problem().to_owned()))?;
        // A short reply may be left as it is.
        let params = json!([self.program, { "limit": SAMPLE_SIGNATURES }]);
        let call = json!({ "jsonrpc": "2.0", "id": 1, "method": "getSignaturesForAddress", "params": params });
        compression(&ask(|| http.post(&[], call.to_string())).await?)
    }
}
