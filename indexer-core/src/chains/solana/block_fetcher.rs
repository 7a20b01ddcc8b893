//! One slot's whole block from the nodes, for `--backfill-by-block`.

use std::sync::Arc;

use super::block;
use super::client::Client;
use super::filter::TransactionFilter;
use crate::Error;
use crate::height::Height;
use crate::net::{Fault, Lane, Nodes};
use crate::source::Block;
use crate::source::shared::Fetch;

pub(super) struct BlockFetcher {
    pub nodes: Arc<Nodes<Client>>,
    pub filters: Arc<[TransactionFilter]>,
}

impl BlockFetcher {
    async fn fetch_from(&self, node: &Client, slot: Height) -> Result<Block, Fault> {
        let unusable = |reason: &str| {
            Fault::Lacking(format!(
                "the block of slot {slot} cannot be used with `--backfill-by-block`: {}",
                node.http().quote(reason)
            ))
        };
        let Some(json) = node.whole_block(slot).await? else {
            return match node.block_after_skipped(slot).await? {
                Some(_) => Ok(Block { height: slot, hash: None, items: Vec::new() }),
                None => Err(Fault::Lacking(format!("it lacks the block of slot {slot}"))),
            };
        };
        // A block has megabytes of JSON, which would hold up an async thread.
        let filters = Arc::clone(&self.filters);
        match tokio::task::spawn_blocking(move || block::read(&json, slot, &filters)).await {
            Ok(block) => block.map_err(|malformed| unusable(malformed.reason())),
            Err(panic) => Err(unusable(&panic.to_string())),
        }
    }
}

impl Fetch for BlockFetcher {
    type Block = Block;
    type Part = ();

    async fn fetch(&self, slot: Height, (): (), lane: Lane) -> Result<Block, Error> {
        self.nodes.ask_about(slot, lane, |node| self.fetch_from(node, slot)).await
    }

    fn window(&self) -> usize {
        self.nodes.pool().window()
    }
}
