//! The dashboard in Chromium. The scenarios of `tests/dashboard` drive it, and leave screenshots in
//! `target/tmp/dashboard`. Each test here acts on its scenario's cues.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use serde_json::json;
use supra_indexer_testkit::solana;
use supra_indexer_testkit::supra::{Chain, Fault, Node, samples};
use tempfile::NamedTempFile;

use super::client::write_client;
use super::{deposits, serve};
use crate::solana::trades;
use crate::state::step;
use crate::support::{
    Api, Db, Process, Receiver, command, free_port, index, indexer, program, wait_until,
};
use crate::values::deposit;

const PICTURES: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/dashboard");

pub fn check(scenario: &str, api: &Api, folder: impl AsRef<Path>) -> Process {
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("dashboard/check.mjs");
    let url = format!("http://{}/", api.address);
    Process::start(Command::new("node").arg(script).args([scenario, &url]).arg(folder.as_ref()))
}

/// Returns once `browser` gives `cue`. Until then it calls `meanwhile` again and again.
#[track_caller]
fn while_waiting_for(browser: &mut Process, cue: &str, mut meanwhile: impl FnMut()) {
    let has_come = |browser: &Process| browser.output().lines().any(|line| line == cue);
    wait_until(cue, || {
        meanwhile();
        has_come(browser) || browser.has_exited()
    });
    assert!(has_come(browser), "the scenario has ended before `{cue}`");
}

#[track_caller]
pub fn wait_for(browser: &mut Process, cue: &str) {
    while_waiting_for(browser, cue, || ());
}

#[test]
fn it_names_each_trouble_with_its_cause_and_what_to_do() {
    let (chain, db) = (Chain::new(), Db::postgres());
    chain.compute(samples::SWAP, 600, |n| 1 + n * 5, samples::swap);
    deposits(&chain, 0..180);
    chain.grow_to(3_000);
    let node = Node::start(&chain);
    node.set(|node| (node.latency, node.page_size) = (Duration::from_millis(200), 1));
    let (indexer, api) = serve("journal", &node, &db, "--max-in-flight 2");
    let status = || program("journal", "", &db, "status").finish().succeeded();
    let grow = || {
        chain.grow_to(chain.tip() + 1);
        std::thread::sleep(Duration::from_millis(200));
    };

    let mut browser = check("troubles", &api, PICTURES);
    wait_for(&mut browser, "hurry");
    node.set(|node| (node.latency, node.page_size) = (Duration::ZERO, 100));
    while_waiting_for(&mut browser, "freeze the node", grow);
    node.set(|node| node.fail_requests(|_| Some(Fault::Hang)));
    wait_for(&mut browser, "lower the node");
    indexer.wait_for_line("%, node away");
    node.set(|node| {
        node.stuck_at = Some(1_000);
        node.fail_requests(|_| None);
    });
    wait_for(&mut browser, "restore the node");
    wait_until("`status` agrees", || status().contains("`deposit` is blocked (node behind)"));
    node.set(|node| node.stuck_at = None);

    while_waiting_for(&mut browser, "lock", grow);
    db.holding("BEGIN; LOCK TABLE block_heights", || {
        deposits(&chain, [1]);
        wait_for(&mut browser, "release");
    });
    wait_for(&mut browser, "bad event");
    chain.push_events(&[(samples::DEPOSIT, deposit("<script>alert(2)</script>"))]);
    wait_for(&mut browser, "resolve");
    let advice = "\nhelp: correct the cause and run the subcommand `replay`";
    assert!(status().contains(advice), "{}", status());
    db.execute("UPDATE ingestion_errors SET resolved = true");

    wait_for(&mut browser, "hide the table");
    db.execute("ALTER TABLE deposit RENAME TO hidden");
    wait_for(&mut browser, "bring the table back");
    db.execute("ALTER TABLE hidden RENAME TO deposit");
    browser.finish().succeeded();
}

#[test]
fn it_follows_a_process_from_its_start_to_its_end() {
    let (chain, db) = (Chain::new(), Db::sqlite());
    deposits(&chain, 0..3);
    let (node, other_node) = (Node::start(&chain), Node::start(&chain));
    index(&node, &db, "").succeeded();
    let first = indexer(&other_node.url(), &db, "");
    first.wait_for_line("indexing chain");
    let listen = format!("--listen {}", free_port());
    let start = |flags: &str| indexer(&node.url(), &db, &format!("{listen} {flags}"));

    let server = start("serve");
    let mut browser = check("lifecycle", &Api::of(&server), PICTURES);
    wait_for(&mut browser, "stop serving");
    drop(server);
    wait_for(&mut browser, "start with a token");
    node.set(|node| node.fail_requests(|_| Some(Fault::Status(503))));
    let second = start("--api-token sécret€ --events deposit --last-block 2000");
    wait_for(&mut browser, "make the node slow");
    let stall = Fault::Delay(Duration::from_secs(8));
    node.set(|node| node.fail_requests(move |it| it.path.contains("/modules").then_some(stall)));
    wait_for(&mut browser, "mend the node");
    node.set(|node| node.fail_requests(|_| None));
    wait_for(&mut browser, "stop the first");
    drop(first);
    wait_for(&mut browser, "reach the last block");
    chain.grow_to(2_000);
    second.finish().succeeded();

    wait_for(&mut browser, "start with a wrong struct");
    chain.push_events(&vec![(samples::DEPOSIT, deposit("many")); 3]);
    let _third = start("--max-undecodable 2");
    browser.finish().succeeded();
}

