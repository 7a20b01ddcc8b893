//! Changing an indexer that is live: rebuilds, versions of an event, retention, and dates.

mod dates;
mod notices;
mod rebuilds;
mod retention;
mod version_edits;
mod versions;
mod week;

use serde_json::json;
use supra_indexer_testkit::supra::samples::DEPOSIT;
use supra_indexer_testkit::supra::{Chain, Node};

use crate::support::{Db, Process, program};

const TO_TIP: &str = "--last-block latest";

/// Adds `count` blocks, each with one deposit of as much as its height.
fn deposit(chain: &Chain, count: u64) {
    for _ in 0..count {
        let amount = (chain.tip() + 1).to_string();
        chain.push_events(&[(
            DEPOSIT,
            json!({ "coin_type": "X", "account": "0x1", "amount": amount }),
        )]);
    }
}

fn deposits(count: u64) -> (Chain, Node) {
    let chain = Chain::new();
    deposit(&chain, count);
    let node = Node::start(&chain);
    (chain, node)
}

fn ledger(version: u32, node: &Node, db: &Db, flags: &str) -> Process {
    program(&format!("ledger-{version}"), &node.url(), db, flags)
}

/// The version and the height of the ledger's tables. It checks that both are of that version, and whole.
#[track_caller]
fn whole_ledger(db: &Db) -> (u64, u64) {
    let columns = "(SELECT min(version) FROM stamp), (SELECT max(version) FROM stamp), \
                   (SELECT sum(amount) FROM total), block_height";
    let line = db.value(columns, "block_heights WHERE name = 'ledger'");
    let numbers = Vec::from_iter(line.split(' ').map(|number| number.parse::<u64>().unwrap()));
    let [version, highest_version, sum, height] = numbers[..] else { panic!("{line}") };
    assert_eq!(
        (highest_version, sum),
        (version, version * height * (height + 1) / 2),
        "at {height}"
    );
    (version, height)
}

#[track_caller]
fn check_no_rebuild_is_left(db: &Db) {
    assert_eq!(db.sorted("name", "block_heights WHERE name LIKE '%/rebuild'"), [""; 0]);
    let tables = db.tables();
    assert!(tables.iter().all(|table| !table.starts_with("__re")), "{tables:?}");
}
