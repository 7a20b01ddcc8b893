//! One checkpoint from the polled source, and proof that it is of the database's chain.

use std::sync::{Arc, OnceLock};

use super::checkpoint::{self, Summary, Wanted};
use super::endpoint::Endpoint;
use super::grpc::Grpc;
use crate::Error;
use crate::net::{BlockRef, Fault, Lane, Nodes, UNKNOWN_CHAIN};
use crate::source::Block;
use crate::source::shared::Fetch;

#[derive(Clone)]
pub(crate) struct Fetcher {
    pub(super) nodes: Arc<Nodes<Endpoint>>,
    pub(super) wanted: Arc<[Wanted]>,
    /// The chain that the database holds, and the newest checkpoint of it whose digest is stored.
    pub(super) stored: Arc<OnceLock<(String, BlockRef)>>,
    /// That checkpoint, while the source has yet to show that it has the same.
    unproved: Arc<OnceLock<BlockRef>>,
}

impl Fetcher {
    pub(super) fn new(nodes: Arc<Nodes<Endpoint>>, wanted: Arc<[Wanted]>) -> Self {
        Self { nodes, wanted, stored: Arc::default(), unproved: Arc::default() }
    }

    /// Fails unless the node of the stream is on the chain that is polled.
    pub(super) async fn prove_same_chain(&self, node: &Grpc, chain_id: &str) -> Result<(), Fault> {
        let info = node.info().await?;
        let stored = self.stored.get().map(|(stored, _)| &**stored);
        let is_same = match [chain_id].into_iter().chain(stored).find(|id| *id != UNKNOWN_CHAIN) {
            Some(id) if info.chain_id != UNKNOWN_CHAIN => id == info.chain_id,
            _ => {
                let height = info.tip.min(self.nodes.tip());
                let theirs = Endpoint::Node(node.clone());
                let ours = self.nodes.ask_briefly(|endpoint| endpoint.summary(height));
                match tokio::join!(ours, theirs.summary(height)) {
                    (Some(Some(ours)), Ok(Some(theirs))) => ours.digest == theirs.digest,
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

    /// Fails unless `node` has the database's checkpoint, where the polled source could not show it.
    pub(super) async fn prove_for_stream(&self, node: &Grpc) -> Result<(), Fault> {
        let Some(reference_block) = self.unproved.get() else { return Ok(()) };
        match Endpoint::Node(node.clone()).summary(reference_block.height).await? {
            Some(summary) if continues(&summary, reference_block).is_ok() => Ok(()),
            _ => Err(Fault::Busy(format!(
                "it lacks the database's checkpoint {}",
                reference_block.height
            ))),
        }
    }

    /// Where either side cannot name its chain, the stored digest has to be found again.
    pub(super) async fn prove_stored_chain(&self, chain_id: &str) -> Result<(), Error> {
        let is_in_doubt = |(stored, _): &&(String, _)| [stored, chain_id].contains(&UNKNOWN_CHAIN);
        let Some((_, reference_block)) = self.stored.get().filter(is_in_doubt) else {
            return Ok(());
        };
        for height in [reference_block.height, reference_block.height + 1] {
            if let Some(Some(summary)) =
                self.nodes.ask_briefly(|endpoint| endpoint.summary(height)).await
            {
                return continues(&summary, reference_block);
            }
        }
        tracing::warn!(
            "the source lacks checkpoint {}, so it is not yet known to be of the database's chain",
            reference_block.height
        );
        self.unproved.get_or_init(|| reference_block.clone());
        Ok(())
    }
}

/// Fails if `summary` is that of `reference_block` or of the next checkpoint, and says another digest.
fn continues(summary: &Summary, reference_block: &BlockRef) -> Result<(), Error> {
    let digest = match summary.height.checked_sub(reference_block.height) {
        Some(0) => Some(&summary.digest),
        Some(1) => summary.previous_digest.as_ref(),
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

    async fn fetch(&self, height: u64, (): (), lane: Lane) -> Result<Block, Error> {
        let block = self.nodes.ask_about(height, lane, |endpoint| async move {
            let (wanted, unproved) = (Arc::clone(&self.wanted), self.unproved.get().cloned());
            let read = move |checkpoint, summary| {
                let block = checkpoint::read(checkpoint, &summary, &wanted)?;
                Ok(unproved
                    .map_or(Ok(()), |reference_block| continues(&summary, &reference_block))
                    .map(|()| block))
            };
            match endpoint.read(height, read).await? {
                Some(block) => Ok(block),
                None => Err(endpoint.absence(height).await),
            }
        });
        block.await?
    }

    fn window(&self) -> usize {
        self.nodes.window()
    }
}
