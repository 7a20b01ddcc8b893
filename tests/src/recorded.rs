//! Structs for events that were recorded on real networks.

use supra_indexer::prelude::*;

#[derive(SupraEvent)]
#[supra(event = "dex::liquidity_pool::SwapEvent")]
pub struct DexSwap {
    pub pair_x: String,
    pub reserve_x: u128,
    pub x_out: u64,
    pub y_in: u64,
}

#[derive(SupraEvent)]
#[supra(event = "liquidity_pool::OracleUpdatedEvent")]
pub struct Oracle {
    pub last_price_x_cumulative: u128,
}

#[derive(SupraEvent)]
#[supra(event = "0x1::account::CoinRegisterEvent")]
pub struct CoinRegister {
    pub type_info: TypeInfo,
}

#[derive(MoveStruct)]
pub struct TypeInfo {
    pub account_address: Address,
    pub module_name: Vec<u8>,
    pub struct_name: Vec<u8>,
}

#[derive(SupraEvent)]
#[supra(event = "0x1::fungible_asset::Deposit")]
pub struct AssetDeposit {
    pub store: Address,
    pub amount: u64,
}

#[derive(SupraEvent)]
#[supra(event = "lbp::lbp::SwapEvent<bridge::asset::USDC, thala::thl_coin::THL>")]
pub struct GenericSwap {
    pub is_buy: bool,
    pub weight_1: FixedPoint,
}

#[derive(MoveStruct)]
pub struct FixedPoint {
    pub v: u128,
}

#[derive(SupraEvent)]
#[supra(event = "stable::pool::SwapEvent")]
pub struct StableSwap {
    pub metadata: Vec<Address>,
    pub pool_balances: Vec<u64>,
    pub pool_obj: Address,
}
