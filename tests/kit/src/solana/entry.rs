//! A transaction in its place on the chain, whether it is made up or recorded.

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::{Transaction, Version, wire};

pub(super) fn block_time(slot: u64) -> i64 {
    1_790_000_000 + (slot / 5) as i64
}

#[derive(Clone)]
pub(super) struct Entry {
    pub slot: u64,
    /// Its place in its block.
    pub index: u64,
    pub signature: String,
    pub content: Arc<Content>,
}

pub(super) enum Content {
    MadeUp(Transaction),
    Recorded(Recording),
}

impl Entry {
    /// Every address under which it is listed.
    pub fn accounts(&self) -> Vec<&str> {
        match &*self.content {
            Content::MadeUp(transaction) => transaction.accounts(),
            Content::Recorded(recording) => recording.accounts(),
        }
    }

    pub fn block_time(&self) -> Option<i64> {
        match &*self.content {
            Content::MadeUp(_) => Some(block_time(self.slot)),
            Content::Recorded(recording) => recording.result["blockTime"].as_i64(),
        }
    }

    pub fn err(&self) -> Value {
        match &*self.content {
            Content::MadeUp(transaction) => transaction.err(),
            Content::Recorded(recording) => recording.result["meta"]["err"].clone(),
        }
    }

    pub fn logs(&self) -> Value {
        match &*self.content {
            Content::MadeUp(transaction) => {
                transaction.render(&self.signature)["meta"]["logMessages"].take()
            }
            Content::Recorded(recording) => recording.result["meta"]["logMessages"].clone(),
        }
    }

    /// `None` is legacy, which sorts below every number, as it should.
    pub fn version(&self) -> Option<u64> {
        match &*self.content {
            Content::MadeUp(transaction) => match transaction.version {
                Version::Legacy => None,
                Version::V0 => Some(0),
                Version::V1 => Some(1),
            },
            Content::Recorded(recording) => recording.result["version"].as_u64(),
        }
    }

    /// The text of its `getTransaction` result. A recording is never changed.
    pub fn result(&self, shows_version: bool, is_from_new_node: bool) -> String {
        if let Content::Recorded(recording) = &*self.content {
            return recording.text.clone();
        }
        self.with_place(shows_version, is_from_new_node).to_string()
    }

    /// Like [`Self::result`], in the `base64` encoding.
    pub fn result_in_base64(&self, shows_version: bool) -> String {
        let mut result = self.with_place(shows_version, true);
        result["transaction"] = wire::in_base64(&result["transaction"]);
        result.to_string()
    }

    fn with_place(&self, shows_version: bool, is_from_new_node: bool) -> Value {
        let mut result = self.without_place(shows_version, is_from_new_node);
        result["slot"] = self.slot.into();
        result["blockTime"] = self.block_time().into();
        if is_from_new_node {
            result["transactionIndex"] = self.index.into();
        }
        result
    }

    /// Its text in a `getBlock` result.
    pub fn in_block(&self, shows_version: bool, is_from_new_node: bool) -> String {
        self.without_place(shows_version, is_from_new_node).to_string()
    }

    fn without_place(&self, shows_version: bool, is_from_new_node: bool) -> Value {
        let mut result = match &*self.content {
            Content::MadeUp(transaction) => transaction.render(&self.signature),
            Content::Recorded(Recording { result, .. }) => {
                json!({ "meta": result["meta"], "transaction": result["transaction"] })
            }
        };
        if shows_version {
            result["version"] = self.version().map_or(json!("legacy"), Value::from);
        }
        if !is_from_new_node {
            let outer = result["transaction"]["message"]["instructions"].as_array_mut();
            for instruction in outer.into_iter().flatten() {
                instruction["stackHeight"] = Value::Null;
            }
        }
        result
    }
}

/// A `getTransaction` result from a real node.
pub(super) struct Recording {
    text: String,
    result: Value,
}

impl Recording {
    pub fn parse(json: &str) -> Self {
        let text = bare_result(json).to_owned();
        Self { result: serde_json::from_str(&text).expect("a recording is JSON"), text }
    }

    pub fn slot(&self) -> u64 {
        self.result["slot"].as_u64().expect("a recording has a slot")
    }

    pub fn index(&self) -> Option<u64> {
        self.result["transactionIndex"].as_u64()
    }

    pub fn signature(&self) -> &str {
        let signature = self.result["transaction"]["signatures"][0].as_str();
        signature.expect("a recording is in the `json` or the `jsonParsed` encoding")
    }

    fn accounts(&self) -> Vec<&str> {
        let own = &self.result["transaction"]["message"]["accountKeys"];
        let loaded = &self.result["meta"]["loadedAddresses"];
        let lists = [own, &loaded["writable"], &loaded["readonly"]];
        let keys = lists.into_iter().filter_map(Value::as_array).flatten();
        // Under `jsonParsed` a key is an object.
        keys.filter_map(|key| key.as_str().or(key["pubkey"].as_str())).collect()
    }
}

/// Takes a result out of a JSON-RPC reply or an array of one, and keeps its text.
fn bare_result(json: &str) -> &str {
    if let Ok([only]) = serde_json::from_str::<[&RawValue; 1]>(json) {
        return bare_result(only.get());
    }
    let fields: HashMap<String, &RawValue> =
        serde_json::from_str(json).expect("a recording holds one transaction");
    fields.get("result").map_or(json.trim(), |result| result.get())
}
