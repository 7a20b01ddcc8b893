//! The blocks that simulated nodes serve.

use std::collections::{BTreeMap, HashMap};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::{Arc, RwLock, RwLockReadGuard, RwLockWriteGuard};
use std::thread;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use serde_json::{Value, json};
use supra_indexer::Timestamp;
use tokio::sync::watch;

use super::transaction::{Call, Sender, Transaction};

/// The usual time of block 0, in Unix microseconds. It is the start of an hour.
const GENESIS: u64 = 1_789_999_200_000_000;

/// A chain that a test writes. Clones are the same chain, and several nodes can serve it.
#[derive(Clone)]
pub struct Chain {
    state: Arc<RwLock<State>>,
    pub(super) tip: watch::Sender<u64>,
    /// The time of block 0, in Unix microseconds.
    genesis: u64,
    block_time: Duration,
    /// How often the network has been reset. The hashes of its blocks depend on that.
    pub(super) resets: u64,
}

#[derive(Default)]
pub(super) struct State {
    /// By the event type as a node spells it.
    pub feeds: BTreeMap<String, Feed>,
    /// By address and name.
    pub modules: BTreeMap<(String, String), Value>,
    /// By the function's name as a node spells it.
    pub views: BTreeMap<String, Box<ViewFunction>>,
    /// By address and type.
    pub resources: BTreeMap<(String, String), Value>,
    /// For a computed feed, the call that has emitted its event at each position.
    pub computed_calls: BTreeMap<String, fn(u64) -> Call>,
    /// The JSON of real transactions, which end the block at their height.
    pub recorded: BTreeMap<u64, Vec<String>>,
    /// When each height was reached.
    pub reached: BTreeMap<u64, Instant>,
    /// The last block that has each transaction which is not computed.
    heights: HashMap<String, u64>,
    emitted: u64,
}

type ViewFunction = dyn Fn(&[String], &[Value]) -> Result<Value, u64> + Send + Sync;

/// The events of one type, in chain order.
pub(super) enum Feed {
    Listed(Vec<Event>),
    /// Made when they are asked for, so that there can be any number.
    Computed {
        count: u64,
        hash_seed: u64,
        height: Box<dyn Fn(u64) -> u64 + Send + Sync>,
        data: Box<dyn Fn(u64) -> String + Send + Sync>,
    },
}

#[derive(Clone)]
pub(super) struct Event {
    pub height: u64,
    /// Orders the events of a block across types.
    pub order: u64,
    pub tx_hash: String,
    pub sender: Sender,
    pub call: Option<Arc<Call>>,
    pub data: String,
    /// Whether its transaction has happened, and is not to run again.
    pub is_finished: bool,
}

impl Default for Chain {
    fn default() -> Self {
        Self::new()
    }
}

impl Chain {
    /// A chain of one empty block, at height 0. Its blocks are 220 ms apart.
    pub fn new() -> Self {
        Self::with_block_time(Duration::from_millis(220))
    }

    /// Like [`new`](Self::new), with block times that are `block_time` apart.
    pub fn with_block_time(block_time: Duration) -> Self {
        let tip = watch::Sender::new(0);
        Self { state: Arc::default(), tip, genesis: GENESIS, block_time, resets: 0 }
    }

    /// A chain of one empty block, whose block at `height` will have the present time.
    pub(super) fn reaching_now_at(height: u32, block_time: Duration) -> Self {
        let genesis = SystemTime::now() - block_time * height;
        let genesis = genesis.duration_since(UNIX_EPOCH).expect("a start after 1970");
        Self { genesis: genesis.as_micros() as u64, ..Self::with_block_time(block_time) }
    }

    /// The time of the block at `height`. In a new chain, that of block 0 is the start of an hour.
    pub fn time_of(&self, height: u64) -> Timestamp {
        // Wrapping keeps even the highest block within range.
        let elapsed = self.block_time.as_micros() * u128::from(height) % (1 << 56);
        Timestamp::from_unix_micros((self.genesis + elapsed as u64).cast_signed())
            .expect("a time in range")
    }

    /// The height of the newest block.
    pub fn tip(&self) -> u64 {
        *self.tip.borrow()
    }

    /// Adds empty blocks up to `height`, and pushes them to the subscribers of every node.
    pub fn grow_to(&self, height: u64) {
        self.write().reached.entry(height).or_insert_with(Instant::now);
        self.tip.send_modify(|tip| *tip = height.max(*tip));
    }

    /// Has a thread add each block once its time has come, for as long as this chain or a clone exists.
    pub(super) fn grow_with_the_clock(&self) {
        let chain = self.clone();
        thread::spawn(move || {
            while Arc::strong_count(&chain.state) > 1 {
                let next = chain.tip() + 1;
                let time = SystemTime::from(chain.time_of(next));
                thread::sleep(time.duration_since(SystemTime::now()).unwrap_or_default());
                chain.grow_to(next);
            }
        });
    }

