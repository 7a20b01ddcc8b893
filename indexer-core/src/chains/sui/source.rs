//! Sui as a source of the engine: one place to poll, and perhaps a stream.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use supra_indexer_model::chain::Chain;
use tokio::time::timeout;
use url::Url;

use super::checkpoint::Wanted;
use super::endpoint::{Endpoint, Hints};
use super::fetcher::Fetcher;
use super::folder::Folder;
use super::grpc::Grpc;
use super::hook::EVERYTHING;
use super::store::Store;
use super::store_range::StoreRange;
use super::stream::CheckpointStream;
use crate::collector_spec::CollectorSpec;
use crate::config::{NodeSettings, Settings};
use crate::db::checkpoints::Checkpoint;
use crate::net::http::Http;
use crate::net::{Fault, Nodes, websocket};
use crate::source::Source;
use crate::source::abi::Modules;
use crate::source::scanner::Scanner;
use crate::source::shared::SharedBlocks;
use crate::{Error, FirstBlock, LastBlock};

/// How long the start waits for the node of the stream, which it can do without.
const STREAM_PATIENCE: Duration = Duration::from_secs(3);

const IN_FLIGHT: usize = 64;
/// The public nodes have documented 100 requests in 30 s. The chain makes more checkpoints than that.
const PUBLIC_RATE: f64 = 3.0;
/// A public node takes over five minutes for this many checkpoints.
const MANY_CHECKPOINTS: u64 = 1_000;

pub(crate) struct Sui {
    fetcher: Fetcher,
    blocks: Arc<SharedBlocks<Fetcher>>,
    /// The node of `--streaming-url`, or else each node that is polled.
    streams: Vec<Grpc>,
    collectors: Vec<Arc<CollectorSpec>>,
    hints: Arc<Hints>,
    first: Option<u64>,
    polls_only_public_nodes: bool,
}

fn node_urls(settings: &NodeSettings) -> Result<Vec<Url>, Error> {
    settings.urls_or(|network| format!("https://fullnode.{network}.sui.io"))
}

fn is_public(node: &Url) -> bool {
    node.domain().is_some_and(|host| host.ends_with(".sui.io"))
}

pub(super) fn node(
    settings: &NodeSettings,
    url: &Url,
    wants_everything: bool,
) -> Result<Grpc, Error> {
    let caps = settings.caps(IN_FLIGHT, is_public(url).then_some(PUBLIC_RATE));
    Grpc::new(url, settings.outbound(caps), wants_everything)
}

pub(super) fn endpoints(
    settings: &NodeSettings,
    hints: &Arc<Hints>,
) -> Result<Vec<Endpoint>, Error> {
    const CHOICES: &str = "pass one of `--remote-store-url`, `--rpc-url` (or `--network`) and `--local-ingestion-path`";
    let caps = settings.caps(IN_FLIGHT, None);
    match (&settings.store_url, &settings.folder, &*settings.urls, settings.network) {
        (Some(url), None, [], _) => {
            let store = Store::new(Http::new(url.clone(), settings.outbound(caps))?);
            Ok(vec![Endpoint::Store(StoreRange::new(store, Arc::clone(hints)).into())])
        }
        (None, Some(path), [], _) => Ok(vec![Endpoint::Folder(Folder::new(path.clone(), caps))]),
        (None, None, [], None) => {
            Err(Error::usage("there is nowhere to poll checkpoints from", CHOICES))
        }
        (None, None, ..) => {
            let endpoint = |url| node(settings, url, hints.wants_everything).map(Endpoint::Node);
            node_urls(settings)?.iter().map(endpoint).collect()
        }
        _ => Err(Error::usage("two kinds of place to poll checkpoints from are given", CHOICES)),
    }
}

pub(crate) fn nodes(
    settings: &NodeSettings,
    hints: &Arc<Hints>,
) -> Result<Arc<Nodes<Endpoint>>, Error> {
    Ok(Nodes::new(endpoints(settings, hints)?))
}

impl Sui {
    pub fn new(settings: &Settings, collectors: &[Arc<CollectorSpec>]) -> Result<Self, Error> {
        let wanted = collectors.iter().map(|collector| match collector.event_type {
            EVERYTHING => Ok(Wanted::Everything),
            _ => collector.move_type(&settings.addresses).map(Wanted::Events),
        });
        let wanted = wanted.collect::<Result<Arc<[_]>, _>>()?;
        let wants_everything = wanted.iter().any(|wanted| matches!(wanted, Wanted::Everything));

        let streaming_url = settings.nodes.streaming_url.clone().filter(|_| settings.nodes.streams);
        let node_of_stream = streaming_url
            .map(|url| node(&settings.nodes, &websocket::as_http(url), wants_everything))
            .transpose()?;
        let hints = Arc::new(Hints {
            likely_checkpoints: OnceLock::new(),
            node_of_stream,
            last: settings.last_block.and_then(LastBlock::height),
            wants_earliest: settings.first_block == Some(FirstBlock::Earliest),
            wants_everything,
        });
        let nodes = nodes(&settings.nodes, &hints)?;

        let polled: Vec<_> = nodes.all().filter_map(Endpoint::as_node).cloned().collect();
        let polls_only_public_nodes =
            !polled.is_empty() && node_urls(&settings.nodes)?.iter().all(is_public);
        let streams = match &hints.node_of_stream {
            Some(node) => vec![node.clone().sharing_limits_with(&polled)],
            None if settings.nodes.streams => polled,
            None => Vec::new(),
        };
        let fetcher = Fetcher::new(nodes, wanted);
        Ok(Self {
            blocks: SharedBlocks::new(fetcher.clone()),
            fetcher,
            streams,
            collectors: collectors.to_vec(),
            hints,
            first: settings.first_block.and_then(FirstBlock::height),
            polls_only_public_nodes,
        })
    }
}

