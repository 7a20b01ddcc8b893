//! A checkpoint as a handler sees it.

use sui_sdk_types::{ExecutionStatus, TransactionEffects};

use super::checkpoint::{Summary, blob, events, move_type, transaction_digest};
use super::proto;
use crate::net::Malformed;
use crate::{Address, Timestamp};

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

    fn size(&self) -> usize {
        let event_size =
            |event: &Event| size_of::<Event>() + event.event_type.len() + event.bcs.len();
        let events: usize = self.events.iter().map(event_size).sum();
        size_of::<Self>() + self.bcs.len() + self.effects_bcs.len() + events
    }

    fn read(transaction: &proto::ExecutedTransaction) -> Result<Self, Malformed> {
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
            bcs: data
                .ok_or_else(|| Malformed::new("a transaction came without its data"))?
                .to_vec(),
            effects_bcs: effects
                .ok_or_else(|| Malformed::new("a transaction came without its effects"))?
                .to_vec(),
        })
    }
}

impl Checkpoint {
    /// Roughly the memory that it takes.
    pub(super) fn size(&self) -> usize {
        size_of::<Self>() + self.transactions.iter().map(Transaction::size).sum::<usize>()
    }

    pub(super) fn read(
        checkpoint: &proto::Checkpoint,
        summary: &Summary,
    ) -> Result<Self, Malformed> {
        Ok(Self {
            sequence_number: summary.height.to_u64(),
            digest: summary.digest.clone(),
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
