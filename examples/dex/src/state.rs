use crate::events::*;
use supra_indexer::prelude::*;

#[derive(Entity)]
pub struct Pool {
    #[entity(key, references = CoinInfo)]
    pub pair_x: String,
    #[entity(key, references = CoinInfo)]
    pub pair_y: String,
    #[entity(key)]
    pub curve: String,
    pub reserve_x: u64,
    pub reserve_y: u64,
    pub swaps: u64,
}

pub fn pools() -> Reducer {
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

#[derive(Entity)]
pub struct Balance {
    #[entity(key)]
    pub account: Address,
    #[entity(key)]
    pub coin_type: String,
    #[entity(index)]
    pub amount: i128,
}

pub fn balances() -> Reducer {
    Reducer::new("balances")
        .by_block()
        .writes::<Balance>()
        .on::<CoinDeposit>(|event, tables| {
            let key = (event.account, event.coin_type);
            tables.entry::<Balance>(key)?.amount += i128::from(event.amount);
            Ok(())
        })
        .on::<CoinWithdraw>(|event, tables| {
            let key = (event.account, event.coin_type);
            tables.entry::<Balance>(key)?.amount -= i128::from(event.amount);
            Ok(())
        })
}
