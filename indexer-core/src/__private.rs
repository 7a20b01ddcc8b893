//! For generated code, the CLI and this project's tests alone. It changes without notice.

use std::sync::Arc;

pub use diesel;
pub use supra_indexer_model::chain::{BinaryFormat, Chain};
pub use supra_indexer_model::shape::{Against, Inner, Member, Members, Scalar, Shape, compare};
pub use supra_indexer_model::solana::Via;
pub use supra_indexer_model::table::Table;
use supra_indexer_model::table::{Column, EventOrigin};

pub use crate::abi_client::AbiClient;
pub use crate::config::{Trimmed, read_command_line};
pub use crate::db::index_limits::IndexLimits;
pub use crate::db::migrations::{LockedTable, Migration};
pub use crate::db::table::{Cells, Row, replace_blocks};
pub use crate::doctor::{Examination, Subject, examine};
pub use crate::event::{Derived, HasBlockDetails};
pub use crate::raw_event::built_in;
pub use crate::source::doctor::Report;
pub use crate::value::{Binary, Cell, FieldValue, Input, ObjectWriter, Refused};

/// The SQL types that a derived table can name.
pub mod sql_types {
    // Diesel's `table!` takes this from the prelude, which a crate may have turned off.
    pub use std::result::Result::Ok;

    pub use diesel::sql_types::{BigInt, Binary, Bool, Double, Integer, Nullable, SmallInt, Text};

    pub use crate::sql::{Int, JsonValue, Uint, UtcTime};
}

/// The origin of a derived table. The derive has parsed `event_type`, and wrote it out again.
pub fn event_origin(
    rust_struct: &str,
    chain: Chain,
    event_type: &str,
    asks_for_details: bool,
) -> EventOrigin {
    let event_type = event_type.parse().expect("a type reads back as it was written");
    EventOrigin { rust_struct: rust_struct.to_owned(), chain, event_type, asks_for_details }
}

/// A derived table. Each of `fields` is a column's name, its on-chain field and its shape.
pub fn event_table(
    name: &str,
    origin: EventOrigin,
    fields: &[(&str, &str, &Shape)],
    indexes: &[&[&str]],
) -> Arc<Table> {
    let fields =
        fields.iter().map(|&(name, field, shape)| Column::of_field(name, field, shape.clone()));
    let indexes = indexes.iter().map(|index| index.iter().map(|&name| name.to_owned()).collect());
    Arc::new(Table::of_event(name.to_owned(), origin, fields.collect(), indexes.collect()))
}

/// Reads the bytes of `event` with `read`, and notes in the event whether a NUL was replaced.
pub fn read_bytes<'a, T>(
    event: &'a crate::RawEvent,
    format: BinaryFormat,
    read: impl FnOnce(&mut Binary<'a>) -> Result<T, crate::DecodeError>,
) -> Result<T, crate::DecodeError> {
    let mut input = Binary::new(event.bytes()?, format);
    let outcome = input.read_event(read);
    if input.has_replaced_nul() {
        event.note_nul();
    }
    outcome
}

/// The JSON of `event`.
pub fn payload(event: &crate::RawEvent) -> Result<Input<'_>, crate::DecodeError> {
    event.payload().map(Input::from_node)
}

/// Turns a loaded column into its field.
pub fn load<T>(
    cell: impl Into<Option<Cell<'static>>>,
    from_cell: fn(Cell<'_>) -> Result<T, crate::DecodeError>,
) -> diesel::deserialize::Result<T> {
    from_cell(cell.into().unwrap_or(Cell::Null)).map_err(|error| error.to_string().into())
}

/// Turns the next cell of a stored row into its field.
pub fn next<T>(
    cells: &mut Cells,
    from_cell: fn(Cell<'_>) -> Result<T, crate::DecodeError>,
) -> Result<T, crate::DecodeError> {
    from_cell(cells.next().unwrap_or(Cell::Null))
}

pub const fn migrations(
    postgres: &'static [Migration],
    sqlite: &'static [Migration],
    tables: &'static [LockedTable],
) -> crate::Migrations {
    crate::Migrations { postgres, sqlite, tables }
}

/// The rows that `table` holds for `blocks`, in the order of its key.
pub fn load_blocks(
    connection: &mut crate::DbConnection<'_>,
    table: &std::sync::Arc<supra_indexer_model::table::Table>,
    blocks: std::ops::RangeInclusive<i64>,
) -> diesel::QueryResult<Vec<crate::db::stored::StoredRow>> {
    let [first, last] = [*blocks.start(), *blocks.end()].map(crate::height::Height::from_i64);
    crate::db::stored::load_blocks(connection, table, first..=last)
}
