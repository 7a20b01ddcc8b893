//! Several versions of an event in one table, on each chain.

use serde_json::json;
use supra_indexer_testkit::solana::samples::PROGRAM;
use supra_indexer_testkit::solana::{Carrier, Event, Invocation};
use supra_indexer_testkit::supra::samples::event_abi;
use supra_indexer_testkit::{solana, sui, supra};

use super::TO_TIP;
use crate::support::{Db, program, wait_until};

on_both_databases!(
    on_supra_each_version_follows_the_earlier_ones_unless_blocks_are_read,
    on_sui_the_order_is_exact,
    on_solana_the_order_is_exact_and_a_gap_counts_once,
);

const SALE: &str = "0xa::shop::Sale";
const SALE_2: &str = "0xa::shop::SaleV2";

fn bytes(numbers: &[u64]) -> Vec<u8> {
    numbers.iter().flat_map(|number| number.to_le_bytes()).collect()
}

fn shop(versions: &[(&str, &[(&str, &str)])]) -> serde_json::Value {
    let structs = Vec::from_iter(versions.iter().map(|(name, fields)| event_abi(name, fields)));
    json!({ "address": "0xa", "name": "shop", "structs": structs })
}

fn on_supra_each_version_follows_the_earlier_ones_unless_blocks_are_read(db: &Db) {
    let chain = supra::Chain::new();
    let push_block = || {
        chain.push_events(&[
            ("0xb::mall::Sale", json!({ "amount": "1" })),
            (SALE_2, json!({ "amount": "2", "fee": "7" })),
            (SALE, json!({ "amount": "3" })),
            (SALE_2, json!({ "fee": "no amount" })),
        ])
    };
    push_block();
    let node = supra::Node::start(&chain);
    let indexer = program("sales", &node.url(), db, "--max-undecodable 0");
    wait_until("it streams", || push_block() > 0 && indexer.output().contains("streaming from"));
    let tip = (0..5).map(|_| push_block()).max().unwrap();
    ["sale", "detailed_sale"].iter().for_each(|table| db.wait_for(table, tip));

    let in_each_block =
        |lines: &[&str]| Vec::from_iter((0..tip).flat_map(|_| lines).map(|line| line.to_string()));
    let columns = "event_index, event_type, amount, fee";
    let by_version = [
        "0 0xa::shop::Sale 3 NULL",
        "1000000000000 0xa::shop::SaleV2 2 7",
        "2000000000000 0xb::mall::Sale 1 NULL",
    ];
    assert_eq!(db.rows("sale", columns), in_each_block(&by_version));
    assert_eq!(
        db.rows("detailed_sale", columns),
        in_each_block(&["1 0xa::shop::SaleV2 2 7", "2 0xa::shop::Sale 3 NULL"])
    );
    assert_eq!(
        db.sorted("collector, event_index", "ingestion_errors WHERE block_height = 1"),
        ["detailed_sale 3", "sale 1000000000001"]
    );
    for table in ["sale", "detailed_sale"] {
        program("sales", &node.url(), db, &format!("--max-undecodable 0 refetch {table} --check"))
            .finish()
            .succeeded();
    }

    // An error remembers its version.
    db.execute(r#"UPDATE ingestion_errors SET raw_event = '{"amount":"4"}'"#);
    program("sales", "", db, "replay").finish().succeeded();
    assert_eq!(db.sorted("event_type", "sale WHERE block_height = 1 AND fee IS NULL")[1], SALE_2);
}

#[test]
fn a_block_that_is_read_again_for_one_version_keeps_the_events_of_the_others() {
    let (chain, db) = (supra::Chain::new(), Db::sqlite());
    let node = supra::Node::start(&chain);
    node.set(|node| node.deviation = Some(supra::Deviation::ListsUnfinished));
    chain.emit(3, "0x01", SALE, &json!({ "amount": "1" }));
    chain.emit_unfinished(3, "0x02", SALE_2, &json!({ "amount": "2" }));
    chain.emit(4, "0x03", SALE, &json!({ "amount": "3" }));
    let indexer = program("sales", &node.url(), &db, "--events sale --no-streaming");
    db.wait_for("sale", 4);
    chain.emit(6, "0x02", SALE_2, &json!({ "amount": "2" }));
    indexer.wait_for_line("did not finish");
    db.wait_for("sale", 6);
    assert_eq!(db.rows("sale", "block_height, amount"), ["3 1", "4 3", "6 2"]);
}

#[test]
fn each_version_is_checked_against_its_own_abi_and_one_without_is_waited_for() {
    let (chain, db) = (supra::Chain::new(), Db::sqlite());
    let first: (&str, &[_]) = ("Sale", &[("amount", "u64")]);
    chain.publish(&supra::samples::coin_abi());
    chain.publish(&shop(&[first, ("SaleV2", &[("amount", "u64"), ("fee", "bool")])]));
    let node = supra::Node::start(&chain);
    let mismatch = "sale, as `SaleV2`: `fee`";
    program("sales", &node.url(), &db, TO_TIP).finish().exited(1, &[mismatch]);

    chain.publish(&shop(&[first]));
    let indexer = program("sales", &node.url(), &db, "");
    indexer.wait_for_line("`0xa::shop::SaleV2` is not on chain yet");
    indexer.wait_for_line("`0xb::mall::Sale` is not on chain yet");
    db.wait_for("sale", chain.push_events(&[(SALE, json!({ "amount": "1" }))]));
    chain.publish(&shop(&[first, ("SaleV2", &[("amount", "u64"), ("fee", "bool")])]));
    indexer.wait_for_line(mismatch);
    program("sales", "", &db, "status").finish().exited(0, &["is now on chain", mismatch]);
}

fn on_sui_the_order_is_exact(db: &Db) {
    let chain = sui::Chain::new();
    let original =
        sui::Package::new("0xa").with(sui::Datatype::structure(SALE, &[("amount", "u64")]));
    chain.publish(&original);
    chain.push_checkpoint([sui::Transaction::new("0x1").emit(SALE, bytes(&[1]))]);
    let node = sui::Node::start(&chain);
    let indexer = program("sui-sales", &node.url(), db, "--first-block 0");
    indexer.wait_for_line("is not on chain yet");
    db.wait_for("sui_sale", 1);

    let later = "0xb::shop::SaleV2";
    chain.publish(
        &original
            .upgrade("0xb")
            .with(sui::Datatype::structure(later, &[("amount", "u64"), ("fee", "u64")])),
    );
    let transaction = sui::Transaction::new("0x1")
        .emit(later, bytes(&[2, 7]))
        .emit(SALE, bytes(&[3]))
        .emit(later, bytes(&[4, 8]));
    db.wait_for("sui_sale", chain.push_checkpoint([transaction]));
    assert_eq!(
        db.rows("sui_sale", "event_index, amount, fee"),
        ["0 1 NULL", "0 2 7", "1 3 NULL", "2 4 8"]
    );
    indexer.wait_for_line("SaleV2` is now on chain\n");
}

fn on_solana_the_order_is_exact_and_a_gap_counts_once(db: &Db) {
    let chain = solana::Chain::new();
    let emit = |call: Invocation, name, numbers| {
        call.emit(Carrier::Log, Event::named(name, &bytes(numbers)))
    };
    let call = emit(
        emit(emit(Invocation::of(PROGRAM), "SaleV2", &[1, 7]), "Sale", &[2]),
        "SaleV2",
        &[3, 8],
    );
    chain.push_slot([solana::Transaction::new().invoke(call)]);
    chain.push_slot([solana::Transaction::new().invoke(Invocation::of(PROGRAM).truncate_logs())]);
    let node = solana::Node::start(&chain);
    program("solana-sales", &node.url(), db, &format!("--first-block 0 {TO_TIP}"))
        .finish()
        .succeeded();
    assert_eq!(db.rows("solana_sale", "amount, fee"), ["1 7", "2 NULL", "3 8"]);
    assert_eq!(db.rows("solana_sale", "event_type")[0], format!("{PROGRAM}::SaleV2"));
    assert_eq!(
        (db.value("count(*)", "ingestion_errors"), node.count_of("getTransaction")),
        ("1".to_owned(), 2)
    );
}

#[test]
fn on_sui_a_version_that_appears_with_another_layout_stops_its_table() {
    let (chain, db) = (sui::Chain::new(), Db::sqlite());
    let original =
        sui::Package::new("0xa").with(sui::Datatype::structure(SALE, &[("amount", "u64")]));
    chain.publish(&original);
    let node = sui::Node::start(&chain);
    let indexer = program("sui-sales", &node.url(), &db, "--first-block 0");
    let has_looked = |request: &sui::Request| request.method == sui::Method::ListPackageVersions;
    wait_until("it has begun its second look", || {
        node.requests().into_iter().filter(has_looked).count() > 2
    });
    let swapped =
        sui::Datatype::structure("0xb::shop::SaleV2", &[("fee", "u64"), ("amount", "u64")]);
    chain.publish(&original.upgrade("0xb").with(swapped));
    indexer.finish().exited(1, &["`amount` stands where the chain has `fee`", "refetch sui_sale"]);
}
