//! A made-up program, and events that look like real ones. A seed always gives the same event.

use fastrand::Rng;
use serde_json::{Value, json};

use super::transaction::{Event, discriminator};

/// The program that emits [`trade`].
pub const PROGRAM: &str = "TestMarket111111111111111111111111111111111";

/// The fee payer of a made-up transaction, by default.
pub const PAYER: &str = "TestPayer1111111111111111111111111111111111";

/// The genesis hash of a simulated node, by default.
pub const GENESIS_HASH: &str = "TestGenesis11111111111111111111111111111111";

/// The fee of every made-up transaction, in lamports.
pub const FEE: u64 = 5000;

/// The struct name of [`trade`].
pub const TRADE: &str = "TradeEvent";

/// Each field of a trade: its name and type in the new IDL format, and then in the old.
const TRADE_FIELDS: [[&str; 4]; 8] = [
    ["mint", "pubkey", "mint", "publicKey"],
    ["trader", "pubkey", "trader", "publicKey"],
    ["sequence", "u64", "sequence", "u64"],
    ["sol_amount", "u64", "solAmount", "u64"],
    ["token_amount", "u64", "tokenAmount", "u64"],
    ["is_buy", "bool", "isBuy", "bool"],
    ["timestamp", "i64", "timestamp", "i64"],
    ["symbol", "string", "symbol", "string"],
];

const SYMBOLS: [&str; 3] = ["GOLD", "SILVER", "TIN"];

/// An address, for another program or another payer.
pub fn address(seed: u64) -> String {
    bs58::encode(key(seed)).into_string()
}

/// A `TradeEvent` by one of 50 traders. Its `sequence` is the seed.
///
/// Its fields are `mint: Pubkey`, `trader: Pubkey`, `sequence: u64`, `sol_amount: u64`,
/// `token_amount: u64`, `is_buy: bool`, `timestamp: i64` and `symbol: String`.
pub fn trade(seed: u64) -> Event {
    Event::named(TRADE, &trade_borsh(seed))
}

/// The fields of [`trade`] in Borsh, without the discriminator.
pub fn trade_borsh(seed: u64) -> Vec<u8> {
    let mut random = Rng::with_seed(seed);
    let token = random.usize(..SYMBOLS.len());
    let symbol = SYMBOLS[token];
    let fields: [&[u8]; _] = [
        &key(1000 + token as u64),
        &key(2000 + random.u64(..50)),
        &seed.to_le_bytes(),
        &random.u64(1..1 << 36).to_le_bytes(),
        &random.u64(1..1 << 50).to_le_bytes(),
        &[random.bool().into()],
        &random.i64(1_790_000_000..1_800_000_000).to_le_bytes(),
        &(symbol.len() as u32).to_le_bytes(),
        symbol.as_bytes(),
    ];
    fields.concat()
}

/// The IDL of [`PROGRAM`], as Anchor writes it from 0.30 on.
pub fn idl() -> Value {
    let fields = TRADE_FIELDS.map(|[name, ty, ..]| json!({ "name": name, "type": ty }));
    json!({
        "address": PROGRAM,
        "metadata": { "name": "market", "version": "0.1.0", "spec": "0.1.0" },
        "instructions": [],
        "events": [{ "name": TRADE, "discriminator": discriminator("event", TRADE) }],
        "types": [{ "name": TRADE, "type": { "kind": "struct", "fields": fields } }],
    })
}

/// The IDL of [`PROGRAM`], as Anchor wrote it up to 0.29.
pub fn old_idl() -> Value {
    let fields =
        TRADE_FIELDS.map(|[.., name, ty]| json!({ "name": name, "type": ty, "index": false }));
    json!({
        "version": "0.1.0",
        "name": "market",
        "instructions": [],
        "events": [{ "name": TRADE, "fields": fields }],
        "metadata": { "address": PROGRAM },
    })
}

fn key(seed: u64) -> [u8; 32] {
    let mut key = [0; 32];
    Rng::with_seed(seed).fill(&mut key);
    key
}
