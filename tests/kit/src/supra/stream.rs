//! The WebSocket route: `newBlocks`, from the tip on, with no replay.

use std::sync::Arc;
use std::time::Duration;

use futures_util::{SinkExt, StreamExt};
use serde_json::{Value, json};
use tokio_tungstenite::tungstenite::Message;

use super::node::Shared;
use super::routes::{self, View};
use super::{Chain, StreamFault, block};
use crate::server::{self, Reply, Socket};

const PING_INTERVAL: Duration = Duration::from_millis(500);

pub(super) fn accept(node: Arc<Shared>, request: server::Request) -> Reply {
    match server::upgrade(request, |socket| serve(node, socket)) {
        Ok(reply) => reply.with("content-type", "application/json"),
        Err(message) => routes::error(400, message),
    }
}

async fn serve(node: Arc<Shared>, mut socket: Socket) -> Option<()> {
    let call: Value = serde_json::from_slice(&socket.next().await?.ok()?.into_data()).ok()?;
    if call["method"] != "supra_subscribe" || call["params"][0] != "newBlocks" {
        return send(&mut socket, &error()).await;
    }
    let chain = node.state().chain.clone();
    let first = chain.tip() + 1;
    send(&mut socket, &json!({ "jsonrpc": "2.0", "id": call["id"], "result": "subscription" }))
        .await?;
    node.state().subscribers += 1;
    push_blocks(
        &node,
        &chain,
        &mut socket,
        first,
        call["params"][1]["includeTransactions"] == true,
    )
    .await;
    node.state().subscribers -= 1;
    Some(())
}

/// Returns when the connection is over.
async fn push_blocks(
    node: &Shared,
    chain: &Chain,
    socket: &mut Socket,
    mut next: u64,
    with_transactions: bool,
) -> Option<()> {
    let mut tips = chain.tip.subscribe();
    let mut pings = tokio::time::interval(PING_INTERVAL);
    loop {
        let view = View::of(node);
        if view.chain.resets != chain.resets {
            return None;
        }
        if next > view.tip {
            tokio::select! {
                _ = tips.changed() => {}
                _ = pings.tick() => socket.send(Message::Ping(Vec::new().into())).await.ok()?,
                // Reading is what answers the client's pings.
                message = socket.next() => drop(message?.ok()?),
            }
            continue;
        }

        let fault = (node.state().behaviour.stream_faults)(next);
        let mut header = block::header(&view, next);
        if let Some(StreamFault::HeightAhead(blocks)) = fault {
            header["height"] = (next + blocks).into();
        }
        let is_whole = with_transactions && fault != Some(StreamFault::WithoutTransactions);
        let block = block::block(&view, next, &header, is_whole);
        let params = format!(r#"{{"subscription":"subscription","result":{block}}}"#);
        let notification =
            format!(r#"{{"jsonrpc":"2.0","method":"supra_subscription","params":{params}}}"#);
        next += 1;
        match fault {
            None | Some(StreamFault::WithoutTransactions | StreamFault::HeightAhead(_)) => {
                send(socket, &notification).await?
            }
            Some(StreamFault::Repeat) => {
                send(socket, &notification).await.and(send(socket, &notification).await)?
            }
            Some(StreamFault::Skip) => {}
            Some(StreamFault::Silence) => next = u64::MAX,
            Some(StreamFault::Error) => send(socket, &error()).await?,
            Some(StreamFault::Garbage) => socket.send("<html>".into()).await.ok()?,
            Some(StreamFault::Oversized) => socket.send(" ".repeat(65 << 20).into()).await.ok()?,
            Some(StreamFault::Close) => return socket.close(None).await.ok(),
            Some(StreamFault::Reset) => return None,
        }
    }
}

async fn send(socket: &mut Socket, message: &impl ToString) -> Option<()> {
    socket.send(message.to_string().into()).await.ok()
}

fn error() -> Value {
    json!({ "jsonrpc": "2.0", "id": null, "error": { "code": -32_603, "message": "Internal error" } })
}
