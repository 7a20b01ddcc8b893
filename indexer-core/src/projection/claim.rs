//! What a program that starts does about the stored state of one projection.
//!
//! | It finds | It |
//! |---|---|
//! | its own definition, live or being rebuilt | goes on |
//! | that of a later program | leaves it to a replica that runs it, or else refuses to start |
//! | entities that are in use | begins a rebuild beside them |
//! | anything else | starts afresh, in place |

use super::ProjectionSpec;
use crate::DbConnection;
use crate::cursor::{Claim, Claimant, CursorSpec};
use crate::db::checkpoints::Checkpoint;
use crate::db::{Failure, entity_tables};

impl ProjectionSpec {
    /// It takes no lock unless it changes something, since a replica that runs it may have one for long.
    pub(super) fn claim_checkpoint(
        &self,
        connection: &mut DbConnection<'_>,
        claim: Claim<'_>,
    ) -> Result<(), Failure> {
        let CursorSpec { name, owner, .. } = &*self.cursor;
        let claimant = Claimant { cursor: &self.cursor, tables: self.entity_tables(), claim };
        let all = Checkpoint::all(connection)?;
        let predecessors = claimant.predecessors(connection, &all)?;

        let is_ours = |stored: &&&Checkpoint| self.cursor.defines(stored);
        let live = predecessors.iter().filter(is_ours).find(|stored| !stored.is_rebuild());
        let rebuild = predecessors.iter().filter(is_ours).find(|stored| stored.is_rebuild());
        if claim.starts_afresh {
            // A new build may have other handlers, whose rows must not be mixed with those so far.
            if rebuild.is_some_and(|rebuild| rebuild.is_younger_than_program()) {
                return Ok(());
            }
        } else if live.is_some() {
            return claimant.update_tables(connection);
        } else if rebuild.is_some() || claimant.gives_way(connection, &predecessors)? {
            return Ok(());
        }

        claimant.check_nothing_is_lost(connection, &all)?;
        for table in self.entity_tables() {
            if entity_tables::is_in_use(connection, &table, &all)? {
                return Ok(Checkpoint::begin_rebuild(connection, name, owner, claim.chain_id)?);
            }
        }
        claimant.update_tables(connection)?;
        Ok(Checkpoint::restart(connection, name, owner, claim.chain_id)?)
    }
}
