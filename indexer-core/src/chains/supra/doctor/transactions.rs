//! Whether the events route lists the unusual transactions and events that a few blocks happen to hold.

use std::collections::BTreeMap;

use serde_json::Value;
use supra_indexer_model::move_type::StructType;

use super::Examiner;
use super::checks::Sample;
use crate::chains::supra::rpc::PAGE_EVENTS;
use crate::chains::supra::transaction::UNFINISHED;
use crate::height::Height;
use crate::source::doctor::NotConfirmed::{Broken, Untried};
use crate::source::doctor::{Finding, NotConfirmed, Report};

const BLOCKS_READ: usize = 4;
const KINDS_TRIED: usize = 6;

/// An event as its block holds it.
struct Held {
    height: Height,
    tx_hash: String,
    /// Its transaction's `txn_type` and `status`.
    kind: String,
    is_finished: bool,
    ty: StructType,
    data: Value,
}

impl Examiner {
    pub(super) async fn examine_transactions(&self, sample: &Sample, report: &mut Report) {
        let held = match self.events_in_blocks(sample).await {
            Ok(held) => held,
            Err(not_confirmed) => return report.check("kinds of transaction", Err(not_confirmed)),
        };
        report.check("kinds of transaction", self.kinds(&held).await);
        report.check("unfinished transactions", self.unfinished(&held).await);
        report.check("identical events", self.identical(&held).await);
        report.check("generic events", self.generic(&held).await);
        report.note("enums", enums(&held));
    }

    async fn events_in_blocks(&self, sample: &Sample) -> Result<Vec<Held>, NotConfirmed> {
        let mut held = Vec::new();
        for height in sample.fullest_blocks().take(BLOCKS_READ) {
            let route = ["block", "height", &height.to_string()];
            let block = self.json(&route, &[("with_finalized_transactions", "true")]).await?;
            for transaction in items(&block["transactions"]) {
                let text = |field: &str| transaction[field].as_str().unwrap_or("unknown");
                for event in items(&transaction["output"]["Move"]["events"]) {
                    let Some(Ok(ty)) = event["type"].as_str().map(str::parse) else { continue };
                    held.push(Held {
                        height,
                        tx_hash: text("hash").to_ascii_lowercase(),
                        kind: self.quote(&format!("{} ({})", text("txn_type"), text("status"))),
                        is_finished: !UNFINISHED.contains(&text("status")),
                        ty,
                        data: event["data"].clone(),
                    });
                }
            }
        }
        Ok(held)
    }

    /// Fails unless the route lists as many events like `event` as its transaction has, if it finished.
    async fn compare(&self, event: &Held, all: &[Held]) -> Result<(), NotConfirmed> {
        let Held { height, tx_hash, kind, ty, .. } = event;
        let is_alike = |other: &&Held| {
            other.is_finished && (other.height, &other.tx_hash, &other.ty) == (*height, tx_hash, ty)
        };
        let expected = all.iter().filter(is_alike).count();
        let listed = self.read(ty, *height..height.next(), PAGE_EVENTS).await?;
        match listed.iter().filter(|seen| seen.tx_hash == *tx_hash).count() {
            count if count == expected => Ok(()),
            count => Err(Broken(format!(
                "for a transaction of the kind {kind} in block {height}, the events route lists {count} \
                 of {ty}, not {expected}"
            ))),
        }
    }

    async fn kinds(&self, held: &[Held]) -> Finding {
        let plain = held.iter().filter(|event| event.is_finished && event.ty.arguments.is_empty());
        let by_kind: BTreeMap<_, _> = plain.map(|event| (&*event.kind, event)).collect();
        let mut kinds = Vec::new();
        for (kind, event) in by_kind.into_iter().take(KINDS_TRIED) {
            self.compare(event, held).await?;
            kinds.push(kind);
        }
        if kinds.is_empty() {
            return Err(none_held("a plain event"));
        }
        Ok(format!("the events route covers {}", kinds.join(", ")))
    }

    async fn unfinished(&self, held: &[Held]) -> Finding {
        let event = held.iter().find(|event| !event.is_finished);
        self.compare(event.ok_or_else(|| none_held("one with events"))?, held).await?;
        Ok("the events route leaves their events out, as blocks do".to_owned())
    }

    async fn identical(&self, held: &[Held]) -> Finding {
        let mut earlier = BTreeMap::new();
        let same_type_event = held.iter().filter(|event| event.is_finished).find(|event| {
            let content = (&event.tx_hash, event.ty.to_string(), event.data.to_string());
            earlier.insert(content, event.height) == Some(event.height)
        });
        self.compare(same_type_event.ok_or_else(|| none_held("two in one transaction"))?, held)
            .await?;
        Ok("the events route lists both of two in one transaction".to_owned())
    }

    async fn generic(&self, held: &[Held]) -> Finding {
        let event = held.iter().find(|event| event.is_finished && !event.ty.arguments.is_empty());
        let event = event.ok_or_else(|| none_held("one"))?;
        self.compare(event, held).await?;
        let bare = StructType { arguments: Vec::new(), ..event.ty.clone() };
        let answer = self
            .describe_events(&bare.to_string(), Some(event.height..event.height.next()))
            .await?;
        Ok(format!("they are found by their whole type; by the bare name, {answer}"))
    }
}

fn enums(held: &[Held]) -> Finding {
    let event = held.iter().find(|event| event.data.to_string().contains(r#""__variant__":"#));
    let event = event.ok_or_else(|| none_held("one"))?;
    Ok(format!("{} has one, as an object with `__variant__`", event.ty))
}

fn none_held(what: &str) -> NotConfirmed {
    Untried(format!("the blocks that were read did not hold {what}"))
}

pub(super) fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}
