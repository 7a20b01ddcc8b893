//! Calls, instructions and objects, and reducers that note the order in which they come.

use supra_indexer::Tables;
use supra_indexer::prelude::*;

/// What a reducer has been given of one block, in order.
#[derive(Entity)]
pub struct Trace {
    #[entity(key)]
    pub block: i64,
    pub steps: String,
}

fn note(tables: &mut Tables<'_>, block: i64, step: &str) -> Result<(), StoreError> {
    let steps = &mut tables.entry::<Trace>(block)?.steps;
    *steps = format!("{steps} {step}").trim_start().to_owned();
    Ok(())
}

#[derive(SupraCall)]
#[supra(function = "0xde::router::swap")]
pub struct SwapCall {
    pub amount_in: u64,
    pub min_out: u64,
}

/// It takes the calls with one type argument alone, and ends before their arguments do.
#[derive(SupraCall)]
#[supra(function = "0xde::router::swap<0x1::supra_coin::SupraCoin, _, _>")]
pub struct SupraSale {
    pub amount_in: u64,
}

#[derive(SupraEvent)]
#[supra(event = "0xde::router::Hop", block_details, tx_function)]
pub struct Hop {
    pub n: u64,
}

#[derive(SupraEvent)]
#[supra(event = "0xde::router::Hop", tx_sender)]
pub struct SignedHop {
    pub n: u64,
}

#[derive(SupraEvent)]
#[supra(event = "0xde::router::Hop", block_time)]
pub struct TimedHop {
    pub n: u64,
}

#[derive(SupraEvent)]
#[supra(event = "0xde::router::Quote", block_time)]
pub struct TimedQuote {
    pub n: u64,
}

#[derive(SupraEvent)]
#[supra(event = "0xde::router::Hop", block_time, tx_sender, tx_function)]
pub struct TracedHop {
    pub n: u64,
}

pub fn supra_trace() -> Reducer {
    Reducer::new("trace")
        .writes::<Trace>()
        .on::<Hop>(|hop, tables| note(tables, hop.block_height, &format!("hop{}", hop.n)))
        .on::<SwapCall>(|call, tables| {
            note(tables, call.block_height, &format!("swap{}", call.amount_in))
        })
}

#[derive(SupraCall)]
#[supra(function = "0x1::supra_account::transfer")]
pub struct TransferCall {
    pub recipient: Address,
    pub amount: u64,
}

#[derive(SupraCall)]
#[supra(function = "fomc::fomc_interest_rate_dexlyn::record_interest_rate_movement_dexlyn")]
pub struct RateMovement {
    pub basis_points: u64,
    pub is_increase: bool,
    pub signature: Vec<u8>,
}

#[derive(SolanaInstruction)]
#[solana(program = "TestMarket111111111111111111111111111111111")]
pub struct PlaceOrder {
    pub amount: u64,
    #[solana(trailing)]
    pub limit: Option<u16>,
    #[solana(account)]
    pub trader: Pubkey,
    #[solana(account)]
    pub referrer: Option<Pubkey>,
    #[solana(account = 3, trailing)]
    pub vault: Option<Pubkey>,
    #[solana(account)]
    pub others: Vec<Pubkey>,
}

#[derive(SolanaInstruction)]
#[solana(program = "TestMarket111111111111111111111111111111111", discriminator = [9])]
pub struct Settle {
    pub amount: u8,
}

/// Every instruction of the program that runs on a real validator.
#[derive(SolanaInstruction)]
#[solana(program = "TestMarket111111111111111111111111111111111", discriminator = [])]
pub struct AnyOrder {
    pub kind: u8,
    #[solana(account)]
    pub accounts: Vec<Pubkey>,
}

/// The instruction of this name in SPL Token, which has no IDL.
#[derive(SolanaInstruction)]
#[solana(program = "TokenkegQfeZyiNwAJbNbGKPFXCWuBvf9Ss623VQ5DA", discriminator = [12])]
pub struct TransferChecked {
    pub amount: u64,
    pub decimals: u8,
    #[solana(account)]
    pub source: Pubkey,
    #[solana(account)]
    pub mint: Pubkey,
    #[solana(account)]
    pub destination: Pubkey,
}

pub fn solana_trace() -> Reducer {
    Reducer::new("trace")
        .writes::<Trace>()
        .skip_errors()
        .on::<crate::solana::Trade>(|trade, tables| {
            note(tables, trade.block_height, &format!("trade{}", trade.sequence))
        })
        .on::<PlaceOrder>(|order, tables| {
            note(tables, order.block_height, &format!("order{}", order.amount))
        })
        .on::<Settle>(|settle, tables| {
            note(tables, settle.block_height, &format!("settle{}", settle.amount))
        })
}

#[derive(SuiObject)]
#[sui(object = "0xde::vault::Vault")]
pub struct Vault {
    pub id: Address,
    pub amount: u64,
}

/// It is no object, but the value of dynamic fields.
#[derive(SuiObject)]
#[sui(object = "0x2::balance::Balance<_>")]
pub struct StoredBalance {
    pub value: u64,
}

#[derive(SuiObject)]
#[sui(object = "0x2::coin::Coin<_>")]
pub struct CoinObject {
    pub id: Address,
    pub balance: u64,
}

#[derive(Rollup)]
#[rollup(from = Vault, latest)]
pub struct LatestVault {
    #[rollup(key)]
    pub object_id: Address,
    pub amount: u64,
    pub is_gone: bool,
}

pub fn sui_trace() -> Reducer {
    Reducer::new("trace")
        .writes::<Trace>()
        .on::<crate::sui::Fill>(|fill, tables| {
            note(tables, fill.block_height, &format!("fill{}", fill.timestamp))
        })
        .on::<Vault>(|vault, tables| {
            note(tables, vault.block_height, &format!("vault{}", vault.amount))
        })
}
