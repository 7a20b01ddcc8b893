//! Read masks: which fields of a checkpoint a reply has.

use serde::de::DeserializeOwned;
use sui_rpc::field::{FieldMask, FieldMaskTree, FieldMaskUtil};
use sui_rpc::merge::Merge;

use crate::sui::checkpoint::{Checkpoint, transaction_digest};
use crate::sui::{proto, sdk};

pub(super) struct Mask(FieldMaskTree);

impl Mask {
    pub fn new(paths: Option<FieldMask>) -> Self {
        Self(paths.unwrap_or_else(|| FieldMask::from_paths(["sequence_number", "digest"])).into())
    }

    /// A node loads a checkpoint's objects to serve any part of its transactions.
    pub fn needs_objects(&self) -> bool {
        self.0.contains("transactions") || self.0.contains("objects")
    }

    pub fn apply(&self, checkpoint: &Checkpoint) -> proto::Checkpoint {
        let mut whole = checkpoint.blobs().with_digest(checkpoint.digest);
        if goes_beyond_bcs(&self.0, "summary") {
            whole.set_summary(checkpoint.summary.clone());
        }
        if let Some(mask) = self.0.subtree("transactions") {
            parse_transactions(&mut whole.transactions, &mask);
        }
        proto::Checkpoint::merge_from(&whole, &self.0)
    }
}

pub(super) fn keep_only_summary(checkpoint: &mut proto::Checkpoint) {
    checkpoint.contents = None;
    checkpoint.transactions.clear();
}

/// Works out from the blobs only what `mask` asks for, which keeps a benchmark's node fast.
fn parse_transactions(transactions: &mut [proto::ExecutedTransaction], mask: &FieldMaskTree) {
    let [wants_transaction, wants_effects, wants_events] =
        ["transaction", "effects", "events"].map(|field| goes_beyond_bcs(mask, field));
    for executed in transactions {
        if mask.contains("digest") {
            executed.set_digest(transaction_digest(executed));
        }
        if wants_transaction && let Some(transaction) = &mut executed.transaction {
            *transaction = decode::<sdk::Transaction>(transaction.bcs()).into();
        }
        if wants_effects && let Some(effects) = &mut executed.effects {
            *effects = decode::<sdk::TransactionEffects>(effects.bcs()).into();
        }
        if wants_events && let Some(events) = &mut executed.events {
            *events = decode::<sdk::TransactionEvents>(events.bcs()).into();
        }
    }
}

fn goes_beyond_bcs(mask: &FieldMaskTree, field: &str) -> bool {
    mask.subtree(field).is_some_and(|within| within.to_field_mask().paths != ["bcs"])
}

fn decode<T: DeserializeOwned>(blob: &proto::Bcs) -> T {
    blob.deserialize().expect("a blob that sui-sdk-types can decode")
}
