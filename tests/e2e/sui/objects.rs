//! The versions of objects, their removals, and dynamic fields.

use std::collections::BTreeSet;
use std::fs;

use sui_sdk_types::{CheckpointData, Owner, TypeTag};
use supra_indexer_testkit::sui::{Chain, Format, Node, Object, Store, Transaction, samples};

use crate::support::{Db, chain_data, program};

on_both_databases!(dynamic_fields_are_found_by_the_type_of_their_value);

const BALANCE: &str = "0x2::balance::Balance<0x2::sui::SUI>";
const RANGE: &str = "--first-block 0 --last-block latest";

fn vault(id: &str, amount: u64) -> Object {
    Object::new(id, "0xde::vault::Vault", amount.to_le_bytes())
}

fn alice() -> Transaction {
    Transaction::new("0xa11ce")
}

fn full(address: &str) -> String {
    format!("0x{address:0>64}")
}

#[test]
fn every_route_gives_each_version_and_each_removal() {
    let chain = Chain::new();
    let fill = |n| alice().emit(samples::ORDER_FILLED, samples::order_filled(n));
    let other = Object::new("0xc", "0xdf::vault::Vault", [0; 8]);
    chain.push_checkpoint([
        fill(1).create_object(vault("0xa", 1).owned_by("0xa11ce")).create_object(other),
        fill(2).create_object(vault("0xb", 2)),
    ]);
    chain.push_checkpoint([
        alice().change_object(vault("0xa", 3).owned_by("0xb0b")),
        alice().wrap_object(vault("0xb", 2)),
    ]);
    chain.push_checkpoint([
        alice().unwrap_object(vault("0xb", 4)),
        alice().delete_object(vault("0xa", 3).owned_by("0xb0b")),
    ]);
    let (node, store, folder) =
        (Node::start(&chain), Store::start(&chain), tempfile::tempdir().unwrap());
    chain.write_files(&folder, 0..=3, Format::Chk);

    let [a, b, first_owner, second_owner] = ["a", "b", "a11ce", "b0b"].map(full);
    for (route, db) in [
        (format!("--rpc-url {}", node.url()), Db::postgres()),
        (format!("--remote-store-url {}", store.url()), Db::sqlite()),
        (format!("--local-ingestion-path {}", folder.path().display()), Db::sqlite()),
    ] {
        program("objects", "", &db, &format!("{route} {RANGE}")).finish().succeeded();
        assert_eq!(
            db.rows("vault", "object_id, version, change, amount, owner_kind, owner"),
            [
                format!("{a} 2002 created 1 address {first_owner}"),
                format!("{b} 2004 created 2 shared NULL"),
                format!("{a} 4002 changed 3 address {second_owner}"),
                format!("{b} 4004 wrapped 2 shared NULL"),
                format!("{b} 6002 unwrapped 4 shared NULL"),
                format!("{a} 6004 deleted 3 address {second_owner}"),
            ],
            "{route}"
        );
        assert_eq!(
            db.sorted("object_id, amount", "latest_vault WHERE NOT is_gone"),
            [format!("{b} 4")]
        );
        assert_eq!(db.value("steps", "trace WHERE block = 1"), "fill1 vault1 fill2 vault2");
    }
}

fn dynamic_fields_are_found_by_the_type_of_their_value(db: &Db) {
    let field = |key: (&str, &[u8]), value: u64| {
        Object::dynamic_field("0xba9", key, (BALANCE, &value.to_le_bytes()))
    };
    let chain = Chain::new();
    chain.push_checkpoint([alice()
        .create_object(field(("u64", &7_u64.to_le_bytes()), 1))
        .create_object(field(("0x1::string::String", b"\x03SUI"), 2))
        .create_object(field(("0xde::keys::Key", &[1, 2, 3]), 3))
        .create_object(Object::dynamic_field("0xba9", ("u8", &[1]), ("u64", &[0; 8])))
        .create_object(Object::dynamic_field("0xba9", ("u8", &[2]), (BALANCE, &[0; 3])))]);
    let long_key = bcs::to_bytes(&"k".repeat(5_000)).unwrap();
    let as_flag = Object::dynamic_field("0xba9", ("u8", &[3]), ("bool", &[1]));
    chain.push_checkpoint([alice()
        .create_object(field(("0x1::string::String", &long_key), 4))
        .replace(field(("u8", &[3]), 5), as_flag)]);
    let node = Node::start(&chain);
    program("coin-objects", &node.url(), db, RANGE).finish().succeeded();

    let parent = full("ba9");
    let expected = ["1 7", "2 SUI", "3 0x010203", "4 kkkkkkkkkk", "5 3"]
        .map(|row| format!("{row} object {parent}"));
    assert_eq!(
        db.rows("stored_balance", "value, substr(field_key,1,10), owner_kind, owner"),
        expected
    );
    assert_eq!(db.sorted("value, change", "stored_balance WHERE is_gone"), ["5 deleted"]);
    assert!(db.value("reason", "ingestion_errors").contains("value"));
    program("coin-objects", &node.url(), db, "replay").finish().exited(1, &["0 of 1"]);
}

