//! The traits of a struct that defines a table of state. Only the derives implement them.

use std::hash::Hash;
use std::sync::Arc;
use std::vec::IntoIter;

use supra_indexer_model::names::excerpt;
use supra_indexer_model::shape::{Scalar, Shape};
use supra_indexer_model::table::Table;

use crate::DecodeError;
use crate::db::column::ClientColumn;
use crate::db::table::Row;
use crate::value::{Cell, FieldValue, heap_bytes};

/// A struct that derives `Entity`, `Rollup` or `SupraView`, or [`CoinInfo`](crate::CoinInfo).
///
/// It is sealed: nothing but those may implement it. Use it as a bound, in code for any entity.
/// Code that uses [`Tables`](crate::Tables) needs [`KeyedEntity`] or [`DefaultEntity`].
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an entity",
    label = "this needs `#[derive(Entity)]`"
)]
pub trait Entity: Sized + Send + 'static {
    /// The type of its key's field, or a tuple of several, in the order of the fields. That of a rollup
    /// with periods ends with their length and their start. It is `Clone`, `Eq` and `Hash`.
    type Key: Key;
    /// The flat row of its table, such as `BalanceRow`.
    type Row: Row;

    #[doc(hidden)]
    const TABLE_NAME: &'static str;

    #[doc(hidden)]
    fn table_definition() -> Arc<Table>;

    /// Appends a cell for each field that is not part of the key.
    #[doc(hidden)]
    fn push_values<'a>(&'a self, cells: &mut Vec<Cell<'a>>);

    /// The reverse of [`Self::push_values`].
    #[doc(hidden)]
    fn from_values(key: Self::Key, cells: &mut IntoIter<Cell<'_>>) -> Result<Self, DecodeError>;

    #[doc(hidden)]
    fn has_key(&self, key: &Self::Key) -> bool;

    /// Normalizes each field, and returns the bytes that they have on the heap.
    #[doc(hidden)]
    fn normalize(&mut self) -> Result<usize, DecodeError>;
}

/// An [`Entity`] that a handler can use, since its fields hold all of its key: any but a rollup.
///
/// It is sealed. Use it as a bound.
#[diagnostic::on_unimplemented(
    message = "a handler cannot use `{Self}`",
    label = "this needs `#[derive(Entity)]`",
    note = "a rollup is written by `Indexer::rollup` alone"
)]
pub trait KeyedEntity: Entity {
    #[doc(hidden)]
    fn to_key(&self) -> Self::Key;
}

/// A [`KeyedEntity`] whose fields all have a default, so that [`Tables::entry`](crate::Tables::entry) can make one.
///
/// It is sealed. Use it as a bound.
#[diagnostic::on_unimplemented(
    message = "`entry` cannot make a new `{Self}`",
    note = "it needs `#[derive(Entity)]`, and `Default` for the type of each field; or use `get` and `set`"
)]
pub trait DefaultEntity: KeyedEntity {
    #[doc(hidden)]
    fn zero(key: Self::Key) -> Self;
}

/// The value of one field, or a tuple of them.
#[doc(hidden)]
pub trait Key: Clone + Eq + Hash + Send + 'static {
    const SHAPES: &'static [&'static Shape];

    fn push_cells<'a>(&'a self, cells: &mut Vec<Cell<'a>>);

    /// Takes one cell for each of its parts.
    fn from_cells(cells: &mut IntoIter<Cell<'_>>) -> Result<Self, DecodeError>;

    fn heap_bytes(&self) -> usize;

    /// Whether it has a string with the character NUL.
    fn has_nul(&self) -> bool;

    fn to_cells(&self) -> Vec<Cell<'_>> {
        let mut cells = Vec::new();
        self.push_cells(&mut cells);
        cells
    }
}

#[diagnostic::do_not_recommend]
impl<T: FieldValue + Clone + Eq + Hash + Send + 'static> Key for T {
    const SHAPES: &'static [&'static Shape] = &[T::SHAPE];

    fn push_cells<'a>(&'a self, cells: &mut Vec<Cell<'a>>) {
        cells.push(self.to_cell());
    }

    fn from_cells(cells: &mut IntoIter<Cell<'_>>) -> Result<Self, DecodeError> {
        Self::from_cell(cells.next().unwrap_or(Cell::Null))
    }

    fn heap_bytes(&self) -> usize {
        heap_bytes(self)
    }

    fn has_nul(&self) -> bool {
        *T::SHAPE == Shape::Scalar(Scalar::String)
            && matches!(self.to_cell(), Cell::Text(text) if text.contains('\0'))
    }
}

macro_rules! tuple_keys {
    () => { tuple_keys!(@one); };
    ($first:ident $($part:ident)*) => {
        tuple_keys!(@one $first $($part)*);
        tuple_keys!($($part)*);
    };
    // The empty tuple is the key of a struct that has none, for which the derive reports an error.
    (@one $($part:ident)*) => {
        #[allow(non_snake_case, unused_variables)]
        impl<$($part: FieldValue + Key),*> Key for ($($part,)*) {
            const SHAPES: &'static [&'static Shape] = &[$($part::SHAPE),*];

            fn push_cells<'a>(&'a self, cells: &mut Vec<Cell<'a>>) {
                let ($($part,)*) = self;
                $($part.push_cells(cells);)*
            }

            fn from_cells(cells: &mut IntoIter<Cell<'_>>) -> Result<Self, DecodeError> {
                Ok(($($part::from_cells(cells)?,)*))
            }

            fn heap_bytes(&self) -> usize {
                let ($($part,)*) = self;
                0 $(+ $part.heap_bytes())*
            }

            fn has_nul(&self) -> bool {
                let ($($part,)*) = self;
                false $(|| $part.has_nul())*
            }
        }
    };
}

tuple_keys!(A B C D E F G H I J K L);

/// The entity that the database holds as `cells`, with its key.
pub(crate) fn from_cells<E: Entity>(cells: Vec<Cell<'_>>) -> Result<(E::Key, E), DecodeError> {
    let mut cells = cells.into_iter();
    let key = E::Key::from_cells(&mut cells)?;
    let entity = E::from_values(key.clone(), &mut cells)?;
    Ok((key, entity))
}

/// A clone, for a struct that need not implement `Clone`.
pub(crate) fn copy<E: Entity>(key: E::Key, entity: &E) -> Result<E, DecodeError> {
    let mut cells = Vec::new();
    entity.push_values(&mut cells);
    E::from_values(key, &mut cells.into_iter())
}

/// Names a row in a message, as in ``the row of `balance` with account = "0x…"``.
pub(crate) fn describe_row(table: &Table, key: &impl Key) -> String {
    let parts = ClientColumn::all_of(table).into_iter().zip(key.to_cells());
    let describe = |(column, cell): (ClientColumn, _)| {
        format!("{} = {}", column.name, excerpt(&column.to_json(cell).to_string()))
    };
    format!("the row of `{}` with {}", table.name, Vec::from_iter(parts.map(describe)).join(", "))
}

/// Whether columns of these `shapes` can be compared with the key of `E`.
pub const fn is_key_of<E: Entity>(shapes: &[&Shape]) -> bool {
    let mut rest = (shapes, E::Key::SHAPES);
    while let ([column, columns @ ..], [part, parts @ ..]) = rest
        && column.column_type() as u8 == part.column_type() as u8
    {
        rest = (columns, parts);
    }
    matches!(rest, ([], []))
}
