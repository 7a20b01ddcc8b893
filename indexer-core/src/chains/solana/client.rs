//! A Solana node over JSON-RPC.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::Mutex;
use reqwest::StatusCode;
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tokio::time::Instant;

use super::method_rates::{MethodRates, Stated};
use super::mint::Account;
use super::rpc::{Query, Rpc, SignatureInfo};
use crate::Timestamp;
use crate::height::Height;
use crate::net::http::{Http, Reply};
use crate::net::{ADD_ARCHIVE_NODE, Fault, Limiter, Node, NodeRules, UNKNOWN_CHAIN};

const BLOCK_PRUNED: i64 = -32_001;
const UNHEALTHY: i64 = -32_005;
const SLOT_SKIPPED: i64 = -32_007;
const MISSING_FROM_ARCHIVE: i64 = -32_009;
const NO_HISTORY: i64 = -32_011;
const VERSION_TOO_NEW: i64 = -32_015;
const STORAGE_DOWN: i64 = -32_019;
const UNKNOWN_BOUND: i64 = -32_020;
const UNKNOWN_METHOD: i64 = -32_601;
const BAD_PARAMETERS: i64 = -32_602;
const TOO_MANY_REQUESTS: i64 = 429;

const LIST_SIGNATURES: &str = "getSignaturesForAddress";
const GET_TRANSACTION: &str = "getTransaction";

/// The most slots that `getBlocks` lists is far higher, and so is the size of such a reply.
const MAX_SKIPPED_SLOTS: u64 = 2_000;

/// For this long after a node has lacked a slot, it is not taken to have all of that slot's history.
const OLDEST_MEMORY: Duration = Duration::from_secs(30);

pub(crate) struct Client {
    http: Http,
    max_version: u8,
    rates: MethodRates,
    /// Whether it has ever listed signatures for us.
    has_listed: AtomicBool,
    /// The highest slot that it has lately called its oldest, and when it last did.
    recent_oldest: Mutex<Option<(Height, Instant)>>,
}

#[derive(Deserialize)]
struct Response<T> {
    result: Option<T>,
    error: Option<RpcError>,
}

/// One answer in the reply to a batch. If it is an error, its call is made again alone.
#[derive(Deserialize)]
struct BatchItem {
    id: Option<usize>,
    result: Option<Box<RawValue>>,
}

#[derive(Deserialize)]
struct RpcError {
    code: i64,
    #[serde(default)]
    message: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct BlockHeader {
    block_time: Option<i64>,
    parent_slot: Height,
}

/// How a call that reached the node has ended.
enum Outcome<T> {
    Result(T),
    Null,
    Error(RpcError),
}

impl Client {
    pub(super) fn new(http: Http, max_version: u8) -> Self {
        Self {
            http,
            max_version,
            rates: MethodRates::default(),
            has_listed: AtomicBool::new(false),
            recent_oldest: Mutex::new(None),
        }
    }

    pub(super) fn http(&self) -> &Http {
        &self.http
    }

    /// Allows each method that reads history so many calls in 10 s, until the node states its own limit.
    pub(super) fn assume_history_limit(&self, calls: u32) {
        self.rates.set_limit(LIST_SIGNATURES, calls);
        self.rates.set_limit(GET_TRANSACTION, calls);
    }

    async fn call<T: DeserializeOwned>(
        &self,
        method: &'static str,
        params: Value,
    ) -> Result<Outcome<T>, Fault> {
        let reply = self.send(method, &request(1, method, params), 1).await?;
        match self.http.json(&reply)? {
            Response { error: Some(RpcError { code: TOO_MANY_REQUESTS, .. }), .. } => {
                Err(throttled(method, &reply, None))
            }
            Response { error: Some(error), .. } => Ok(Outcome::Error(error)),
            Response { result: Some(result), .. } => Ok(Outcome::Result(result)),
            Response { .. } => Ok(Outcome::Null),
        }
    }

