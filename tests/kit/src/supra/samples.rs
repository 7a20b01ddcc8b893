//! Made-up events that look like real ones. The same seed always gives the same event.

use fastrand::Rng;
use serde_json::{Value, json};

/// The type of [`deposit`].
pub const DEPOSIT: &str = "0x1::coin::CoinDeposit";

/// The type of [`swap`].
pub const SWAP: &str = "0xde::liquidity_pool::SwapEvent";

const COINS: [&str; 3] = [
    "0x1::supra_coin::SupraCoin",
    "0x5f1e0c3b7a9d2846e0b1c5d7f3a29486c1d0e7b5a3f29c8d6e4b0a1f7c3d5e9::simulated::USD",
    "0x9b3d7e1a5c0f2864d9e3b7a1c5f0d2846b9e3d7a1c5f08264d9b3e7a1c5f0d28::simulated::GOLD",
];

/// The JSON of a coin deposit to one of 50 accounts.
pub fn deposit(seed: u64) -> String {
    let mut random = Rng::with_seed(seed);
    let (coin, amount) = (COINS[random.usize(..COINS.len())], random.u64(1..1_000_000_000));
    let mut account = Rng::with_seed(random.u64(..50));
    let account = format!("{:#x}{:032x}", account.u128(..), account.u128(..));
    format!(r#"{{"account":"{account}","amount":"{amount}","coin_type":"{coin}"}}"#)
}

/// The JSON of a swap on an exchange. Its `timestamp` is the seed.
pub fn swap(seed: u64) -> String {
    let mut random = Rng::with_seed(seed);
    let (x, y) = (COINS[0], COINS[random.usize(1..COINS.len())]);
    let [reserve_x, reserve_y, x_in, y_out] =
        [1 << 52, 1 << 46, 1 << 34, 1 << 28].map(|limit| random.u64(..limit));
    format!(
        r#"{{"curve":"0xde::curves::Uncorrelated","pair_x":"{x}","pair_y":"{y}","reserve_x":"{reserve_x}","reserve_y":"{reserve_y}","timestamp":"{seed}","x_in":"{x_in}","x_out":"0","y_in":"0","y_out":"{y_out}"}}"#
    )
}

/// The ABI of the module of [`DEPOSIT`], down to that event.
pub fn coin_abi() -> Value {
    let fields = [("coin_type", "0x1::string::String"), ("account", "address"), ("amount", "u64")];
    json!({ "address": "0x1", "name": "coin", "structs": [event_abi("CoinDeposit", &fields)] })
}

/// An entry for the `structs` of an ABI, from each field's name and Move type.
pub fn event_abi(name: &str, fields: &[(&str, &str)]) -> Value {
    let fields: Value =
        fields.iter().map(|(name, ty)| json!({ "name": name, "type": ty })).collect();
    json!({ "name": name, "is_native": false, "abilities": ["drop", "store"], "generic_type_params": [], "fields": fields })
}
