//! A count of the tasks that are doing something at present.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

#[derive(Default)]
pub(crate) struct ActiveCount(Arc<AtomicUsize>);

/// Counts as one until it is dropped, so a task that is cancelled leaves the count right.
pub(crate) struct Active(Arc<AtomicUsize>);

impl ActiveCount {
    pub fn add(&self) -> Active {
        self.0.fetch_add(1, Ordering::Relaxed);
        Active(Arc::clone(&self.0))
    }

    pub fn get(&self) -> usize {
        self.0.load(Ordering::Relaxed)
    }
}

impl Drop for Active {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Ordering::Relaxed);
    }
}
