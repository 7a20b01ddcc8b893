//! Indexes an exchange, and keeps its pools, their coins and candles, each trader's volume and all balances.

pub mod balances;
pub mod calls;
pub mod candles;
pub mod events;
pub mod pools;
pub mod traders;

#[cfg(test)]
mod tests;

use supra_indexer::prelude::*;

/// The reducers and the rollup name their events, which are thereby indexed.
pub fn indexer(config: IndexerConfig) -> Indexer {
    Indexer::new(config)
        .migrations(migrations!())
        .project(pools::reducer())
        .project(traders::reducer())
        .project(balances::reducer())
        .rollup::<candles::Candle>()
        .index::<calls::SwapCall>()
        .lookup::<CoinInfo, events::SwapEvent>(|swap| vec![swap.pair_x, swap.pair_y])
}
