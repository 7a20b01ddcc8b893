//! Blocks, or parts of blocks, each fetched once for all the collectors that need it.
//!
//! Each reader asks through its own [`BlockQueue`]. When it is done with a block that a slower reader
//! still needs, the block is *retained* here, and counts against the faster reader.
//!
//! - **Order.** Blocks arrive in any order, and leave a queue in the order in which they were asked for.
//! - **Back-pressure.** A queue holds a few windows of requests. A reader that has retained too much
//!   waits for the others. If they take nothing, they are stuck or far behind, so it goes on, and
//!   they will fetch for themselves.
//! - **End.** Dropping a queue cancels its requests. Another queue that waits for one takes it over.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::sync::{Arc, OnceLock, Weak};
use std::time::Duration;

use futures_util::future::{join_all, try_join_all};
use parking_lot::Mutex;
use tokio::sync::{OnceCell, watch};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep};

use crate::Error;
use crate::height::Height;
use crate::net::Lane;

/// What all readers together may retain for one another before they wait.
const MAX_RETAINED_BYTES: usize = 8 << 20;
/// A reader stops waiting for the others once they have taken none of its blocks for this long.
const MAX_WAIT_FOR_OTHERS: Duration = Duration::from_secs(3);
/// Requests past the nodes' window keep it full while one early block is slow.
const WINDOWS_AHEAD: usize = 3;
/// A queue asks for fewer blocks if they would take more memory than this, going by the last ones.
const MAX_BYTES_AHEAD: usize = 32 << 20;

/// What a [`Fetch`] gives.
pub(crate) trait Shared: Send + Sync {
    /// Whether it holds something for `collector`, which is therefore going to ask for it.
    fn concerns(&self, collector: usize) -> bool;

    /// Roughly the memory that it holds on to.
    fn size(&self) -> usize;
}

/// A way to get one block.
pub(crate) trait Fetch: Send + Sync + 'static {
    type Block: Shared;
    /// Which part of a block, where they come in parts, such as transactions. Its default sorts first.
    type Part: Clone + Default + Ord + Send + Sync;

    /// Transient faults are waited out.
    fn fetch(
        &self,
        height: Height,
        part: Self::Part,
        lane: Lane,
    ) -> impl Future<Output = Result<Self::Block, Error>> + Send;

    /// How many requests the nodes take at once, for now.
    fn window(&self) -> usize;

    /// How many parts of the kind of `part` one request can bring, for now.
    fn parts_per_request(&self, _part: &Self::Part) -> usize {
        1
    }

    /// One block for each of `keys`, which are of one kind.
    fn fetch_together(
        &self,
        keys: &[Key<Self>],
        lane: Lane,
    ) -> impl Future<Output = Result<Vec<Self::Block>, Error>> + Send {
        try_join_all(keys.iter().map(move |(height, part)| self.fetch(*height, part.clone(), lane)))
    }
}

/// Which blocks a reader is going to ask for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Needs {
    EveryBlock,
    /// Only those that [concern](Shared::concerns) its collector.
    ListedBlocks,
}

pub(crate) type Key<F> = (Height, <F as Fetch>::Part);

/// Empty until the request for the block has ended.
type Outcome<F> = OnceLock<Result<<F as Fetch>::Block, Error>>;

/// The blocks that are fetched together. Whoever waits for one of them may be the one to send it.
struct Request<F: Fetch> {
    keys: Vec<Key<F>>,
    /// One for each key. They are weak, so that a block which is retained keeps no other in memory.
    outcomes: Vec<Weak<Outcome<F>>>,
    ended: OnceCell<()>,
}

/// One block, and the request that brings it.
struct BlockCell<F: Fetch> {
    key: Key<F>,
    outcome: Arc<Outcome<F>>,
    request: Arc<Request<F>>,
}

impl<F: Fetch> Request<F> {
    async fn complete(&self, fetcher: &F, lane: Lane) {
        self.ended.get_or_init(|| self.send(fetcher, lane)).await;
    }

