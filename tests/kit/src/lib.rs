//! Real parts to test an indexer against: simulated Supra, Sui and Solana nodes on loopback
//! sockets, and databases that are thrown away afterwards.
//!
//! Each chain has a module. `sui` and `solana` need the Cargo features of the same names.
//!
//! ```
//! use serde_json::json;
//! use supra_indexer_testkit::TestDatabase;
//! use supra_indexer_testkit::supra::{Chain, Node};
//!
//! let chain = Chain::new();
//! chain.emit(7, "0xabc", "0x1::coin::CoinDeposit", &json!({"account": "0xa", "amount": "5"}));
//! let node = Node::start(&chain);
//! let database = TestDatabase::sqlite();
//! // Now run the indexer with `node.url()` and `database.url()`.
//! assert!(node.url().starts_with("http://127.0.0.1:"));
//! ```
//!
//! [`TestDatabase::index`] does all of that in one call, for a test of structs and projections.
//!
//! The program `simulated-supra-node` serves a made-up chain until it is stopped.
//!
//! Like a test, the kit panics when it cannot do its job.

mod database;
#[cfg(unix)]
mod postgres;
mod server;
#[cfg(feature = "solana")]
pub mod solana;
#[cfg(feature = "sui")]
pub mod sui;
pub mod supra;
mod traffic;

pub use database::{Simulated, TestDatabase};
#[cfg(unix)]
pub use postgres::Postgres;
