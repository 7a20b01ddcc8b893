//! One worker's right to run, as its task sees it.

use tokio::sync::watch;
use tokio::time::sleep;

use super::HEARTBEAT_INTERVAL;
use crate::db::checkpoints::Checkpoint;
use crate::db::{Database, Worker, replicas};
use crate::height::Height;
use crate::progress::{Activity, WorkerProgress};

/// A lease may be out of date, so it only says when to work. Each commit checks the stored holder.
#[derive(Clone)]
pub(crate) struct Lease {
    /// What the checkpoint's `holder` must be, where there are several.
    holder: Option<i32>,
    state: watch::Receiver<LeaseState>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum LeaseState {
    Unknown,
    Ours,
    /// No checkpoint has its definition. Its worker is let run, to find that out.
    Absent,
    /// Another replica runs it, and has come this far.
    Theirs {
        first_block: Height,
        block_height: Height,
    },
}

impl LeaseState {
    fn lets_run(&self) -> bool {
        matches!(self, Self::Ours | Self::Absent)
    }
}

impl Lease {
    pub(super) fn for_holder(holder: i32) -> (watch::Sender<LeaseState>, Self) {
        let (sender, state) = watch::channel(LeaseState::Unknown);
        (sender, Self { holder: Some(holder), state })
    }

    /// For a subcommand, and for the one process that indexes into an SQLite file.
    pub fn unshared() -> Self {
        Self { holder: None, state: watch::channel(LeaseState::Ours).1 }
    }

    pub fn is_ours(&self) -> bool {
        self.state.borrow().lets_run()
    }

    /// Whether a commit may be made on `stored`.
    pub fn covers(&self, stored: &Checkpoint) -> bool {
        self.holder.is_none_or(|holder| holder == stored.holder)
    }

    /// Shows another replica's progress until the lease is ours, or that has reached the block `goal`.
    /// Returns whether it is ours.
    pub async fn stand_by(&mut self, progress: &WorkerProgress, goal: Height) -> bool {
        let worker = progress.name();
        loop {
            let state = *self.state.borrow_and_update();
            let was_standby = progress.activity() == Activity::Standby;
            match state {
                LeaseState::Ours | LeaseState::Absent => {
                    progress.set_activity(Activity::Starting);
                    if was_standby && state == LeaseState::Ours {
                        tracing::info!(worker, "{worker}: this replica takes it over");
                    }
                    return true;
                }
                LeaseState::Theirs { first_block, block_height } => {
                    progress.resume(first_block, block_height);
                    progress.clear_failure();
                    progress.set_hidden(false);
                    progress.set_activity(Activity::Standby);
                    if !was_standby {
                        tracing::info!(worker, "{worker}: another replica runs it");
                    }
                    if block_height >= goal {
                        return false;
                    }
                }
                LeaseState::Unknown => {}
            }
            if self.state.changed().await.is_err() {
                std::future::pending().await
            }
        }
    }

    /// Returns once any replica that has had this lease knows that it is lost, unless that one is frozen.
    pub async fn wait_for_last_holder(&self, database: &Database) {
        let Some(holder) = self.holder else { return };
        let members = database.try_read(|db| Ok(replicas::all(db)?)).await;
        if !members.is_ok_and(|members| members.iter().all(|member| member.id == holder)) {
            sleep(2 * HEARTBEAT_INTERVAL).await;
        }
    }

    /// Returns once the lease is not ours.
    pub async fn lost(mut self) {
        if self.state.wait_for(|state| !state.lets_run()).await.is_err() {
            std::future::pending().await
        }
    }
}
