//! Blocks as the node has them now, against what is stored for them.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;
use std::sync::Arc;

use parking_lot::Mutex;
use supra_indexer_model::table::Table;

use crate::db::Failure;
use crate::db::checkpoints::{Checkpoint, Pruned, Revision};
use crate::db::ingestion_errors::{self, IngestionError};
use crate::db::stored::{StoredRow, load_blocks};
use crate::engine::decoded::Decoded;
use crate::error::printable_reason;
use crate::height::{ChainPosition, Height};
use crate::{DbConnection, Error};

pub(super) struct Patch {
    /// Absent for a hand-written store, whose rows cannot be compared.
    pub table: Option<Arc<Table>>,
    /// The checkpoint when the repair began.
    pub stored: Checkpoint,
    /// All blocks from this one up to `blocks` are repaired already.
    pub repair_began_at: Height,
    pub blocks: RangeInclusive<Height>,
    pub decoded: Mutex<Decoded>,
}

#[derive(Default)]
pub(super) struct Differences {
    pub blocks: Vec<Height>,
    pub new_errors: usize,
}

/// What the database holds for some blocks.
struct StoredBlocks {
    rows: BTreeMap<ChainPosition, StoredRow>,
    errors: BTreeMap<ChainPosition, IngestionError>,
    pruned: Option<Pruned>,
}

/// For each block that holds an event, in the database or on the node, whether the two differ.
type Comparison = BTreeMap<Height, bool>;

impl Patch {
    /// The blocks that differ.
    pub fn check(&self, connection: &mut DbConnection<'_>) -> Result<Differences, Failure> {
        let decoded = self.decoded.lock();
        let stored = self.load(connection)?;
        self.refuse_new_gaps(&stored, &decoded)?;
        let differing = stored.compare(&decoded).into_iter().filter(|(_, differs)| *differs);
        Ok(Differences { blocks: differing.map(|(height, _)| height).collect(), new_errors: 0 })
    }

    /// Replaces the blocks that differ, and returns those whose rows did change.
    pub fn apply(&self, connection: &mut DbConnection<'_>) -> Result<Differences, Failure> {
        let mut decoded = self.decoded.lock();
        let before = self.load(connection)?;
        self.refuse_new_gaps(&before, &decoded)?;
        let ranges = match self.table {
            Some(_) => differing_ranges(before.compare(&decoded)),
            None => vec![self.blocks.clone()],
        };
        // The first block goes down only once there is no gap between the old rows and the new.
        let first_block = self.stored.first_block;
        let extends_history =
            self.repair_began_at < first_block && self.blocks.contains(&first_block.previous());
        if ranges.is_empty() && !extends_history {
            return Ok(Differences::default());
        }

        let mut revision = self.begin_revision(connection)?;
        for range in ranges {
            decoded.write(connection, range)?;
        }
        let after = self.load(connection)?;
        let new_errors = carry_over_errors(connection, &before, &after)?;
        let blocks = before.changed_blocks(&after);
        let removed_rows = before.rows.len().saturating_sub(after.rows.len());
        revision.note_removed_rows(connection, removed_rows as u64)?;
        let highest = blocks.last().copied().unwrap_or(Height::BEFORE_GENESIS);
        if extends_history {
            revision.extend_history(self.repair_began_at);
            revision
                .finish(connection, self.repair_began_at..=highest.max(first_block.previous()))?;
        } else if let Some(lowest) =
            blocks.iter().find(|block| **block >= revision.collector().first_block)
        {
            // No consumer reads the blocks below the first, so a change to those alone concerns none.
            revision.finish(connection, *lowest..=highest)?;
        }
        Ok(Differences { blocks, new_errors })
    }

    /// What a node fails to give now is no reason to drop what one gave before.
    fn refuse_new_gaps(&self, stored: &StoredBlocks, decoded: &Decoded) -> Result<(), Error> {
        let gaps = decoded.errors().iter().filter(|error| error.is_gap());
        let mut in_history = gaps.filter(|gap| gap.block_height >= self.stored.first_block);
        let Some(gap) = in_history.find(|gap| stored.has_more_than(gap, decoded)) else {
            return Ok(());
        };
        let IngestionError { block_height, tx_hash, reason, .. } = gap;
        Err(Error::node(
            format!(
                "the node now has less of block {block_height} than is stored; at {}: {reason}",
                printable_reason(tx_hash)
            ),
            "that block is left as it is; run this again later, or with another node",
        ))
    }

    fn begin_revision(&self, connection: &mut DbConnection<'_>) -> Result<Revision, Failure> {
        let name = &self.stored.name;
        match Revision::begin(connection, name)? {
            Some(revision) if revision.collector().has_definition_of(&self.stored) => Ok(revision),
            _ => {
                let problem =
                    format!("a migration or another version of this program has changed `{name}`");
                Err(Error::superseded(problem, "run this again with the newer version").into())
            }
        }
    }

