//! The example's own binary as an application's whole backend, with its page in a browser.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};
use supra_indexer_testkit::supra::{Chain, Node, Transaction, samples};

use super::EXAMPLE;
use crate::api::client::run_tsc;
use crate::api::dashboard::{check, wait_for};
use crate::support::{Api, Db, Receiver, wait_until};

const MAX_LINES: usize = 150;
const BLOCK_TIME: Duration = Duration::from_secs(6 * 3_600);
const COIN_X: &str = "0xc::coins::X";
const GOLD: &str = "0xc::coins::Gold";

/// A network's name and chain id, and the address that the example has for it.
struct Network(&'static str, u8, &'static str);

const MAINNET: Network =
    Network("mainnet", 8, "0xdc694898dff98a1b0447e0992d0413e123ea80da1021d464a4fbaf0265870d8");
const TESTNET: Network =
    Network("testnet", 6, "0x4496a672452b0bf5eff5e1616ebfaf7695e14b02a12ed211dd4f28ac38a5d54c");

impl Network {
    /// Returns a simulated node of this network, and the flags that name it.
    fn serve(&self, chain: &Chain) -> (Node, String) {
        let node = Node::start(chain);
        node.set(|node| node.chain_id = self.1);
        let flags = format!("--network {} --rpc-url {} --tip-lag 0s", self.0, node.url());
        (node, flags)
    }

    fn trade(&self, sender: &str, swap: Value) -> Transaction {
        let version = if swap.get("fee").is_some() { "SwapEventV2" } else { "SwapEvent" };
        Transaction::new(sender).emit(&format!("{}::liquidity_pool::{version}", self.2), swap)
    }

    fn attempt(&self, sender: &str) -> Transaction {
        Transaction::new(sender).call(&format!("{}::router::swap", self.2), &[], json!(["8", "1"]))
    }
}

/// A sale of `x_in`, which leaves the pool with 1,000 X that each cost `price`.
fn swap(pair_y: &str, x_in: u64, price: u64) -> Value {
    json!({
        "pair_x": COIN_X, "pair_y": pair_y, "curve": "Stable", "timestamp": "0",
        "x_in": x_in.to_string(), "x_out": "0", "y_in": "0", "y_out": "7",
        "reserve_x": "1000", "reserve_y": (1_000 * price).to_string(),
    })
}

fn coins(amount: &str) -> Value {
    json!({ "account": "0xb", "coin_type": COIN_X, "amount": amount })
}

/// One swap of months ago, and a block of today.
fn history() -> Chain {
    let chain = Chain::with_block_time(BLOCK_TIME);
    chain.issue_coin(COIN_X, "The X Coin", "EX", 2);
    chain.issue_coin(GOLD, "Gold", "<i>AU</i>", 1);
    chain.push_block([MAINNET.trade("0xa", swap("SMALL", 1_000, 1))]);
    let age = SystemTime::now().duration_since(chain.time_of(1).into()).unwrap();
    chain.grow_to(age.as_secs() / BLOCK_TIME.as_secs());

    let mut with_fee = swap(GOLD, u64::MAX, 3);
    with_fee["fee"] = "30".into();
    chain.push_block([
        MAINNET.trade("0xa", swap("SMALL", 5, 1)),
        MAINNET.trade("0xb", swap(GOLD, u64::MAX, 2)).emit(samples::DEPOSIT, coins("77")),
        MAINNET.trade("0xb", with_fee),
        MAINNET.attempt("0xb"),
        MAINNET.attempt("0xb").failed("Out of gas"),
        MAINNET.attempt("0xa").failed("Another's failure"),
    ]);
    chain
}

/// Builds the page as the example's README says, and returns its folder.
fn build_page() -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("dex-page");
    fs::create_dir_all(&folder).unwrap();
    for (path, text) in EXAMPLE.files() {
        if let Some(name) = path.strip_prefix("app/") {
            fs::write(folder.join(name), text).unwrap();
        }
    }
    fs::write(folder.join("client.ts"), EXAMPLE.run("client typescript").succeeded()).unwrap();
    run_tsc(&folder, "");
    folder
}

