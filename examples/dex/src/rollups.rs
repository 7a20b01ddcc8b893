use crate::events::*;
use supra_indexer::prelude::*;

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
    #[rollup(sum = volume())]
    pub volume: U256,
}

#[derive(Rollup)]
#[rollup(from = SwapEvent, filter = tx_sender, index(coin, volume))]
pub struct TraderVolume {
    #[rollup(key = tx_sender)]
    pub trader: Address,
    #[rollup(key = pair_x)]
    pub coin: String,
    #[rollup(sum = volume())]
    pub volume: U256,
}

impl SwapEventRow {
    /// What one X is worth in Y, by the pool's reserves after this swap.
    fn price(&self) -> f64 {
        self.reserve_y as f64 / self.reserve_x.max(1) as f64
    }

    /// How much X was bought and sold.
    pub(crate) fn volume(&self) -> u128 {
        u128::from(self.x_in) + u128::from(self.x_out)
    }
}
