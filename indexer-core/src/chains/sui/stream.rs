//! `SubscribeCheckpoints`, which starts at the node's tip and may end without an error.

use std::sync::Arc;

use async_trait::async_trait;

use super::checkpoint::{self, CheckpointFilter};
use super::fetcher::Fetcher;
use super::grpc::{Grpc, Subscription};
use crate::net::Fault;
use crate::source::{Block, Stream, StreamEnded, StreamEndpoint};

pub(super) struct CheckpointEndpoint {
    pub node: Grpc,
    /// The polled source, whose chain the node must have.
    pub fetcher: Fetcher,
}

#[async_trait]
impl StreamEndpoint for CheckpointEndpoint {
    fn name(&self) -> &str {
        self.node.name()
    }

    async fn subscribe(&self, chain_id: &str) -> Result<Box<dyn Stream>, Fault> {
        self.fetcher.prove_same_chain(&self.node, chain_id).await?;
        self.fetcher.prove_for_stream(&self.node).await?;
        let filters = Arc::clone(&self.fetcher.filters);
        Ok(Box::new(CheckpointStream::subscribe(self.node.clone(), filters).await?))
    }
}

pub(crate) struct CheckpointStream {
    node: Grpc,
    messages: Subscription,
    filters: Arc<[CheckpointFilter]>,
}

impl CheckpointStream {
    pub(super) async fn subscribe(
        node: Grpc,
        filters: Arc<[CheckpointFilter]>,
    ) -> Result<Self, Fault> {
        Ok(Self { messages: node.subscribe().await?, node, filters })
    }

    async fn read(&mut self) -> Result<Block, String> {
        let message =
            self.messages.next().await.map_err(|status| self.node.fault(&status).to_string())?;
        let checkpoint = message.ok_or("it ended the stream")?;
        let block = checkpoint::summary(&checkpoint)
            .and_then(|summary| checkpoint::read(&checkpoint, &summary, &self.filters));
        block.map_err(|reason| {
            format!(
                "a checkpoint cannot be used: {}",
                supra_indexer_model::names::printable(&reason)
            )
        })
    }
}

#[async_trait]
impl Stream for CheckpointStream {
    async fn next(&mut self) -> Result<Block, StreamEnded> {
        self.read().await.map_err(|reason| StreamEnded(format!("{}: {reason}", self.node.name())))
    }
}
