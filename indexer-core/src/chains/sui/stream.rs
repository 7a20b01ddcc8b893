//! `SubscribeCheckpoints`, which starts at the node's tip and may end without an error.

use std::sync::Arc;

use super::checkpoint::{self, Wanted};
use super::grpc::{Grpc, Subscription};
use crate::net::Fault;
use crate::source::{Block, Stream};

pub(crate) struct CheckpointStream {
    node: Grpc,
    messages: Subscription,
    wanted: Arc<[Wanted]>,
}

impl CheckpointStream {
    pub(super) async fn subscribe(node: Grpc, wanted: Arc<[Wanted]>) -> Result<Self, Fault> {
        Ok(Self { messages: node.subscribe().await?, node, wanted })
    }

    async fn read(&mut self) -> Result<Block, String> {
        let message =
            self.messages.next().await.map_err(|status| self.node.fault(&status).to_string())?;
        let checkpoint = message.ok_or("it ended the stream")?;
        let block = checkpoint::summary(&checkpoint)
            .and_then(|summary| checkpoint::read(checkpoint, &summary, &self.wanted));
        block.map_err(|reason| {
            format!(
                "a checkpoint cannot be used: {}",
                supra_indexer_model::names::printable(&reason)
            )
        })
    }
}

impl Stream for CheckpointStream {
    async fn next(&mut self) -> Result<Block, String> {
        self.read().await.map_err(|reason| format!("{}: {reason}", self.node.name()))
    }
}
