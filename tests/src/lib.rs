//! The event structs of the end-to-end tests. Their lock and migrations come from the real CLI.

#![allow(missing_docs)]

pub mod calls;
pub mod changes;
pub mod delivery;
pub mod events;
pub mod hosts;
pub mod journal;
pub mod lookups;
pub mod queries;
pub mod recorded;
pub mod relations;
pub mod simulated;
pub mod solana;
pub mod state;
pub mod sui;
