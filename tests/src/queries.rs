//! A program with every kind of table that the API serves.

use diesel::prelude::*;
use supra_indexer::prelude::*;

use crate::events::{Deposit, Order};
use crate::state::{Bar, Holding, Owner, Step, holding};

/// The actions of a [`Step`] that do something other than set a holding.
pub const REMOVE: u8 = 0;
pub const DELETE_ALL_BY_SQL: u8 = 200;
pub const COUNT_BY_SQL: u8 = 201;

pub fn with_tables(indexer: Indexer) -> Indexer {
    indexer.project(holdings()).rollup::<Bar>().index::<Deposit>().index::<Order>()
}

fn holdings() -> Reducer {
    Reducer::new("holdings").writes::<Holding>().writes::<Owner>().on::<Step>(|step, tables| {
        match step.action {
            REMOVE => tables.remove::<Holding>((step.owner, step.name))?,
            DELETE_ALL_BY_SQL => {
                with_connection!(tables.connection()?, |db| diesel::delete(holding::table)
                    .execute(db))?;
            }
            COUNT_BY_SQL => {
                with_connection!(tables.connection()?, |db| holding::table
                    .count()
                    .get_result::<i64>(db))?;
            }
            action => {
                let holding = tables.entry::<Holding>((step.owner, step.name))?;
                holding.amount = step.amount;
                holding.actions = vec![action.into()];
                holding.ratio = step.fee.map(|fee| f64::from(fee) / 10.0);
                let owner = tables.entry::<Owner>(step.owner)?;
                owner.total = U256::MAX / U256::from(action);
                owner.last_seen = step.block_time;
            }
        }
        Ok(())
    })
}
