//! A row's JSON, with gaps for the reads below it.
//!
//! A read is for all *parents* at once, which are the different keys that the rows above it have. Several
//! rows may have one key, so a draft may be in the reply several times.

use std::collections::HashMap;

use super::limits;
use super::template::{Piece, Shape, Template};
use crate::db::column::{ClientColumn, write_values};
use crate::query::write_cell;
use crate::value::Cell;

pub(super) type Json = Vec<u8>;

/// The rows of one read while they are drafts.
pub(super) struct Level<'a> {
    pub template: &'a Template,
    pub columns: &'a [ClientColumn],
    /// For each read of the template.
    pub parents: Vec<Parents>,
}

#[derive(Default)]
pub(super) struct Parents {
    positions: HashMap<String, usize>,
    pub keys: Vec<Vec<Cell<'static>>>,
    /// How often the reply has the result for each.
    pub copies: Vec<usize>,
}

pub(super) struct Draft {
    json: Json,
    /// For each read of the template, where its result goes, and the position of this row's key among its parents.
    gaps: Vec<(usize, usize)>,
}

impl<'a> Level<'a> {
    pub fn new(template: &'a Template, columns: &'a [ClientColumn]) -> Self {
        Self { template, columns, parents: template.reads().map(|_| Parents::default()).collect() }
    }

    /// Also adds the row's keys to the parents of the reads below.
    pub fn draft(&mut self, row: &[Cell<'static>], copies: usize) -> Draft {
        let (mut json, mut gaps) = (Json::new(), Vec::new());
        for piece in self.template.pieces() {
            match piece {
                Piece::Text(text) => json.extend_from_slice(text.as_bytes()),
                Piece::Value(at) => write_cell(&mut json, &self.columns[*at], &row[*at]),
                Piece::Read(read) => {
                    let key = Vec::from_iter(read.rows.link.iter().flat_map(|it| it.own_columns()));
                    let parent = self.parents[gaps.len()].add(self.columns, &key, row, copies);
                    gaps.push((json.len(), parent));
                }
            }
            // One long value under many aliases would otherwise be written whole before it is refused.
            if json.len() > limits::REPLY_BYTES {
                break;
            }
        }
        Draft { json, gaps }
    }
}

impl Parents {
    /// Returns the position of the values that `row` has in the columns at `key`.
    fn add(
        &mut self,
        columns: &[ClientColumn],
        key: &[usize],
        row: &[Cell<'static>],
        copies: usize,
    ) -> usize {
        let position = *self.positions.entry(text_of(columns, key, row)).or_insert_with(|| {
            self.keys.push(key.iter().map(|&at| row[at].clone()).collect());
            self.copies.push(0);
            self.keys.len() - 1
        });
        self.copies[position] += copies;
        position
    }
}

impl Draft {
    /// Its bytes in the reply, without the results in its gaps.
    pub fn size(&self) -> usize {
        // A comma may follow the row, and a gap takes brackets or `null`.
        self.json.len() + 1 + 4 * self.gaps.len()
    }

    /// Adds it to `json`, with the `results` of the reads below in its gaps.
    pub fn write(&self, json: &mut Json, results: &[Vec<Json>]) {
        let mut written = 0;
        for (&(gap, parent), of_parents) in self.gaps.iter().zip(results) {
            json.extend_from_slice(&self.json[written..gap]);
            json.extend_from_slice(&of_parents[parent]);
            written = gap;
        }
        json.extend_from_slice(&self.json[written..]);
    }
}

/// What a read gives for one parent, whose rows are `drafts`.
pub(super) fn write_result(shape: &Shape, drafts: &[Draft], results: &[Vec<Json>]) -> Json {
    let mut json = Json::new();
    match (shape, drafts) {
        (Shape::One | Shape::Measures(_), []) => json.extend_from_slice(b"null"),
        (Shape::One | Shape::Measures(_), [first, ..]) => first.write(&mut json, results),
        (Shape::List { .. } | Shape::Batch, _) => {
            json.push(b'[');
            for draft in drafts {
                if json.len() > 1 {
                    json.push(b',');
                }
                draft.write(&mut json, results);
            }
            json.push(b']');
        }
    }
    json
}

/// The values of `row` at `positions`, as one text.
pub(super) fn text_of(
    columns: &[ClientColumn],
    positions: &[usize],
    row: &[Cell<'static>],
) -> String {
    write_values(positions.iter().map(|&at| (&columns[at], &row[at])))
}
