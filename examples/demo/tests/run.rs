//! The demo as it is run.

use std::process::Command;

use supra_indexer_testkit::supra::{Node, samples};

fn demo(arguments: &[&str]) -> String {
    let output = Command::new(env!("CARGO_BIN_EXE_demo"))
        .env_clear()
        .args(arguments)
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn it_shows_the_pools_and_says_when_its_node_is_simulated() {
    let output = demo(&["--last-block", "100"]);
    for part in [
        "SIMULATED",
        "Stored 2000 swaps",
        "SupraCoin/GOLD",
        "close 0.",
    ] {
        assert!(output.contains(part), "{output}");
    }

    let node = Node::start(&samples::exchange(1, 3));
    let output = demo(&["--rpc-url", &node.url(), "--contract-address", "dex=0xde"]);
    assert!(output.contains("Stored 3 swaps") && !output.contains("SIMULATED"));
}
