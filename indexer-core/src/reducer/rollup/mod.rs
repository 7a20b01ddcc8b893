//! Rollups: the one handler that they all have, and what the code of their derive calls.
//!
//! The derive gives the rollup of a single row, and the way to merge two. Rows are merged one at a
//! time and in chain order, so even a sum of floats does not depend on where batches end.

mod aggregate;
mod convert;
mod period;

use std::panic::{AssertUnwindSafe, catch_unwind};

use supra_indexer_model::names::stable_hash;

pub use aggregate::{Summable, last, max, min, sum};
pub use convert::{field, passes, summand};
pub use period::{block_time, start_of_period, time};

use super::Reducer;
use super::cache::EntityCache;
use super::guess::{CurrentRow, KeyGuesser};
pub use crate::db::catalog::ColumnFormula;
use crate::db::stored::StoredRow;
use crate::height::ChainPosition;
use crate::projection::{EntitySpec, read_row};
use crate::{DecodeError, Entity, Event, StoreError, entity};

/// A struct with `#[derive(Rollup)]`, for [`Indexer::rollup`](crate::Indexer::rollup).
///
/// It is sealed: nothing but the derive may implement it.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a rollup",
    label = "this needs `#[derive(Rollup)]`"
)]
pub trait Rollup: Entity {
    #[doc(hidden)]
    fn __reducer() -> Reducer;
}

/// Gives the rollup of one row to [`Add`], once for each key that the row counts under.
type OfRow<R, Row> = fn(&Row, &mut Add<'_, R>) -> Result<(), StoreError>;
type Add<'a, R> = dyn FnMut(&<R as Entity>::Key, &R) -> Result<(), StoreError> + 'a;
/// Takes the rollup of later rows into that of earlier ones.
type Merge<R> = fn(&mut R, &R) -> Result<(), DecodeError>;

/// The reducer that writes `R` from `Source`. It is rebuilt when the text of its `formula` changes.
pub fn reducer<R: Entity, Source: Event>(
    formula: &str,
    periods: &'static [u32],
    columns: &'static [ColumnFormula],
    version: u32,
    skips_errors: bool,
    of_row: OfRow<R, Source::Row>,
    merge: Merge<R>,
) -> Reducer {
    let table = R::table_definition();
    let fingerprint = format!("{}-{:016x}", table.fingerprint(), stable_hash(formula));
    let new_cache = move || {
        EntityCache::<R>::new(Box::new(ComputedKeys::<R, Source> { of_row, through: None }))
    };
    let reducer = Reducer { version, skips_errors, ..Reducer::new(&table.name) };
    let entity =
        EntitySpec { table: R::table_definition(), fingerprint, formulas: columns, periods };
    reducer.with_cache(entity, new_cache).on::<Source>(move |row, tables| {
        of_row(&row, &mut |key, later| {
            let outcome = match tables.change::<R>(key)? {
                Some(earlier) => merge(earlier, later),
                absent => entity::copy(key.clone(), later).map(|first| *absent = Some(first)),
            };
            outcome.map_err(|error| {
                let row = entity::describe_row(&table, key);
                StoreError::new(format_args!("{row} cannot be stored: {error}"))
            })
        })
    })
}

/// The keys of a rollup follow from the row alone, so they can be computed in advance.
struct ComputedKeys<R: Entity, Source: Event> {
    of_row: OfRow<R, Source::Row>,
    /// The last row whose keys have been given.
    through: Option<ChainPosition>,
}

impl<R: Entity, Source: Event> KeyGuesser<R::Key> for ComputedKeys<R, Source> {
    fn guess(&mut self, _: &R::Key, current: CurrentRow<'_>) -> Vec<R::Key> {
        if self.through >= Some(current.row.chain_position()) {
            return Vec::new();
        }
        self.through = Some(current.end_of_page());
        let mut keys = Vec::new();
        let mut add_keys_of = |stored: &StoredRow| {
            let row = read_row::<Source>(stored.clone().into_cells())?;
            (self.of_row)(&row, &mut |key, _| {
                keys.push(key.clone());
                Ok(())
            })
        };
        let mut rows = [current.row].into_iter().chain(current.upcoming);
        // A later row that fails must do so in its own turn, and not as the current one.
        drop(catch_unwind(AssertUnwindSafe(|| rows.try_for_each(&mut add_keys_of))));
        keys
    }
}
