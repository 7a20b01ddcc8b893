//! `supra_indexer_sdk` 0.2 with its defaults, and an ordinary Diesel store: one insert for a page.

use diesel::connection::SimpleConnection;
use diesel::prelude::*;
use serde::Deserialize;
use supra_indexer_sdk::prelude::*;

// It has no event index to offer, and `bigint` is kinder to it than our `numeric`.
const TABLE: &str = "CREATE TABLE swaps (
    block_height bigint NOT NULL, tx_hash text PRIMARY KEY,
    curve text NOT NULL, pair_x text NOT NULL, pair_y text NOT NULL,
    reserve_x bigint NOT NULL, reserve_y bigint NOT NULL, timestamp bigint NOT NULL,
    x_in bigint NOT NULL, x_out bigint NOT NULL, y_in bigint NOT NULL, y_out bigint NOT NULL
); CREATE INDEX ON swaps (block_height)";

diesel::table! {
    swaps (tx_hash) {
        block_height -> BigInt, tx_hash -> Text, curve -> Text, pair_x -> Text, pair_y -> Text,
        reserve_x -> BigInt, reserve_y -> BigInt, timestamp -> BigInt,
        x_in -> BigInt, x_out -> BigInt, y_in -> BigInt, y_out -> BigInt,
    }
}

#[derive(Deserialize)]
struct Swap {
    curve: String,
    pair_x: String,
    pair_y: String,
    reserve_x: String,
    reserve_y: String,
    timestamp: String,
    x_in: String,
    x_out: String,
    y_in: String,
    y_out: String,
}

struct Store;

impl EventStore<SupraEvent<Swap>> for Store {
    fn store_events(
        &self,
        db: &mut PgConnection,
        events: &[SupraEvent<Swap>],
    ) -> anyhow::Result<()> {
        let mut rows = Vec::new();
        for event in events {
            let swap = event.data();
            rows.push((
                swaps::block_height.eq(i64::try_from(event.block_height)?),
                swaps::tx_hash.eq(event.transaction_hash.as_deref().unwrap_or_default()),
                swaps::curve.eq(&swap.curve),
                swaps::pair_x.eq(&swap.pair_x),
                swaps::pair_y.eq(&swap.pair_y),
                swaps::reserve_x.eq(swap.reserve_x.parse::<i64>()?),
                swaps::reserve_y.eq(swap.reserve_y.parse::<i64>()?),
                swaps::timestamp.eq(swap.timestamp.parse::<i64>()?),
                swaps::x_in.eq(swap.x_in.parse::<i64>()?),
                swaps::x_out.eq(swap.x_out.parse::<i64>()?),
                swaps::y_in.eq(swap.y_in.parse::<i64>()?),
                swaps::y_out.eq(swap.y_out.parse::<i64>()?),
            ));
        }
        diesel::insert_into(swaps::table).values(rows).on_conflict_do_nothing().execute(db)?;
        Ok(())
    }
}

pub async fn run(node: &str, database: &str) -> anyhow::Result<()> {
    PgConnection::establish(database)?.batch_execute(TABLE)?;
    let pool = supra_indexer_sdk::create_pool(database, 5)?;
    let mut indexer = SupraIndexer::new(pool, IndexerConfig::new(node, "0xde").start_block(0))?;
    indexer.register_event::<Swap, _>("liquidity_pool::SwapEvent", Store);
    Ok(indexer.run().await?)
}
