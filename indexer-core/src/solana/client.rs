//! A Solana node over JSON-RPC.

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::rpc::{Entry, Query, Rpc};
use crate::net::http::Http;
use crate::net::{Fault, MAX_HEIGHT, Node, UNKNOWN_CHAIN};

const BLOCK_PRUNED: i64 = -32_001;
const UNHEALTHY: i64 = -32_005;
const NO_HISTORY: i64 = -32_011;
const VERSION_TOO_NEW: i64 = -32_015;
const STORAGE_DOWN: i64 = -32_019;
const UNKNOWN_BOUND: i64 = -32_020;
const UNKNOWN_METHOD: i64 = -32_601;
const BAD_PARAMETERS: i64 = -32_602;
const TOO_MANY_REQUESTS: i64 = 429;

pub(crate) struct Client {
    http: Http,
    max_version: u8,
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

impl Client {
    pub(super) fn new(http: Http, max_version: u8) -> Self {
        Self { http, max_version }
    }

    /// The outer error is the transport's, and the inner one the method's.
    async fn call<T: DeserializeOwned>(
        &self,
        method: &str,
        params: Value,
    ) -> Result<Result<T, RpcError>, Fault> {
        let request = json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params });
        match self.http.json(&self.http.post(request.to_string()).await?)? {
            Response { error: Some(error), .. } => Ok(Err(error)),
            Response { result: Some(result), .. } => Ok(Ok(result)),
            Response { .. } => Err(Fault::Busy(format!("it has no result for {method}"))),
        }
    }

    async fn slot(&self, method: &str, params: Value) -> Result<u64, Fault> {
        let slot = self.call(method, params).await?.map_err(|error| self.fault(&error))?;
        (slot <= MAX_HEIGHT)
            .then_some(slot)
            .ok_or_else(|| Fault::Busy(format!("{slot} is no slot")))
    }

    fn fault(&self, RpcError { code, message }: &RpcError) -> Fault {
        let reason = format!("error {code}: {}", self.http.quote(message));
        match *code {
            TOO_MANY_REQUESTS => Fault::Throttled { wait: None },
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

impl Node for Client {
    /// The other networks get a new genesis whenever they are reset.
    const NETWORK_IDS: [Option<&str>; 3] =
        [Some("5eykt4UsFv8P8NJdTREpY1vzqKqZKvdpKuc147dw2N9d"), None, None];

    fn name(&self) -> &str {
        self.http.name()
    }

    async fn chain_id(&self) -> Result<String, Fault> {
        match self.call::<String>("getGenesisHash", json!([])).await? {
            Ok(hash) => Ok(self.http.quote(&hash)),
            Err(error) if error.code == UNKNOWN_METHOD => Ok(UNKNOWN_CHAIN.to_owned()),
            Err(error) => Err(self.fault(&error)),
        }
    }

    async fn tip(&self) -> Result<u64, Fault> {
        self.slot("getSlot", json!([{ "commitment": "finalized" }])).await
    }

    async fn oldest(&self, _: u64) -> Result<u64, Fault> {
        self.slot("getFirstAvailableBlock", json!([])).await
    }
}

impl Rpc for Client {
    fn quote(&self, text: &str) -> String {
        self.http.quote(text)
    }

    async fn signatures(&self, query: &Query<'_>) -> Result<Option<Vec<Entry>>, Fault> {
        let mut options = json!({ "commitment": "finalized", "limit": query.limit, "minContextSlot": query.min_context_slot });
        if let Some(before) = query.before {
            options["before"] = before.into();
        }
        match self.call("getSignaturesForAddress", json!([query.program, options])).await? {
            Ok(entries) => Ok(Some(entries)),
            Err(error) if error.code == UNKNOWN_BOUND => Ok(None),
            Err(error) if error.code == BLOCK_PRUNED => {
                Err(Fault::Lacking(self.fault(&error).to_string()))
            }
            Err(error) => Err(self.fault(&error)),
        }
    }

    async fn transaction(&self, signature: &str, slot: u64) -> Result<Box<RawValue>, Fault> {
        // Versions differ in their bytes, but hardly in their JSON.
        let options = json!({ "encoding": "json", "commitment": "finalized", "maxSupportedTransactionVersion": self.max_version });
        self.call("getTransaction", json!([signature, options])).await?.map_err(|error| match error
            .code
        {
            BLOCK_PRUNED => Fault::Pruned { oldest: slot + 1 },
            _ => self.fault(&error),
        })
    }
}
