//! Made-up entities and rollups, and the event that drives them.

use supra_indexer::prelude::*;

use crate::events::{Leg, Side};
use crate::solana::{Trade, TradeRow};
use crate::sui::Fill;

/// What it does is up to each test's handler.
#[derive(SupraEvent)]
#[supra(event = "0xa::script::Step", block_time)]
pub struct Step {
    pub action: u8,
    pub owner: Address,
    pub name: String,
    pub amount: i128,
    pub fee: Option<u32>,
}

impl StepRow {
    /// It is NaN or infinite if the action is 0.
    pub fn price(&self) -> f64 {
        self.amount as f64 / f64::from(self.action)
    }

    fn has_price(&self) -> bool {
        self.action != 0
    }

    fn time_of_fee(&self) -> Option<Timestamp> {
        Timestamp::from_unix_seconds(self.fee?)
    }
}

#[derive(Clone, Debug, PartialEq, Entity)]
pub struct Holding {
    #[entity(key, references = Owner)]
    pub owner: Address,
    #[entity(index)]
    pub amount: i128,
    #[entity(key, column = "label")]
    pub name: String,
    pub actions: Vec<u16>,
    pub ratio: Option<f64>,
}

#[derive(Clone, Debug, PartialEq, Entity)]
pub struct Owner {
    #[entity(key)]
    pub address: Address,
    pub total: U256,
    pub last_seen: Timestamp,
}

/// It has every kind of column, and every kind that a key can have. `Side` has no default.
#[derive(Clone, Debug, PartialEq, Entity)]
#[entity(table = "samples", index(text, signed))]
pub struct Sample {
    #[entity(key)]
    pub signed: i128,
    #[entity(key)]
    pub wide: U256,
    #[entity(key)]
    pub flag: bool,
    #[entity(key)]
    pub bytes: Vec<u8>,
    #[entity(key)]
    pub time: Timestamp,
    #[entity(key)]
    pub tiny: i8,
    pub medium: Option<u16>,
    pub large: i64,
    pub maybe_signed: Option<i128>,
    pub float: f32,
    #[entity(index)]
    pub text: String,
    pub legs: Vec<Leg>,
    pub side: Side,
    pub anything: Option<Json>,
}

#[derive(Rollup)]
#[rollup(from = Step, every = ["7s", "1m", "1w"], filter = has_price())]
pub struct Bar {
    #[rollup(key)]
    pub name: String,
    #[rollup(first = price())]
    pub open: f64,
    #[rollup(max = price())]
    pub high: f64,
    #[rollup(min = fee)]
    pub least_fee: Option<u64>,
    #[rollup(last = owner)]
    pub last_owner: Address,
    #[rollup(sum = price())]
    pub prices: f64,
    #[rollup(sum = fee)]
    pub fees: U256,
    #[rollup(count)]
    pub steps: u32,
}

/// It has no filter and narrow sums, so an event can make it fail in each way.
#[derive(Rollup)]
#[rollup(from = Step, every = "1d", at = time_of_fee())]
pub struct FeeDay {
    #[rollup(max = price())]
    pub high: f64,
    #[rollup(sum = action)]
    pub actions: u8,
}

#[derive(Debug, PartialEq, Rollup)]
#[rollup(from = Step)]
pub struct Leader {
    #[rollup(key = owner)]
    pub trader: Address,
    #[rollup(sum, index)]
    pub amount: i128,
}

#[derive(Rollup)]
#[rollup(from = Fill, every = "1d")]
pub struct FillDay {
    #[rollup(key = tx_sender)]
    pub sender: Address,
    #[rollup(sum)]
    pub timestamp: u128,
}

#[derive(Rollup)]
#[rollup(from = Trade, every = "1d", filter = has_time())]
pub struct TradeDay {
    #[rollup(key)]
    pub mint: Pubkey,
    #[rollup(sum)]
    pub sequence: u128,
}

impl TradeRow {
    fn has_time(&self) -> bool {
        self.block_time.is_some()
    }
}