#[test]
fn its_page_shows_the_whole_exchange_and_large_swaps_are_announced() {
    let folder = build_page();
    let (chain, db, receiver) = (history(), Db::postgres(), Receiver::start());
    let (_node, network) = MAINNET.serve(&chain);
    let indexer = EXAMPLE.start(&format!(
        "{network} --database-url {} --listen 0 --cors-origin * --webhook {}",
        db.url, receiver.url
    ));
    let api = Api::of(&indexer);
    for name in ["candle", "trader_volume", "balances", "coin_info", "swap_call"] {
        db.wait_for(name, chain.tip());
    }
    api.wait_for("/tables/swap_event", "pruned_through");
    wait_until("the old swap is deleted", || db.value("count(*)", "swap_event") == "3");

    let mut browser = check("app", &api, folder);
    wait_for(&mut browser, "trade");
    let small = MAINNET.trade("0xb", swap("SMALL", 4, 9));
    chain.push_block([small.emit("0x1::coin::CoinWithdraw", coins("80"))]);
    browser.finish().succeeded();

    let block = chain.push_block([9, 10].map(|x_in| MAINNET.trade("0xa", swap(GOLD, x_in, 3))));
    db.wait_for("webhook:swap_event", block);
    let hash = db.value("tx_hash", "swap_event WHERE x_in = 10");
    let alerts = Vec::from_iter(receiver.requests().iter().map(|request| request.json()));
    assert_eq!(alerts, [json!({ "content": format!("A swap of 1% of its pool or more: {hash}") })]);
}

#[test]
fn its_network_chooses_the_contract_unless_a_flag_does() {
    let chain = Chain::new();
    chain.push_block([
        MAINNET.trade("0xa", swap(GOLD, 1, 1)),
        TESTNET.trade("0xa", swap(GOLD, 2, 1)),
        Transaction::new("0xa").emit(samples::SWAP, swap(GOLD, 3, 1)),
    ]);
    for (network, flags, x_in) in
        [(MAINNET, "", "1"), (TESTNET, "", "2"), (TESTNET, "--contract-address dex=0xde", "3")]
    {
        let ((_node, network), db) = (network.serve(&chain), Db::sqlite());
        let range = format!("--database-url {} --last-block latest", db.url);
        EXAMPLE.run(&format!("{network} {range} {flags}")).succeeded();
        assert_eq!(db.rows("swap_event", "x_in"), [x_in]);
    }
}

#[test]
fn a_flag_keeps_a_table_for_longer_than_the_program_would() {
    let (chain, db) = (history(), Db::sqlite());
    let (_node, network) = MAINNET.serve(&chain);
    let flags = format!("{network} --database-url {} --last-block latest", db.url);
    for (rule, swaps) in [("forever", "4"), ("swap_event=forever", "4"), ("swap_call=1d", "3")] {
        EXAMPLE.run(&format!("{flags} --keep {rule}")).succeeded();
        assert_eq!(db.value("count(*)", "swap_event"), swaps, "{rule}");
    }
    EXAMPLE.run(&format!("{flags} --keep 1d,2d")).exited(2, &["two rules are for every table"]);
}

#[test]
fn it_is_short_and_has_no_sql_and_no_route() {
    let is_its_own = |path: &str| path.starts_with("src/") && path != "src/events.rs";
    let files = EXAMPLE.files().into_iter().filter(|(path, _)| is_its_own(path));
    let source = String::from_iter(files.map(|(_, text)| text));
    assert!((100..=MAX_LINES).contains(&source.lines().count()), "{}", source.lines().count());
    assert_eq!(["diesel", "sql", "route"].into_iter().find(|word| source.contains(word)), None);
}
