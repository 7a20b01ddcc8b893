//! Blocks and events as JSON. They are written as text, because the node must outrun its client.

use serde_json::{Value, json};

use super::Deviation;
use super::chain::{Event, hash};
use super::routes::View;
use super::transaction::{Call, Sender};

/// How many accounts send the transactions whose sender a test leaves open.
const ACCOUNTS: u64 = 1_000;

/// Transactions take turns at being each kind that can emit events.
const KINDS: [&str; 4] = ["user", "automated", "block_metadata", "a_kind_from_the_future"];
const UNFINISHED: &str = "PendingAfterExecution";

pub(super) fn write_event(json: &mut String, event_type: &str, event: &Event) {
    const HEAD: &str =
        r#"{"guid":{"creation_number":"0","account_address":"0x0"},"sequence_number":"0","type":""#;
    json.extend([HEAD, event_type, r#"","data":"#, &event.data, "}"]);
}

pub(super) fn header(view: &View, height: u64) -> Value {
    let chain = &view.chain;
    json!({
        "author": hash(0), "hash": chain.hash_of(height), "height": height, "parent": chain.hash_of(height.wrapping_sub(1)),
        "timestamp": { "microseconds_since_unix_epoch": chain.time_of(height).unix_micros() },
        "view": { "epoch_id": { "chain_id": view.chain_id, "epoch": 1 }, "round": height },
    })
}

/// The block at `height`, under `header`.
pub(super) fn block(view: &View, height: u64, header: &Value, with_transactions: bool) -> String {
    let state = view.chain.read();
    let mut events = state.block(height);
    if view.deviation == Some(Deviation::EmptiesBlocks) {
        events.clear();
    }
    let emitting = Vec::from_iter(events.chunk_by(|a, b| a.1.tx_hash == b.1.tx_hash));
    let recorded = state.recorded.get(&height).map_or(&[][..], Vec::as_slice);
    let statistics = json!({ "user_txn_count": emitting.len() + recorded.len() });
    let mut json = format!(r#"{{"header":{header},"execution_statistics":{statistics},"#);
    json.push_str(r#""transactions":"#);
    match with_transactions {
        true => write_transactions(&mut json, height, &emitting, recorded),
        false => json.push_str("null"),
    }
    json + "}"
}

fn write_transactions(
    json: &mut String,
    height: u64,
    emitting: &[&[(&str, Event)]],
    recorded: &[String],
) {
    json.push('[');
    for (position, events) in emitting.iter().enumerate() {
        let kind = kind_at(height, position);
        // The first is also listed as one that will run again, whose events must not count.
        if position == 0 {
            write_transaction(json, kind, UNFINISHED, events);
        }
        write_transaction(json, kind, status(events), events);
    }
    for transaction in recorded {
        json.extend([transaction, ","]);
    }
    let without_move_output = [json!("Empty"), json!({ "Evm": {} }), Value::Null].map(|output| {
        json!({ "txn_type": "automation_record", "hash": hash(0), "status": "Success", "output": output })
            .to_string()
    });
    json.extend([&without_move_output.join(","), "]"]);
}

/// The transaction `tx_hash` of the block at `height`, with that block's `header` in it.
pub(super) fn transaction_by_hash(
    view: &View,
    height: u64,
    header: &Value,
    tx_hash: &str,
) -> Option<String> {
    let state = view.chain.read();
    let events = state.block(height);
    let mut emitting = events.chunk_by(|a, b| a.1.tx_hash == b.1.tx_hash).enumerate();
    let (position, events) = emitting.find(|(_, events)| events[0].1.tx_hash == tx_hash)?;
    let mut json = String::new();
    write_transaction(&mut json, kind_at(height, position), status(events), events);
    let fields = json.strip_prefix('{')?.strip_suffix(',')?;
    Some(format!(r#"{{"block_header":{header},{fields}"#))
}

fn kind_at(height: u64, position: usize) -> &'static str {
    KINDS[(height as usize % KINDS.len() + position) % KINDS.len()]
}

fn status(events: &[(&str, Event)]) -> &'static str {
    match &events[0].1 {
        Event { is_finished: false, .. } => UNFINISHED,
        Event { call: Some(call), .. } if call.failure.is_some() => "Fail",
        _ => "Success",
    }
}

/// Writes it with a comma after it.
fn write_transaction(json: &mut String, kind: &str, status: &str, events: &[(&str, Event)]) {
    let Event { tx_hash, sender, order, .. } = &events[0].1;
    // Computed events of several types can share a transaction.
    let call = events.iter().find_map(|(_, event)| event.call.as_deref());
    let kind_of_call = call.map(|call| if call.is_automated { "automated" } else { "user" });
    let kind = kind_of_call.unwrap_or(kind);
    let (kind, sender) = match (sender, kind) {
        (Sender::Account(account), _) => (kind_of_call.unwrap_or("user"), Some(account.clone())),
        (Sender::System, _) => ("block_metadata", None),
        (Sender::Any, "user" | "automated") => (kind, Some(hash(order % ACCOUNTS))),
        (Sender::Any, _) => (kind, None),
    };
    let tx_hash = Value::from(tx_hash.as_str());
    json.push_str(&format!(r#"{{"txn_type":"{kind}","hash":{tx_hash},"status":"{status}","#));
    if let Some(sender) = sender {
        let header = json!({ "sender": { "Move": sender }, "sequence_number": 0 });
        json.push_str(&format!(r#""header":{header},"#));
    }
    if let Some(Call { payload, .. }) = call {
        json.push_str(&format!(r#""payload":{{"Move":{payload}}},"#));
    }
    json.push_str(r#""output":{"Move":{"gas_used":9,"#);
    if let Some(Call { failure, .. }) = call {
        let vm_status = Value::from(failure.as_deref().unwrap_or("Executed successfully"));
        json.push_str(&format!(r#""vm_status":{vm_status},"#));
    }
    json.push_str(r#""events":["#);
    for (position, (event_type, event)) in events.iter().enumerate() {
        json.push_str(if position == 0 { "" } else { "," });
        write_event(json, event_type, event);
    }
    json.push_str("]}}},");
}
