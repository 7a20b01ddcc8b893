//! One transaction of a projection or sink.
//!
//! It begins by locking the projection's checkpoint, and learns all else after that. So any number
//! of processes can take steps, and each event is still handled once.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::Registered;
use super::delivery::Delivery;
use super::registered::{Code, Target};
use crate::db::checkpoints::{Checkpoint, Generations, Position, Problem, State};
use crate::db::ingestion_errors::Records;
use crate::db::stored::StoredRow;
use crate::db::{Failure, ingestion_errors};
use crate::replica::Lease;
use crate::sink::Message;
use crate::{DbConnection, Error, StoreError};

/// How many rows are read at once, but for the rest of their last block.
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
        let find = |name: &str| all.iter().find(|input| input.name == name).ok_or_else(superseded);
        let inputs = projection.tables.iter().map(|table| find(table.name));
        let inputs = inputs.collect::<Result<Vec<_>, _>>()?;

        // An old version's sink would leave out the columns that a new one has added.
        let is_ours = |stored: &String| stored.starts_with(&projection.tables[0].fingerprint());
        if own.is_sink() && !inputs[0].fingerprint.as_ref().is_some_and(is_ours) {
            return Err(superseded().into());
        }

        let generations: Generations =
            inputs.iter().map(|input| (input.name.clone(), input.generation)).collect();
        let ready = inputs.iter().map(|input| input.block_height).min().unwrap_or(-1);
        let is_outdated =
            own.generations() != Some(generations.clone()) || ready < own.block_height;
        if !is_outdated && ready == own.block_height {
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

        let (rows, last) = self.load(connection, &starts, last)?;
        let (events, cut_at) = match &projection.target {
            Target::Handlers(code) => self.handle(connection, &**code, rows)?,
            Target::Sink(_) if rows.is_empty() => (0, None),
            Target::Sink(sink) => {
                let rows = rows.into_iter().map(|(_, row)| row).collect();
                let messages = Message::all_of(projection.tables[0], rows).into();
                let delivery =
                    Delivery { sink: Arc::clone(sink), messages, from: own, through: last };
                return Ok(Outcome::Loaded(Box::new(delivery)));
            }
        };
        (own.block_height, own.problem) = (cut_at.map_or(last, |block| block - 1), None);
        own.save(connection)?;
        Ok(Outcome::Moved { height: own.block_height, events })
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
                    table.name,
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

    /// The next rows of all inputs in order, each with its input, and the block that they end with.
    fn load(
        &self,
        connection: &mut DbConnection<'_>,
        starts: &[i64],
        mut last: i64,
    ) -> Result<(Vec<(usize, StoredRow)>, i64), Failure> {
        let tables = &self.projection.tables;
        let rows_of_each = match self.projection.target {
            Target::Handlers(_) => BATCH_ROWS / tables.len(),
            Target::Sink(_) => DELIVERY_ROWS,
        };
        for (table, start) in tables.iter().zip(starts) {
            let end = table.block_of_row(connection, *start, rows_of_each)?;
            last = end.map_or(last, |end| end.min(last));
        }
        let mut rows = Vec::new();
        for (input, (table, start)) in tables.iter().zip(starts).enumerate() {
            rows.extend(table.load(connection, *start..=last)?.into_iter().map(|row| (input, row)));
        }
        // The sort is stable, so what it does not order stays as it was loaded.
        rows.sort_by_key(|(_, row)| (row.key().0, self.projection.is_exact.then(|| row.key().1)));
        Ok((rows, last))
    }

    /// Returns how many rows it handled, and the first block that it left for lack of time.
    fn handle(
        &self,
        connection: &mut DbConnection<'_>,
        code: &dyn Code,
        rows: Vec<(usize, StoredRow)>,
    ) -> Result<(usize, Option<i64>), StoreError> {
        let began = Instant::now();
        let (mut batch, mut block) = (None, None);
        let (mut events, mut cut_at) = (0, None);
        for (input, row) in rows {
            let key = row.key();
            if block.replace(key.0).is_some_and(|last| last < key.0) && began.elapsed() > BATCH_TIME
            {
                cut_at = Some(key.0);
                break;
            }
            self.trace.update(|reached| reached.event = Some((input, key)));
            let open = batch.get_or_insert_with(|| code.begin());
            open.handle(connection, input, row.into_cells())?;
            if let Some(batch) = batch.take_if(|_| self.is_careful) {
                batch.flush(connection)?;
            }
            events += 1;
        }
        self.trace.update(|reached| (reached.event, reached.is_flushing) = (None, batch.is_some()));
        batch.map_or(Ok(()), |batch| batch.flush(connection))?;
        Ok((events, cut_at))
    }
}

fn superseded() -> Error {
    Error::new(
        "a migration or another version of this program has taken its checkpoint or an input",
        "run the newer version, and stop this one",
    )
}
