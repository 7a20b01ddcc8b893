//! Solana as a source: each program's signatures are listed, and their transactions fetched.
//!
//! ```text
//! walk (signatures, oldest first) ─ reader ─ fetcher ─ transaction (parsed) ─ wanted ─ events
//! ```

mod activity;
mod bookmarks;
mod client;
mod emitted;
mod fetcher;
mod pages;
mod reader;
mod rpc;
mod tables;
mod transaction;
mod waker;
mod walk;
mod wanted;

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::sync::{Arc, OnceLock};

pub(crate) use activity::track;
use client::Client;
use fetcher::Fetcher;
use reader::ProgramReader;
pub(crate) use tables::TABLES;
use walk::Walk;
use wanted::Wanted;

use crate::config::Settings;
use crate::db::Database;
use crate::engine::listing::Listing;
use crate::engine::shared::SharedBlocks;
use crate::engine::source::Source;
use crate::net::http::Http;
use crate::net::{Fault, Nodes, websocket};
use crate::registration::Registration;
use crate::{Error, Network};

/// The public nodes allow 40 requests of one method in 10 s.
const PUBLIC_RATE: f64 = 4.0;

pub(crate) struct Solana {
    nodes: Arc<Nodes<Client>>,
    wanted: Arc<[Wanted]>,
    /// One for each program, which all its collectors share.
    walks: BTreeMap<String, Arc<Walk<Client>>>,
    transactions: Arc<SharedBlocks<Fetcher<Client>>>,
    database: Arc<OnceLock<Database>>,
    socket: Option<Http>,
}

impl Solana {
    pub fn new(settings: &Settings, collectors: &[Arc<Registration>]) -> Result<Self, Error> {
        let settings = &settings.nodes;
        let urls = settings.urls_or(|network| match network {
            Network::Mainnet => "https://api.mainnet-beta.solana.com".to_owned(),
            other => format!("https://api.{other}.solana.com"),
        })?;
        let is_public =
            urls.iter().any(|url| url.domain().is_some_and(|host| host.ends_with(".solana.com")));
        let version = settings.max_transaction_version.unwrap_or(1);
        let clients = urls
            .iter()
            .map(|url| Ok(Client::new(Http::new(url.clone(), &settings.headers)?, version)));
        let clients = clients.collect::<Result<_, Error>>()?;
        let nodes = Nodes::new(clients, settings.caps(8, is_public.then_some(PUBLIC_RATE)));

        let wanted = collectors.iter().map(|collector| Wanted::of(collector));
        let (wanted, database) = (wanted.collect::<Result<Arc<[_]>, _>>()?, Arc::default());
        let walk = |Wanted { program, .. }: &Wanted| {
            (
                program.clone(),
                Arc::new(Walk::new(Arc::clone(&nodes), program.clone(), Arc::clone(&database))),
            )
        };
        let socket = settings
            .streaming_url
            .iter()
            .chain(&urls)
            .next()
            .filter(|_| settings.streams && websocket::IS_BUILT);
        Ok(Self {
            walks: wanted.iter().map(walk).collect(),
            transactions: SharedBlocks::new(Fetcher::new(Arc::clone(&nodes), Arc::clone(&wanted))),
            socket: socket
                .map(|url| Http::new(websocket::as_http(url.clone()), &settings.headers))
                .transpose()?,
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

    fn attach(&self, database: &Database) {
        self.database.get_or_init(|| database.clone());
    }

    async fn run_beside(self: Arc<Self>) {
        if let Some(socket) = &self.socket {
            waker::run(socket, self.walks.keys(), || self.nodes.hurry()).await;
        }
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
