//! A reducer in several versions, and an event in several versions on each chain.

use std::path::Path;

use supra_indexer::prelude::*;

use crate::events::Deposit;

/// At the deposit of this amount, a later ledger fails for as long as the file that `GATE` names exists.
pub const GATED_AMOUNT: u64 = 60;

#[derive(Entity)]
pub struct Total {
    #[entity(key)]
    pub bucket: u64,
    pub amount: i64,
}

#[derive(Entity)]
pub struct Stamp {
    #[entity(key)]
    pub bucket: u64,
    pub version: u32,
}

/// Sums the deposits, each times `version`.
pub fn ledger(version: u32) -> Reducer {
    let gate = std::env::var("GATE").ok().filter(|_| version > 1);
    let reducer = Reducer::new("ledger").version(version).writes::<Total>().writes::<Stamp>();
    reducer.on::<Deposit>(move |deposit, tables| {
        if deposit.amount == GATED_AMOUNT
            && gate.as_ref().is_some_and(|gate| Path::new(gate).exists())
        {
            return Err(StoreError::new("the gate is shut"));
        }
        let bucket = deposit.amount % 5;
        tables.entry::<Total>(bucket)?.amount += deposit.amount.cast_signed() * i64::from(version);
        tables.entry::<Stamp>(bucket)?.version = version;
        Ok(())
    })
}

#[derive(SupraEvent)]
#[supra(event = "0xa::shop::Sale", also = "0xa::shop::SaleV2", also = "0xb::mall::Sale")]
pub struct Sale {
    pub amount: u64,
    pub fee: Option<u64>,
}

#[derive(SupraEvent)]
#[supra(event = "0xa::shop::Sale", also = "0xa::shop::SaleV2", block_details)]
pub struct DetailedSale {
    pub amount: u64,
    pub fee: Option<u64>,
}

#[derive(SuiEvent)]
#[sui(event = "0xa::shop::Sale", also = "0xb::shop::SaleV2")]
pub struct SuiSale {
    pub amount: u64,
    #[sui(trailing)]
    pub fee: Option<u64>,
}

#[derive(SolanaEvent)]
#[solana(program = "TestMarket111111111111111111111111111111111", event = "Sale", also = "SaleV2")]
pub struct SolanaSale {
    pub amount: u64,
    #[solana(trailing)]
    pub fee: Option<u64>,
}
