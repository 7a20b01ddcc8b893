//! An event before it is decoded.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::{DecodeError, Timestamp};

/// One event as the node sent it, and its place in the chain.
// A block may be held for several collectors, so clones share all that is large.
#[derive(Clone, Debug)]
pub struct RawEvent {
    pub(crate) block_height: u64,
    pub(crate) event_index: u64,
    tx_hash: Arc<str>,
    payload: Payload,
    pub(crate) details: Option<Arc<Details>>,
}

#[derive(Clone, Debug)]
enum Payload {
    /// With what the node sent, if that had a NUL in it.
    Json(Arc<RawValue>, Option<Arc<RawValue>>),
    Bytes(Arc<[u8]>, HadNul),
}

/// Only a decoder can tell which bytes are text.
#[derive(Debug, Default)]
struct HadNul(AtomicBool);

impl Clone for HadNul {
    fn clone(&self) -> Self {
        Self(self.0.load(Relaxed).into())
    }
}

/// What only an event's block can tell. It is kept beside a failed event, for `replay`.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default)]
pub(crate) struct Details {
    pub block_time: Option<Timestamp>,
    pub tx_sender: Option<String>,
    pub type_args: Vec<String>,
    /// Why the source could not give the event. Only fetching it again can help.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fault: Option<String>,
    /// Why the event, as the chain has it, cannot fit the struct. It counts as undecodable.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mismatch: Option<String>,
}

/// The faults that say only that a transaction may have had more events. Databases hold these very
/// words, and are searched for them.
pub(crate) mod possible_loss {
    pub const TRUNCATED_LOGS: &str =
        "the logs of this transaction are truncated, so events may be missing";
    pub const NO_INNER_INSTRUCTIONS: &str =
        "this transaction came without its inner instructions, so events may be missing";
    pub const ALL: [&str; 2] = [TRUNCATED_LOGS, NO_INNER_INSTRUCTIONS];
}

impl RawEvent {
    /// Postgres cannot hold NUL, so it becomes U+FFFD here, before any decoder or database sees it.
    pub(crate) fn new(block_height: u64, tx_hash: impl Into<Arc<str>>, sent: &RawValue) -> Self {
        let as_sent = Arc::from(sent.to_owned());
        let payload = match without_nul(sent) {
            Some(clean) => Payload::Json(clean.into(), Some(as_sent)),
            None => Payload::Json(as_sent, None),
        };
        Self { block_height, event_index: 0, tx_hash: tx_hash.into(), payload, details: None }
    }

    /// Leaves only its place in the chain, for a reader that only counts events.
    pub(crate) fn forget_content(&mut self) {
        self.tx_hash = Arc::default();
        self.payload = Payload::Bytes(Arc::default(), HadNul::default());
    }

    pub(crate) fn from_bytes(block_height: u64, tx_hash: String, bytes: &[u8]) -> Self {
        let payload = Payload::Bytes(bytes.into(), HadNul::default());
        Self { block_height, event_index: 0, tx_hash: tx_hash.into(), payload, details: None }
    }

    /// The event whose payload [`Self::as_sent`] gave as `text`.
    pub(crate) fn from_text(
        block_height: u64,
        tx_hash: String,
        text: &str,
    ) -> Result<Self, DecodeError> {
        Ok(match text.strip_prefix("0x") {
            Some(digits) => Self::from_bytes(block_height, tx_hash, &hex::decode(digits)?),
            None => Self::new(block_height, tx_hash, serde_json::from_str(text)?),
        })
    }

    /// The height of the event's block. It always fits an `i64`.
    pub fn block_height(&self) -> u64 {
        self.block_height
    }

    /// Its position among the block's events of its type, from 0, or with block details among all.
    ///
    /// With the height it is the only key there is: two events can be the same in all else.
    pub fn event_index(&self) -> u64 {
        self.event_index
    }

    /// The hash of its transaction.
    pub fn tx_hash(&self) -> &str {
        &self.tx_hash
    }

    /// The time of its block, if block details were asked for.
    pub fn block_time(&self) -> Option<Timestamp> {
        self.details.as_ref()?.block_time
    }

    /// The sender of its transaction, if block details were asked for and there is one.
    pub fn tx_sender(&self) -> Option<&str> {
        self.details.as_ref()?.tx_sender.as_deref()
    }

    /// Its type arguments, if its type was given with a `_`.
    pub fn type_args(&self) -> &[String] {
        self.details.as_ref().map_or(&[], |details| &details.type_args)
    }

