//! One transaction of a projection or sink.
//!
//! It begins by locking the projection's checkpoint, and learns all else after that. So any number
//! of processes can take steps, and each event is still handled once.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::Registered;
use super::backlog::{Backlog, superseded};
use super::delivery::Delivery;
use super::merge::Merge;
use super::registered::{Code, Target};
use crate::db::checkpoints::{Checkpoint, Position, Problem, State};
use crate::db::ingestion_errors::Records;
use crate::db::row_pages::RowPages;
use crate::db::stored::block_of_row;
use crate::db::{Failure, ingestion_errors};
use crate::replica::Lease;
use crate::sink::Message;
use crate::{DbConnection, StoreError};

/// How many rows one step takes, but for the rest of their last block.
const BATCH_ROWS: usize = 10_000;
const DELIVERY_ROWS: usize = 2_000;
/// Handlers that take longer end their batch early, since on SQLite the collectors are waiting.
const BATCH_TIME: Duration = Duration::from_millis(250);

#[derive(Clone)]
pub(super) struct Step {
    pub projection: Arc<Registered>,
    pub lease: Lease,
    /// The records of `ingestion_errors` at which it waits.
    pub waits_at: Records,
    /// Stops short of this block.
    pub before: Option<i64>,
    /// Flushes after each event, so that a failure in `flush` has a position.
    pub is_careful: bool,
    pub trace: Trace,
}

pub(super) enum Outcome {
    /// It has started afresh.
    Reset {
        was_built: bool,
    },
    Moved {
        height: i64,
        events: usize,
        is_caught_up: bool,
    },
    /// A sink has these to publish.
    Loaded(Box<Delivery>),
    CaughtUp,
    Waiting(Problem),
    /// There is work to do, but it is another replica's.
    Elsewhere(Option<Problem>),
}

/// How far a step came. It outlives an error or a panic.
#[derive(Clone, Default)]
pub(super) struct Trace(Arc<Mutex<Reached>>);

#[derive(Clone, Default)]
pub(super) struct Reached {
    /// The checkpoint that the step began from.
    pub checkpoint: Option<Checkpoint>,
    /// The input and the key of the event that is being handled.
    pub event: Option<(usize, (i64, i64))>,
    pub is_flushing: bool,
}

impl Trace {
    pub fn update<T>(&self, update: impl FnOnce(&mut Reached) -> T) -> T {
        update(&mut self.0.lock())
    }
}

impl Step {
    pub fn take(&self, connection: &mut DbConnection<'_>) -> Result<Outcome, Failure> {
        let projection = &*self.projection;
        let own = Checkpoint::lock(connection, projection.name)?;
        let mut own = own.filter(|own| projection.owns(own)).ok_or_else(superseded)?;
        self.trace.update(|reached| reached.checkpoint = Some(own.clone()));
        let all = Checkpoint::all(connection)?;
        let Backlog { inputs, generations, ready, is_outdated, is_empty } =
            projection.backlog(&own, &all)?;
        if is_empty {
            return Ok(Outcome::CaughtUp);
        }
        if !self.lease.covers(&own) {
            return Ok(Outcome::Elsewhere(own.problem()));
        }
        if is_outdated {
            if let Target::Handlers(code) = &projection.target {
                code.reset(connection)?;
            }
            own.first_block = inputs.iter().map(|input| input.first_block).min().unwrap_or(0);
            (own.block_height, own.problem) = (ready.min(own.first_block - 1), None);
            own.generation = own.generation.saturating_add(1);
            own.set_generations(&generations);
            own.save(connection)?;
            return Ok(Outcome::Reset { was_built: own.generation > 1 });
        }

        // Rows below a table's first block are those of a `refetch` that has yet to finish.
        let starts: Vec<_> =
            inputs.iter().map(|input| input.first_block.max(own.block_height + 1)).collect();
        let mut last =
            self.before.map_or(ready, |before| ready.min(before - 1)).max(own.block_height + 1);
        if let Some(problem) = self.first_error(connection, &starts, last)? {
            last = problem.event.as_ref().map_or(last, |event| event.block_height - 1);
            if last == own.block_height {
                own.report(connection, &problem)?;
                return Ok(Outcome::Waiting(problem));
            }
        }

        let mut rows = self.merge(connection, &starts, last)?;
        let events = match &projection.target {
            Target::Handlers(code) => self.handle(connection, &**code, &mut rows)?,
            Target::Sink(sink) => {
                let next = || rows.next(connection, || false).transpose();
                let loaded = std::iter::from_fn(next).map(|row| row.map(|(_, row)| row));
                let messages = Message::all_of(&projection.tables[0], loaded)?;
                if !messages.is_empty() {
                    let (sink, through) = (Arc::clone(sink), rows.last_block());
                    let delivery = Delivery { sink, messages: messages.into(), from: own, through };
                    return Ok(Outcome::Loaded(Box::new(delivery)));
                }
                0
            }
        };
        let height = rows.last_block();
        (own.block_height, own.problem) = (height, None);
        own.save(connection)?;
        Ok(Outcome::Moved { height, events, is_caught_up: height == ready })
    }

