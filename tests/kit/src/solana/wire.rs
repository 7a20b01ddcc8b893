//! A legacy transaction in the `base64` encoding, which other indexers ask for.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

/// The `transaction` of a result in the `json` encoding, as the bytes that were signed and sent.
pub(super) fn in_base64(transaction: &Value) -> Value {
    let message = &transaction["message"];
    let mut bytes = Vec::new();
    add_list(&mut bytes, &transaction["signatures"], add_base58);
    for count in
        ["numRequiredSignatures", "numReadonlySignedAccounts", "numReadonlyUnsignedAccounts"]
    {
        add_byte(&mut bytes, &message["header"][count]);
    }
    add_list(&mut bytes, &message["accountKeys"], add_base58);
    add_base58(&mut bytes, &message["recentBlockhash"]);
    add_list(&mut bytes, &message["instructions"], add_instruction);
    json!([BASE64_STANDARD.encode(bytes), "base64"])
}

fn add_instruction(bytes: &mut Vec<u8>, instruction: &Value) {
    add_byte(bytes, &instruction["programIdIndex"]);
    add_list(bytes, &instruction["accounts"], add_byte);
    let mut data = Vec::new();
    add_base58(&mut data, &instruction["data"]);
    add_length(bytes, data.len());
    bytes.extend(data);
}

fn add_list(bytes: &mut Vec<u8>, list: &Value, add_item: fn(&mut Vec<u8>, &Value)) {
    let items = list.as_array().expect("a list");
    add_length(bytes, items.len());
    items.iter().for_each(|item| add_item(bytes, item));
}

/// Seven bits to a byte, the lowest first.
fn add_length(bytes: &mut Vec<u8>, mut length: usize) {
    while length >= 0x80 {
        bytes.push(length as u8 | 0x80);
        length >>= 7;
    }
    bytes.push(length as u8);
}

fn add_byte(bytes: &mut Vec<u8>, number: &Value) {
    bytes.push(number.as_u64().expect("a number") as u8);
}

fn add_base58(bytes: &mut Vec<u8>, text: &Value) {
    bytes.extend(bs58::decode(text.as_str().expect("a string")).into_vec().expect("base58"));
}
