//! Sui events, made-up and real, and a hook that writes down each checkpoint.

use diesel::prelude::*;
use supra_indexer::prelude::*;
use supra_indexer::sui::{Checkpoint, CheckpointHandler};

use crate::events::{Leg, Side};
use crate::journal::journal;

#[derive(SuiEvent)]
#[sui(event = "0xde::order_info::OrderFilled")]
pub struct Fill {
    pub pool_id: Address,
    pub order_id: u128,
    pub price: u64,
    pub quantity: u64,
    pub taker_is_bid: bool,
    pub asset: String,
    pub timestamp: u64,
}

#[derive(SuiEvent)]
#[sui(event = "0xde::order_info::Routed<_>")]
pub struct Routed {
    pub side: Side,
    pub legs: Vec<Leg>,
    pub limit: Option<U256>,
}

#[derive(SuiEvent)]
#[sui(event = "deepbook::order_info::OrderFilled")]
pub struct OrderFilled {
    pub pool_id: Address,
    pub maker_order_id: u128,
    pub taker_order_id: u128,
    pub maker_client_order_id: u64,
    pub taker_client_order_id: u64,
    pub price: u64,
    pub taker_is_bid: bool,
    pub taker_fee: u64,
    pub taker_fee_is_deep: bool,
    pub maker_fee: u64,
    pub maker_fee_is_deep: bool,
    pub base_quantity: u64,
    pub quote_quantity: u64,
    pub maker_balance_manager_id: Address,
    pub taker_balance_manager_id: Address,
    pub timestamp: u64,
}

#[derive(SuiEvent)]
#[sui(event = "deepbook::vault::FlashLoanBorrowed")]
pub struct FlashLoan {
    pub pool_id: Address,
    pub borrow_quantity: u64,
    pub type_name: String,
}

#[derive(SuiEvent)]
#[sui(event = "upgrade::pool::DeepBurned<_, _>")]
pub struct DeepBurned {
    pub pool_id: Address,
    pub deep_burned: u64,
}

/// Its entry has a line for the checkpoint, and then one for each transaction and event.
pub struct Scribe;

impl CheckpointHandler for Scribe {
    const NAME: &str = "scribe";

    fn handle(&self, db: &mut DbConnection<'_>, checkpoint: &Checkpoint) -> Result<(), StoreError> {
        let mut lines =
            vec![format!("{} {}", checkpoint.digest, checkpoint.time.unix_micros() / 1_000)];
        for transaction in &checkpoint.transactions {
            lines.push(format!("{} {:?}", transaction.digest, transaction.succeeded()));
            for event in &transaction.events {
                assert_eq!(transaction.sender(), Some(event.sender));
                lines.push(format!("{} {} {}", event.sender, event.module, event.bcs.len()));
            }
        }
        let row = (
            journal::projection.eq(Self::NAME),
            journal::position.eq(checkpoint.sequence_number.cast_signed()),
            journal::entry.eq(lines.join("\n")),
        );
        with_connection!(db, |db| diesel::insert_into(journal::table).values(row).execute(db))?;
        Ok(())
    }
}
