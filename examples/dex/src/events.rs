//! What is collected: the exchange's events and calls, and the framework's movements of coins.
//! `supra-indexer add` writes such structs from an ABI.
//!
//! Each event of a pool carries its reserves as it left them. `block_details` gives those events a
//! time and a sender, and puts the three types in one order.

use crate::state::Pool;
use supra_indexer::prelude::*;

/// A trade. Its second version is made up, to show a contract's upgrade, and is waited for.
#[derive(SupraEvent)]
#[supra(event = "dex::liquidity_pool::SwapEvent", block_details)]
#[supra(also = "dex::liquidity_pool::SwapEventV2")]
#[supra(references(Pool, pair_x, pair_y, curve))]
#[supra(index(block_time), index(tx_sender), index(pair_x, pair_y, curve))]
pub struct SwapEvent {
    pub pair_x: String,
    pub pair_y: String,
    pub curve: String,
    pub x_in: u64,
    pub x_out: u64,
    pub y_in: u64,
    pub y_out: u64,
    pub timestamp: u64,
    pub reserve_x: u64,
    pub reserve_y: u64,
    /// Only the second version has it.
    pub fee: Option<u64>,
}

/// An attempt at a trade. A swap that fails emits no event, so only its call shows it.
#[derive(SupraCall)]
#[supra(function = "dex::router::swap", index(tx_sender))]
pub struct SwapCall {
    pub amount_in: u64,
    pub min_amount_out: u64,
}

/// A deposit into a pool.
#[derive(SupraEvent)]
#[supra(event = "dex::liquidity_pool::LiquidityAddedEvent", block_details)]
pub struct LiquidityAddedEvent {
    pub pair_x: String,
    pub pair_y: String,
    pub curve: String,
    pub added_x_val: u64,
    pub added_y_val: u64,
    pub lp_tokens_received: u64,
    pub timestamp: u64,
    pub reserve_x: u64,
    pub reserve_y: u64,
}

/// A withdrawal from a pool.
#[derive(SupraEvent)]
#[supra(event = "dex::liquidity_pool::LiquidityRemovedEvent", block_details)]
pub struct LiquidityRemovedEvent {
    pub pair_x: String,
    pub pair_y: String,
    pub curve: String,
    pub returned_x_val: u64,
    pub returned_y_val: u64,
    pub lp_tokens_burned: u64,
    pub timestamp: u64,
    pub reserve_x: u64,
    pub reserve_y: u64,
}

/// Coins that have gone into an account.
#[derive(SupraEvent)]
#[supra(event = "0x1::coin::CoinDeposit")]
pub struct CoinDeposit {
    pub coin_type: String,
    #[supra(index)]
    pub account: Address,
    pub amount: u64,
}

/// Coins that have left an account.
#[derive(SupraEvent)]
#[supra(event = "0x1::coin::CoinWithdraw")]
pub struct CoinWithdraw {
    pub coin_type: String,
    #[supra(index)]
    pub account: Address,
    pub amount: u64,
}
