//! What cannot work is refused at the start, with its cause and the way out, and nothing changed.

use std::net::TcpListener;
use std::path::Path;
use std::process::Command;

use serde_json::json;
use supra_indexer_testkit::supra::{Chain, Fault, Node, samples};

use crate::support::{Db, Process, Swaps, command, index, indexer, program};

on_both_databases!(
    pruned_history_is_refused_not_skipped,
    another_chain_is_refused,
    a_changed_start_is_never_ignored,
    a_table_takes_another_address_only_once_it_is_cleared,
    every_difference_from_the_database_and_the_chain_is_named,
    migrations_can_be_run_and_reverted_by_hand,
);

fn pruned_history_is_refused_not_skipped(db: &Db) {
    let swaps = Swaps::new(1_000, |n| n);
    let node = Node::start(&swaps.chain);
    node.set(|node| node.oldest_block = 400);
    index(&node, db, "--first-block 399")
        .exited(1, &["oldest that the node keeps is 400", "--first-block 400"]);
    assert!(!Path::new(db.url.trim_start_matches("sqlite://")).exists() && db.tables().is_empty());

    indexer(&node.url(), db, "--last-block 500")
        .finish()
        .exited(0, &["starts at block 400, the oldest"]);
    node.set(|node| node.oldest_block = 600);
    index(&node, db, "").exited(1, &["needs block 501", "archive node"]);
    assert_eq!((db.checkpoint("swap"), db.rows("swap", "x_in").len()), (Some(500), 101));
}

fn another_chain_is_refused(db: &Db) {
    let swaps = Swaps::new(10, |n| n);
    let node = Node::start(&swaps.chain);
    index(&node, db, "--network testnet")
        .exited(1, &["testnet is chain 6, but the node is on chain 255"]);
    index(&node, db, "--events swap").succeeded();
    node.set(|node| node.chain_id = 8);
    index(&node, db, "")
        .exited(1, &["holds chain 255, but the node is on chain 8", "--database-url"]);
    assert_eq!(db.try_lines("name, chain_id", "block_heights").unwrap(), ["swap 255"]);
}

fn a_changed_start_is_never_ignored(db: &Db) {
    let swaps = Swaps::new(100, |n| n);
    let node = Node::start(&swaps.chain);
    indexer(&node.url(), db, "--events swap --first-block 20 --last-block 50").finish().succeeded();
    index(&node, db, "--first-block 10")
        .exited(1, &["has blocks 20 to 50", "refetch swap --from 10"]);
    index(&node, db, "--first-block earliest").exited(1, &["refetch swap --from 0"]);
    index(&node, db, "--first-block 60").exited(1, &["would leave a gap"]);
    index(&node, db, "--first-block latest").exited(
        0,
        &[
            "SwapEvent resumes at block 51",
            "CoinDeposit starts at block 99",
            "swap: it began at block 20",
        ],
    );
    assert_eq!(db.rows("swap", "x_in").len(), 80);

    db.execute("DELETE FROM swap; UPDATE block_heights SET block_height = 19 WHERE name = 'swap'");
    index(&node, db, "--events swap --first-block 30")
        .exited(0, &["moves its start from block 20 to 30"]);
}

fn a_table_takes_another_address_only_once_it_is_cleared(db: &Db) {
    let chain = Chain::new();
    let paid = |vault, amount| {
        (
            format!("{vault}::fees::Paid<{vault}::coins::Usd, 0x1::supra_coin::SupraCoin>"),
            json!({ "amount": amount }),
        )
    };
    for (event, data) in [paid("0xe", "1"), paid("0xf", "2")] {
        chain.push_events(&[(&event, data)]);
    }
    let node = Node::start(&chain);
    let run = |vault: &str| {
        let flags =
            format!("--contract-address vault={vault} --events usd_fee --last-block latest");
        program("details", &node.url(), db, &flags).finish()
    };
    run("0xe").succeeded();
    run("0xf").exited(1, &["`usd_fee` holds `0xe::", "delete this table's rows"]);
    assert_eq!(db.rows("usd_fee", "amount"), ["1"]);
    db.execute("DELETE FROM usd_fee; DELETE FROM block_heights WHERE name = 'usd_fee'");
    run("0xf").succeeded();
    assert_eq!(db.rows("usd_fee", "amount"), ["2"]);
}

