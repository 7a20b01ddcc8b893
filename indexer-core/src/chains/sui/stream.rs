//! `SubscribeCheckpoints`, which starts at the node's tip and may end without an error.

use std::fmt::Display;
use std::sync::Arc;

use async_trait::async_trait;
use supra_indexer_model::names::printable;

use super::checkpoint::{self, CheckpointFilter};
use super::fetcher::Fetcher;
use super::grpc::{Grpc, Subscription};
use crate::net::{Fault, Malformed};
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

    fn ended(&self, reason: impl Display) -> StreamEnded {
        StreamEnded(format!("{}: {reason}", self.node.name()))
    }
}

#[async_trait]
impl Stream for CheckpointStream {
    async fn next(&mut self) -> Result<Block, StreamEnded> {
        let checkpoint = match self.messages.next().await {
            Ok(Some(checkpoint)) => checkpoint,
            Ok(None) => return Err(self.ended("it ended the stream")),
            Err(status) => return Err(self.ended(self.node.fault(&status))),
        };
        let unusable = |error: Malformed| {
            self.ended(format_args!("a checkpoint cannot be used: {}", printable(error.reason())))
        };
        let summary = checkpoint::summary(&checkpoint).map_err(unusable)?;
        checkpoint::read(&checkpoint, &summary, &self.filters).map_err(unusable)
    }
}
