//! Between them, these have each attribute and each kind of column.

use supra_indexer::prelude::*;

#[derive(SupraEvent)]
#[supra(event = "0x1::coin::CoinDeposit", block_details)]
pub struct Deposit {
    coin_type: String,
    #[supra(index)]
    account: Address,
    amount: u64,
}

#[derive(SuiEvent)]
#[sui(event = "0xde::order_info::OrderFilled")]
pub struct Fill {
    pool_id: Address,
    order_id: u128,
    price: u64,
    quantity: u64,
    taker_is_bid: bool,
    asset: String,
    timestamp: u64,
}

#[derive(SolanaEvent)]
#[solana(program = "TestMarket111111111111111111111111111111111", event = "TradeEvent")]
#[solana(via = "log", discriminator = [189, 219, 127, 211, 78, 230, 97, 238])]
pub struct Trade {
    mint: Pubkey,
    trader: Pubkey,
    sequence: u64,
    sol_amount: u64,
    token_amount: u64,
    is_buy: bool,
    timestamp: i64,
    #[solana(trailing)]
    symbol: Option<String>,
    #[solana(trailing_option)]
    fee: Option<f64>,
    #[solana(trailing)]
    change: Option<i128>,
}

#[derive(SupraEvent)]
#[supra(event = "own::types::Sample<_, u8>", table = "samples", index(flag, tiny))]
pub struct Sample {
    flag: bool,
    tiny: u8,
    small: u16,
    medium: u32,
    larger: u128,
    largest: U256,
    #[supra(index, column = "label", rename = "name")]
    text: String,
    bytes: Vec<u8>,
    digest: [u8; 2],
    maybe: Option<u64>,
    legs: Vec<Leg>,
    #[supra(stored_as = Json)]
    side: Side,
    anything: Json,
}

#[derive(MoveStruct)]
pub struct Leg {
    to: Address,
    #[supra(rename = "amountIn")]
    amount: Option<u128>,
    side: Side,
}

#[derive(MoveStruct)]
pub enum Side {
    Buy { limit: u64 },
    Sell,
}
