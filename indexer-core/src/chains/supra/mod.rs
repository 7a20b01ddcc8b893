//! Supra as a source: everything that knows its routes and its JSON.

mod abi;
mod block;
mod client;
mod details;
pub(crate) mod doctor;
mod page;
mod page_size;
mod plain;
mod plan;
mod reader;
mod rpc;
mod stream;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use supra_indexer_model::chain::Chain;

use block::Wanted;
use client::Client;
use details::{BlockFetcher, DetailReader};
use plain::PlainReader;
use reader::{Budget, EventReader};
use stream::BlockStream;

use crate::Error;
use crate::collector_spec::CollectorSpec;
use crate::config::{NodeSettings, Settings};
use crate::net::http::Http;
use crate::net::{Caps, Fault, Lane, Nodes};
use crate::source::scanner::Scanner;
use crate::source::shared::SharedBlocks;
use crate::source::{Batch, Reader, Source};

pub(crate) struct Supra {
    nodes: Arc<Nodes<Client>>,
    collectors: Vec<Arc<CollectorSpec>>,
    /// The event of each collector.
    wanted: Arc<[Wanted]>,
    budget: Arc<Budget>,
    blocks: Arc<SharedBlocks<BlockFetcher<Client>>>,
    streams: Vec<Http>,
    /// Whether the events route has been seen to list a transaction that did not finish.
    lists_unfinished: Arc<AtomicBool>,
}

/// The cheapest way to poll for what a collector wants.
pub(crate) enum AnyReader {
    Events(Box<PlainReader<Client>>),
    Details(Box<DetailReader<Client>>),
    /// A node finds events only by their whole type, so `_` leaves no other way.
    Blocks(Scanner<BlockFetcher<Client>>),
}

impl Reader for AnyReader {
    async fn next(&mut self, last: u64, lane: Lane) -> Result<Batch, Error> {
        match self {
            Self::Events(reader) => reader.next(last, lane).await,
            Self::Details(reader) => reader.next(last, lane).await,
            Self::Blocks(reader) => reader.next(last, lane).await,
        }
    }
}

impl Supra {
    pub fn new(settings: &Settings, collectors: &[Arc<CollectorSpec>]) -> Result<Self, Error> {
        let nodes = nodes(&settings.nodes)?;
        let wanted = collectors.iter().map(|collector| {
            let ty = collector.move_type(&settings.addresses)?;
            Ok(Wanted { ty, block_details: collector.block_details })
        });
        let wanted = wanted.collect::<Result<Arc<[_]>, Error>>()?;
        let fetcher = BlockFetcher { nodes: Arc::clone(&nodes), wanted: Arc::clone(&wanted) };
        Ok(Self {
            blocks: SharedBlocks::new(fetcher),
            streams: stream::places(&settings.nodes, nodes.all())?,
            nodes,
            collectors: collectors.to_vec(),
            wanted,
            lists_unfinished: Arc::default(),
            budget: Budget::new(caps(&settings.nodes).in_flight),
        })
    }
}

impl Source for Supra {
    type Node = Client;
    type Reader = AnyReader;
    type Stream = BlockStream;

    const HAS_DEFAULT_START: bool = true;
    const TIP_LAG: Duration = Duration::from_secs(1);

    fn nodes(&self) -> &Arc<Nodes<Client>> {
        &self.nodes
    }

    fn event_type(&self, collector: usize) -> String {
        self.wanted[collector].ty.to_string()
    }

    async fn check(&self, _: &str) -> Vec<Error> {
        let events =
            self.collectors.iter().zip(&*self.wanted).map(|(own, wanted)| (&**own, &wanted.ty));
        crate::source::abi::check(Chain::Supra, self.nodes.clone(), events.collect()).await
    }

    fn reader(&self, collector: usize, first: u64) -> AnyReader {
        let Wanted { ty, block_details } = &self.wanted[collector];
        if ty.has_wildcard() {
            return AnyReader::Blocks(Scanner::new(&self.blocks, collector, first));
        }
        let events =
            EventReader::new(Arc::clone(&self.nodes), ty.clone(), first, Arc::clone(&self.budget));
        if *block_details || self.lists_unfinished.load(Ordering::Relaxed) {
            return AnyReader::Details(
                DetailReader::new(events, &self.blocks, collector, first).into(),
            );
        }
        let lists_unfinished = Arc::clone(&self.lists_unfinished);
        AnyReader::Events(
            PlainReader::new(events, &self.blocks, collector, first, lists_unfinished).into(),
        )
    }

    fn cost(&self, collector: usize, blocks: u64) -> Option<String> {
        self.wanted[collector].ty.has_wildcard().then(|| {
            let hours = blocks as f64 / (100.0 * 3_600.0);
            format!(
                "`_` in its type means a request for every block that is not streamed: {blocks} to \
                 catch up, or {hours:.1} hours at 100 a second. Full type arguments need far fewer"
            )
        })
    }

    fn stream_count(&self) -> usize {
        self.streams.len()
    }

    fn stream_name(&self, place: usize) -> Option<&str> {
        Some(self.streams[place].name())
    }

    async fn subscribe(&self, place: usize, chain_id: &str) -> Result<BlockStream, Fault> {
        BlockStream::subscribe(self.streams[place].clone(), chain_id, Arc::clone(&self.wanted))
            .await
    }
}

fn caps(settings: &NodeSettings) -> Caps {
    settings.caps(32, None)
}

fn clients(settings: &NodeSettings) -> Result<Vec<Client>, Error> {
    let urls = settings.urls_or(|network| format!("https://rpc-{network}.supra.com"))?;
    urls.into_iter().map(|url| Client::new(url, settings.outbound(caps(settings)))).collect()
}

pub(crate) fn nodes(settings: &NodeSettings) -> Result<Arc<Nodes<Client>>, Error> {
    Ok(Nodes::new(clients(settings)?))
}
