//! A row as a sink gets it: in JSON, with an id, and on request as its struct.

use serde_json::{Map, Value};
use supra_indexer_model::names::stable_hash;
use supra_indexer_model::table::Table;

use crate::db::column::{ClientColumn, Kind};
use crate::db::set_aside::Record;
use crate::db::table::{Row, static_name};
use crate::height::ChainPosition;
use crate::query::{JsonWriter, Relation};
use crate::value::Cell;
use crate::{DecodeError, Entity, Event, StoreError};

/// One stored row, or one change of an entity, for a [`Sink`](crate::Sink).
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Message {
    /// The table that holds it.
    pub table: &'static str,
    /// Its block. That of an entity's row is the one that has last changed it.
    pub block_height: i64,
    /// Its place in that block. An entity's row has 0.
    pub event_index: i64,
    /// `TABLE:BLOCK_HEIGHT:EVENT_INDEX:HASH`. The hash is of the row, so one that a repair has
    /// changed is not taken for a repeat.
    pub id: String,
    /// The row as a JSON object, in the form that the HTTP API gives it.
    pub json: String,
    /// Whether an entity's row is gone. [`json`](Self::json) then has only its key.
    pub is_removal: bool,
}

impl Message {
    /// The row as its struct, if it is of the table of `E`, such as an event or a call.
    ///
    /// # Errors
    ///
    /// If it does not fit that struct, as when it was set aside before a field was changed. That is
    /// a [rejection](StoreError::rejection).
    pub fn event<E: Event>(&self) -> Result<Option<E::Row>, StoreError> {
        self.row_of(&E::table_definition())
    }

    /// The row as its struct, if it is of the entity or rollup `E` and is no removal.
    ///
    /// # Errors
    ///
    /// As for [`event`](Self::event).
    pub fn entity<E: Entity>(&self) -> Result<Option<E::Row>, StoreError> {
        self.row_of(&E::table_definition())
    }

    fn row_of<R: Row>(&self, table: &Table) -> Result<Option<R>, StoreError> {
        if self.table != table.name || self.is_removal {
            return Ok(None);
        }
        let row = self
            .cells(ClientColumn::all_of(table).iter())
            .and_then(|cells| R::from_cells(cells.into_iter()));
        let does_not_fit =
            |error| StoreError::rejection(format_args!("its row cannot be read: {error}"));
        row.map(Some).map_err(does_not_fit)
    }

    /// Its values of `columns`.
    pub(super) fn cells<'a>(
        &self,
        columns: impl Iterator<Item = &'a ClientColumn>,
    ) -> Result<Vec<Cell<'static>>, DecodeError> {
        let mut values: Map<String, Value> = serde_json::from_str(&self.json)?;
        let cell_of = |column: &ClientColumn| {
            let cell = match values.remove(&column.name).unwrap_or_default() {
                Value::Null if column.nullable => Some(Cell::Null),
                value if column.kind == Kind::Json => Some(Cell::Json(value.to_string())),
                Value::String(text) => column.cell_of_text(Some(&text)),
                value => column.cell_of_text(Some(&value.to_string())),
            };
            cell.ok_or_else(|| DecodeError::new(format_args!("`{}` has another type", column.name)))
        };
        columns.map(cell_of).collect()
    }

    pub(super) fn of_record(table: &Table, record: Record) -> Self {
        let Record { block_height, event_index, id, is_removal, row_json, .. } = record;
        Self {
            table: static_name(table),
            block_height,
            event_index,
            id,
            json: row_json,
            is_removal,
        }
    }

    /// Its record among the rows that the checkpoint `sink` has set aside.
    pub(super) fn to_record(&self, sink: &str, reason: String) -> Record {
        let Self { block_height, event_index, id, json, is_removal, .. } = self.clone();
        let sink = sink.to_owned();
        Record {
            sink,
            block_height,
            event_index,
            id,
            is_removal,
            row_json: json,
            reason,
            is_due: false,
        }
    }
}

/// Turns the rows of one table into their messages.
pub(super) struct MessageWriter<'a> {
    table: &'static str,
    whole_rows: JsonWriter<'a>,
    keys: JsonWriter<'a>,
}

impl<'a> MessageWriter<'a> {
    pub fn new(table: &Table, relation: &'a Relation) -> Self {
        Self {
            table: static_name(table),
            whole_rows: JsonWriter::new(&relation.columns, relation.visible()),
            keys: JsonWriter::new(&relation.columns, relation.key.iter().copied()),
        }
    }

    pub fn row(&self, position: ChainPosition, cells: &[Cell<'_>]) -> Message {
        self.message(position, self.whole_rows.write(cells), false)
    }

    /// `cells` has one for each column, of which only those of the key count.
    pub fn removal(&self, position: ChainPosition, cells: &[Cell<'_>]) -> Message {
        self.message(position, self.keys.write(cells), true)
    }

    fn message(&self, position: ChainPosition, json: String, is_removal: bool) -> Message {
        let (table, ChainPosition { block_height, event_index }) = (self.table, position);
        let id = format!("{table}:{block_height}:{event_index}:{:016x}", stable_hash(&json));
        Message { table, block_height: block_height.to_i64(), event_index, id, json, is_removal }
    }
}
