//! Sui as a source of the engine: one place to poll, perhaps a stream, and proof that they agree.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use supra_indexer_model::chain::Chain;
use tokio::time::timeout;

use super::checkpoint::{self, Summary, Wanted};
use super::endpoint::{Endpoint, Hints};
use super::folder::Folder;
use super::grpc::Grpc;
use super::hook::EVERYTHING;
use super::store::Store;
use super::stream::CheckpointStream;
use crate::abi::Modules;
use crate::config::{NodeSettings, Settings};
use crate::db::checkpoints::Checkpoint;
use crate::engine::Registration;
use crate::engine::scanner::Scanner;
use crate::engine::shared::{Fetch, SharedBlocks};
use crate::engine::source::{Block, Landmark, Source, UNKNOWN_CHAIN};
use crate::net::http::Http;
use crate::net::{Fault, Lane, Nodes, websocket};
use crate::{Error, FirstBlock, LastBlock, Network};

/// The test networks are wiped from time to time, and get a new id then.
pub(crate) const CHAIN_IDS: [Option<&str>; 3] =
    [Some("4btiuiMPvEENsttpZC7CZ53DruC3MAgfznDbASZ7DR6S"), None, None];

/// How long the start waits for the node of the stream, which it can do without.
const STREAM_PATIENCE: Duration = Duration::from_secs(3);

pub(crate) struct Sui {
    fetcher: Fetcher,
    blocks: Arc<SharedBlocks<Fetcher>>,
    stream: Option<Grpc>,
    network: Option<Network>,
    collectors: Vec<Arc<Registration>>,
    hints: Arc<Hints>,
    first: Option<u64>,
}

#[derive(Clone)]
pub(crate) struct Fetcher {
    nodes: Arc<Nodes<Endpoint>>,
    wanted: Arc<[Wanted]>,
    /// The chain that the database holds, and the newest checkpoint of it whose digest is stored.
    stored: Arc<OnceLock<(String, Landmark)>>,
    /// That checkpoint, while the source has yet to show that it has the same.
    unproved: Arc<OnceLock<Landmark>>,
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
        let fetcher = Fetcher { nodes, wanted, stored: Arc::default(), unproved: Arc::default() };
        Ok(Self {
            blocks: SharedBlocks::new(fetcher.clone()),
            fetcher,
            stream: stream.transpose()?,
            network: settings.nodes.network,
            collectors: collectors.to_vec(),
            hints,
            first: settings.first_block.and_then(FirstBlock::height),
        })
    }

    /// Fails unless the node of the stream is on the chain that is polled.
    async fn prove_same_chain(&self, node: &Grpc, chain_id: &str) -> Result<(), Fault> {
        let info = node.info().await?;
        let stored = self.fetcher.stored.get().map(|(stored, _)| &**stored);
        let is_same = match [chain_id].into_iter().chain(stored).find(|id| *id != UNKNOWN_CHAIN) {
            Some(id) if info.chain_id != UNKNOWN_CHAIN => id == info.chain_id,
            _ => {
                let height = info.tip.min(self.fetcher.nodes.tip());
                let theirs = Endpoint::Node(node.clone());
                let ours = self.fetcher.nodes.ask_briefly(|endpoint| endpoint.summary(height));
                match tokio::join!(ours, theirs.summary(height)) {
                    (Some(Some(ours)), Ok(Some(theirs))) => ours.digest == theirs.digest,
                    _ => {
                        return Err(Fault::Busy(
                            "it has no checkpoint in common with the polled source yet".to_owned(),
                        ));
                    }
                }
            }
        };
        if is_same { Ok(()) } else { Err(Fault::OtherChain(info.chain_id)) }
    }
}

