//! The answers of the lookups that a reducer reads.
//!
//! An event gets the first answer that a key had, and only from the first block that has named that key
//! on. So what it gets depends neither on how far the lookup is ahead, nor on any refresh.

use std::collections::HashMap;

use supra_indexer_model::table::Table;

use crate::db::answers;
use crate::entity::{self, Key};
use crate::height::Height;
use crate::lookup::Keys;
use crate::value::Cell;
use crate::{DbConnection, Entity, StoreError};

/// What is kept of one lookup. Past this it is all read again.
const MAX_BYTES: usize = 8 << 20;

pub(super) struct LookupCache {
    pub name: String,
    keys: Keys,
    /// By the text of each key. One that has no answer is kept only until the step ends, since a later
    /// block may name it.
    answers: HashMap<String, Option<Answer>>,
    bytes: usize,
}

struct Answer {
    first_block: Height,
    values: Vec<Cell<'static>>,
}

impl LookupCache {
    pub fn new(table: &Table) -> Self {
        Self { name: table.name.clone(), keys: Keys::of(table), answers: HashMap::new(), bytes: 0 }
    }

    /// The row of `key` for an event of the block `height`.
    pub fn get<E: Entity>(
        &mut self,
        connection: &mut DbConnection<'_>,
        key: E::Key,
        height: Height,
    ) -> Result<Option<E>, StoreError> {
        let Some(text) = self.keys.write_key(&key.to_cells()) else { return Ok(None) };
        if !self.answers.contains_key(&text) {
            self.load::<E>(connection, &key, &text)?;
        }
        let answer = self.answers[&text].as_ref().filter(|answer| answer.first_block <= height);
        let row = answer.map(|answer| E::from_values(key, &mut answer.values.clone().into_iter()));
        row.transpose().map_err(StoreError::new)
    }

    pub fn end_step(&mut self) {
        self.answers.retain(|_, answer| answer.is_some());
    }

    fn load<E: Entity>(
        &mut self,
        connection: &mut DbConnection<'_>,
        key: &E::Key,
        text: &str,
    ) -> Result<(), StoreError> {
        if self.bytes > MAX_BYTES {
            self.answers = HashMap::new();
            self.bytes = 0;
        }
        let record = answers::read(connection, &self.name, &[text])?.remove(text);
        let mut answer = None;
        if let Some(answers::Record { block_height, first_answer: Some(stored), .. }) = record {
            let values = self.keys.read_answer(&stored).ok_or_else(|| {
                let row = entity::describe_row(&E::table_definition(), key);
                StoreError::new(format_args!("{row} is stored for another version of its struct"))
            })?;
            self.bytes += stored.len() + size_of_val(&values[..]);
            answer = Some(Answer { first_block: block_height, values });
        }
        self.bytes += text.len() + size_of::<(String, Option<Answer>)>();
        self.answers.insert(text.to_owned(), answer);
        Ok(())
    }
}
