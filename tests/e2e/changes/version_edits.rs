//! Adding a version to a table that has rows, and dropping it, through the CLI and real builds.

use serde_json::json;
use supra_indexer_testkit::supra::samples::event_abi;
use supra_indexer_testkit::{sui, supra};

use super::TO_TIP;
use crate::scaffolding::builds_cleanly;
use crate::support::{Db, Package, wait_until};

const ROLLUP: &str = "
#[derive(Rollup)]
#[rollup(from = events::shop::Sale)]
struct Takings {
    #[rollup(key)]
    shop: u8,
    #[rollup(sum)]
    amount: u64,
}
";

#[test]
fn a_version_is_added_without_a_reindex_and_rebuilds_only_what_it_changes() {
    let chain = supra::Chain::new();
    let mut structs = vec![event_abi("Sale", &[("shop", "u8"), ("amount", "u64")])];
    let publish = |structs: &[_]| {
        chain.publish(&json!({ "address": "0xa", "name": "shop", "structs": structs }))
    };
    let sell = |version: &str, count| {
        let mut sale = json!({ "shop": 1, "amount": "1" });
        if version == "SaleV2" {
            sale["fee"] = 2.into();
        }
        for _ in 0..count {
            chain.push_events(&[(&format!("0xa::shop::{version}"), sale.clone())]);
        }
    };
    publish(&structs);
    sell("Sale", 30);
    let (node, package) = (supra::Node::start(&chain), Package::planned("versions"));
    let source = format!("--rpc-url {}", node.url());
    package.scaffold(&format!("--event 0xa::shop {source}")).succeeded();
    package.write("src/main.rs", &(package.read("src/main.rs") + ROLLUP));
    package.edit("src/main.rs", "        .run()", "        .rollup::<Takings>()\n        .run()");
    package.cli("migrate redo").succeeded();
    builds_cleanly(&package);
    let first = package.keep_binary("first");
    let flags = |db: &Db, more: &str| {
        format!("{source} {TO_TIP} --tip-lag 0s --database-url {} {more}", db.url)
    };

    // The first database is indexed only up to the upgrade. The second is pruned past it.
    let [early, late, other] = [Db::sqlite(), Db::postgres(), Db::sqlite()];
    package.run(&flags(&early, "")).succeeded();
    structs.push(event_abi("SaleV2", &[("shop", "u8"), ("fee", "u8"), ("amount", "u64")]));
    publish(&structs);
    sell("SaleV2", 20);
    sell("Sale", 5);
    package.run(&flags(&late, "--keep sale=15blocks")).succeeded();
    package.run(&flags(&other, "")).succeeded();
    other.execute("UPDATE sale SET tx_hash = 'kept'");

    let files = package.files();
    let offer = [r#"#[supra(also = "0xa::shop::SaleV2")]"#, "an `Option` for its field `fee: u8`"];
    package.cli(&format!("add 0xa::shop {source}")).exited(0, &offer);
    assert_eq!(package.files(), files);
    package.edit(
        "src/events/shop.rs",
        "pub struct Sale {",
        &format!("{}\npub struct Sale {{\n    pub fee: Option<u8>,", offer[0]),
    );
    package.cli(&format!("abi pull {source}")).succeeded();
    let generated =
        package.cli("migrate generate second").exited(0, &["also keep `0xa::shop::SaleV2`"]);
    assert!(!generated.contains("empt"), "{generated}");
    package
        .cli(&format!("add 0xa::shop {source}"))
        .exited(0, &["SaleV2`: src/events/shop.rs has it already"]);
    builds_cleanly(&package);

    node.set(|node| node.oldest_block = 10);
    package
        .run(&flags(&other, ""))
        .exited(1, &["the oldest that the node keeps is 10", "--allow-loss"]);
    let status = package.run(&flags(&other, "status")).exited(0, &["`sale/2` is stopped"]);
    let help = status.lines().find(|line| line.starts_with("help: ")).unwrap();
    assert!(help.contains("--allow-loss"), "{status}");
    node.set(|node| node.oldest_block = 0);
    for (db, is_rebuilt) in [(&early, false), (&late, true), (&other, true)] {
        let output = package.run(&flags(db, "")).succeeded();
        assert_eq!(output.contains("rebuilding"), is_rebuilt, "{output}");
        assert_eq!(db.value("amount", "takings"), "55");
        package
            .start_binary(&first, &flags(db, ""))
            .finish()
            .exited(1, &["which this program would miss"]);
    }
    assert_eq!(
        other.value("count(*)", "sale WHERE tx_hash = 'kept' AND event_type = '0xa::shop::Sale'"),
        "35"
    );
    package.run(&flags(&late, "refetch sale --check")).succeeded();
    assert_eq!(late.value("min(block_height), count(*)", "sale"), "41 15");

    for db in [&late, &other] {
        package.run(&flags(db, "migrate --revert")).succeeded();
        package.start_binary(&first, &flags(db, "")).finish().exited(0, &["rebuilding"]);
        assert_eq!(db.value("amount", "takings"), "35");
    }
    package.edit("src/events/shop.rs", offer[0], "");
    package
        .cli("migrate generate less")
        .exited(1, &["no `also` keeps `0xa::shop::SaleV2`", "--allow-drop"]);
}

#[test]
fn on_sui_the_saved_abis_say_where_each_version_has_its_fields() {
    let (chain, db) = (sui::Chain::new(), Db::sqlite());
    let first = sui::Package::new("0xa")
        .with(sui::Datatype::structure("0xa::shop::Sale", &[("old", "u8"), ("amount", "u16")]));
    let fields = [("amount", "u16"), ("fee", "u8"), ("memo", "0x1::option::Option<u8>")];
    let second = first
        .upgrade("0xb")
        .with(sui::Datatype::structure("0xb::shop::SaleV2", &fields).phantom_type_parameter());
    [&first, &second].into_iter().for_each(|package| chain.publish(package));
    let sales = sui::Transaction::new("0x1")
        .emit("0xb::shop::SaleV2<0x2::sui::SUI>", [2, 0, 3, 1, 4])
        .emit("0xa::shop::Sale", [9, 1, 0]);
    chain.push_checkpoint([sales]);
    let (node, package) = (sui::Node::start(&chain), Package::planned("sui-versions"));
    let source = format!("--rpc-url {}", node.url());
    package.scaffold(&format!("--chain sui --event 0xa::shop::Sale {source}")).succeeded();
    let run = || {
        package
            .run(&format!("{source} --first-block 0 {TO_TIP} --database-url {}", db.url))
            .succeeded()
    };
    builds_cleanly(&package);
    run();

    let path = "src/events/shop.rs";
    package.edit(
        path,
        "pub struct Sale {",
        "#[sui(also = \"0xb::shop::SaleV2<_>\")]\npub struct Sale {\n    pub fee: Option<u8>,",
    );
    package.cli("migrate generate second").succeeded();
    package.build().exited(101, &["no saved ABI says whether `SaleV2` has `fee`", "abi pull"]);
    package.cli(&format!("abi pull {source}")).succeeded();
    package.build().exited(
        101,
        &["`SaleV2` has the field `memo` on chain", "`SaleV2` has no field `old` on chain"],
    );
    package.edit(path, "pub old: u8,", "pub old: Option<u8>,\n    pub memo: Option<u8>,");
    package.cli("migrate redo").succeeded();
    builds_cleanly(&package);
    run();
    assert_eq!(
        db.rows("sale", "amount, old, fee, memo, type_args"),
        [r#"2 NULL 3 4 ["0x2::sui::SUI"]"#, "1 9 NULL NULL []"]
    );
}

#[test]
fn a_replica_with_another_version_in_the_same_place_gives_the_table_up() {
    const MAIN: &str = r#"use supra_indexer::prelude::*;
        #[derive(SupraEvent)]
        #[supra(event = "0xa::shop::Sale", also = "0xa::shop::Misspelt")]
        struct Sale { amount: u8 }

        #[tokio::main]
        async fn main() -> Result<(), supra_indexer::Error> {
            Indexer::new(IndexerConfig::from_args()).migrations(migrations!()).index::<Sale>().run().await
        }"#;
    let (chain, db, package) =
        (supra::Chain::new(), Db::postgres(), Package::with_main("misspelt", MAIN));
    let sell = || chain.push_events(&[("0xa::shop::SaleV2", json!({ "amount": 1 }))]);
    let node = supra::Node::start(&chain);
    let flags = format!(
        "--rpc-url {} --tip-lag 0s --poll-interval 20ms --database-url {}",
        node.url(),
        db.url
    );
    package.cli("migrate generate init").succeeded();
    package.build().succeeded();
    let mut old = package.start_binary(&package.keep_binary("old"), &flags);
    db.wait_for("sale", sell());

    package.edit("src/main.rs", "Misspelt", "SaleV2");
    package.cli("migrate generate corrected --allow-drop").succeeded();
    package.build().succeeded();
    let _new = package.start(&flags);
    wait_until("the old replica gives up", || sell() > 0 && old.has_exited());
    wait_until("every sale is stored", || db.value("count(*)", "sale") == chain.tip().to_string());
}
