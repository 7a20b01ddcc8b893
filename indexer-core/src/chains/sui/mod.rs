//! Sui: checkpoints from a node, a store or a folder.

mod abi;
mod checkpoint;
mod coins;
mod doctor;
mod dynamic_field;
mod endpoint;
mod fetcher;
mod file;
mod folder;
mod grpc;
mod hook;
mod list_events;
mod listed;
mod objects;
mod polled;
mod source;
mod store;
mod store_range;
mod stream;
mod whole;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use sui_rpc::proto::sui::rpc::v2 as proto;

use checkpoint::Parts;
pub use hook::CheckpointHandler;
pub(crate) use hook::hook;
use polled::Polled;
use source::SuiOpener;
use store_range::SearchHints;
pub use whole::{Checkpoint, Event, Transaction};

use crate::collector_spec::CollectorSpec;
use crate::config::Settings;
use crate::db::internal_tables::TableSets;
use crate::net::Nodes;
use crate::source::abi::AbiNodes;
use crate::source::doctor::{Report, SampleChoice};
use crate::source::{ChainSupport, SourceOpener};
use crate::{Chain, Error};

/// The largest checkpoint that is read, once it is decompressed.
const MAX_CHECKPOINT_BYTES: usize = 128 << 20;

pub(super) struct Sui;

#[async_trait]
impl ChainSupport for Sui {
    fn source_opener(
        &self,
        settings: &Settings,
        collectors: &[Arc<CollectorSpec>],
    ) -> Result<Box<dyn SourceOpener>, Error> {
        Ok(Box::new(SuiOpener::new(settings, collectors)?))
    }

    fn internal_tables(&self) -> TableSets {
        &[]
    }

    fn program_collectors(&self, _: &[String]) -> Result<Vec<CollectorSpec>, Error> {
        Err(super::refuse_programs(Chain::Sui))
    }

    fn struct_hint(&self) -> Option<&'static str> {
        None
    }

    fn orders_events_across_programs(&self) -> bool {
        true
    }

    fn has_default_start(&self) -> bool {
        false
    }

    fn default_tip_lag(&self) -> Duration {
        Duration::ZERO
    }

    fn abi_nodes(&self, settings: &Settings) -> Result<Option<AbiNodes>, Error> {
        let polled = Polled::new(settings, Parts::default())?;
        let nodes = Nodes::new(polled.into_endpoints(SearchHints::default()));
        Ok(Some(AbiNodes { pool: Arc::clone(nodes.pool()), packages: nodes }))
    }

    async fn examine(&self, settings: &Settings, _: SampleChoice) -> Result<Report, Error> {
        doctor::examine(settings).await
    }
}