    /// Adds a block of `transactions`, and returns its height.
    pub fn push_block(&self, transactions: impl IntoIterator<Item = Transaction>) -> u64 {
        let height = self.tip() + 1;
        self.fill_block(height, transactions);
        height
    }

    fn fill_block(&self, height: u64, transactions: impl IntoIterator<Item = Transaction>) {
        for (position, transaction) in (0..).zip(transactions) {
            let Transaction { sender, events, call } = transaction.executed();
            let hash = hash(height ^ (position << 40));
            let call = call.map(Arc::new);
            for (ty, data) in &events {
                self.write().add(height, &hash, &sender, ty, data).call.clone_from(&call);
            }
        }
        self.grow_to(height);
    }

    /// Gives a type `count` events, each in a transaction of its own, without storing them.
    ///
    /// Event `n` is in the block `height(n)`, which must never fall as `n` rises, and holds the
    /// JSON `data(n)`. The chain is not grown, so they can lie in its future.
    pub fn compute(
        &self,
        event_type: &str,
        count: u64,
        height: impl Fn(u64) -> u64 + Send + Sync + 'static,
        data: impl Fn(u64) -> String + Send + Sync + 'static,
    ) {
        // No two types share a transaction's hash, as no two blocks of a real chain do.
        let hash_seed = BuildHasherDefault::<DefaultHasher>::default().hash_one(event_type);
        let feed =
            Feed::Computed { count, hash_seed, height: Box::new(height), data: Box::new(data) };
        self.write().feeds.insert(node_spelling(event_type), feed);
    }

    /// Publishes a module, from the `abi` object that a node serves for it. Once there is one, an
    /// indexer checks its structs at start-up.
    pub fn publish(&self, abi: &Value) {
        let text = |key: &str| abi[key].as_str().expect("an ABI has an address and a name");
        self.write()
            .modules
            .insert((node_spelling(text("address")), text("name").to_owned()), abi.clone());
    }

    /// Makes nodes answer the view function `function` with `answer`.
    ///
    /// That gets the type arguments and the arguments, and gives the array of results or the code of an abort.
    pub fn answer_view(
        &self,
        function: &str,
        answer: impl Fn(&[String], &[Value]) -> Result<Value, u64> + Send + Sync + 'static,
    ) {
        self.write().views.insert(node_spelling(function), Box::new(answer));
    }

    /// Describes a coin, for `CoinInfo`. `coin` is its type, or the address of a fungible asset.
    pub fn issue_coin(&self, coin: &str, name: &str, symbol: &str, decimals: u8) {
        let coin = node_spelling(coin);
        let place = match coin.split_once("::") {
            Some((address, _)) => (address.to_owned(), format!("0x1::coin::CoinInfo<{coin}>")),
            None => (coin, "0x1::fungible_asset::Metadata".to_owned()),
        };
        self.write()
            .resources
            .insert(place, json!({ "decimals": decimals, "name": name, "symbol": symbol }));
    }

    pub(super) fn hash_of(&self, height: u64) -> String {
        hash(height ^ (self.resets << 48))
    }

    pub(super) fn read(&self) -> RwLockReadGuard<'_, State> {
        self.state.read().expect("no writer panicked")
    }

    pub(super) fn write(&self) -> RwLockWriteGuard<'_, State> {
        self.state.write().expect("no writer panicked")
    }
}

#[cfg(feature = "internals")]
impl Chain {
    /// A new chain of one empty block, whose blocks have other hashes than this one's.
    pub fn after_reset(&self) -> Self {
        Self { resets: self.resets + 1, ..Self::with_block_time(self.block_time) }
    }

    /// Puts an event at the end of the block at `height`, and grows the chain to there.
    ///
    /// This is for history. Once an indexer is running, use [`push_block`](Self::push_block).
    pub fn emit(&self, height: u64, tx_hash: &str, event_type: &str, data: &Value) {
        self.write().add(height, tx_hash, &Sender::Any, event_type, data);
        self.grow_to(height);
    }

    /// Like [`emit`](Self::emit), for whole transactions.
    pub fn insert_block(&self, height: u64, transactions: impl IntoIterator<Item = Transaction>) {
        self.fill_block(height, transactions);
    }

    /// Like [`emit`](Self::emit), for a transaction that is ordered in that block but has to run again.
    pub fn emit_unfinished(&self, height: u64, tx_hash: &str, event_type: &str, data: &Value) {
        self.write().add(height, tx_hash, &Sender::Any, event_type, data).is_finished = false;
        self.grow_to(height);
    }

