//! The REST routes of a node that works.

use std::fmt::Write;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::block::{block, header, write_event};
use super::bulk_routes::{self, NEW_BLOCK_EVENT};
use super::chain::node_spelling;
use super::node::{Shared, State};
use super::transaction::Sender;
use super::{BlockEvents, Chain, Deviation, Request, Version, state_routes};
use crate::server::Reply;

pub(super) fn error(status: u16, message: &str) -> Reply {
    Reply { status, ..Reply::json(json!({ "message": message }).to_string()) }
}

pub(super) fn not_yet_available() -> Reply {
    error(404, "Not Found: Requested data is not yet available on this node.")
}

/// The chain as one node sees it at one moment.
pub(super) struct View {
    pub chain: Chain,
    pub tip: u64,
    /// What it says that its tip is.
    pub named_tip: u64,
    pub chain_id: u8,
    pub streams: bool,
    pub compresses: bool,
    pub oldest: u64,
    port: u16,
    pub version: Version,
    pub views_per_batch: usize,
    pub block_events: BlockEvents,
    pub hashes_per_request: usize,
    pub transactions_per_reply: usize,
    pub deviation: Option<Deviation>,
    replica_lag: Duration,
    page_size: u64,
    prefix: String,
}

impl View {
    pub fn of(node: &Shared) -> Self {
        let State { chain, behaviour, .. } = &*node.state();
        let tip = chain.tip().min(behaviour.stuck_at.unwrap_or(u64::MAX));
        Self {
            chain: chain.clone(),
            tip,
            named_tip: tip,
            chain_id: behaviour.chain_id,
            streams: behaviour.streams,
            compresses: behaviour.compresses,
            port: node.port,
            version: behaviour.version,
            views_per_batch: behaviour.views_per_batch,
            block_events: behaviour.block_events,
            hashes_per_request: behaviour.hashes_per_request,
            transactions_per_reply: behaviour.transactions_per_reply,
            deviation: behaviour.deviation,
            oldest: behaviour.oldest_block,
            replica_lag: behaviour.replica_lag,
            page_size: behaviour.page_size,
            prefix: format!("{}/rpc/", behaviour.path_prefix),
        }
    }

    /// The newest block that a lagging replica has.
    pub fn replicated_tip(&self) -> u64 {
        let is_replicated = |(_, at): &(&u64, &Instant)| at.elapsed() >= self.replica_lag;
        let state = self.chain.read();
        let replicated = state.reached.iter().rev().find(is_replicated);
        replicated.map_or(0, |(height, _)| *height).min(self.tip)
    }

    pub fn storage_failure(&self) -> Reply {
        error(if self.version == Version::V11 { 400 } else { 500 }, "The store has failed")
    }

    fn missing(&self, what: &str) -> Reply {
        match self.version {
            Version::V11 => error(400, &format!("Bad Request: {what} not found")),
            Version::V12 => error(404, &format!("Not Found: {what} not found")),
        }
    }
}

pub(super) fn answer(chain: &Chain, view: &View, request: &Request) -> Reply {
    let route: Vec<_> =
        request.path.strip_prefix(&view.prefix).unwrap_or_default().split('/').collect();
    let reply = match *route {
        ["v3", "transactions", "chain_id"] => Reply::json(view.chain_id.to_string()),
        ["v3", "block"] => Reply::json(
            json!({ "header": header(view, view.named_tip), "execution_statistics": {} })
                .to_string(),
        ),
        ["v3", "block", "height", height] => block_at(view, height, request),
        ["v3", "events", event_type] => events(chain, view, &node_spelling(event_type), request),
        ["v3", "accounts", address, "modules", name] => {
            let abi =
                chain.read().modules.get(&(node_spelling(address), name.to_owned())).map(wrap);
            abi.map_or_else(|| view.missing("Module"), |abi| Reply::json(abi.to_string()))
        }
        ["v3", "accounts", address, "modules"] => {
            modules(chain, view, &node_spelling(address), request)
        }
        ["v3", "accounts", "0x1", "resources", ty @ "0x1::block::BlockResource"] => Reply::json(
            json!({ "type": ty, "data": { "height": view.tip.to_string() } }).to_string(),
        ),
        ["v3", "accounts", address, "resources", ty] => state_routes::resource(view, address, ty),
        ["v3", "view"] => state_routes::single_view(view, request),
        ["v4", "transactions", "by_hashes"] => bulk_routes::by_hashes(view, request),
        ["v4", "view", "batch"] => state_routes::batch_of_views(view, request),
        _ => error(404, "Not Found"),
    };
    if reply.status == 200 { reply.with("x-supra-chain-id", view.chain_id) } else { reply }
}

