//! What a release has written, this code builds, opens and resumes.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};
use supra_indexer_testkit::{solana, sui, supra};

use crate::support::{Api, Db, Package, Process, indexer, program};

/// The dumps were made when the chains were this long.
const DUMPED_BLOCKS: u64 = 3;
const BLOCKS: u64 = 5;

on_both_databases!(a_database_of_a_newer_release_is_refused_and_left_alone);

const SAMPLE: &str = "0xa::types::Sample<0x1::coin::Coin<u64>, u8>";

fn deposit(amount: impl ToString) -> Value {
    json!({ "account": "0xb0b", "amount": amount.to_string(), "coin_type": "coin" })
}

fn sample(n: u64) -> Value {
    let maybe = Vec::from_iter((n > 1).then(|| n.to_string()));
    json!({
        "flag": true, "tiny": 255, "small": 65_535, "medium": u32::MAX, "larger": n.to_string(),
        "largest": "9".repeat(70), "name": "'\"\\é", "bytes": "0x00ff", "digest": "0x0102",
        "maybe": { "vec": maybe }, "side": { "__variant__": "Sell" }, "anything": { "vec": ["0x1"] },
        "legs": [{ "to": "0xb", "amountIn": { "vec": ["5"] }, "side": { "__variant__": "Buy", "limit": "9" } }],
    })
}

/// The trades of even slots have two more fields.
fn trade(n: u64) -> solana::Event {
    let mut fields = solana::samples::trade_borsh(n);
    if n.is_multiple_of(2) {
        fields.extend([&[1], &0.5_f64.to_le_bytes()[..], &i128::MIN.to_le_bytes()].concat());
    }
    solana::Event::named(solana::samples::TRADE, &fields)
}

/// Each block from 1 on has an event for each table. The deposit of block 2 cannot be decoded.
fn with_node(chain: &str, blocks: u64, work: impl FnOnce(&str)) {
    match chain {
        "sui" => {
            let chain = sui::Chain::new();
            chain.publish(&sui::samples::order_book());
            chain.compute(blocks, |n| {
                vec![
                    sui::Transaction::new("0xa")
                        .emit(sui::samples::ORDER_FILLED, sui::samples::order_filled(n)),
                ]
            });
            let node = sui::Node::start(&chain);
            work(&format!("--rpc-url {}", node.url()));
        }
        "solana" => {
            let (chain, program) = (solana::Chain::new(), solana::samples::PROGRAM);
            for n in 1..=blocks {
                chain.push_slot([solana::Transaction::emitting(
                    program,
                    solana::Carrier::Log,
                    trade(n),
                )]);
            }
            let node = solana::Node::start(&chain);
            work(&format!("--rpc-url {} --program {program}", node.url()));
        }
        _ => {
            let chain = supra::Chain::new();
            for n in 1..=blocks {
                let event = if n == 2 { deposit("2?") } else { deposit(u64::MAX - n) };
                chain.push_events(&[(supra::samples::DEPOSIT, event), (SAMPLE, sample(n))]);
            }
            let node = supra::Node::start(&chain);
            work(&format!("--rpc-url {} --tip-lag 0s", node.url()));
        }
    }
}

/// Only a new release's folder lacks its dumps, and only then are these programs needed.
fn dump(db: &Db) -> String {
    let (program, arguments) = match db.url.strip_prefix("sqlite://") {
        Some(file) => ("sqlite3", vec![file, ".dump"]),
        None => ("pg_dump", vec!["--inserts", "--no-owner", &db.url]),
    };
    let sql = Process::start(Command::new(program).args(arguments)).finish().succeeded();
    let is_sql =
        |line: &&str| !line.is_empty() && !line.starts_with("--") && !line.starts_with('\\');
    sql.lines().filter(is_sql).flat_map(|line| [line, "\n"]).collect()
}

/// The id and the row of each message in `log`.
fn published(log: &str) -> BTreeSet<&str> {
    log.lines().filter_map(|line| line.strip_prefix("published ")).collect()
}

/// The text of a file in `dumps`. One that is missing is written, and added to `written`.
fn pinned(name: String, written: &mut Vec<String>, make: impl FnOnce() -> String) -> String {
    let file = Path::new(env!("CARGO_MANIFEST_DIR")).join("release-1/dumps").join(&name);
    if !file.exists() {
        fs::write(&file, make()).unwrap();
        written.push(name);
    }
    fs::read_to_string(file).unwrap()
}

fn check_flags(package: &Package) {
    for line in package.read("flags.txt").lines() {
        let (command, flags) = line.split_once(':').unwrap();
        let help = match command.strip_prefix("supra-indexer") {
            Some(command) => package.cli(&format!("{command} --help")),
            None => package.run(&format!("{} --help", command.trim_start_matches("release-1"))),
        };
        let help = help.succeeded();
        let words = BTreeSet::from_iter(help.split([' ', '\n', '=', ']']));
        assert_eq!(flags.split_whitespace().find(|flag| !words.contains(flag)), None, "{command}");
    }
}

/// Whether `reply` has all that `pinned` has. An object may have gained keys, and `"*"` is any value.
fn has(reply: &Value, pinned: &Value) -> bool {
    match (reply, pinned) {
        (Value::Object(own), Value::Object(old)) => {
            old.iter().all(|(key, old)| own.get(key).is_some_and(|own| has(own, old)))
        }
        (Value::Array(own), Value::Array(old)) => {
            own.len() == old.len() && own.iter().zip(old).all(|(own, old)| has(own, old))
        }
        _ => pinned == "*" || reply == pinned,
    }
}

