//! A checkpoint, reduced to what the collectors subscribe to. Nothing here does I/O.
//!
//! Only BCS is read, which every source has. Transactions are
//! hashed and never decoded, since they gain variants with each upgrade of the protocol.

use std::sync::Arc;

use serde::Deserialize;
use sui_sdk_types::hash::Hasher;
use sui_sdk_types::{Digest, StructTag, TransactionEvents};
use supra_indexer_model::address::MoveAddress;
use supra_indexer_model::move_type::{Account, StructType};

use super::objects::Objects;
use super::proto;
use crate::height::Height;
use crate::item::{Item, WholeBlock};
use crate::net::Malformed;
use crate::raw_event::Details;
use crate::source::Block;
use crate::{Address, RawEvent, Timestamp};

/// What a collector takes from a checkpoint.
pub(super) enum CheckpointFilter {
    Events(StructType),
    Objects(StructType),
    Whole,
}

/// What a checkpoint must come with, beside its events. Objects are two thirds of its bytes.
#[derive(Clone, Copy, Default)]
pub(super) struct Parts {
    pub transactions: bool,
    pub objects: bool,
}

impl Parts {
    pub fn for_filters(filters: &[CheckpointFilter]) -> Self {
        Self {
            transactions: filters.iter().any(CheckpointFilter::is_whole),
            objects: filters.iter().any(|filter| matches!(filter, CheckpointFilter::Objects(_))),
        }
    }
}

pub(super) struct Summary {
    pub height: Height,
    pub epoch: u64,
    pub time: Timestamp,
    pub digest: String,
    pub previous_digest: Option<String>,
    /// The digest of its list of transactions.
    content_digest: Digest,
}

/// How a `CheckpointSummary` begins. What follows has enums, which an upgrade may extend.
#[derive(Deserialize)]
struct Head {
    epoch: u64,
    sequence_number: u64,
    _total_transactions: u64,
    content_digest: Digest,
    previous_digest: Option<Digest>,
    _gas_costs: [u64; 4],
    timestamp_ms: u64,
}

impl Head {
    /// BCS refuses bytes that are left over, and only the previous digest varies in length.
    fn read(summary: &[u8]) -> bcs::Result<Self> {
        const DIGEST: usize = 1 + Digest::LENGTH;
        const FLAG_AT: usize = 3 * size_of::<u64>() + DIGEST;
        let previous = if summary.get(FLAG_AT) == Some(&0) { 0 } else { DIGEST };
        let length = FLAG_AT + 1 + previous + 5 * size_of::<u64>();
        bcs::from_bytes(summary.get(..length).unwrap_or(summary))
    }
}

pub(super) fn blob(bcs: Option<&proto::Bcs>) -> Option<&[u8]> {
    bcs?.value.as_deref()
}

fn digest(kind: &str, bcs: &[u8]) -> Digest {
    let mut hasher = Hasher::new();
    hasher.update(kind);
    hasher.update(bcs);
    hasher.finalize()
}

pub(super) fn summary(checkpoint: &proto::Checkpoint) -> Result<Summary, Malformed> {
    let bytes = checkpoint.summary.as_ref().and_then(|summary| blob(summary.bcs.as_ref()));
    let bytes = bytes.ok_or_else(|| Malformed::new("it has no summary"))?;
    let summary = Head::read(bytes)
        .map_err(|error| Malformed::new(format!("its summary is malformed: {error}")))?;
    let number = summary.sequence_number;
    let is_as_stated = checkpoint.sequence_number.is_none_or(|stated| stated == number);
    let Some(height) = Height::new(number).filter(|_| is_as_stated) else {
        return Err(Malformed::new(format!("its summary is that of checkpoint {number}")));
    };
    let micros = i64::try_from(summary.timestamp_ms).ok().and_then(|ms| ms.checked_mul(1_000));
    Ok(Summary {
        height,
        epoch: summary.epoch,
        time: micros
            .and_then(Timestamp::from_unix_micros)
            .ok_or_else(|| Malformed::new("its time is out of range"))?,
        digest: digest("CheckpointSummary::", bytes).to_string(),
        previous_digest: summary.previous_digest.as_ref().map(Digest::to_string),
        content_digest: summary.content_digest,
    })
}

