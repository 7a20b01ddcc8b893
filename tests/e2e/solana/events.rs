//! Anchor events: which are found, and structs from IDLs.

use diesel::prelude::*;
use serde_json::json;
use supra_indexer::with_connection;
use supra_indexer_testkit::solana::samples::{self, PROGRAM};
use supra_indexer_testkit::solana::{
    Carrier, Chain, Event, Fault, Invocation, Node, Release, Transaction, Version,
};
use supra_indexer_tests::solana::{FundingRow, funding};

use super::{trade, trades};
use crate::support::{Db, Package, program};

on_both_databases!(
    each_event_that_happened_is_stored_once_and_in_order,
    layouts_may_be_older_or_newer
);

fn index(node: &Node, db: &Db) {
    program("solana", &node.url(), db, "--first-block 0 --last-block latest").finish().succeeded();
}

fn each_event_that_happened_is_stored_once_and_in_order(db: &Db) {
    let (chain, other) = (Chain::new(), samples::address(1));
    let emit = |program: &str, carrier, n| Invocation::of(program).emit(carrier, samples::trade(n));
    let by = |invocation| Transaction::new().invoke(invocation);
    chain.push_slot([
        by(emit(PROGRAM, Carrier::Cpi, 0).emit(Carrier::Log, samples::trade(1)))
            .version(Version::V0),
        by(emit(PROGRAM, Carrier::Both, 2).emit(Carrier::Both, samples::trade(2)))
            .version(Version::V1),
        trade(90).failed(),
        // Another program has the same discriminator, and calls ours.
        by(emit(&other, Carrier::Both, 91)
            .invoke(emit(PROGRAM, Carrier::Log, 3))
            .emit(Carrier::Log, samples::trade(92))),
        by(emit(PROGRAM, Carrier::Log, 4)
            .truncate_logs()
            .emit(Carrier::Log, samples::trade(93))
            .emit(Carrier::Cpi, samples::trade(5))),
        by(Invocation::of(&other).truncate_logs()).mention(PROGRAM),
    ]);
    let node = Node::start(&chain);
    index(&node, db);
    assert_eq!(db.rows("trade", "sequence"), ["0", "1", "2", "2", "3", "4", "5"]);
    // Users store these keys, so they can never change.
    assert_eq!(
        db.rows("trade", "event_index"),
        ["100000", "100003", "100100000", "100200000", "300200001", "400000001", "400100000"]
    );
    assert_eq!(db.sorted("tx_sender", "trade GROUP BY tx_sender"), [samples::PAYER]);
    assert_eq!(
        db.rows("ingestion_errors", "collector, reason"),
        ["trade the logs of this transaction are truncated, so events may be missing"]
    );
    assert_eq!(node.count_of("getTransaction"), 5, "not the failed one, and once for both tables");

    node.set(|node| node.release = Release::Old);
    program("solana", &node.url(), db, "refetch trade --check").finish().succeeded();
}

fn layouts_may_be_older_or_newer(db: &Db) {
    let old = |rate: i128, price: f64| {
        [&rate.to_le_bytes()[..], &price.to_le_bytes(), &[1, 0, 0xff, 0xff]].concat()
    };
    let new = [&*old(i128::MAX, 0.1), &[2, 0, 0, 0], b"hi", &[1, 9], b"more to come"].concat();
    let payloads =
        [old(i128::MIN, -1e300), new, old(-7, 0.0), old(1, f64::NAN), old(1, 1.0)[..20].to_vec()];
    let chain = Chain::new();
    let slot =
        chain.push_slot(payloads.map(|borsh| {
            Transaction::emitting(PROGRAM, Carrier::Cpi, Event::new(&[7, 0xff], &borsh))
        }));
    chain.push_slot([Transaction::emitting(
        PROGRAM,
        Carrier::Log,
        Event::new(&[7, 0xff], &old(1, 1.0)),
    )]);
    let node = Node::start(&chain);
    index(&node, db);

    let query = funding::table.order(funding::event_index);
    let rows: Vec<FundingRow> = db.with(|db| with_connection!(db, |db| query.load(db))).unwrap();
    let values: Vec<_> =
        rows.iter().map(|row| (row.rate, row.price, row.bins, row.memo.as_deref())).collect();
    let bins = [1, -1];
    assert_eq!(
        values,
        [
            (i128::MIN, -1e300, bins, None),
            (i128::MAX, 0.1, bins, Some("hi")),
            (-7, 0.0, bins, None)
        ]
    );
    assert_eq!(db.rows("funding", "tip"), ["NULL", "9", "NULL"]);
    assert_eq!(rows[0].block_time, Some(chain.time_of(slot)));
    assert_eq!(
        db.rows("ingestion_errors", "reason"),
        [
            "field `price`: expected a finite number, found NaN",
            "field `price`: it needs 8 bytes, but the event has only 4 left",
        ]
    );
    program("solana", &node.url(), db, "refetch funding --check").finish().succeeded();
}

