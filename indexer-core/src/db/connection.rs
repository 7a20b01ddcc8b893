//! One connection or pool, of either database.

use std::fmt;

#[cfg(feature = "postgres")]
use diesel::PgConnection;
#[cfg(feature = "sqlite")]
use diesel::SqliteConnection;
use diesel::r2d2::{self, ConnectionManager};
use supra_indexer_model::table::Backend;

use crate::StoreError;

/// A Diesel connection, inside one of the indexer's transactions.
///
/// It holds a plain `PgConnection` or `SqliteConnection`. Take that out to use one database, or use
/// [`with_connection!`] to write the code once for both.
#[non_exhaustive]
pub enum DbConnection<'a> {
    /// A connection to Postgres.
    #[cfg(feature = "postgres")]
    Postgres(&'a mut PgConnection),
    /// A connection to SQLite.
    #[cfg(feature = "sqlite")]
    Sqlite(&'a mut SqliteConnection),
    #[cfg(not(any(feature = "postgres", feature = "sqlite")))]
    #[doc(hidden)]
    None(&'a std::convert::Infallible),
}

// A `cfg` inside the expansion would test the caller's features, so each case has its own macro.
macro_rules! define_with_connection {
    ($dollar:tt $($variant:ident)*) => {
        /// Compiles `|db| body` once for each database, and runs the one that a [`DbConnection`] is.
        ///
        /// ```
        /// # use diesel::prelude::*;
        /// # use supra_indexer::prelude::*;
        /// # diesel::table! { notes (id) { id -> BigInt } }
        /// fn clear(connection: &mut DbConnection<'_>) -> QueryResult<usize> {
        ///     with_connection!(connection, |db| diesel::delete(notes::table).execute(db))
        /// }
        /// ```
        ///
        /// The body is not a closure: a `?` or a `return` in it leaves the function around it.
        #[macro_export]
        macro_rules! with_connection {
            ($dollar connection:expr, |$dollar db:ident| $dollar body:expr) => {
                match &mut *$dollar connection {
                    $($crate::DbConnection::$variant(db) => {
                        let $dollar db = &mut **db;
                        $dollar body
                    })*
                    #[allow(unreachable_patterns)]
                    _ => ::core::unreachable!("every database that was built has an arm"),
                }
            };
        }
        // A macro that a macro exports has no path within its own crate.
        pub use with_connection;
    };
}

#[cfg(all(feature = "postgres", feature = "sqlite"))]
define_with_connection!($ Postgres Sqlite);
#[cfg(all(feature = "postgres", not(feature = "sqlite")))]
define_with_connection!($ Postgres);
#[cfg(all(not(feature = "postgres"), feature = "sqlite"))]
define_with_connection!($ Sqlite);
#[cfg(not(any(feature = "postgres", feature = "sqlite")))]
define_with_connection!($);

impl DbConnection<'_> {
    /// The connection itself, for code that is written for Postgres alone.
    ///
    /// # Errors
    ///
    /// If the program was started with another database.
    #[cfg(feature = "postgres")]
    pub fn postgres(&mut self) -> Result<&mut PgConnection, StoreError> {
        match self {
            Self::Postgres(db) => Ok(db),
            #[allow(unreachable_patterns)]
            _ => Err(StoreError::new("this code needs Postgres; check `--database-url`")),
        }
    }

    /// The connection itself, for code that is written for SQLite alone.
    ///
    /// # Errors
    ///
    /// If the program was started with another database.
    #[cfg(feature = "sqlite")]
    pub fn sqlite(&mut self) -> Result<&mut SqliteConnection, StoreError> {
        match self {
            Self::Sqlite(db) => Ok(db),
            #[allow(unreachable_patterns)]
            _ => Err(StoreError::new("this code needs SQLite; check `--database-url`")),
        }
    }

    pub(crate) fn backend(&self) -> Backend {
        match self {
            #[cfg(feature = "postgres")]
            Self::Postgres(_) => Backend::Postgres,
            #[allow(unreachable_patterns)]
            _ => Backend::Sqlite,
        }
    }

    /// The same connection, for a shorter time.
    pub(crate) fn reborrow(&mut self) -> DbConnection<'_> {
        with_connection!(self, |db| db.into())
    }

    /// Runs SQL that has no parameters.
    pub(crate) fn execute(&mut self, sql: &str) -> diesel::QueryResult<()> {
        with_connection!(self, |db| diesel::connection::SimpleConnection::batch_execute(db, sql))
    }

    /// Runs `work` so that an error undoes it, and leaves the transaction usable.
    pub(crate) fn savepoint<T, E: From<diesel::result::Error>>(
        &mut self,
        work: impl FnOnce(&mut DbConnection<'_>) -> Result<T, E>,
    ) -> Result<T, E> {
        with_connection!(self, |db| diesel::Connection::transaction(db, |db| work(&mut db.into())))
    }
}

impl fmt::Debug for DbConnection<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "DbConnection({})", self.backend())
    }
}

/// An r2d2 pool of either database, for [`Indexer::pool`](crate::Indexer::pool).
///
/// Both kinds of pool convert into it.
#[derive(Clone)]
pub struct Pool(pub(super) AnyPool);

/// Leaves out the URL, which may hold a password.
impl fmt::Debug for Pool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Pool").finish_non_exhaustive()
    }
}

#[derive(Clone)]
pub(super) enum AnyPool {
    #[cfg(feature = "postgres")]
    Postgres(r2d2::Pool<ConnectionManager<PgConnection>>),
    #[cfg(feature = "sqlite")]
    Sqlite(r2d2::Pool<ConnectionManager<SqliteConnection>>),
}

macro_rules! conversions {
    ($feature:literal, $variant:ident, $connection:ty) => {
        #[cfg(feature = $feature)]
        impl<'a> From<&'a mut $connection> for DbConnection<'a> {
            fn from(connection: &'a mut $connection) -> Self {
                Self::$variant(connection)
            }
        }

        #[cfg(feature = $feature)]
        impl From<r2d2::Pool<ConnectionManager<$connection>>> for Pool {
            fn from(pool: r2d2::Pool<ConnectionManager<$connection>>) -> Self {
                Self(AnyPool::$variant(pool))
            }
        }
    };
}

conversions!("postgres", Postgres, PgConnection);
conversions!("sqlite", Sqlite, SqliteConnection);