    fn load(&self, connection: &mut DbConnection<'_>) -> Result<StoredBlocks, Failure> {
        let rows = match &self.table {
            Some(table) => load_blocks(connection, table, self.blocks.clone())?,
            None => Vec::new(),
        };
        let errors = ingestion_errors::load(connection, &self.stored.name, &self.blocks)?;
        Ok(StoredBlocks {
            rows: rows.into_iter().map(|row| (row.chain_position(), row)).collect(),
            pruned: Pruned::find(connection, &self.stored.name)?,
            errors: errors.into_iter().map(|error| (error.position(), error)).collect(),
        })
    }
}

/// Marks as resolved again the errors that someone had resolved, and returns how many others are new.
fn carry_over_errors(
    connection: &mut DbConnection<'_>,
    before: &StoredBlocks,
    after: &StoredBlocks,
) -> Result<usize, Failure> {
    let mut new_errors = 0;
    for (position, error) in after.errors.iter().filter(|(_, error)| !error.resolved) {
        let had_row = before.rows.contains_key(position);
        match before.errors.get(position).filter(|old| !had_row && old.is_same_event(error)) {
            Some(old) if old.resolved => error.mark_resolved(connection)?,
            Some(_) => {}
            None => new_errors += 1,
        }
    }
    Ok(new_errors)
}

impl StoredBlocks {
    /// Whether more is stored of the transaction of `gap` than `decoded` has of it.
    fn has_more_than(&self, gap: &IngestionError, decoded: &Decoded) -> bool {
        let block_start = ChainPosition::start_of(gap.block_height);
        // A transaction that could not be had at all has its record before all of its events.
        let mut earlier_errors = self.errors.range(block_start..=gap.position());
        let had_gap = earlier_errors.any(|(_, old)| old.tx_hash == gap.tx_hash && old.is_gap());
        let rows_of_block = self.rows.range(block_start..=ChainPosition::end_of(gap.block_height));
        let stored_rows =
            rows_of_block.filter(|(_, row)| row.is_of_transaction(&gap.tx_hash)).count();
        let new_rows = decoded.rows().filter(|(item, _)| item.tx_hash() == gap.tx_hash).count();
        !had_gap || stored_rows > new_rows
    }

    fn compare(&self, decoded: &Decoded) -> Comparison {
        let mut is_stored_alike = BTreeMap::new();
        for (item, row) in decoded.rows() {
            let position = item.position();
            let mut cells = Vec::new();
            if let Some(row) = row {
                row.push_cells(&mut cells);
            }
            let has_row = self.rows.get(&position).is_some_and(|stored| stored.holds(&cells));
            let has_error = self.errors.get(&position).is_some_and(|error| !error.resolved);
            is_stored_alike.insert(position, has_row && !has_error);
        }
        for error in decoded.errors() {
            let position = error.position();
            let has_error =
                self.errors.get(&position).is_some_and(|stored| stored.is_same_event(error));
            is_stored_alike.insert(position, has_error && !self.rows.contains_key(&position));
        }
        let mut comparison = Comparison::new();
        for position in is_stored_alike.keys().chain(self.positions()) {
            let differs = is_stored_alike.get(position) != Some(&true);
            *comparison.entry(position.block_height).or_default() |= differs;
        }
        // A block that is pruned meanwhile is left so, unless it is fetched for an error.
        let has_error = |height| {
            let mut errors =
                self.errors.range(ChainPosition::start_of(height)..=ChainPosition::end_of(height));
            errors.any(|(_, error)| !error.resolved)
        };
        let is_pruned = |height| self.pruned.is_some_and(|pruned| height <= pruned.through);
        for (&height, differs) in &mut comparison {
            *differs &= !is_pruned(height) || has_error(height);
        }
        comparison
    }

    /// A row that the database rejects differs from the node's every time, but writing it again changes nothing.
    fn changed_blocks(&self, after: &Self) -> Vec<Height> {
        let has_changed = |position: &&ChainPosition| {
            let has_other_error = match (self.errors.get(position), after.errors.get(position)) {
                (Some(old), Some(new)) => !old.is_same_event(new),
                (None, None) => false,
                _ => true,
            };
            has_other_error || self.rows.get(position) != after.rows.get(position)
        };
        let changed = self.positions().chain(after.positions()).filter(has_changed);
        Vec::from_iter(BTreeSet::from_iter(changed.map(|position| position.block_height)))
    }

    fn positions(&self) -> impl Iterator<Item = &ChainPosition> {
        self.rows.keys().chain(self.errors.keys())
    }
}

/// The ranges of blocks that differ. None has a block in it that is right and holds an event.
fn differing_ranges(comparison: Comparison) -> Vec<RangeInclusive<Height>> {
    let mut ranges: Vec<RangeInclusive<Height>> = Vec::new();
    let mut previous_differs = false;
    for (height, differs) in comparison {
        match ranges.last_mut() {
            Some(range) if differs && previous_differs => *range = *range.start()..=height,
            _ if differs => ranges.push(height..=height),
            _ => {}
        }
        previous_differs = differs;
    }
    ranges
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_range_spans_empty_blocks_but_no_block_that_is_right() {
        let height = Height::saturating;
        let comparison = [(1, true), (4, true), (5, false), (9, true), (10, false)];
        let ranges =
            differing_ranges(comparison.map(|(number, differs)| (height(number), differs)).into());
        assert_eq!(ranges, [height(1)..=height(4), height(9)..=height(9)]);
    }
}