fn wrap(abi: &Value) -> Value {
    json!({ "bytecode": "0x", "abi": abi })
}

/// A page of an account's modules. Its cursor is the number of modules before the next page.
fn modules(chain: &Chain, view: &View, address: &str, request: &Request) -> Reply {
    let state = chain.read();
    let own = state.modules.iter().filter(|((owner, _), _)| owner == address);
    let own: Vec<_> = own.map(|(_, abi)| abi).collect();
    if own.is_empty() {
        return view.missing("Account");
    }
    let start = request.number("start").unwrap_or(0) as usize;
    let count = request.number("count").unwrap_or(20).min(100) as usize;
    let page: Vec<_> = own.iter().skip(start).take(count).map(|abi| wrap(abi)).collect();
    let end = start + page.len();
    let reply = Reply::json(Value::from(page).to_string());
    match view.version {
        Version::V12 if end >= own.len() => reply,
        _ => reply.with("x-supra-cursor", end),
    }
}

fn block_at(view: &View, height: &str, request: &Request) -> Reply {
    match height.parse() {
        Err(_) => error(400, "Bad Request: invalid height"),
        Ok(height) if height < view.oldest => {
            error(410, "Gone: pruned").with("x-supra-oldest-block", view.oldest)
        }
        Ok(height) if height > view.tip => not_yet_available(),
        Ok(height) => {
            let asked = request.query.get("with_finalized_transactions");
            let with_transactions = asked.is_some_and(|with| with == "true");
            Reply::json(block(view, height, &header(view, height), with_transactions))
        }
    }
}

fn events(chain: &Chain, view: &View, event_type: &str, request: &Request) -> Reply {
    let start = request.number("start_height").unwrap_or(0);
    let end = request.number("end_height").unwrap_or(view.tip + 1);
    // A cursor is good only at the node that made it, and does not remember the range.
    let cursor = request
        .query
        .get("start")
        .map(|cursor| cursor.strip_prefix(&format!("{}.", view.port))?.parse().ok());
    if start >= end || cursor == Some(None) {
        return error(400, "Bad Request: invalid range or cursor");
    }
    let does = |deviation| view.deviation == Some(deviation);
    let start = start + u64::from(does(Deviation::ExclusiveStart));
    let end = end + u64::from(does(Deviation::InclusiveEnd));
    let cursor =
        cursor.flatten().map(|cursor: u64| cursor + u64::from(does(Deviation::CursorSkips)));
    if end <= view.oldest && !does(Deviation::HidesPruning) {
        return error(410, "Gone: pruned").with("x-supra-oldest-block", view.oldest);
    }

    // Blocks that are pruned, missing or too new for this replica all look empty: the worst case.
    let end = end.min(view.replicated_tip() + 1);
    let state = chain.read();
    let feed = state.feeds.get(event_type);
    let begins_blocks = feed.is_none() && event_type == NEW_BLOCK_EVENT;
    let count_below = |height| match feed {
        Some(feed) => feed.count_below(height),
        None if begins_blocks && view.block_events != BlockEvents::Unlisted => height,
        None => 0,
    };
    let first = cursor.unwrap_or(0).max(count_below(start.max(view.oldest)));
    let in_range = count_below(end).max(first);
    let last = in_range.min(first + request.number("limit").unwrap_or(20).min(view.page_size));

    let mut page = match feed {
        Some(feed) => (first..last).map(|position| feed.get(position)).collect(),
        None => bulk_routes::block_events(view, first..last),
    };
    page.retain(|event| !does(Deviation::OmitsBlocks) || event.height % 3 != 0);
    page.retain(|event| event.is_finished || does(Deviation::ListsUnfinished));
    if does(Deviation::OmitsSystemTransactions) {
        page.retain(|event| !matches!(event.sender, Sender::System));
    }
    if does(Deviation::ReversesBlocks) {
        page.chunk_by_mut(|a, b| a.height == b.height).for_each(<[_]>::reverse);
    }
    let mut body = String::from(r#"{"data":["#);
    for (position, event) in page.into_iter().enumerate() {
        body.push_str(if position == 0 { r#"{"event":"# } else { r#",{"event":"# });
        write_event(&mut body, event_type, &event);
        let _ = write!(
            body,
            r#","block_height":{},"transaction_hash":"{}"}}"#,
            event.height, event.tx_hash
        );
    }
    let mut reply = Reply::json(body + "]}");
    if !does(Deviation::HidesPruning) {
        reply = reply.with("x-supra-oldest-block", view.oldest);
    }
    match view.version {
        Version::V11 if first == last => reply.with("x-supra-cursor", ""),
        Version::V12 if last == in_range => reply,
        _ => reply.with("x-supra-cursor", format!("{}.{last}", view.port)),
    }
}