/// Each line has a status, a path, and the JSON of the reply, of its first event, or a metric.
fn check_routes(api: &Api, routes: &str) {
    api.wait_for("/ready", r#""ready":true"#);
    for line in routes.lines() {
        let [status, path, pinned] = line.splitn(3, ' ').collect::<Vec<_>>().try_into().unwrap();
        let mut response = api.open(path);
        assert_eq!(response.status.to_string(), status, "{path}");
        if path == "/metrics" {
            assert!(response.text().lines().any(|own| own.starts_with(pinned)), "no {pinned}");
        } else {
            let reply =
                if path.contains("/stream") { json!(response.event()) } else { response.json() };
            assert!(has(&reply, &serde_json::from_str(pinned).unwrap()), "{path}: {reply}");
        }
    }
}

#[test]
fn the_first_release_builds_and_its_databases_resume() {
    let package = Package::copy_of("tests/release-1", "copied-release");
    package.cli("migrate check").succeeded();
    assert!(!package.build().succeeded().contains("warning"));
    check_flags(&package);
    let mut written = Vec::new();
    for (chain, tables) in
        [("supra", &["deposit", "samples"][..]), ("sui", &["fill"]), ("solana", &["trade"])]
    {
        package.write("chain", chain);
        for (kind, new) in [("postgres", Db::postgres as fn() -> Db), ("sqlite", Db::sqlite)] {
            let run = |node: &str, db: &Db, flags: &str| {
                let range = "--first-block 1 --last-block latest";
                package
                    .run(&format!("{node} --database-url {} {range} {flags}", db.url))
                    .succeeded()
            };
            let (old, fresh) = (new(), new());
            old.execute(&pinned(format!("{chain}-{kind}.sql"), &mut written, || {
                let db = new();
                with_node(chain, DUMPED_BLOCKS, |node| drop(run(node, &db, "")));
                dump(&db)
            }));
            with_node(chain, BLOCKS, |node| {
                let (resumed, whole) = (run(node, &old, ""), run(node, &fresh, ""));
                let is_calm = !resumed.contains("building")
                    && resumed.lines().all(|line| {
                        !line.contains("WARN")
                            || line.contains("samples: `_`")
                            || line.contains("serves no ABI for 0x1::coin,")
                            || line.contains("serves no ABI for 0xa::types,")
                    });
                assert!(resumed.contains("resumes at block 4") && is_calm, "{resumed}");
                assert_eq!(published(&resumed).len(), 2 * tables.len());
                assert!(published(&resumed).is_subset(&published(&whole)));

                // Consumers keep these ids, and parse these rows.
                let messages =
                    String::from_iter(published(&whole).into_iter().flat_map(|line| [line, "\n"]));
                assert_eq!(
                    pinned(format!("{chain}-messages.txt"), &mut written, || messages.clone()),
                    messages
                );
                for table in tables {
                    run(node, &old, &format!("refetch {table} --check"));
                }
                let server =
                    package.start(&format!("{node} --database-url {} --listen 0", old.url));
                check_routes(&Api::of(&server), &package.read(&format!("routes/{chain}.txt")));
            });
            let of_events =
                tables.iter().map(|table| (*table, "block_height, event_index, tx_hash"));
            for (table, columns) in
                of_events.chain([("ingestion_errors", "raw_event"), ("handled", "block_height")])
            {
                assert_eq!(
                    old.sorted(columns, table),
                    fresh.sorted(columns, table),
                    "{chain} on {kind}"
                );
            }
        }
    }
    assert!(written.is_empty(), "these were missing, and have been written: {written:?}");
}

fn a_database_of_a_newer_release_is_refused_and_left_alone(db: &Db) {
    let node = supra::Node::start(&supra::Chain::new());
    indexer("", db, "migrate").finish().succeeded();
    db.execute("INSERT INTO __supra_indexer_versions VALUES (99)");
    let state = || {
        (
            db.tables(),
            db.sorted("name", "block_heights"),
            db.sorted("version", "__diesel_schema_migrations"),
        )
    };
    let before = state();
    for command in [
        "",
        "--no-migrate",
        "status",
        "migrate",
        "migrate --revert",
        "replay",
        "refetch swap",
        "serve --listen 0",
    ] {
        indexer(&node.url(), db, command)
            .finish()
            .exited(1, &["a newer supra-indexer wrote this database"]);
    }
    assert_eq!(state(), before);
}

#[test]
fn newer_tables_of_solana_are_refused_too() {
    let db = Db::sqlite();
    let run = |command: &str| program("solana", "", &db, command).finish();
    run("migrate").succeeded();
    db.execute("INSERT INTO __supra_indexer_solana_versions VALUES (99)");
    for command in ["status", "migrate", "serve --listen 0"] {
        run(command).exited(1, &["a newer supra-indexer wrote this database"]);
    }
}

#[test]
fn a_lock_of_a_newer_release_is_refused_and_left_alone() {
    let package = Package::copy_of("tests/release-1", "newer-lock");
    package.edit("indexer.lock", "version = 1", "version = 3");
    let before = package.files();
    for command in
        ["migrate generate next", "migrate new next", "migrate check", "abi pull", "add 0x1::coin"]
    {
        package.cli(command).exited(1, &["has format version 3"]);
    }
    assert_eq!(package.files(), before);
}
