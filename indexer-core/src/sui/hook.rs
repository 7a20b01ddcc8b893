//! Whole checkpoints for the user's own code. To the engine, each is one event of one more collector.

use std::ops::RangeInclusive;
use std::sync::Arc;

use prost::Message;
use sui_sdk_types::{ExecutionStatus, TransactionEffects};

use super::checkpoint::{blob, events, move_type, summary, transaction_digest};
use super::proto;
use crate::engine::Registration;
use crate::{
    Address, Chain, DbConnection, DecodeError, EventStore, ExtractEventData, HasBlockHeight,
    Indexer, RawEvent, StoreError, Timestamp,
};

/// Handles every checkpoint, once and in order. Give it to [`Indexer::on_checkpoint`].
///
/// ```
/// # use diesel::prelude::*;
/// # use supra_indexer::prelude::*;
/// use supra_indexer::sui::{Checkpoint, CheckpointHandler};
/// # diesel::table! { activity (checkpoint) { checkpoint -> BigInt, transactions -> BigInt } }
///
/// struct Activity;
///
/// impl CheckpointHandler for Activity {
///     const NAME: &str = "activity";
///
///     fn handle(&self, db: &mut DbConnection<'_>, checkpoint: &Checkpoint) -> Result<(), StoreError> {
///         let row = (
///             activity::checkpoint.eq(i64::try_from(checkpoint.sequence_number)?),
///             activity::transactions.eq(i64::try_from(checkpoint.transactions.len())?),
///         );
///         diesel::insert_into(activity::table).values(row).execute(db.postgres()?)?;
///         Ok(())
///     }
/// }
/// ```
pub trait CheckpointHandler: Send + Sync + 'static {
    /// Names it in `block_heights`, `status` and the log.
    const NAME: &'static str;

    /// Runs on a blocking thread, inside the transaction that moves the handler's own position.
    ///
    /// # Errors
    ///
    /// An error or a panic rolls back, and is tried again until it works. Nothing is skipped.
    fn handle(
        &self,
        connection: &mut DbConnection<'_>,
        checkpoint: &Checkpoint,
    ) -> Result<(), StoreError>;
}

/// A checkpoint with all its transactions and events.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Checkpoint {
    /// Its number, which rows call `block_height`.
    pub sequence_number: u64,
    /// Its digest, in base58.
    pub digest: String,
    /// Its epoch.
    pub epoch: u64,
    /// Its time.
    pub time: Timestamp,
    /// Its transactions, failed ones too, in order.
    pub transactions: Vec<Transaction>,
}

/// A transaction in a [`Checkpoint`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Transaction {
    /// Its digest, in base58.
    pub digest: String,
    /// Its events, in order. One that failed has none.
    pub events: Vec<Event>,
    /// Its `TransactionData`, in BCS.
    pub bcs: Vec<u8>,
    /// Its `TransactionEffects`, in BCS.
    pub effects_bcs: Vec<u8>,
}

/// An event of any type.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Event {
    /// Its type, with short addresses, as in `0x2::coin::CurrencyCreated<0x2::sui::SUI>`.
    pub event_type: String,
    /// The package that the transaction called, which need not be the one that defines the type.
    pub package_id: Address,
    /// The module that it called.
    pub module: String,
    /// The transaction's sender.
    pub sender: Address,
    /// Its fields, in BCS.
    pub bcs: Vec<u8>,
}

impl Transaction {
    /// Its sender, unless it is of a kind that is newer than this library.
    pub fn sender(&self) -> Option<Address> {
        let data: sui_sdk_types::Transaction = bcs::from_bytes(&self.bcs).ok()?;
        Some(Address::new(data.sender.into_inner()))
    }

    /// Whether it succeeded, unless its effects are of a kind that is newer than this library.
    pub fn succeeded(&self) -> Option<bool> {
        let effects: TransactionEffects = bcs::from_bytes(&self.effects_bcs).ok()?;
        Some(*effects.status() == ExecutionStatus::Success)
    }

    fn read(transaction: &proto::ExecutedTransaction) -> Result<Self, String> {
        let event = |event: sui_sdk_types::Event| Event {
            event_type: move_type(&event.type_)
                .map_or_else(|_| event.type_.to_string(), |ty| ty.to_string()),
            package_id: Address::new(event.package_id.into_inner()),
            module: event.module.to_string(),
            sender: Address::new(event.sender.into_inner()),
            bcs: event.contents,
        };
        let data = transaction.transaction.as_ref().and_then(|data| blob(data.bcs.as_ref()));
        let effects = transaction.effects.as_ref().and_then(|effects| blob(effects.bcs.as_ref()));
        Ok(Self {
            digest: transaction_digest(transaction)?,
            events: events(transaction)?.into_iter().map(event).collect(),
            bcs: data.ok_or("a transaction came without its data")?.to_vec(),
            effects_bcs: effects.ok_or("a transaction came without its effects")?.to_vec(),
        })
    }
}

impl Checkpoint {
    pub(super) fn read(checkpoint: &proto::Checkpoint) -> Result<Self, String> {
        let summary = summary(checkpoint)?;
        Ok(Self {
            sequence_number: summary.height,
            digest: summary.digest,
            epoch: summary.epoch,
            time: summary.time,
            transactions: checkpoint
                .transactions
                .iter()
                .map(Transaction::read)
                .collect::<Result<_, _>>()?,
        })
    }
}

impl Indexer {
    /// On Sui, gives every checkpoint to `handler`, which has a position of its own as a table does.
    pub fn on_checkpoint<H: CheckpointHandler>(mut self, handler: H) -> Self {
        let mut registration = Registration::new::<Whole, Whole, _>(Hook(handler));
        registration.is_repeatable = false;
        self.program.collectors.push(Arc::new(registration));
        self
    }
}

/// What a hook has in the place of an event type.
pub(super) const EVERYTHING: &str = "every checkpoint";

struct Whole(Checkpoint);

impl HasBlockHeight for Whole {
    fn block_height(&self) -> u64 {
        self.0.sequence_number
    }
}

impl ExtractEventData<Self> for Whole {
    const EVENT_TYPE: &str = EVERYTHING;
    const CHAIN: Chain = Chain::Sui;

    fn extract(event: &RawEvent) -> Result<Self, DecodeError> {
        let checkpoint = proto::Checkpoint::decode(event.bytes()?)?;
        Checkpoint::read(&checkpoint).map(Self).map_err(DecodeError::new)
    }
}

struct Hook<H>(H);

impl<H: CheckpointHandler> EventStore<Whole> for Hook<H> {
    const NAME: &str = H::NAME;

    fn store(
        &self,
        connection: &mut DbConnection<'_>,
        _: RangeInclusive<i64>,
        checkpoints: &[Whole],
    ) -> Result<(), StoreError> {
        checkpoints.iter().try_for_each(|Whole(checkpoint)| {
            // A rejection would have the checkpoint set aside.
            self.0.handle(connection, checkpoint).map_err(|error| {
                StoreError::new(format_args!(
                    "at checkpoint {}: {error}",
                    checkpoint.sequence_number
                ))
            })
        })
    }
}
