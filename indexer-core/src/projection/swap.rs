//! When a rebuild may take the place of the live tables, and the doing of it.

use std::time::{Duration, Instant};

use super::ProjectionSpec;
use crate::db::checkpoints::Checkpoint;
use crate::db::entity_tables::{self, SwapMethod};
use crate::db::removals;
use crate::error::StoreErrorKind;
use crate::height::Height;
use crate::{DbConnection, StoreError};

/// A rebuild with a new input may always be a little behind the live tables. After it has been within
/// so many blocks of them for so long, it is swapped in all the same.
const NEAR_BLOCKS: u64 = 100;
const NEAR_TIME: Duration = Duration::from_secs(5);
/// A wait for other transactions is reported once it has taken this long.
const QUIET_WAIT: Duration = Duration::from_secs(3);

/// The wait of a rebuild that has read all that it can. It lasts from one step to the next.
#[derive(Default)]
pub(super) struct PendingSwap {
    /// When it first came near the live tables.
    near_since: Option<Instant>,
    /// One for each entity, once they are chosen.
    methods: Vec<SwapMethod>,
    /// The transactions that were open then, and still are.
    older_snapshots: Option<Vec<String>>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Swap {
    Done,
    /// The live tables are at a later block than its inputs.
    Behind {
        live: Height,
        is_near: bool,
    },
    /// Transactions are open that might see its tables half built.
    AfterReaders,
}

impl PendingSwap {
    /// Swaps if it may. The transaction has locked the rebuild's checkpoint and those that are `live`.
    pub fn attempt(
        &mut self,
        connection: &mut DbConnection<'_>,
        reducer: &ProjectionSpec,
        live: &[Checkpoint],
        allows_loss: bool,
    ) -> Result<Swap, StoreError> {
        let all = Checkpoint::all(connection)?;
        let rebuild =
            all.iter().find(|stored| stored.name == reducer.name()).ok_or(diesel::NotFound)?;
        // Tables whose writer is gone may be as far as any collector.
        let collectors = all.iter().filter(|stored| live.is_empty() && stored.is_collector());
        let live_height = live.iter().chain(collectors).map(|stored| stored.block_height).max();
        let live_height = live_height.unwrap_or(rebuild.block_height);
        let blocks_behind = live_height.blocks_above(rebuild.block_height);
        if blocks_behind > NEAR_BLOCKS {
            return Ok(Swap::Behind { live: live_height, is_near: false });
        }
        let waited = self.near_since.get_or_insert_with(Instant::now).elapsed();
        if blocks_behind > 0 && waited < NEAR_TIME {
            return Ok(Swap::Behind { live: live_height, is_near: true });
        }

        let tables = reducer.entity_tables();
        if self.methods.is_empty() {
            if !allows_loss && live.iter().any(|live| has_read_fewer_rows(rebuild, live)) {
                reducer.cursor.wait_for_deleted_rows(connection, rebuild.live_name(), &all)?;
            }
            self.methods = SwapMethod::choose_all(connection, &tables)?;
        }
        if self.methods.contains(&SwapMethod::Replace)
            && let Some(process) = self.older_reader(connection)?
        {
            if waited < QUIET_WAIT {
                return Ok(Swap::AfterReaders);
            }
            let reason = format!(
                "the swap waits for a transaction of Postgres process {process}, which began during the rebuild"
            );
            return Err(StoreError::of_kind(StoreErrorKind::Lock, reason));
        }
        rebuild.clone().go_live(connection, live)?;
        // No sink has passed this block.
        let unsent_block = rebuild.block_height.max(live_height.next());
        for table in &tables {
            removals::forget(connection, &table.name)?;
            entity_tables::record_vanishing_rows(connection, table, unsent_block)?;
        }
        // After a failure the methods are chosen again, since a user may have changed the tables.
        let methods = std::mem::take(&mut self.methods);
        entity_tables::swap(connection, tables.iter().map(AsRef::as_ref).zip(methods))?;
        Ok(Swap::Done)
    }

    /// A process whose transaction has been open since the first call.
    fn older_reader(
        &mut self,
        connection: &mut DbConnection<'_>,
    ) -> Result<Option<String>, StoreError> {
        let open = entity_tables::open_snapshots(connection)?;
        let older = self.older_snapshots.get_or_insert_with(|| open.clone());
        older.retain(|transaction| open.contains(transaction));
        Ok(older.first().and_then(|transaction| transaction.split(' ').next()).map(str::to_owned))
    }
}

/// If so, rows may have been deleted since the rebuild began. Pruning leads to that too.
fn has_read_fewer_rows(rebuild: &Checkpoint, live: &Checkpoint) -> bool {
    let (Some(ours), Some(theirs)) = (rebuild.owner.row_counts(), live.owner.row_counts()) else {
        return false;
    };
    theirs.iter().any(|(table, count)| rebuild.has_read(table) && ours.get(table) < Some(count))
}
