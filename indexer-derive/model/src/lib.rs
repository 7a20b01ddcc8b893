//! What the macros, the CLI and the library of `supra-indexer` must agree on: how a struct becomes
//! a table, what `indexer.lock` says, and what an ABI means.
//!
//! This crate serves those three alone and has no stable API.

pub mod abi;
pub mod address;
pub mod bookkeeping;
pub mod built_in;
pub mod chain;
pub mod hash_index;
#[cfg(feature = "project")]
pub mod lock;
mod lock_entries;
pub mod migration;
pub mod move_type;
pub mod names;
pub mod period;
mod scanner;
pub mod shape;
pub mod solana;
pub mod subject;
#[cfg(feature = "project")]
pub mod syntax;
pub mod table;

pub use scanner::SyntaxError;