fn every_difference_from_the_database_and_the_chain_is_named(db: &Db) {
    let chain = Chain::new();
    let node = Node::start(&chain);
    index(&node, db, "--events swap").exited(0, &["serves no ABI for 0xde::liquidity_pool"]);
    db.execute("ALTER TABLE swap ADD COLUMN from_a_newer_version text");
    index(&node, db, "--events swap").succeeded();

    db.execute("ALTER TABLE swap DROP COLUMN x_in; ALTER TABLE deposit DROP COLUMN amount; ALTER TABLE deposit ADD COLUMN amount text");
    let deposit = samples::event_abi(
        "CoinDeposit",
        &[("coin_typ", "0x1::string::String"), ("account", "address"), ("amount", "u128")],
    );
    chain.publish(&json!({"address": "0x1", "name": "coin", "structs": [deposit]}));
    chain.publish(&json!({"address": "0xde", "name": "liquidity_pool", "structs": [samples::event_abi("SwapEvents", &[])]}));
    chain.publish(&json!({"address": "0xa", "name": "type", "structs": []}));
    let differences = [
        "`swap.x_in` does not exist",
        "`deposit.amount` is `text NULL`",
        "no field `coin_type`; did you mean `coin_typ`?",
        "`amount` is `u64` here, but `u128` on chain",
        "no event `SwapEvent`; did you mean `SwapEvents`?",
        "no module `0xa::types`\nhelp: did you mean `type`?",
    ];
    index(&node, db, "").exited(1, &differences);
    assert_eq!(db.try_lines("name", "block_heights").unwrap(), ["swap"]);
}

fn migrations_can_be_run_and_reverted_by_hand(db: &Db) {
    let swaps = Swaps::new(10, |n| n);
    let node = Node::start(&swaps.chain);
    index(&node, db, "--no-migrate").exited(1, &["lacks migrations", "`migrate`"]);
    assert!(db.tables().is_empty());
    // The second round shows that reverting leaves no checkpoint behind for an empty table.
    for _ in 0..2 {
        index(&node, db, "migrate").exited(0, &["applied the migration"]);
        index(&node, db, "--no-migrate").succeeded();
        swaps.check(db);
        while db.tables().contains(&"swap".to_owned()) {
            index(&node, db, "migrate --revert").exited(0, &["reverted the migration"]);
        }
    }
}

#[test]
fn a_schema_holds_all_the_tables() {
    let (swaps, db) = (Swaps::new(10, |n| n), Db::postgres());
    index(&Node::start(&swaps.chain), &db, "--schema Mine").succeeded();
    assert!(db.tables().is_empty());
    swaps.check(&Db::at(format!("{}?options=-csearch_path%3D%22Mine%22", db.url)));
}

#[test]
fn a_bad_url_is_named_without_its_secrets() {
    let (node, db) = (Node::start(&Chain::new()), Db::sqlite());
    node.set(|node| node.fail_requests(|_| Some(Fault::Status(401))));
    // Accepts, and never answers.
    let mute = TcpListener::bind("127.0.0.1:0").unwrap();
    let cases = [
        ("localhost:1/hunter2".to_owned(), "does not start with `https://`"),
        (format!("{}/hunter2?key=hunter2", node.url().replace("//", "//me:hunter2@")), "HTTP 401"),
        (format!("http://{}/hunter2", mute.local_addr().unwrap()), "no reply in time"),
    ];
    let running = cases.map(|(url, cause)| (indexer(&url, &db, "--header x-key:swordfish"), cause));
    for (process, cause) in running {
        let output = process.finish().exited(1, &[cause, "--rpc-url"]);
        assert!(!output.contains("hunter2") && !output.contains("swordfish"), "{output}");
        // The password as basic authentication sends it.
        assert!(!output.contains("bWU6aHVudGVyMg"), "{output}");
    }
    assert!(!Path::new(db.url.trim_start_matches("sqlite://")).exists());
}