#[test]
fn objects_are_requested_only_for_a_table_of_objects() {
    let chain = Chain::new();
    chain.push_checkpoint([alice().create_object(vault("0xa", 1))]);
    for (name, needs_objects) in [("sui-sales", false), ("objects", true)] {
        let node = Node::start(&chain);
        program(name, &node.url(), &Db::sqlite(), RANGE).finish().succeeded();
        let asks_for_objects = node
            .requests()
            .iter()
            .flat_map(|request| &request.read_mask)
            .any(|path| path.starts_with("objects"));
        assert_eq!(asks_for_objects, needs_objects, "{name}");
    }
}

/// The indexer goes by the effects. A legacy file also lists each transaction's inputs and outputs.
#[test]
#[ignore = "needs recorded chain data in $CHAIN_DATA"]
fn real_checkpoints_give_the_objects_that_their_transactions_list() {
    let mut counts = [0; 3];
    for file in fs::read_dir(chain_data("sui/chk")).unwrap() {
        let data: CheckpointData =
            bcs::from_bytes(&fs::read(file.unwrap().path()).unwrap()[1..]).unwrap();
        let [mut coins, mut balances] = [BTreeSet::new(), BTreeSet::new()];
        for transaction in &data.transactions {
            let written =
                Vec::from_iter(transaction.output_objects.iter().map(|object| object.object_id()));
            let gone = transaction
                .input_objects
                .iter()
                .filter(|object| !written.contains(&object.object_id()));
            let outputs = transaction.output_objects.iter().map(|object| (object, 0));
            for (object, is_gone) in outputs.chain(gone.map(|object| (object, 1))) {
                let Some(value) = object.as_struct() else { continue };
                let (Owner::Address(owner) | Owner::Object(owner)) = object.owner() else {
                    continue;
                };
                let amount =
                    value.contents().last_chunk().map(|bytes| u64::from_le_bytes(*bytes)).unwrap();
                let hash = transaction.transaction.transaction.digest();
                let row = format!("{hash} {} {is_gone} {owner} {amount}", object.object_id());
                match value.object_type().type_params() {
                    _ if value.object_type().is_coin().is_some() => coins.insert(row),
                    [_, TypeTag::Struct(tag)]
                        if tag.to_string().contains("2::balance::Balance<")
                            && value.object_type().name().as_str() == "Field" =>
                    {
                        balances.insert(row)
                    }
                    _ => continue,
                };
                counts[2] += is_gone;
            }
        }

        let (n, db) = (data.checkpoint_summary.checkpoint.sequence_number, Db::sqlite());
        let folder = chain_data("sui/derived");
        let flags = format!(
            "--local-ingestion-path {} --first-block {n} --last-block {n}",
            folder.display()
        );
        program("coin-objects", "", &db, &flags).finish().succeeded();
        let stored = |table, amount| {
            BTreeSet::from_iter(
                db.rows(table, &format!("tx_hash, object_id, is_gone, owner, {amount}")),
            )
        };
        assert_eq!(stored("coin_object", "balance"), coins, "{n}");
        assert_eq!(stored("stored_balance", "value"), balances, "{n}");
        assert_eq!(db.rows("ingestion_errors", "reason"), [""; 0]);
        counts[0] += coins.len();
        counts[1] += balances.len();
    }
    assert_eq!(counts, [159, 30, 20], "coins, balances in fields, and removals among them");
}
