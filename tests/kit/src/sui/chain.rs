//! The checkpoints and packages that simulated nodes and stores serve.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::path::Path;
use std::sync::{Arc, RwLock, RwLockReadGuard, RwLockWriteGuard};

use supra_indexer::Timestamp;
use tokio::sync::watch;

use super::checkpoint::{Checkpoint, Script, transaction_digest};
use super::files::Format;
use super::package::Package;
use super::{Transaction, proto, sdk, struct_tag};

/// A chain that a test writes. Clones are the same chain, and several servers can serve it.
#[derive(Clone)]
pub struct Chain {
    seed: u64,
    id: sdk::Digest,
    state: Arc<RwLock<State>>,
    /// Wakes the subscribers of every node.
    pub(super) changed: watch::Sender<()>,
}

struct State {
    /// Never empty. Only a recorded checkpoint can follow a hole.
    checkpoints: BTreeMap<u64, Checkpoint>,
    /// By storage id.
    packages: BTreeMap<sdk::Address, Package>,
    coins: BTreeMap<sdk::StructTag, proto::CoinMetadata>,
}

impl Default for Chain {
    fn default() -> Self {
        Self::new()
    }
}

impl Chain {
    /// A chain of one empty checkpoint, number 0.
    pub fn new() -> Self {
        Self::make(0, 0)
    }

    fn make(seed: u64, first: u64) -> Self {
        let empty = |number| Checkpoint::scripted(seed, number, None, Arc::new(|_| Vec::new()));
        let state = State {
            checkpoints: BTreeMap::from([(first, empty(first))]),
            packages: Package::standard().map(|package| (package.storage_id, package)).into(),
            coins: BTreeMap::new(),
        };
        Self {
            seed,
            id: empty(0).digest,
            state: Arc::new(RwLock::new(state)),
            changed: watch::Sender::new(()),
        }
    }

    /// Its chain id: the base58 digest of checkpoint 0.
    pub fn id(&self) -> String {
        self.id.to_base58()
    }

    pub(super) fn oldest(&self) -> u64 {
        self.next_from(0).expect("a chain is never empty")
    }

    /// The sequence number of the newest checkpoint.
    pub fn tip(&self) -> u64 {
        self.read().newest().summary.sequence_number
    }

    /// Adds a checkpoint, pushes it to the subscribers of every node, and returns its number.
    pub fn push_checkpoint(&self, transactions: impl IntoIterator<Item = Transaction>) -> u64 {
        let transactions = Vec::from_iter(transactions);
        *self.compute(1, move |_| transactions.clone()).end()
    }

    /// Adds empty checkpoints up to `number`.
    pub fn grow_to(&self, number: u64) {
        self.compute(number.saturating_sub(self.tip()), |_| Vec::new());
    }

    /// Adds `count` checkpoints without storing their transactions, and returns their numbers.
    ///
    /// `transactions` is given a sequence number, once now to link the digests and again for every
    /// request. It must always give the same answer, and must not use the chain.
    pub fn compute(
        &self,
        count: u64,
        transactions: impl Fn(u64) -> Vec<Transaction> + Send + Sync + 'static,
    ) -> RangeInclusive<u64> {
        let script: Script = Arc::new(transactions);
        let mut state = self.write();
        let tip = state.newest().summary.sequence_number;
        let numbers = tip + 1..=tip + count;
        for number in numbers.clone() {
            let parent = Some(state.newest());
            let checkpoint = Checkpoint::scripted(self.seed, number, parent, Arc::clone(&script));
            state.checkpoints.insert(number, checkpoint);
        }
        self.changed.send_replace(());
        numbers
    }

    /// The time of a checkpoint that it has. They are 250 ms apart.
    pub fn time_of(&self, number: u64) -> Timestamp {
        let micros = self.existing(number).summary.timestamp_ms.cast_signed() * 1_000;
        Timestamp::from_unix_micros(micros).expect("a time in range")
    }

    /// Describes the coin `coin_type`, for `CoinInfo`.
    pub fn issue_coin(&self, coin_type: &str, name: &str, symbol: &str, decimals: u8) {
        let metadata = proto::CoinMetadata::default()
            .with_name(name)
            .with_symbol(symbol)
            .with_decimals(decimals.into());
        self.write().coins.insert(struct_tag(coin_type), metadata);
    }

