//! The generated TypeScript client, compiled by `tsc --strict` and run against the real server.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};
use supra_indexer_testkit::supra::{Chain, Node, Transaction, samples};
use supra_indexer_tests::queries::REMOVE;

use super::dashboard::check;
use super::tables::holdings;
use super::{Served, deposits, serve};
use crate::state::step;
use crate::support::{Api, Db, Process, command, free_port, wait_until};

/// Makes `folder` a package that has the client of `program`.
pub(super) fn write_client(folder: &Path, program: &str, db: &Db, flags: &str) {
    fs::create_dir_all(folder).unwrap();
    let printed = command(program, "", db, &format!("client typescript {flags}")).output().unwrap();
    assert!(printed.status.success(), "{printed:?}");
    fs::write(folder.join("client.ts"), printed.stdout).unwrap();
    fs::write(folder.join("package.json"), r#"{ "type": "module" }"#).unwrap();
}

/// Compiles `source`, which is a path from `tests`, beside the client of `program`. Returns their folder.
fn compile(program: &str, db: &Db, flags: &str, source: &str) -> PathBuf {
    let tests = Path::new(env!("CARGO_MANIFEST_DIR"));
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("client").join(program);
    write_client(&folder, program, db, flags);
    fs::copy(tests.join(source), folder.join("main.ts")).unwrap();

    let options = "--strict --noUncheckedIndexedAccess --exactOptionalPropertyTypes --declaration \
                   --target es2022 --module es2022 --moduleResolution bundler main.ts";
    let mut tsc = Command::new(tests.join("dashboard/node_modules/.bin/tsc"));
    Process::start(tsc.args(options.split_whitespace()).current_dir(&folder)).finish().succeeded();
    folder
}

const COIN_X: &str = "0xc::coins::X";

fn swap(pair_y: &str, x_in: u64, reserve_y: u64) -> Value {
    let mut swap: Value = serde_json::from_str(&samples::swap(0)).unwrap();
    let numbers = [("x_in", x_in), ("x_out", 0), ("reserve_x", 1), ("reserve_y", reserve_y)];
    numbers.into_iter().for_each(|(name, number)| swap[name] = number.to_string().into());
    (swap["pair_x"], swap["pair_y"], swap["curve"]) =
        (COIN_X.into(), pair_y.into(), "Stable".into());
    swap
}

#[test]
fn the_example_shows_volumes_a_leaderboard_a_feed_failed_swaps_and_live_candles() {
    let chain = Chain::with_block_time(Duration::from_secs(6 * 3_600));
    let trade = |sender: &str, swap: Value| Transaction::new(sender).emit(samples::SWAP, swap);
    let attempt = |sender: &str, amount: &str| {
        Transaction::new(sender).call(samples::SWAP_FUNCTION, &[], json!([amount, "1"]))
    };
    chain.push_block([trade("0xa", swap("OLD", 1_000, 1))]);
    let age = SystemTime::now().duration_since(chain.time_of(1).into()).unwrap();
    chain.grow_to(age.as_secs() / (6 * 3_600));
    let deposit = json!({ "account": "0xb", "coin_type": "X", "amount": "77" });
    chain.push_block([
        trade("0xa", swap("SMALL", 5, 1)),
        trade("0xb", swap("LARGE", u64::MAX, 2)).emit(samples::DEPOSIT, deposit),
        trade("0xb", swap("LARGE", u64::MAX, 3)),
        attempt("0xb", "8"),
        attempt("0xb", "9").failed("Out of gas"),
        attempt("0xa", "10").failed("Out of gas"),
    ]);
    chain.issue_coin(COIN_X, "The X Coin", "EX", 2);
    let (node, db) = (Node::start(&chain), Db::postgres());
    let (_indexer, api) = serve("dex", &node, &db, "");
    let folder = compile("dex", &db, "", "../examples/dex/app/main.ts");
    ["candle", "trader_volumes", "balances", "coin_info", "swap_call"]
        .iter()
        .for_each(|name| db.wait_for(name, chain.tip()));

    let url = format!("http://{}/", api.address);
    let app = Process::start(Command::new("node").arg(folder.join("main.js")).args([&url, "0XB"]));
    app.wait_for_line("candle ");
    let (block, max, twice) = (chain.tip(), u64::MAX, 2 * u128::from(u64::MAX));
    let start = chain.time_of(block).floor(Duration::from_secs(3_600));
    let expected = format!(
        "pool EX/LARGE: 368934881474191032.30 EX in 2 swaps\npool EX/SMALL: 0.05 EX in 1 swaps\n\
         trader 0x{:0>64}: {twice}\ntrader 0x{:0>64}: 1005\n\
         wallet, block {block}: swap_event of {max}\nwallet, block {block}: swap_event of {max}\n\
         wallet, block {block}: coin_deposit of 77\nfailed swap of 9: Out of gas\n\
         candle {start}: from 2 to 3, {twice} sold\n",
        "b", "a"
    );
    assert_eq!(app.output(), expected);

    chain.push_block([trade("0xa", swap("SMALL", 6, 8)), trade("0xa", swap("LARGE", 4, 9))]);
    app.wait_for_line("from 9 to 9, 4 sold");
    assert_eq!(app.output().matches("candle ").count(), 2);
}

#[test]
fn it_is_typed_exact_and_reconnects_in_node_and_in_a_browser() {
    let db = Db::sqlite();
    let chain = holdings([i128::MIN, 2, i128::MAX]);
    deposits(&chain, [u64::MAX]);
    drop(Served::start(&chain, &db, ""));
    db.execute("CREATE VIEW names AS SELECT label AS \"a name\" FROM holding");
    let own_table = "--serve-table names";
    let folder = compile("queries", &db, own_table, "dashboard/client-checks.ts");
    let node = Node::start(&chain);
    let flags = format!("--listen {} {own_table} --api-token sesame --cors-origin *", free_port());
    let start = || {
        let process = Process::start(&mut command("queries", &node.url(), &db, &flags));
        (Api::of(&process), process)
    };

    let (api, mut server) = start();
    check("openapi", &api, &folder).finish().succeeded();
    for scenario in ["client-in-node", "client-in-browser"] {
        let mut client = check(scenario, &api, &folder);
        let mut wait_for =
            |cue: &str| wait_until(cue, || client.output().contains(cue) || client.has_exited());
        wait_for("change\n");
        chain.push_events(&[step(1, 9, "live", 1, None)]);
        wait_for("restart\n");
        drop(server);
        chain.push_events(&[step(REMOVE, 9, "live", 0, None)]);
        server = start().1;
        client.finish().succeeded();
    }
}