#[test]
fn inner_instructions_that_are_left_out_are_a_possible_loss() {
    let (chain, db) = (Chain::new(), Db::sqlite());
    chain.push_slot([trade(0), Transaction::emitting(PROGRAM, Carrier::Cpi, samples::trade(1))]);
    let node = Node::start(&chain);
    node.set(|node| node.fail_requests(|_| Some(Fault::NullInnerInstructions)));
    index(&node, &db);
    assert_eq!(db.rows("trade", "sequence"), ["0"]);
    assert_eq!(
        db.sorted("collector", "ingestion_errors WHERE reason LIKE '%inner instructions%'"),
        ["funding", "trade"]
    );

    node.set(|node| node.fail_requests(|_| None));
    program("solana", &node.url(), &db, "replay").finish().succeeded();
    assert_eq!(db.rows("trade", "sequence"), ["0", "1"]);

    node.set(|node| node.fail_requests(|_| Some(Fault::NullInnerInstructions)));
    program("solana", &node.url(), &db, "refetch trade")
        .finish()
        .exited(1, &["now has less of block 1"]);
    assert_eq!(db.rows("trade", "sequence"), ["0", "1"]);
}

#[test]
fn logs_that_are_now_cut_earlier_take_no_row_away() {
    let node_with = |events: u64| {
        let emit = |own: Invocation, n| own.emit(Carrier::Log, samples::trade(n));
        let (chain, invocation) = (Chain::new(), (0..events).fold(Invocation::of(PROGRAM), emit));
        chain.push_slot([Transaction::new().invoke(invocation.truncate_logs())]);
        Node::start(&chain)
    };
    let db = Db::sqlite();
    index(&node_with(2), &db);
    let replay = |node: Node| program("solana", &node.url(), &db, "replay trade").finish();
    replay(node_with(1)).exited(1, &["now has less of block 1"]);
    assert_eq!(db.rows("trade", "sequence"), ["0", "1"]);
    replay(node_with(3));
    assert_eq!(db.rows("trade", "sequence"), ["0", "1", "2"]);
}

#[test]
fn a_project_is_scaffolded_from_an_idl_and_held_to_it() {
    let (project, folder, db) =
        (Package::planned("market"), tempfile::tempdir().unwrap(), Db::sqlite());
    let save = |name: &str, idl: &serde_json::Value| {
        let path = folder.path().join(name);
        std::fs::write(&path, format!("\u{feff}{idl:#}").replace('\n', "\r\n")).unwrap();
        path.display().to_string()
    };
    let mut old = samples::old_idl();
    old["metadata"].take();
    let (old, other) = (save("old.json", &old), samples::address(1));
    let second = save(
        "second.json",
        &json!({
            "address": other, "metadata": { "name": "vault", "spec": "0.1.0" },
            "events": [{ "name": "TradeEvent", "discriminator": [9] }, { "name": "Packed", "discriminator": [8] }],
            "types": [
                { "name": "TradeEvent", "type": { "kind": "struct", "fields": [{ "name": "keys", "type": { "array": ["pubkey", 2] } }] } },
                { "name": "Packed", "serialization": "bytemuckunsafe", "type": { "kind": "struct" } },
            ],
        }),
    );
    project
        .scaffold(&format!("--event {PROGRAM} --abi {old}"))
        .exited(1, &["pass `--chain solana`"]);
    project
        .scaffold(&format!("--chain solana --event {PROGRAM}::TradeEvent --abi {old}"))
        .succeeded();
    let mut renamed = samples::old_idl();
    renamed["metadata"].take();
    renamed["events"][0]["fields"][0]["name"] = "renamed".into();
    project.cli(&format!("abi pull --abi {}", save("renamed.json", &renamed))).succeeded();
    assert!(
        project
            .files()
            .iter()
            .any(|(path, text)| path.starts_with("abi") && text.contains("renamed"))
    );
    project
        .cli(&format!("add {other} --abi {second}"))
        .exited(0, &["Skipped `Packed`", "not as Borsh", "`vault_trade_event`"]);
    project.cli(&format!("abi pull --abi {old}")).exited(1, &["does not say which program"]);
    // The new format says the same as the old.
    project.cli(&format!("abi pull --abi {}", save("new.json", &samples::idl()))).succeeded();
    assert!(project.read("Cargo.toml").contains(r#"features = ["solana"]"#));
    assert!(!project.build().succeeded().contains("warning"));
    let node = Node::start(&trades(3, 1));
    project
        .run(&format!(
            "--rpc-url {} --database-url {} --first-block 0 --last-block latest",
            node.url(),
            db.url
        ))
        .succeeded();
    assert_eq!(db.rows("trade_event", "sequence"), ["0", "1", "2"]);

    project.edit("src/events/market.rs", "    pub trader: Pubkey,\n", "");
    project.edit("src/events/vault.rs", "[Pubkey; 2]", "[Pubkey; 3]");
    project.edit("src/events/vault.rs", "[9]", "[1]");
    project.build().exited(
        101,
        &[
            "`sequence` stands where the chain has `trader`",
            "`keys` is `[Pubkey; 3]` here, but `[Pubkey; 2]` on chain",
            "write `#[solana(discriminator = [9])]`",
        ],
    );
}
