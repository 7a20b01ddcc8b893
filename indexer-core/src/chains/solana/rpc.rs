//! The requests that the Solana source makes, apart from how they travel.

use std::sync::Arc;

use serde::de::IgnoredAny;
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use crate::height::Height;
use crate::net::{Fault, Node};

/// The most signatures that a node puts in one page.
pub(super) const PAGE_SIGNATURES: usize = 1_000;

/// How often to ask again after an answer that is valid, but may be less than another server has.
pub(super) const EXTRA_TRIES: usize = 3;

/// A Solana node. Everything that it is asked is at the commitment `finalized`.
pub(crate) trait Rpc: Node {
    /// Text that came from it, free of secrets and fit to print.
    fn quote(&self, text: &str) -> String;

    /// Whether it has said, in the last half minute, that its history begins after `slot`.
    fn has_lately_lacked(&self, slot: Height) -> bool;

    /// The transactions that mention a program, newest first. `None` means an unknown `before`.
    fn signatures(
        &self,
        query: &Query<'_>,
    ) -> impl Future<Output = Result<Option<Vec<SignatureInfo>>, Fault>> + Send;

    /// The JSON of the transaction that was listed for `slot`. `None` means that the node does not
    /// have it, which is also all that it says while its archive is down.
    fn transaction(
        &self,
        signature: &str,
        slot: Height,
    ) -> impl Future<Output = Result<Option<Box<RawValue>>, Fault>> + Send;

    /// For each of `signatures` its JSON, if one batch brings that.
    fn transactions(
        &self,
        signatures: &[&str],
    ) -> impl Future<Output = Result<Vec<Option<Box<RawValue>>>, Fault>> + Send;
}

pub(crate) struct Query<'a> {
    pub program: &'a str,
    pub before: Option<&'a str>,
    pub limit: usize,
    /// A node that has not reached this slot must refuse, and not answer as if it were empty.
    pub min_context_slot: Height,
}

/// One transaction in a list of signatures.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct SignatureInfo {
    #[serde(deserialize_with = "signature")]
    pub signature: Arc<str>,
    #[serde(deserialize_with = "slot")]
    pub slot: Height,
    pub err: Option<IgnoredAny>,
    /// Its position in the block, which only new nodes send.
    pub transaction_index: Option<u32>,
}

pub(super) fn is_signature(text: &str) -> bool {
    (1..=128).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_graphic())
}

fn signature<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Arc<str>, D::Error> {
    let text = String::deserialize(deserializer)?;
    match is_signature(&text) {
        true => Ok(text.into()),
        false => Err(serde::de::Error::custom("a signature is malformed")),
    }
}

/// A number that is too high becomes one above [`Height::MAX`], for which its page is refused.
fn slot<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Height, D::Error> {
    Ok(Height::new(u64::deserialize(deserializer)?).unwrap_or(Height::MAX.next()))
}
