//! Solana: each program's signatures are listed, and their transactions fetched.

mod activity;
mod block;
mod block_fetcher;
mod bookmarks;
mod client;
mod coins;
mod data_line;
mod doctor;
mod emitted;
#[cfg(test)]
mod fake_node;
mod fetcher;
mod filter;
mod instructions;
mod method_rates;
mod mint;
mod notifications;
mod pages;
mod reader;
mod rpc;
mod served;
mod source;
mod tables;
mod transaction;
mod walk;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use url::Url;

use client::Client;
use source::SolanaSource;

use crate::collector_spec::CollectorSpec;
use crate::config::{NodeSettings, Settings};
use crate::db::internal_tables::TableSets;
use crate::net::Caps;
use crate::net::http::Http;
use crate::source::abi::AbiNodes;
use crate::source::doctor::{Report, SampleChoice};
use crate::source::{ChainSupport, SourceOpener};
use crate::{Error, Network};

const IN_FLIGHT: usize = 8;
/// The public nodes document 40 requests of one method in 10 s.
const PUBLIC_RATE: f64 = 4.0;
/// What they have been seen to allow in 10 s, of each method that reads history.
const PUBLIC_HISTORY_CALLS: u32 = 10;

pub(super) struct Solana;

#[async_trait]
impl ChainSupport for Solana {
    fn source_opener(
        &self,
        settings: &Settings,
        collectors: &[Arc<CollectorSpec>],
    ) -> Result<Box<dyn SourceOpener>, Error> {
        Ok(Box::new(SolanaSource::new(settings, collectors)?))
    }

    fn internal_tables(&self) -> TableSets {
        &[&tables::TABLES]
    }

    fn program_collectors(&self, programs: &[String]) -> Result<Vec<CollectorSpec>, Error> {
        let distinct = BTreeSet::from_iter(programs);
        distinct.into_iter().map(|address| activity::collector(address)).collect()
    }

    fn struct_hint(&self) -> Option<&'static str> {
        Some("fields that older events lack are `trailing`")
    }

    /// An index counts the transactions of one program, and old nodes give no position in the block.
    fn orders_events_across_programs(&self) -> bool {
        false
    }

    fn has_default_start(&self) -> bool {
        false
    }

    fn default_tip_lag(&self) -> Duration {
        Duration::ZERO
    }

    fn abi_nodes(&self, _: &Settings) -> Result<Option<AbiNodes>, Error> {
        Ok(None)
    }

    async fn examine(&self, settings: &Settings, sample: SampleChoice) -> Result<Report, Error> {
        doctor::examine(settings, sample.program.as_deref()).await
    }
}

fn is_public(url: &Url) -> bool {
    url.domain().is_some_and(|host| host.ends_with(".solana.com"))
}

fn caps(settings: &NodeSettings, is_public: bool) -> Caps {
    settings.caps(IN_FLIGHT, is_public.then_some(PUBLIC_RATE))
}

fn clients(Settings { nodes: settings, solana, .. }: &Settings) -> Result<Vec<Client>, Error> {
    let urls = settings.urls_or(|network| match network {
        Network::Mainnet => "https://api.mainnet-beta.solana.com".to_owned(),
        other => format!("https://api.{other}.solana.com"),
    })?;
    let client = |url: Url| {
        let is_public = is_public(&url);
        let http = Http::new(url.clone(), settings.outbound(&url, caps(settings, is_public)))?;
        let client = Client::new(http, solana.max_transaction_version.unwrap_or(1));
        if is_public {
            client.assume_history_limit(PUBLIC_HISTORY_CALLS);
        }
        Ok(client)
    };
    urls.into_iter().map(client).collect()
}
