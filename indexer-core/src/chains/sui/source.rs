//! Sui as a source. A collector scans every checkpoint, unless a node lists those that have its event.
//!
//! ```text
//! Scanner or ListedReader ─ fetcher ─ endpoint (node, store or folder) ─┬─ checkpoint (filtered) ─ Block
//!                                                                stream ─┘
//! ```

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use supra_indexer_model::chain::Chain;
use tokio::time::timeout;

use super::checkpoint::{CheckpointFilter, Parts};
use super::coins::Coins;
use super::fetcher::Fetcher;
use super::grpc::Grpc;
use super::listed::{EventSearch, ListedReader};
use super::polled::{Polled, node};
use super::store_range::SearchHints;
use super::stream::CheckpointEndpoint;
use crate::chain_state::{StateRoute, StateRoutes};
use crate::collector_spec::{CollectorSpec, Subscription};
use crate::config::Settings;
use crate::height::Height;
use crate::net::{Fault, Lane, NodePool, Nodes, OptionalRoute, websocket};
use crate::source::abi::{self, Modules};
use crate::source::by_lane::ReaderByLane;
use crate::source::scanner::Scanner;
use crate::source::shared::SharedBlocks;
use crate::source::{Reader, Source, SourceOpener, Storage, StoredBlock, StreamEndpoint};
use crate::{Error, FirstBlock, LastBlock, Timestamp};

/// How long the start waits for the node of the stream, which it can do without.
const STREAM_NODE_TIMEOUT: Duration = Duration::from_secs(3);
/// A public node takes over five minutes for this many checkpoints.
const MANY_CHECKPOINTS: u64 = 1_000;

pub(super) struct SuiOpener {
    collectors: Vec<Arc<CollectorSpec>>,
    /// One for each collector.
    filters: Arc<[CheckpointFilter]>,
    polled: Polled,
    /// Whether to stream at all.
    streams: bool,
    /// The node of `--streaming-url`.
    node_of_stream: Option<Grpc>,
    /// Those that are given as numbers.
    first_blocks: Vec<Height>,
    last_block: Option<Height>,
    /// Whether the oldest checkpoint of a store is worth a search.
    wants_earliest: bool,
}

impl SuiOpener {
    pub fn new(settings: &Settings, collectors: &[Arc<CollectorSpec>]) -> Result<Self, Error> {
        let filters = collectors.iter().map(|collector| filter_of(collector, settings));
        let filters = filters.collect::<Result<Arc<[_]>, _>>()?;
        let parts = Parts::for_filters(&filters);
        let node_of_stream = match &settings.nodes.streaming_url {
            Some(url) if settings.nodes.streams => {
                Some(node(&settings.nodes, &websocket::as_http(url.clone()), parts)?)
            }
            _ => None,
        };
        Ok(Self {
            collectors: collectors.to_vec(),
            filters,
            polled: Polled::new(settings, parts)?,
            streams: settings.nodes.streams,
            node_of_stream,
            first_blocks: settings
                .collection
                .first_blocks()
                .filter_map(FirstBlock::height)
                .map(Height::saturating)
                .collect(),
            wants_earliest: settings
                .collection
                .first_blocks()
                .any(|block| block == FirstBlock::Earliest)
                || settings.collection.has_time(),
            last_block: settings
                .collection
                .last_block
                .and_then(LastBlock::height)
                .map(Height::saturating),
        })
    }

    /// What the settings and the database say of where a store's checkpoints are.
    fn search_hints(&self, stored: Option<&StoredBlock>) -> SearchHints {
        let mut likely = self.first_blocks.clone();
        likely.extend(self.last_block);
        match stored {
            Some(StoredBlock { block, .. }) => likely.extend([block.height.next(), block.height]),
            // A store may keep checkpoint 0 for good, so only 1 shows that it begins there.
            None if self.first_blocks.is_empty() => likely.push(Height::GENESIS.next()),
            None => {}
        }
        likely.sort_by(|a, b| b.cmp(a));
        likely.dedup();
        SearchHints {
            likely_checkpoints: likely,
            node_of_stream: self.node_of_stream.clone(),
            last: self.last_block,
            wants_earliest: self.wants_earliest,
        }
    }
}

