//! Pools and hourly candles as hand-written projections, which reducers and rollups are measured against.

mod candles;
mod pools;

use supra_indexer::prelude::*;

/// Keeps each statement well within the number of values that either database can bind.
const ROWS_PER_STATEMENT: usize = 1_000;

/// They go beside the tables of the `dex` example.
pub const CREATE_TABLES: &str = "
    CREATE TABLE pools (
        pair_x text NOT NULL, pair_y text NOT NULL, curve text NOT NULL,
        reserve_x numeric(20,0) NOT NULL, reserve_y numeric(20,0) NOT NULL, swaps bigint NOT NULL,
        PRIMARY KEY (pair_x, pair_y, curve)
    );
    CREATE TABLE candles (
        hour timestamptz NOT NULL, pair_x text NOT NULL, pair_y text NOT NULL, curve text NOT NULL,
        open float8 NOT NULL, high float8 NOT NULL, low float8 NOT NULL, close float8 NOT NULL,
        volume_x numeric(78,0) NOT NULL,
        PRIMARY KEY (hour, pair_x, pair_y, curve)
    )";

pub fn indexer(config: IndexerConfig) -> Indexer {
    Indexer::new(config).project(pools::Pools::default()).project(candles::Candles::default())
}