/// Fails unless `checkpoint` came with all its transactions. Some archives leave them out with no error.
fn check_transaction_count(
    checkpoint: &proto::Checkpoint,
    summary: &Summary,
) -> Result<(), Malformed> {
    /// The BCS of `CheckpointContents` without a transaction, in its two versions.
    const EMPTY_CONTENTS: [&[u8]; 2] = [&[0, 0, 0], &[1, 0]];

    let sent = checkpoint.transactions.len();
    let contents = checkpoint.contents.as_ref().and_then(|contents| blob(contents.bcs.as_ref()));
    let is_empty = || {
        EMPTY_CONTENTS
            .iter()
            .any(|bcs| digest("CheckpointContents::", bcs) == summary.content_digest)
    };
    match contents.and_then(transaction_count) {
        Some(listed) if listed != sent => {
            Err(Malformed::new(format!("it came with {sent} of its {listed} transactions")))
        }
        None if sent == 0 && !is_empty() => Err(Malformed::new("it came without its transactions")),
        _ => Ok(()),
    }
}

/// Both known versions of `CheckpointContents` begin with the length of that list, which BCS writes as
/// protobuf does.
fn transaction_count(contents: &[u8]) -> Option<usize> {
    let [0 | 1, list @ ..] = contents else { return None };
    prost::decode_length_delimiter(list).ok()
}

pub(super) fn transaction_digest(
    transaction: &proto::ExecutedTransaction,
) -> Result<String, Malformed> {
    let data = transaction.transaction.as_ref().and_then(|data| blob(data.bcs.as_ref()));
    let stated = || transaction.digest.as_deref()?.parse().ok();
    let digest = data.map(|data| digest("TransactionData::", data)).or_else(stated);
    digest
        .as_ref()
        .map(Digest::to_string)
        .ok_or_else(|| Malformed::new("a transaction has no digest"))
}

pub(super) fn events(
    transaction: &proto::ExecutedTransaction,
) -> Result<Vec<sui_sdk_types::Event>, Malformed> {
    let Some(events) = &transaction.events else { return Ok(Vec::new()) };
    match blob(events.bcs.as_ref()) {
        Some(bytes) => {
            bcs::from_bytes(bytes).map(|TransactionEvents(events)| events).map_err(|error| {
                Malformed::new(format!("a transaction's events are malformed: {error}"))
            })
        }
        None if events.events.is_empty() => Ok(Vec::new()),
        None => Err(Malformed::new("a transaction's events came without their BCS")),
    }
}

/// The type as the rest of the library spells types.
pub(super) fn move_type(tag: &StructTag) -> Result<StructType, Malformed> {
    tag.to_string()
        .parse()
        .map_err(|error| Malformed::new(format!("an event's type cannot be read: {error}")))
}

/// The items of `checkpoint` that pass `filters`, each with the position of its filter.
pub(super) fn read(
    checkpoint: &proto::Checkpoint,
    summary: &Summary,
    filters: &[CheckpointFilter],
) -> Result<Block, Malformed> {
    check_transaction_count(checkpoint, summary)?;
    let mut items = Vec::new();
    let mut index = 0;
    let wants_objects = Parts::for_filters(filters).objects;
    let objects = wants_objects.then(|| Objects::of(checkpoint, summary, filters));
    for (position, transaction) in (0..).zip(&checkpoint.transactions) {
        // Hashing takes time, so it waits for the first event that passes a filter.
        let mut tx_hash: Option<Arc<str>> = None;
        for event in events(transaction)? {
            for (collector, filter) in filters.iter().enumerate() {
                let CheckpointFilter::Events(expected) = filter else { continue };
                let Some(mut details) = compare(expected, &event.type_) else { continue };
                details.block_time = Some(summary.time);
                details.tx_sender = Some(Address::new(event.sender.into_inner()).to_string());
                let hash = match &tx_hash {
                    Some(hash) => hash,
                    None => tx_hash.insert(transaction_digest(transaction)?.into()),
                };
                let raw =
                    RawEvent::from_bytes(summary.height, index, Arc::clone(hash), &event.contents);
                items.push((collector, Item::Event(raw.with_details(Some(details.into())))));
            }
            index += 1;
        }
        if let Some(objects) = &objects {
            objects.add_changes(transaction, position, index, &mut items)?;
        }
    }

    if filters.iter().any(CheckpointFilter::is_whole) {
        let whole = whole_block(checkpoint, summary)?;
        for (collector, filter) in filters.iter().enumerate() {
            if filter.is_whole() {
                items.push((collector, Item::Block(whole.clone())));
            }
        }
    }
    Ok(Block { height: summary.height, hash: Some(summary.digest.clone()), items })
}

