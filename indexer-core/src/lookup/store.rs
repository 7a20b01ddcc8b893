//! A lookup's records and rows in the database. Each function needs its checkpoint to be locked.

use std::collections::HashMap;

use diesel::QueryResult;

use super::LookupSpec;
use super::asker::{Answer, Wanted};
use crate::db::answers::{self, Record};
use crate::db::by_key::{self, Existing};
use crate::db::checkpoints::Checkpoint;
use crate::db::index_limits::IndexLimits;
use crate::error::printable_reason;
use crate::value::Cell;
use crate::{DbConnection, StoreError, Timestamp};

/// Whether keys are asked about for the first time.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Occasion {
    First,
    Refresh,
}

impl LookupSpec {
    /// Those of `keys` that have no record. The record of any other learns of an earlier block that names it.
    pub(super) fn without_record(
        &self,
        connection: &mut DbConnection<'_>,
        keys: Vec<Wanted>,
    ) -> Result<Vec<Wanted>, StoreError> {
        let mut records = self.records_of(connection, keys.iter())?;
        let mut missing = Vec::new();
        let mut moved = Vec::new();
        for key in keys {
            match records.remove(&key.text) {
                None => missing.push(key),
                Some(record) if key.block < record.block_height => {
                    moved.push(Record { block_height: key.block, ..record });
                }
                Some(_) => {}
            }
        }
        answers::write(connection, self.name(), &moved)?;
        Ok(missing)
    }

    /// Stores `answers` in the records and in the table. The first answer of a key is never replaced.
    pub(super) fn store(
        &self,
        connection: &mut DbConnection<'_>,
        checkpoint: &Checkpoint,
        answers: &[(Wanted, Answer)],
        occasion: Occasion,
    ) -> Result<(), StoreError> {
        let mut earlier = self.records_of(connection, answers.iter().map(|(key, _)| key))?;
        let limits = IndexLimits::of(&self.table);
        let asked_at = Timestamp::now();
        let mut records = Vec::new();
        let mut rows = Vec::new();
        for (key, answer) in answers {
            let earlier = earlier.remove(&key.text);
            // Another replica has come first, or has taken all records away.
            if earlier.is_some() != (occasion == Occasion::Refresh) {
                continue;
            }
            // A stream sends a row once the checkpoint has reached its block.
            let block = Cell::BigInt(key.block.max(checkpoint.next_block()).to_i64());
            let row_of = |values: &[Cell<'static>]| {
                [&key.cells[..], values, std::slice::from_ref(&block)].concat()
            };
            let answer =
                answer.clone().and_then(|values| match limits.check_cells(&row_of(&values)) {
                    Ok(()) => Ok(values),
                    Err(error) => Err(format!("its row cannot be stored: {error}")),
                });
            match &answer {
                Ok(values) => rows.extend(row_of(values)),
                Err(_) if occasion == Occasion::First => {
                    rows.extend(self.unknown_values().iter().flat_map(|values| row_of(values)))
                }
                Err(_) => {}
            }
            let error = answer.as_ref().err().map(|reason| printable_reason(reason));
            records.push(match earlier {
                Some(refused @ Record { first_answer: None, .. }) => Record { asked_at, ..refused },
                Some(earlier) => Record { asked_at, error, ..earlier },
                None => {
                    let first_answer = answer.ok().map(|values| self.keys.write_answer(&values));
                    Record {
                        key: key.text.clone(),
                        block_height: key.block,
                        asked_at,
                        first_answer,
                        error,
                    }
                }
            });
        }
        answers::write(connection, self.name(), &records)?;
        by_key::write(connection, &self.table, rows, Existing::Replaced)
    }

    /// The values of a key that was refused, if its columns can all be NULL. It then has a row, to join with.
    fn unknown_values(&self) -> Option<Vec<Cell<'static>>> {
        let columns = self.keys.value_columns();
        let can_be_unknown = !columns.is_empty() && columns.iter().all(|column| column.nullable);
        can_be_unknown.then(|| vec![Cell::Null; columns.len()])
    }

    fn records_of<'a>(
        &self,
        connection: &mut DbConnection<'_>,
        keys: impl Iterator<Item = &'a Wanted>,
    ) -> QueryResult<HashMap<String, Record>> {
        answers::read(connection, self.name(), &Vec::from_iter(keys.map(|key| key.text.as_str())))
    }
}
