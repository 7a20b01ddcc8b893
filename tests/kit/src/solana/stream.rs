//! The WebSocket: `logsSubscribe`, from the tip on, with no replay.

use std::sync::Arc;

use futures_util::{SinkExt, StreamExt};
use serde_json::json;
use tokio_tungstenite::tungstenite::Message;

use super::Request;
use super::entry::Entry;
use super::node::Shared;
use super::rpc::{Call, Error, base58};
use crate::server::Socket;

struct Connection {
    node: Arc<Shared>,
    /// The id of each is its index.
    subscriptions: Vec<Subscription>,
}

struct Subscription {
    address: String,
    next_slot: u64,
}

/// Returns when the connection is over.
pub(super) async fn serve(node: Arc<Shared>, mut socket: Socket) -> Option<()> {
    let mut changes = node.chain.tip.subscribe();
    let mut connection = Connection { node, subscriptions: Vec::new() };
    while connection.node.state().behaviour.streams {
        for notification in connection.news() {
            socket.send(notification.into()).await.ok()?;
            connection.node.state().notifications += 1;
        }
        tokio::select! {
            _ = changes.changed() => {}
            // Reading is also what answers the client's pings.
            message = socket.next() => if let Message::Text(text) = message?.ok()? {
                let call = Call::parse(text.as_bytes());
                let reply = call.reply(connection.answer(&call.request));
                socket.send(reply.into()).await.ok()?;
            }
        }
    }
    socket.close(None).await.ok()
}

impl Connection {
    fn answer(&mut self, request: &Request) -> Result<String, Error> {
        let mut state = self.node.state();
        state.record(request);
        if request.method != "logsSubscribe" {
            return Err(Error::method_not_found());
        }
        let Some([address]) = request.params[0]["mentions"].as_array().map(Vec::as_slice) else {
            return Err(Error::invalid_params("mentions must hold one address"));
        };
        let id = self.subscriptions.len();
        self.subscriptions.push(Subscription {
            address: base58(address, 32)?.to_owned(),
            next_slot: state.behaviour.tip_of(&self.node.chain) + 1,
        });
        state.subscribers += 1;
        Ok(id.to_string())
    }

    /// The notifications that have fallen due since the last call.
    fn news(&mut self) -> Vec<String> {
        let tip = self.node.state().behaviour.tip_of(&self.node.chain);
        let ledger = self.node.chain.read();
        let mut news = Vec::new();
        for (id, Subscription { address, next_slot }) in self.subscriptions.iter_mut().enumerate() {
            for position in ledger.oldest_first(address, *next_slot..=tip) {
                news.push(notification(id, &ledger.entry(position)));
            }
            *next_slot = (tip + 1).max(*next_slot);
        }
        news
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.node.state().subscribers -= self.subscriptions.len();
    }
}

fn notification(subscription: usize, entry: &Entry) -> String {
    let value = json!({ "signature": entry.signature, "err": entry.err(), "logs": entry.logs() });
    let result = json!({ "context": { "slot": entry.slot }, "value": value });
    let params = json!({ "result": result, "subscription": subscription });
    json!({ "jsonrpc": "2.0", "method": "logsNotification", "params": params }).to_string()
}