impl Fetcher {
    /// Where either side cannot name its chain, the stored digest has to be found again.
    async fn prove_stored_chain(&self, chain_id: &str) -> Result<(), Error> {
        let is_in_doubt = |(stored, _): &&(String, _)| [stored, chain_id].contains(&UNKNOWN_CHAIN);
        let Some((_, landmark)) = self.stored.get().filter(is_in_doubt) else { return Ok(()) };
        for height in [landmark.height, landmark.height + 1] {
            if let Some(Some(summary)) =
                self.nodes.ask_briefly(|endpoint| endpoint.summary(height)).await
            {
                return continues(&summary, landmark);
            }
        }
        tracing::warn!(
            "the source lacks checkpoint {}, so it is not yet known to be of the database's chain",
            landmark.height
        );
        self.unproved.get_or_init(|| landmark.clone());
        Ok(())
    }
}

/// Fails if `summary` is that of `landmark` or of the next checkpoint, and says another digest.
fn continues(summary: &Summary, landmark: &Landmark) -> Result<(), Error> {
    let digest = match summary.height.checked_sub(landmark.height) {
        Some(0) => Some(&summary.digest),
        Some(1) => summary.previous_digest.as_ref(),
        _ => None,
    };
    let Some(other) = digest.filter(|digest| **digest != landmark.hash) else { return Ok(()) };
    Err(Error::new(
        format!(
            "the source is of another chain: its checkpoint {} is {other}, not the one that the database has indexed",
            landmark.height
        ),
        "use a source of the database's chain, or another `--database-url` for this one",
    ))
}

impl Fetch for Fetcher {
    type Block = Block;
    type Part = ();

    async fn fetch(&self, height: u64, (): (), lane: Lane) -> Result<Block, Error> {
        let block = self.nodes.ask_about(height, lane, |endpoint| async move {
            let (wanted, unproved) = (Arc::clone(&self.wanted), self.unproved.get().cloned());
            let read = move |checkpoint, summary| {
                let block = checkpoint::read(checkpoint, &summary, &wanted)?;
                Ok(unproved
                    .map_or(Ok(()), |landmark| continues(&summary, &landmark))
                    .map(|()| block))
            };
            match endpoint.read(height, read).await? {
                Some(block) => Ok(block),
                None => Err(endpoint.absence(height).await),
            }
        });
        block.await?
    }

    fn window(&self) -> usize {
        self.nodes.window()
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
        // A store may keep checkpoint 0 for good, which says nothing of a later start.
        if newest.is_none() && self.first.is_none() {
            footholds.push(0);
        }
        footholds.sort_by(|a, b| b.cmp(a));
        footholds.dedup();
        self.hints.footholds.get_or_init(|| footholds);
        newest.map(|newest| self.fetcher.stored.get_or_init(|| newest));
    }

    async fn check(&self, chain_id: &str) -> Vec<Error> {
        let network = self.network.filter(|_| chain_id != UNKNOWN_CHAIN);
        let network = network.map_or(Ok(()), |network| network.check(chain_id, CHAIN_IDS));
        if let Err(error) = network.and(self.fetcher.prove_stored_chain(chain_id).await) {
            return vec![error];
        }
        let has_node = self.nodes().all().any(|endpoint| matches!(endpoint, Endpoint::Node(_)));
        let mut packages = has_node.then(|| self.nodes().clone() as Arc<dyn Modules>);
        if let Some(node) = &self.stream {
            match timeout(STREAM_PATIENCE, self.prove_same_chain(node, chain_id)).await {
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
        self.prove_same_chain(&node, chain_id).await?;
        if let Some(landmark) = self.fetcher.unproved.get() {
            let summary = Endpoint::Node(node.clone()).summary(landmark.height).await?;
            if summary.is_none_or(|summary| continues(&summary, landmark).is_err()) {
                return Err(Fault::Busy(format!(
                    "it lacks the database's checkpoint {}",
                    landmark.height
                )));
            }
        }
        CheckpointStream::subscribe(node, Arc::clone(&self.fetcher.wanted)).await
    }
}
