//! A lookup of each kind, and a reducer that reads them.

use std::collections::BTreeMap;
use std::sync::Mutex;

use supra_indexer::Tables;
use supra_indexer::prelude::*;

#[derive(SupraEvent)]
#[supra(event = "0xde::pool::Opened")]
pub struct Opened {
    pub pool: u64,
    pub coin: String,
}

#[derive(SupraView)]
#[supra(view = "0xde::pool::fee")]
pub struct PoolFee {
    #[supra(arg)]
    pub pool: u64,
    pub fee: u16,
}

#[derive(SupraView)]
#[supra(view = "0xde::pool::reserve", refresh = "1s")]
pub struct Reserve {
    #[supra(type_arg)]
    pub coin: String,
    pub amount: u128,
}

/// What the reducer was given for a pool.
#[derive(Entity)]
pub struct Listing {
    #[entity(key)]
    pub pool: u64,
    pub fee: Option<u16>,
    pub symbol: Option<String>,
    pub reserve: Option<u128>,
}

#[derive(Rollup)]
#[rollup(from = Opened)]
pub struct PoolCount {
    #[rollup(key)]
    pub coin: String,
    #[rollup(count)]
    pub pools: u64,
}

pub fn with_lookups(indexer: Indexer) -> Indexer {
    let listings = Reducer::new("listings").writes::<Listing>();
    let listings = listings.reads::<PoolFee>().reads::<CoinInfo>().reads::<Reserve>();
    indexer
        .lookup::<PoolFee, Opened>(|opened| vec![opened.pool])
        .lookup::<CoinInfo, Opened>(|opened| vec![opened.coin])
        .lookup::<Reserve, Opened>(|opened| vec![opened.coin])
        .project(listings.on::<Opened>(list))
        .rollup::<PoolCount>()
}

fn list(opened: OpenedRow, tables: &mut Tables<'_>) -> Result<(), StoreError> {
    let fee = tables.get::<PoolFee>(opened.pool)?.map(|row| row.fee);
    let symbol = tables.get::<CoinInfo>(opened.coin.clone())?.and_then(|row| row.symbol);
    let reserve = tables.get::<Reserve>(opened.coin)?.map(|row| row.amount);
    tables.set(Listing { pool: opened.pool, fee, symbol, reserve })
}

/// Pool 1 has none, and that of pool 5 has a NUL. The first fetch for pool 2 fails, and that for pool 3 panics.
#[derive(Entity, Debug, PartialEq)]
pub struct Review {
    #[entity(key)]
    pub pool: u64,
    pub text: String,
    pub stars: u8,
    pub votes: i32,
    pub gain: i128,
    pub weight: U256,
    pub score: f32,
    pub is_paid: bool,
    pub author: Address,
    pub written_at: Timestamp,
    pub icon: Vec<u8>,
    pub tags: Vec<Option<String>>,
    pub reply: Option<String>,
}

impl Review {
    pub fn of(pool: u64) -> Self {
        Self {
            pool,
            text: if pool == 5 { "\0" } else { " null " }.to_owned(),
            stars: u8::MAX,
            votes: i32::MIN,
            gain: i128::MIN,
            weight: U256::MAX,
            score: 0.1,
            is_paid: true,
            author: Address::new([7; 32]),
            written_at: Timestamp::from_unix_micros(1).expect("a time in range"),
            icon: vec![0, 255],
            tags: vec![None, Some(r"\u0000".to_owned())],
            reply: None,
        }
    }
}

/// How often each [`Review`] has been fetched.
pub static FETCHES: Mutex<BTreeMap<u64, u32>> = Mutex::new(BTreeMap::new());

impl Lookup for Review {
    async fn fetch(pool: u64) -> Result<Self, StoreError> {
        let count =
            *FETCHES.lock().unwrap().entry(pool).and_modify(|count| *count += 1).or_insert(1);
        match (pool, count) {
            (1, _) => Err(StoreError::rejection("nobody has reviewed it")),
            (2, 1) => Err(StoreError::new("the site is down")),
            (3, 1) => panic!("the site has sent nonsense"),
            _ => Ok(Self::of(pool)),
        }
    }
}
