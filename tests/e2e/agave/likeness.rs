//! The same questions to Agave and to the simulated node.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};
use supra_indexer_testkit::solana::samples::{self, PROGRAM};
use supra_indexer_testkit::solana::{Carrier, Chain, Invocation, Node, Transaction};

use super::program::{FLOOD_LINE_BYTES, FLOOD_LINES, Order};
use super::validator::{Validator, call};

/// Returns each way in which the nodes differ, for a transaction that succeeds, one that fails, and one
/// whose logs are truncated.
pub fn differences(validator: &Validator) -> Vec<String> {
    let event = samples::trade(1 << 40);
    let pairs = [
        (Order::LogData, Carrier::Log),
        (Order::Log, Carrier::LegacyLog),
        (Order::CallItself, Carrier::Cpi),
    ];
    let emitting = pairs.map(|(order, _)| order.instruction(&event)).to_vec();
    let failing = [emitting.clone(), vec![Order::Fail.instruction(&event)]].concat();
    let flooding = vec![Order::Flood.instruction(&event), Order::CallItself.instruction(&event)];
    let real = [emitting, failing, flooding].map(|instructions| validator.send(&instructions));
    validator.wait_until_final(&real);

    let emit = |carrier| Invocation::of(PROGRAM).emit(carrier, event.clone());
    let emitting = pairs
        .iter()
        .map(|(_, carrier)| emit(*carrier))
        .fold(Transaction::new(), Transaction::invoke);
    let failing = emitting.clone().invoke(Invocation::of(PROGRAM)).failed();
    let line = format!("Program log: {}", ".".repeat(FLOOD_LINE_BYTES));
    let flood = (0..FLOOD_LINES).fold(Invocation::of(PROGRAM), |own, _| own.log(&line));
    let flooding = Transaction::new().invoke(flood).invoke(emit(Carrier::Cpi));
    let chain = Chain::new();
    let slot = chain.push_slot([emitting, failing, flooding]);
    let node = Node::start(&chain);

    let mut differences = Vec::new();
    for ((method, of_agave), (_, of_ours)) in
        questions(&real).iter().zip(questions(&chain.signatures_in(slot)))
    {
        let real = facts(&call(&validator.url, method, of_agave));
        // The simulated node may leave fields out, but what it sends must be as Agave sends it.
        for (subject, simulated) in facts(&call(&node.url(), method, &of_ours)) {
            let real = real.get(&subject);
            if real.is_none_or(|real| !simulated.is_subset(real)) {
                differences.push(format!(
                    "{method} {of_agave}, {subject}: {simulated:?}, but Agave has {real:?}"
                ));
            }
        }
    }
    differences
}

fn questions(signatures: &[String]) -> Vec<(&'static str, Value)> {
    let unknown = bs58::encode([7; 64]).into_string();
    let list = |options: Value| ("getSignaturesForAddress", json!([PROGRAM, options]));
    let get = |signature: &str, options: Value| ("getTransaction", json!([signature, options]));
    let as_indexer = json!({ "encoding": "json", "commitment": "finalized", "maxSupportedTransactionVersion": 1 });
    vec![
        ("getGenesisHash", json!([])),
        ("getFirstAvailableBlock", json!([])),
        ("getSlot", json!([{ "commitment": "finalized" }])),
        ("getSlot", json!([{ "minContextSlot": 1_000_000 }])),
        ("getNothing", json!([])),
        ("getMultipleAccounts", json!([[samples::address(1)], { "encoding": "base64" }])),
        ("getMultipleAccounts", json!([vec![PROGRAM; 101], { "encoding": "base64" }])),
        ("getMultipleAccounts", json!([["0x1"], { "encoding": "base64" }])),
        ("getSignaturesForAddress", json!(["0x1"])),
        ("getSignaturesForAddress", json!([samples::address(1)])),
        list(json!({ "limit": 2 })),
        list(json!({ "limit": 0 })),
        list(json!({ "limit": 1_001 })),
        list(json!({ "before": unknown })),
        list(json!({ "until": unknown })),
        list(json!({ "before": "0x1" })),
        list(json!({ "commitment": "processed" })),
        list(json!({ "minContextSlot": 1_000_000 })),
        get(&signatures[0], as_indexer.clone()),
        get(&signatures[1], as_indexer.clone()),
        get(&signatures[2], as_indexer.clone()),
        get(&signatures[0], json!({})),
        get(&signatures[0], json!({ "commitment": "processed" })),
        get(&unknown, as_indexer.clone()),
        get("0x1", as_indexer),
    ]
}

/// What holds of each subject: the types at a path, or a value that does not depend on the chain.
type Facts = BTreeMap<String, BTreeSet<String>>;

fn facts(reply: &Value) -> Facts {
    let mut facts = Facts::new();
    add_types("", reply, &mut facts);
    // Real instructions need not have accounts, and made-up ones always do.
    facts.retain(|path, _| !path.ends_with(".accounts[]"));

    let meta = &reply["result"]["meta"];
    let items = |list: &Value| list.as_array().cloned().unwrap_or_default();
    // Only the count of compute units differs from run to run.
    let logs = items(&meta["logMessages"])
        .into_iter()
        .map(|line| line.as_str().unwrap().split(" consumed ").next().unwrap().to_owned());
    let inner = items(&meta["innerInstructions"]).into_iter().map(|group| {
        let first = &group["instructions"][0];
        json!([group["index"], first["data"], first["stackHeight"]])
    });
    for (subject, value) in [
        ("the error", reply["error"]["code"].clone()),
        ("the outcome", meta["err"].clone()),
        ("the logs", logs.collect()),
        ("the inner instructions", inner.collect()),
    ] {
        facts.insert(subject.to_owned(), BTreeSet::from([value.to_string()]));
    }
    facts
}

fn add_types(path: &str, value: &Value, facts: &mut Facts) {
    let kind = match value {
        Value::Null => "null",
        Value::Bool(_) => "a flag",
        Value::Number(_) => "a number",
        Value::String(_) => "text",
        Value::Array(items) => {
            items.iter().for_each(|item| add_types(&format!("{path}[]"), item, facts));
            "a list"
        }
        Value::Object(fields) => {
            fields
                .iter()
                .for_each(|(name, field)| add_types(&format!("{path}.{name}"), field, facts));
            "an object"
        }
    };
    facts.entry(path.to_owned()).or_default().insert(kind.to_owned());
}
