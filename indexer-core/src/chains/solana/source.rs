//! Solana as a source. A node lists transactions only by address, so each collector reads its program's.
//!
//! ```text
//! walk (signatures, oldest first) ─ reader ─ fetcher ─┬─ transaction (parsed) ─ filter ─ items
//!    with `--backfill-by-block`: block_fetcher ─ block ─┘
//! ```

use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;

use super::block_fetcher::BlockFetcher;
use super::client::Client;
use super::coins::Coins;
use super::fetcher::Fetcher;
use super::filter::TransactionFilter;
use super::notifications::{self, Notifications};
use super::reader::ProgramReader;
use super::walk::Walk;
use super::{caps, clients};
use crate::chain_state::StateRoutes;
use crate::collector_spec::CollectorSpec;
use crate::config::Settings;
use crate::height::Height;
use crate::net::{Lane, NodePool, Nodes};
use crate::source::abi::Modules;
use crate::source::by_lane::ReaderByLane;
use crate::source::listing::Listing;
use crate::source::scanner::Scanner;
use crate::source::shared::SharedBlocks;
use crate::source::{Reader, Source, SourceOpener, Storage, StoredBlock, StreamEndpoint};
use crate::{Error, Timestamp};

pub(super) struct SolanaSource {
    nodes: Arc<Nodes<Client>>,
    /// One for each collector.
    filters: Arc<[TransactionFilter]>,
    /// One for each program, which all its collectors share.
    walks: BTreeMap<String, Arc<Walk<Client>>>,
    transactions: Arc<SharedBlocks<Fetcher<Client>>>,
    /// Present with `--backfill-by-block`.
    blocks: Option<Arc<SharedBlocks<BlockFetcher>>>,
    notifications: Notifications,
}

impl SolanaSource {
    pub fn new(settings: &Settings, collectors: &[Arc<CollectorSpec>]) -> Result<Self, Error> {
        let nodes = Nodes::new(clients(settings)?);
        let Settings { nodes: settings, solana, .. } = settings;
        let filters = collectors.iter().map(|collector| TransactionFilter::of(collector));
        let filters = filters.collect::<Result<Arc<[_]>, _>>()?;
        let mut walks = BTreeMap::new();
        for TransactionFilter { program, .. } in filters.iter() {
            walks.insert(program.clone(), Arc::new(Walk::new(Arc::clone(&nodes), program.clone())));
        }
        let polled: Vec<_> = nodes.all().map(Client::http).collect();
        let servers = notifications::servers(settings, &polled, caps(settings, false))?;
        let fetcher =
            Fetcher::new(Arc::clone(&nodes), Arc::clone(&filters), solana.batch_size.unwrap_or(1));
        let block_fetcher =
            BlockFetcher { nodes: Arc::clone(&nodes), filters: Arc::clone(&filters) };
        Ok(Self {
            blocks: solana.backfills_by_block.then(|| SharedBlocks::new(block_fetcher)),
            nodes,
            filters,
            walks,
            transactions: SharedBlocks::new(fetcher),
            notifications: Notifications::new(servers, settings.poll_interval),
        })
    }
}

/// The source needs nothing from earlier runs, so it is its own opener.
impl SourceOpener for SolanaSource {
    fn event_type(&self, collector: usize) -> String {
        self.filters[collector].to_string()
    }

    fn open(self: Box<Self>, _: Option<StoredBlock>) -> Arc<dyn Source> {
        Arc::new(*self)
    }
}

#[async_trait]
impl Source for SolanaSource {
    fn nodes(&self) -> &Arc<NodePool> {
        self.nodes.pool()
    }

    /// A node knows nothing of a program's types.
    fn modules(&self) -> Option<Arc<dyn Modules>> {
        None
    }

    fn state_routes(&self) -> StateRoutes {
        StateRoutes { coins: Ok(Arc::new(Coins(Arc::clone(&self.nodes)))), views: None }
    }

    async fn block_time(&self, slot: Height) -> Result<Timestamp, Error> {
        self.nodes.ask_about(slot, Lane::Tip, |node| node.time_of_block_from(slot)).await
    }

    fn reader(&self, collector: usize, first: Height, storage: &Storage) -> Box<dyn Reader> {
        let filter = self.filters[collector].clone();
        let walk = Arc::clone(&self.walks[&filter.program]);
        let (transactions, blocks) = (Arc::clone(&self.transactions), self.blocks.clone());
        let storage = storage.clone();
        let by_signature = move |first| -> Box<dyn Reader> {
            let listing = Listing::new(&transactions, collector, first);
            Box::new(ProgramReader::new(
                filter.clone(),
                Arc::clone(&walk),
                storage.clone(),
                listing,
            ))
        };
        let Some(blocks) = blocks else { return by_signature(first) };
        Box::new(ReaderByLane::new(first, move |lane, first| match lane {
            Lane::Backfill => Box::new(Scanner::new(&blocks, collector, first)),
            Lane::Tip => by_signature(first),
        }))
    }

    /// `logsSubscribe` has no inner instructions and no replay, so it only prompts a poll.
    fn stream_endpoints(&self) -> Vec<Box<dyn StreamEndpoint>> {
        Vec::new()
    }

    fn set_caught_up(&self, collector: usize, has_caught_up: bool) {
        self.notifications.set_caught_up(
            collector,
            &self.filters[collector].program,
            has_caught_up,
        );
    }

    async fn listen_for_notifications(&self) {
        self.notifications.run(|| self.nodes.pool().poll_tip_soon()).await;
    }
}
