//! What a program that starts does about the stored state of one lookup.
//!
//! | It finds | It |
//! |---|---|
//! | its own definition | goes on |
//! | the same question, for other events or under another name | keeps the answers, and reads the keys again |
//! | another question, or other fields | forgets the answers |

use super::LookupSpec;
use crate::DbConnection;
use crate::cursor::{Claim, Claimant, CursorSpec};
use crate::db::checkpoints::Checkpoint;
use crate::db::{Failure, answers, entity_tables};

impl LookupSpec {
    pub(super) fn claim_checkpoint(
        &self,
        connection: &mut DbConnection<'_>,
        claim: Claim<'_>,
    ) -> Result<(), Failure> {
        let CursorSpec { name, owner, .. } = &*self.cursor;
        let claimant = Claimant { cursor: &self.cursor, tables: vec![self.table.clone()], claim };
        let all = Checkpoint::all(connection)?;
        let predecessors = claimant.predecessors(connection, &all)?;
        if !claim.starts_afresh {
            if predecessors.iter().any(|stored| self.cursor.owns(stored)) {
                return claimant.update_tables(connection);
            }
            if claimant.gives_way(connection, &predecessors)? {
                return Ok(());
            }
        }

        claimant.check_nothing_is_lost(connection, &all)?;

        // The lock waits for a replica that is storing answers.
        Checkpoint::lock_all(connection, |stored| stored.is_predecessor_of(name, owner))?;
        match predecessors.iter().find(|stored| stored.owner.has_entities_of(owner)) {
            Some(same) if same.name == *name => {}
            Some(renamed) => answers::rename(connection, &renamed.name, name)?,
            None => {
                answers::forget(connection, name)?;
                entity_tables::replace_with_empty(connection, &self.table)?;
            }
        }
        for other in predecessors.iter().filter(|stored| stored.name != *name) {
            other.delete(connection)?;
        }
        Checkpoint::restart(connection, name, owner, claim.chain_id)?;
        claimant.update_tables(connection)
    }
}
