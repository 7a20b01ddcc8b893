//! What the loop of a projection gives rows to.

use std::collections::VecDeque;
use std::sync::Arc;

use super::Projection;
use super::inputs::Input;
use crate::db::stored::StoredRow;
use crate::{DbConnection, StoreError};

/// The handlers of a projection or a reducer, with all that they keep in memory.
///
/// A session lasts only while the database is as its own commits have left it. It is dropped when a
/// step fails, when the lease is lost, and when anything else has moved the checkpoint.
pub(crate) trait Session: Send {
    /// Undoes all that the handlers have ever written. It is called only on a new session.
    fn reset(&mut self, connection: &mut DbConnection<'_>) -> Result<(), StoreError>;

    fn handle(
        &mut self,
        connection: &mut DbConnection<'_>,
        next: NextRow<'_>,
    ) -> Result<(), StoreError>;

    /// Writes all that the handlers have not written yet.
    fn flush(&mut self, connection: &mut DbConnection<'_>) -> Result<(), StoreError>;

    /// Whether a handler has had the connection, for queries that may need any index.
    fn has_run_own_queries(&self) -> bool;
}

#[derive(Clone, Copy)]
pub(crate) struct SessionSettings {
    /// The memory that it may keep rows in.
    pub cache_bytes: usize,
    /// Whether readers see what it writes, which they do not of a rebuild.
    pub is_live: bool,
}

/// One stored event, for its handler.
pub(crate) struct NextRow<'a> {
    /// The position of its table among the inputs.
    pub input: usize,
    pub row: StoredRow,
    /// Some of the rows that follow it in that table.
    pub upcoming: &'a VecDeque<StoredRow>,
}

/// The session of a [`Projection`], which keeps nothing from one batch to the next.
pub(super) struct ProjectionSession<P> {
    pub registered: Arc<P>,
    pub inputs: Arc<[Input<P>]>,
    /// The clone in which the present batch gathers its changes.
    pub batch: Option<P>,
}

impl<P: Projection> Session for ProjectionSession<P> {
    fn reset(&mut self, connection: &mut DbConnection<'_>) -> Result<(), StoreError> {
        self.registered.reset(connection)
    }

    fn handle(
        &mut self,
        connection: &mut DbConnection<'_>,
        next: NextRow<'_>,
    ) -> Result<(), StoreError> {
        let batch = self.batch.get_or_insert_with(|| P::clone(&self.registered));
        (self.inputs[next.input].handle)(batch, connection, next.row.into_cells())
    }

    fn flush(&mut self, connection: &mut DbConnection<'_>) -> Result<(), StoreError> {
        self.batch.take().map_or(Ok(()), |batch| batch.flush(connection))
    }

    fn has_run_own_queries(&self) -> bool {
        true
    }
}
