//! Made-up events that look like real ones. The same seed always gives the same event.

use std::time::Duration;

use fastrand::Rng;
use serde_json::{Value, json};

use super::Chain;
use super::transaction::{Call, FEE_STATEMENT, fee_statement};

/// The type of [`deposit`].
pub const DEPOSIT: &str = "0x1::coin::CoinDeposit";

/// The type of [`swap`].
pub const SWAP: &str = "0xde::liquidity_pool::SwapEvent";

/// The type of [`liquidity_added`].
pub const LIQUIDITY_ADDED: &str = "0xde::liquidity_pool::LiquidityAddedEvent";

/// The type of [`liquidity_removed`].
pub const LIQUIDITY_REMOVED: &str = "0xde::liquidity_pool::LiquidityRemovedEvent";

/// The entry function that emits a [`swap`].
pub const SWAP_FUNCTION: &str = "0xde::router::swap";

const CURVE: &str = "0xde::curves::Uncorrelated";

/// The name, symbol and decimals of each of [`COINS`].
const COIN_INFOS: [(&str, &str, u8); 3] =
    [("Supra Coin", "SUPRA", 8), ("Simulated Dollar", "USD", 6), ("Simulated Gold", "GOLD", 4)];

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
    let ([x, y], [reserve_x, reserve_y, x_in, y_out]) = trade(seed);
    format!(
        r#"{{"curve":"{CURVE}","pair_x":"{x}","pair_y":"{y}","reserve_x":"{reserve_x}","reserve_y":"{reserve_y}","timestamp":"{seed}","x_in":"{x_in}","x_out":"0","y_in":"0","y_out":"{y_out}"}}"#
    )
}

