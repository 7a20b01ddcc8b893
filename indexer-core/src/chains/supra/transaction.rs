//! A transaction in a block. Its parts are parsed only when they are needed.

use std::borrow::Cow;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::block::Header;
use super::page::Event;
use crate::Address;
use crate::net::Malformed;

/// Such a transaction has not happened, or may run again in a later block.
pub(super) const UNFINISHED: [&str; 3] = ["Pending", "PendingAfterExecution", "Invalid"];

/// Of any kind: every kind can emit events, and new kinds appear.
#[derive(Deserialize)]
pub(super) struct Transaction<'a> {
    #[serde(borrow)]
    hash: Option<Cow<'a, str>>,
    #[serde(default)]
    status: Value,
    #[serde(borrow)]
    txn_type: Option<&'a RawValue>,
    #[serde(borrow)]
    authenticator: Option<&'a RawValue>,
    #[serde(borrow)]
    header: Option<&'a RawValue>,
    /// Present where it comes without its block.
    #[serde(borrow)]
    block_header: Option<&'a RawValue>,
    #[serde(borrow)]
    pub payload: Option<&'a RawValue>,
    #[serde(borrow)]
    output: Option<&'a RawValue>,
}

/// What a transaction of Move has left behind. Any other has the default.
#[derive(Default)]
pub(super) struct Output<'a> {
    pub events: Vec<Event<'a>>,
    pub gas_used: Option<&'a RawValue>,
    pub vm_status: Option<&'a RawValue>,
}

/// A part of a transaction, under the name of the machine that it is for.
#[derive(Deserialize)]
pub(super) struct OfMove<T> {
    #[serde(rename = "Move")]
    pub content: Option<T>,
}

#[derive(Deserialize)]
struct MoveOutput<'a> {
    #[serde(borrow)]
    events: Option<Vec<Event<'a>>>,
    #[serde(borrow)]
    gas_used: Option<&'a RawValue>,
    #[serde(borrow)]
    vm_status: Option<&'a RawValue>,
}

/// A small part of a transaction, or null if it is absent.
pub(super) fn parsed(part: Option<&RawValue>) -> Value {
    part.and_then(|part| serde_json::from_str(part.get()).ok()).unwrap_or_default()
}

impl<'a> Transaction<'a> {
    pub fn is_finished(&self) -> bool {
        self.status.as_str().is_none_or(|status| !UNFINISHED.contains(&status))
    }

    pub fn has_succeeded(&self) -> bool {
        self.status == "Success"
    }

    /// Whether it is a run of a task that was registered earlier. Old nodes state no `txn_type`.
    pub fn is_automated(&self) -> bool {
        parsed(self.txn_type) == "automated"
            || parsed(self.authenticator).get("Automation").is_some()
    }

    pub fn hash(&self) -> Result<Arc<str>, Malformed> {
        self.hash
            .as_deref()
            .map(Arc::from)
            .ok_or_else(|| Malformed::new("a transaction has no hash"))
    }

    pub fn block_header(&self) -> Result<Header, Malformed> {
        serde_json::from_str(self.block_header.unwrap_or(RawValue::NULL).get())
            .map_err(|_| Malformed::new("a transaction came without its block's header"))
    }

    /// Only user and automated transactions have one.
    pub fn sender(&self) -> Result<Option<String>, Malformed> {
        let header = parsed(self.header);
        let sender = header["sender"]["Move"].as_str().or(header["sender"].as_str());
        let sender = sender.map(str::parse::<Address>).transpose();
        let sender = sender.map_err(|error| {
            Malformed::new(format!("a transaction's sender is malformed: {error}"))
        })?;
        Ok(sender.as_ref().map(Address::to_string))
    }

    pub fn output(&self) -> Result<Output<'a>, Malformed> {
        // The output may also be null, or the string "Empty".
        let output = self.output.map(RawValue::get).filter(|output| output.starts_with('{'));
        let Some(output) = output else { return Ok(Output::default()) };
        let output: OfMove<MoveOutput<'_>> = serde_json::from_str(output).map_err(|error| {
            Malformed::new(format!("a transaction's output is malformed: {error}"))
        })?;
        let Some(MoveOutput { events, gas_used, vm_status }) = output.content else {
            return Ok(Output::default());
        };
        Ok(Output { events: events.unwrap_or_default(), gas_used, vm_status })
    }
}
