//! Where the transactions of one worker stand, so that one which takes long can be explained.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Phase {
    /// Other workers of this process have all the connections that it may use.
    Queued,
    /// It has a connection, or is opening one. SQLite waits here for another writer.
    Beginning,
    Running,
}

/// Clones are the same tracker.
#[derive(Clone)]
pub(crate) struct Tracker(Arc<Shared>);

struct Shared {
    key: u32,
    /// A transaction outlives a caller that is cancelled, so a worker may have several.
    open: Mutex<BTreeMap<u64, (Phase, Instant)>>,
    count: AtomicU64,
}

/// A transaction, which is tracked until this is dropped.
pub(crate) struct Tracked {
    tracker: Tracker,
    number: u64,
}

impl Tracker {
    pub fn new() -> Self {
        let key = fastrand::u32(1..);
        Self(Arc::new(Shared { key, open: Mutex::default(), count: AtomicU64::new(0) }))
    }

    /// The number by which Postgres's own lists of locks know its transactions.
    pub fn key(&self) -> u32 {
        self.0.key
    }

    pub fn queue(&self) -> Tracked {
        let number = self.0.count.fetch_add(1, Ordering::Relaxed);
        self.0.open.lock().insert(number, (Phase::Queued, Instant::now()));
        Tracked { tracker: self.clone(), number }
    }

    /// The phase and the age of its oldest transaction.
    pub fn oldest(&self) -> Option<(Phase, Duration)> {
        self.0.open.lock().values().next().map(|(phase, began)| (*phase, began.elapsed()))
    }
}

impl Tracked {
    pub fn enter(&self, phase: Phase) {
        if let Some((current, _)) = self.tracker.0.open.lock().get_mut(&self.number) {
            *current = phase;
        }
    }
}

impl Drop for Tracked {
    fn drop(&mut self) {
        self.tracker.0.open.lock().remove(&self.number);
    }
}
