//! Supra as a source. Each collector gets the cheapest reader that can serve it:
//!
//! | The collector has | Reader | It asks for |
//! |---|---|---|
//! | a whole type | [`PlainReader`] | pages of the events route |
//! | `block_time`, `tx_sender` or `tx_function` | [`PlainReader`] | those pages, and then the times or transactions in bulk |
//! | `block_details` | [`DetailReader`] | those pages, and then each block that has an event |
//! | `_` in its type | [`Scanner`] | every block, since a node finds events only by their whole type |
//! | a function | [`Scanner`] | every block, since no route finds calls |

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use async_trait::async_trait;
use supra_indexer_model::address::AddressBook;
use supra_indexer_model::built_in::BlockOptions;
use supra_indexer_model::chain::Chain;

use super::block::BlockFilter;
use super::bulk::{AnswerFetcher, BulkSource};
use super::client::Client;
use super::coins::Coins;
use super::details::{BlockFetcher, DetailReader};
use super::plain::{PlainReader, PlainSource};
use super::reader::{Budget, EventReader, EventSource};
use super::stream::{self, BlockEndpoint};
use super::views::Views;
use super::{caps, clients};
use crate::chain_state::StateRoutes;
use crate::collector_spec::{CollectorSpec, Subscription};
use crate::config::Settings;
use crate::height::Height;
use crate::net::http::Http;
use crate::net::{Lane, NodePool, Nodes};
use crate::source::scanner::Scanner;
use crate::source::shared::SharedBlocks;
use crate::source::{Reader, Source, SourceOpener, Storage, StoredBlock, StreamEndpoint, abi};
use crate::{Error, Timestamp};

/// Reading this many is over before a warning could help.
const FEW_BLOCKS: u64 = 100;

pub(super) struct SupraSource {
    addresses: AddressBook,
    nodes: Arc<Nodes<Client>>,
    collectors: Vec<Arc<CollectorSpec>>,
    /// One for each collector.
    filters: Arc<[BlockFilter]>,
    budget: Arc<Budget>,
    blocks: Arc<SharedBlocks<BlockFetcher<Client>>>,
    answers: Arc<SharedBlocks<AnswerFetcher>>,
    stream_servers: Vec<Http>,
    /// Whether the events route has been seen to list a transaction that did not finish.
    lists_unfinished: Arc<AtomicBool>,
}

impl SupraSource {
    pub fn new(settings: &Settings, collectors: &[Arc<CollectorSpec>]) -> Result<Self, Error> {
        let nodes = Nodes::new(clients(&settings.nodes)?);
        let filters = collectors.iter().map(|collector| filter_of(collector, settings));
        let filters = filters.collect::<Result<Arc<[_]>, Error>>()?;
        let fetcher = BlockFetcher { nodes: Arc::clone(&nodes), filters: Arc::clone(&filters) };
        let needs_functions = filters.iter().any(BlockFilter::needs_payloads);
        Ok(Self {
            answers: SharedBlocks::new(AnswerFetcher::new(Arc::clone(&nodes), needs_functions)),
            addresses: settings.collection.addresses.clone(),
            blocks: SharedBlocks::new(fetcher),
            stream_servers: stream::servers(&settings.nodes, nodes.all())?,
            nodes,
            collectors: collectors.to_vec(),
            filters,
            lists_unfinished: Arc::default(),
            budget: Budget::new(caps(&settings.nodes).in_flight),
        })
    }
}

fn filter_of(collector: &CollectorSpec, settings: &Settings) -> Result<BlockFilter, Error> {
    let ty = || collector.move_type(&settings.collection.addresses);
    match collector.subscription {
        Subscription::MoveEvent { block_options, .. } => {
            Ok(BlockFilter::Events(ty()?, block_options))
        }
        Subscription::MoveCall { .. } => Ok(BlockFilter::Calls(ty()?)),
        _ => Err(collector.unsupported()),
    }
}

/// The source needs nothing from earlier runs, so it is its own opener.
impl SourceOpener for SupraSource {
    fn event_type(&self, collector: usize) -> String {
        self.filters[collector].ty().to_string()
    }

    fn open(self: Box<Self>, _: Option<StoredBlock>) -> Arc<dyn Source> {
        Arc::new(*self)
    }
}

#[async_trait]
impl Source for SupraSource {
    fn nodes(&self) -> &Arc<NodePool> {
        self.nodes.pool()
    }

    async fn check(&self, _: &str) -> Vec<Error> {
        let collectors = self.collectors.iter().zip(&*self.filters);
        let events = collectors.map(|(collector, filter)| (&**collector, filter.ty())).collect();
        abi::check(Chain::Supra, self.nodes.clone(), events).await
    }

    fn modules(&self) -> Option<Arc<dyn abi::Modules>> {
        Some(self.nodes.clone())
    }

    async fn block_time(&self, height: Height) -> Result<Timestamp, Error> {
        self.nodes.ask_about(height, Lane::Tip, |node| node.block_time(height)).await
    }

    fn reader(&self, collector: usize, first: Height, _: &Storage) -> Box<dyn Reader> {
        let (ty, options) = match &self.filters[collector] {
            BlockFilter::Events(ty, options) if !ty.has_wildcard() => (ty, options),
            _ => return Box::new(Scanner::new(&self.blocks, collector, first)),
        };
        let events = EventSource {
            nodes: Arc::clone(&self.nodes),
            event: Arc::new(ty.clone()),
            budget: Arc::clone(&self.budget),
        };
        if options.block_details {
            let events = EventReader::new(events, first);
            return Box::new(DetailReader::new(events, &self.blocks, collector, first));
        }
        let bulk = (*options != BlockOptions::NONE).then(|| BulkSource {
            answers: Arc::clone(&self.answers),
            collector,
            worker: self.collectors[collector].name,
            options: *options,
        });
        let blocks = Arc::clone(&self.blocks);
        let lists_unfinished = Arc::clone(&self.lists_unfinished);
        Box::new(PlainReader::new(
            PlainSource { events, blocks, bulk, collector, lists_unfinished },
            first,
        ))
    }

    fn cost_warning(&self, collector: usize, blocks: u64) -> Option<String> {
        let (cause, remedy) = match &self.filters[collector] {
            BlockFilter::Events(ty, _) if ty.has_wildcard() => {
                ("`_` in its type", "Full type arguments need far fewer".to_owned())
            }
            BlockFilter::Calls(_) if blocks > FEW_BLOCKS => {
                let name = self.collectors[collector].name;
                (
                    "a table of calls",
                    format!(
                        "While it has no rows, it can begin later, as with `--first-block-of {name}={}`",
                        self.nodes.pool().tip()
                    ),
                )
            }
            _ => return None,
        };
        let time = indicatif::HumanDuration(std::time::Duration::from_secs(blocks / 100));
        Some(format!(
            "{cause} means a request for every block that is not streamed: {blocks} to \
             catch up, or about {time} at 100 a second. {remedy}"
        ))
    }

    fn state_routes(&self) -> StateRoutes {
        let views = Views::new(Arc::clone(&self.nodes), self.addresses.clone());
        StateRoutes {
            coins: Ok(Arc::new(Coins(Arc::clone(&self.nodes)))),
            views: Some(Arc::new(views)),
        }
    }

    fn stream_endpoints(&self) -> Vec<Box<dyn StreamEndpoint>> {
        let endpoint = |server: &Http| -> Box<dyn StreamEndpoint> {
            Box::new(BlockEndpoint { server: server.clone(), filters: Arc::clone(&self.filters) })
        };
        self.stream_servers.iter().map(endpoint).collect()
    }
}
