//! A sum that is exact on both databases.

use diesel::expression::{
    AppearsOnTable, Expression, SelectableExpression, ValidGrouping, is_aggregate,
};
use diesel::query_builder::{AstPass, QueryFragment, QueryId};
use diesel::result::QueryResult;
use diesel::sql_types::{Foldable, Nullable};

use super::Uint;

#[cfg(feature = "sqlite")]
pub use on_sqlite::register_exact_sum;

/// The exact sum of a `u64`, `u128` or `U256` column, or NULL if there are no values.
///
/// On Postgres it is `sum`. On SQLite it needs `register_exact_sum` on the connection, because the
/// built-in `sum` gives up at 2<sup>63</sup>. A sum past [`U256::MAX`](crate::U256::MAX) fails to
/// load.
pub fn exact_sum<E>(column: E) -> ExactSum<E>
where
    E: Expression<SqlType: Foldable<Sum = Nullable<Uint>>>,
{
    ExactSum(column)
}

/// The expression that [`exact_sum`] returns.
#[derive(Clone, Copy, Debug, QueryId)]
pub struct ExactSum<E>(E);

impl<E: Expression> Expression for ExactSum<E> {
    type SqlType = Nullable<Uint>;
}

impl<E: AppearsOnTable<Source>, Source> AppearsOnTable<Source> for ExactSum<E> {}

impl<E: SelectableExpression<Source>, Source> SelectableExpression<Source> for ExactSum<E> {}

impl<E, GroupBy> ValidGrouping<GroupBy> for ExactSum<E> {
    type IsAggregate = is_aggregate::Yes;
}

macro_rules! call {
    ($feature:literal, $backend:ty, $function:literal) => {
        #[cfg(feature = $feature)]
        impl<E: QueryFragment<$backend>> QueryFragment<$backend> for ExactSum<E> {
            fn walk_ast<'b>(&'b self, mut pass: AstPass<'_, 'b, $backend>) -> QueryResult<()> {
                pass.push_sql(concat!($function, "("));
                self.0.walk_ast(pass.reborrow())?;
                pass.push_sql(")");
                Ok(())
            }
        }
    };
}

call!("postgres", diesel::pg::Pg, "sum");
call!("sqlite", diesel::sqlite::Sqlite, "exact_sum");

#[cfg(feature = "sqlite")]
mod on_sqlite {
    use diesel::serialize::{self, IsNull, Output, ToSql};
    use diesel::sqlite::{Sqlite, SqliteAggregateFunction, SqliteConnection};

    use super::{Nullable, QueryResult, Uint};
    use crate::U256;
    use crate::sql::sqlite::Value;

    // Diesel offers a function to SQLite only if it knows the names of its types.
    mod alias {
        pub type Numeric = super::Uint;
    }

    #[diesel::declare_sql_function]
    extern "SQL" {
        #[aggregate]
        fn exact_sum(value: Nullable<alias::Numeric>) -> Nullable<alias::Numeric>;
    }

    /// Defines the SQL function `exact_sum` on this connection, for Diesel and for plain SQL.
    ///
    /// The connections that the indexer opens have it already.
    ///
    /// # Errors
    ///
    /// If SQLite refuses, as it does while a statement is running.
    pub fn register_exact_sum(connection: &mut SqliteConnection) -> QueryResult<()> {
        exact_sum_utils::register_impl::<Total, _>(connection)
    }

    #[derive(Debug, Default)]
    enum Total {
        #[default]
        Nothing,
        Exact(U256),
        Overflowed,
    }

    impl SqliteAggregateFunction<Option<U256>> for Total {
        type Output = Self;

        fn step(&mut self, value: Option<U256>) {
            let Some(value) = value else { return };
            *self = match *self {
                Self::Nothing => Self::Exact(value),
                Self::Exact(sum) => sum.checked_add(value).map_or(Self::Overflowed, Self::Exact),
                Self::Overflowed => Self::Overflowed,
            };
        }

        fn finalize(total: Option<Self>) -> Self {
            total.unwrap_or_default()
        }
    }

    impl ToSql<Nullable<Uint>, Sqlite> for Total {
        fn to_sql<'b>(&'b self, out: &mut Output<'b, '_, Sqlite>) -> serialize::Result {
            match *self {
                Self::Nothing => return Ok(IsNull::Yes),
                Self::Overflowed => return Err("the sum does not fit a U256".into()),
                Self::Exact(sum) => match Value::from(sum) {
                    Value::Text(digits) => out.set_value(digits.into_owned()),
                    _ => out.set_value(sum.0.as_i64()),
                },
            }
            Ok(IsNull::No)
        }
    }
}
