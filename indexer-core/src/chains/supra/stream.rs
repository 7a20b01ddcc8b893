//! The `newBlocks` subscription.

use std::sync::Arc;

use async_trait::async_trait;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::block::{self, BlockFilter};
use super::client::Client;
use crate::Error;
use crate::config::NodeSettings;
use crate::net::http::Http;
use crate::net::websocket::{self, WebSocket};
use crate::net::{Fault, Malformed};
use crate::source::{Block, Stream, StreamEnded, StreamEndpoint};

/// Sources disagree on the default of `includeTransactions`, so it is always sent.
const SUBSCRIBE: &str = r#"{"jsonrpc":"2.0","id":1,"method":"supra_subscribe","params":["newBlocks",{"includeTransactions":true,"includeProof":false}]}"#;

/// Where to stream from, in order of preference.
pub(super) fn servers<'a>(
    settings: &NodeSettings,
    clients: impl Iterator<Item = &'a Client>,
) -> Result<Vec<Http>, Error> {
    if !settings.streams || !websocket::IS_BUILT {
        return Ok(Vec::new());
    }
    let with_route = |mut url: url::Url| {
        url.set_path(&format!("{}/rpc/v4/ws", url.path().trim_end_matches('/')));
        url
    };
    let nodes: Vec<_> = clients.map(Client::http).collect();
    let Some(url) = settings.streaming_url.clone() else {
        return nodes.iter().map(|node| node.at(with_route(node.base().clone()))).collect();
    };
    let url = if url.path() == "/" { with_route(url) } else { url };
    Ok(vec![settings.stream_at(url, &nodes, super::caps(settings))?])
}

#[derive(Deserialize)]
struct Message<'a> {
    #[serde(borrow)]
    params: Option<Params<'a>>,
    #[serde(borrow)]
    error: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct Params<'a> {
    #[serde(borrow)]
    result: block::Body<'a>,
}

pub(super) struct BlockEndpoint {
    pub server: Http,
    pub filters: Arc<[BlockFilter]>,
}

#[async_trait]
impl StreamEndpoint for BlockEndpoint {
    fn name(&self) -> &str {
        self.server.name()
    }

    async fn subscribe(&self, chain_id: &str) -> Result<Box<dyn Stream>, Fault> {
        let filters = Arc::clone(&self.filters);
        Ok(Box::new(BlockStream::subscribe(self.server.clone(), chain_id, filters).await?))
    }
}

pub(crate) struct BlockStream {
    socket: WebSocket,
    http: Http,
    chain_id: String,
    filters: Arc<[BlockFilter]>,
}

impl BlockStream {
    /// The acknowledgement is not waited for, because the first block may come before it.
    pub(super) async fn subscribe(
        http: Http,
        chain_id: &str,
        filters: Arc<[BlockFilter]>,
    ) -> Result<Self, Fault> {
        let socket = WebSocket::open(&http, &[SUBSCRIBE.to_owned()]).await?;
        Ok(Self { socket, http, chain_id: chain_id.to_owned(), filters })
    }

    fn ended(&self, reason: &str) -> StreamEnded {
        StreamEnded(format!("{}: {}", self.http.name(), self.http.quote(reason)))
    }

    /// The block in `message`. The acknowledgement has none.
    fn read(&self, message: &[u8]) -> Result<Option<Block>, Malformed> {
        let message = serde_json::from_slice(message)
            .map_err(|error| Malformed::new(format!("a message is malformed: {error}")))?;
        let block = match message {
            Message { error: Some(error), .. } => {
                return Err(Malformed::new(format!("it sent the error {error}")));
            }
            Message { params: Some(params), .. } => params.result,
            Message { .. } => return Ok(None),
        };
        match block.header.chain_id() {
            Some(other) if other.to_string() != self.chain_id => {
                Err(Malformed::new(format!("it is on chain {other}")))
            }
            _ => block.read(&self.filters).map(|found| Some(found.block)),
        }
    }
}

#[async_trait]
impl Stream for BlockStream {
    async fn next(&mut self) -> Result<Block, StreamEnded> {
        loop {
            let message =
                self.socket.receive().await.map_err(|closed| self.ended(&closed.to_string()))?;
            let block = self.read(message.as_ref()).map_err(|error| self.ended(error.reason()))?;
            if let Some(block) = block {
                return Ok(block);
            }
        }
    }
}