    /// Adds a block with one transaction that emits `events`, each a type and its data.
    ///
    /// Returns the height of the block.
    pub fn push_events(&self, events: &[(&str, Value)]) -> u64 {
        let events = events.iter().map(|(ty, data)| ((*ty).to_owned(), data.clone())).collect();
        self.push_block([Transaction { sender: Sender::Any, events, call: None }])
    }

    /// Puts a transaction of a real node at the end of the block at `height`. Only blocks show it.
    pub fn insert_recorded(&self, height: u64, transaction: &Value) {
        self.write().recorded.entry(height).or_default().push(transaction.to_string());
        self.grow_to(height);
    }

    /// Puts a resource of a real node, with its `type` and its `data`, at `address`.
    pub fn insert_resource(&self, address: &str, resource: &Value) {
        let ty = node_spelling(resource["type"].as_str().expect("a resource has a type"));
        self.write().resources.insert((node_spelling(address), ty), resource["data"].clone());
    }
}

debug_by!(Chain, tip);

impl State {
    fn add(
        &mut self,
        height: u64,
        tx_hash: &str,
        sender: &Sender,
        event_type: &str,
        data: &Value,
    ) -> &mut Event {
        self.emitted += 1;
        let newest = self.heights.entry(tx_hash.to_owned()).or_default();
        *newest = height.max(*newest);
        let event = Event {
            height,
            order: self.emitted,
            tx_hash: tx_hash.to_owned(),
            sender: sender.clone(),
            call: None,
            data: data.to_string(),
            is_finished: true,
        };
        let feed = self.feeds.entry(node_spelling(event_type)).or_insert(Feed::Listed(Vec::new()));
        let Feed::Listed(events) = feed else { panic!("the events of {event_type} are computed") };
        events.insert_mut(events.partition_point(|other| other.height <= height), event)
    }

    /// The last block that has the transaction `tx_hash`.
    pub fn height_of(&self, tx_hash: &str) -> Option<u64> {
        let computed = |feed: &Feed| {
            let Feed::Computed { count, hash_seed, height, .. } = feed else { return None };
            let position = seed_of(tx_hash)?.wrapping_sub(*hash_seed);
            (position < *count).then(|| height(position))
        };
        self.heights.get(tx_hash).copied().or_else(|| self.feeds.values().find_map(computed))
    }

    /// The events of a block, each with its type, in order.
    pub fn block(&self, height: u64) -> Vec<(&str, Event)> {
        let mut events = Vec::new();
        for (event_type, feed) in &self.feeds {
            let positions = feed.count_below(height)..feed.count_below(height + 1);
            let call_at = self.computed_calls.get(event_type);
            for position in positions {
                let mut event = feed.get(position);
                event.call =
                    event.call.or_else(|| call_at.map(|call_at| Arc::new(call_at(position))));
                events.push((&**event_type, event));
            }
        }
        events.sort_by_key(|(_, event)| event.order);
        events
    }
}

impl Feed {
    pub fn count_below(&self, limit: u64) -> u64 {
        match self {
            Self::Listed(events) => events.partition_point(|event| event.height < limit) as u64,
            Self::Computed { count, height, .. } => {
                let (mut low, mut high) = (0, *count);
                while low < high {
                    let middle = low.midpoint(high);
                    if height(middle) < limit { low = middle + 1 } else { high = middle }
                }
                low
            }
        }
    }

    pub fn get(&self, position: u64) -> Event {
        match self {
            Self::Listed(events) => events[position as usize].clone(),
            Self::Computed { hash_seed, height, data, .. } => Event {
                height: height(position),
                order: position,
                tx_hash: hash(hash_seed.wrapping_add(position)),
                sender: Sender::Any,
                call: None,
                data: data(position),
                is_finished: true,
            },
        }
    }
}

pub(super) fn hash(seed: u64) -> String {
    let word = format!("{:016x}", seed.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15));
    ["0x", &word, &word, &word, &word].concat()
}

/// Undoes [`hash`], by the inverse of its factor.
fn seed_of(hash: &str) -> Option<u64> {
    let word = u64::from_str_radix(hash.get(2..18)?, 16).ok()?;
    Some(word.wrapping_mul(0xf1de_83e1_9937_733d).wrapping_sub(1))
}

/// Addresses lose their leading zeros, and type arguments are joined by a comma and a space.
pub(super) fn node_spelling(text: &str) -> String {
    let compact: String = text.split_whitespace().collect();
    let words =
        compact.split_inclusive([':', '<', '>', ',']).map(|word| match word.strip_prefix("0x") {
            Some(rest) => {
                let rest = rest.trim_start_matches('0').to_ascii_lowercase();
                let zero = if rest.starts_with(|c: char| c.is_ascii_hexdigit()) { "" } else { "0" };
                format!("0x{zero}{rest}")
            }
            None => word.to_owned(),
        });
    words.collect::<String>().replace(',', ", ")
}
