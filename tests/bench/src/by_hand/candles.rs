//! Hourly candles of each pool. A price is what one X is worth in Y by the reserves after a swap.

use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use diesel::prelude::*;
use diesel::upsert::excluded;
use supra_indexer::prelude::*;

use super::ROWS_PER_STATEMENT;
use dex::events::{SwapEvent, SwapEventRow};

const HOUR: Duration = Duration::from_secs(3_600);

diesel::table! {
    candles (hour, pair_x, pair_y, curve) {
        hour -> supra_indexer::sql::UtcTime,
        pair_x -> Text,
        pair_y -> Text,
        curve -> Text,
        open -> Double,
        high -> Double,
        low -> Double,
        close -> Double,
        volume_x -> supra_indexer::sql::Uint,
    }
}

#[derive(Clone, Debug, PartialEq, Queryable, Insertable)]
#[diesel(treat_none_as_default_value = false)]
pub struct Candle {
    pub hour: Timestamp,
    pub pair_x: String,
    pub pair_y: String,
    pub curve: String,
    pub open: f64,
    pub high: f64,
    pub low: f64,
    pub close: f64,
    pub volume_x: U256,
}

type Key = (Timestamp, String, String, String);

impl Candle {
    fn key(&self) -> Key {
        (self.hour, self.pair_x.clone(), self.pair_y.clone(), self.curve.clone())
    }

    /// Takes in the swaps of `earlier`, which came before its own.
    fn follow(&mut self, earlier: &Self) {
        self.open = earlier.open;
        self.high = self.high.max(earlier.high);
        self.low = self.low.min(earlier.low);
        self.volume_x += earlier.volume_x;
    }
}

/// The candles of one batch's swaps alone.
#[derive(Clone, Default)]
pub struct Candles(HashMap<Key, Candle>);

impl Projection for Candles {
    const NAME: &str = "candles_by_hand";
    type Inputs = SwapEvent;

    fn reset(&self, db: &mut DbConnection<'_>) -> Result<(), StoreError> {
        with_connection!(db, |db| diesel::delete(candles::table).execute(db))?;
        Ok(())
    }

    // SQLite cannot add wide integers exactly, so the stored candles are merged in here.
    fn flush(mut self, db: &mut DbConnection<'_>) -> Result<(), StoreError> {
        use candles::{close, high, hour, low, table, volume_x};

        let hours: BTreeSet<_> = self.0.values().map(|candle| candle.hour).collect();
        let query = table.filter(hour.eq_any(hours));
        for stored in with_connection!(db, |db| query.load::<Candle>(db))? {
            self.0.entry(stored.key()).and_modify(|new| new.follow(&stored));
        }
        for rows in Vec::from_iter(self.0.into_values()).chunks(ROWS_PER_STATEMENT) {
            with_connection!(db, |db| diesel::insert_into(table)
                .values(rows)
                .on_conflict(table.primary_key())
                .do_update()
                .set((
                    high.eq(excluded(high)),
                    low.eq(excluded(low)),
                    close.eq(excluded(close)),
                    volume_x.eq(excluded(volume_x)),
                ))
                .execute(db))?;
        }
        Ok(())
    }
}

impl Handler<SwapEvent> for Candles {
    fn handle(&mut self, _: &mut DbConnection<'_>, swap: SwapEventRow) -> Result<(), StoreError> {
        let price = swap.reserve_y as f64 / swap.reserve_x.max(1) as f64;
        let mut candle = Candle {
            hour: swap.block_time.floor(HOUR),
            pair_x: swap.pair_x,
            pair_y: swap.pair_y,
            curve: swap.curve,
            open: price,
            high: price,
            low: price,
            close: price,
            volume_x: U256::from(swap.x_in) + U256::from(swap.x_out),
        };
        let key = candle.key();
        if let Some(earlier) = self.0.get(&key) {
            candle.follow(earlier);
        }
        self.0.insert(key, candle);
        Ok(())
    }
}
