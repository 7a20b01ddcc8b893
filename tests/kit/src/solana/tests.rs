use std::io::{Read, Write};
use std::net::TcpStream;

use serde_json::{Value, json};
use tokio_tungstenite::tungstenite;

use super::samples::{self, PROGRAM};
use super::{Carrier, Chain, Fault, Invocation, Node, Release, Transaction, Version};

fn connect(node: &Node) -> TcpStream {
    TcpStream::connect(node.url().trim_start_matches("http://")).unwrap()
}

fn envelope(method: &str, params: Value) -> String {
    json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params }).to_string()
}

fn post(node: &Node, body: &str) -> String {
    let (mut socket, mut response) = (connect(node), String::new());
    let request = format!("POST / HTTP/1.0\r\ncontent-length: {}\r\n\r\n{body}", body.len());
    socket.write_all(request.as_bytes()).unwrap();
    socket.read_to_string(&mut response).unwrap();
    response.split_once("\r\n\r\n").unwrap().1.to_owned()
}

/// The result, or the code of the error.
fn call(node: &Node, method: &str, params: Value) -> Result<Value, i64> {
    let mut reply: Value = serde_json::from_str(&post(node, &envelope(method, params))).unwrap();
    reply["error"]["code"].as_i64().map_or(Ok(reply["result"].take()), Err)
}

/// A page of the sample program's signatures, turned to oldest first.
fn list(node: &Node, config: Value) -> Result<Vec<String>, i64> {
    let page = call(node, "getSignaturesForAddress", json!([PROGRAM, config]))?;
    let entries = page.as_array().unwrap().iter().rev();
    Ok(entries.map(|entry| entry["signature"].as_str().unwrap().to_owned()).collect())
}

fn list_all(node: &Node) -> Vec<String> {
    let mut all = Vec::new();
    loop {
        let page = list(node, json!({ "limit": 3, "before": all.first() })).unwrap();
        if page.is_empty() {
            return all;
        }
        all.splice(..0, page);
    }
}

fn fetch(node: &Node, signature: &str, ceiling: Option<u8>) -> Result<Value, i64> {
    call(node, "getTransaction", json!([signature, { "maxSupportedTransactionVersion": ceiling }]))
}

fn trade(seed: u64) -> Transaction {
    Transaction::emitting(PROGRAM, Carrier::Both, samples::trade(seed))
}

/// Slots 1 to 4, each with one stored trade and then four computed ones.
fn busy_chain() -> Chain {
    let chain = Chain::new();
    chain.compute(PROGRAM, 16, |n| 1 + n / 4, trade);
    for seed in 0..4 {
        chain.push_slot([trade(seed)]);
    }
    chain
}

#[test]
fn pages_cover_the_chain_in_block_order() {
    let chain = busy_chain();
    let node = Node::start(&chain);
    let all: Vec<_> = (1..=4).flat_map(|slot| chain.signatures_in(slot)).collect();
    assert_eq!(all.len(), 20);
    assert_eq!(list_all(&node), all);
    assert_eq!(list(&node, json!({ "before": all[12], "until": all[3] })).unwrap(), all[4..12]);
    assert_eq!(list(&node, json!({ "until": all[3], "limit": 2 })).unwrap(), all[18..]);
    assert_eq!(list(&node, json!({ "limit": 1001 })), Err(-32_602));
    assert_eq!(fetch(&node, &all[8], None).unwrap()["transactionIndex"], 3);
}

#[test]
fn a_very_old_node_sorts_a_slot_by_signature() {
    let chain = busy_chain();
    let node = Node::start(&chain);
    node.set(|behaviour| behaviour.release = Release::VeryOld);
    let mut expected = chain.signatures(PROGRAM);
    expected.chunks_mut(5).for_each(<[_]>::sort);
    assert_ne!(expected, chain.signatures(PROGRAM));
    assert_eq!(list_all(&node), expected);
}

#[test]
fn unknown_bounds_are_errors_only_on_a_new_node() {
    let chain = busy_chain();
    let (node, all) = (Node::start(&chain), chain.signatures(PROGRAM));
    node.set(|behaviour| (behaviour.first_available_slot, behaviour.stuck_at) = (2, Some(3)));
    let (pruned, unseen) = (json!({ "until": all[0] }), json!({ "before": all[19] }));
    assert_eq!(list(&node, pruned.clone()), Err(-32_020));
    assert_eq!(list(&node, unseen.clone()), Err(-32_020));

    node.set(|behaviour| behaviour.release = Release::Old);
    assert_eq!(list(&node, pruned).unwrap(), all[5..15]);
    assert_eq!(list(&node, unseen), Ok(Vec::new()));
}

