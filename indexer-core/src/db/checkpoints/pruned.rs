//! How far a table is pruned.
//!
//! The mark is committed before any row is deleted, so whoever has read it can trust the rows above it.

use diesel::QueryResult;
use supra_indexer_model::bookkeeping::pruned_name;
use supra_indexer_model::table::Table;

use super::{Checkpoint, Owner};
use crate::db::stored::count_rows;
use crate::db::{DbConnection, internal_tables, pruning};
use crate::height::Height;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Pruned {
    /// The rows of the blocks up to this one are deleted, or are about to be.
    pub through: Height,
    /// How many have been deleted.
    pub row_count: u64,
}

impl Pruned {
    fn of(stored: &Checkpoint) -> Self {
        Self { through: stored.block_height, row_count: stored.generation.unsigned_abs() }
    }

    /// The mark of `table` among `all` checkpoints.
    pub fn among(all: &[Checkpoint], table: &str) -> Option<Self> {
        let is_its_mark = |stored: &&Checkpoint| {
            stored.owner == Owner::Pruned && stored.subject_table() == Some(table)
        };
        all.iter().find(is_its_mark).map(Self::of)
    }

    pub fn find(connection: &mut DbConnection<'_>, table: &str) -> QueryResult<Option<Self>> {
        Ok(Checkpoint::find(connection, &pruned_name(table))?.as_ref().map(Self::of))
    }

    /// Marks the blocks of `table` up to `through` as pruned, as far as its collector has come.
    pub fn extend(
        connection: &mut DbConnection<'_>,
        table: &str,
        through: Height,
    ) -> QueryResult<()> {
        let collector = Checkpoint::lock(connection, table)?.filter(Checkpoint::has_progress);
        let Some(Checkpoint { chain_id, first_block, block_height, .. }) = collector else {
            return Ok(());
        };
        let name = pruned_name(table);
        let mut mark = match Checkpoint::lock(connection, &name)? {
            Some(mark) => mark,
            None => {
                internal_tables::require_reader_of_pruned_tables(connection)?;
                Checkpoint::before(first_block, name, Owner::Pruned, chain_id)
            }
        };
        mark.block_height = mark.block_height.max(through.min(block_height));
        mark.save(connection)
    }

    /// Notes that `table` has every row past its mark, so that any which were deleted by hand count as pruned.
    pub fn take_missing_rows_as_pruned(
        connection: &mut DbConnection<'_>,
        table: &Table,
    ) -> QueryResult<()> {
        if Self::find(connection, &table.name)?.is_none() {
            return Ok(());
        }
        let consumers = Checkpoint::lock_all(connection, |stored| stored.has_read(&table.name))?;
        let Some(mut mark) = Checkpoint::lock(connection, &pruned_name(&table.name))? else {
            return Ok(());
        };
        for consumer in consumers {
            let Some(read) = consumer.owner.row_counts().and_then(|counts| counts.get(&table.name))
            else {
                continue;
            };
            let absent = read.saturating_sub(count_rows(connection, table, consumer.block_height)?);
            mark.generation = mark.generation.max(absent.cast_signed());
        }
        mark.save(connection)
    }

    /// Deletes some of the marked rows of `table`, from the block `first` on. It returns how many,
    /// and the block to go on from if any may be left.
    pub fn delete_some_rows(
        connection: &mut DbConnection<'_>,
        table: &Table,
        first: Height,
    ) -> QueryResult<(usize, Option<Height>)> {
        let name = &table.name;
        let Some(Self { through, .. }) = Self::find(connection, name)? else {
            return Ok((0, None));
        };
        // A step that began before the mark was there may still be reading those rows.
        Checkpoint::lock_all(connection, |stored| {
            stored.has_read(name) && stored.block_height < through
        })?;
        let Some(mut mark) = Checkpoint::lock(connection, &pruned_name(name))? else {
            return Ok((0, None));
        };
        let through = through.min(mark.block_height);
        let (deleted, last) = pruning::delete_oldest(connection, table, first, through)?;
        mark.generation = mark.generation.saturating_add_unsigned(deleted as u64);
        mark.save(connection)?;
        Ok((deleted, (last < through).then(|| last.next())))
    }
}
