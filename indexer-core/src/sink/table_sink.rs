//! One table of one sink: its checkpoint, and where that begins.

use std::sync::Arc;

use super::SinkSpec;
use super::selection::Selection;
use crate::cursor::{Claim, CursorSpec, Output};
use crate::db::Failure;
use crate::db::checkpoints::{Checkpoint, Order, Owner, SinkState, Start, sink_checkpoint_name};
use crate::height::Height;
use crate::{DbConnection, Error, SinkStart};

/// Once no more rows will come, a sink that has failed more often than this in a row ends the run. It is
/// enough to outlast the election of a broker's new leader.
pub(super) const MAX_FAILURES: u32 = 12;

pub(super) struct TableSink {
    pub spec: SinkSpec,
    pub selection: Arc<Selection>,
    pub cursor: Arc<CursorSpec>,
}

impl TableSink {
    pub fn new(spec: &SinkSpec, selection: &Arc<Selection>) -> Self {
        let Selection { table, writer, .. } = &**selection;
        let cursor = CursorSpec {
            name: sink_checkpoint_name(&spec.name, &table.name),
            owner: Owner::sink(SinkState::default()),
            tables: Vec::from_iter(writer.is_none().then(|| Arc::clone(table))),
            writers: Vec::from_iter(writer.clone()),
            order: Order::Exact,
            output: Output::RedoneInPlace,
            // An event that is replayed later is delivered then.
            waits_at_errors: false,
            // An old version's rows would lack the columns that a new one has added.
            needs_every_column: true,
        };
        Self { spec: spec.clone(), selection: Arc::clone(selection), cursor: Arc::new(cursor) }
    }

    pub fn claim(
        &self,
        connection: &mut DbConnection<'_>,
        claim: Claim<'_>,
    ) -> Result<(), Failure> {
        let name = &self.cursor.name;
        let find = if claim.starts_afresh { Checkpoint::lock } else { Checkpoint::find };
        let stored = find(connection, name)?.and_then(|stored| stored.owner.sink_state().cloned());
        let start = self.start(stored.as_ref(), claim.tip)?;
        if let Some(stored) = stored.as_ref().filter(|_| !claim.starts_afresh) {
            return self.resume(connection, stored, start);
        }
        let state = SinkState {
            start,
            first_block: start.first_block(),
            repeats_only_changes: self.spec.repeats_only_changes || matches!(start, Start::Tip(_)),
            is_archive: self.spec.is_archive,
            begun_file: stored.and_then(|stored| stored.begun_file),
            ..SinkState::default()
        };
        Ok(Checkpoint::restart(connection, name, &Owner::sink(state), claim.chain_id)?)
    }

    /// The start that its options ask for. The tip is `tip` only if it has not begun at an earlier one.
    fn start(&self, stored: Option<&SinkState>, tip: Option<Height>) -> Result<Start, Error> {
        match (self.spec.options.start, stored.map(|stored| stored.start)) {
            (Some(SinkStart::Earliest) | None, _) => Ok(Start::Earliest),
            (Some(SinkStart::Block(height)), _) => Ok(Start::Block(Height::saturating(height))),
            (Some(SinkStart::Tip), Some(first @ Start::Tip(_))) => Ok(first),
            (Some(SinkStart::Tip), _) => tip.map(Start::Tip).ok_or_else(|| {
                Error::usage(
                    format!("`{}` has never begun at the tip, so it cannot go back there", self.cursor.name),
                    "give it the start `earliest` or a block; or to begin at the tip, `drop` it and start the indexer",
                )
            }),
        }
    }

    fn resume(
        &self,
        connection: &mut DbConnection<'_>,
        stored: &SinkState,
        asked: Start,
    ) -> Result<(), Failure> {
        let worker = &*self.cursor.name;
        if asked != stored.start && self.spec.options.start != Some(SinkStart::Tip) {
            tracing::warn!(
                worker,
                "{worker}: it goes on where it was; to begin again at {asked}, run `rebuild {worker}`"
            );
        }
        if stored.disabled_by.is_some_and(|receiver| receiver != self.spec.receiver)
            && let Some(mut checkpoint) = Checkpoint::lock(connection, worker)?
        {
            checkpoint.change_sink_state(connection, |state| state.disabled_by = None)?;
        }
        Ok(())
    }

    /// Says where it goes on after a reset, which has left it at `checkpoint`.
    pub fn log_reset(&self, checkpoint: &Checkpoint) {
        let worker = &*self.cursor.name;
        let first = match checkpoint.owner.sink_state().map(|state| state.start) {
            Some(Start::Earliest) | None => Start::Earliest,
            Some(_) => Start::Block(checkpoint.first_block),
        };
        tracing::info!(worker, "{worker}: publishing from {first}");
    }
}
