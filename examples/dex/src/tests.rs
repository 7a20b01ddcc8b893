//! Scripted blocks on a simulated node, indexed into throwaway databases.

use diesel::prelude::*;
use serde_json::{Value, json};
use supra_indexer::prelude::*;
use supra_indexer_testkit::TestDatabase;
use supra_indexer_testkit::supra::{Chain, Transaction};

use crate::pools::pools;
use crate::traders::trader_volumes;

const SWAP: &str = "0xde::liquidity_pool::SwapEvent";
const ADDED: &str = "0xde::liquidity_pool::LiquidityAddedEvent";

fn indexer(config: IndexerConfig) -> Indexer {
    crate::indexer(config.contract_address("dex=0xde"))
}

fn swap(x_in: u64, reserve_x: u64) -> Value {
    json!({
        "pair_x": "X", "pair_y": "Y", "curve": "Stable", "timestamp": "0",
        "x_in": x_in.to_string(), "x_out": "0", "y_in": "0", "y_out": "1",
        "reserve_x": reserve_x.to_string(), "reserve_y": "1",
    })
}

fn added(reserve_x: u64) -> Value {
    json!({
        "pair_x": "X", "pair_y": "Y", "curve": "Stable", "timestamp": "0",
        "added_x_val": "1", "added_y_val": "1", "lp_tokens_received": "1",
        "reserve_x": reserve_x.to_string(), "reserve_y": "1",
    })
}

#[test]
fn a_pool_has_the_reserves_of_its_last_event_of_any_type() {
    let chain = Chain::new();
    chain.push_block([Transaction::new("0xa11ce")
        .emit(SWAP, swap(1, 10))
        .emit(SWAP, swap(1, 20))
        .emit(ADDED, added(30))]);

    for database in [TestDatabase::sqlite(), TestDatabase::postgres()] {
        database.index(&chain, indexer).unwrap();
        let query = pools::table.select((pools::reserve_x, pools::swaps));
        let pool = database.with(|db| with_connection!(db, |db| query.first(db)));
        assert_eq!(pool, Ok((30_u64, 2_i64)));
    }
}

#[test]
fn a_volume_grows_past_64_bits_from_run_to_run() {
    let (chain, database) = (Chain::new(), TestDatabase::sqlite());
    for _ in 0..2 {
        chain.push_block([Transaction::new("0xa11ce").emit(SWAP, swap(u64::MAX, 1))]);
        database.index(&chain, indexer).unwrap();
    }
    let of_x = trader_volumes::table.filter(trader_volumes::coin.eq("X"));
    let query = of_x.select(trader_volumes::volume);
    let volume = database.with(|db| query.first(db.sqlite().unwrap()));
    assert_eq!(volume, Ok(2 * u128::from(u64::MAX)));
}
