//! Solana events, made-up and real.

use supra_indexer::prelude::*;

use crate::journal::{clear, write};

/// It ends before the event does.
#[derive(SolanaEvent)]
#[solana(program = "TestMarket111111111111111111111111111111111", event = "TradeEvent")]
pub struct Trade {
    pub mint: Pubkey,
    pub trader: Pubkey,
    pub sequence: u64,
}

/// Appends each trade's slot and sequence to the journal. It waits at an error.
#[derive(Clone)]
pub struct Sequences;

impl Projection for Sequences {
    const NAME: &str = "sequences";
    type Inputs = Trade;

    fn reset(&self, db: &mut DbConnection<'_>) -> Result<(), StoreError> {
        clear(db, Self::NAME)
    }
}

impl Handler<Trade> for Sequences {
    fn handle(&mut self, db: &mut DbConnection<'_>, row: TradeRow) -> Result<(), StoreError> {
        write(db, Self::NAME, &row.block_height().to_string(), row.sequence)
    }
}

#[derive(SolanaEvent)]
#[solana(program = "TestMarket111111111111111111111111111111111", discriminator = [7, 0xff], via = "cpi")]
pub struct Funding {
    pub rate: i128,
    pub price: f64,
    pub bins: [i16; 2],
    #[solana(trailing)]
    pub memo: Option<String>,
    #[solana(trailing_option)]
    pub tip: Option<u8>,
}

#[derive(SolanaEvent)]
#[solana(program = "6EF8rrecthR5Dkzon8Nwu78hRvfCKubJ14M5uBEwF6P", event = "TradeEvent")]
pub struct PumpTrade {
    pub mint: Pubkey,
    pub sol_amount: u64,
    pub token_amount: u64,
    pub is_buy: bool,
    pub user: Pubkey,
    pub timestamp: i64,
    pub virtual_sol_reserves: u64,
    pub virtual_token_reserves: u64,
    pub real_sol_reserves: u64,
    pub real_token_reserves: u64,
    #[solana(trailing)]
    pub fee_recipient: Option<Pubkey>,
}

#[derive(SolanaEvent)]
#[solana(program = "6EF8rrecthR5Dkzon8Nwu78hRvfCKubJ14M5uBEwF6P", event = "CreateEvent")]
pub struct PumpCreate {
    pub name: String,
    pub symbol: String,
}

#[derive(SolanaEvent)]
#[solana(program = "JUP6LkbZbjS1jKKwapdHNy74zcZ3tLUZoi5QNyVTaV4", event = "SwapEvent")]
pub struct JupiterSwap {
    pub amm: Pubkey,
    pub input_mint: Pubkey,
    pub input_amount: u64,
    pub output_mint: Pubkey,
    pub output_amount: u64,
}

#[derive(SolanaEvent)]
#[solana(program = "JUP6LkbZbjS1jKKwapdHNy74zcZ3tLUZoi5QNyVTaV4", event = "FeeEvent")]
pub struct JupiterFee {
    pub account: Pubkey,
    pub mint: Pubkey,
    pub amount: u64,
}

#[derive(SolanaEvent)]
#[solana(program = "CAMMCzo5YL8w4VFF8KVHrK22GGUsp5VTaW7grrKgrWqK", event = "SwapEvent")]
pub struct RaydiumSwap {
    pub pool_state: Pubkey,
    pub sender: Pubkey,
    pub token_account_0: Pubkey,
    pub token_account_1: Pubkey,
    pub amount_0: u64,
    pub transfer_fee_0: u64,
    pub amount_1: u64,
    pub transfer_fee_1: u64,
    pub zero_for_one: bool,
    pub sqrt_price_x64: u128,
    pub liquidity: u128,
    pub tick: i32,
}