    /// Posts `body`, which holds so many `calls` of `method`, within the limits that the node states.
    async fn send(&self, method: &'static str, body: &Value, calls: usize) -> Result<Reply, Fault> {
        for _ in 0..calls {
            self.rates.wait_for(method, self.limiter()).await;
        }
        let reply = self.http.post(&[], body.to_string()).await?;
        let stated = Stated::in_reply(&reply);
        if let Some(calls @ 1..) = stated.method_limit {
            self.rates.set_limit(method, calls);
        }
        if let Some(pause) = stated.spent_for {
            self.limiter().pause_for(pause);
        }
        if reply.status == StatusCode::OK {
            return Ok(reply);
        }
        Err(match self.http.status_fault(&reply) {
            Fault::Throttled { wait } => throttled(method, &reply, wait),
            // That is how providers say that a plan has no batches, or none so large.
            fault if calls > 1 && reply.status.is_client_error() => {
                Fault::Refused(fault.to_string())
            }
            fault => fault,
        })
    }

    async fn slot(&self, method: &'static str, params: Value) -> Result<Height, Fault> {
        match self.call(method, params).await? {
            Outcome::Result(slot) => {
                Height::new(slot).ok_or_else(|| Fault::Busy(format!("{slot} is no slot")))
            }
            Outcome::Null => Err(no_result(method)),
            Outcome::Error(error) => Err(self.fault(&error)),
        }
    }

    /// Each of `addresses` as it is now, at a node that has reached `slot`. `None` means that the
    /// node takes fewer at once.
    pub(super) async fn accounts(
        &self,
        addresses: &[String],
        slot: Height,
    ) -> Result<Option<Vec<Option<Account>>>, Fault> {
        const METHOD: &str = "getMultipleAccounts";

        #[derive(Deserialize)]
        struct Accounts {
            value: Vec<Option<Account>>,
        }

        let options =
            json!({ "encoding": "base64", "commitment": "finalized", "minContextSlot": slot });
        match self.call::<Accounts>(METHOD, json!([addresses, options])).await? {
            Outcome::Result(Accounts { value }) if value.len() == addresses.len() => {
                Ok(Some(value))
            }
            Outcome::Result(_) | Outcome::Null => Err(no_result(METHOD)),
            Outcome::Error(error) if error.code == BAD_PARAMETERS && addresses.len() > 2 => {
                Ok(None)
            }
            Outcome::Error(error) => Err(self.fault(&error)),
        }
    }

    /// The time of the first block from `slot` on.
    pub(super) async fn time_of_block_from(&self, slot: Height) -> Result<Timestamp, Fault> {
        let header = match self.header(slot).await? {
            Some(header) => Some(header),
            None => self.block_after_skipped(slot).await?,
        };
        let time = header.and_then(|header| Timestamp::from_unix_seconds(header.block_time?));
        time.ok_or_else(|| Fault::Lacking(format!("it has no time for slot {slot}")))
    }

    /// The next block after `slot`, if its parent shows that `slot` was skipped. A block that the node lacks looks the same.
    pub(super) async fn block_after_skipped(
        &self,
        slot: Height,
    ) -> Result<Option<BlockHeader>, Fault> {
        Ok(self.header_after(slot).await?.filter(|next| next.parent_slot < slot))
    }

    /// The JSON of the block of `slot`, with all its transactions, unless the node knows of none.
    pub(super) async fn whole_block(&self, slot: Height) -> Result<Option<Box<RawValue>>, Fault> {
        let block = self.block(slot, "full").await;
        block.map_err(|fault| fault.naming(|| format!("the block of slot {slot}")))
    }

    async fn header(&self, slot: Height) -> Result<Option<BlockHeader>, Fault> {
        self.block(slot, "none").await
    }

