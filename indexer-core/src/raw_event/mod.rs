//! An event before it is decoded.

#[cfg(feature = "solana")]
pub(crate) mod accounts;
#[doc(hidden)]
pub mod built_in;
mod details;
mod node_json;
mod shared_text;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use serde::Deserialize;
use serde_json::value::RawValue;

#[cfg(feature = "sui")]
pub(crate) use details::ObjectDetails;
pub(crate) use details::{CallDetails, Details, InstructionDetails};
pub(crate) use node_json::NodeJson;
pub(crate) use shared_text::SharedText;

use crate::height::Height;
use crate::{DecodeError, Timestamp};

/// One event as the node sent it, and its place in the chain.
// A block may be held for several collectors, so clones share all that is large.
#[derive(Clone, Debug)]
pub struct RawEvent {
    pub(crate) block_height: Height,
    pub(crate) event_index: u64,
    tx_hash: SharedText,
    payload: Payload,
    pub(crate) details: Option<Arc<Details>>,
}

#[derive(Clone, Debug)]
enum Payload {
    Json(NodeJson),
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

impl RawEvent {
    pub(crate) fn from_json(
        block_height: Height,
        event_index: u64,
        tx_hash: impl Into<SharedText>,
        sent: &RawValue,
    ) -> Self {
        Self::from_node_json(block_height, event_index, tx_hash.into(), NodeJson::new(sent))
    }

    pub(crate) fn from_node_json(
        block_height: Height,
        event_index: u64,
        tx_hash: SharedText,
        json: NodeJson,
    ) -> Self {
        Self { block_height, event_index, tx_hash, payload: Payload::Json(json), details: None }
    }

    pub(crate) fn from_bytes(
        block_height: Height,
        event_index: u64,
        tx_hash: impl Into<SharedText>,
        bytes: &[u8],
    ) -> Self {
        let payload = Payload::Bytes(bytes.into(), HadNul::default());
        Self { block_height, event_index, tx_hash: tx_hash.into(), payload, details: None }
    }

    /// The event whose payload [`Self::as_sent`] gave as `text`.
    pub(crate) fn from_text(
        height: Height,
        index: u64,
        tx_hash: &str,
        text: &str,
    ) -> Result<Self, DecodeError> {
        Ok(match text.strip_prefix("0x") {
            Some(digits) => Self::from_bytes(height, index, tx_hash, &hex::decode(digits)?),
            None => Self::from_json(height, index, tx_hash, serde_json::from_str(text)?),
        })
    }

    pub(crate) fn with_details(self, details: Option<Arc<Details>>) -> Self {
        Self { details, ..self }
    }

    /// Says that it is of the later version at `position`.
    pub(crate) fn set_version(&mut self, position: usize) {
        Arc::make_mut(self.details.get_or_insert_default()).version = Some(position);
    }

    /// The position of its version among those of its struct.
    pub(crate) fn version(&self) -> usize {
        self.details.as_ref().and_then(|details| details.version).unwrap_or(0)
    }

    /// Leaves only its height and index, for a reader that only counts events.
    pub(crate) fn forget_content(&mut self) {
        self.tx_hash = SharedText::default();
        self.payload = Payload::Bytes(Arc::default(), HadNul::default());
    }

    /// The height of the event's block. It always fits an `i64`.
    pub fn block_height(&self) -> u64 {
        self.block_height.to_u64()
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

    /// The time of its block, if that or block details were asked for.
    pub fn block_time(&self) -> Option<Timestamp> {
        self.details.as_ref()?.block_time
    }

    /// The sender of its transaction, if that or block details were asked for and there is one.
    pub fn tx_sender(&self) -> Option<&str> {
        self.details.as_ref()?.tx_sender.as_deref()
    }

    /// The entry function that its transaction has called, if that was asked for and there is one.
    pub fn tx_function(&self) -> Option<&str> {
        self.details.as_ref()?.tx_function.as_deref()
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
        Ok(serde_json::from_str(self.payload()?)?)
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

    pub(crate) fn payload(&self) -> Result<&str, DecodeError> {
        match &self.payload {
            Payload::Json(json) => Ok(json.clean()),
            Payload::Bytes(..) => Err(DecodeError::new("the event is bytes, not JSON")),
        }
    }

    /// Its JSON, or its bytes in hex.
    pub(crate) fn as_sent(&self) -> String {
        match &self.payload {
            Payload::Json(json) => json.as_sent().to_owned(),
            Payload::Bytes(bytes, _) => format!("0x{}", hex::encode(bytes)),
        }
    }

    pub(crate) fn mismatch(&self) -> Option<&str> {
        self.details.as_ref()?.mismatch.as_deref()
    }

    /// Whether it is a call that has changed nothing on chain.
    pub(crate) fn is_failed_call(&self) -> bool {
        self.details
            .as_ref()
            .and_then(|details| details.call.as_ref())
            .is_some_and(|call| !call.success)
    }

    pub(crate) fn had_nul(&self) -> bool {
        match &self.payload {
            Payload::Json(json) => json.had_nul(),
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
        let details = self.details.as_deref().map_or(0, Details::size);
        let payload = match &self.payload {
            Payload::Json(json) => json.len(),
            Payload::Bytes(bytes, _) => bytes.len(),
        };
        size_of::<Self>() + self.tx_hash.len() + payload + details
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
            let json = serde_json::from_str(sent).unwrap();
            let event = RawEvent::from_json(Height::GENESIS, 0, "", json);
            assert_eq!(event.json::<String>().unwrap(), expected);
            assert_eq!((event.had_nul(), event.as_sent()), (had_nul, sent.to_owned()));
        }
    }
}
