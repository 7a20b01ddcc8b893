//! Whole blocks, or on Solana the transactions of one, each fetched once for all the collectors that need it.
//!
//! A reader that passes a block leaves it here if another still needs it. One that has left too
//! much waits for the others to take some. If they take none, they are stuck or far behind, so it
//! goes on, and they will fetch for themselves.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{OnceCell, watch};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep};

use crate::Error;
use crate::height::Height;
use crate::net::Lane;

/// What all readers together may leave for one another before they wait.
const MAX_LEFT_BYTES: usize = 8 << 20;
const PATIENCE: Duration = Duration::from_secs(3);
/// Requests past the nodes' window keep it full while one early block is slow.
const WINDOWS_AHEAD: usize = 3;

/// Fewer are asked for where those that came last would take more memory than this.
const MAX_BYTES_AHEAD: usize = 32 << 20;

/// What has been fetched.
pub(crate) trait Shared: Send + Sync {
    /// Whether `collector` is going to ask for it, although it does not scan.
    fn concerns(&self, collector: usize) -> bool;

    /// Roughly the memory that it holds on to.
    fn size(&self) -> usize;
}

/// A way to get one block.
pub(crate) trait Fetch: Send + Sync + 'static {
    type Block: Shared;
    /// Which part of a block, where they come in parts. Its default sorts first.
    type Part: Clone + Default + Ord + Send + Sync;

    /// Faults that may pass are waited out.
    fn fetch(
        &self,
        height: Height,
        part: Self::Part,
        lane: Lane,
    ) -> impl Future<Output = Result<Self::Block, Error>> + Send;

    /// How many requests the nodes take at once, for now.
    fn window(&self) -> usize;
}

type Key<F> = (Height, <F as Fetch>::Part);
type Fetched<B> = Arc<OnceCell<Result<B, Error>>>;

pub(crate) struct SharedBlocks<F: Fetch> {
    fetcher: F,
    /// Its receivers hear when a block that was left has been taken.
    relief: watch::Sender<()>,
    state: Mutex<State<F>>,
}

struct State<F: Fetch> {
    places: BTreeMap<usize, Place>,
    slots: BTreeMap<Key<F>, Slot<F::Block>>,
}

/// How far the reader of one collector has come.
struct Place {
    next: Height,
    /// Whether it needs even the blocks that hold nothing of its own.
    scans: bool,
    left_bytes: usize,
    relieved_at: Instant,
}

struct Slot<B> {
    block: Fetched<B>,
    /// The collector that it counts against, and its size.
    left_by: Option<(usize, usize)>,
}

impl<F: Fetch> SharedBlocks<F> {
    pub fn new(fetcher: F) -> Arc<Self> {
        let state = Mutex::new(State { places: BTreeMap::new(), slots: BTreeMap::new() });
        Arc::new(Self { fetcher, relief: watch::Sender::new(()), state })
    }

    pub fn fetcher(&self) -> &F {
        &self.fetcher
    }

    /// A collector has one queue at a time.
    pub fn queue(self: &Arc<Self>, collector: usize, first: Height, scans: bool) -> BlockQueue<F> {
        let mut state = self.state.lock();
        // What an earlier queue has left still counts, or each new one could leave as much again.
        let left = state.slots.values().filter_map(|slot| slot.left_by);
        let left_bytes = left.filter(|(by, _)| *by == collector).map(|(_, bytes)| bytes).sum();
        let place = Place { next: first, scans, left_bytes, relieved_at: Instant::now() };
        state.places.insert(collector, place);
        BlockQueue {
            shared: Arc::clone(self),
            collector,
            relief: self.relief.subscribe(),
            pending: VecDeque::new(),
            requests: JoinSet::new(),
            bytes_per_block: 0,
            crash: None,
        }
    }
}

impl<F: Fetch> State<F> {
    fn allowance(&self) -> usize {
        MAX_LEFT_BYTES / self.places.len().max(1)
    }

    /// Keeps those of `heights` that some reader still needs, at the cost of `leaver`.
    fn sweep(&mut self, heights: Range<Height>, leaver: usize) {
        let keys = (heights.start, F::Part::default())..(heights.end, F::Part::default());
        let keys: Vec<_> = self.slots.range(keys).map(|(key, _)| key.clone()).collect();
        for key in &keys {
            if !(self.is_needed(key) && self.charge(key, leaver)) {
                self.remove(key);
            }
        }
    }

    fn is_needed(&self, key: &Key<F>) -> bool {
        let mut behind = self.places.iter().filter(|(_, place)| place.next <= key.0);
        behind.any(|(collector, place)| match self.slots[key].block.get() {
            Some(Ok(block)) => place.scans || block.concerns(*collector),
            Some(Err(_)) => false,
            None => true,
        })
    }