fn filter_of(collector: &CollectorSpec, settings: &Settings) -> Result<CheckpointFilter, Error> {
    let ty = || collector.move_type(&settings.collection.addresses);
    match collector.subscription {
        Subscription::MoveEvent { .. } => Ok(CheckpointFilter::Events(ty()?)),
        Subscription::MoveObject { .. } => Ok(CheckpointFilter::Objects(ty()?)),
        Subscription::WholeBlocks => Ok(CheckpointFilter::Whole),
        _ => Err(collector.unsupported()),
    }
}

impl SourceOpener for SuiOpener {
    fn event_type(&self, collector: usize) -> String {
        match &self.filters[collector] {
            CheckpointFilter::Events(ty) | CheckpointFilter::Objects(ty) => ty.to_string(),
            CheckpointFilter::Whole => Subscription::WholeBlocks.as_written().to_owned(),
        }
    }

    fn open(self: Box<Self>, stored: Option<StoredBlock>) -> Arc<dyn Source> {
        let hints = self.search_hints(stored.as_ref());
        let polled_nodes = match &self.polled {
            Polled::Nodes { nodes, .. } => nodes.clone(),
            Polled::Store(_) | Polled::Folder(_) => Vec::new(),
        };
        let polls_only_public_nodes =
            matches!(self.polled, Polled::Nodes { are_all_public: true, .. });
        let node_of_stream =
            self.node_of_stream.map(|node| node.sharing_limits_with(&polled_nodes));
        let nodes = Nodes::new(self.polled.into_endpoints(hints));
        let fetcher = Fetcher::new(nodes, self.filters, stored);
        Arc::new(SuiSource {
            blocks: SharedBlocks::new(fetcher.clone()),
            list_events: Arc::new(OptionalRoute::new("`ListEvents`")),
            fetcher,
            collectors: self.collectors,
            polled_nodes,
            polls_only_public_nodes,
            streams: self.streams,
            node_of_stream,
        })
    }
}

struct SuiSource {
    fetcher: Fetcher,
    blocks: Arc<SharedBlocks<Fetcher>>,
    list_events: Arc<OptionalRoute>,
    collectors: Vec<Arc<CollectorSpec>>,
    /// Empty where a store or a folder is polled.
    polled_nodes: Vec<Grpc>,
    polls_only_public_nodes: bool,
    /// Whether to stream at all.
    streams: bool,
    /// The node of `--streaming-url`. Without it, the polled nodes are streamed from.
    node_of_stream: Option<Grpc>,
}

impl SuiSource {
    /// The search for the events of `collector`, unless every checkpoint has to be fetched anyway.
    fn event_search(&self, collector: usize) -> Option<EventSearch> {
        let filters = &self.fetcher.filters;
        let CheckpointFilter::Events(ty) = &filters[collector] else { return None };
        let are_all_events =
            filters.iter().all(|filter| matches!(filter, CheckpointFilter::Events(_)));
        // Only the checkpoint after the stored one can still prove the chain.
        let may_skip = are_all_events && self.fetcher.unproved().is_none();
        (may_skip && !self.polled_nodes.is_empty()).then(|| EventSearch {
            nodes: Arc::clone(&self.fetcher.nodes),
            route: Arc::clone(&self.list_events),
            ty: ty.clone(),
        })
    }

