//! Between them, these have each derive and each attribute that the release added.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use supra_indexer::prelude::*;

#[derive(SupraEvent)]
#[supra(event = "own::market::Sale", also = "own::market::SaleV2")]
#[supra(block_time, tx_sender, tx_function, references(Rate, coin, seller))]
pub struct Sale {
    #[supra(index, references = Seller)]
    pub seller: Address,
    #[supra(references = CoinInfo)]
    pub coin: String,
    pub amount: u64,
    pub fee: Option<u64>,
}

#[derive(SupraCall)]
#[supra(function = "own::market::buy", index(tx_sender))]
pub struct Buy {
    pub amount: u64,
}

#[derive(SupraView)]
#[supra(view = "own::market::rate", refresh = "30d")]
pub struct Rate {
    #[supra(type_arg)]
    pub coin: String,
    #[supra(arg)]
    pub seller: Address,
    pub percent: u8,
}

#[derive(Entity)]
#[entity(table = "seller", index(last_sale, mean))]
pub struct Seller {
    #[entity(key, references = Label)]
    pub address: Address,
    #[entity(index)]
    pub profit: i128,
    pub last_sale: Timestamp,
    pub mean: f64,
    #[entity(column = "label", stored_as = Option<String>)]
    pub text: Option<String>,
}

#[derive(Entity)]
pub struct Label {
    #[entity(key)]
    pub seller: Address,
    pub text: String,
}

#[derive(Rollup)]
#[rollup(from = Sale, every = ["1m", "1w"], at = time(), filter = tx_sender)]
#[rollup(version = 2, skip_errors)]
pub struct Bar {
    #[rollup(key)]
    pub coin: String,
    #[rollup(first = price())]
    pub open: f64,
    #[rollup(max = price())]
    pub high: f64,
    #[rollup(min = price())]
    pub low: f64,
    #[rollup(last = price())]
    pub close: f64,
    #[rollup(sum = amount, index)]
    pub volume: U256,
    #[rollup(count)]
    pub sales: u64,
}

impl SaleRow {
    fn time(&self) -> Timestamp {
        self.block_time
    }

    pub fn price(&self) -> f64 {
        self.amount as f64 / 4.0
    }
}

#[derive(SuiObject)]
#[sui(object = "0xde::vault::Vault")]
pub struct Vault {
    pub id: Address,
    pub amount: u64,
}

#[derive(Rollup)]
#[rollup(from = Vault, latest)]
pub struct LatestVault {
    #[rollup(key)]
    pub object_id: Address,
    pub amount: u64,
    pub is_gone: bool,
}

#[derive(SuiEvent)]
#[sui(event = "0xde::vault::Opened", also = "0xdf::vault::OpenedV2")]
pub struct Opened {
    pub terms: Terms,
    #[sui(copy = terms.vault)]
    pub vault: Address,
    #[sui(trailing)]
    pub fee: Option<u64>,
    #[sui(trailing_option)]
    pub note: Option<String>,
}

#[derive(Clone, Debug, PartialEq, MoveStruct)]
pub struct Terms {
    pub vault: Address,
}

#[derive(SolanaInstruction)]
#[solana(program = "TestMarket111111111111111111111111111111111", instruction = "buy")]
#[solana(discriminator = [102, 6, 61, 18, 1, 218, 235, 234])]
pub struct Order {
    pub amount: u64,
    #[solana(trailing)]
    pub limit: Option<u64>,
    #[solana(account)]
    pub trader: Pubkey,
    #[solana(account = 1)]
    pub referrer: Option<Pubkey>,
    #[solana(account)]
    pub rest: Vec<Pubkey>,
}

#[derive(SolanaEvent)]
#[solana(program = "TestMarket111111111111111111111111111111111")]
#[solana(also = "ListedV2", via = "legacy_log")]
pub struct Listed {
    pub ordered_prices: BTreeMap<u8, u64>,
    pub prices: HashMap<u8, u64>,
    pub ordered_tags: BTreeSet<u8>,
    pub tags: HashSet<u8>,
}