    async fn send(&self, fetcher: &F, lane: Lane) {
        let fetched = match &self.keys[..] {
            [(height, part)] => {
                fetcher.fetch(*height, part.clone(), lane).await.map(|block| vec![block])
            }
            several => fetcher.fetch_together(several, lane).await,
        };
        let results: Vec<_> = match fetched {
            Ok(blocks) => blocks.into_iter().map(Ok).collect(),
            Err(error) => self.keys.iter().map(|_| Err(error.clone())).collect(),
        };
        for (outcome, result) in self.outcomes.iter().zip(results) {
            if let Some(outcome) = outcome.upgrade() {
                outcome.get_or_init(|| result);
            }
        }
    }
}

impl<F: Fetch> BlockCell<F> {
    fn get(&self) -> Option<Result<&F::Block, &Error>> {
        self.outcome.get().map(Result::as_ref)
    }
}

impl<F: Fetch> Clone for BlockCell<F> {
    fn clone(&self) -> Self {
        let Self { key, outcome, request } = self;
        Self { key: key.clone(), outcome: Arc::clone(outcome), request: Arc::clone(request) }
    }
}

pub(crate) struct SharedBlocks<F: Fetch> {
    fetcher: F,
    /// Fires when a reader has moved on, which may have freed retained blocks.
    reader_moved: watch::Sender<()>,
    state: Mutex<State<F>>,
}

struct State<F: Fetch> {
    /// By the position of their collectors.
    readers: BTreeMap<usize, ReaderState>,
    blocks: BTreeMap<Key<F>, CachedBlock<F>>,
}

struct ReaderState {
    /// The first block that it is not done with.
    next: Height,
    needs: Needs,
    retained_bytes: usize,
    /// When it was last within its allowance, or one of its retained blocks was last freed.
    waiting_since: Instant,
}

struct CachedBlock<F: Fetch> {
    cell: BlockCell<F>,
    /// Set once the block is retained.
    charge: Option<Charge>,
}

/// The memory of a retained block, and the collector that it counts against.
#[derive(Clone, Copy)]
struct Charge {
    collector: usize,
    bytes: usize,
}

impl<F: Fetch> SharedBlocks<F> {
    pub fn new(fetcher: F) -> Arc<Self> {
        let state = Mutex::new(State { readers: BTreeMap::new(), blocks: BTreeMap::new() });
        Arc::new(Self { fetcher, reader_moved: watch::Sender::new(()), state })
    }

    pub fn fetcher(&self) -> &F {
        &self.fetcher
    }

    /// A collector has one queue at a time.
    pub fn queue(self: &Arc<Self>, collector: usize, first: Height, needs: Needs) -> BlockQueue<F> {
        let mut state = self.state.lock();
        // What an earlier queue has retained still counts, or each new one could retain as much again.
        let charges = state.blocks.values().filter_map(|entry| entry.charge);
        let of_collector = charges.filter(|charge| charge.collector == collector);
        let retained_bytes = of_collector.map(|charge| charge.bytes).sum();
        let reader =
            ReaderState { next: first, needs, retained_bytes, waiting_since: Instant::now() };
        state.readers.insert(collector, reader);
        BlockQueue {
            shared: Arc::clone(self),
            collector,
            reader_moved: self.reader_moved.subscribe(),
            pending: VecDeque::new(),
            parts_per_request: 1,
            requests: JoinSet::new(),
            bytes_per_block: 0,
            crash: None,
        }
    }

    /// The cell of each of `keys`. Those that nobody has asked for yet get one new request.
    fn cells(&self, keys: &[Key<F>]) -> Vec<BlockCell<F>> {
        let blocks = &mut self.state.lock().blocks;
        let new_keys: Vec<_> =
            keys.iter().filter(|key| !blocks.contains_key(key)).cloned().collect();
        let outcomes: Vec<_> = new_keys.iter().map(|_| Arc::default()).collect();
        let weak = outcomes.iter().map(Arc::downgrade).collect();
        let request = Arc::new(Request { keys: new_keys, outcomes: weak, ended: OnceCell::new() });
        for (key, outcome) in request.keys.iter().zip(outcomes) {
            let cell = BlockCell { key: key.clone(), outcome, request: Arc::clone(&request) };
            blocks.insert(key.clone(), CachedBlock { cell, charge: None });
        }
        keys.iter().map(|key| blocks[key].cell.clone()).collect()
    }
}

