//! Scripted blocks on a simulated node, indexed into throwaway databases.

use dex::rollups::{Candle, TraderVolume};
use dex::state::{Balance, Pool};
use serde_json::{Value, json};
use supra_indexer::prelude::*;
use supra_indexer_testkit::TestDatabase;
use supra_indexer_testkit::supra::{Chain, Transaction};

const SWAP: &str = "0xde::liquidity_pool::SwapEvent";
const ADDED: &str = "0xde::liquidity_pool::LiquidityAddedEvent";

fn indexer(config: IndexerConfig) -> Indexer {
    dex::indexer(config.contract_address("dex=0xde"))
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
        let pool = &database.entities::<Pool>()[0];
        assert_eq!((pool.reserve_x, pool.swaps), (30, 2));
    }
}

#[test]
fn a_volume_grows_past_64_bits_from_run_to_run() {
    let (chain, database) = (Chain::new(), TestDatabase::sqlite());
    for _ in 0..2 {
        chain.push_block([Transaction::new("0xa11ce").emit(SWAP, swap(u64::MAX, 1))]);
        database.index(&chain, indexer).unwrap();
    }
    let of_x = &database.entities::<TraderVolume>()[0];
    assert_eq!(of_x.volume, U256::from(2 * u128::from(u64::MAX)));
}

#[test]
fn a_balance_is_the_deposits_less_the_withdrawals() {
    let (chain, database) = (Chain::new(), TestDatabase::sqlite());
    let coins = |amount| json!({ "coin_type": "X", "account": "0xa", "amount": amount });
    chain.push_block([Transaction::new("0xa")
        .emit("0x1::coin::CoinDeposit", coins("7"))
        .emit("0x1::coin::CoinWithdraw", coins("2"))]);
    database.index(&chain, indexer).unwrap();
    assert_eq!(database.entities::<Balance>()[0].amount, 5);
}

#[test]
fn a_swap_is_in_a_candle_of_each_period() {
    let (chain, database) = (Chain::new(), TestDatabase::sqlite());
    for reserve_x in [2, 1, 4] {
        chain.push_block([Transaction::new("0xa11ce").emit(SWAP, swap(1, reserve_x))]);
    }
    database.index(&chain, indexer).unwrap();
    let rows = database.entity_rows::<Candle>();
    let periods: Vec<_> = rows.iter().map(|candle| candle.period).collect();
    assert_eq!(periods, [60, 3_600, 86_400]);
    for candle in rows {
        let prices = [candle.open, candle.high, candle.low, candle.close];
        assert_eq!(prices, [0.5, 1.0, 0.25, 0.25]);
    }
}