    async fn block<T: DeserializeOwned>(
        &self,
        slot: Height,
        details: &str,
    ) -> Result<Option<T>, Fault> {
        let options = json!({ "encoding": "json", "transactionDetails": details, "rewards": false, "commitment": "finalized", "maxSupportedTransactionVersion": self.max_version });
        match self.call("getBlock", json!([slot, options])).await? {
            Outcome::Result(block) => Ok(Some(block)),
            Outcome::Null => Err(no_result("getBlock")),
            Outcome::Error(error) => match error.code {
                SLOT_SKIPPED | MISSING_FROM_ARCHIVE => Ok(None),
                BLOCK_PRUNED => Err(Fault::Pruned { oldest: slot + 1 }),
                _ => Err(self.fault(&error)),
            },
        }
    }

    async fn header_after(&self, slot: Height) -> Result<Option<BlockHeader>, Fault> {
        let range = json!([slot + 1, slot + MAX_SKIPPED_SLOTS, { "commitment": "finalized", "minContextSlot": slot + 1 }]);
        let slots: Vec<Height> = match self.call("getBlocks", range).await? {
            Outcome::Result(slots) => slots,
            Outcome::Null => return Err(no_result("getBlocks")),
            Outcome::Error(error) => return Err(self.fault(&error)),
        };
        match slots.first() {
            Some(&next) => self.header(next).await,
            None => Ok(None),
        }
    }

    fn transaction_params(&self, signature: &str) -> Value {
        // Versions differ in their bytes, but hardly in their JSON.
        let options = json!({ "encoding": "json", "commitment": "finalized", "maxSupportedTransactionVersion": self.max_version });
        json!([signature, options])
    }

    fn note_oldest(&self, oldest: Height) {
        let mut recent = self.recent_oldest.lock();
        if recent.is_none_or(|(higher, at)| oldest >= higher || at.elapsed() >= OLDEST_MEMORY) {
            *recent = Some((oldest, Instant::now()));
        }
    }

    fn fault(&self, RpcError { code, message }: &RpcError) -> Fault {
        let reason = format!("error {code}: {}", self.http.quote(message));
        match *code {
            NO_HISTORY | UNKNOWN_METHOD | BAD_PARAMETERS => Fault::Refused(reason),
            UNHEALTHY | STORAGE_DOWN => Fault::Down(reason),
            VERSION_TOO_NEW => Fault::Busy(format!(
                "{reason}; raise `--max-transaction-version` from {}",
                self.max_version
            )),
            _ => Fault::Busy(reason),
        }
    }
}

fn request(id: usize, method: &str, params: Value) -> Value {
    let mut request = json!({ "jsonrpc": "2.0", "id": id, "method": method });
    request["params"] = params;
    request
}

/// What a `reply` of "too many requests" means.
fn throttled(method: &str, reply: &Reply, asked_wait: Option<Duration>) -> Fault {
    let stated = Stated::in_reply(reply);
    match stated.method_limit {
        Some(0) => Fault::Refused(format!("it has switched {method} off")),
        _ => Fault::Throttled { wait: asked_wait.or(stated.pause_after_refusal()) },
    }
}

fn no_result(method: &str) -> Fault {
    Fault::Busy(format!("it has no result for {method}"))
}

const RULES: NodeRules = NodeRules {
    // The other networks get a new genesis whenever they are reset.
    network_ids: [Some("5eykt4UsFv8P8NJdTREpY1vzqKqZKvdpKuc147dw2N9d"), None, None],
    archive_help: ADD_ARCHIVE_NODE,
    refuses_blocks_past_tip: true,
    needs_reference_block: |_| false,
};

#[async_trait]
impl Node for Client {
    fn rules(&self) -> &'static NodeRules {
        &RULES
    }

    fn name(&self) -> &str {
        self.http.name()
    }

    fn limiter(&self) -> &Limiter {
        self.http.limiter()
    }

    async fn chain_id(&self) -> Result<String, Fault> {
        match self.call::<String>("getGenesisHash", json!([])).await? {
            Outcome::Result(hash) => Ok(self.http.quote(&hash)),
            Outcome::Error(error) if error.code == UNKNOWN_METHOD => Ok(UNKNOWN_CHAIN.to_owned()),
            Outcome::Error(error) => Err(self.fault(&error)),
            Outcome::Null => Err(no_result("getGenesisHash")),
        }
    }