#[test]
fn it_misses_no_row_and_keeps_chain_data_as_text() {
    let (chain, db) = (Chain::new(), Db::sqlite());
    deposits(&chain, 1..=400);
    let node = Node::start(&chain);
    let (_indexer, api) = serve("", &node, &db, "");

    let mut browser = check("rows", &api, PICTURES);
    for (cue, amounts) in
        [("add three", 401..=403), ("add three more", 404..=406), ("add many", 407..=526)]
    {
        wait_for(&mut browser, cue);
        let events = Vec::from_iter(amounts.map(|amount| (samples::DEPOSIT, deposit(amount))));
        chain.push_events(&events);
    }
    wait_for(&mut browser, "add texts");
    let texts = [
        ("one,\ntwo", 0),
        ("true", 0),
        ("007", 0),
        ("-1+1", 1_000_000_000_000_001),
        (r#"=HYPERLINK("http://x","é")"#, 999_999_999_999_999),
        ("<img src=x onerror=alert(1)><i>italic</i>", u64::MAX),
    ];
    let texts = [("coin", 0); 600].into_iter().chain(texts).map(|(coin, amount)| {
        let event = json!({ "account": "0xa", "amount": amount.to_string(), "coin_type": coin });
        (samples::DEPOSIT, event)
    });
    chain.push_events(&Vec::from_iter(texts));
    browser.finish().succeeded();
}

#[test]
fn it_shows_the_example_with_charts_search_and_code() {
    let chain = samples::endless_with_block_time(Duration::from_micros(60_000_123));
    let db = Db::sqlite();
    chain.grow_to(90);
    let node = Node::start(&chain);
    program("dex", &node.url(), &db, "--last-block 1").finish().succeeded();
    // A search must not take the block of such a row for that of the transaction.
    db.execute(
        "CREATE TABLE moved_hashes (tx_hash text PRIMARY KEY, block_height bigint);
         INSERT INTO moved_hashes SELECT tx_hash, 77 FROM swap_event",
    );
    let (_indexer, api) = serve("dex", &node, &db, "--serve-table moved_hashes");
    write_client(Path::new(PICTURES), "dex", &db, "");
    for name in ["candle", "pools", "balances", "trader_volume", "coin_info", "swap_call"] {
        db.wait_for(name, chain.tip());
    }

    let mut browser = check("dex", &api, PICTURES);
    for cue in ["trade", "trade again", "trade once more"] {
        wait_for(&mut browser, cue);
        chain.grow_to(chain.tip() + 2);
    }
    browser.finish().succeeded();
}

#[test]
fn it_shows_rebuilds_retention_and_sinks() {
    let (chain, db, receiver) = (Chain::new(), Db::sqlite(), Receiver::start());
    let deposit_each = |amounts: std::ops::RangeInclusive<u64>| {
        amounts.for_each(|amount| deposits(&chain, [amount]));
    };
    chain.push_events(&[step(1, 1, "a", 10_i128.pow(30), None)]);
    chain.push_events(&[step(1, 2, "b", -5, None)]);
    deposit_each(3..=122);
    chain.push_events(&[step(1, 3, "a", 7, None)]);
    let node = Node::start(&chain);
    program("operated", &node.url(), &db, "--last-block latest").finish().succeeded();
    db.execute("CREATE VIEW names AS SELECT label AS \"a name\" FROM holding");

    let gate = NamedTempFile::new().unwrap();
    let flags = format!(
        "--listen 0 --keep step=10blocks --serve-table names --webhook {} --webhook-filter deposit \
         --webhook-on-refusal set-aside",
        receiver.url
    );
    let indexer =
        Process::start(command("operated", &node.url(), &db, &flags).env("GATE", gate.path()));
    let api = Api::of(&indexer);
    let mut browser = check("operations", &api, PICTURES);
    wait_for(&mut browser, "open the gate");
    drop(gate);
    wait_for(&mut browser, "refuse rows");
    receiver.answer(|_| 422);
    deposit_each(124..=183);
    wait_for(&mut browser, "fail");
    receiver.answer(|_| 500);
    deposit_each(184..=186);
    assert_eq!(api.all("/set-aside?limit=7", "block_height").len(), 60);
    browser.finish().succeeded();
}

#[test]
fn it_shows_programs_and_transactions_on_solana() {
    let (chain, db, id) = (trades(5, 2), Db::sqlite(), solana::samples::PROGRAM);
    let node = solana::Node::start(&chain);
    let indexer =
        program("solana", &node.url(), &db, &format!("--listen 0 --first-block 0 --program {id}"));
    for name in [&format!("program:{id}"), "trade"] {
        db.wait_for(name, chain.tip());
    }
    let api = Api::of(&indexer);
    check("openapi", &api, PICTURES).finish().succeeded();
    let mut browser = check("solana", &api, PICTURES);
    wait_for(&mut browser, "stop the node");
    drop(node);
    browser.finish().succeeded();
}
