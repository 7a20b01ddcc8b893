//! Tasks that are stopped together.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use tokio_util::sync::{CancellationToken, DropGuard};
use tokio_util::task::TaskTracker;

use crate::Error;

/// Some tasks, and their failures. One that fails ends no other. Dropping the group stops them all.
pub(crate) struct TaskGroup {
    tracker: TaskTracker,
    stop: CancellationToken,
    _stop_on_drop: DropGuard,
    failures: Arc<Mutex<Vec<Error>>>,
}

impl TaskGroup {
    pub fn new() -> Self {
        let stop = CancellationToken::new();
        Self {
            tracker: TaskTracker::new(),
            _stop_on_drop: stop.clone().drop_guard(),
            stop,
            failures: Arc::default(),
        }
    }

    /// Runs `task` until it ends or the group is stopped, which drops it at its next `await`.
    pub fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        self.spawn_fallible(async {
            task.await;
            Ok(())
        });
    }

    /// Like [`Self::spawn`]. An error or a panic is logged at once, since the others may run for long.
    pub fn spawn_fallible(&self, task: impl Future<Output = Result<(), Error>> + Send + 'static) {
        self.spawn_boxed(Box::pin(task));
    }

    /// It is not generic, so Tokio's code for a task is compiled once.
    fn spawn_boxed(&self, task: BoxFuture<'static, Result<(), Error>>) {
        let stop = self.stop.clone();
        let running = tokio::spawn(async move {
            tokio::select! {
                // A task that is woken after the stop must not begin another transaction.
                biased;
                () = stop.cancelled() => Ok(()),
                outcome = task => outcome,
            }
        });
        let failures = Arc::clone(&self.failures);
        self.tracker.spawn(async move {
            let failure = match running.await {
                Ok(Err(error)) => error,
                Err(panic) if panic.is_panic() => Error::crash(panic),
                Ok(Ok(())) | Err(_) => return,
            };
            tracing::error!("{}", failure.problem());
            failures.lock().push(failure);
        });
    }

    /// Returns once every task has ended by itself.
    pub async fn wait(&self) {
        self.tracker.close();
        self.tracker.wait().await;
    }

    /// Returns once every task has been dropped.
    pub async fn stop(&self) {
        self.stop.cancel();
        self.wait().await;
    }

    /// The failures so far, in the order in which they came.
    pub fn into_failures(self) -> Vec<Error> {
        std::mem::take(&mut self.failures.lock())
    }
}

#[cfg(test)]
mod tests {
    use std::future::pending;

    use tokio::sync::oneshot;

    use super::*;
    use crate::ErrorKind;

    #[tokio::test]
    async fn a_failure_or_a_panic_is_kept_and_ends_no_other_task() {
        let group = TaskGroup::new();
        let (finish, finished) = oneshot::channel();
        group.spawn_fallible(async { Err(Error::node("no node answers", "")) });
        group.spawn(async { panic!("on purpose") });
        group.spawn(async {
            tokio::task::yield_now().await;
            finish.send(()).unwrap();
        });
        group.wait().await;
        assert_eq!(finished.await, Ok(()));
        let kinds: Vec<_> = group.into_failures().iter().map(Error::kind).collect();
        assert_eq!(kinds, [ErrorKind::Node, ErrorKind::Internal]);
    }

    #[tokio::test]
    async fn stopping_or_dropping_the_group_drops_its_tasks() {
        let hold_for_ever = |group: &TaskGroup| {
            let (held, released) = oneshot::channel::<()>();
            group.spawn(async move {
                let _held = held;
                pending().await
            });
            released
        };
        let stopped = TaskGroup::new();
        let mut released = hold_for_ever(&stopped);
        stopped.stop().await;
        assert_eq!(released.try_recv(), Err(oneshot::error::TryRecvError::Closed));
        assert!(stopped.into_failures().is_empty());

        let dropped = TaskGroup::new();
        let released = hold_for_ever(&dropped);
        drop(dropped);
        assert!(released.await.is_err());
    }
}
