//! What Supra leaves undocumented, and the indexer is built not to depend on. Each answer is only noted.

use std::ops::Range;

use reqwest::StatusCode;
use serde_json::Value;

use super::Examiner;
use super::checks::Sample;
use super::transactions::items;
use crate::chains::supra::bulk::NEW_BLOCK_EVENT;
use crate::chains::supra::client::padded;
use crate::chains::supra::clients;
use crate::chains::supra::rpc::Query;
use crate::config::NodeSettings;
use crate::height::Height;
use crate::net::Fault;
use crate::net::http::Reply;
use crate::net::recording::Body;
use crate::source::doctor::NotConfirmed::Untried;
use crate::source::doctor::{Finding, Report, ask, compression, only};

const BLOCK_TIMES_COMPARED: u64 = 2;
/// No server is this far ahead of the one that named the tip.
const FAR_PAST_TIP: u64 = 50_000;

impl Examiner {
    pub(super) async fn probe(
        &self,
        sample: &Sample,
        tip: Height,
        settings: &NodeSettings,
        report: &mut Report,
    ) {
        let event = sample.event.to_string();
        let past_tip = tip..tip + FAR_PAST_TIP;
        let unknown_type = format!("{}::NoSuchEvent", sample.event.module);
        report.note("block times", self.block_times(sample).await);
        report.note("block rate", self.block_rate(sample).await);
        report.note("cursors", self.cursor_on_new_connection(sample, settings).await);
        report.note("range past the tip", self.describe_events(&event, Some(past_tip)).await);
        report.note("no range", self.describe_events(&event, None).await);
        report.note(
            "unknown type",
            self.describe_events(&unknown_type, Some(sample.heights.clone())).await,
        );
        report.note("padded addresses", self.padded_addresses(sample).await);
        report.note(
            "missing module",
            self.describe(&["accounts", "0x1", "modules", "no_such_module"]).await,
        );
        report.note("age of state", self.age_of_state().await);
        report.note("stream's first message", first_streamed_message(settings));
        report.note("compression", self.compression(sample).await);
    }

    pub(super) fn quote(&self, text: &str) -> String {
        self.client.http().quote(text)
    }

    /// Any reply but one that asks for a wait, since a refusal is an answer here too.
    async fn get(&self, route: &[&str], query: &[(&str, &str)]) -> Result<Reply, Fault> {
        ask(|| async {
            let reply = self.client.get(route, query).await?;
            match reply.status {
                StatusCode::TOO_MANY_REQUESTS => Err(self.client.http().status_fault(&reply)),
                _ => Ok(reply),
            }
        })
        .await
    }

    pub(super) async fn json(
        &self,
        route: &[&str],
        query: &[(&str, &str)],
    ) -> Result<Value, Fault> {
        ask(|| async { self.client.http().json(&self.client.get(route, query).await?) }).await
    }

    async fn describe(&self, route: &[&str]) -> Finding {
        let reply = self.get(route, &[]).await?;
        Ok(match reply.status {
            StatusCode::OK => "it answers 200".to_owned(),
            _ => format!("it answers {}", self.client.http().status_fault(&reply)),
        })
    }

    async fn events_reply(
        &self,
        event: &str,
        heights: Option<Range<Height>>,
    ) -> Result<Reply, Fault> {
        let bounds = heights.map(|heights| [heights.start.to_string(), heights.end.to_string()]);
        let names = ["start_height", "end_height"].into_iter();
        let query: Vec<_> = names.zip(bounds.iter().flatten().map(String::as_str)).collect();
        self.get(&["events", event], &query).await
    }

    pub(super) async fn describe_events(
        &self,
        event: &str,
        heights: Option<Range<Height>>,
    ) -> Finding {
        let reply = self.events_reply(event, heights).await?;
        let page: Value = match self.client.http().json(&reply) {
            Ok(page) => page,
            Err(refusal) => return Ok(format!("it answers {refusal}")),
        };
        let heights: Vec<_> =
            items(&page["data"]).iter().filter_map(|item| item["block_height"].as_u64()).collect();
        Ok(match (heights.first(), heights.last()) {
            (Some(first), Some(last)) => {
                format!("it answers with {} events, from block {first} to {last}", heights.len())
            }
            _ => "it answers with no events".to_owned(),
        })
    }

    async fn header_time(&self, height: Height) -> Result<Option<u64>, Fault> {
        Ok(time_of(&self.json(&["block", "height", &height.to_string()], &[]).await?))
    }

