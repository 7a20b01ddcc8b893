//! A [`U256`] as a value in a query.
//!
//! Diesel binds each SQL type as one SQLite type, but ours is an integer or text by its value. So
//! it is an expression of its own, which chooses the bind.

use std::marker::PhantomData;

use diesel::expression::{
    AppearsOnTable, AsExpression, Expression, SelectableExpression, TypedExpressionType,
    ValidGrouping, is_aggregate,
};
use diesel::query_builder::{AstPass, QueryFragment, QueryId};
use diesel::result::QueryResult;
use diesel::sql_types::Nullable;

use super::Uint;
use crate::U256;

/// A bound value of the SQL type `ST`.
#[derive(Clone, Debug, QueryId)]
pub struct BoundUint<ST> {
    #[cfg(feature = "postgres")]
    postgres: U256,
    #[cfg(feature = "sqlite")]
    sqlite: super::sqlite::Value<'static>,
    sql_type: PhantomData<ST>,
}

macro_rules! as_expression {
    ($($value:ty => $sql:ty),*) => {$(
        impl AsExpression<$sql> for $value {
            type Expression = BoundUint<$sql>;

            fn as_expression(self) -> BoundUint<$sql> {
                let value: U256 = *std::borrow::Borrow::borrow(&self);
                BoundUint {
                    #[cfg(feature = "postgres")]
                    postgres: value,
                    #[cfg(feature = "sqlite")]
                    sqlite: value.into(),
                    sql_type: PhantomData,
                }
            }
        }
    )*};
}

as_expression! {
    U256 => Uint,
    &U256 => Uint,
    U256 => Nullable<Uint>,
    &U256 => Nullable<Uint>
}

impl<ST: TypedExpressionType> Expression for BoundUint<ST> {
    type SqlType = ST;
}

impl<ST: TypedExpressionType, Source> AppearsOnTable<Source> for BoundUint<ST> {}

impl<ST: TypedExpressionType, Source> SelectableExpression<Source> for BoundUint<ST> {}

impl<ST, GroupBy> ValidGrouping<GroupBy> for BoundUint<ST> {
    type IsAggregate = is_aggregate::Never;
}

#[cfg(feature = "postgres")]
impl<ST> QueryFragment<diesel::pg::Pg> for BoundUint<ST> {
    fn walk_ast<'b>(&'b self, mut pass: AstPass<'_, 'b, diesel::pg::Pg>) -> QueryResult<()> {
        pass.push_bind_param::<Uint, _>(&self.postgres)
    }
}

#[cfg(feature = "sqlite")]
impl<ST> QueryFragment<diesel::sqlite::Sqlite> for BoundUint<ST> {
    fn walk_ast<'b>(&'b self, pass: AstPass<'_, 'b, diesel::sqlite::Sqlite>) -> QueryResult<()> {
        self.sqlite.walk_ast(pass)
    }
}
