//! Supra: everything that knows its routes and its JSON.

mod abi;
mod batch_limit;
mod block;
mod bulk;
mod call;
mod client;
mod coins;
mod details;
mod doctor;
mod page;
mod page_size;
mod plain;
mod plan;
mod reader;
mod rpc;
mod source;
mod stream;
mod transaction;
mod views;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;

use client::Client;
use source::SupraSource;

use crate::collector_spec::CollectorSpec;
use crate::config::{NodeSettings, Settings};
use crate::db::internal_tables::TableSets;
use crate::net::{Caps, Nodes};
use crate::source::abi::AbiNodes;
use crate::source::doctor::{Report, SampleChoice};
use crate::source::{ChainSupport, SourceOpener};
use crate::{Chain, Error};

pub(super) struct Supra;

#[async_trait]
impl ChainSupport for Supra {
    fn source_opener(
        &self,
        settings: &Settings,
        collectors: &[Arc<CollectorSpec>],
    ) -> Result<Box<dyn SourceOpener>, Error> {
        Ok(Box::new(SupraSource::new(settings, collectors)?))
    }

    fn internal_tables(&self) -> TableSets {
        &[]
    }

    fn program_collectors(&self, _: &[String]) -> Result<Vec<CollectorSpec>, Error> {
        Err(super::refuse_programs(Chain::Supra))
    }

    fn struct_hint(&self) -> Option<&'static str> {
        None
    }

    fn orders_events_across_programs(&self) -> bool {
        true
    }

    fn has_default_start(&self) -> bool {
        true
    }

    /// A server that lags answers for blocks that it lacks as if they were empty.
    fn default_tip_lag(&self) -> Duration {
        Duration::from_secs(1)
    }

    fn abi_nodes(&self, settings: &Settings) -> Result<Option<AbiNodes>, Error> {
        let nodes = Nodes::new(clients(&settings.nodes)?);
        Ok(Some(AbiNodes { pool: Arc::clone(nodes.pool()), packages: nodes }))
    }

    async fn examine(&self, settings: &Settings, sample: SampleChoice) -> Result<Report, Error> {
        doctor::examine(&settings.nodes, sample.event).await
    }
}

fn caps(settings: &NodeSettings) -> Caps {
    settings.caps(32, None)
}

fn clients(settings: &NodeSettings) -> Result<Vec<Client>, Error> {
    let urls = settings.urls_or(|network| format!("https://rpc-{network}.supra.com"))?;
    urls.iter()
        .map(|url| Client::new(url.clone(), settings.outbound(url, caps(settings))))
        .collect()
}