/// Decodes `checkpoint` for the hooks. A failure here has it fetched again.
fn whole_block(checkpoint: &proto::Checkpoint, summary: &Summary) -> Result<WholeBlock, Malformed> {
    let content = super::Checkpoint::read(checkpoint, summary)?;
    Ok(WholeBlock {
        height: summary.height,
        hash: summary.digest.as_str().into(),
        content_bytes: content.size(),
        content: Arc::new(content),
    })
}

impl CheckpointFilter {
    pub fn is_whole(&self) -> bool {
        matches!(self, Self::Whole)
    }
}

/// If `tag` has the name of the `expected` type: the type arguments to store, or why it cannot fit the struct.
pub(super) fn compare(expected: &StructType, tag: &StructTag) -> Option<Details> {
    // An event's `package_id` is that of whoever was called first, and says nothing of its type.
    let account = Account::Literal(MoveAddress(tag.address().into_inner()));
    let has_same_name = tag.name().as_str() == expected.name
        && tag.module().as_str() == expected.module.name
        && account == expected.module.account;
    if !has_same_name {
        return None;
    }
    let mismatch = |reason| Some(Details { mismatch: Some(reason), ..Details::default() });
    let found = match move_type(tag) {
        Ok(found) => found,
        Err(error) => return mismatch(error.to_string()),
    };
    if expected.arguments.len() != found.arguments.len() {
        // Such a struct would match nothing, for ever. As it is, its events fail to decode.
        return mismatch(format!(
            "its type is `{found}`; give the struct each type argument, or `_` for any"
        ));
    }
    let stored_arguments = if expected.has_wildcard() { &found.arguments[..] } else { &[] };
    let type_args = stored_arguments.iter().map(ToString::to_string).collect();
    expected.matches(&found).then(|| Details { type_args, ..Details::default() })
}

#[cfg(test)]
mod tests {
    use sui_sdk_types::{CheckpointSummary, GasCostSummary};

    use super::*;

    #[test]
    fn a_summary_may_end_in_what_this_release_does_not_know() {
        for previous_digest in [None, Some(Digest::new([7; 32]))] {
            let known = CheckpointSummary {
                epoch: 1,
                sequence_number: 2,
                network_total_transactions: 3,
                content_digest: Digest::ZERO,
                previous_digest,
                epoch_rolling_gas_cost_summary: GasCostSummary::new(4, 5, 6, 7),
                timestamp_ms: 8,
                checkpoint_commitments: Vec::new(),
                end_of_epoch_data: None,
                version_specific_data: Vec::new(),
            };
            let mut bytes = bcs::to_bytes(&known).unwrap();
            let end_of_head = bytes.len() - 3;
            // One commitment, of the kind 99.
            bytes.splice(end_of_head..=end_of_head, [1, 99, 0xff]);
            let head = Head::read(&bytes).unwrap();
            assert_eq!(
                (head.epoch, head.sequence_number, head.previous_digest, head.timestamp_ms),
                (1, 2, previous_digest, 8)
            );
            assert!(Head::read(&bytes[..end_of_head - 1]).is_err());
        }
    }
}
