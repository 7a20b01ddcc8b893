//! Accounts, as a node shows them in the `base64` encoding.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

const TOKEN_2022: &str = "TokenzQdBNbLqP5VEhdkAS6EPFLC1PHnBqCXEpPxuEb";
const METADATA_EXTENSION: u16 = 19;

/// A mint of Token-2022 that holds its own metadata.
pub(super) fn mint(name: &str, symbol: &str, decimals: u8) -> Value {
    // The update authority and the mint come before the texts, and a list of further fields after them.
    let mut metadata = vec![0; 64];
    for text in [name, symbol, ""] {
        metadata.extend((text.len() as u32).to_le_bytes());
        metadata.extend(text.bytes());
    }
    metadata.extend(0_u32.to_le_bytes());

    // It is padded to the size of a token account, and the next byte marks it as a mint.
    let mut data = vec![0; 165];
    data[44..46].copy_from_slice(&[decimals, 1]);
    data.push(1);
    data.extend(METADATA_EXTENSION.to_le_bytes());
    data.extend(u16::try_from(metadata.len()).expect("short texts").to_le_bytes());
    data.extend(metadata);
    json!({
        "data": [BASE64_STANDARD.encode(&data), "base64"],
        "executable": false,
        "lamports": 1_461_600,
        "owner": TOKEN_2022,
        "rentEpoch": u64::MAX,
        "space": data.len(),
    })
}
