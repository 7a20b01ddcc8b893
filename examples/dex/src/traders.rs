use crate::events::*;
use supra_indexer::prelude::*;

/// How much of a coin a trader has bought and sold. A trader is who sent the transaction.
#[derive(Entity)]
#[entity(index(coin, volume))]
pub struct TraderVolume {
    #[entity(key)]
    pub trader: Address,
    #[entity(key)]
    pub coin: String,
    pub volume: U256,
}

pub fn reducer() -> Reducer {
    Reducer::new("trader_volumes")
        .writes::<TraderVolume>()
        .on::<SwapEvent>(|swap, tables| {
            let Some(trader) = swap.tx_sender else {
                return Ok(());
            };
            let sides = [
                (swap.pair_x, swap.x_in, swap.x_out),
                (swap.pair_y, swap.y_in, swap.y_out),
            ];
            for (coin, sold, bought) in sides {
                let traded = U256::from(sold) + U256::from(bought);
                tables.entry::<TraderVolume>((trader, coin))?.volume += traded;
            }
            Ok(())
        })
}