impl<F: Fetch> State<F> {
    /// How many bytes each reader may retain before it waits.
    fn allowance(&self) -> usize {
        MAX_RETAINED_BYTES / self.readers.len().max(1)
    }

    /// `collector` is done with `heights`. Retains the blocks that another needs, and frees the rest.
    fn release(&mut self, heights: Range<Height>, collector: usize) {
        let keys = (heights.start, F::Part::default())..(heights.end, F::Part::default());
        let keys: Vec<_> = self.blocks.range(keys).map(|(key, _)| key.clone()).collect();
        for key in &keys {
            if !self.is_needed(key) {
                self.remove(key);
                continue;
            }
            let is_retained = self.try_retain(key, collector);
            if !is_retained {
                self.remove(key);
            }
        }
    }

    fn is_needed(&self, key: &Key<F>) -> bool {
        let (height, _) = key;
        let mut behind = self.readers.iter().filter(|(_, reader)| reader.next <= *height);
        behind.any(|(collector, reader)| match self.blocks[key].cell.get() {
            Some(Ok(block)) => reader.needs == Needs::EveryBlock || block.concerns(*collector),
            Some(Err(_)) => false,
            None => true,
        })
    }

    /// Counts the block against `collector`. Returns false if that has twice its allowance already.
    fn try_retain(&mut self, key: &Key<F>, collector: usize) -> bool {
        let allowance = self.allowance();
        let Some(reader) = self.readers.get_mut(&collector) else { return true };
        let Some(entry) = self.blocks.get_mut(key) else { return true };
        let Some(Ok(block)) = entry.cell.get() else { return true };
        if entry.charge.is_some() {
            return true;
        }
        if reader.retained_bytes > 2 * allowance {
            return false;
        }
        if reader.retained_bytes <= allowance {
            reader.waiting_since = Instant::now();
        }
        let bytes = size_of::<CachedBlock<F>>() + size_of::<F::Block>() + block.size();
        entry.charge = Some(Charge { collector, bytes });
        reader.retained_bytes += bytes;
        true
    }

    fn remove(&mut self, key: &Key<F>) {
        let Some(entry) = self.blocks.remove(key) else { return };
        if let Some(Charge { collector, bytes }) = entry.charge
            && let Some(reader) = self.readers.get_mut(&collector)
        {
            reader.retained_bytes = reader.retained_bytes.saturating_sub(bytes);
            reader.waiting_since = Instant::now();
        }
    }

    /// Whether `collector` has retained too much, and the others are still taking from that.
    fn must_wait_for_others(&self, collector: usize) -> bool {
        self.readers.get(&collector).is_some_and(|reader| {
            reader.retained_bytes > self.allowance()
                && reader.waiting_since.elapsed() < MAX_WAIT_FOR_OTHERS
        })
    }
}

/// The blocks that one collector has asked for.
pub(crate) struct BlockQueue<F: Fetch> {
    shared: Arc<SharedBlocks<F>>,
    collector: usize,
    reader_moved: watch::Receiver<()>,
    pending: VecDeque<BlockCell<F>>,
    /// That of the last request.
    parts_per_request: usize,
    requests: JoinSet<()>,
    /// The size of the largest recent block.
    bytes_per_block: usize,
    /// Set once one of the requests has panicked.
    crash: Option<Error>,
}

impl<F: Fetch> BlockQueue<F> {
    /// Whether another block may be asked for now. A reader at the tip never waits for the others.
    pub fn has_room(&self, lane: Lane) -> bool {
        self.pending.len() < WINDOWS_AHEAD * self.shared.fetcher.window() * self.parts_per_request
            && self.pending.len() * self.bytes_per_block < MAX_BYTES_AHEAD
            && (lane == Lane::Tip || !self.shared.state.lock().must_wait_for_others(self.collector))
    }

