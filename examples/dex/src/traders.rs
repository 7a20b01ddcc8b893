//! How much of each coin each trader has bought and sold. A trader is who sent the transaction.

use std::collections::{BTreeSet, HashMap};

use diesel::prelude::*;
use diesel::upsert::excluded;
use supra_indexer::prelude::*;

use crate::ROWS_PER_STATEMENT;
use crate::events::{SwapEvent, SwapEventRow};

diesel::table! {
    trader_volumes (trader, coin) {
        trader -> Text,
        coin -> Text,
        volume -> supra_indexer::sql::Uint,
    }
}

#[derive(Debug, PartialEq, Queryable, Insertable)]
#[diesel(treat_none_as_default_value = false)]
pub struct TraderVolume {
    pub trader: Address,
    pub coin: String,
    pub volume: U256,
}

/// The volumes of one batch's swaps alone.
#[derive(Clone, Default)]
pub struct Traders(HashMap<(Address, String), U256>);

impl Projection for Traders {
    const NAME: &str = "trader_volumes";
    type Inputs = SwapEvent;

    fn reset(&self, db: &mut DbConnection<'_>) -> Result<(), StoreError> {
        with_connection!(db, |db| diesel::delete(trader_volumes::table).execute(db))?;
        Ok(())
    }

    // SQLite cannot add wide integers exactly, so the stored volumes are added in here.
    fn flush(mut self, db: &mut DbConnection<'_>) -> Result<(), StoreError> {
        use trader_volumes::{table, trader, volume};

        let traders: BTreeSet<_> = self.0.keys().map(|(address, _)| *address).collect();
        for traders in Vec::from_iter(traders).chunks(ROWS_PER_STATEMENT) {
            let query = table.filter(trader.eq_any(traders));
            for stored in with_connection!(db, |db| query.load::<TraderVolume>(db))? {
                let entry = self.0.entry((stored.trader, stored.coin));
                entry.and_modify(|new| *new += stored.volume);
            }
        }
        let rows: Vec<_> = self
            .0
            .into_iter()
            .map(|((address, coin), total)| TraderVolume {
                trader: address,
                coin,
                volume: total,
            })
            .collect();
        for rows in rows.chunks(ROWS_PER_STATEMENT) {
            with_connection!(db, |db| diesel::insert_into(table)
                .values(rows)
                .on_conflict(table.primary_key())
                .do_update()
                .set(volume.eq(excluded(volume)))
                .execute(db))?;
        }
        Ok(())
    }
}

impl Handler<SwapEvent> for Traders {
    fn handle(&mut self, _: &mut DbConnection<'_>, swap: SwapEventRow) -> Result<(), StoreError> {
        let Some(trader) = swap.tx_sender else {
            return Ok(());
        };
        let sides = [
            (swap.pair_x, swap.x_in, swap.x_out),
            (swap.pair_y, swap.y_in, swap.y_out),
        ];
        for (coin, sold, bought) in sides {
            *self.0.entry((trader, coin)).or_default() += U256::from(sold) + U256::from(bought);
        }
        Ok(())
    }
}
