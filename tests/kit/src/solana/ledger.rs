//! Where each transaction is: by signature, by address and by slot.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::iter;
use std::ops::{Range, RangeInclusive};
use std::sync::Arc;

use fastrand::Rng;
use serde_json::Value;

use super::Transaction;
use super::entry::{Content, Entry};

/// The place of a transaction. The order of positions is that of the chain.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Position {
    pub slot: u64,
    place: Place,
}

/// In a block the stored transactions come first, and then each series in turn.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Place {
    Stored { index: u64 },
    Computed { series: usize, n: u64 },
}

/// Transactions that are made when they are asked for, so that there can be any number.
pub(super) struct Series {
    pub program: String,
    pub count: u64,
    pub slot_of: Box<dyn Fn(u64) -> u64 + Send + Sync>,
    pub transaction: Box<dyn Fn(u64) -> Transaction + Send + Sync>,
}

#[derive(Default)]
pub(super) struct Ledger {
    pub series: Vec<Series>,
    /// The present state, by address.
    pub accounts: HashMap<String, Value>,
    stored: BTreeMap<Position, Entry>,
    by_signature: HashMap<String, Position>,
    by_address: HashMap<String, BTreeSet<Position>>,
}

impl Ledger {
    /// Stores a transaction at `index` in its block, or else at the end. Returns its signature.
    pub fn store(&mut self, slot: u64, index: Option<u64>, content: Content) -> String {
        let index = index.unwrap_or_else(|| self.next_stored_index(slot));
        let position = Position { slot, place: Place::Stored { index } };
        let signature = match &content {
            Content::MadeUp(_) => sign(STORED, self.stored.len() as u64),
            Content::Recorded(recording) => recording.signature().to_owned(),
        };
        assert!(!self.by_signature.contains_key(&signature), "{signature} is already on the chain");
        assert!(!self.stored.contains_key(&position), "index {index} of slot {slot} is taken");

        let entry = Entry { slot, index, signature: signature.clone(), content: Arc::new(content) };
        for address in entry.accounts() {
            self.by_address.entry(address.to_owned()).or_default().insert(position);
        }
        self.by_signature.insert(signature.clone(), position);
        self.stored.insert(position, entry);
        signature
    }

    pub fn find(&self, signature: &str) -> Option<Position> {
        self.by_signature.get(signature).copied().or_else(|| {
            let (series, n) = origin(signature)?;
            let Series { count, slot_of, .. } = self.series.get(series)?;
            (n < *count)
                .then(|| Position { slot: slot_of(n), place: Place::Computed { series, n } })
        })
    }

    pub fn signature(&self, position: Position) -> String {
        match position.place {
            Place::Stored { .. } => self.stored[&position].signature.clone(),
            Place::Computed { series, n } => sign(series, n),
        }
    }

    pub fn entry(&self, position: Position) -> Entry {
        let Position { slot, place: Place::Computed { series, n } } = position else {
            return self.stored[&position].clone();
        };
        let (earlier, own) = (&self.series[..series], &self.series[series]);
        let ahead: usize = earlier.iter().map(|series| series.in_slot(slot).count()).sum();
        Entry {
            slot,
            index: self.next_stored_index(slot) + ahead as u64 + n - own.count_below(slot),
            signature: sign(series, n),
            content: Arc::new(Content::MadeUp((own.transaction)(n))),
        }
    }

    /// The transactions of a block, in order.
    pub fn block(&self, slot: u64) -> Vec<Position> {
        let stored = self.stored.range(stored_in(slot..=slot)).map(|(position, _)| *position);
        stored.chain(self.computed_in(slot, |_| true)).collect()
    }

    /// The transactions that mention `address`, slot by slot: the newest slot first, and each in
    /// block order.
    pub fn history<'a>(
        &'a self,
        address: &'a str,
        slots: RangeInclusive<u64>,
    ) -> impl Iterator<Item = Vec<Position>> + 'a {
        let stored = move |slots| {
            let positions = self.by_address.get(address);
            positions.map(|all| all.range(stored_in(slots))).unwrap_or_default().copied()
        };
        let is_listed = move |series: &Series| series.program == address;
        let newest_up_to = move |limit| {
            let series = self.series.iter().filter(|series| is_listed(series));
            let computed = series.filter_map(|series| series.newest_slot_up_to(limit)).max();
            computed.max(stored(0..=limit).next_back().map(|position| position.slot))
        };
        iter::successors(newest_up_to(*slots.end()), move |slot| newest_up_to(slot.checked_sub(1)?))
            .take_while(move |slot| slots.contains(slot))
            .map(move |slot| stored(slot..=slot).chain(self.computed_in(slot, is_listed)).collect())
    }

    /// The same transactions as [`history`](Self::history), in chain order.
    pub fn oldest_first(&self, address: &str, slots: RangeInclusive<u64>) -> Vec<Position> {
        let slots: Vec<_> = self.history(address, slots).collect();
        slots.into_iter().rev().flatten().collect()
    }

    fn computed_in(
        &self,
        slot: u64,
        is_wanted: impl Fn(&Series) -> bool,
    ) -> impl Iterator<Item = Position> {
        let wanted = self.series.iter().enumerate().filter(move |(_, series)| is_wanted(series));
        wanted.flat_map(move |(series, wanted)| {
            wanted
                .in_slot(slot)
                .map(move |n| Position { slot, place: Place::Computed { series, n } })
        })
    }

    fn next_stored_index(&self, slot: u64) -> u64 {
        self.stored.range(stored_in(slot..=slot)).next_back().map_or(0, |(_, last)| last.index + 1)
    }
}

impl Series {
    fn in_slot(&self, slot: u64) -> Range<u64> {
        self.count_below(slot)..self.count_below(slot + 1)
    }

    fn newest_slot_up_to(&self, limit: u64) -> Option<u64> {
        self.count_below(limit + 1).checked_sub(1).map(&self.slot_of)
    }

    fn count_below(&self, slot: u64) -> u64 {
        let (mut low, mut high) = (0, self.count);
        while low < high {
            let middle = low.midpoint(high);
            if (self.slot_of)(middle) < slot { low = middle + 1 } else { high = middle }
        }
        low
    }
}

fn stored_in(slots: RangeInclusive<u64>) -> RangeInclusive<Position> {
    let position = |slot, index| Position { slot, place: Place::Stored { index } };
    position(*slots.start(), 0)..=position(*slots.end(), u64::MAX)
}

/// Stands for the series in the signature of a stored transaction.
const STORED: usize = u32::MAX as usize;

fn sign(series: usize, n: u64) -> String {
    bs58::encode(signature_bytes(series, n)).into_string()
}

/// Noise comes first, so that the order of signatures is not that of the chain.
fn signature_bytes(series: usize, n: u64) -> [u8; 64] {
    let mut bytes = [0; 64];
    Rng::with_seed(n ^ ((series as u64) << 32)).fill(&mut bytes[..52]);
    bytes[52..56].copy_from_slice(&(series as u32).to_be_bytes());
    bytes[56..].copy_from_slice(&n.to_be_bytes());
    bytes
}

/// Undoes [`sign`].
fn origin(signature: &str) -> Option<(usize, u64)> {
    let bytes = bs58::decode(signature).into_vec().ok()?;
    let (rest, n) = bytes.split_last_chunk()?;
    let (series, n) = (u32::from_be_bytes(*rest.last_chunk()?) as usize, u64::from_be_bytes(*n));
    (bytes == signature_bytes(series, n)).then_some((series, n))
}
