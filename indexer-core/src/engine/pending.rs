//! The batches that a collector has decoded since its last commit, and their transaction.

use super::consecutive_failures::{ConsecutiveFailures, WrongStruct};
use super::decoded::Decoded;
use crate::DbConnection;
use crate::db::Failure;
use crate::db::checkpoints::{Checkpoint, Revision};
use crate::height::Height;
use crate::net::BlockRef;
use crate::source::Batch;

/// What the next commit will write.
pub(super) struct Pending {
    pub decoded: Decoded,
    pub reference_block: Option<BlockRef>,
    /// Where the checkpoint goes. It is the last block, unless the collector is giving up.
    pub new_height: Height,
    /// Whether it holds only empty blocks at the tip, which can wait for the next flush.
    pub can_wait: bool,
    /// The last block that it covers, whose stored rows and errors it replaces.
    last_block: Height,
    /// The lowest block that the source has delivered a second time, if it has.
    replaces_from: Option<Height>,
}

impl Pending {
    pub fn new(decoded: Decoded) -> Self {
        Self {
            decoded,
            reference_block: None,
            new_height: Height::BEFORE_GENESIS,
            can_wait: true,
            last_block: Height::BEFORE_GENESIS,
            replaces_from: None,
        }
    }

    /// Decodes `batch`. If the struct turns out to be wrong, what came before that is still to be committed.
    pub fn add(
        &mut self,
        batch: Batch,
        is_at_tip: bool,
        failures: &mut ConsecutiveFailures,
    ) -> Result<(), WrongStruct> {
        let Batch { items, through, reference_block, replaces_from } = batch;
        self.can_wait &= is_at_tip && items.is_empty() && replaces_from.is_none();
        if let Some(first) = replaces_from {
            self.decoded.forget_from(first);
            self.replaces_from =
                Some(self.replaces_from.map_or(first, |earlier| earlier.min(first)));
        }
        if reference_block.is_some() {
            self.reference_block = reference_block;
        }
        self.last_block = through;
        self.new_height = through;
        for item in items {
            let decoding = self.decoded.push(item);
            if let Err(wrong) = failures.record(decoding) {
                // The errors are stored for a person to see, and the next start reads their blocks again.
                self.decoded.forget_rows_from(wrong.height);
                self.last_block = wrong.height;
                self.new_height = wrong.resume_at.previous();
                return Err(wrong);
            }
        }
        Ok(())
    }

    /// Writes the rows, the errors and the checkpoint. It returns false, and writes nothing, if the
    /// checkpoint is no longer as `stored` has it.
    pub fn write(
        &mut self,
        connection: &mut DbConnection<'_>,
        stored: &Checkpoint,
    ) -> Result<bool, Failure> {
        if !stored.advance(connection, self.new_height)? {
            return Ok(false);
        }
        let first_new_block = stored.block_height.next();
        let first = self.replaces_from.map_or(first_new_block, |first| first.min(first_new_block));
        // The blocks that are written again, or that the checkpoint goes back over, may get other rows.
        let lowest_changed = first.min(self.new_height.next());
        if lowest_changed < first_new_block
            && let Some(mut revision) = Revision::begin(connection, &stored.name)?
        {
            revision.note_removed_rows(connection, u64::MAX)?;
            revision.finish(connection, lowest_changed..=Height::MAX)?;
        }
        self.decoded.write(connection, first..=self.last_block.max(stored.block_height))?;
        Ok(true)
    }
}
