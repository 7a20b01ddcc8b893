//! One checkpoint: how it is made, and the BCS blobs that it is served from.

use std::sync::Arc;

use prost::Message;
use serde::Serialize;
use sui_sdk_types::hash::Hasher;

use super::transaction::{Transaction, digest_in};
use super::{proto, sdk};

const GENESIS_MS: u64 = 1_700_000_000_000;
const INTERVAL_MS: u64 = 250;

/// Gives the transactions of a checkpoint, by its sequence number.
pub(super) type Script = Arc<dyn Fn(u64) -> Vec<Transaction> + Send + Sync>;

#[derive(Clone)]
pub(super) struct Checkpoint {
    pub summary: sdk::CheckpointSummary,
    pub digest: sdk::Digest,
    body: Body,
}

#[derive(Clone)]
enum Body {
    /// Run again for every request, so that a long chain stays small.
    Scripted {
        seed: u64,
        script: Script,
    },
    Recorded(Arc<proto::Checkpoint>),
}

impl Checkpoint {
    /// Without a `parent`, a checkpoint after 0 links to a made-up digest.
    pub fn scripted(seed: u64, number: u64, parent: Option<&Self>, script: Script) -> Self {
        let transactions = execute(seed, number, &script);
        let earlier = parent.map_or(0, |parent| parent.summary.network_total_transactions);
        let made_up = || (number > 0).then(|| Hasher::digest(unique_id(seed, number, 0)));
        let summary = sdk::CheckpointSummary {
            epoch: 0,
            sequence_number: number,
            network_total_transactions: earlier + transactions.len() as u64,
            content_digest: contents(&transactions).digest(),
            previous_digest: parent.map(|parent| parent.digest).or_else(made_up),
            // The seed has to be somewhere, for chains of empty checkpoints to differ.
            epoch_rolling_gas_cost_summary: sdk::GasCostSummary::new(seed, 0, 0, 0),
            timestamp_ms: GENESIS_MS + number * INTERVAL_MS,
            checkpoint_commitments: Vec::new(),
            end_of_epoch_data: None,
            version_specific_data: Vec::new(),
        };
        Self { digest: summary.digest(), summary, body: Body::Scripted { seed, script } }
    }

    pub fn recorded(file: &[u8]) -> Self {
        let message = zstd::decode_all(file).expect("a zstd file");
        let blobs = proto::Checkpoint::decode(&*message).expect("a protobuf checkpoint");
        let summary: sdk::CheckpointSummary =
            blobs.summary().bcs().deserialize().expect("a summary in BCS");
        Self { digest: summary.digest(), summary, body: Body::Recorded(Arc::new(blobs)) }
    }

    /// The whole of it, as a legacy file holds it.
    pub fn data(&self) -> sdk::CheckpointData {
        let Body::Scripted { seed, script } = &self.body else {
            panic!("a recorded checkpoint has no legacy form")
        };
        let transactions = execute(*seed, self.summary.sequence_number, script);
        let signature = sdk::ValidatorAggregatedSignature {
            epoch: 0,
            signature: sdk::Bls12381Signature::new([0; _]),
            bitmap: sdk::Bitmap::new(),
        };
        sdk::CheckpointData {
            checkpoint_summary: sdk::SignedCheckpointSummary {
                checkpoint: self.summary.clone(),
                signature,
            },
            checkpoint_contents: contents(&transactions),
            transactions,
        }
    }

    /// The type of each of its events.
    pub fn event_types(&self) -> Vec<sdk::StructTag> {
        let of_transaction = |executed: &proto::ExecutedTransaction| {
            let events = executed.events.as_ref()?.bcs().deserialize::<sdk::TransactionEvents>();
            Some(events.expect("events in BCS").0)
        };
        let events = self
            .blobs()
            .transactions
            .iter()
            .filter_map(of_transaction)
            .flatten()
            .collect::<Vec<_>>();
        events.into_iter().map(|event| event.type_).collect()
    }

    /// As a store holds it: no digests, no timestamp and no parsed events.
    pub fn blobs(&self) -> proto::Checkpoint {
        if let Body::Recorded(blobs) = &self.body {
            return proto::Checkpoint::clone(blobs);
        }
        let data = self.data();
        let summary = blob("CheckpointSummary", &self.summary);
        let contents = blob("CheckpointContents", &data.checkpoint_contents);
        let objects = data
            .transactions
            .iter()
            .flat_map(|it| it.input_objects.iter().chain(&it.output_objects));
        let objects =
            objects.map(|object| proto::Object::default().with_bcs(blob("Object", object)));
        proto::Checkpoint::default()
            .with_sequence_number(self.summary.sequence_number)
            .with_summary(proto::CheckpointSummary::default().with_bcs(summary))
            .with_signature(data.checkpoint_summary.signature)
            .with_contents(proto::CheckpointContents::default().with_bcs(contents))
            .with_transactions(data.transactions.iter().map(transaction_blobs).collect())
            .with_objects(proto::ObjectSet::default().with_objects(objects.collect()))
    }
}

/// The base58 digest of a transaction, from its blob.
pub(super) fn transaction_digest(executed: &proto::ExecutedTransaction) -> String {
    let mut hasher = Hasher::new();
    hasher.update("TransactionData::");
    hasher.update(executed.transaction().bcs().value());
    hasher.finalize().to_base58()
}

fn execute(seed: u64, number: u64, script: &Script) -> Vec<sdk::CheckpointTransaction> {
    let execute_at = |(index, scripted): (u64, Transaction)| {
        // Versions rise with the chain, and are even. The odd ones are left for what a transaction reads.
        let version = 2 * (number * 1_000 + index + 1);
        scripted.execute(unique_id(seed, number, index), version)
    };
    (0..).zip(script(number)).map(execute_at).collect()
}

fn unique_id(seed: u64, number: u64, index: u64) -> sdk::Address {
    let words = [seed, number, index, 0].map(u64::to_be_bytes);
    sdk::Address::from_bytes(words.as_flattened()).expect("32 bytes")
}

fn contents(transactions: &[sdk::CheckpointTransaction]) -> sdk::CheckpointContents {
    let entries = transactions.iter().map(|sdk::CheckpointTransaction { effects, .. }| {
        sdk::CheckpointTransactionInfo::new(digest_in(effects), effects.digest(), Vec::new())
    });
    sdk::CheckpointContents::new_v1(entries.collect())
}

fn transaction_blobs(executed: &sdk::CheckpointTransaction) -> proto::ExecutedTransaction {
    let transaction = blob("TransactionData", &executed.transaction.transaction);
    let effects = blob("TransactionEffects", &executed.effects);
    let events = executed.events.as_ref().map(|events| blob("TransactionEvents", events));
    let mut blobs = proto::ExecutedTransaction::default()
        .with_transaction(proto::Transaction::default().with_bcs(transaction))
        .with_effects(proto::TransactionEffects::default().with_bcs(effects));
    blobs.events = events.map(|events| proto::TransactionEvents::default().with_bcs(events));
    blobs
}

fn blob(name: &str, value: &impl Serialize) -> proto::Bcs {
    proto::Bcs::serialize(value).expect("a value that BCS can hold").with_name(name)
}
