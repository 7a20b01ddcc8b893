//! What a projection or a lookup checks at a start, before it takes its checkpoint.

use std::sync::Arc;

use supra_indexer_model::table::Table;

use super::{Claim, CursorSpec};
use crate::db::checkpoints::Checkpoint;
use crate::db::{Failure, entity_tables, live_schema};
use crate::{DbConnection, Error, replica};

/// A consumer that asks for its checkpoint: a projection, or a lookup.
pub(crate) struct Claimant<'a> {
    pub cursor: &'a CursorSpec,
    /// The entities that it writes.
    pub tables: Vec<Arc<Table>>,
    pub claim: Claim<'a>,
}

impl Claimant<'_> {
    /// Those among `all` whose place it would take. It fails if one is a collector's, or if no
    /// migration has made one of its tables.
    pub fn predecessors<'c>(
        &self,
        connection: &mut DbConnection<'_>,
        all: &'c [Checkpoint],
    ) -> Result<Vec<&'c Checkpoint>, Failure> {
        let CursorSpec { name, owner, .. } = self.cursor;
        let predecessors =
            Vec::from_iter(all.iter().filter(|stored| stored.is_predecessor_of(name, owner)));
        if predecessors.iter().any(|stored| stored.is_collector()) {
            let problem = format!("`{name}` is a projection here, but a collector in the database");
            return Err(Error::schema(problem, "give the projection another name").into());
        }
        let mut missing = Vec::new();
        for table in &self.tables {
            if !live_schema::has_table(connection, &table.name)? {
                missing.push(Arc::clone(table));
            }
        }
        Error::all(self.claim.schema.mismatch_of(connection, &missing)?)?;
        Ok(predecessors)
    }

    /// Fails if it could not get all the rows again that its predecessors among `all` have read.
    pub fn check_nothing_is_lost(
        &self,
        connection: &mut DbConnection<'_>,
        all: &[Checkpoint],
    ) -> Result<(), Failure> {
        let Self { cursor, claim, .. } = self;
        if claim.allows_loss {
            return Ok(());
        }
        cursor
            .check_nodes_have_pruned_rows(all, claim.oldest_at_nodes)
            .map_err(|refusal| refusal.within(format_args!("`{}` cannot be built", cursor.name)))?;
        cursor.check_no_row_was_deleted(connection, &cursor.name, all)
    }

    /// Makes the changes of a migration that the Diesel CLI has applied, and checks the tables.
    pub fn update_tables(&self, connection: &mut DbConnection<'_>) -> Result<(), Failure> {
        let Self { tables, claim, .. } = self;
        if !claim.schema.migrations.has_unknown_applied(connection)? {
            tables.iter().try_for_each(|table| entity_tables::update(connection, table))?;
        }
        Ok(Error::all(claim.schema.mismatch_of(connection, tables)?)?)
    }

    /// Whether one of `predecessors` is a later program's. That is an error unless such a program is running.
    pub fn gives_way(
        &self,
        connection: &mut DbConnection<'_>,
        predecessors: &[&Checkpoint],
    ) -> Result<bool, Failure> {
        let CursorSpec { name, owner, .. } = self.cursor;
        let lacks_migration = !self.tables.is_empty()
            && self.claim.schema.migrations.has_unknown_applied(connection)?;
        let is_later = |stored: &&&Checkpoint| lacks_migration || stored.is_later_than(name, owner);
        let later = Vec::from_iter(predecessors.iter().filter(is_later));
        let Some(first) = later.first() else { return Ok(false) };
        for stored in &later {
            if replica::is_run_elsewhere(connection, stored)? {
                tracing::info!(worker = name, "{name}: a later version runs it on another replica");
                return Ok(true);
            }
        }
        let problem = match (first.owner.version(), owner.version()) {
            (Some(stored), Some(ours)) if stored > ours => {
                format!(
                    "`{name}` was built by its version {stored}, and this program has version {ours}"
                )
            }
            _ => format!("a later program has replaced `{name}` as this program defines it"),
        };
        let help =
            format!("run the newer program; or to go back, run the subcommand `rebuild {name}`");
        Err(Error::superseded(problem, help).into())
    }
}
