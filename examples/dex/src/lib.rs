//! An exchange's whole backend. `README.md` says how to run it.

pub mod events;
pub mod rollups;
pub mod state;

use events::{SwapCall, SwapEvent};
use supra_indexer::{Webhook, json, prelude::*};

pub fn indexer(config: IndexerConfig) -> Indexer {
    let alert = Webhook::from_flags().on::<SwapEvent>(|swap| {
        let is_large = swap.volume() * 100 >= u128::from(swap.reserve_x);
        let text = format!("A swap of 1% of its pool or more: {}", swap.tx_hash);
        is_large.then(|| json!({ "content": text }))
    });
    Indexer::new(config)
        .migrations(migrations!())
        .project(state::pools())
        .project(state::balances())
        .rollup::<rollups::Candle>()
        .rollup::<rollups::TraderVolume>()
        .index::<SwapCall>()
        .lookup::<CoinInfo, SwapEvent>(|swap| vec![swap.pair_x, swap.pair_y])
        .webhook(alert)
}