#[test]
fn a_bad_database_is_named_without_its_password() {
    let node = Node::start(&Chain::new());
    let missing = Db::postgres().url.replace("postgres@", "postgres:hunter2@") + "_missing";
    for (url, cause) in [
        (&*missing, "does not exist"),
        ("mysql://u:hunter2@localhost/d", "neither"),
        ("sqlite:///no/such/x.db", "folder"),
    ] {
        assert!(!index(&node, &Db::at(url.to_owned()), "").exited(1, &[cause]).contains("hunter2"));
    }
}

#[test]
fn a_url_works_as_people_paste_it_and_headers_are_sent() {
    let swaps = Swaps::new(10, |n| n);
    let node = Node::start(&swaps.chain);
    node.set(|node| node.path_prefix = "/key".to_owned());
    for suffix in ["/", "/rpc/v3/", "\r"] {
        let db = Db::sqlite();
        indexer(&(node.url() + suffix), &db, "--last-block LATEST --header X-Key:k")
            .finish()
            .succeeded();
        swaps.check(&db);
    }
    assert!(node.requests().iter().all(|request| request.headers["x-key"] == "k"));
}

#[test]
fn usage_errors_exit_with_2() {
    let db = Db::sqlite();
    let cases = [
        ("", "no node is given"),
        ("--first-block soon", "`earliest` or `latest`"),
        ("--first-block 5 --last-block 4", "`--last-block` cannot be 4"),
        ("--max-in-flight 0", "from 1 to"),
        ("--max-rps NaN", "cannot be NaN"),
        ("--events swp", "did you mean `swap`?"),
        ("--contract-address 0xzz", "is not an address"),
        ("--program 11111111111111111111111111111111", "`--program` is for Solana"),
        ("--schema=", "`--schema` is empty"),
    ];
    for (flags, cause) in cases {
        indexer("", &db, flags).finish().exited(2, &[cause]);
    }
    let mut blank = Command::new(env!("CARGO_BIN_EXE_test-indexer"));
    Process::start(blank.env("DATABASE_URL", " ").arg("status"))
        .finish()
        .exited(2, &["`--database-url` is empty"]);
}

#[test]
fn variables_may_be_blank_or_padded() {
    let (swaps, db) = (Swaps::new(10, |n| n), Db::sqlite());
    let node = Node::start(&swaps.chain);
    let blank = ["NETWORK", "FIRST_BLOCK", "MAX_RPS", "NO_MIGRATE", "READY_MAX_AGE", "LOG_FORMAT"];
    let padded = [("LAST_BLOCK", "4\r"), ("MAX_IN_FLIGHT", " 8\r"), ("NO_STREAMING", "True\r")];
    let variables = blank.map(|name| (name, "")).into_iter().chain(padded);
    let variables =
        Vec::from_iter(variables.map(|(name, value)| (format!("INDEXER_{name}"), value)));
    Process::start(command("", &node.url(), &db, "").envs(variables)).finish().succeeded();
    swaps.check_through(&db, 4);
}

#[test]
fn a_struct_that_is_not_registered_is_named_whatever_events_are_chosen() {
    let (node, db) = (Node::start(&Chain::new()), Db::sqlite());
    let output = index(&node, &db, "--events swap").succeeded();
    let warning = output.lines().find(|line| line.contains("not registered")).unwrap();
    assert!(warning.contains("add `.index::<AnyFee>()`") && warning.contains("`TimedDeposit`"));
    assert!(
        ["`Swap`", "`Deposit`", "`Trade`"].iter().all(|name| !warning.contains(name)),
        "{warning}"
    );
}
