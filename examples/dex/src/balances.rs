use crate::events::*;
use supra_indexer::prelude::*;

#[derive(Entity)]
pub struct Balance {
    #[entity(key)]
    pub account: Address,
    #[entity(key)]
    pub coin_type: String,
    #[entity(index)]
    pub amount: i128,
}

pub fn reducer() -> Reducer {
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
