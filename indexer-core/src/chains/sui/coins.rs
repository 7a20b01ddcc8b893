//! The name, symbol and decimals of a coin, from `GetCoinInfo`. Only a node has that.

use std::sync::Arc;

use async_trait::async_trait;
use tonic::Code;

use super::endpoint::Endpoint;
use super::grpc::Grpc;
use crate::Error;
use crate::chain_state::{Coin, Reply, StateRoute, coin_type};
use crate::height::Height;
use crate::net::{Fault, Nodes};

/// The node of the stream has no monitor to find out how many it takes.
const REQUESTS_TO_STREAMING_NODE: usize = 4;

pub(super) enum Coins {
    Polled(Arc<Nodes<Endpoint>>),
    /// Checkpoints are polled from a store or a folder, and this is the node of `--streaming-url`.
    OfStream(Box<Grpc>),
}

#[async_trait]
impl StateRoute<String> for Coins {
    fn batch_size(&self) -> usize {
        1
    }

    fn window(&self) -> usize {
        match self {
            Self::Polled(nodes) => nodes.pool().window(),
            Self::OfStream(_) => REQUESTS_TO_STREAMING_NODE,
        }
    }

    async fn ask(&self, coins: &[String], checkpoint: Height) -> Result<Vec<Reply>, Error> {
        let mut replies = Vec::new();
        for coin in coins {
            replies.push(match coin_type(coin) {
                Some(ty) => self.ask_one(&ty.to_string(), checkpoint).await?,
                None => Reply::Refused("it is not a coin's type".to_owned()),
            });
        }
        Ok(replies)
    }
}

impl Coins {
    async fn ask_one(&self, coin_type: &str, checkpoint: Height) -> Result<Reply, Error> {
        match self {
            Self::Polled(nodes) => {
                nodes
                    .ask_each_after(
                        checkpoint,
                        |endpoint| read_at(endpoint, coin_type),
                        Reply::is_failure,
                    )
                    .await
            }
            Self::OfStream(node) => {
                let outcome = read_once_reached(node, coin_type, checkpoint).await;
                Ok(outcome
                    .unwrap_or_else(|fault| Reply::Failed(format!("{}: {fault}", node.name()))))
            }
        }
    }
}

async fn read_at(endpoint: &Endpoint, coin_type: &str) -> Result<Reply, Fault> {
    let node = endpoint.as_node().ok_or_else(|| Fault::Refused("it is not a node".to_owned()))?;
    read(node, coin_type).await
}

/// A node that is behind would deny a coin that `checkpoint` has created.
async fn read_once_reached(
    node: &Grpc,
    coin_type: &str,
    checkpoint: Height,
) -> Result<Reply, Fault> {
    if node.info_as_before().await?.tip < checkpoint {
        return Err(Fault::Busy(format!("it does not have checkpoint {checkpoint} yet")));
    }
    read(node, coin_type).await
}

async fn read(node: &Grpc, coin_type: &str) -> Result<Reply, Fault> {
    let status = match node.coin_info(coin_type).await? {
        Ok(info) => {
            // The metadata is absent where its object is wrapped.
            let metadata = info.metadata.unwrap_or_default();
            let decimals = metadata.decimals.and_then(|decimals| decimals.try_into().ok());
            return Ok(Coin { name: metadata.name, symbol: metadata.symbol, decimals }.into_reply());
        }
        Err(status) => status,
    };
    match (status.code(), node.fault(&status)) {
        (Code::NotFound | Code::InvalidArgument, _) => Ok(Reply::Refused(Coin::UNKNOWN.to_owned())),
        // The node is in order, and the collectors still need it.
        (Code::Unimplemented, Fault::Refused(_)) => Ok(Reply::Failed(format!(
            "{} does not serve `GetCoinInfo`; use a node that has its indexes turned on",
            node.name()
        ))),
        (_, fault) => Err(fault),
    }
}