    /// Its fields, read with Serde from the JSON that the node sent.
    ///
    /// # Errors
    ///
    /// If the JSON is not a `T`, or the chain sends bytes.
    pub fn json<'a, T: Deserialize<'a>>(&'a self) -> Result<T, DecodeError> {
        Ok(serde_json::from_str(self.payload()?.get())?)
    }

    /// Its fields as BCS on Sui, or as Borsh after the discriminator on Solana.
    ///
    /// # Errors
    ///
    /// On Supra, which sends JSON.
    pub fn bytes(&self) -> Result<&[u8], DecodeError> {
        match &self.payload {
            Payload::Bytes(bytes, _) => Ok(bytes),
            Payload::Json(..) => Err(DecodeError::new("the event is JSON, not bytes")),
        }
    }

    pub(crate) fn payload(&self) -> Result<&RawValue, DecodeError> {
        match &self.payload {
            Payload::Json(json, _) => Ok(json),
            Payload::Bytes(..) => Err(DecodeError::new("the event is bytes, not JSON")),
        }
    }

    /// Its JSON, or its bytes in hex.
    pub(crate) fn as_sent(&self) -> String {
        match &self.payload {
            Payload::Json(clean, original) => original.as_ref().unwrap_or(clean).get().to_owned(),
            Payload::Bytes(bytes, _) => format!("0x{}", hex::encode(bytes)),
        }
    }

    pub(crate) fn fault(&self) -> Option<&str> {
        self.details.as_ref()?.fault.as_deref()
    }

    pub(crate) fn mismatch(&self) -> Option<&str> {
        self.details.as_ref()?.mismatch.as_deref()
    }

    pub(crate) fn had_nul(&self) -> bool {
        match &self.payload {
            Payload::Json(_, original) => original.is_some(),
            Payload::Bytes(_, had_nul) => had_nul.0.load(Relaxed),
        }
    }

    pub(crate) fn note_nul(&self) {
        if let Payload::Bytes(_, had_nul) = &self.payload {
            had_nul.0.store(true, Relaxed);
        }
    }

    /// Roughly the memory that it takes.
    pub(crate) fn size(&self) -> usize {
        let details = self.details.as_ref().map_or(0, |details| {
            let texts = details.type_args.iter().chain(&details.tx_sender);
            size_of::<Details>() + texts.map(String::len).sum::<usize>()
        });
        let payload = match &self.payload {
            Payload::Json(json, _) => json.get().len(),
            Payload::Bytes(bytes, _) => bytes.len(),
        };
        size_of::<Self>() + self.tx_hash.len() + payload + details
    }
}

fn without_nul(json: &RawValue) -> Option<Box<RawValue>> {
    const NUL: &str = r"\u0000";
    const BACKSLASH: &str = r"\\";
    if !json.get().contains(NUL) {
        return None;
    }
    let parts: Vec<_> =
        json.get().split(BACKSLASH).map(|part| part.replace(NUL, r"\ufffd")).collect();
    let clean = parts.join(BACKSLASH);
    (clean != json.get()).then(|| RawValue::from_string(clean).ok())?
}

/// The value of each built-in column, under that column's name.
#[doc(hidden)]
pub mod built_in {
    use super::RawEvent;
    use crate::value::{Cell, FieldValue};

    pub fn block_height(event: &RawEvent) -> Cell<'_> {
        Cell::BigInt(event.block_height.cast_signed())
    }

    pub fn event_index(event: &RawEvent) -> Cell<'_> {
        Cell::BigInt(event.event_index.cast_signed())
    }

    pub fn tx_hash(event: &RawEvent) -> Cell<'_> {
        Cell::Text(event.tx_hash().into())
    }

    pub fn block_time(event: &RawEvent) -> Cell<'_> {
        event.block_time().map_or(Cell::Null, Cell::Time)
    }

    pub fn tx_sender(event: &RawEvent) -> Cell<'_> {
        event.tx_sender().map_or(Cell::Null, |sender| Cell::Text(sender.into()))
    }

    pub fn type_args(event: &RawEvent) -> Cell<'_> {
        String::many_to_cell(event.type_args())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_real_nul_is_replaced() {
        let cases = [
            (r#""a\u0000b""#, "a\u{fffd}b", true),
            (r#""\\u0000""#, r"\u0000", false),
            (r#""\\\u0000""#, "\\\u{fffd}", true),
        ];
        for (sent, expected, had_nul) in cases {
            let event = RawEvent::new(1, String::new(), serde_json::from_str(sent).unwrap());
            assert_eq!(event.json::<String>().unwrap(), expected);
            assert_eq!((event.had_nul(), event.as_sent()), (had_nul, sent.to_owned()));
        }
    }
}
