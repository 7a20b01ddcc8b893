//! Blocks as the node has them now, against what is stored for them.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;
use std::sync::Arc;

use parking_lot::Mutex;
use supra_indexer_model::table::Table;

use crate::db::Failure;
use crate::db::checkpoints::Checkpoint;
use crate::db::ingestion_errors::{self, IngestionError, fit};
use crate::db::revision::Revision;
use crate::db::stored::{StoredRow, load_blocks};
use crate::engine::decoded::Decoded;
use crate::{DbConnection, Error};

pub(super) struct Patch {
    /// Absent for a hand-written store, whose rows cannot be compared.
    pub table: Option<Arc<Table>>,
    /// The checkpoint when the repair began.
    pub stored: Checkpoint,
    /// Where the repair began. All blocks from there up to these are done.
    pub from: i64,
    pub blocks: RangeInclusive<i64>,
    pub decoded: Mutex<Decoded>,
}

#[derive(Default)]
pub(super) struct Differences {
    pub blocks: Vec<i64>,
    pub new_errors: usize,
}

/// What the database holds for some blocks, by key.
struct Holdings {
    rows: BTreeMap<(i64, i64), StoredRow>,
    errors: BTreeMap<(i64, i64), IngestionError>,
}

impl Patch {
    pub fn check(&self, connection: &mut DbConnection<'_>) -> Result<Differences, Failure> {
        let decoded = self.decoded.lock();
        let holdings = self.holdings(connection)?;
        self.refuse_lesser_answer(&holdings, &decoded)?;
        let verdicts = holdings.compare(&decoded).into_iter();
        let blocks = verdicts.filter_map(|(height, differs)| differs.then_some(height)).collect();
        Ok(Differences { blocks, new_errors: 0 })
    }

    /// Replaces the blocks that differ, and returns those whose rows did change.
    pub fn apply(&self, connection: &mut DbConnection<'_>) -> Result<Differences, Failure> {
        let mut decoded = self.decoded.lock();
        let before = self.holdings(connection)?;
        self.refuse_lesser_answer(&before, &decoded)?;
        let runs = match self.table {
            Some(_) => runs(before.compare(&decoded)),
            None => vec![self.blocks.clone()],
        };
        // The first block goes down only once there is no gap between the old rows and the new.
        let first_block = self.stored.first_block;
        let extends = self.from < first_block && self.blocks.contains(&(first_block - 1));
        if runs.is_empty() && !extends {
            return Ok(Differences::default());
        }

        let mut revision = self.lock(connection)?;
        runs.into_iter().try_for_each(|run| decoded.write(connection, run))?;
        let after = self.holdings(connection)?;
        let mut differences = Differences { blocks: before.changed_blocks(&after), new_errors: 0 };
        for (key, error) in after.errors.iter().filter(|(_, error)| !error.resolved) {
            let old = before.errors.get(key).filter(|old| old.is_same_event(error));
            match old.filter(|_| !before.rows.contains_key(key)) {
                // Someone has decided that projections may pass over it.
                Some(old) if old.resolved => error.settle(connection, None)?,
                Some(_) => {}
                None => differences.new_errors += 1,
            }
        }

        // Nothing reads the blocks below the first, so a change to them alone concerns nobody.
        let first_block = &mut revision.collector.first_block;
        let mut lowest = differences.blocks.iter().copied().find(|block| block >= first_block);
        if extends {
            (*first_block, lowest) = (self.from.min(*first_block), Some(self.from));
        }
        lowest.map_or(Ok(()), |lowest| revision.finish(connection, lowest))?;
        Ok(differences)
    }

