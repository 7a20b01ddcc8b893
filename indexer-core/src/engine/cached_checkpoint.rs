//! A collector's checkpoint as this process last saw it. The collector and the flusher share it.

use std::sync::Arc;

use tokio::sync::Mutex;

use crate::db::checkpoints::Checkpoint;
use crate::height::Height;
use crate::net::BlockRef;

/// Whoever writes the checkpoint holds this lock from before the transaction until after it.
pub(super) type SharedCheckpoint = Arc<Mutex<CachedCheckpoint>>;

pub(super) struct CachedCheckpoint {
    pub stored: Checkpoint,
    /// The blocks after the stored height, up to this one, held nothing for the collector.
    pub empty_through: Height,
    /// Whether the row has to be read again before any write: it may be another replica's, or changed.
    pub is_stale: bool,
    /// Whether a flush has failed. The collector then commits even empty blocks itself, so that the
    /// cause is reported under its name.
    pub needs_commit: bool,
    has_unstored_reference_block: bool,
}

impl CachedCheckpoint {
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
    pub fn stale(stored: Checkpoint) -> Self {
        Self { is_stale: true, ..Self::new(stored) }
    }

    /// Takes `block` as the reference block of a write up to `through`, if it is newer and not past that.
    pub fn offer_reference_block(&mut self, block: Option<&BlockRef>, through: Height) {
        let current = self.stored.reference_block().map(|current| current.height);
        if let Some(block) = block
            && current < Some(block.height)
            && block.height <= through
        {
            self.stored.set_reference_block(block.clone());
            self.has_unstored_reference_block = true;
        }
    }

    /// Whether a write up to the block `through` would store anything new.
    pub fn is_behind(&self, through: Height) -> bool {
        through > self.stored.block_height || self.has_unstored_reference_block
    }

    /// Notes that a write up to the block `height` has committed.
    pub fn mark_stored(&mut self, height: Height) {
        self.stored.block_height = height;
        self.needs_commit = false;
        self.has_unstored_reference_block = false;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reference_block_is_taken_only_if_it_is_newer_and_indexed() {
        let through = Height::saturating(20);
        let mut cached = CachedCheckpoint::new(Checkpoint::of_collector("swap", 0, 20));
        let mut offer = |number| {
            let block = BlockRef { height: Height::saturating(number), hash: "0xab".to_owned() };
            cached.offer_reference_block(Some(&block), through);
            let needs_write = cached.is_behind(through);
            cached.mark_stored(through);
            needs_write
        };
        assert_eq!([21, 15, 15, 14, 20].map(&mut offer), [false, true, false, false, true]);
    }
}
