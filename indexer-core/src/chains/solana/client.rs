//! A Solana node over JSON-RPC.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::Mutex;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tokio::time::Instant;

use super::method_rates::{MethodRates, Stated};
use super::mint::Account;
use super::rpc::{Query, Rpc, SignatureInfo};
use crate::Timestamp;
use crate::height::Height;
use crate::net::http::Http;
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

#[derive(Deserialize)]
struct RpcError {
    code: i64,
    #[serde(default)]
    message: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct BlockHeader {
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
        let request = json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params });
        self.rates.wait_for(method, self.limiter()).await;
        let reply = self.http.post(&[], request.to_string()).await?;

        let stated = Stated::in_reply(&reply);
        if let Some(calls @ 1..) = stated.method_limit {
            self.rates.set_limit(method, calls);
        }
        if let Some(pause) = stated.spent_for {
            self.limiter().pause_for(pause);
        }
        let throttled = |asked_wait: Option<Duration>| match stated.method_limit {
            Some(0) => Fault::Refused(format!("it has switched {method} off")),
            _ => Fault::Throttled { wait: asked_wait.or(stated.pause_after_refusal()) },
        };
        match self.http.json(&reply) {
            Ok(Response { error: Some(RpcError { code: TOO_MANY_REQUESTS, .. }), .. }) => {
                Err(throttled(None))
            }
            Ok(Response { error: Some(error), .. }) => Ok(Outcome::Error(error)),
            Ok(Response { result: Some(result), .. }) => Ok(Outcome::Result(result)),
            Ok(Response { .. }) => Ok(Outcome::Null),
            Err(Fault::Throttled { wait }) => Err(throttled(wait)),
            Err(fault) => Err(fault),
        }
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
            // A block that the node lacks looks like a skipped slot. Only the next block's parent tells.
            None => self.header_after(slot).await?.filter(|next| next.parent_slot < slot),
        };
        let time = header.and_then(|header| Timestamp::from_unix_seconds(header.block_time?));
        time.ok_or_else(|| Fault::Lacking(format!("it has no time for slot {slot}")))
    }

    async fn header(&self, slot: Height) -> Result<Option<BlockHeader>, Fault> {
        let options = json!({ "transactionDetails": "none", "rewards": false, "commitment": "finalized", "maxSupportedTransactionVersion": self.max_version });
        match self.call("getBlock", json!([slot, options])).await? {
            Outcome::Result(header) => Ok(Some(header)),
            Outcome::Null => Err(no_result("getBlock")),
            Outcome::Error(error) => match error.code {
                SLOT_SKIPPED | MISSING_FROM_ARCHIVE => Ok(None),
                BLOCK_PRUNED => Err(Fault::Pruned { oldest: slot + 1 }),
                _ => Err(self.fault(&error)),
            },
        }
    }

    async fn header_after(&self, slot: Height) -> Result<Option<BlockHeader>, Fault> {
        let range = json!([slot + 1, slot + MAX_SKIPPED_SLOTS, { "commitment": "finalized" }]);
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
        // Versions differ in their bytes, but hardly in their JSON.
        let options = json!({ "encoding": "json", "commitment": "finalized", "maxSupportedTransactionVersion": self.max_version });
        match self.call(GET_TRANSACTION, json!([signature, options])).await? {
            Outcome::Result(json) => Ok(Some(json)),
            Outcome::Null => Ok(None),
            Outcome::Error(error) => match error.code {
                SLOT_SKIPPED | MISSING_FROM_ARCHIVE => Ok(None),
                BLOCK_PRUNED => Err(Fault::Pruned { oldest: slot + 1 }),
                _ => Err(self.fault(&error)),
            },
        }
    }
}
