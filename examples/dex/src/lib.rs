//! Indexes an exchange, and keeps its pools, hourly candles and each trader's volume.

pub mod candles;
pub mod events;
pub mod pools;
pub mod traders;

#[cfg(test)]
mod tests;

use supra_indexer::prelude::*;

/// Keeps each statement well within the number of values that either database can bind.
const ROWS_PER_STATEMENT: usize = 1_000;

/// The projections name their events, which are thereby indexed.
pub fn indexer(config: IndexerConfig) -> Indexer {
    Indexer::new(config)
        .migrations(migrations!())
        .project(pools::Pools::default())
        .project(candles::Candles::default())
        .project(traders::Traders::default())
}
