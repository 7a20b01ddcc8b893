//! Many transactions by their hashes, which version 12 of the node serves.

use std::sync::Arc;

use reqwest::StatusCode;
use serde::Deserialize;
use serde_json::json;

use crate::chains::supra::batch_limit::BatchLimit;
use crate::chains::supra::call::Call;
use crate::chains::supra::client::Client;
use crate::chains::supra::transaction::Transaction;
use crate::height::Height;
use crate::net::{Fault, Malformed};
use crate::raw_event::Details;

/// What a node takes, unless its operator has set another limit.
const MAX_HASHES: usize = 100;

/// A transaction's hash, and the block for which the events route has listed it.
pub(super) type HashInBlock = (Height, Arc<str>);

pub(super) struct ByHashes {
    limit: BatchLimit,
    /// Whether any table stores `tx_function`.
    needs_functions: bool,
}

/// Its list `omitted` is not read. Those are the hashes after the last one that is answered.
#[derive(Deserialize)]
struct Body<'a> {
    #[serde(borrow)]
    transactions: Vec<Entry<'a>>,
}

#[derive(Deserialize)]
struct Entry<'a> {
    #[serde(borrow)]
    transaction: Option<Transaction<'a>>,
}

impl ByHashes {
    pub fn new(needs_functions: bool) -> Self {
        Self { limit: BatchLimit::new(MAX_HASHES), needs_functions }
    }

    pub fn hashes_per_request(&self) -> usize {
        self.limit.get()
    }

    /// The time, the sender and the function of each of `listed`.
    pub async fn details(
        &self,
        node: &Client,
        listed: &[HashInBlock],
    ) -> Result<Vec<Details>, Fault> {
        let mut found = Vec::with_capacity(listed.len());
        while found.len() < listed.len() {
            let rest = &listed[found.len()..];
            let asked = &rest[..rest.len().min(self.hashes_per_request())];
            found.extend(self.ask(node, asked).await?);
        }
        Ok(found)
    }

    /// The details of the first few of `asked`. There are none only if the next request will be smaller.
    async fn ask(&self, node: &Client, asked: &[HashInBlock]) -> Result<Vec<Details>, Fault> {
        let hashes = Vec::from_iter(asked.iter().map(|(_, hash)| &**hash));
        let request = json!({ "hashes": hashes }).to_string();
        let reply = node.post(&["v4", "transactions", "by_hashes"], request).await?;
        match reply.status {
            StatusCode::BAD_REQUEST | StatusCode::PAYLOAD_TOO_LARGE if asked.len() > 1 => {
                self.limit.lower_to(asked.len() / 2);
                return Ok(Vec::new());
            }
            StatusCode::NOT_FOUND
            | StatusCode::METHOD_NOT_ALLOWED
            | StatusCode::FORBIDDEN
            | StatusCode::PAYLOAD_TOO_LARGE => {
                return Err(Fault::Refused(node.http().status_fault(&reply).to_string()));
            }
            _ => {}
        }
        let Body { transactions } = node.http().json(&reply)?;
        if transactions.is_empty() {
            return Err(Fault::Busy("it has answered none of the hashes".to_owned()));
        }
        let read = |(Entry { transaction }, listed): (&Entry<'_>, &HashInBlock)| match transaction {
            Some(transaction) => {
                self.read(transaction, listed).map_err(|error| node.malformed(&error))
            }
            None => Err(Fault::Busy(format!("a server lacks a transaction of block {}", listed.0))),
        };
        transactions.iter().zip(asked).map(read).collect()
    }

    fn read(
        &self,
        transaction: &Transaction<'_>,
        (height, hash): &HashInBlock,
    ) -> Result<Details, Malformed> {
        if !transaction.hash()?.eq_ignore_ascii_case(hash) {
            return Err(Malformed::new("it holds another transaction"));
        }
        let header = transaction.block_header()?;
        if header.height()? != *height || !transaction.is_finished() {
            return Err(Malformed::new(format!(
                "a transaction of block {height} has not finished there"
            )));
        }
        let call = if self.needs_functions { Call::of(transaction)? } else { None };
        Ok(Details {
            block_time: Some(header.time()?),
            tx_sender: transaction.sender()?,
            tx_function: call.as_ref().map(Call::function_name),
            ..Details::default()
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_transaction_counts_only_where_it_has_finished_in_the_listed_block() {
        let read = |hash: &str, height: u64, status: &str| {
            let header =
                json!({"height": height, "timestamp": {"microseconds_since_unix_epoch": 5}});
            let text = json!({"hash": hash, "status": status, "block_header": header}).to_string();
            let listed = (Height::from_i64(7), "0xab".into());
            let details = ByHashes::new(true).read(&serde_json::from_str(&text).unwrap(), &listed);
            Some(details.ok()?.block_time?.unix_micros())
        };
        assert_eq!(read("0xAB", 7, "Fail"), Some(5));
        assert_eq!(read("0xac", 7, "Success"), None);
        assert_eq!(read("0xab", 8, "Success"), None);
        assert_eq!(read("0xab", 7, "PendingAfterExecution"), None);
    }
}
