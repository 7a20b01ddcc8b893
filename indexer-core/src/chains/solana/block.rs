//! A whole block, reduced to the items that its transactions would give one by one. Nothing here does I/O.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::value::{RawValue, to_raw_value};

use super::fetcher::ParsedTransaction;
use super::filter::TransactionFilter;
use super::rpc::is_signature;
use super::transaction;
use super::walk::Listed;
use crate::height::Height;
use crate::net::Malformed;
use crate::source::Block;

/// The fields of a transaction, by their names. Agave writes them in that order too.
type Fields<'a> = BTreeMap<&'a str, &'a RawValue>;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Body<'a> {
    block_time: Option<i64>,
    #[serde(borrow)]
    transactions: Vec<Fields<'a>>,
}

#[derive(Deserialize)]
struct Signed<'a> {
    #[serde(borrow)]
    signatures: Vec<&'a str>,
}

/// The items of the block `json` that pass `filters`, each with the position of its filter.
pub(super) fn read(
    json: &RawValue,
    slot: Height,
    filters: &[TransactionFilter],
) -> Result<Block, Malformed> {
    let Body { block_time, transactions } =
        serde_json::from_str(json.get()).map_err(transaction::malformed)?;
    let programs = TransactionFilter::programs(filters);
    let mut positions = BTreeMap::from_iter(programs.all.iter().map(|program| (*program, 0)));
    let mut items = Vec::new();
    for (index, fields) in transactions.iter().enumerate() {
        if !may_mention(fields, &programs.all) {
            continue;
        }
        let signature = signature(fields)?;
        let json = as_single(fields, slot, block_time, index).map_err(transaction::malformed)?;
        let transaction = transaction::parse(&json, &signature, &programs)?;
        let has_failed = !transaction.outcome.success;
        let parsed = ParsedTransaction { json, transaction };
        for (program, position) in &mut positions {
            if !parsed.transaction.programs.iter().any(|mentioned| mentioned == program) {
                continue;
            }
            let listed =
                Listed { signature: Arc::clone(&signature), slot, position: *position, has_failed };
            *position += 1;
            for (collector, filter) in filters.iter().enumerate() {
                if filter.program == *program && filter.needs(has_failed) {
                    let mut own = Vec::new();
                    filter.add_items_of(&listed, &parsed, &mut own);
                    items.extend(own.into_iter().map(|item| (collector, item)));
                }
            }
        }
    }
    Ok(Block { height: slot, hash: None, items })
}

/// Rules most transactions out without parsing them. One without `meta` may hide a program in a lookup table.
fn may_mention(fields: &Fields<'_>, programs: &[&str]) -> bool {
    let has_meta = fields.get("meta").is_some_and(|meta| meta.get() != "null");
    let has_text = |text: &str| fields.values().any(|field| field.get().contains(text));
    programs.iter().any(|program| has_text(program))
        || (!has_meta && has_text("addressTableLookups"))
}

fn signature(fields: &Fields<'_>) -> Result<Arc<str>, Malformed> {
    let body = fields.get("transaction").copied().unwrap_or(RawValue::NULL);
    let Signed { signatures } = serde_json::from_str(body.get()).map_err(transaction::malformed)?;
    let first = signatures.first().filter(|first| is_signature(first));
    first
        .map(|first| Arc::from(*first))
        .ok_or_else(|| Malformed::new("a transaction has no signature"))
}

/// The transaction at `index` as `getTransaction` gives it, which is how it is stored.
fn as_single(
    fields: &Fields<'_>,
    slot: Height,
    block_time: Option<i64>,
    index: usize,
) -> serde_json::Result<Box<RawValue>> {
    let (slot, block_time, index) =
        (to_raw_value(&slot)?, to_raw_value(&block_time)?, to_raw_value(&index)?);
    let mut fields = fields.clone();
    fields.extend([("slot", &*slot), ("blockTime", &*block_time), ("transactionIndex", &*index)]);
    to_raw_value(&fields)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn a_transaction_without_meta_spoils_its_block_only_if_it_may_be_the_programs() {
        let is_read = |message: Value| {
            let transaction =
                json!({"meta": null, "transaction": {"signatures": ["s"], "message": message}});
            let block = to_raw_value(&json!({"transactions": [transaction]})).unwrap();
            read(&block, Height::GENESIS, &[TransactionFilter::of_transactions("Ours")]).is_ok()
        };
        assert!(is_read(json!({"accountKeys": ["Theirs"]})));
        assert!(!is_read(json!({"accountKeys": ["Ours"]})));
        assert!(!is_read(json!({"accountKeys": ["Theirs"], "addressTableLookups": [{}]})));
    }
}
