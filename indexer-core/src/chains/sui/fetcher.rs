//! One checkpoint from the polled source, and proof that it is of the database's chain.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::checkpoint::{self, CheckpointFilter, Summary};
use super::endpoint::Endpoint;
use super::grpc::Grpc;
use crate::height::Height;
use crate::net::{BlockRef, Fault, Lane, Nodes, UNKNOWN_CHAIN};
use crate::source::shared::Fetch;
use crate::source::{Block, StoredBlock};
use crate::{Error, Timestamp};

#[derive(Clone)]
pub(crate) struct Fetcher {
    pub(super) nodes: Arc<Nodes<Endpoint>>,
    pub(super) filters: Arc<[CheckpointFilter]>,
    stored: Option<StoredBlock>,
    /// Set if the source lacked the stored checkpoint at the start. Later reads then look out for it.
    is_stored_unproved: Arc<AtomicBool>,
}

impl Fetcher {
    pub(super) fn new(
        nodes: Arc<Nodes<Endpoint>>,
        filters: Arc<[CheckpointFilter]>,
        stored: Option<StoredBlock>,
    ) -> Self {
        Self { nodes, filters, stored, is_stored_unproved: Arc::default() }
    }

    /// The stored checkpoint, if the source could not show at the start that it has the same.
    pub(super) fn unproved(&self) -> Option<&BlockRef> {
        let stored = self.stored.as_ref()?;
        self.is_stored_unproved.load(Ordering::Relaxed).then_some(&stored.block)
    }

    async fn fetch_from(
        &self,
        endpoint: &Endpoint,
        height: Height,
    ) -> Result<(Block, Summary), Fault> {
        let filters = Arc::clone(&self.filters);
        let read = move |checkpoint, summary| {
            let block = checkpoint::read(&checkpoint, &summary, &filters)?;
            Ok((block, summary))
        };
        match endpoint.read(height, read).await? {
            Some(found) => Ok(found),
            None => Err(endpoint.absence(height).await),
        }
    }

    pub(super) async fn time_of(&self, height: Height) -> Result<Timestamp, Error> {
        let request = |endpoint| self.fetch_from(endpoint, height);
        let (_, summary) = self.nodes.ask_about(height, Lane::Tip, request).await?;
        Ok(summary.time)
    }

    /// Fails unless the node of the stream is on the chain that is polled.
    pub(super) async fn prove_same_chain(&self, node: &Grpc, chain_id: &str) -> Result<(), Fault> {
        let info = node.info().await?;
        let stored = self.stored.as_ref().map(|stored| &*stored.chain_id);
        let is_same = match [chain_id].into_iter().chain(stored).find(|id| *id != UNKNOWN_CHAIN) {
            Some(id) if info.chain_id != UNKNOWN_CHAIN => id == info.chain_id,
            _ => {
                let height = info.tip.min(self.nodes.pool().tip());
                let streaming_node = Endpoint::Node(node.clone());
                match tokio::join!(self.polled_summary(height), streaming_node.summary(height)) {
                    (Some(polled), Ok(Some(streamed))) => polled.digest == streamed.digest,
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

    /// The summary of the checkpoint `height`, if the polled source gives it soon.
    async fn polled_summary(&self, height: Height) -> Option<Summary> {
        self.nodes.ask_briefly(|endpoint| endpoint.summary(height)).await.flatten()
    }

    /// Fails unless `node` has the database's checkpoint, where the polled source could not show it.
    pub(super) async fn prove_for_stream(&self, node: &Grpc) -> Result<(), Fault> {
        let Some(reference_block) = self.unproved() else { return Ok(()) };
        match Endpoint::Node(node.clone()).summary(reference_block.height).await? {
            Some(summary) if continues(&summary, reference_block).is_ok() => Ok(()),
            _ => Err(Fault::Busy(format!(
                "it lacks block {}, which the database has indexed",
                reference_block.height
            ))),
        }
    }

    /// Where either side cannot name its chain, the stored digest has to be found again.
    pub(super) async fn prove_stored_chain(&self, chain_id: &str) -> Result<(), Error> {
        let Some(StoredBlock { chain_id: stored_id, block: reference_block }) = &self.stored else {
            return Ok(());
        };
        if stored_id != UNKNOWN_CHAIN && chain_id != UNKNOWN_CHAIN {
            return Ok(());
        }
        for height in [reference_block.height, reference_block.height + 1] {
            if let Some(summary) = self.polled_summary(height).await {
                return continues(&summary, reference_block);
            }
        }
        tracing::warn!(
            height = reference_block.height.to_i64(),
            "the source lacks checkpoint {}, so it is not yet known to be of the database's chain",
            reference_block.height
        );
        self.is_stored_unproved.store(true, Ordering::Relaxed);
        Ok(())
    }
}

/// Fails if `summary` is that of `reference_block` or of the next checkpoint, and says another digest.
fn continues(summary: &Summary, reference_block: &BlockRef) -> Result<(), Error> {
    let digest = match summary.height {
        height if height == reference_block.height => Some(&summary.digest),
        height if height == reference_block.height.next() => summary.previous_digest.as_ref(),
        _ => None,
    };
    let Some(other) = digest.filter(|digest| **digest != reference_block.hash) else {
        return Ok(());
    };
    Err(Error::wrong_chain(
        format!(
            "the source is of another chain: its checkpoint {} is {other}, not the one that the database has indexed",
            reference_block.height
        ),
        "use a source of the database's chain, or another `--database-url` for this one",
    ))
}

impl Fetch for Fetcher {
    type Block = Block;
    type Part = ();

    async fn fetch(&self, height: Height, (): (), lane: Lane) -> Result<Block, Error> {
        let request = |endpoint| self.fetch_from(endpoint, height);
        let (block, summary) = self.nodes.ask_about(height, lane, request).await?;
        if let Some(reference_block) = self.unproved() {
            continues(&summary, reference_block)?;
        }
        Ok(block)
    }

    fn window(&self) -> usize {
        self.nodes.pool().window()
    }
}
