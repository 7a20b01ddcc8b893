//! Supra's entry functions, and the options that tell an event of its transaction.

use std::fs;

use serde_json::{Value, json};
use supra_indexer::{Indexer, IndexerConfig, migrations};
use supra_indexer_testkit::supra::samples::{SWAP_FUNCTION, function_abi};
use supra_indexer_testkit::supra::{Chain, Node, Transaction};
use supra_indexer_tests::calls::{RateMovement, SignedHop, TransferCall};

use crate::support::{Db, Process, chain_data, program, wait_until};

on_both_databases!(
    each_kind_of_call_is_stored_with_its_outcome,
    arguments_that_do_not_fit_hold_up_a_reducer_only_if_the_call_succeeded,
);

const HOP: &str = "0xde::router::Hop";
const SUPRA: &str = "0x1::supra_coin::SupraCoin";
const RANGE: &str = "--last-block latest --tip-lag 0s";

fn swap_of(coin: &str, amount: u64) -> Transaction {
    let arguments = json!([amount.to_string(), "1"]);
    Transaction::new("0xa11ce").call(
        SWAP_FUNCTION,
        &[coin, "0xc::c::Y", "0xde::curves::Stable"],
        arguments,
    )
}

fn swap(amount: u64) -> Transaction {
    swap_of("0xc::c::X", amount)
}

fn hop(transaction: Transaction, n: u64) -> Transaction {
    transaction.emit(HOP, json!({ "n": n.to_string() }))
}

fn calls(node: &Node, db: &Db, flags: &str) -> Process {
    program("calls", &node.url(), db, flags)
}

fn requested_blocks(node: &Node) -> Vec<u64> {
    let mut heights =
        Vec::from_iter(node.requests().iter().filter_map(|request| request.block_height()));
    heights.sort_unstable();
    heights
}

fn each_kind_of_call_is_stored_with_its_outcome(db: &Db) {
    let chain = Chain::new();
    let call = json!({ "function": SWAP_FUNCTION, "type_arguments": [], "arguments": ["90", "1"] });
    let without_call = [
        json!({ "type": "script_payload", "code": { "bytecode": "0x" }, "arguments": ["91", "1"] }),
        json!({ "type": "automation_registration_payload", "V1": { "automated_function": call } }),
        json!({ "type": "multisig_payload", "multisig_address": "0x5", "transaction_payload": null }),
    ];
    chain.push_block([
        hop(hop(swap(1), 1), 2),
        hop(swap(2), 3).failed("Out of\0gas"),
        hop(swap_of(SUPRA, 3), 4),
    ]);
    chain.push_block([
        swap(4).automated(),
        swap(5).multisig("0x5"),
        swap(6).multisig("0x5").failed(""),
    ]);
    chain.push_block(
        without_call.map(|payload| hop(Transaction::new("0xb0b").with_payload(payload), 5)),
    );
    chain.push_block([hop(
        Transaction::new("0xb0b").call("0x0de::router::other", &[], json!([])),
        6,
    )]);
    chain.grow_to(200);
    let node = Node::start(&chain);
    calls(&node, db, RANGE).finish().succeeded();

    let outcome =
        "amount_in, CASE WHEN success THEN 'yes' ELSE 'no' END, tx_kind, gas_used, vm_status";
    assert_eq!(
        db.rows("swap_call", outcome),
        [
            "1 yes user 9 Executed successfully",
            "2 no user 9 Out of\u{fffd}gas",
            "3 yes user 9 Executed successfully",
            "4 yes automated 9 Executed successfully",
            "5 yes multisig 9 Executed successfully",
            "6 no multisig 9 Executed successfully",
        ]
    );
    let [sender, multisig] = ["a11ce", "5"].map(|address| format!("0x{address:0>64}"));
    let of_multisig =
        db.sorted("tx_sender, multisig_address", "swap_call WHERE tx_kind = 'multisig'");
    assert_eq!(of_multisig, [format!("{sender} {multisig}"), format!("{sender} {multisig}")]);
    assert_eq!(db.rows("supra_sale", "amount_in"), ["3"]);
    let type_args: Value = serde_json::from_str(&db.value("type_args", "supra_sale")).unwrap();
    assert_eq!(type_args, json!([SUPRA, "0xc::c::Y", "0xde::curves::Stable"]));

    let functions = db.rows("hop", "n, tx_function");
    assert_eq!(functions[2..4], ["4 0xde::router::swap", "5 NULL"]);
    assert_eq!(functions[6], "6 0xde::router::other");
    assert_eq!(db.value("steps", "trace WHERE block = 1"), "swap1 hop1 hop2 swap2 swap3 hop4");
    // The table that starts first may be done with some blocks before the next one asks.
    assert!(requested_blocks(&node).len() < 300, "the tables do not share their blocks");
}

