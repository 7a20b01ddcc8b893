//! One round for a period of a rollup. Its rows are derived, so no mark says which are gone.

use std::sync::Arc;
use std::time::Duration;

use supra_indexer_model::table::Table;

use super::Round;
use crate::db::checkpoints::Checkpoint;
use crate::db::pruning::{self, Key};
use crate::db::{Database, Failure, by_key};
use crate::{DbConnection, Timestamp};

#[derive(Clone, Copy)]
pub(super) struct KeptPeriod {
    pub seconds: u32,
    /// A row is kept until its period has ended this long before the newest one began.
    pub window: Duration,
}

impl KeptPeriod {
    pub async fn prune(self, table: &Arc<Table>, database: &Database) -> Result<Round, Failure> {
        let mut round = Round::default();
        let of = Arc::clone(table);
        let Some(latest) =
            database.try_read(move |db| self.latest_start_to_delete(db, &of)).await?
        else {
            return Ok(round);
        };
        let mut after: Option<Key> = None;
        loop {
            // The search may read much of the table, so the rollup is held up only for the deletion.
            let of = Arc::clone(table);
            let find = move |db: &mut DbConnection<'_>| {
                Ok(pruning::keys_of_old_periods(db, &of, self.seconds, latest, after.as_ref())?)
            };
            let keys = database.try_read(find).await?;
            let count = keys.len();
            after = keys.last().cloned();
            if count > 0 {
                let of = Arc::clone(table);
                database.transaction(move |db| delete(db, &of, keys)).await?;
            }
            round.deleted_rows += count;
            if count < by_key::MAX_ROWS {
                return Ok(round);
            }
        }
    }

    fn latest_start_to_delete(
        self,
        connection: &mut DbConnection<'_>,
        table: &Table,
    ) -> Result<Option<Timestamp>, Failure> {
        if !Checkpoint::find(connection, &table.name)?
            .is_some_and(|rollup| rollup.owner.writes(table))
        {
            return Ok(None);
        }
        // One event with a time in the future must not empty the table.
        let newest = pruning::newest_start(connection, table, self.seconds)?
            .map(|start| start.min(Timestamp::now()));
        Ok(newest.and_then(|newest| {
            newest.checked_sub(self.window + Duration::from_secs(self.seconds.into()))
        }))
    }
}

/// It does nothing if another version has given the table other columns.
fn delete(connection: &mut DbConnection<'_>, table: &Table, keys: Vec<Key>) -> Result<(), Failure> {
    if Checkpoint::lock(connection, &table.name)?.is_some_and(|rollup| rollup.owner.writes(table)) {
        by_key::delete(connection, table, keys.concat())?;
    }
    Ok(())
}