    /// The first event up to the block `last` that has no row, unless such events are skipped.
    fn first_error(
        &self,
        connection: &mut DbConnection<'_>,
        starts: &[i64],
        last: i64,
    ) -> Result<Option<Problem>, Failure> {
        let mut errors = Vec::new();
        for (table, start) in self.projection.tables.iter().zip(starts) {
            if !self.projection.skips_errors {
                errors.extend(ingestion_errors::unresolved(
                    connection,
                    &table.name,
                    self.waits_at,
                    (*start, 0),
                    last,
                    1,
                )?);
            }
        }
        Ok(errors.into_iter().min_by_key(|error| error.key()).map(|error| {
            let (block_height, event_index) = error.key();
            let event = Position { table: error.collector, block_height, event_index };
            Problem { state: State::Waiting, reason: error.reason, event: Some(event) }
        }))
    }

    /// The next batch of rows of all inputs, which goes no further than the block `last`.
    fn merge(
        &self,
        connection: &mut DbConnection<'_>,
        starts: &[i64],
        mut last: i64,
    ) -> Result<Merge, Failure> {
        let tables = &self.projection.tables;
        let rows_of_each = match self.projection.target {
            Target::Handlers(_) => BATCH_ROWS / tables.len(),
            Target::Sink(_) => DELIVERY_ROWS,
        };
        for (table, start) in tables.iter().zip(starts) {
            let end = block_of_row(connection, table, *start, rows_of_each)?;
            last = end.map_or(last, |end| end.min(last));
        }
        let inputs =
            tables.iter().zip(starts).map(|(table, start)| RowPages::new(table, *start..=last));
        Ok(Merge::new(inputs.collect(), self.projection.is_exact, last))
    }

    /// Returns how many rows it handled.
    fn handle(
        &self,
        connection: &mut DbConnection<'_>,
        code: &dyn Code,
        rows: &mut Merge,
    ) -> Result<usize, StoreError> {
        let began = Instant::now();
        let (mut batch, mut events) = (None, 0);
        while let Some((input, row)) = rows.next(connection, || began.elapsed() > BATCH_TIME)? {
            self.trace.update(|reached| reached.event = Some((input, row.chain_position())));
            let open = batch.get_or_insert_with(|| code.begin());
            open.handle(connection, input, row.into_cells())?;
            if let Some(batch) = batch.take_if(|_| self.is_careful) {
                batch.flush(connection)?;
            }
            events += 1;
        }
        self.trace.update(|reached| (reached.event, reached.is_flushing) = (None, batch.is_some()));
        batch.map_or(Ok(()), |batch| batch.flush(connection))?;
        Ok(events)
    }
}
