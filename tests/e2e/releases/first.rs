//! The program and the databases of `tests/release-1`.

use serde_json::{Value, json};
use supra_indexer_testkit::{solana, sui, supra};

use super::pins::{Dumps, check_flags, check_routes, dump, published};
use super::{BLOCKS, DATABASES, DUMPED_BLOCKS};
use crate::support::{Api, Db, Package};

pub(super) const TABLES: [(&str, &[&str]); 3] =
    [("supra", &["deposit", "samples"]), ("sui", &["fill"]), ("solana", &["trade"])];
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
pub(super) fn with_node(chain: &str, blocks: u64, work: impl FnOnce(&str)) {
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

#[test]
fn the_first_release_builds_and_its_databases_resume() {
    let package = Package::copy_of("tests/release-1", "copied-release");
    package.cli("migrate check").succeeded();
    assert!(!package.build().succeeded().contains("warning"));
    check_flags(&package);
    let mut dumps = Dumps::of("release-1");
    for (chain, tables) in TABLES {
        package.write("chain", chain);
        for (kind, new) in DATABASES {
            let run = |node: &str, db: &Db, flags: &str| {
                let range = "--first-block 1 --last-block latest";
                package
                    .run(&format!("{node} --database-url {} {range} {flags}", db.url))
                    .succeeded()
            };
            let (old, fresh) = (new(), new());
            old.execute(&dumps.read(format!("{chain}-{kind}.sql"), || {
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

                dumps.check_messages(chain, &published(&whole));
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
    dumps.check_none_was_missing();
}
