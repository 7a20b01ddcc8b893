//! Sui as a source of the engine: one place to poll, and perhaps a stream.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use supra_indexer_model::chain::Chain;
use tokio::time::timeout;

use super::checkpoint::Wanted;
use super::endpoint::{Endpoint, Hints};
use super::fetcher::Fetcher;
use super::folder::Folder;
use super::grpc::Grpc;
use super::hook::EVERYTHING;
use super::store::Store;
use super::stream::CheckpointStream;
use crate::abi::Modules;
use crate::config::{NodeSettings, Settings};
use crate::db::checkpoints::Checkpoint;
use crate::engine::scanner::Scanner;
use crate::engine::shared::SharedBlocks;
use crate::engine::source::Source;
use crate::net::http::Http;
use crate::net::{Fault, Nodes, websocket};
use crate::registration::Registration;
use crate::{Error, FirstBlock, LastBlock};

/// How long the start waits for the node of the stream, which it can do without.
const STREAM_PATIENCE: Duration = Duration::from_secs(3);

pub(crate) struct Sui {
    fetcher: Fetcher,
    blocks: Arc<SharedBlocks<Fetcher>>,
    stream: Option<Grpc>,
    collectors: Vec<Arc<Registration>>,
    hints: Arc<Hints>,
    first: Option<u64>,
}

pub(crate) fn nodes(
    settings: &NodeSettings,
    hints: &Arc<Hints>,
) -> Result<Arc<Nodes<Endpoint>>, Error> {
    const CHOICES: &str = "pass one of `--remote-store-url`, `--rpc-url` (or `--network`) and `--local-ingestion-path`";
    let endpoints = match (&settings.store_url, &settings.folder, &*settings.urls, settings.network)
    {
        (Some(url), None, [], _) => {
            let http = Http::new(url.clone(), &settings.headers)?;
            vec![Endpoint::Store(Store::new(http, Arc::clone(hints)))]
        }
        (None, Some(path), [], _) => vec![Endpoint::Folder(Folder::new(path.clone()))],
        (None, None, [], None) => {
            return Err(Error::usage("there is nowhere to poll checkpoints from", CHOICES));
        }
        (None, None, ..) => {
            let urls = settings.urls_or(|network| format!("https://fullnode.{network}.sui.io"))?;
            let node =
                |url| Grpc::new(url, &settings.headers, hints.wants_everything).map(Endpoint::Node);
            urls.iter().map(node).collect::<Result<_, _>>()?
        }
        _ => {
            return Err(Error::usage(
                "two kinds of place to poll checkpoints from are given",
                CHOICES,
            ));
        }
    };
    Ok(Nodes::new(endpoints, settings.caps(64, None)))
}

impl Sui {
    pub fn new(settings: &Settings, collectors: &[Arc<Registration>]) -> Result<Self, Error> {
        let wanted = collectors.iter().map(|collector| match collector.event_type {
            EVERYTHING => Ok(Wanted::Everything),
            _ => collector.move_type(&settings.addresses).map(Wanted::Events),
        });
        let wanted = wanted.collect::<Result<Arc<[_]>, _>>()?;
        let hints = Arc::new(Hints {
            footholds: OnceLock::new(),
            last: settings.last_block.and_then(LastBlock::height),
            wants_earliest: settings.first_block == Some(FirstBlock::Earliest),
            wants_everything: wanted.iter().any(|wanted| matches!(wanted, Wanted::Everything)),
        });
        let stream = settings.nodes.streaming_url.clone().filter(|_| settings.nodes.streams);
        let stream = stream.map(|url| {
            Grpc::new(&websocket::as_http(url), &settings.nodes.headers, hints.wants_everything)
        });
        let nodes = nodes(&settings.nodes, &hints)?;
        let fetcher = Fetcher::new(nodes, wanted);
        Ok(Self {
            blocks: SharedBlocks::new(fetcher.clone()),
            fetcher,
            stream: stream.transpose()?,
            collectors: collectors.to_vec(),
            hints,
            first: settings.first_block.and_then(FirstBlock::height),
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
        let landmarks =
            stored.iter().filter_map(|own| Some((own.chain_id.clone(), own.landmark()?)));
        let newest = landmarks.max_by_key(|(_, landmark)| landmark.height);
        let reached =
            newest.iter().flat_map(|(_, landmark)| [landmark.height + 1, landmark.height]);
        let mut footholds: Vec<_> = reached.chain(self.hints.last).chain(self.first).collect();
        // A store may keep checkpoint 0 for good, so only 1 shows that it begins there.
        if newest.is_none() && self.first.is_none() {
            footholds.push(1);
        }
        footholds.sort_by(|a, b| b.cmp(a));
        footholds.dedup();
        self.hints.footholds.get_or_init(|| footholds);
        newest.map(|newest| self.fetcher.stored.get_or_init(|| newest));
    }

    async fn check(&self, chain_id: &str) -> Vec<Error> {
        if let Err(error) = self.fetcher.prove_stored_chain(chain_id).await {
            return vec![error];
        }
        let has_node = self.nodes().all().any(|endpoint| matches!(endpoint, Endpoint::Node(_)));
        let mut packages = has_node.then(|| self.nodes().clone() as Arc<dyn Modules>);
        if let Some(node) = &self.stream {
            match timeout(STREAM_PATIENCE, self.fetcher.prove_same_chain(node, chain_id)).await {
                Ok(Ok(())) => packages = packages.or_else(|| Some(Arc::new(node.clone()))),
                Ok(Err(Fault::OtherChain(other))) => {
                    let problem = format!(
                        "{} is on chain {other}, and the polled source is on another",
                        node.name()
                    );
                    return vec![Error::new(problem, "correct `--streaming-url`")];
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
        crate::abi::check(Chain::Sui, packages, events.collect()).await
    }

    fn reader(&self, collector: usize, first: u64) -> Scanner<Fetcher> {
        Scanner::new(&self.blocks, collector, first)
    }

    fn stream_count(&self) -> usize {
        self.stream.iter().len()
    }

    async fn subscribe(&self, _: usize, chain_id: &str) -> Result<CheckpointStream, Fault> {
        let node =
            self.stream.clone().ok_or_else(|| Fault::Refused("no stream is given".to_owned()))?;
        self.fetcher.prove_same_chain(&node, chain_id).await?;
        self.fetcher.prove_for_stream(&node).await?;
        CheckpointStream::subscribe(node, Arc::clone(&self.fetcher.wanted)).await
    }
}
