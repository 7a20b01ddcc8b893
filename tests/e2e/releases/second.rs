//! The program and the databases of `tests/release-2`.

use serde_json::json;
use supra_indexer_testkit::{solana, sui, supra};

use super::pins::{Dumps, check_flags, check_routes, dump, published};
use super::{BLOCKS, DATABASES, DUMPED_BLOCKS};
use crate::support::{Api, Db, Package};

/// Each table, with columns that show whether two databases have the same rows in it.
type Tables = &'static [(&'static str, &'static str)];

const ON_SUPRA: Tables = &[
    ("sale", "block_height, event_index, event_type, block_time, tx_function, amount, fee"),
    ("buy", "block_height, success, amount"),
    ("seller", "address, block_height, profit, last_sale, mean, label"),
    ("bar", "coin, period, start, open, high, low, close, volume, sales"),
    ("rate", "coin, seller, percent"),
    ("label", "seller, text"),
    ("coin_info", "coin, symbol, decimals"),
    ("__supra_indexer_set_aside", "id"),
];
const ON_SUI: Tables = &[
    ("vault", "block_height, object_id, version, change, owner, amount"),
    ("latest_vault", "object_id, amount, is_gone"),
];
const ON_SOLANA: Tables = &[("order", "block_height, event_index, amount, trader, rest")];

const GOLD: &str = "0xc::coins::Gold";

/// Each block from 1 on has a row for each collected table.
fn with_node(chain: &str, blocks: u64, work: impl FnOnce(&str)) {
    match chain {
        "sui" => {
            let chain = sui::Chain::new();
            for n in 1..=blocks {
                let id = format!("0x5afe{}", n % 2);
                let vault = sui::Object::new(&id, "0xde::vault::Vault", n.to_le_bytes());
                chain.push_checkpoint([sui::Transaction::new("0xa").change_object(vault)]);
            }
            let node = sui::Node::start(&chain);
            work(&format!("--rpc-url {}", node.url()));
        }
        "solana" => {
            let (chain, program) = (solana::Chain::new(), solana::samples::PROGRAM);
            for n in 1..=blocks {
                let order = solana::Invocation::named(program, "buy", &n.to_le_bytes());
                let order = order.accounts(&[&solana::samples::address(n), program]);
                chain.push_slot([solana::Transaction::new().invoke(order)]);
            }
            let node = solana::Node::start(&chain);
            work(&format!("--rpc-url {}", node.url()));
        }
        _ => {
            let node = supra::Node::start(&market(blocks));
            work(&format!("--rpc-url {} --tip-lag 0s --keep buy=2blocks", node.url()));
        }
    }
}

/// The sale of block 2 is refused by the sink, and that of block 3 removes its seller.
fn market(blocks: u64) -> supra::Chain {
    let chain = supra::Chain::new();
    chain.issue_coin(GOLD, "Gold", "AU", 6);
    chain.answer_view("0xa::market::rate", |_, _| Ok(json!([30])));
    for n in 1..=blocks {
        let mut sale =
            json!({ "seller": format!("0xb{}", n % 2), "coin": GOLD, "amount": n.to_string() });
        let version = if n % 2 == 0 { "SaleV2" } else { "Sale" };
        if n % 2 == 0 {
            sale["fee"] = u64::MAX.to_string().into();
        }
        let buy = supra::Transaction::new("0xa11ce");
        let buy = buy.call("0xa::market::buy", &[GOLD], json!([n.to_string()]));
        chain.push_block([buy.emit(&format!("0xa::market::{version}"), sale)]);
    }
    chain
}

#[test]
fn the_second_release_builds_and_its_databases_resume() {
    let package = Package::copy_of("tests/release-2", "copied-release-2");
    package.cli("migrate check").succeeded();
    assert!(!package.build().succeeded().contains("warning"));
    check_flags(&package);
    let mut dumps = Dumps::of("release-2");
    for (chain, tables) in [("supra", ON_SUPRA), ("sui", ON_SUI), ("solana", ON_SOLANA)] {
        package.write("chain", chain);
        for (kind, new) in DATABASES {
            let run = |node: &str, db: &Db| {
                let range = "--first-block 1 --last-block latest";
                package.run(&format!("{node} --database-url {} {range}", db.url)).succeeded()
            };
            let (old, fresh) = (new(), new());
            old.execute(&dumps.read(format!("{chain}-{kind}.sql"), || {
                let db = new();
                with_node(chain, DUMPED_BLOCKS, |node| drop(run(node, &db)));
                dump(&db)
            }));
            with_node(chain, BLOCKS, |node| {
                let (resumed, whole) = (run(node, &old), run(node, &fresh));
                let starts_over = resumed.contains("building") || resumed.contains("looking up");
                assert!(resumed.contains("resumes at block 4") && !starts_over, "{resumed}");
                assert_eq!(published(&resumed).len(), 2);
                dumps.check_messages(chain, &published(&whole));

                let server =
                    package.start(&format!("{node} --database-url {} --listen 0", old.url));
                check_routes(&Api::of(&server), &package.read(&format!("routes/{chain}.txt")));
            });
            for (table, columns) in tables {
                let rows = |db: &Db| db.sorted(columns, &format!("\"{table}\""));
                assert!(!rows(&old).is_empty(), "`{table}` on {kind}");
                assert_eq!(rows(&old), rows(&fresh), "`{table}` on {kind}");
            }
        }
    }
    dumps.check_none_was_missing();
}
