//! This project's indexer, with default flags.

use supra_indexer::prelude::*;

#[derive(SupraEvent)]
#[supra(event = "0xde::liquidity_pool::SwapEvent", table = "swaps")]
struct Swap {
    curve: String,
    pair_x: String,
    pair_y: String,
    reserve_x: u64,
    reserve_y: u64,
    timestamp: u64,
    x_in: u64,
    x_out: u64,
    y_in: u64,
    y_out: u64,
}

pub fn indexer(config: IndexerConfig) -> Indexer {
    Indexer::new(config).migrations(migrations!()).index::<Swap>()
}