    /// If this event has the header's time, one page gives the times of a hundred blocks.
    async fn block_times(&self, sample: &Sample) -> Finding {
        let heights = sample.heights.start..sample.heights.start + BLOCK_TIMES_COMPARED;
        let reply = self.events_reply(NEW_BLOCK_EVENT, Some(heights.clone())).await?;
        let page: Value = self.client.http().json(&reply)?;
        let mut has_own_height = true;
        for height in heights.start.until(heights.end) {
            let item =
                items(&page["data"]).iter().find(|item| item["block_height"] == height.to_u64());
            let Some(fields) = item.map(|item| &item["event"]["data"]) else {
                return Ok(format!("the events route has no {NEW_BLOCK_EVENT} for block {height}"));
            };
            let stated = number(&fields["time_microseconds"]);
            if stated.is_none() || stated != self.header_time(height).await? {
                return Ok(format!(
                    "the {NEW_BLOCK_EVENT} of block {height} does not have its header's time"
                ));
            }
            has_own_height &= number(&fields["height"]) == Some(height.to_u64());
        }
        let height = if has_own_height { "and its height" } else { "but another height" };
        Ok(format!("{NEW_BLOCK_EVENT} has the time of its block's header, {height}"))
    }

    async fn block_rate(&self, sample: &Sample) -> Finding {
        let first = sample.heights.start;
        let began = self.header_time(first).await?;
        let newest = self.json(&["block"], &[]).await?;
        let blocks =
            number(&newest["header"]["height"]).and_then(|tip| tip.checked_sub(first.to_u64()));
        let micros = time_of(&newest).zip(began).and_then(|(now, then)| now.checked_sub(then));
        match (blocks, micros) {
            (Some(blocks), Some(micros @ 1..)) => Ok(format!(
                "{:.1} a second, over {blocks} blocks",
                blocks as f64 * 1e6 / micros as f64
            )),
            _ => Err(Untried("the headers have no rising times".to_owned())),
        }
    }

    /// A new connection may reach another server.
    async fn cursor_on_new_connection(&self, sample: &Sample, settings: &NodeSettings) -> Finding {
        let mut query = Query { heights: sample.heights.clone(), cursor: None };
        query.cursor = self.page(&sample.event, &query, 1).await?.next_cursor;
        if query.cursor.is_none() {
            return Err(Untried("a page of one event had no cursor".to_owned()));
        }
        let other = clients(settings)
            .and_then(only)
            .map_err(|error| Untried(error.problem().to_owned()))?;
        Ok(match ask(|| other.page(&sample.event, query.clone(), 1)).await {
            Ok(_) => "one is accepted on a new connection".to_owned(),
            Err(fault) => format!("on a new connection, one gives {fault}"),
        })
    }

    async fn padded_addresses(&self, Sample { event, heights, .. }: &Sample) -> Finding {
        let text = event.to_string();
        let (short, rest) = text.split_once("::").unwrap_or_default();
        let padded = padded(&event.module.account);
        let in_type =
            self.describe_events(&format!("{padded}::{rest}"), Some(heights.clone())).await?;
        let as_padded =
            self.describe(&["accounts", &padded, "modules", &event.module.name]).await?;
        let as_short = self.describe(&["accounts", short, "modules", &event.module.name]).await?;
        Ok(format!(
            "in a type, {in_type}; as an account, {as_padded}, and for the short form {as_short}"
        ))
    }

    /// No reply says which block a resource was read at, but this one holds the height itself.
    async fn age_of_state(&self) -> Finding {
        let tip = number(&self.json(&["block"], &[]).await?["header"]["height"]);
        let resource =
            self.json(&["accounts", "0x1", "resources", "0x1::block::BlockResource"], &[]).await?;
        match (tip, number(&resource["data"]["height"])) {
            (Some(tip), Some(height)) => {
                Ok(format!("just after the tip was {tip}, a resource had the height {height}"))
            }
            _ => Err(Untried("0x1::block::BlockResource has no height".to_owned())),
        }
    }

    async fn compression(&self, sample: &Sample) -> Finding {
        let http = self.client.http().without_decompression();
        let http = http.map_err(|error| Untried(error.problem().to_owned()))?;
        let route = ["rpc", "v3", "block", "height", &sample.heights.start.to_string()];
        compression(&ask(|| http.get(&route, &[("with_finalized_transactions", "true")])).await?)
    }
}

fn first_streamed_message(settings: &NodeSettings) -> Finding {
    let exchanges = settings.recording.iter().flat_map(|recording| recording.exchanges());
    let mut opened = exchanges
        .filter(|exchange| exchange.status == Some(StatusCode::SWITCHING_PROTOCOLS.as_u16()));
    let first = opened.next().and_then(|exchange| exchange.replies.into_iter().next());
    let Some(Body::Text(message)) = first else { return Err(Untried("none came".to_owned())) };
    let message: Value = serde_json::from_str(&message).unwrap_or_default();
    Ok(match (message.get("result"), message.get("params")) {
        (Some(_), _) => "it is the acknowledgement".to_owned(),
        (None, Some(_)) => "it is a block, before any acknowledgement".to_owned(),
        (None, None) => "it is neither the acknowledgement nor a block".to_owned(),
    })
}

fn time_of(block: &Value) -> Option<u64> {
    number(&block["header"]["timestamp"]["microseconds_since_unix_epoch"])
}

/// Move's `u64` is a string in JSON, and the node's own is a number.
fn number(value: &Value) -> Option<u64> {
    value.as_u64().or_else(|| value.as_str()?.parse().ok())
}
