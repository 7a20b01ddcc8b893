//! One read for all the callers that wait for it, and never one that began before they asked.

use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::OnceCell;

pub(super) struct SharedRead<T> {
    /// The outcome of the read that has yet to begin.
    next: Mutex<Arc<OnceCell<T>>>,
    running: tokio::sync::Mutex<()>,
}

impl<T: Clone> SharedRead<T> {
    pub fn new() -> Self {
        Self { next: Mutex::default(), running: tokio::sync::Mutex::default() }
    }

    /// The outcome of `read`, or of the same read by another caller.
    pub async fn get(&self, read: impl Future<Output = T>) -> T {
        let outcome = Arc::clone(&self.next.lock());
        let read_for_all = async {
            let _running = self.running.lock().await;
            // Callers that come from now on need newer data than this read may find.
            *self.next.lock() = Arc::default();
            read.await
        };
        outcome.get_or_init(|| read_for_all).await.clone()
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use futures_util::future::join_all;

    use super::*;

    #[tokio::test]
    async fn callers_that_come_during_a_read_share_the_next() {
        let shared = SharedRead::new();
        let reads = Cell::new(0);
        let read = async || {
            reads.set(reads.get() + 1);
            let number = reads.get();
            tokio::task::yield_now().await;
            number
        };
        assert_eq!(join_all((0..4).map(|_| shared.get(read()))).await, [1, 2, 2, 2]);
        assert_eq!(shared.get(read()).await, 3);
    }
}
