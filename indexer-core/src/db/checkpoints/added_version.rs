//! The checkpoint of each later version of an event.
//!
//! A collector reads all its versions from where it stands. The blocks that its table had when a
//! version was added are read for that version alone, under this checkpoint. One that is missing is made
//! anew, so no migration can lose that work.

use diesel::QueryResult;
use serde::{Deserialize, Serialize};
use supra_indexer_model::bookkeeping::{version_name, versions_mark};

use super::{Checkpoint, Owner};
use crate::db::DbConnection;
use crate::height::Height;

/// The blocks that are read for an added version.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
pub(crate) struct AddedHistory {
    pub last_block: Height,
    /// The first of them to which it has added anything so far.
    pub lowest_change: Option<Height>,
}

impl AddedHistory {
    /// What stands in for one that cannot be read.
    pub(super) const WHOLE_TABLE: Self =
        Self { last_block: Height::MAX, lowest_change: Some(Height::GENESIS) };
}

/// The transitions of a collector.
impl Checkpoint {
    /// How many versions it has been reading.
    pub fn version_count(&self) -> usize {
        let fingerprint = self.owner.fingerprint().unwrap_or_default();
        let count = fingerprint.rsplit(' ').nth(1).and_then(|word| word.parse().ok());
        count.filter(|count| fingerprint.ends_with(&versions_mark(*count))).unwrap_or(1)
    }

    /// Its fingerprint, without what that says of later versions.
    pub fn fingerprint_of_fields(&self) -> Option<&str> {
        self.owner.fingerprint()?.split(" also ").next()
    }

    /// Stores the checkpoint with which its version at `position` begins. The first version has position 0.
    pub fn add_version(
        &self,
        connection: &mut DbConnection<'_>,
        position: usize,
        event_type: &str,
    ) -> QueryResult<Self> {
        let history = AddedHistory { last_block: self.block_height, lowest_change: None };
        let owner = Owner::AddedVersion { event_type: event_type.to_owned(), history };
        let mut version = Self::before(
            self.first_block,
            version_name(&self.name, position),
            owner,
            self.chain_id.clone(),
        );
        if !self.has_progress() {
            version.block_height = Height::MAX;
        }
        version.save(connection)?;
        Ok(version)
    }
}

/// The transitions of an added version.
impl Checkpoint {
    /// Whether it is of an added version, and has read all that it had to.
    pub fn is_complete(&self) -> bool {
        self.added_history().is_some() && self.block_height == Height::MAX
    }

    pub fn added_history(&self) -> Option<AddedHistory> {
        if let Owner::AddedVersion { history, .. } = self.owner { Some(history) } else { None }
    }

    /// Notes that the block `height` has changed. The next move stores that.
    pub fn note_change(&mut self, height: Height) {
        if let Owner::AddedVersion { history, .. } = &mut self.owner {
            history.lowest_change =
                Some(history.lowest_change.map_or(height, |lowest| lowest.min(height)));
        }
    }

    /// Notes that it has read all that it had to. It must be locked.
    pub fn complete(&mut self, connection: &mut DbConnection<'_>) -> QueryResult<()> {
        self.move_to(connection, Height::MAX)
    }
}
