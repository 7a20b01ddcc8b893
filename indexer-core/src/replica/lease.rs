//! One job's right to run, as its task sees it.

use tokio::sync::watch;

use crate::db::Worker;
use crate::db::checkpoints::Checkpoint;
use crate::progress::{Activity, WorkerProgress};

/// It may be out of date, so it only says when to work. The fence is in each commit.
#[derive(Clone)]
pub(crate) struct Lease {
    /// What the checkpoint's `holder` must be, where there are several.
    holder: Option<i32>,
    standing: watch::Receiver<Standing>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Standing {
    Unknown,
    Ours,
    /// Another replica runs it, and has come this far.
    Theirs {
        first_block: i64,
        block_height: i64,
    },
}

impl Lease {
    pub(super) fn of(holder: i32) -> (watch::Sender<Standing>, Self) {
        let (sender, standing) = watch::channel(Standing::Unknown);
        (sender, Self { holder: Some(holder), standing })
    }

    /// For a subcommand, and for the one process that indexes into an SQLite file.
    pub fn unshared() -> Self {
        Self { holder: None, standing: watch::channel(Standing::Ours).1 }
    }

    pub fn is_ours(&self) -> bool {
        *self.standing.borrow() == Standing::Ours
    }

    /// Whether a commit may be made on `stored`.
    pub fn covers(&self, stored: &Checkpoint) -> bool {
        self.holder.is_none_or(|holder| holder == stored.holder)
    }

    /// Shows another replica's progress until the lease is ours, or that has reached the block `goal`.
    /// Returns whether it is ours.
    pub async fn stand_by(&mut self, progress: &WorkerProgress, goal: i64) -> bool {
        loop {
            let standing = *self.standing.borrow_and_update();
            match standing {
                Standing::Ours => {
                    if progress.set(Activity::Starting) == Activity::Standby {
                        tracing::info!("{}: this replica takes it over", progress.name());
                    }
                    return true;
                }
                Standing::Theirs { first_block, block_height } => {
                    progress.resume(first_block, block_height);
                    progress.set_trouble(None);
                    if progress.set(Activity::Standby) != Activity::Standby {
                        tracing::info!("{}: another replica runs it", progress.name());
                    }
                    if block_height >= goal {
                        return false;
                    }
                }
                Standing::Unknown => {}
            }
            if self.standing.changed().await.is_err() {
                std::future::pending().await
            }
        }
    }

    pub async fn lost(mut self) {
        if self.standing.wait_for(|standing| *standing != Standing::Ours).await.is_err() {
            std::future::pending().await
        }
    }
}