    /// Returns false if `leaver` can bear no more.
    fn charge(&mut self, key: &Key<F>, leaver: usize) -> bool {
        let allowance = self.allowance();
        let (Some(slot), Some(place)) = (self.slots.get_mut(key), self.places.get_mut(&leaver))
        else {
            return true;
        };
        let (None, Some(Ok(block))) = (slot.left_by, slot.block.get()) else { return true };
        if place.left_bytes <= allowance {
            place.relieved_at = Instant::now();
        } else if place.left_bytes > 2 * allowance {
            return false;
        }
        let bytes = size_of::<Slot<F::Block>>() + size_of::<F::Block>() + block.size();
        (slot.left_by, place.left_bytes) = (Some((leaver, bytes)), place.left_bytes + bytes);
        true
    }

    fn remove(&mut self, key: &Key<F>) {
        if let Some((leaver, bytes)) = self.slots.remove(key).and_then(|slot| slot.left_by)
            && let Some(place) = self.places.get_mut(&leaver)
        {
            place.left_bytes = place.left_bytes.saturating_sub(bytes);
            place.relieved_at = Instant::now();
        }
    }
}

/// The blocks that one collector has asked for. They arrive in any order, and leave in the order asked.
pub(crate) struct BlockQueue<F: Fetch> {
    shared: Arc<SharedBlocks<F>>,
    collector: usize,
    relief: watch::Receiver<()>,
    pending: VecDeque<(Key<F>, Fetched<F::Block>)>,
    requests: JoinSet<()>,
    /// The size of the largest recent block.
    bytes_per_block: usize,
    /// Set once one of the requests has panicked.
    crash: Option<Error>,
}

impl<F: Fetch> BlockQueue<F> {
    /// Whether another block may be asked for now.
    pub fn has_room(&self, lane: Lane) -> bool {
        let may_leave_more = || {
            let state = self.shared.state.lock();
            state.places.get(&self.collector).is_none_or(|place| {
                place.left_bytes <= state.allowance() || place.relieved_at.elapsed() >= PATIENCE
            })
        };
        self.pending.len() < WINDOWS_AHEAD * self.shared.fetcher.window()
            && self.pending.len() * self.bytes_per_block < MAX_BYTES_AHEAD
            && (lane == Lane::Tip || may_leave_more())
    }

    pub fn request(&mut self, height: Height, part: F::Part, lane: Lane) {
        let block = self.start((height, part.clone()), lane, Duration::ZERO);
        self.pending.push_back(((height, part), block));
    }

    /// Throws the first block away, and asks for it again after `delay`.
    pub fn distrust_first(&mut self, lane: Lane, delay: Duration) {
        if let Some((key, _)) = self.pending.pop_front() {
            self.shared.state.lock().remove(&key);
            let block = self.start(key.clone(), lane, delay);
            self.pending.push_front((key, block));
        }
    }

    /// The first block, if it has arrived.
    pub fn first(&self) -> Option<&F::Block> {
        self.pending.front()?.1.get()?.as_ref().ok()
    }

    pub fn pop(&mut self) {
        if let Some(block) = self.first() {
            self.bytes_per_block = block.size().max(self.bytes_per_block * 7 / 8);
        }
        self.pending.pop_front();
    }

    /// Declares that this collector is done with every block before `next`.
    pub fn pass(&mut self, next: Height) {
        while let Some(ended) = self.requests.try_join_next() {
            if let Err(error) = ended {
                self.crash = Some(Error::crash(error));
            }
        }
        let mut state = self.shared.state.lock();
        let Some(place) = state.places.get_mut(&self.collector) else { return };
        let passed = std::mem::replace(&mut place.next, next)..next;
        state.sweep(passed, self.collector);
        self.shared.relief.send_replace(());
    }

    /// Returns when a block may have arrived, or there may be room. It fails if the first cannot be had.
    pub async fn changed(&mut self) -> Result<(), Error> {
        if let Some(first) = self.pending.front().and_then(|(_, block)| block.get()) {
            return first.as_ref().map(drop).map_err(Error::clone);
        }
        if let Some(crash) = &self.crash {
            return Err(crash.clone());
        }
        let is_held_back = self.pending.is_empty();
        tokio::select! {
            Some(ended) = self.requests.join_next() => ended.map_err(Error::crash),
            _ = self.relief.changed(), if is_held_back => Ok(()),
            () = sleep(PATIENCE) => Ok(()),
        }
    }

    fn start(&mut self, key: Key<F>, lane: Lane, delay: Duration) -> Fetched<F::Block> {
        let empty = || Slot { block: Arc::default(), left_by: None };
        let block = Arc::clone(
            &self.shared.state.lock().slots.entry(key.clone()).or_insert_with(empty).block,
        );
        let (shared, cell) = (Arc::clone(&self.shared), Arc::clone(&block));
        self.requests.spawn(async move {
            if !delay.is_zero() {
                sleep(delay).await;
            }
            cell.get_or_init(|| shared.fetcher.fetch(key.0, key.1, lane)).await;
        });
        block
    }
}

impl<F: Fetch> Drop for BlockQueue<F> {
    fn drop(&mut self) {
        let mut state = self.shared.state.lock();
        state.places.remove(&self.collector);
        state.sweep(Height::GENESIS..Height::MAX.next(), self.collector);
        self.shared.relief.send_replace(());
    }
}
