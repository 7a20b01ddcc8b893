use crate::events::*;
use supra_indexer::prelude::*;

/// What one X was worth in Y, by the pool's reserves after each swap.
#[derive(Rollup)]
#[rollup(from = SwapEvent, every = ["1m", "1h", "1d"])]
pub struct Candle {
    #[rollup(key)]
    pub pair_x: String,
    #[rollup(key)]
    pub pair_y: String,
    #[rollup(key)]
    pub curve: String,
    #[rollup(first = price())]
    pub open: f64,
    #[rollup(max = price())]
    pub high: f64,
    #[rollup(min = price())]
    pub low: f64,
    #[rollup(last = price())]
    pub close: f64,
    #[rollup(sum = x_in)]
    pub x_sold: U256,
}

impl SwapEventRow {
    fn price(&self) -> f64 {
        self.reserve_y as f64 / self.reserve_x.max(1) as f64
    }
}