#[test]
fn a_lagging_replica_lacks_the_newest_slots() {
    let chain = busy_chain();
    let node = Node::start(&chain);
    node.set(|behaviour| behaviour.fail_requests(|_| Some(Fault::LagAt(3))));
    assert_eq!(list(&node, json!({ "minContextSlot": 4 })), Err(-32_016));
    assert_eq!(fetch(&node, &chain.signatures_in(4)[0], None), Ok(Value::Null));
}

#[test]
fn the_version_is_a_ceiling() {
    let chain = Chain::new();
    let node = Node::start(&chain);
    let signatures = [Version::Legacy, Version::V0, Version::V1]
        .map(|version| chain.insert(1, trade(0).version(version)));
    let versions = |ceiling| {
        let results = signatures.each_ref().map(|signature| fetch(&node, signature, ceiling));
        results.map(|result| result.map(|result| result["version"].clone()))
    };
    assert_eq!(versions(None), [Ok(Value::Null), Err(-32_015), Err(-32_015)]);
    assert_eq!(versions(Some(0)), [Ok(json!("legacy")), Ok(json!(0)), Err(-32_015)]);
    assert_eq!(versions(Some(1)), [Ok(json!("legacy")), Ok(json!(0)), Ok(json!(1))]);
}

#[test]
fn truncation_spares_the_inner_instructions_of_a_loaded_program() {
    let inner = Invocation::of(PROGRAM).truncate_logs().emit(Carrier::Both, samples::trade(0));
    let router = Invocation::of(&samples::address(1)).invoke(inner);
    let meta = &Transaction::new().version(Version::V0).invoke(router).render("")["meta"];
    let logs = meta["logMessages"].as_array().unwrap();
    let invoke = |depth| format!("Program {PROGRAM} invoke [{depth}]");
    assert_eq!(logs[1..], [invoke(2), "Log truncated".to_owned(), invoke(3)]);

    let event = &meta["innerInstructions"][0]["instructions"][1];
    assert_eq!(event["data"], bs58::encode(samples::trade(0).cpi_data()).into_string());
    assert_eq!(event["programIdIndex"], 3);
    assert_eq!(meta["loadedAddresses"]["readonly"][1], PROGRAM);
}

#[test]
fn a_recording_is_served_verbatim_and_listed_under_loaded_addresses() {
    let result = trade(0).version(Version::V0).render(&bs58::encode([9; 64]).into_string());
    let text = format!("{result:#}").replacen('{', r#"{ "slot": 70,"#, 1);
    let chain = Chain::new();
    let signature = chain.insert_recorded(&format!(r#"{{"id": 1, "result": {text}}}"#));
    let node = Node::start(&chain);
    assert!(post(&node, &envelope("getTransaction", json!([signature]))).contains(&text));
    assert_eq!((chain.tip(), list_all(&node)), (70, vec![signature]));
}

#[test]
fn a_subscriber_hears_of_new_transactions_that_mention_its_address() {
    let chain = busy_chain();
    let node = Node::start(&chain);
    let url = node.url().replace("http", "ws");
    let (mut socket, _) = tungstenite::client(url, connect(&node)).unwrap();
    socket.send(envelope("logsSubscribe", json!([{ "mentions": [PROGRAM] }])).into()).unwrap();
    socket.read().unwrap();
    assert_eq!(node.subscribers(), 1);

    let slot = chain.push_slot([Transaction::new(), trade(0)]);
    let heard: Value = serde_json::from_slice(&socket.read().unwrap().into_data()).unwrap();
    assert_eq!(heard["params"]["result"]["value"]["signature"], chain.signatures_in(slot)[1]);

    node.set(|behaviour| behaviour.streams = false);
    assert!(socket.read().unwrap().is_close());
}

#[test]
fn the_default_discriminator_is_that_of_anchor() {
    let expected = [0x40, 0xc6, 0xcd, 0xe8, 0x26, 0x08, 0x71, 0xe2];
    assert_eq!(super::transaction::discriminator("event", "SwapEvent"), expected);
}