fn arguments_that_do_not_fit_hold_up_a_reducer_only_if_the_call_succeeded(db: &Db) {
    // This is how a node shows arguments that it cannot decode.
    let as_bytes = || Transaction::new("0xa").call(SWAP_FUNCTION, &[], json!(["0x01", "0x02"]));
    let chain = Chain::new();
    chain.push_block([as_bytes().failed("NUMBER_OF_ARGUMENTS_MISMATCH"), swap(1)]);
    let node = Node::start(&chain);
    calls(&node, db, RANGE).finish().succeeded();
    assert_eq!(db.sorted("steps", "trace"), ["swap1"]);
    assert_eq!(db.value("count(*)", "ingestion_errors WHERE resolved"), "1");

    chain.push_block([as_bytes(), swap(2)]);
    calls(&node, db, RANGE).finish().exited(1, &["it waits at", "amount_in"]);
    assert_eq!(db.rows("swap_call", "amount_in"), ["1", "2"]);
    calls(&node, db, "replay").finish().exited(1, &["0 of 1"]);

    // As if the struct had been at fault, and were corrected now.
    db.execute(r#"UPDATE ingestion_errors SET raw_event = '["3", "1"]'"#);
    calls(&node, db, "replay").finish().exited(0, &["1 failed calls now have", "1 of 1"]);
    assert_eq!(db.sorted("steps", "trace"), ["swap3 swap1", "swap3 swap2"]);
    calls(&node, db, "replay").finish().exited(0, &["nothing to replay"]);
}

#[test]
fn a_table_of_calls_tells_its_cost_and_can_begin_later() {
    let (chain, db) = (Chain::new(), Db::sqlite());
    for height in [10, 290, 300] {
        chain.insert_block(height, [hop(swap(height), height)]);
    }
    let node = Node::start(&chain);
    let late = "--first-block-of Swap_Call=280,supra_sale=295";
    let output = calls(&node, &db, &format!("{RANGE} {late}")).finish().succeeded();
    assert_eq!(db.rows("swap_call", "amount_in"), ["290", "300"]);
    assert_eq!(db.rows("hop", "n"), ["10", "290", "300"]);
    let heights = requested_blocks(&node);
    assert!(heights.iter().all(|height| *height == 10 || *height >= 280), "{heights:?}");
    assert!(!output.contains("--first-block-of"), "{output}");

    calls(&node, &Db::sqlite(), RANGE)
        .finish()
        .exited(0, &["301 to catch up, or about 3 seconds", "--first-block-of swap_call=300"]);
    calls(&node, &db, "--first-block-of swap_cal=1")
        .finish()
        .exited(2, &["--first-block-of", "swap_call"]);
}

#[test]
fn a_scan_that_has_found_nothing_can_be_given_up_for_a_later_start() {
    let (chain, db) = (Chain::new(), Db::sqlite());
    for height in [10, 30, 50] {
        chain.insert_block(height, [swap(height)]);
    }
    let node = Node::start(&chain);
    let run = |flags: &str| {
        calls(&node, &db, &format!("--events swap_call --tip-lag 0s {flags}")).finish()
    };
    run("--last-block 5").succeeded();
    run("--first-block-of swap_call=20 --last-block 35")
        .exited(0, &["moves its start from block 0 to 20"]);
    run("--first-block-of swap_call=45")
        .exited(1, &["would leave a gap", "leave out `--first-block-of`"]);
    run("--first-block-of swap_call=20 --last-block 50").succeeded();
    assert_eq!(db.rows("swap_call", "amount_in"), ["30", "50"]);
}

#[test]
fn streamed_calls_cost_no_request() {
    let (chain, db) = (Chain::new(), Db::sqlite());
    let node = Node::start(&chain);
    let indexer = calls(&node, &db, "");
    wait_until("it streams", || {
        chain.push_block([]);
        indexer.output().contains("streaming from")
    });
    let height = chain.push_block([hop(swap(7), 8)]);
    db.wait_for("trace", height);
    assert_eq!(db.sorted("steps", "trace"), ["swap7 hop8"]);
    assert!(!requested_blocks(&node).contains(&height));
}

#[test]
fn the_start_compares_a_call_with_the_chain() {
    let chain = Chain::new();
    let function = function_abi("swap", 3, &["&signer", "address", "u64"], &[]);
    chain.publish(&json!({ "address": "0xde", "name": "router", "structs": [], "exposed_functions": [function] }));
    let finished = calls(&Node::start(&chain), &Db::sqlite(), "--events swap_call").finish();
    finished.exited(1, &["do not match the chain", "`amount_in` is `u64` here"]);
}

#[test]
fn the_option_tx_sender_adds_just_that_column() {
    let (chain, db) = (Chain::new(), Db::sqlite());
    chain.push_block([hop(Transaction::system(), 1), hop(swap(1), 2)]);
    db.kit().index(&chain, |config| ours(config).index::<SignedHop>()).unwrap();
    assert_eq!(
        db.rows("signed_hop", "event_index, tx_sender"),
        ["0 NULL".to_owned(), format!("1 0x{:0>64}", "a11ce")]
    );
    assert!(db.try_lines("block_time", "signed_hop").is_err());
}

fn ours(config: IndexerConfig) -> Indexer {
    Indexer::new(config).migrations(migrations!())
}

#[test]
#[ignore = "needs recorded chain data in $CHAIN_DATA"]
fn real_payloads_give_their_arguments() {
    const FOMC: &str = "0xb993b8afb07eadc713990f90ec5c422e664c13741dc0e932916a98863cd241a9";
    let read = |name: &str| -> Value {
        serde_json::from_slice(
            &fs::read(chain_data(&format!("supra/recorded/{name}.json"))).unwrap(),
        )
        .unwrap()
    };
    let mut transactions = read("testnet-dex-transactions").as_array().unwrap().clone();
    transactions.extend(
        ["testnet-transfer-transaction", "v3-transaction.node-v11", "v4-transaction.node-v12"]
            .map(read),
    );
    let (chain, db) = (Chain::new(), Db::sqlite());
    transactions.iter().for_each(|transaction| chain.insert_recorded(1, transaction));
    let indexer = |config: IndexerConfig| {
        ours(config.contract_address(format!("fomc={FOMC}")))
            .index::<RateMovement>()
            .index::<TransferCall>()
    };
    db.kit().index(&chain, indexer).unwrap();

    let movement = |transaction: &Value| {
        let (payload, output) = (&transaction["payload"]["Move"], &transaction["output"]["Move"]);
        let [points, is_increase, signature] = &payload["arguments"].as_array()?[..] else {
            return None;
        };
        let (points, signature) = (points.as_str()?, signature.as_str()?[2..].to_uppercase());
        let is_increase = u8::from(is_increase.as_bool()?);
        Some(format!(
            "{} {} {points} {is_increase} {signature}",
            transaction["hash"].as_str()?,
            output["gas_used"]
        ))
    };
    let expected = Vec::from_iter(transactions.iter().filter_map(movement));
    assert!(expected.len() > 10);
    assert_eq!(
        db.rows("rate_movement", "tx_hash, gas_used, basis_points, is_increase, hex(signature)"),
        expected
    );
    assert_eq!(
        db.rows("transfer_call", "recipient, amount"),
        [
            "0x0c5bbdc5cf867c895b65a790b80646264fdf03bdb181c64f4529949b423232d7 50000000000",
            "0xcba07bcb61a7003e65b5c336e54ba9088b32bd31dfb963f6d48da214f0fe88bf 5000",
        ]
    );
}
