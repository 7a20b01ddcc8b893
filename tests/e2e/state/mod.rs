//! Entities, reducers and rollups.

mod chains;
mod failures;
mod migrations;
mod model;
mod reads;
mod values;

use serde_json::{Value, json};
use supra_indexer::prelude::*;
use supra_indexer_testkit::supra::Chain;

const STEP: &str = "0xa::script::Step";

fn indexer(config: IndexerConfig) -> Indexer {
    Indexer::new(config).migrations(migrations!())
}

pub fn address(number: u32) -> Address {
    format!("{number:#x}").parse().unwrap()
}

pub fn step(
    action: u8,
    owner: u32,
    name: &str,
    amount: i128,
    fee: Option<u32>,
) -> (&'static str, Value) {
    let data = json!({
        "action": action,
        "owner": address(owner),
        "name": name,
        "amount": amount.to_string(),
        "fee": { "vec": Vec::from_iter(fee) },
    });
    (STEP, data)
}

/// A chain with one step in each block, whose amounts are `amounts`.
fn chain_of(amounts: impl IntoIterator<Item = i128>) -> Chain {
    let chain = Chain::new();
    for amount in amounts {
        chain.push_events(&[step(1, 1, "a", amount, Some(0))]);
    }
    chain
}
