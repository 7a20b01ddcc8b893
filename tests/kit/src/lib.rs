//! Real parts to test an indexer against: simulated Supra, Sui and Solana nodes on loopback
//! sockets, and databases that are thrown away afterwards.
//!
//! Write a chain, and have [`TestDatabase::index`] run your indexer over it:
//!
//! ```
//! use serde_json::json;
//! use supra_indexer::{Indexer, IndexerConfig};
//! use supra_indexer_testkit::TestDatabase;
//! use supra_indexer_testkit::supra::{Chain, Transaction};
//!
//! fn check(my_indexer: fn(IndexerConfig) -> Indexer) {
//!     let deposit = json!({ "coin_type": "0x1::supra_coin::SupraCoin", "account": "0xa", "amount": "5" });
//!     let chain = Chain::new();
//!     chain.push_block([Transaction::new("0xa11ce").emit("0x1::coin::CoinDeposit", deposit)]);
//!
//!     let database = TestDatabase::sqlite();
//!     database.index(&chain, my_indexer).unwrap();
//!     database.with(|db| { /* query it */ });
//! }
//! ```
//!
//! [`TestDatabase::entities`] reads the rows of a reducer or a rollup back as structs.
//!
//! For an indexer that runs on, or in a process of its own, start a `Node` and pass it that node's URL.
//! The program `simulated-supra-node` serves a made-up chain until it is stopped.
//!
//! Each chain has a module. `sui` and `solana` need the cargo features of the same names. What the
//! feature `internals` adds is for this project's own tests, and may change in any release.
//!
//! Like a test, the kit panics when it cannot do its job.

#![cfg_attr(not(feature = "internals"), allow(dead_code, unused_imports))]

/// `Debug` for a type whose inside is of no use to a reader: the result of one method stands for it.
macro_rules! debug_by {
    ($ty:ident, $method:ident) => {
        impl std::fmt::Debug for $ty {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.debug_struct(stringify!($ty))
                    .field(stringify!($method), &self.$method())
                    .finish_non_exhaustive()
            }
        }
    };
}

mod database;
#[cfg(unix)]
mod postgres;
#[cfg(all(feature = "internals", feature = "sui"))]
mod replay;
mod server;
#[cfg(feature = "solana")]
pub mod solana;
#[cfg(feature = "sui")]
pub mod sui;
pub mod supra;
mod traffic;

pub use database::{Simulated, TestDatabase};
#[cfg(all(unix, feature = "internals"))]
pub use postgres::Postgres;
#[cfg(all(feature = "internals", feature = "sui"))]
pub use replay::Replay;
