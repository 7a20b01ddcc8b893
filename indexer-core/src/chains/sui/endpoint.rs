//! A place to poll checkpoints from: a node, a store or a folder.

use async_trait::async_trait;
use tokio::sync::Semaphore;

use super::checkpoint::{Summary, summary};
use super::file::{Format, read_within_limit};
use super::folder::Folder;
use super::grpc::Grpc;
use super::proto;
use super::store_range::StoreRange;
use crate::height::Height;
use crate::net::http::Reply;
use crate::net::{Fault, Limiter, Node, NodeRules, UNKNOWN_CHAIN};

/// Bounds the memory of the files that are being decompressed.
static DECODERS: Semaphore = Semaphore::const_new(4);

pub(crate) enum Endpoint {
    Node(Grpc),
    Store(Box<StoreRange>),
    Folder(Folder),
}

impl Endpoint {
    pub(super) fn as_node(&self) -> Option<&Grpc> {
        if let Self::Node(node) = self { Some(node) } else { None }
    }

    /// Gives the checkpoint `height` to `read`, off the async threads. `None` means that there is none.
    pub(super) async fn read<T: Send + 'static>(
        &self,
        height: Height,
        read: impl FnOnce(proto::Checkpoint, Summary) -> Result<T, String> + Send + 'static,
    ) -> Result<Option<T>, Fault> {
        let (name, decode): (_, Box<dyn FnOnce() -> _ + Send>) = match self {
            Self::Node(node) => {
                let Some(checkpoint) = node.checkpoint(height).await? else { return Ok(None) };
                (format!("checkpoint {height}"), Box::new(move || Ok(checkpoint)))
            }
            Self::Store(range) => {
                let Some(file) = range.store.file(height).await? else { return Ok(None) };
                let format = Format::Protobuf;
                // All of the reply moves, so that its memory is counted until it is decoded.
                let decode = move |file: Reply| format.decode(&file.body);
                (format.file_name(height), Box::new(move || decode(file)))
            }
            Self::Folder(folder) => {
                let Some((format, file)) = folder.open(height)? else { return Ok(None) };
                (
                    format.file_name(height),
                    Box::new(move || format.decode(&read_within_limit(file)?)),
                )
            }
        };
        let turn = DECODERS.acquire().await;
        let outcome = tokio::task::spawn_blocking(move || {
            let (_turn, checkpoint) = (turn, decode()?);
            match summary(&checkpoint)? {
                summary if summary.height == height => read(checkpoint, summary),
                other => Err(format!("it is checkpoint {}", other.height)),
            }
        });
        let outcome = outcome.await.map_err(|error| error.to_string()).flatten();
        outcome.map(Some).map_err(|reason| {
            Fault::Lacking(format!(
                "{name} cannot be used: {}",
                supra_indexer_model::names::printable(&reason)
            ))
        })
    }

    pub(super) async fn summary(&self, height: Height) -> Result<Option<Summary>, Fault> {
        self.read(height, |_, summary| Ok(summary)).await
    }

    /// Why a checkpoint at or below the tip is not there.
    pub(super) async fn absence(&self, height: Height) -> Fault {
        let place = match self {
            Self::Node(node) => return node.absence(height).await,
            Self::Store(range) => match range.confirm_tip().await {
                Ok(()) => "it has expired, or was never written",
                Err(fault) => return fault,
            },
            Self::Folder(_) => "the folder has no file for it",
        };
        Fault::Lacking(format!("checkpoint {height} is missing although later ones exist: {place}"))
    }
}

const RULES: NodeRules = NodeRules {
    // The test networks are wiped from time to time, and get a new id then.
    network_ids: [Some("4btiuiMPvEENsttpZC7CZ53DruC3MAgfznDbASZ7DR6S"), None, None],
    archive_help: "use a node, a store or a folder that has it whole, such as an archive",
    refuses_blocks_past_tip: true,
    // An id is the digest of checkpoint 0, and so changes with a reset.
    needs_reference_block: |chain_id| chain_id == UNKNOWN_CHAIN,
};

#[async_trait]
impl Node for Endpoint {
    fn rules(&self) -> &'static NodeRules {
        &RULES
    }

    /// A folder may have deleted the checkpoint, but the next one names its digest too.
    async fn block_hash(&self, height: Height) -> Result<Option<String>, Fault> {
        match self.summary(height).await? {
            Some(summary) => Ok(Some(summary.digest)),
            None => Ok(self.summary(height + 1).await?.and_then(|next| next.previous_digest)),
        }
    }

    fn name(&self) -> &str {
        match self {
            Self::Node(node) => node.name(),
            Self::Store(range) => range.store.http().name(),
            Self::Folder(folder) => folder.name(),
        }
    }

    fn limiter(&self) -> &Limiter {
        match self {
            Self::Node(node) => node.limiter(),
            Self::Store(range) => range.store.http().limiter(),
            Self::Folder(folder) => folder.limiter(),
        }
    }

    /// The digest of checkpoint 0, which a store or a folder need not have.
    async fn chain_id(&self) -> Result<String, Fault> {
        if let Self::Node(node) = self {
            return Ok(node.info().await?.chain_id);
        }
        match self.summary(Height::GENESIS).await {
            Ok(Some(genesis)) => Ok(genesis.digest),
            Ok(None) | Err(Fault::Lacking(_)) => Ok(UNKNOWN_CHAIN.to_owned()),
            Err(fault) => Err(fault),
        }
    }

    async fn tip(&self) -> Result<Height, Fault> {
        match self {
            Self::Node(node) => Ok(node.info_as_before().await?.tip),
            Self::Store(range) => range.tip().await,
            Self::Folder(folder) => Ok(*folder.range().await?.end()),
        }
    }

    async fn oldest(&self, _: Height) -> Result<Height, Fault> {
        match self {
            Self::Node(node) => Ok(node.info().await?.oldest),
            Self::Store(range) => range.oldest().await,
            Self::Folder(folder) => Ok(*folder.range().await?.start()),
        }
    }
}
