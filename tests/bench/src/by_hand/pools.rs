//! Each pool's reserves, which are those of its last event of any type, and its number of swaps.

use std::collections::HashMap;

use diesel::prelude::*;
use diesel::upsert::excluded;
use supra_indexer::prelude::*;

use super::ROWS_PER_STATEMENT;
use dex::events::*;

diesel::table! {
    pools (pair_x, pair_y, curve) {
        pair_x -> Text,
        pair_y -> Text,
        curve -> Text,
        reserve_x -> supra_indexer::sql::Uint,
        reserve_y -> supra_indexer::sql::Uint,
        swaps -> BigInt,
    }
}

#[derive(Debug, PartialEq, Queryable, Insertable)]
#[diesel(treat_none_as_default_value = false)]
pub struct Pool {
    pub pair_x: String,
    pub pair_y: String,
    pub curve: String,
    pub reserve_x: U256,
    pub reserve_y: U256,
    pub swaps: i64,
}

/// The pools that one batch has touched, each with its last reserves and its new swaps.
#[derive(Clone, Default)]
pub struct Pools(HashMap<[String; 3], ([u64; 2], i64)>);

impl Pools {
    fn record(&mut self, pool: [String; 3], reserves: [u64; 2], swaps: i64) {
        let entry = self.0.entry(pool).or_default();
        *entry = (reserves, entry.1 + swaps);
    }
}

impl Projection for Pools {
    const NAME: &str = "pools_by_hand";
    type Inputs = (SwapEvent, LiquidityAddedEvent, LiquidityRemovedEvent);

    fn reset(&self, db: &mut DbConnection<'_>) -> Result<(), StoreError> {
        with_connection!(db, |db| diesel::delete(pools::table).execute(db))?;
        Ok(())
    }

    fn flush(self, db: &mut DbConnection<'_>) -> Result<(), StoreError> {
        use pools::{reserve_x, reserve_y, swaps, table};

        let rows: Vec<_> = self
            .0
            .into_iter()
            .map(|([pair_x, pair_y, curve], ([x, y], count))| Pool {
                pair_x,
                pair_y,
                curve,
                reserve_x: x.into(),
                reserve_y: y.into(),
                swaps: count,
            })
            .collect();
        for rows in rows.chunks(ROWS_PER_STATEMENT) {
            with_connection!(db, |db| diesel::insert_into(table)
                .values(rows)
                .on_conflict(table.primary_key())
                .do_update()
                .set((
                    reserve_x.eq(excluded(reserve_x)),
                    reserve_y.eq(excluded(reserve_y)),
                    swaps.eq(swaps + excluded(swaps)),
                ))
                .execute(db))?;
        }
        Ok(())
    }
}

impl Handler<SwapEvent> for Pools {
    fn handle(&mut self, _: &mut DbConnection<'_>, event: SwapEventRow) -> Result<(), StoreError> {
        let pool = [event.pair_x, event.pair_y, event.curve];
        self.record(pool, [event.reserve_x, event.reserve_y], 1);
        Ok(())
    }
}

impl Handler<LiquidityAddedEvent> for Pools {
    fn handle(
        &mut self,
        _: &mut DbConnection<'_>,
        event: LiquidityAddedEventRow,
    ) -> Result<(), StoreError> {
        let pool = [event.pair_x, event.pair_y, event.curve];
        self.record(pool, [event.reserve_x, event.reserve_y], 0);
        Ok(())
    }
}

impl Handler<LiquidityRemovedEvent> for Pools {
    fn handle(
        &mut self,
        _: &mut DbConnection<'_>,
        event: LiquidityRemovedEventRow,
    ) -> Result<(), StoreError> {
        let pool = [event.pair_x, event.pair_y, event.curve];
        self.record(pool, [event.reserve_x, event.reserve_y], 0);
        Ok(())
    }
}
