//! From a source to the collectors' tables, on any chain.
//!
//! ```text
//! Source ─ reader (polling) ─┐
//!        └ stream ─ cache ───┴─ feed ─ decoded ─ commit ─ table, errors and checkpoint
//! ```
//!
//! An [`EnginePlan`] has checked the settings. It connects to the nodes and becomes an [`Engine`],
//! which starts a task for each collector.

mod added_version;
mod cached_checkpoint;
mod collection;
mod collector;
mod connect;
pub(crate) mod consecutive_failures;
pub(crate) mod decoded;
pub(crate) mod feed;
mod flusher;
mod history;
mod index_deferral;
mod live;
mod pending;
mod pruned_rows;
mod state_on_demand;
mod upgrades;

pub(crate) use added_version::AddedVersion;
pub(crate) use collection::CollectorContext;
pub(crate) use connect::{Engine, EnginePlan, PlannedCollector, check_chain};
pub(crate) use pruned_rows::RowsFromNodes;
pub(crate) use state_on_demand::StateOnDemand;