    /// Asks for as many of the first `keys` as one request can bring, and returns their number.
    pub fn request(&mut self, keys: impl IntoIterator<Item = Key<F>>, lane: Lane) -> usize {
        let fetcher = &self.shared.fetcher;
        let mut keys = keys.into_iter();
        let Some(first) = keys.next() else { return 0 };
        let most = fetcher.parts_per_request(&first.1);
        let alike = keys.take_while(|(_, part)| fetcher.parts_per_request(part) == most);
        let keys: Vec<_> = std::iter::once(first).chain(alike).take(most).collect();
        self.parts_per_request = most;
        let cells = self.start(&keys, lane, Duration::ZERO);
        self.pending.extend(cells);
        keys.len()
    }

    /// Throws the first block away, and asks for it again after `delay`.
    pub fn refetch_first(&mut self, lane: Lane, delay: Duration) {
        let Some(key) = self.pending.front().map(|cell| cell.key.clone()) else { return };
        self.shared.state.lock().remove(&key);
        self.pending[0] = self.start(&[key], lane, delay).remove(0);
    }

    /// Throws its blocks away. The collector goes on from the block `next`, which it may have been done with.
    pub fn go_back_to(&mut self, next: Height) {
        self.requests = JoinSet::new();
        let mut state = self.shared.state.lock();
        self.pending.drain(..).for_each(|cell| state.remove(&cell.key));
        if let Some(reader) = state.readers.get_mut(&self.collector) {
            reader.next = next;
        }
    }

    /// Says which blocks the collector is going to ask for from now on.
    #[cfg(feature = "sui")]
    pub fn set_needs(&self, needs: Needs) {
        if let Some(reader) = self.shared.state.lock().readers.get_mut(&self.collector) {
            reader.needs = needs;
        }
    }

    /// The first block, if it has arrived.
    pub fn first(&self) -> Option<&F::Block> {
        self.first_outcome()?.ok()
    }

    fn first_outcome(&self) -> Option<Result<&F::Block, &Error>> {
        self.pending.front()?.get()
    }

    pub fn pop(&mut self) {
        if let Some(block) = self.first() {
            self.bytes_per_block = block.size().max(self.bytes_per_block * 7 / 8);
        }
        self.pending.pop_front();
    }

    /// Declares that this collector is done with every block before `next`.
    pub fn advance_to(&mut self, next: Height) {
        while let Some(ended) = self.requests.try_join_next() {
            if let Err(error) = ended {
                self.crash = Some(Error::crash(error));
            }
        }
        let mut state = self.shared.state.lock();
        let Some(reader) = state.readers.get_mut(&self.collector) else { return };
        let done = reader.next..next;
        reader.next = next;
        state.release(done, self.collector);
        self.shared.reader_moved.send_replace(());
    }

    /// Returns when a block may have arrived, or there may be room. It fails if the first cannot be had.
    pub async fn changed(&mut self) -> Result<(), Error> {
        match self.first_outcome() {
            Some(Ok(_)) => return Ok(()),
            Some(Err(error)) => return Err(error.clone()),
            None => {}
        }
        if let Some(crash) = &self.crash {
            return Err(crash.clone());
        }
        let waits_for_others = self.pending.is_empty();
        tokio::select! {
            Some(ended) = self.requests.join_next() => ended.map_err(Error::crash),
            _ = self.reader_moved.changed(), if waits_for_others => Ok(()),
            () = sleep(MAX_WAIT_FOR_OTHERS) => Ok(()),
        }
    }

    /// Starts a task that fetches the blocks, or waits for other queues' requests for them.
    fn start(&mut self, keys: &[Key<F>], lane: Lane, delay: Duration) -> Vec<BlockCell<F>> {
        let cells = self.shared.cells(keys);
        let mut requests: Vec<_> = cells.iter().map(|cell| Arc::clone(&cell.request)).collect();
        requests.dedup_by(|a, b| Arc::ptr_eq(a, b));
        let shared = Arc::clone(&self.shared);
        self.requests.spawn(async move {
            if !delay.is_zero() {
                sleep(delay).await;
            }
            join_all(requests.iter().map(|request| request.complete(&shared.fetcher, lane))).await;
        });
        cells
    }
}

impl<F: Fetch> Drop for BlockQueue<F> {
    fn drop(&mut self) {
        let mut state = self.shared.state.lock();
        state.readers.remove(&self.collector);
        state.release(Height::GENESIS..Height::MAX.next(), self.collector);
        self.shared.reader_moved.send_replace(());
    }
}
