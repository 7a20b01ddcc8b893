//! Made-up events.

use supra_indexer::prelude::*;

#[derive(SupraEvent)]
#[supra(event = "0x1::coin::CoinDeposit")]
pub struct Deposit {
    #[supra(index)]
    pub coin_type: String,
    #[supra(index)]
    pub account: Address,
    pub amount: u64,
}

/// It names only some of the on-chain fields.
#[derive(SupraEvent)]
#[supra(event = "0xde::liquidity_pool::SwapEvent")]
pub struct Swap {
    pub timestamp: u64,
    pub x_in: u64,
}

pub type Amount = u128;

#[derive(SupraEvent)]
#[supra(event = "0xa::types::Everything")]
pub struct Everything {
    pub flag: bool,
    pub tiny: u8,
    pub small: u16,
    pub medium: u32,
    pub signed: i64,
    pub large: u64,
    pub larger: Amount,
    pub largest: U256,
    pub owner: Address,
    pub object: Address,
    pub text: String,
    pub bytes: Vec<u8>,
    pub digest: [u8; 2],
    pub maybe: Option<u64>,
    pub maybe_byte: Option<u8>,
    pub amounts: Vec<u64>,
    pub legs: Vec<Leg>,
    pub side: Side,
    pub map: SimpleMap<String, Vec<u8>>,
    pub anything: Json,
}

#[derive(Clone, Debug, PartialEq, MoveStruct)]
pub struct Leg {
    pub to: Address,
    #[supra(rename = "amountIn")]
    pub amount: Option<u128>,
    pub memo: String,
}

#[derive(Clone, Debug, PartialEq, MoveStruct)]
pub enum Side {
    Buy { limit: u64 },
    Sell,
}

#[derive(Clone, Debug, PartialEq, MoveStruct)]
pub struct SimpleMap<K, V> {
    pub data: Vec<Element<K, V>>,
}

#[derive(Clone, Debug, PartialEq, MoveStruct)]
pub struct Element<K, V> {
    pub key: K,
    pub value: V,
}

/// Every name in it means something to SQL, Rust or Diesel.
#[derive(SupraEvent)]
#[supra(event = "0xa::types::Order", index(from, order), index(r#type, user))]
pub struct Order {
    pub from: Address,
    pub order: u64,
    pub r#type: String,
    pub user: bool,
    pub table: u8,
    #[supra(column = "own_height")]
    pub block_height: u64,
}

/// It has the event of [`Deposit`] too, with its place among all events.
#[derive(SupraEvent)]
#[supra(event = "0x1::coin::CoinDeposit", block_details, index(block_time))]
pub struct TimedDeposit {
    pub amount: u64,
}

#[derive(SupraEvent)]
#[supra(event = "vault::fees::Paid<_, 0x1::supra_coin::SupraCoin>")]
pub struct AnyFee {
    pub amount: u64,
}

#[derive(SupraEvent)]
#[supra(event = "vault::fees::Paid<vault::coins::Usd, 0x1::supra_coin::SupraCoin>", block_details)]
pub struct UsdFee {
    pub amount: u64,
}
