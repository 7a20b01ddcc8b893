//! Where checkpoints are polled from: a node, a store or a folder.

use std::fs::File;

use async_trait::async_trait;
use supra_indexer_model::names::printable;
use tokio::sync::Semaphore;

use super::checkpoint::{Parts, Summary, summary};
use super::file::{Format, decode_protobuf, read_within_limit};
use super::folder::Folder;
use super::grpc::Grpc;
use super::proto;
use super::store_range::StoreRange;
use crate::height::Height;
use crate::net::http::Reply;
use crate::net::{Fault, Limiter, Malformed, Node, NodeRules, UNKNOWN_CHAIN};

/// Bounds the memory of the files that are being decompressed.
static DECODERS: Semaphore = Semaphore::const_new(4);

pub(crate) enum Endpoint {
    Node(Grpc),
    Store(Box<StoreRange>),
    Folder(Folder),
}

/// A checkpoint as an endpoint gives it.
enum Download {
    Message(Box<proto::Checkpoint>),
    /// All of the reply is kept, so that its memory is counted until it is decoded.
    Reply(Reply),
    File(Format, File, Parts),
}

impl Download {
    /// What messages call it.
    fn name(&self, height: Height) -> String {
        match self {
            Self::Message(_) => format!("checkpoint {height}"),
            Self::Reply(_) => Format::Protobuf.file_name(height),
            Self::File(format, ..) => format.file_name(height),
        }
    }

    /// It blocks, to read and to decompress.
    fn decode(self) -> Result<proto::Checkpoint, Malformed> {
        match self {
            Self::Message(checkpoint) => Ok(*checkpoint),
            Self::Reply(reply) => decode_protobuf(&reply.body),
            Self::File(format, file, parts) => format.decode(&read_within_limit(file)?, parts),
        }
    }
}

impl Endpoint {
    pub(super) fn as_node(&self) -> Option<&Grpc> {
        if let Self::Node(node) = self { Some(node) } else { None }
    }

    /// Gives the checkpoint `height` to `read`, off the async threads. `None` means that there is none.
    pub(super) async fn read<T: Send + 'static>(
        &self,
        height: Height,
        read: impl FnOnce(proto::Checkpoint, Summary) -> Result<T, Malformed> + Send + 'static,
    ) -> Result<Option<T>, Fault> {
        let Some(download) = self.download(height).await? else { return Ok(None) };
        let name = download.name(height);
        let permit = DECODERS.acquire().await;
        let task = tokio::task::spawn_blocking(move || {
            let _permit = permit;
            let checkpoint = download.decode()?;
            let summary = summary(&checkpoint)?;
            if summary.height != height {
                return Err(Malformed::new(format!("it is checkpoint {}", summary.height)));
            }
            read(checkpoint, summary)
        });
        let unusable =
            |reason: &str| Fault::Lacking(format!("{name} cannot be used: {}", printable(reason)));
        match task.await {
            Ok(Ok(found)) => Ok(Some(found)),
            Ok(Err(malformed)) => Err(unusable(malformed.reason())),
            Err(panic) => Err(unusable(&panic.to_string())),
        }
    }

    async fn download(&self, height: Height) -> Result<Option<Download>, Fault> {
        Ok(match self {
            Self::Node(node) => node.checkpoint(height).await?.map(Box::new).map(Download::Message),
            Self::Store(range) => range.store.file(height).await?.map(Download::Reply),
            Self::Folder(folder) => folder
                .open(height)?
                .map(|(format, file)| Download::File(format, file, folder.parts)),
        })
    }

    pub(super) async fn summary(&self, height: Height) -> Result<Option<Summary>, Fault> {
        self.read(height, |_, summary| Ok(summary)).await
    }

    /// Why a checkpoint at or below the tip is not there.
    pub(super) async fn absence(&self, height: Height) -> Fault {
        let cause = match self {
            Self::Node(node) => return node.absence(height).await,
            Self::Store(range) => match range.confirm_tip().await {
                Ok(()) => "it has expired, or was never written",
                Err(fault) => return fault,
            },
            Self::Folder(_) => "the folder has no file for it",
        };
        Fault::Lacking(format!("checkpoint {height} is missing although later ones exist: {cause}"))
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
