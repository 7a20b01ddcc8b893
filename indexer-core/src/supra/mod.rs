//! Supra as a source: everything that knows its routes and its JSON.

mod abi;
mod block;
mod client;
mod details;
mod page;
mod plan;
mod reader;
mod rpc;
mod stream;

use std::sync::Arc;

use supra_indexer_model::move_type::StructType;

pub use abi::AbiClient;
use block::Wanted;
use client::Client;
use details::{BlockFetcher, DetailReader};
use reader::{Budget, EventReader};
use rpc::Rpc;
use stream::BlockStream;

use crate::config::{NodeSettings, Settings};
use crate::engine::scanner::Scanner;
use crate::engine::shared::SharedBlocks;
use crate::engine::source::{Batch, Reader, Source};
use crate::engine::{Job, Registration};
use crate::net::http::Http;
use crate::net::{Fault, Lane, Nodes};
use crate::{Error, Network};

pub(crate) struct Supra<R: Rpc = Client> {
    nodes: Arc<Nodes<R>>,
    network: Option<Network>,
    jobs: Vec<Job>,
    /// The event of each job.
    wanted: Arc<[Wanted]>,
    budget: Arc<Budget>,
    blocks: Arc<SharedBlocks<BlockFetcher<R>>>,
    streams: Vec<Http>,
}

/// The cheapest way to poll for what a collector wants.
pub(crate) enum AnyReader<R: Rpc> {
    Events(EventReader<R>),
    Details(DetailReader<R>),
    /// A node finds events only by their whole type, so `_` leaves no other way.
    Blocks(Scanner<BlockFetcher<R>>),
}

impl<R: Rpc> Reader for AnyReader<R> {
    async fn next(&mut self, last: u64, lane: Lane) -> Result<Batch, Error> {
        match self {
            Self::Events(reader) => reader.next(last, lane).await,
            Self::Details(reader) => reader.next(last, lane).await,
            Self::Blocks(reader) => reader.next(last, lane).await,
        }
    }
}

impl Supra {
    pub fn new(
        settings: &Settings,
        registrations: &[Arc<Registration>],
    ) -> Result<(Self, Vec<Job>), Error> {
        let clients = clients(&settings.nodes)?;
        let (mut jobs, mut wanted) = (Vec::new(), Vec::new());
        for registration in registrations {
            let written = registration.event_type;
            let event: StructType = written.parse().map_err(|error| {
                let problem =
                    format!("the `EVENT_TYPE` of `{}` is malformed: {error}", registration.name);
                Error::new(problem, "write `ADDRESS::module::Name`")
            })?;
            let event = event.resolve(&settings.addresses);
            let event =
                event.map_err(|unknown| Error::usage(format!("`{written}` {unknown}"), ""))?;
            jobs.push(Job {
                registration: Arc::clone(registration),
                event_type: event.to_string(),
            });
            wanted.push(Wanted { ty: event, block_details: registration.block_details });
        }
        let streams = stream::places(&settings.nodes, &clients)?;
        let (nodes, wanted) = (Nodes::new(clients, settings.nodes.caps), Arc::from(wanted));
        let source = Self {
            blocks: SharedBlocks::new(BlockFetcher {
                nodes: Arc::clone(&nodes),
                wanted: Arc::clone(&wanted),
            }),
            streams,
            nodes,
            network: settings.nodes.network,
            jobs: jobs.clone(),
            wanted,
            budget: Budget::new(settings.nodes.caps.in_flight),
        };
        Ok((source, jobs))
    }
}

impl<R: Rpc> Source for Supra<R> {
    type Node = R;
    type Reader = AnyReader<R>;
    type Stream = BlockStream;

    fn nodes(&self) -> &Arc<Nodes<R>> {
        &self.nodes
    }

    async fn check(&self, chain_id: &str) -> Vec<Error> {
        match check_network(self.network, chain_id) {
            Ok(()) => {
                abi::check(
                    &self.nodes,
                    self.jobs.iter().zip(self.wanted.iter().map(|wanted| &wanted.ty)).collect(),
                )
                .await
            }
            Err(error) => vec![error],
        }
    }

    fn reader(&self, collector: usize, first: u64) -> AnyReader<R> {
        let Wanted { ty, block_details } = &self.wanted[collector];
        if ty.has_wildcard() {
            return AnyReader::Blocks(Scanner::new(&self.blocks, collector, first));
        }
        let events =
            EventReader::new(Arc::clone(&self.nodes), ty.clone(), first, Arc::clone(&self.budget));
        match block_details {
            true => AnyReader::Details(DetailReader::new(events, &self.blocks, collector, first)),
            false => AnyReader::Events(events),
        }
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

    async fn subscribe(&self, place: usize, chain_id: &str) -> Result<BlockStream, Fault> {
        BlockStream::subscribe(self.streams[place].clone(), chain_id, Arc::clone(&self.wanted))
            .await
    }
}

fn clients(settings: &NodeSettings) -> Result<Vec<Client>, Error> {
    let urls = match (&*settings.urls, settings.network) {
        ([], Some(network)) => {
            vec![
                format!("https://rpc-{network}.supra.com").parse().expect("each network has a URL"),
            ]
        }
        ([], None) => {
            let help = "pass `--network mainnet`, `testnet` or `devnet`, or `--rpc-url URL`";
            return Err(Error::usage("no node is given", help));
        }
        (urls, _) => urls.to_vec(),
    };
    urls.into_iter().map(|url| Client::new(url, &settings.headers)).collect()
}

fn check_network(network: Option<Network>, chain_id: &str) -> Result<(), Error> {
    let (network, expected) = match network {
        None => return Ok(()),
        Some(network @ Network::Mainnet) => (network, "8"),
        Some(network @ Network::Testnet) => (network, "6"),
        Some(network @ Network::Devnet) => (network, "50"),
    };
    if chain_id == expected {
        return Ok(());
    }
    let problem = format!("{network} is chain {expected}, but the node is on chain {chain_id}");
    Err(Error::new(problem, "correct `--network` or `--rpc-url`"))
}
