//! Supra as a source: everything that knows its routes and its JSON.

mod abi;
mod block;
mod client;
mod page;
mod plan;
mod reader;
mod rpc;
mod stream;

use std::sync::Arc;

use supra_indexer_model::move_type::StructType;

pub use abi::AbiClient;
use client::Client;
use reader::{Budget, EventReader};
use rpc::Rpc;
use stream::BlockStream;

use crate::config::{NodeSettings, Settings};
use crate::engine::source::Source;
use crate::engine::{Job, Registration};
use crate::net::http::Http;
use crate::net::{Fault, Nodes};
use crate::{Error, Network};

pub(crate) struct Supra<R = Client> {
    nodes: Arc<Nodes<R>>,
    network: Option<Network>,
    jobs: Vec<Job>,
    /// The event of each job.
    events: Arc<[StructType]>,
    budget: Arc<Budget>,
    streams: Vec<Http>,
}

impl Supra {
    pub fn new(
        settings: &Settings,
        registrations: Vec<Registration>,
    ) -> Result<(Self, Vec<Job>), Error> {
        let clients = clients(&settings.nodes)?;
        let (mut jobs, mut events) = (Vec::new(), Vec::new());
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
            jobs.push(Job { registration: Arc::new(registration), event_type: event.to_string() });
            events.push(event);
        }
        let source = Self {
            streams: stream::places(&settings.nodes, &clients)?,
            nodes: Nodes::new(clients, settings.nodes.caps),
            network: settings.nodes.network,
            jobs: jobs.clone(),
            events: events.into(),
            budget: Budget::new(settings.nodes.caps.in_flight),
        };
        Ok((source, jobs))
    }
}

impl<R: Rpc> Source for Supra<R> {
    type Node = R;
    type Reader = EventReader<R>;
    type Stream = BlockStream;

    fn nodes(&self) -> &Arc<Nodes<R>> {
        &self.nodes
    }

    async fn check(&self, chain_id: &str) -> Vec<Error> {
        match check_network(self.network, chain_id) {
            Ok(()) => abi::check(&self.nodes, self.jobs.iter().zip(&*self.events).collect()).await,
            Err(error) => vec![error],
        }
    }

    fn reader(&self, collector: usize, first: u64) -> EventReader<R> {
        EventReader::new(
            Arc::clone(&self.nodes),
            self.events[collector].clone(),
            first,
            self.budget.clone(),
        )
    }

    fn stream_count(&self) -> usize {
        self.streams.len()
    }

    async fn subscribe(&self, place: usize, chain_id: &str) -> Result<BlockStream, Fault> {
        BlockStream::subscribe(self.streams[place].clone(), chain_id, Arc::clone(&self.events))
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