    /// What a node fails to give now is no reason to drop what one gave before.
    fn refuse_lesser_answer(&self, holdings: &Holdings, decoded: &Decoded) -> Result<(), Error> {
        // A transaction that could not be had at all has its record before all of its events.
        let was_no_better = |new: &IngestionError| {
            let earlier = holdings.errors.range((new.block_height, 0)..=new.key());
            let rows = holdings.rows.range((new.block_height, 0)..=(new.block_height, i64::MAX));
            earlier.rev().any(|(_, old)| old.tx_hash == new.tx_hash && old.is_gap())
                && rows.filter(|(_, row)| row.is_of_transaction(&new.tx_hash)).count()
                    <= decoded.rows().filter(|(event, _)| event.tx_hash() == new.tx_hash).count()
        };
        let mut faults = decoded.errors().iter().filter(|new| new.is_gap());
        let Some(new) =
            faults.find(|new| new.block_height >= self.stored.first_block && !was_no_better(new))
        else {
            return Ok(());
        };
        let IngestionError { block_height, tx_hash, reason, .. } = new;
        Err(Error::node(
            format!(
                "the node now has less of block {block_height} than is stored; at {}: {reason}",
                fit(tx_hash)
            ),
            "that block is left as it is; run this again later, or with another node",
        ))
    }

    fn lock(&self, connection: &mut DbConnection<'_>) -> Result<Revision, Failure> {
        let name = &self.stored.name;
        let is_same = |now: &Revision| now.collector.has_definition_of(&self.stored);
        Revision::begin(connection, name)?.filter(is_same).ok_or_else(|| {
            let problem =
                format!("a migration or another version of this program has changed `{name}`");
            Error::superseded(problem, "run this again with the newer version").into()
        })
    }

    fn holdings(&self, connection: &mut DbConnection<'_>) -> Result<Holdings, Failure> {
        let rows = self
            .table
            .as_ref()
            .map(|table| load_blocks(connection, table, self.blocks.clone()))
            .transpose()?;
        let errors = ingestion_errors::load(connection, &self.stored.name, &self.blocks)?;
        Ok(Holdings {
            rows: rows.into_iter().flatten().map(|row| (row.chain_position(), row)).collect(),
            errors: errors.into_iter().map(|error| (error.key(), error)).collect(),
        })
    }
}

impl Holdings {
    /// Each block that holds an event here or in `decoded`, and whether the two differ.
    fn compare(&self, decoded: &Decoded) -> BTreeMap<i64, bool> {
        let mut matched = BTreeMap::new();
        for (event, row) in decoded.rows() {
            let key = (event.height().to_i64(), event.index().cast_signed());
            let mut cells = Vec::new();
            row.inspect(|row| row.push_cells(&mut cells));
            let has_error = self.errors.get(&key).is_some_and(|error| !error.resolved);
            matched.insert(
                key,
                !has_error && self.rows.get(&key).is_some_and(|own| own.holds(&cells)),
            );
        }
        for error in decoded.errors() {
            let is_recorded =
                self.errors.get(&error.key()).is_some_and(|own| own.is_same_event(error));
            matched.insert(error.key(), is_recorded && !self.rows.contains_key(&error.key()));
        }
        let mut verdicts = BTreeMap::new();
        for key in matched.keys().chain(self.rows.keys()).chain(self.errors.keys()) {
            *verdicts.entry(key.0).or_default() |= matched.get(key) != Some(&true);
        }
        verdicts
    }

    /// A row that the database rejects differs every time, but writing it again changes nothing.
    fn changed_blocks(&self, after: &Self) -> Vec<i64> {
        let keys =
            [self, after].into_iter().flat_map(|side| side.rows.keys().chain(side.errors.keys()));
        let is_changed = |key: &&(i64, i64)| {
            self.rows.get(key) != after.rows.get(key)
                || match (self.errors.get(key), after.errors.get(key)) {
                    (Some(old), Some(new)) => !old.is_same_event(new),
                    (old, new) => old.or(new).is_some(),
                }
        };
        BTreeSet::from_iter(keys.filter(is_changed).map(|(height, _)| *height))
            .into_iter()
            .collect()
    }
}

/// The stretches of blocks that differ, with no block between them that is right and holds an event.
fn runs(verdicts: BTreeMap<i64, bool>) -> Vec<RangeInclusive<i64>> {
    let verdicts = Vec::from_iter(verdicts);
    let runs = verdicts.chunk_by(|a, b| a.1 == b.1).filter(|run| run[0].1);
    runs.map(|run| run[0].0..=run[run.len() - 1].0).collect()
}
