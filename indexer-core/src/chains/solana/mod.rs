//! Solana as a source: each program's signatures are listed, and their transactions fetched.
//!
//! ```text
//! walk (signatures, oldest first) ─ reader ─ fetcher ─ transaction (parsed) ─ wanted ─ events
//! ```

mod activity;
mod bookmarks;
mod client;
mod data_line;
pub(crate) mod doctor;
mod emitted;
mod fetcher;
mod method_rates;
mod pages;
mod reader;
mod rpc;
mod served;
mod tables;
mod transaction;
mod waker;
mod walk;
mod wanted;

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::sync::Arc;

use url::Url;

pub(crate) use activity::track;
use bookmarks::Attached;
use client::Client;
use fetcher::Fetcher;
use reader::ProgramReader;
pub(crate) use tables::TABLES;
use waker::Waker;
use walk::Walk;
use wanted::Wanted;

use crate::collector_spec::CollectorSpec;
use crate::config::{NodeSettings, Settings};
use crate::db::{Access, Database};
use crate::net::http::Http;
use crate::net::{Caps, Fault, Nodes};
use crate::source::Source;
use crate::source::listing::Listing;
use crate::source::shared::SharedBlocks;
use crate::{Error, Network};

const IN_FLIGHT: usize = 8;
/// The public nodes document 40 requests of one method in 10 s.
const PUBLIC_RATE: f64 = 4.0;
/// What they have been seen to allow in 10 s, of each method that reads history.
const PUBLIC_HISTORY_CALLS: u32 = 10;

pub(crate) struct Solana {
    nodes: Arc<Nodes<Client>>,
    wanted: Arc<[Wanted]>,
    /// One for each program, which all its collectors share.
    walks: BTreeMap<String, Arc<Walk<Client>>>,
    transactions: Arc<SharedBlocks<Fetcher<Client>>>,
    database: Attached,
    waker: Waker,
}

fn is_public(url: &Url) -> bool {
    url.domain().is_some_and(|host| host.ends_with(".solana.com"))
}

fn caps(settings: &NodeSettings, is_public: bool) -> Caps {
    settings.caps(IN_FLIGHT, is_public.then_some(PUBLIC_RATE))
}

fn clients(settings: &NodeSettings) -> Result<Vec<Client>, Error> {
    let urls = settings.urls_or(|network| match network {
        Network::Mainnet => "https://api.mainnet-beta.solana.com".to_owned(),
        other => format!("https://api.{other}.solana.com"),
    })?;
    let client = |url: Url| {
        let is_public = is_public(&url);
        let http = Http::new(url, settings.outbound(caps(settings, is_public)))?;
        let client = Client::new(http, settings.max_transaction_version.unwrap_or(1));
        if is_public {
            client.assume_history_limit(PUBLIC_HISTORY_CALLS);
        }
        Ok(client)
    };
    urls.into_iter().map(client).collect()
}

impl Solana {
    pub fn new(settings: &Settings, collectors: &[Arc<CollectorSpec>]) -> Result<Self, Error> {
        let settings = &settings.nodes;
        let nodes = Nodes::new(clients(settings)?);

        let wanted = collectors.iter().map(|collector| Wanted::of(collector));
        let (wanted, database) = (wanted.collect::<Result<Arc<[_]>, _>>()?, Arc::default());
        let walk = |Wanted { program, .. }: &Wanted| {
            (
                program.clone(),
                Arc::new(Walk::new(Arc::clone(&nodes), program.clone(), Arc::clone(&database))),
            )
        };
        let of_nodes: Vec<_> = nodes.all().map(Client::http).collect();
        let places = waker::places(settings, &of_nodes, caps(settings, false))?;
        Ok(Self {
            walks: wanted.iter().map(walk).collect(),
            transactions: SharedBlocks::new(Fetcher::new(Arc::clone(&nodes), Arc::clone(&wanted))),
            waker: Waker::new(places, settings.poll_interval),
            nodes,
            wanted,
            database,
        })
    }
}

impl Source for Solana {
    type Node = Client;
    type Reader = ProgramReader<Client>;
    type Stream = Infallible;

    fn nodes(&self) -> &Arc<Nodes<Client>> {
        &self.nodes
    }

    fn event_type(&self, collector: usize) -> String {
        self.wanted[collector].to_string()
    }

    fn attach(&self, database: &Database, access: Access) {
        self.database.get_or_init(|| (database.clone(), access));
    }

    fn set_caught_up(&self, collector: usize, has_caught_up: bool) {
        self.waker.set_caught_up(collector, &self.wanted[collector].program, has_caught_up);
    }

    async fn run_beside(self: Arc<Self>) {
        self.waker.run(|| self.nodes.hurry()).await;
    }

    fn reader(&self, collector: usize, first: u64) -> ProgramReader<Client> {
        let wanted = self.wanted[collector].clone();
        let walk = Arc::clone(&self.walks[&wanted.program]);
        ProgramReader::new(wanted, walk, Listing::new(&self.transactions, collector, first))
    }

    /// `logsSubscribe` has no inner instructions and no replay, so it only wakes the poller.
    fn stream_count(&self) -> usize {
        0
    }

    async fn subscribe(&self, _: usize, _: &str) -> Result<Infallible, Fault> {
        Err(Fault::Refused("Solana has no stream of blocks".to_owned()))
    }
}