impl Source for Sui {
    type Node = Endpoint;
    type Reader = Scanner<Fetcher>;
    type Stream = CheckpointStream;

    fn nodes(&self) -> &Arc<Nodes<Endpoint>> {
        &self.fetcher.nodes
    }

    fn event_type(&self, collector: usize) -> String {
        match &self.fetcher.wanted[collector] {
            Wanted::Events(ty) => ty.to_string(),
            Wanted::Everything => EVERYTHING.to_owned(),
        }
    }

    fn resume_from(&self, stored: &[Checkpoint]) {
        let reference_blocks =
            stored.iter().filter_map(|own| Some((own.chain_id.clone(), own.reference_block()?)));
        let newest = reference_blocks.max_by_key(|(_, reference_block)| reference_block.height);
        let reached = newest
            .iter()
            .flat_map(|(_, reference_block)| [reference_block.height + 1, reference_block.height]);
        let mut likely: Vec<_> = reached.chain(self.hints.last).chain(self.first).collect();
        // A store may keep checkpoint 0 for good, so only 1 shows that it begins there.
        if newest.is_none() && self.first.is_none() {
            likely.push(1);
        }
        likely.sort_by(|a, b| b.cmp(a));
        likely.dedup();
        self.hints.likely_checkpoints.get_or_init(|| likely);
        newest.map(|newest| self.fetcher.stored.get_or_init(|| newest));
    }

    async fn check(&self, chain_id: &str) -> Vec<Error> {
        if let Err(error) = self.fetcher.prove_stored_chain(chain_id).await {
            return vec![error];
        }
        let has_node = self.nodes().all().any(|endpoint| endpoint.as_node().is_some());
        let mut packages = has_node.then(|| self.nodes().clone() as Arc<dyn Modules>);
        // Nodes that are polled have been compared with one another already.
        let is_given = self.hints.node_of_stream.is_some();
        if let Some(node) = self.streams.first().filter(|_| is_given) {
            match timeout(
                node.limiter().extend(STREAM_PATIENCE),
                self.fetcher.prove_same_chain(node, chain_id),
            )
            .await
            {
                Ok(Ok(())) => packages = packages.or_else(|| Some(Arc::new(node.clone()))),
                Ok(Err(Fault::OtherChain(other))) => {
                    let problem = format!(
                        "{} is on chain {other}, and the polled source is on another",
                        node.name()
                    );
                    return vec![Error::wrong_chain(problem, "correct `--streaming-url`")];
                }
                _ => {}
            }
        }
        let Some(packages) = packages else { return Vec::new() };
        let events =
            self.collectors.iter().zip(&*self.fetcher.wanted).filter_map(|(own, wanted)| {
                match wanted {
                    Wanted::Events(ty) => Some((&**own, ty)),
                    Wanted::Everything => None,
                }
            });
        crate::source::abi::check(Chain::Sui, packages, events.collect()).await
    }

    fn reader(&self, collector: usize, first: u64) -> Scanner<Fetcher> {
        Scanner::new(&self.blocks, collector, first)
    }

    fn cost(&self, _: usize, checkpoints: u64) -> Option<String> {
        (self.polls_only_public_nodes && checkpoints > MANY_CHECKPOINTS).then(|| {
            format!(
                "it has {checkpoints} checkpoints to catch up, and a public node gives fewer a second \
                 than the chain makes; backfill from a store with `--remote-store-url`"
            )
        })
    }

    fn stream_count(&self) -> usize {
        self.streams.len()
    }

    fn stream_name(&self, place: usize) -> Option<&str> {
        Some(self.streams[place].name())
    }

    async fn subscribe(&self, place: usize, chain_id: &str) -> Result<CheckpointStream, Fault> {
        let node = self.streams[place].clone();
        self.fetcher.prove_same_chain(&node, chain_id).await?;
        self.fetcher.prove_for_stream(&node).await?;
        CheckpointStream::subscribe(node, Arc::clone(&self.fetcher.wanted)).await
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::IndexerConfig;

    #[tokio::test]
    async fn only_a_public_node_has_a_cap_on_its_rate_by_default() {
        let settings = IndexerConfig::new().check().unwrap().nodes;
        let is_capped = |url: &str| {
            // No connection is made before the first request.
            let node = node(&settings, &url.parse().unwrap(), false).unwrap();
            node.limiter().extend(Duration::ZERO) > Duration::ZERO
        };
        assert!(is_capped("https://fullnode.mainnet.sui.io"));
        assert!(!is_capped("https://sui.io.example"));
    }
}
