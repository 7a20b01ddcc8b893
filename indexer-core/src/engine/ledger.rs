//! A collector's checkpoint as this process last saw it.

use std::sync::Arc;

use tokio::sync::Mutex;

use crate::db::checkpoints::Checkpoint;
use crate::net::BlockRef;

/// Whoever writes the checkpoint holds this lock from before the transaction until after it.
pub(super) type SharedLedger = Arc<Mutex<Ledger>>;

pub(super) struct Ledger {
    pub stored: Checkpoint,
    /// The blocks after the stored height, up to this one, held no events.
    pub empty_through: i64,
    /// Whether the stored row may be another replica's, or someone else has changed it.
    pub is_stale: bool,
    /// Whether a flush has failed. The collector then commits for itself, so that the cause is named as its own.
    pub needs_commit: bool,
    has_unstored_reference_block: bool,
}

impl Ledger {
    pub fn new(stored: Checkpoint) -> Self {
        Self {
            empty_through: stored.block_height,
            stored,
            is_stale: false,
            needs_commit: false,
            has_unstored_reference_block: false,
        }
    }

    /// For a checkpoint whose lease this process has yet to take.
    pub fn unclaimed(stored: Checkpoint) -> Self {
        Self { is_stale: true, ..Self::new(stored) }
    }

    /// Takes the nodes' `reference_block` for the next write, if that is newer than its own and not past the block `through`.
    pub fn adopt(&mut self, reference_block: Option<&BlockRef>, through: i64) {
        let own = self.stored.reference_block().map(|own| own.height);
        let is_better = |new: &&BlockRef| own < Some(new.height) && new.height.to_i64() <= through;
        if let Some(reference_block) = reference_block.filter(is_better) {
            self.stored.pass(Some(reference_block.clone()));
            self.has_unstored_reference_block = true;
        }
    }

    /// Whether a write up to the block `through` would store anything new.
    pub fn has_news(&self, through: i64) -> bool {
        through > self.stored.block_height || self.has_unstored_reference_block
    }

    pub fn moved_to(&mut self, height: i64) {
        self.stored.block_height = height;
        self.needs_commit = false;
        self.has_unstored_reference_block = false;
    }
}
