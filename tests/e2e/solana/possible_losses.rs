//! Truncated logs, and the flag that lets projections go past them.

use serde_json::Value;
use supra_indexer_testkit::solana::samples::{self, PROGRAM, TRADE};
use supra_indexer_testkit::solana::{Carrier, Chain, Event, Invocation, Node, Transaction};

use super::trade;
use crate::support::{Db, program};

on_both_databases!(the_flag_passes_possible_losses_and_no_other_error);

const FLAG: &str = "--skip-possible-losses";

fn the_flag_passes_possible_losses_and_no_other_error(db: &Db) {
    let chain = Chain::new();
    let cut = |n| Invocation::of(PROGRAM).emit(Carrier::Log, samples::trade(n)).truncate_logs();
    chain.push_slot([trade(0)]);
    chain.push_slot([1, 2].map(|n| Transaction::new().invoke(cut(n))));
    chain.push_slot([trade(3)]);
    let node = Node::start(&chain);
    let run = |flags: &str| program("solana-state", &node.url(), db, flags).finish();
    let index = |flags: &str| run(&format!("--first-block 0 --last-block latest {flags}"));
    let handled = || db.value("count(*)", "journal");

    index("").exited(1, &["it waits at event", FLAG]);
    assert_eq!(handled(), "1");
    run("status").exited(0, &["`trade` has possible losses among its errors: 2", FLAG]);
    run("replay").exited(1, &["0 of 2", FLAG]);

    index(FLAG).succeeded();
    assert_eq!(handled(), "4");
    let requests_before = node.request_count();
    run(&format!("replay {FLAG}")).exited(0, &["nothing to replay"]);
    assert_eq!(node.request_count(), requests_before);
    run(&format!("rebuild sequences {FLAG}")).succeeded();
    assert_eq!(handled(), "4");

    chain.push_slot([Transaction::emitting(PROGRAM, Carrier::Log, Event::named(TRADE, &[1]))]);
    chain.push_slot([trade(4)]);
    let output = index(FLAG).exited(1, &["of block 4 in `trade`", "field `mint`"]);
    assert!(!output.contains(FLAG), "{output}");
    assert_eq!(handled(), "4");
    let status: Value = serde_json::from_str(&run("status --json").succeeded()).unwrap();
    let counts = ["unresolved_errors", "possible_losses"].map(|key| &status["collectors"][0][key]);
    assert_eq!(counts, [3, 2]);
}
