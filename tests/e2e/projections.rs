//! Projections that fail, wait, and change their version.

use serde_json::json;
use supra_indexer_testkit::supra::{Chain, Node, samples};

use crate::support::{Db, program};
use crate::values::deposit;

on_both_databases!(
    a_failing_handler_rolls_back_shows_in_status_and_holds_up_nothing_else,
    a_projection_waits_at_an_error_until_it_is_replayed,
    a_new_version_rebuilds_and_the_old_one_stands_down,
);

/// Block `n` has the deposits `n1` and `n2`, with a swap of `n0` between them.
pub fn push_blocks(chain: &Chain, count: u64) {
    for _ in 0..count {
        let base = (chain.tip() + 1) * 10;
        let swap = json!({ "timestamp": "0", "x_in": base.to_string() });
        let [first, second] = [1, 2].map(|n| (samples::DEPOSIT, deposit(base + n)));
        chain.push_events(&[first, (samples::SWAP, swap), second]);
    }
}

fn direct_through(block: u64, version: u32) -> Vec<String> {
    let entries = |n| {
        [("swap", 0), ("deposit", 1), ("deposit", 2)]
            .map(|(kind, i)| format!("v{version} {kind} {n}{i}"))
    };
    (1..=block).flat_map(entries).collect()
}

fn batched_through(block: u64) -> Vec<String> {
    (1..=block).flat_map(|n| [1, 2].map(|i| format!("deposit {n}{i}"))).collect()
}

fn journal(db: &Db, name: &str) -> Vec<String> {
    db.try_lines("entry", &format!("journal WHERE projection = '{name}' ORDER BY position"))
        .unwrap()
}

fn a_failing_handler_rolls_back_shows_in_status_and_holds_up_nothing_else(db: &Db) {
    let chain = Chain::new();
    push_blocks(&chain, 9);
    let node = Node::start(&chain);
    program("journal", "", db, "migrate").finish().succeeded();
    db.execute(
        "INSERT INTO traps VALUES ('direct', 42, 'panic'), ('batched', 72, 'not \u{1b}today')",
    );
    let flags = "--last-block latest";
    program("journal", &node.url(), db, flags)
        .finish()
        .exited(1, &["`direct` stopped: it fails at event 1 of block 4", "`batched` stopped"]);

    let _indexer = program("journal", &node.url(), db, "");
    for (name, block, reason) in
        [("direct", 4, "panicked: a careless handler"), ("batched", 7, "today")]
    {
        let status = db.status_of(name);
        assert_eq!(
            (&status["state"], &status["block_height"]),
            (&json!("failing"), &json!(block - 1))
        );
        assert_eq!(
            status["problem"]["event"],
            json!({ "table": "deposit", "block_height": block, "event_index": 1 })
        );
        assert!(status["problem"]["reason"].as_str().unwrap().contains(reason));
    }
    let table = program("journal", "", db, "status")
        .finish()
        .exited(0, &["`direct` is failing at event 1 of block 4 in `deposit`"]);
    assert!(!table.contains('\u{1b}'));
    assert_eq!(
        (journal(db, "direct"), journal(db, "batched")),
        (direct_through(3, 1), batched_through(6))
    );

    db.execute("DELETE FROM traps WHERE projection = 'batched'");
    push_blocks(&chain, 3);
    db.wait_for("batched", 12);
    assert_eq!((db.checkpoint("direct"), journal(db, "batched")), (Some(3), batched_through(12)));
    db.execute("DELETE FROM traps");
    db.wait_for("direct", 12);
    assert_eq!(journal(db, "direct"), direct_through(12, 1));
    assert_eq!(db.status_of("direct")["state"], "ok");
}

fn a_projection_waits_at_an_error_until_it_is_replayed(db: &Db) {
    let chain = Chain::new();
    push_blocks(&chain, 2);
    let swap = json!({ "timestamp": "0", "x_in": "30" });
    chain.push_events(&[
        (samples::DEPOSIT, deposit("3l")),
        (samples::SWAP, swap),
        (samples::DEPOSIT, deposit(32)),
    ]);
    push_blocks(&chain, 2);
    let node = Node::start(&chain);
    program("journal", &node.url(), db, "--last-block latest")
        .finish()
        .exited(1, &["it waits at event 0 of block 3", "`replay`"]);
    assert_eq!(db.status_of("direct")["state"], "waiting");
    assert_eq!((journal(db, "direct"), journal(db, "batched").len()), (direct_through(2, 1), 9));

    db.execute("UPDATE ingestion_errors SET raw_event = replace(raw_event, '3l', '31')");
    let output =
        program("journal", "", db, "replay").finish().exited(0, &["deposit: 1 of 1 events"]);
    assert!(output.contains("batched: rebuilding") && !output.contains("direct: rebuilding"));
    assert_eq!(
        (journal(db, "direct"), journal(db, "batched")),
        (direct_through(5, 1), batched_through(5))
    );
    program("journal", "", db, "replay").finish().exited(0, &["nothing to replay"]);
}

fn a_new_version_rebuilds_and_the_old_one_stands_down(db: &Db) {
    let chain = Chain::new();
    push_blocks(&chain, 5);
    let node = Node::start(&chain);
    let old = program("journal", &node.url(), db, "");
    db.wait_for("direct", 5);

    // On SQLite the new one would wait for the old one to stop.
    let old = db.is_postgres().then_some(old);
    let other_node = Node::start(&chain);
    let output = program("journal-2", &other_node.url(), db, "--last-block 5")
        .finish()
        .exited(0, &["direct: rebuilding version 2"]);
    assert!(!output.contains("batched: rebuilding"));
    assert!(other_node.requests().iter().all(|request| request.number("limit") != Some(100)));
    if let Some(old) = old {
        push_blocks(&chain, 1);
        db.wait_for("batched", 6);
        assert!(!old.output().contains("ERROR"), "{}", old.output());
    }
    assert_eq!(journal(db, "direct"), direct_through(5, 2));

    program("journal", &node.url(), db, "")
        .finish()
        .exited(1, &["was built by its version 2", "rebuild direct"]);
    program("journal", "", db, "rebuild dirct").finish().exited(2, &["`direct`"]);
    program("journal", "", db, "rebuild Direct").finish().succeeded();
    assert_eq!(journal(db, "direct"), direct_through(chain.tip(), 1));
}

/// Waits for both projections to reach the chain's tip, and checks what they wrote.
#[track_caller]
pub fn check_journals(db: &Db, chain: &Chain) {
    ["direct", "batched"].iter().for_each(|name| db.wait_for(name, chain.tip()));
    assert_eq!(journal(db, "direct"), direct_through(chain.tip(), 1));
    assert_eq!(journal(db, "batched"), batched_through(chain.tip()));
}