    /// The node of `--streaming-url`, if it shows in time that it is on the polled chain.
    async fn checked_node_of_stream(&self, chain_id: &str) -> Result<Option<&Grpc>, Error> {
        let Some(node) = &self.node_of_stream else { return Ok(None) };
        let time_limit = node.limiter().paced_timeout(STREAM_NODE_TIMEOUT);
        match timeout(time_limit, self.fetcher.prove_same_chain(node, chain_id)).await {
            Ok(Ok(())) => Ok(Some(node)),
            Ok(Err(Fault::OtherChain(other))) => Err(Error::wrong_chain(
                format!("{} is on chain {other}, and the polled source is on another", node.name()),
                "correct `--streaming-url`",
            )),
            Ok(Err(_)) | Err(_) => Ok(None),
        }
    }
}

#[async_trait]
impl Source for SuiSource {
    fn nodes(&self) -> &Arc<NodePool> {
        self.fetcher.nodes.pool()
    }

    async fn check(&self, chain_id: &str) -> Vec<Error> {
        if let Err(error) = self.fetcher.prove_stored_chain(chain_id).await {
            return vec![error];
        }
        let has_packages = match self.checked_node_of_stream(chain_id).await {
            Ok(node_of_stream) => node_of_stream.is_some() || !self.polled_nodes.is_empty(),
            Err(error) => return vec![error],
        };
        let Some(modules) = self.modules().filter(|_| has_packages) else { return Vec::new() };
        let mut events = Vec::new();
        for (collector, filter) in self.collectors.iter().zip(&*self.fetcher.filters) {
            if let CheckpointFilter::Events(ty) | CheckpointFilter::Objects(ty) = filter {
                events.push((&**collector, ty));
            }
        }
        abi::check(Chain::Sui, modules, events).await
    }

    fn modules(&self) -> Option<Arc<dyn Modules>> {
        match &self.node_of_stream {
            _ if !self.polled_nodes.is_empty() => Some(self.fetcher.nodes.clone()),
            Some(node) => Some(Arc::new(node.clone())),
            None => None,
        }
    }

    fn state_routes(&self) -> StateRoutes {
        let coins = match &self.node_of_stream {
            _ if !self.polled_nodes.is_empty() => {
                Ok(Coins::Polled(Arc::clone(&self.fetcher.nodes)))
            }
            Some(node) => Ok(Coins::OfStream(node.clone().into())),
            None => Err(Error::usage(
                "a store or a folder of checkpoints knows nothing of coins",
                "add a node with `--streaming-url`, or poll one with `--rpc-url`",
            )),
        };
        StateRoutes {
            coins: coins.map(|coins| Arc::new(coins) as Arc<dyn StateRoute<String>>),
            views: None,
        }
    }

    async fn block_time(&self, height: Height) -> Result<Timestamp, Error> {
        self.fetcher.time_of(height).await
    }

    fn reader(&self, collector: usize, first: Height, _: &Storage) -> Box<dyn Reader> {
        let (blocks, search) = (Arc::clone(&self.blocks), self.event_search(collector));
        Box::new(ReaderByLane::new(first, move |lane, first| match &search {
            // At the tip, a node's index of events is behind its checkpoints.
            Some(search) if lane == Lane::Backfill => {
                Box::new(ListedReader::new(search.clone(), &blocks, collector, first))
            }
            _ => Box::new(Scanner::new(&blocks, collector, first)),
        }))
    }

    fn cost_warning(&self, _: usize, checkpoints: u64) -> Option<String> {
        (self.polls_only_public_nodes && checkpoints > MANY_CHECKPOINTS).then(|| {
            format!(
                "it has {checkpoints} checkpoints to catch up, and a public node gives fewer a second \
                 than the chain makes; unless its event is rare, backfill from a store with `--remote-store-url`"
            )
        })
    }

    fn stream_endpoints(&self) -> Vec<Box<dyn StreamEndpoint>> {
        let nodes = match &self.node_of_stream {
            Some(node) => std::slice::from_ref(node),
            None if self.streams => &self.polled_nodes,
            None => &[],
        };
        let endpoint = |node: &Grpc| -> Box<dyn StreamEndpoint> {
            Box::new(CheckpointEndpoint { node: node.clone(), fetcher: self.fetcher.clone() })
        };
        nodes.iter().map(endpoint).collect()
    }
}
