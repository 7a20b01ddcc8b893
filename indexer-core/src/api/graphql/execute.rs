//! Fills in a template, with one statement for each of its reads.

use std::time::Instant;

use serde_json::{Map, Value, json};

use super::draft::{Draft, Json, Level, Parents, text_of, write_result};
use super::error::{Code, GraphqlError, Path};
use super::limits;
use super::template::{Read, Shape, Template};
use crate::api::MAX_QUERY_TIME;
use crate::api::budget::Share;
use crate::api::reply::{Refusal, Unsent};
use crate::api::request::IndexAdvice;
use crate::db::Failure;
use crate::db::column::write_values;
use crate::value::Cell;
use crate::{DbConnection, StoreError};

pub(super) enum Stop {
    Database(Failure),
    Refused(GraphqlError),
}

/// A reply while it is being made.
pub(super) struct Execution<'a> {
    advice: &'a IndexAdvice,
    began: Instant,
    share: Share,
    bytes: usize,
    row_count: usize,
    /// An entry for each list that was cut.
    truncated: Vec<Value>,
    pub batch: Option<Batch>,
}

/// What the read of a stream has found.
pub(super) struct Batch {
    /// Where the next read begins. A start such as `now` thereby keeps its first value.
    pub last_place: Option<String>,
    pub is_empty: bool,
    pub is_full: bool,
}

impl<'a> Execution<'a> {
    pub fn new(advice: &'a IndexAdvice, share: Share) -> Self {
        let began = Instant::now();
        Self { advice, began, share, bytes: 0, row_count: 0, truncated: Vec::new(), batch: None }
    }

    /// The `data` of the reply.
    pub fn fill(
        &mut self,
        connection: &mut DbConnection<'_>,
        template: &Template,
    ) -> Result<Json, Stop> {
        let mut level = Level::new(template, &[]);
        let draft = self.draft(&mut level, &[], 1, &Path::root())?;
        let results = self.read_below(connection, &level)?;
        let mut data = Json::new();
        draft.write(&mut data, &results);
        Ok(data)
    }

    pub fn into_reply(self, data: &[u8], mut extensions: Map<String, Value>) -> Unsent {
        if !self.truncated.is_empty() {
            extensions.insert("truncated".to_owned(), self.truncated.into());
        }
        let data = String::from_utf8_lossy(data);
        let json = match extensions.is_empty() {
            true => format!(r#"{{"data":{data}}}"#),
            false => format!(r#"{{"data":{data},"extensions":{}}}"#, Value::Object(extensions)),
        };
        Unsent::new(json, self.share)
    }

    /// The results of each read of `level`, for each of its parents.
    fn read_below(
        &mut self,
        connection: &mut DbConnection<'_>,
        level: &Level<'_>,
    ) -> Result<Vec<Vec<Json>>, Stop> {
        let reads = level.template.reads().zip(&level.parents);
        reads.map(|(read, parents)| self.read(connection, read, parents)).collect()
    }

    fn read(
        &mut self,
        connection: &mut DbConnection<'_>,
        read: &Read,
        parents: &Parents,
    ) -> Result<Vec<Json>, Stop> {
        // Postgres limits only the time of each statement.
        if self.began.elapsed() >= MAX_QUERY_TIME {
            return Err(Stop::Database(StoreError::new("the query took too long").into()));
        }
        self.advice.log(read.rows.advice(connection.backend()));
        let relation = &read.rows.relation;
        let outputs;
        let mut level = Level::new(&read.template, &relation.columns);
        let drafts = match &read.shape {
            Shape::Measures(measures) => {
                outputs = Vec::from_iter(measures.iter().map(|measure| measure.output(relation)));
                level.columns = &outputs;
                let rows = read.rows.read_measures(connection, &parents.keys, measures)?;
                let mut draft =
                    |(row, &copies): (&Vec<_>, _)| self.draft(&mut level, row, copies, &read.path);
                let drafts = rows.iter().zip(&parents.copies).map(|it| Ok(vec![draft(it)?]));
                drafts.collect::<Result<_, Stop>>()?
            }
            Shape::One | Shape::List { .. } | Shape::Batch => {
                self.draft_rows(connection, read, parents, &mut level)?
            }
        };
        let results = self.read_below(connection, &level)?;
        Ok(drafts.iter().map(|drafts| write_result(&read.shape, drafts, &results)).collect())
    }

    /// The drafts of each parent's rows.
    fn draft_rows(
        &mut self,
        connection: &mut DbConnection<'_>,
        read: &Read,
        parents: &Parents,
        level: &mut Level<'_>,
    ) -> Result<Vec<Vec<Draft>>, Stop> {
        let Read { rows, shape, template, path } = read;
        let cut_at = if let Shape::List { cut_at } = shape { *cut_at } else { None };
        let mut drafts = Vec::from_iter(parents.keys.iter().map(|_| Vec::new()));
        let (mut is_cut, mut last_row) = (false, None);
        let rows_left = limits::ROWS_OF_REPLY - self.row_count;
        let mut take = |parent: usize, row: Vec<Cell<'static>>| {
            self.row_count += 1;
            if self.row_count > limits::ROWS_OF_REPLY {
                return Err(too_large(&format!("{} rows", limits::ROWS_OF_REPLY), path));
            }
            if Some(drafts[parent].len()) == cut_at {
                is_cut = true;
                return Ok(());
            }
            drafts[parent].push(self.draft(level, &row, parents.copies[parent], path)?);
            last_row = Some(row);
            Ok(())
        };
        let mut outcome = Ok(());
        rows.read_rows(
            connection,
            &parents.keys,
            &template.columns(),
            rows_left,
            |parent, row| {
                outcome = take(parent, row);
                outcome.is_ok()
            },
        )?;
        outcome?;

        if is_cut {
            self.truncated.push(json!({ "path": path, "limit": cut_at }));
        }
        if matches!(shape, Shape::Batch) {
            let columns = rows.place_columns();
            let last_place = match (&last_row, &rows.after) {
                (Some(row), _) => Some(text_of(&rows.relation.columns, &columns, row)),
                (None, Some(start)) => {
                    Some(write_values(rows.relation.columns_at(&columns).zip(start)))
                }
                (None, None) => None,
            };
            let is_full = drafts.first().map(Vec::len) == rows.limit;
            self.batch = Some(Batch { last_place, is_empty: last_row.is_none(), is_full });
        }
        Ok(drafts)
    }

    /// The draft of a `row` that the reply has `copies` of.
    fn draft(
        &mut self,
        level: &mut Level<'_>,
        row: &[Cell<'static>],
        copies: usize,
        path: &Path,
    ) -> Result<Draft, Stop> {
        let draft = level.draft(row, copies);
        let bytes = draft.size().saturating_mul(copies);
        self.bytes = self.bytes.saturating_add(bytes);
        if self.bytes > limits::REPLY_BYTES {
            return Err(too_large(&format!("{} MiB", limits::REPLY_BYTES >> 20), path));
        }
        if !self.share.add_row(bytes) {
            return Err(Stop::Refused(Refusal::no_memory().into()));
        }
        Ok(draft)
    }
}

fn too_large(limit: &str, path: &Path) -> Stop {
    let message = format!("the reply would have over {limit}; give its lists a lower `limit`");
    Stop::Refused(path.error(Code::NodeLimitExceeded, message))
}

impl From<diesel::result::Error> for Stop {
    fn from(error: diesel::result::Error) -> Self {
        Self::Database(error.into())
    }
}

impl From<Failure> for Stop {
    fn from(failure: Failure) -> Self {
        Self::Database(failure)
    }
}
