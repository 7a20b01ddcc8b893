//! All that differs between chains, as one trait.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;

use super::SourceOpener;
use super::abi::AbiNodes;
use super::doctor::{Report, SampleChoice};
use crate::Error;
use crate::collector_spec::CollectorSpec;
use crate::config::Settings;
use crate::db::internal_tables::TableSets;

/// The description of a chain. No method has a default, so the compiler lists what a new chain must decide.
#[async_trait]
pub(crate) trait ChainSupport: Sync {
    /// Checks the settings and the subscriptions, without any I/O. The source knows each collector
    /// by its position in `collectors`.
    fn source_opener(
        &self,
        settings: &Settings,
        collectors: &[Arc<CollectorSpec>],
    ) -> Result<Box<dyn SourceOpener>, Error>;

    /// The library's tables that this chain needs beside the common ones.
    fn internal_tables(&self) -> TableSets;

    /// The collectors for the addresses that `--program` gives, of which there is at least one.
    fn program_collectors(&self, programs: &[String]) -> Result<Vec<CollectorSpec>, Error>;

    /// A likely cure for a struct that decodes no event, if this chain has one of its own.
    fn struct_hint(&self) -> Option<&'static str>;

    /// Whether `event_index` orders the events of different programs or packages within a block.
    fn orders_events_across_programs(&self) -> bool;

    /// Whether a first run may leave out `--first-block`, and read all that the node has.
    fn has_default_start(&self) -> bool;

    /// How long a block must have been known before it is polled, unless `--tip-lag` is given.
    fn default_tip_lag(&self) -> Duration;

    /// The nodes that the CLI asks for ABIs, or `None` if this chain's nodes serve none.
    fn abi_nodes(&self, settings: &Settings) -> Result<Option<AbiNodes>, Error>;

    /// Runs the checks of `doctor` on the one node of `settings`.
    async fn examine(&self, settings: &Settings, sample: SampleChoice) -> Result<Report, Error>;
}
