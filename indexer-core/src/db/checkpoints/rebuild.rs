//! The second checkpoint that a reducer has while it is rebuilt beside its live tables.
//!
//! ```text
//! begin_rebuild ─ reset ─ move_to ─ … ─ go_live
//! ```

use diesel::QueryResult;

use super::{Checkpoint, Owner};
use crate::db::DbConnection;

/// No name of a user's has a slash.
const SUFFIX: &str = "/rebuild";

/// The name of the checkpoint under which the reducer `name` is rebuilt.
pub(crate) fn rebuild_name(name: &str) -> String {
    format!("{name}{SUFFIX}")
}

pub(crate) fn is_name_of_rebuild(name: &str) -> bool {
    name.ends_with(SUFFIX)
}

impl Checkpoint {
    pub fn is_rebuild(&self) -> bool {
        is_name_of_rebuild(&self.name)
    }

    /// Its name, or for a rebuild the name that it gets at the swap.
    pub fn live_name(&self) -> &str {
        self.name.strip_suffix(SUFFIX).unwrap_or(&self.name)
    }

    /// Whether it must make way for the projection `name` of `owner`: it has that name or one of its entities.
    pub fn is_predecessor_of(&self, name: &str, owner: &Owner) -> bool {
        self.live_name() == name || self.owner.shares_an_entity_with(owner)
    }

    /// Stores a rebuild of the reducer `name` that has read nothing, in place of any other of its tables.
    pub fn begin_rebuild(
        connection: &mut DbConnection<'_>,
        name: &str,
        owner: &Owner,
        chain_id: &str,
    ) -> QueryResult<()> {
        let mut predecessors = Self::all(connection)?;
        predecessors.retain(|stored| stored.is_predecessor_of(name, owner));
        for other in predecessors.iter().filter(|stored| stored.is_rebuild()) {
            other.delete(connection)?;
        }
        Self::successor(rebuild_name(name), owner, chain_id, &predecessors).save(connection)
    }

    /// Locks the live checkpoints that the rebuild of the reducer `name` will replace.
    pub fn lock_live_predecessors(
        connection: &mut DbConnection<'_>,
        name: &str,
        owner: &Owner,
    ) -> QueryResult<Vec<Self>> {
        Self::lock_all(connection, |stored| {
            !stored.is_rebuild() && stored.is_predecessor_of(name, owner)
        })
    }

    /// Puts this rebuild in the place of `predecessors`. All of them must be locked.
    pub fn go_live(
        mut self,
        connection: &mut DbConnection<'_>,
        predecessors: &[Self],
    ) -> QueryResult<()> {
        self.delete(connection)?;
        self.name = self.live_name().to_owned();
        // A worker that waits for the row of the same name must still find one.
        for other in predecessors.iter().filter(|other| other.name != self.name) {
            other.delete(connection)?;
        }
        self.save(connection)
    }
}