    async fn tip(&self) -> Result<Height, Fault> {
        self.slot("getSlot", json!([{ "commitment": "finalized" }])).await
    }

    async fn oldest(&self, _: Height) -> Result<Height, Fault> {
        let oldest = self.slot("getFirstAvailableBlock", json!([])).await?;
        self.note_oldest(oldest);
        Ok(oldest)
    }
}

impl Rpc for Client {
    fn quote(&self, text: &str) -> String {
        self.http.quote(text)
    }

    fn has_lately_lacked(&self, slot: Height) -> bool {
        let recent = self.recent_oldest.lock().filter(|(_, at)| at.elapsed() < OLDEST_MEMORY);
        recent.is_some_and(|(oldest, _)| oldest > slot)
    }

    async fn signatures(&self, query: &Query<'_>) -> Result<Option<Vec<SignatureInfo>>, Fault> {
        let mut options = json!({ "commitment": "finalized", "limit": query.limit, "minContextSlot": query.min_context_slot });
        if let Some(before) = query.before {
            options["before"] = before.into();
        }
        let error = match self.call(LIST_SIGNATURES, json!([query.program, options])).await? {
            Outcome::Result(entries) => {
                self.has_listed.store(true, Ordering::Relaxed);
                return Ok(Some(entries));
            }
            Outcome::Null => return Err(no_result(LIST_SIGNATURES)),
            Outcome::Error(error) => error,
        };
        let fault = self.fault(&error);
        match error.code {
            UNKNOWN_BOUND => Ok(None),
            BLOCK_PRUNED => Err(Fault::Lacking(fault.to_string())),
            // Agave also gives this code when its own storage fails.
            BAD_PARAMETERS if self.has_listed.load(Ordering::Relaxed) => {
                Err(Fault::Down(fault.to_string()))
            }
            _ => Err(fault),
        }
    }

    async fn transaction(
        &self,
        signature: &str,
        slot: Height,
    ) -> Result<Option<Box<RawValue>>, Fault> {
        match self.call(GET_TRANSACTION, self.transaction_params(signature)).await? {
            Outcome::Result(json) => Ok(Some(json)),
            Outcome::Null => Ok(None),
            Outcome::Error(error) => match error.code {
                SLOT_SKIPPED | MISSING_FROM_ARCHIVE => Ok(None),
                BLOCK_PRUNED => Err(Fault::Pruned { oldest: slot + 1 }),
                _ => Err(self.fault(&error)),
            },
        }
    }

    async fn transactions(&self, signatures: &[&str]) -> Result<Vec<Option<Box<RawValue>>>, Fault> {
        if !self.rates.allows_in_a_second(GET_TRANSACTION, signatures.len()) {
            return Err(Fault::Refused(
                "it allows fewer calls a second than a batch has".to_owned(),
            ));
        }
        let call = |(id, signature): (usize, &&str)| {
            request(id, GET_TRANSACTION, self.transaction_params(signature))
        };
        let batch = signatures.iter().enumerate().map(call).collect();
        let reply = self.send(GET_TRANSACTION, &batch, signatures.len()).await?;
        if reply.body.trim_ascii_start().starts_with(b"{") {
            let Response::<IgnoredAny> { error, .. } = self.http.json(&reply)?;
            return Err(match error {
                Some(RpcError { code: TOO_MANY_REQUESTS, .. }) => {
                    throttled(GET_TRANSACTION, &reply, None)
                }
                Some(error) => Fault::Refused(self.fault(&error).to_string()),
                None => Fault::Refused("it answers a batch as one call".to_owned()),
            });
        }
        let mut found = vec![None; signatures.len()];
        for BatchItem { id, result } in self.http.json::<Vec<BatchItem>>(&reply)? {
            if let Some(place) = id.and_then(|id| found.get_mut(id)) {
                *place = result;
            }
        }
        match found.iter().any(Option::is_some) {
            true => Ok(found),
            false => Err(no_result("any call of a batch")),
        }
    }
}
