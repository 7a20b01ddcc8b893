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
            self.warn_if_start_differs(stored.start, start);
            return Ok(());
        }
        let SinkState { disabled_by, begun_file, .. } = stored.unwrap_or_default();
        let state = SinkState {
            start,
            first_block: start.first_block(),
            repeats_only_changes: self.spec.repeats_only_changes || matches!(start, Start::Tip(_)),
            is_archive: self.spec.is_archive,
            disabled_by,
            begun_file,
            ..SinkState::default()
        };
        Ok(Checkpoint::restart(connection, name, &Owner::sink(state), claim.chain_id)?)
    }

    /// The start that its options ask for, or else the one that it has. It keeps the tip of its first start.
    fn start(&self, stored: Option<&SinkState>, tip: Option<Height>) -> Result<Start, Error> {
        let asked = match (self.spec.options.start, stored.map(|stored| stored.start)) {
            (None, Some(first)) | (Some(SinkStart::Tip), Some(first @ Start::Tip(_))) => {
                return Ok(first);
            }
            (asked, _) => asked.unwrap_or(self.spec.default_start),
        };
        match asked {
            SinkStart::Earliest => Ok(Start::Earliest),
            SinkStart::Height(height) => Ok(Start::Block(Height::saturating(height))),
            SinkStart::Tip => tip.map(Start::Tip).ok_or_else(|| {
                Error::usage(
                    format!("`{}` has never begun at the tip, so it cannot go back there", self.cursor.name),
                    "give it the start `earliest` or a block; or to begin at the tip, `drop` it and start the indexer",
                )
            }),
        }
    }

    fn warn_if_start_differs(&self, stored: Start, asked: Start) {
        let worker = &*self.cursor.name;
        let advice = match asked {
            _ if asked == stored => return,
            Start::Tip(_) => format!("to go on from the tip, stop it and run `drop {worker}`"),
            _ => format!("to begin again at {asked}, run `rebuild {worker}`"),
        };
        tracing::warn!(
            worker,
            "{worker}: it has begun at {stored}, and goes on where it was; {advice}"
        );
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
