//! For generated code and the CLI alone. It changes without notice.

pub use diesel;
pub use supra_indexer_model::built_in::BuiltIns;
pub use supra_indexer_model::chain::Chain;
pub use supra_indexer_model::shape::{Against, Inner, Member, Members, Scalar, Shape, compare};
pub use supra_indexer_model::solana::Via;

pub use crate::abi_client::AbiClient;
pub use crate::config::{Trimmed, read_command_line};
pub use crate::db::migrations::{LockedTable, Migration};
pub use crate::db::table::{Cells, ColumnSpec, Row, TableSpec};
pub use crate::doctor::{Examination, Report, Subject, examine};
pub use crate::event::{Derived, HasBlockDetails};
pub use crate::raw_event::built_in;
pub use crate::value::{Binary, Cell, FieldValue, Input, ObjectWriter, Refused};

/// The SQL types that a derived table can name.
pub mod sql_types {
    // Diesel's `table!` takes this from the prelude, which a crate may have turned off.
    pub use std::result::Result::Ok;

    pub use diesel::sql_types::{BigInt, Binary, Bool, Double, Integer, Nullable, SmallInt, Text};

    pub use crate::sql::{Int, JsonValue, Uint, UtcTime};
}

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