    pub(super) fn coin(&self, coin_type: &sdk::StructTag) -> Option<proto::CoinMetadata> {
        self.read().coins.get(coin_type).cloned()
    }

    pub(super) fn checkpoint(&self, number: u64) -> Option<Checkpoint> {
        self.read().checkpoints.get(&number).cloned()
    }

    /// The number of the first checkpoint at or after `number`.
    pub(super) fn next_from(&self, number: u64) -> Option<u64> {
        self.read().checkpoints.range(number..).next().map(|(number, _)| *number)
    }

    pub(super) fn number_of(&self, digest: sdk::Digest) -> Option<u64> {
        let state = self.read();
        let found = state.checkpoints.values().find(|checkpoint| checkpoint.digest == digest)?;
        Some(found.summary.sequence_number)
    }

    /// Whether a test has published any.
    pub(super) fn has_packages(&self) -> bool {
        self.read().packages.len() > Package::standard().len()
    }

    pub(super) fn package(&self, storage_id: sdk::Address) -> Option<proto::Package> {
        self.read().packages.get(&storage_id).map(Package::describe)
    }

    /// Every version of the package that has one at `storage_id`, oldest first.
    pub(super) fn package_versions(&self, storage_id: sdk::Address) -> Vec<proto::Package> {
        let Some(known) = self.package(storage_id) else { return Vec::new() };
        let mut versions = Vec::from_iter(self.read().packages.values().map(Package::describe));
        versions.retain(|package| package.original_id == known.original_id);
        versions.sort_by_key(|package| package.version);
        versions
    }

    fn existing(&self, number: u64) -> Checkpoint {
        self.checkpoint(number).unwrap_or_else(|| panic!("there is no checkpoint {number}"))
    }

    fn read(&self) -> RwLockReadGuard<'_, State> {
        self.state.read().expect("no writer panicked")
    }

    fn write(&self) -> RwLockWriteGuard<'_, State> {
        self.state.write().expect("no writer panicked")
    }
}

#[cfg(feature = "internals")]
impl Chain {
    /// Like [`new`](Self::new). Chains with different seeds share no id, checkpoint digest or
    /// transaction digest.
    pub fn with_seed(seed: u64) -> Self {
        Self::make(seed, 0)
    }

    /// A chain of one empty checkpoint, number `first`. Those before it count as pruned.
    pub fn starting_at(seed: u64, first: u64) -> Self {
        Self::make(seed, first)
    }

    /// The sequence number of the oldest checkpoint.
    pub fn first(&self) -> u64 {
        self.oldest()
    }

    /// Adds a real checkpoint from the bytes of its `.binpb.zst` file, and returns its number.
    ///
    /// It does not link to the checkpoint before it, and any numbers in between stay missing.
    pub fn insert_recorded(&self, file: &[u8]) -> u64 {
        let checkpoint = Checkpoint::recorded(file);
        let number = checkpoint.summary.sequence_number;
        self.write().checkpoints.insert(number, checkpoint);
        self.changed.send_replace(());
        number
    }

    /// Publishes a version of a package.
    pub fn publish(&self, package: &Package) {
        self.write().packages.insert(package.storage_id, package.clone());
    }

    /// The base58 digest of a checkpoint.
    pub fn checkpoint_digest(&self, number: u64) -> String {
        self.existing(number).digest.to_base58()
    }

    /// The base58 digest of the transaction at `index` in a checkpoint.
    pub fn transaction_digest(&self, number: u64, index: usize) -> String {
        transaction_digest(&self.existing(number).blobs().transactions[index])
    }

    /// Writes a file for each of the checkpoints `numbers` into `folder`, which must exist.
    pub fn write_files(
        &self,
        folder: impl AsRef<Path>,
        numbers: impl IntoIterator<Item = u64>,
        format: Format,
    ) {
        for number in numbers {
            let path = folder.as_ref().join(format!("{number}{}", format.suffix()));
            std::fs::write(path, format.encode(&self.existing(number))).expect("a writable folder");
        }
    }
}

debug_by!(Chain, tip);

impl State {
    fn newest(&self) -> &Checkpoint {
        self.checkpoints.values().next_back().expect("a chain is never empty")
    }
}
