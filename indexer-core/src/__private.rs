//! For generated code, the CLI and this project's tests alone. It changes without notice.

use std::sync::Arc;

pub use diesel;
pub use supra_indexer_model::built_in::BlockOptions;
pub use supra_indexer_model::chain::{BinaryFormat, Chain};
pub use supra_indexer_model::shape::{Against, Inner, Member, Members, Scalar, Shape, compare};
pub use supra_indexer_model::solana::Via;
pub use supra_indexer_model::subject::Subject;
pub use supra_indexer_model::table::Table;
use supra_indexer_model::table::{Column, EntityOrigin, EventOrigin, Reference};

pub use crate::abi_client::AbiClient;
pub use crate::config::{Trimmed, read_command_line};
pub use crate::db::index_limits::IndexLimits;
pub use crate::db::migrations::{LockedTable, Migration};
pub use crate::db::table::{Cells, Row, replace_blocks};
pub use crate::doctor::{DoctorSubject, Examination, examine};
pub use crate::entity::{DefaultEntity, KeyedEntity, is_key_of};
pub use crate::event::{Derived, HasBlockDetails, HasBlockTime, Version, VersionField};
pub use crate::lookup::{FromResults, Method};
#[cfg(feature = "solana")]
pub use crate::raw_event::accounts::account;
pub use crate::raw_event::built_in;
pub use crate::reducer::rollup;
pub use crate::source::doctor::Report;
pub use crate::value::{Binary, Cell, FieldValue, Input, ObjectWriter, Refused};

/// The SQL types that a derived table can name.
pub mod sql_types {
    // Diesel's `table!` takes this from the prelude, which a crate may have turned off.
    pub use std::result::Result::Ok;

    pub use diesel::sql_types::{BigInt, Binary, Bool, Double, Integer, Nullable, SmallInt, Text};

    pub use crate::sql::{Int, JsonValue, SortableInt, Uint, UtcTime};
}

/// The origin of a derived table. The derive has parsed its types, and wrote them out again.
pub fn event_origin(
    rust_struct: &str,
    chain: Chain,
    subject: Subject,
    event_type: &str,
    also: &[&str],
    block_options: BlockOptions,
) -> EventOrigin {
    let parse = |version: &&str| version.parse().expect("a type reads back as it was written");
    let (event_type, also) = (parse(&event_type), also.iter().map(parse).collect());
    EventOrigin {
        rust_struct: rust_struct.to_owned(),
        chain,
        subject,
        event_type,
        also,
        block_options,
    }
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
    Arc::new(Table::of_event(name.to_owned(), origin, fields.collect(), owned_indexes(indexes)))
}

pub fn entity_origin(rust_struct: &str, has_periods: bool) -> EntityOrigin {
    EntityOrigin { rust_struct: rust_struct.to_owned(), has_periods }
}

/// The table of an entity. Each field is a column's name and its shape.
pub fn entity_table(
    name: &str,
    origin: EntityOrigin,
    key_fields: &[(&str, &Shape)],
    values: &[(&str, &Shape)],
    indexes: &[&[&str]],
) -> Arc<Table> {
    let [key_fields, values] = [key_fields, values].map(|fields| {
        fields.iter().map(|&(name, shape)| Column::of_entity(name, shape.clone())).collect()
    });
    Arc::new(Table::of_entity(name.to_owned(), origin, key_fields, values, owned_indexes(indexes)))
}

/// Each of `references` is an entity's table, and the columns that hold its key.
pub fn with_references(table: Arc<Table>, references: &[(&str, &[&str])]) -> Arc<Table> {
    let references = references
        .iter()
        .map(|&(table, columns)| Reference { table: table.to_owned(), columns: owned(columns) });
    Arc::new(Table { references: references.collect(), ..Arc::unwrap_or_clone(table) })
}

fn owned_indexes(indexes: &[&[&str]]) -> Vec<Vec<String>> {
    indexes.iter().map(|index| owned(index)).collect()
}

fn owned(names: &[&str]) -> Vec<String> {
    names.iter().map(|&name| name.to_owned()).collect()
}

/// Stands in for code that a derive could not write, so that its own error is the only one.
pub fn refused<T>() -> T {
    unreachable!("the build has failed")
}

/// Says in which column a value has failed.
pub fn in_column<T>(
    column: &str,
    outcome: Result<T, crate::DecodeError>,
) -> Result<T, crate::DecodeError> {
    outcome.map_err(|error| crate::DecodeError::new(format_args!("column `{column}`: {error}")))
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

/// The position of the version of `event` among `versions`.
pub fn version_of(
    event: &crate::RawEvent,
    versions: &[Version],
) -> Result<usize, crate::DecodeError> {
    let known = Some(event.version()).filter(|position| *position < versions.len());
    known.ok_or_else(|| crate::DecodeError::new("it is of a version that the struct does not have"))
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
    cells: &mut std::vec::IntoIter<Cell<'_>>,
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

/// Every row of the table of `E`, in the order of its key, as the struct and as its flat row.
pub fn load_entities<E: crate::Entity>(
    connection: &mut crate::DbConnection<'_>,
) -> Result<Vec<(E, E::Row)>, crate::StoreError> {
    let read = |cells: Vec<Cell<'static>>| {
        let (_, entity) = crate::entity::from_cells(cells.clone())?;
        Ok((entity, Row::from_cells(cells.into_iter())?))
    };
    let rows = crate::db::by_key::read_all(connection, &E::table_definition())?;
    rows.into_iter()
        .map(read)
        .collect::<Result<_, crate::DecodeError>>()
        .map_err(crate::StoreError::new)
}