/// The pair of a swap, and then its reserves and its amounts.
fn trade(seed: u64) -> ([&'static str; 2], [u64; 4]) {
    let mut random = Rng::with_seed(seed);
    let coin = random.usize(1..COINS.len());
    let reserve_x = random.u64(1 << 51..1 << 52);
    let reserve_y = (reserve_x as f64 * price(coin, seed)) as u64;
    // Trades are larger in some runs of seeds than in others, so that volumes differ.
    let divisor = Rng::with_seed(seed >> 9).u64(1..=4);
    let [x_in, y_out] = [1 << 34, 1 << 28].map(|limit| random.u64(..limit) / divisor);
    ([COINS[0], COINS[coin]], [reserve_x, reserve_y, x_in, y_out])
}

/// The price of the first coin in the one at position `coin`. It wanders from seed to seed, as a market's does.
fn price(coin: usize, seed: u64) -> f64 {
    let mut change = 0.0;
    // Each scale adds a line through random points that are `step` seeds apart.
    for scale in 0..8 {
        let step = 1_u64 << (2 * scale);
        let point = |n: u64| Rng::with_seed(n << 8 | (scale << 2) | coin as u64).f64() - 0.5;
        let (before, after) = (point(seed / step), point((seed / step).wrapping_add(1)));
        let share = (seed % step) as f64 / step as f64;
        change += (before + (after - before) * share) * (step as f64).sqrt();
    }
    (1.0 + change / 400.0) / (64 * coin) as f64
}

fn swap_call(seed: u64) -> Call {
    let ([x, y], [.., x_in, y_out]) = trade(seed);
    Call::of(SWAP_FUNCTION, &[x, y, CURVE], json!([x_in.to_string(), (y_out / 2).to_string()]))
}

fn failed_swap_call(seed: u64) -> Call {
    let failure = "Move abort in 0xde::router: ERR_COIN_OUT_TOO_SMALL(0xcd): the price has moved";
    Call { failure: Some(failure.to_owned()), ..swap_call(!seed) }
}

/// Gives the swaps their calls and their coins. Every seventh block up to `blocks` gets a swap that fails.
fn add_calls_and_coins(chain: &Chain, blocks: u64) {
    chain.compute(FEE_STATEMENT, blocks / 7, |n| 7 + n * 7, |_| fee_statement().to_string());
    chain.write().computed_calls.insert(SWAP.to_owned(), swap_call);
    chain.write().computed_calls.insert(FEE_STATEMENT.to_owned(), failed_swap_call);
    for (coin, (name, symbol, decimals)) in COINS.into_iter().zip(COIN_INFOS) {
        chain.issue_coin(coin, name, symbol, decimals);
    }
}

/// The JSON of a deposit into one of the pools of [`swap`].
pub fn liquidity_added(seed: u64) -> String {
    liquidity(seed, ["added_x_val", "added_y_val", "lp_tokens_received"])
}

/// The JSON of a withdrawal from one of the pools of [`swap`].
pub fn liquidity_removed(seed: u64) -> String {
    liquidity(seed, ["returned_x_val", "returned_y_val", "lp_tokens_burned"])
}

fn liquidity(seed: u64, amounts: [&str; 3]) -> String {
    let mut event: Value = serde_json::from_str(&swap(seed)).expect("a swap is JSON");
    let fields = event.as_object_mut().expect("a swap is an object");
    fields.retain(|name, _| !name.starts_with("x_") && !name.starts_with("y_"));
    let mut random = Rng::with_seed(!seed);
    fields.extend(amounts.map(|name| (name.to_owned(), random.u64(..1 << 34).to_string().into())));
    event.to_string()
}

/// A chain of `blocks` blocks after block 0, a minute apart, on which the exchange at `0xde` trades.
///
/// Its events are `SwapEvent`, `LiquidityAddedEvent` and `LiquidityRemovedEvent` of the module
/// `liquidity_pool`. Each block has `swaps` swaps, every fifth also a deposit, and every tenth a withdrawal.
/// Each swap is a call of `router::swap`, and every seventh block has one more, which fails.
pub fn exchange(blocks: u64, swaps: u64) -> Chain {
    let chain = Chain::with_block_time(Duration::from_secs(60));
    chain.compute(SWAP, blocks * swaps, move |n| 1 + n / swaps, swap);
    chain.compute(LIQUIDITY_ADDED, blocks / 5, |n| 1 + n * 5, liquidity_added);
    chain.compute(LIQUIDITY_REMOVED, blocks / 10, |n| 3 + n * 10, liquidity_removed);
    add_calls_and_coins(&chain, blocks);
    chain.grow_to(blocks);
    chain
}

/// A chain that has events in every block that it grows to, with their ABIs: two
/// `0x1::coin::CoinDeposit`, and those of an [`exchange`] with four swaps.
pub fn endless() -> Chain {
    make_endless(Chain::new())
}

/// Like [`endless`], with block times that are `block_time` apart.
pub fn endless_with_block_time(block_time: Duration) -> Chain {
    make_endless(Chain::with_block_time(block_time))
}

/// Like [`endless`], with `blocks` blocks after block 0 that end at the present time. It grows by
/// itself, a block in each `block_time`.
pub fn live(blocks: u32, block_time: Duration) -> Chain {
    let chain = make_endless(Chain::reaching_now_at(blocks, block_time));
    chain.grow_to(blocks.into());
    chain.grow_with_the_clock();
    chain
}

fn make_endless(chain: Chain) -> Chain {
    const EVENTS: u64 = 1 << 40;
    // The `dex` example also asks for withdrawals, of which this chain has none.
    let coin = abi_of_coin_events(&["CoinDeposit", "CoinWithdraw"]);
    [coin, exchange_abi(), router_abi()].iter().for_each(|abi| chain.publish(abi));
    chain.compute(DEPOSIT, EVENTS, |n| 1 + n / 2, deposit);
    chain.compute(SWAP, EVENTS, |n| 1 + n / 4, swap);
    chain.compute(LIQUIDITY_ADDED, EVENTS, |n| 1 + n * 5, liquidity_added);
    chain.compute(LIQUIDITY_REMOVED, EVENTS, |n| 3 + n * 10, liquidity_removed);
    add_calls_and_coins(&chain, EVENTS);
    chain
}

/// The ABI of the module of [`DEPOSIT`], down to that event.
pub fn coin_abi() -> Value {
    abi_of_coin_events(&["CoinDeposit"])
}

fn abi_of_coin_events(names: &[&str]) -> Value {
    let fields = [("coin_type", "0x1::string::String"), ("account", "address"), ("amount", "u64")];
    let structs = Vec::from_iter(names.iter().map(|name| event_abi(name, &fields)));
    json!({ "address": "0x1", "name": "coin", "structs": structs })
}

/// The ABI of the module of [`SWAP`], [`LIQUIDITY_ADDED`] and [`LIQUIDITY_REMOVED`].
pub fn exchange_abi() -> Value {
    let event = |name, amounts: &[&str]| {
        let texts = ["pair_x", "pair_y", "curve"].map(|field| (field, "0x1::string::String"));
        let numbers = amounts
            .iter()
            .chain(&["timestamp", "reserve_x", "reserve_y"])
            .map(|field| (*field, "u64"));
        event_abi(name, &Vec::from_iter(texts.into_iter().chain(numbers)))
    };
    let structs = [
        event("SwapEvent", &["x_in", "x_out", "y_in", "y_out"]),
        event("LiquidityAddedEvent", &["added_x_val", "added_y_val", "lp_tokens_received"]),
        event("LiquidityRemovedEvent", &["returned_x_val", "returned_y_val", "lp_tokens_burned"]),
    ];
    json!({ "address": "0xde", "name": "liquidity_pool", "structs": structs })
}

/// The ABI of the module of [`SWAP_FUNCTION`].
pub fn router_abi() -> Value {
    let swap = function_abi("swap", 3, &["&signer", "u64", "u64"], &[]);
    json!({ "address": "0xde", "name": "router", "structs": [], "exposed_functions": [swap] })
}

/// An entry for the `exposed_functions` of an ABI. One with `results` is a view, and any other an entry function.
pub fn function_abi(
    name: &str,
    type_parameters: usize,
    parameters: &[&str],
    results: &[&str],
) -> Value {
    json!({
        "name": name, "visibility": "public", "is_entry": results.is_empty(), "is_view": !results.is_empty(),
        "generic_type_params": vec![json!({ "constraints": [] }); type_parameters],
        "params": parameters, "return": results,
    })
}

/// An entry for the `structs` of an ABI, from each field's name and Move type.
pub fn event_abi(name: &str, fields: &[(&str, &str)]) -> Value {
    let fields: Value =
        fields.iter().map(|(name, ty)| json!({ "name": name, "type": ty })).collect();
    json!({ "name": name, "is_native": false, "abilities": ["drop", "store"], "generic_type_params": [], "fields": fields })
}
