use crate::events::*;
use supra_indexer::prelude::*;

/// Its reserves are those of its last event of any type.
#[derive(Entity)]
pub struct Pool {
    #[entity(key)]
    pub pair_x: String,
    #[entity(key)]
    pub pair_y: String,
    #[entity(key)]
    pub curve: String,
    pub reserve_x: u64,
    pub reserve_y: u64,
    pub swaps: u64,
}

pub fn reducer() -> Reducer {
    Reducer::new("pools")
        .writes::<Pool>()
        .on::<SwapEvent>(|event, tables| {
            let pool = tables.entry::<Pool>((event.pair_x, event.pair_y, event.curve))?;
            (pool.reserve_x, pool.reserve_y) = (event.reserve_x, event.reserve_y);
            pool.swaps += 1;
            Ok(())
        })
        .on::<LiquidityAddedEvent>(|event, tables| {
            let pool = tables.entry::<Pool>((event.pair_x, event.pair_y, event.curve))?;
            (pool.reserve_x, pool.reserve_y) = (event.reserve_x, event.reserve_y);
            Ok(())
        })
        .on::<LiquidityRemovedEvent>(|event, tables| {
            let pool = tables.entry::<Pool>((event.pair_x, event.pair_y, event.curve))?;
            (pool.reserve_x, pool.reserve_y) = (event.reserve_x, event.reserve_y);
            Ok(())
        })
}
