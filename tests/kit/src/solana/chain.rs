//! The slots that simulated nodes serve.

use std::sync::{Arc, RwLock, RwLockReadGuard, RwLockWriteGuard};

use supra_indexer::Timestamp;
use tokio::sync::watch;

use super::entry::{Content, Recording, block_time};
use super::ledger::{Ledger, Series};
use super::{Transaction, account};

/// A chain that a test writes. Clones are the same chain, and several nodes can serve it.
///
/// Every slot is final as soon as it exists. The same calls always give the same signatures.
#[derive(Clone, Default)]
pub struct Chain {
    ledger: Arc<RwLock<Ledger>>,
    pub(super) tip: watch::Sender<u64>,
}

impl Chain {
    /// A chain of one empty block, at slot 0.
    pub fn new() -> Self {
        Self::default()
    }

    /// The newest slot.
    pub fn tip(&self) -> u64 {
        *self.tip.borrow()
    }

    /// The `blockTime` of the transactions in `slot`. Five slots make a second.
    pub fn time_of(&self, slot: u64) -> Timestamp {
        Timestamp::from_unix_micros(block_time(slot) * 1_000_000).expect("a time in range")
    }

    /// Adds slots up to `slot`, and tells the subscribers of every node what is in them.
    pub fn grow_to(&self, slot: u64) {
        self.tip.send_modify(|tip| *tip = slot.max(*tip));
    }

    /// Adds a slot that holds `transactions`, and returns it.
    pub fn push_slot(&self, transactions: impl IntoIterator<Item = Transaction>) -> u64 {
        // Held to the end, so that two threads cannot fill the same slot.
        let mut ledger = self.write();
        let slot = self.tip() + 1;
        for transaction in transactions {
            ledger.store(slot, None, Content::MadeUp(transaction));
        }
        self.grow_to(slot);
        slot
    }

    /// Gives `program` `count` transactions without storing them.
    ///
    /// Number `n` is `transaction(n)`, and is in the slot `slot_of(n)`, which must never fall as
    /// `n` rises. They are listed under `program` alone, whatever they mention. The chain is not
    /// grown, so they can lie in its future.
    pub fn compute(
        &self,
        program: &str,
        count: u64,
        slot_of: impl Fn(u64) -> u64 + Send + Sync + 'static,
        transaction: impl Fn(u64) -> Transaction + Send + Sync + 'static,
    ) {
        self.write().series.push(Series {
            program: program.to_owned(),
            count,
            slot_of: Box::new(slot_of),
            transaction: Box::new(transaction),
        });
    }

    /// Describes the coin of `mint`, for `CoinInfo`.
    pub fn issue_coin(&self, mint: &str, name: &str, symbol: &str, decimals: u8) {
        self.write().accounts.insert(mint.to_owned(), account::mint(name, symbol, decimals));
    }

    fn store(&self, slot: u64, index: Option<u64>, content: Content) -> String {
        let signature = self.write().store(slot, index, content);
        self.grow_to(slot);
        signature
    }

    pub(super) fn read(&self) -> RwLockReadGuard<'_, Ledger> {
        self.ledger.read().expect("no writer panicked")
    }

    fn write(&self) -> RwLockWriteGuard<'_, Ledger> {
        self.ledger.write().expect("no writer panicked")
    }
}

#[cfg(feature = "internals")]
impl Chain {
    /// Puts a transaction at the end of `slot`, grows the chain to there, and returns its signature.
    ///
    /// This is for history. Once an indexer is running, use [`push_slot`](Self::push_slot).
    pub fn insert(&self, slot: u64, transaction: Transaction) -> String {
        self.store(slot, None, Content::MadeUp(transaction))
    }

    /// Like [`insert`](Self::insert), for the `getTransaction` result of a real node.
    ///
    /// `json` is the result, a whole JSON-RPC reply, or an array of one, in the `json` or the
    /// `jsonParsed` encoding. It goes to its own slot, and to its `transactionIndex` if it has one.
    /// Every node serves the result byte for byte, and lists it under each of its accounts.
    pub fn insert_recorded(&self, json: &str) -> String {
        let recording = Recording::parse(json);
        self.store(recording.slot(), recording.index(), Content::Recorded(recording))
    }

    /// Puts an account at `address`, as a real node shows it in the `base64` encoding.
    pub fn insert_account(&self, address: &str, account: serde_json::Value) {
        self.write().accounts.insert(address.to_owned(), account);
    }

    /// The signatures that are listed under `address` up to the tip, oldest first.
    pub fn signatures(&self, address: &str) -> Vec<String> {
        let ledger = self.read();
        let positions = ledger.oldest_first(address, 0..=self.tip());
        positions.into_iter().map(|position| ledger.signature(position)).collect()
    }

    /// The signatures in `slot`, in block order.
    pub fn signatures_in(&self, slot: u64) -> Vec<String> {
        let ledger = self.read();
        ledger.block(slot).into_iter().map(|position| ledger.signature(position)).collect()
    }
}

debug_by!(Chain, tip);
