//! The traits that take an event from the node's reply to a table.

use std::ops::RangeInclusive;

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::db::TableSpec;
use crate::{Connection, DecodeError, StoreError};

/// One event as the node sent it, and its place in the chain.
#[derive(Clone, Debug)]
pub struct RawEvent {
    pub(crate) block_height: u64,
    pub(crate) event_index: u64,
    tx_hash: String,
    payload: Box<RawValue>,
    /// What the node sent, if `payload` had to differ from it.
    original: Option<Box<RawValue>>,
}

impl RawEvent {
    /// Postgres cannot hold NUL, so it becomes U+FFFD here, before any decoder or database sees it.
    pub(crate) fn new(block_height: u64, tx_hash: String, sent: &RawValue) -> Self {
        let (payload, original) = match without_nul(sent) {
            Some(clean) => (clean, Some(sent.to_owned())),
            None => (sent.to_owned(), None),
        };
        Self { block_height, event_index: 0, tx_hash, payload, original }
    }

    /// The height of the event's block. It always fits an `i64`.
    pub fn block_height(&self) -> u64 {
        self.block_height
    }

    /// Its position among the block's events of its type, from 0.
    ///
    /// With the height it is the only key there is: two events can be the same in all else.
    pub fn event_index(&self) -> u64 {
        self.event_index
    }

    /// The hash of its transaction.
    pub fn tx_hash(&self) -> &str {
        &self.tx_hash
    }

    /// Its fields, read with Serde from the JSON that the node sent.
    ///
    /// # Errors
    ///
    /// If the JSON is not a `T`.
    pub fn json<'a, T: Deserialize<'a>>(&'a self) -> Result<T, DecodeError> {
        Ok(serde_json::from_str(self.payload.get())?)
    }

    pub(crate) fn payload(&self) -> &RawValue {
        &self.payload
    }

    pub(crate) fn as_sent(&self) -> &str {
        self.original.as_ref().unwrap_or(&self.payload).get()
    }

    pub(crate) fn had_nul(&self) -> bool {
        self.original.is_some()
    }

    /// Roughly the memory that it takes.
    pub(crate) fn size(&self) -> usize {
        size_of::<Self>() + self.tx_hash.len() + self.payload.get().len()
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

/// A typed event that knows its block.
pub trait HasBlockHeight {
    /// The height of the block that holds this event.
    fn block_height(&self) -> u64;
}

/// The node's reply for one event type, and how to turn each event in it into an `E`.
pub trait ExtractEventData<E> {
    /// The on-chain type, written as in `#[supra(event = "…")]`.
    const EVENT_TYPE: &'static str;

    /// Decodes one event. The same event must always give the same result.
    ///
    /// # Errors
    ///
    /// An error sends this event to `ingestion_errors`, and the rest go on.
    fn extract(event: &RawEvent) -> Result<E, DecodeError>;
}

/// Writes events of type `E` to a table.
pub trait EventStore<E>: Send + Sync + 'static {
    /// Names the collector in `block_heights`, `ingestion_errors` and the log. Use the table's name.
    const NAME: &'static str;

    #[doc(hidden)]
    const TABLE: Option<&'static TableSpec> = None;

    /// Makes `events` all that the table holds for `blocks`.
    ///
    /// `events` are in chain order, and are every event of those blocks, so there may be none.
    /// Delete what is stored for `blocks`, then insert, and indexing a block twice changes nothing.
    ///
    /// This runs on a blocking thread, inside the transaction that moves the checkpoint.
    ///
    /// # Errors
    ///
    /// An error rolls back the rows and the checkpoint together. See [`StoreError`] for what follows.
    fn store(
        &self,
        connection: &mut Connection<'_>,
        blocks: RangeInclusive<i64>,
        events: &[E],
    ) -> Result<(), StoreError>;
}

/// A struct with `#[derive(SupraEvent)]`, which implements this trait.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an event",
    label = "this needs `#[derive(SupraEvent)]`"
)]
pub trait Event: ExtractEventData<Self::Row> + 'static {
    /// The flat row of its table, such as `CoinDepositRow`.
    type Row: HasBlockHeight + Send + 'static;
    /// Its Diesel table, such as `coin_deposit::table`.
    type Table: EventStore<Self::Row> + Default;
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
            assert_eq!((event.had_nul(), event.as_sent()), (had_nul, sent));
        }
    }
}
