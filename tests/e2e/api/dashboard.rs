//! The dashboard in Chromium. `tests/dashboard/check.mjs` drives it, and leaves screenshots in
//! `target/tmp/dashboard`.

use std::path::Path;
use std::process::Command;

use supra_indexer_testkit::solana;
use supra_indexer_testkit::supra::{Chain, Node, samples};

use super::{deposits, serve};
use crate::solana::trades;
use crate::support::{Api, Db, Process, program, wait_until};
use crate::values::deposit;

const PICTURES: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/dashboard");

pub fn check(scenario: &str, api: &Api, folder: impl AsRef<Path>) -> Process {
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("dashboard/check.mjs");
    let url = format!("http://{}/", api.address);
    Process::start(Command::new("node").arg(script).args([scenario, &url]).arg(folder.as_ref()))
}

#[test]
fn it_shows_chain_data_as_text_and_follows_new_rows() {
    let (chain, db) = (Chain::new(), Db::sqlite());
    deposits(&chain, 1..120);
    let mut hostile = deposit(120);
    hostile["coin_type"] = "<img src=x onerror=alert(1)><b>bold</b>".into();
    chain.push_events(&[
        (samples::DEPOSIT, hostile),
        (samples::DEPOSIT, deposit("<script>alert(2)</script>")),
    ]);
    let node = Node::start(&chain);
    let (indexer, api) = serve("journal", &node, &db, "--api-token sesame");
    db.wait_for("batched", chain.tip());

    let mut browser = check("supra", &api, PICTURES);
    let mut wait_for =
        |cue: &str| wait_until(cue, || browser.output().contains(cue) || browser.has_exited());
    wait_for("push\n");
    deposits(&chain, [u64::MAX]);
    wait_for("stop\n");
    drop(indexer);
    browser.finish().succeeded();
}

#[test]
fn it_shows_programs_and_transactions_on_solana() {
    let (chain, db, id) = (trades(5, 2), Db::sqlite(), solana::samples::PROGRAM);
    let node = solana::Node::start(&chain);
    let indexer =
        program("solana", &node.url(), &db, &format!("--listen 0 --first-block 0 --program {id}"));
    db.wait_for(&format!("program:{id}"), chain.tip());
    for scenario in ["solana", "openapi"] {
        check(scenario, &Api::of(&indexer), PICTURES).finish().succeeded();
    }
}
