//! What gives the times or the transactions of many blocks in one request.

use std::ops::Range;

use serde_json::{Value, json};

use super::block::{header, transaction_by_hash};
use super::chain::{Event, hash};
use super::routes::{View, error};
use super::transaction::Sender;
use super::{BlockEvents, Request, Version};
use crate::server::Reply;

pub(super) const NEW_BLOCK_EVENT: &str = "0x1::block::NewBlockEvent";

/// The events that begin the blocks `heights`. Only the events route shows them.
pub(super) fn block_events(view: &View, heights: Range<u64>) -> Vec<Event> {
    let event = |height: u64| {
        let delay = match view.block_events {
            BlockEvents::Unlisted => return None,
            BlockEvents::MissingEvery(blocks) if height.is_multiple_of(blocks) => return None,
            BlockEvents::LateFrom(first) if height >= first => 1,
            BlockEvents::LateOrMissing if matches!(height % 100, 0 | 99) => return None,
            BlockEvents::LateOrMissing => 1,
            _ => 0,
        };
        let time = view.chain.time_of(height).unix_micros() + delay;
        let (block, proposer) = (view.chain.hash_of(height), hash(0));
        let data = format!(
            r#"{{"epoch":"1","failed_proposer_indices":[],"hash":"{block}","height":"{height}","previous_block_votes_bitvec":"0x","proposer":"{proposer}","round":"{height}","time_microseconds":"{time}"}}"#
        );
        Some(Event {
            height,
            order: 0,
            tx_hash: hash(!height),
            sender: Sender::System,
            call: None,
            data,
            is_finished: true,
        })
    };
    heights.filter_map(event).collect()
}

pub(super) fn by_hashes(view: &View, request: &Request) -> Reply {
    if view.version == Version::V11 {
        return error(404, "Not Found");
    }
    let hashes = request.hashes();
    if !(1..=view.hashes_per_request).contains(&hashes.len()) {
        return error(400, "Bad Request: too many hashes, or none");
    }
    let (answered, omitted) = hashes.split_at(hashes.len().min(view.transactions_per_reply));
    let entry = |hash: &&str| {
        let height = view.chain.read().height_of(hash);
        let height = height.filter(|height| (view.oldest..=view.replicated_tip()).contains(height));
        let transaction = height
            .and_then(|height| transaction_by_hash(view, height, &header(view, height), hash));
        format!(
            r#"{{"hash":{},"transaction":{}}}"#,
            Value::from(*hash),
            transaction.as_deref().unwrap_or("null")
        )
    };
    let entries = Vec::from_iter(answered.iter().map(entry)).join(",");
    Reply::json(format!(r#"{{"transactions":[{entries}],"omitted":{}}}"#, json!(omitted)))
}
