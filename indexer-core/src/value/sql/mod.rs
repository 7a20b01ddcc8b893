//! The Diesel types and functions for the columns that Diesel has none for.
//!
//! ```no_run
//! # diesel::table! { coin_deposit (block_height) {
//! #     block_height -> BigInt, amount -> supra_indexer::sql::Uint,
//! # } }
//! use diesel::prelude::*;
//! use supra_indexer::U256;
//! use supra_indexer::sql::{exact_sum, register_exact_sum};
//!
//! let mut db = SqliteConnection::establish("indexer.db")?;
//! register_exact_sum(&mut db)?;
//! let total: Option<U256> = coin_deposit::table
//!     .filter(coin_deposit::amount.ge(U256::from(1_000_u64)))
//!     .select(exact_sum(coin_deposit::amount))
//!     .first(&mut db)?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod load;
#[cfg(feature = "postgres")]
pub(crate) mod postgres;
pub(crate) mod sortable_int;
#[cfg(feature = "sqlite")]
pub(crate) mod sqlite;
mod sum;
mod uint;

use diesel::query_builder::QueryId;
use diesel::sql_types::{Foldable, Nullable, SqlOrd, SqlType};

pub use sortable_int::{I128, SortableInt};
#[cfg(feature = "sqlite")]
pub use sum::register_exact_sum;
pub use sum::{ExactSum, exact_sum};

/// The SQL type of `u64`, `u128` and [`U256`](crate::U256) columns.
///
/// It loads into any of the three that the value fits, and compares with a `U256`.
///
/// On Postgres it is `numeric`. On SQLite a value below 2<sup>63</sup> is an integer and a larger
/// one is text padded to 78 digits, which is exact and sorts in order.
#[derive(Clone, Copy, Debug, Default, QueryId, SqlType)]
#[diesel(postgres_type(oid = 1700, array_oid = 1231), sqlite_type(name = "Long"))]
pub struct Uint;

impl SqlOrd for Uint {}

impl Foldable for Uint {
    type Sum = Nullable<Self>;
    type Avg = Nullable<Average>;
}

/// The SQL type of an event's `i128` columns. It loads into an `i128`.
///
/// On Postgres it is `numeric`. On SQLite a value that fits 64 bits is an integer, and any other is
/// decimal text, which is exact but does not sort.
#[derive(Clone, Copy, Debug, Default, QueryId, SqlType)]
#[diesel(postgres_type(oid = 1700, array_oid = 1231), sqlite_type(name = "Long"))]
pub struct Int;

/// The SQL type of the `avg` of an [`Uint`] column. It loads into an `f64`.
#[derive(Clone, Copy, Debug, Default, QueryId, SqlType)]
#[diesel(postgres_type(oid = 1700, array_oid = 1231), sqlite_type(name = "Double"))]
pub struct Average;

/// The SQL type of the columns that hold vectors, structs and enums. It loads into a
/// [`Json`](crate::Json).
///
/// On Postgres it is `jsonb`, and on SQLite JSON text.
#[derive(Clone, Copy, Debug, Default, QueryId, SqlType)]
#[diesel(postgres_type(oid = 3802, array_oid = 3807), sqlite_type(name = "Text"))]
pub struct JsonValue;

/// The SQL type of `block_time`. It loads into, and compares with, a [`Timestamp`](crate::Timestamp).
///
/// On Postgres it is `timestamptz`. On SQLite it is text such as `2026-10-19T11:16:32.338503Z`,
/// which sorts in order and which SQLite's date functions read.
#[derive(Clone, Copy, Debug, Default, QueryId, SqlType)]
#[diesel(postgres_type(oid = 1184, array_oid = 1185), sqlite_type(name = "Text"))]
pub struct UtcTime;

impl SqlOrd for UtcTime {}
