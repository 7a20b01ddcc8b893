//! Outer and inner instructions: their values, their keys and their order among events.

use std::fs;

use serde_json::Value;
use supra_indexer_testkit::solana::samples::{self, PROGRAM, address};
use supra_indexer_testkit::solana::{Carrier, Chain, Invocation, Node, Transaction, Version};

use super::RANGE;
use crate::support::{Db, chain_data, program};

on_both_databases!(
    calls_that_are_shorter_or_longer_than_the_struct_are_read,
    a_reducer_gets_events_and_instructions_in_the_order_of_execution,
);

const TOKEN: &str = "TokenkegQfeZyiNwAJbNbGKPFXCWuBvf9Ss623VQ5DA";

fn order_with(borsh: &[u8], accounts: &[&str]) -> Invocation {
    Invocation::named(PROGRAM, "place_order", borsh).accounts(accounts)
}

fn order(amount: u64) -> Invocation {
    order_with(&amount.to_le_bytes(), &[samples::PAYER])
}

fn transfer(amount: u64) -> Invocation {
    let data = [&[12][..], &amount.to_le_bytes(), &[6]].concat();
    Invocation::of(TOKEN).data(data).accounts(&[&address(1), &address(2), &address(3), &address(4)])
}

fn index(chain: &Chain, db: &Db) -> Node {
    let node = Node::start(chain);
    program("instructions", &node.url(), db, RANGE).finish().succeeded();
    node
}

fn calls_that_are_shorter_or_longer_than_the_struct_are_read(db: &Db) {
    let [a, b, c, d, e] = &[1, 2, 3, 4, 5].map(address);
    let longer = [&2_u64.to_le_bytes()[..], &7_u16.to_le_bytes(), &[0xff; 3]].concat();
    let router = Invocation::of(&address(9))
        .invoke(transfer(3))
        .invoke(order_with(&longer, &[a, PROGRAM, c, d, e, a]));
    let chain = Chain::new();
    chain.push_slot([
        Transaction::new()
            .invoke(order_with(&1_u64.to_le_bytes(), &[a, b]))
            .invoke(router)
            .version(Version::V0),
        Transaction::new().invoke(order(4)).failed(),
        Transaction::new().invoke(Invocation::named(PROGRAM, "cancel_order", &[0; 8])),
        Transaction::new().invoke(order_with(&[5], &[a])).invoke(order_with(&[6; 8], &[])),
    ]);
    index(&chain, db);

    let stored = db.rows(
        "place_order",
        "outer_index, inner_index, amount, \"limit\", trader, referrer, vault",
    );
    assert_eq!(stored, [format!("0 NULL 1 NULL {a} {b} NULL"), format!("1 1 2 7 {a} NULL {d}")]);
    let others = db.rows("place_order", "others");
    let others = Vec::from_iter(
        others.iter().map(|text| serde_json::from_str::<Vec<String>>(text).unwrap()),
    );
    assert_eq!(others, [vec![], vec![e.clone(), a.clone()]]);
    assert_eq!(
        db.rows("transfer_checked", "amount, decimals, source, mint, destination"),
        [format!("3 6 {a} {b} {c}")]
    );

    let reasons = db.rows("ingestion_errors", "reason");
    assert!(
        reasons.len() == 2 && reasons[0].contains("amount") && reasons[1].contains("trader"),
        "{reasons:?}"
    );
    let node = Node::start(&chain);
    program("instructions", &node.url(), db, "replay").finish().exited(1, &["0 of 2"]);
}

fn a_reducer_gets_events_and_instructions_in_the_order_of_execution(db: &Db) {
    let settle = |amount: u8| Invocation::of(PROGRAM).data([9, amount]);
    let transaction = |is_cut: bool| {
        let first = order(1).emit(Carrier::Log, samples::trade(1));
        let first = if is_cut { first.truncate_logs() } else { first };
        let inner = order(2).emit(Carrier::Cpi, samples::trade(2)).invoke(settle(2));
        let first = first.invoke(settle(1)).invoke(inner).emit(Carrier::Log, samples::trade(3));
        Transaction::new()
            .invoke(first)
            .invoke(order(3).emit(Carrier::Log, samples::trade(4)))
            .invoke(settle(3))
    };
    let chain = Chain::new();
    chain.push_slot([transaction(false), Transaction::new().invoke(order(9).invoke(transfer(1)))]);
    chain.push_slot([transaction(true)]);
    let node = index(&chain, db);

    assert_eq!(
        db.try_lines("steps", "trace ORDER BY block").unwrap(),
        [
            "order1 trade1 settle1 order2 trade2 settle2 trade3 order3 trade4 settle3 order9",
            "order1 trade1 settle1 order2 trade2 settle2 order3 settle3",
        ]
    );
    let keys = |slot| {
        db.sorted(
            "amount, event_index",
            &format!("place_order WHERE block_height = {slot} AND amount < 9"),
        )
    };
    assert_eq!(keys(1), keys(2), "the cut has moved a key");
    assert!(db.value("reason", "ingestion_errors").contains("truncated"));
    let fetched = node.requests().iter().filter(|request| request.is_for_transaction()).count();
    assert_eq!(fetched, 3, "four tables of two programs share each transaction");
}

/// The node has worked out `preTokenBalances` from the accounts, and not from any instruction.
#[test]
#[ignore = "needs recorded chain data in $CHAIN_DATA"]
fn real_transfers_agree_with_the_balances_that_the_node_reports() {
    let (chain, db) = (Chain::new(), Db::sqlite());
    let lines = fs::read_to_string(chain_data("solana/derived/one_slot_json.jsonl")).unwrap();
    let mut balances = Vec::new();
    for line in lines.lines() {
        let signature = chain.insert_recorded(line);
        let Value::Object(result) = serde_json::from_str(line).unwrap() else {
            panic!("not a result")
        };
        let (meta, own) = (&result["meta"], &result["transaction"]["message"]["accountKeys"]);
        let lists =
            [own, &meta["loadedAddresses"]["writable"], &meta["loadedAddresses"]["readonly"]];
        let keys = Vec::from_iter(lists.into_iter().filter_map(Value::as_array).flatten());
        for balance in ["preTokenBalances", "postTokenBalances"]
            .iter()
            .flat_map(|name| meta[name].as_array().unwrap())
        {
            let account =
                keys[balance["accountIndex"].as_u64().unwrap() as usize].as_str().unwrap();
            let (mint, decimals) =
                (balance["mint"].as_str().unwrap(), &balance["uiTokenAmount"]["decimals"]);
            balances.push(format!("{signature} {account} {mint} {decimals}"));
        }
    }
    index(&chain, &db);

    let [sources, destinations] = ["source", "destination"]
        .map(|account| db.rows("transfer_checked", &format!("tx_hash, {account}, mint, decimals")));
    assert_eq!(sources.len(), 69);
    for (source, destination) in sources.iter().zip(&destinations) {
        // An account that lives only within the transaction has no balance.
        assert!(balances.contains(source) || balances.contains(destination), "{source}");
    }
    assert_eq!(db.rows("ingestion_errors", "reason"), [""; 0]);
}
