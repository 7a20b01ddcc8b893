//! Real mainnet checkpoints, by all four routes.

use std::fs;

use serde_json::Value;
use supra_indexer_testkit::sui::{Chain, Node, Store};

use crate::support::{Db, chain_data, program};

on_both_databases!(
    #[ignore = "needs recorded chain data in $CHAIN_DATA"]
    real_checkpoints_give_their_events
);

const DEEPBOOK: &str = "0x2c8d603bc51326b8c13cef9dd07031a408a48dddb541963357661df5d3204809";
const TABLES: [(&str, &str); 3] = [
    ("order_filled", "::order_info::OrderFilled"),
    ("flash_loan", "::vault::FlashLoanBorrowed"),
    ("deep_burned", "::pool::DeepBurned<"),
];

fn events(transaction: &Value) -> &[Value] {
    transaction["events"].as_array().unwrap()
}

fn real_checkpoints_give_their_events(db: &Db) {
    let files = fs::read_dir(chain_data("sui/expected")).unwrap();
    let expected: Vec<Value> = files
        .map(|file| serde_json::from_slice(&fs::read(file.unwrap().path()).unwrap()).unwrap())
        .collect();
    let transactions =
        expected.iter().flat_map(|checkpoint| checkpoint["transactions"].as_array().unwrap());
    let mut types = transactions.flat_map(events).map(|event| event["type"].as_str().unwrap());
    let upgrade = &types.find(|ty| ty.contains(TABLES[2].1)).unwrap()[..66];
    let mut rows = 0;

    for checkpoint in &expected {
        let (n, chain) = (checkpoint["sequence_number"].as_u64().unwrap(), Chain::new());
        chain
            .insert_recorded(&fs::read(chain_data(&format!("sui/derived/{n}.binpb.zst"))).unwrap());
        let (node, store) = (Node::start(&chain), Store::start(&chain));
        // It has not published these packages, which the start would find out.
        node.set(|node| {
            node.fail_requests(|request| {
                use supra_indexer_testkit::sui::{Code, Fault, Method};
                (request.method == Method::GetPackage).then_some(Fault::Status(Code::Unimplemented))
            })
        });
        let routes = [
            format!("--remote-store-url {}", store.url()),
            format!("--rpc-url {}", node.url()),
            format!("--local-ingestion-path {}", chain_data("sui/derived").display()),
            format!("--local-ingestion-path {}", chain_data("sui/chk").display()),
        ];
        for route in routes {
            let flags = format!(
                "{route} --contract-address deepbook={DEEPBOOK},upgrade={upgrade} --first-checkpoint {n} --last-checkpoint {n}"
            );
            program("deepbook", "", db, &flags).finish().succeeded();
            rows += check(db, checkpoint);
            check_known_values(db, n);
            let tables =
                ["block_heights", "journal"].into_iter().chain(TABLES.map(|(table, _)| table));
            db.execute(&tables.map(|table| format!("DELETE FROM {table};")).collect::<String>());
        }
    }
    assert!(rows >= 4 * (7 + 4 + 13), "{rows}");
}

fn check(db: &Db, checkpoint: &Value) -> usize {
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let mut lines = vec![format!("{} {}", text(&checkpoint["digest"]), checkpoint["timestamp_ms"])];
    let mut all = Vec::new();
    for transaction in checkpoint["transactions"].as_array().unwrap() {
        let digest = text(&transaction["digest"]);
        lines.push(format!("{digest} Some({})", transaction["success"]));
        for event in events(transaction) {
            let sender = text(&event["sender"]);
            lines.push(format!(
                "{sender} {} {}",
                text(&event["module"]),
                text(&event["contents_hex"]).len() / 2
            ));
            all.push((text(&event["type"]), format!("{} {digest} {sender}", all.len())));
        }
    }
    assert_eq!(db.sorted("entry", "journal"), [lines.join("\n")]);
    assert_eq!(db.rows("ingestion_errors", "reason"), [""; 0]);
    let check_table = |(table, name): (&str, &str)| {
        let is_it = |ty: &str| {
            if name.ends_with('<') { ty.contains(name) } else { ty == format!("{DEEPBOOK}{name}") }
        };
        let expected: Vec<_> =
            all.iter().filter(|(ty, _)| is_it(ty)).map(|(_, row)| row.clone()).collect();
        assert_eq!(db.rows(table, "event_index, tx_hash, tx_sender"), expected);
        expected.len()
    };
    TABLES.into_iter().map(check_table).sum()
}

fn check_known_values(db: &Db, n: u64) {
    let (table, columns, row) = match n {
        100_000_337 => (
            "order_filled",
            "pool_id, ltrim(CAST(maker_order_id AS text),'0'), ltrim(CAST(taker_order_id AS text),'0'), price, \
             taker_fee, maker_fee, base_quantity, quote_quantity, \"timestamp\"",
            "0xe05dafb5133bcffb8d59f4e12465dc0e9faeaa05e3e342a08fe135800e3e4407 93727925085262305464784057 \
             170141183460469231750134047789599572851 5081000 3314135 662827 100000000000 508100000 1736510450157",
        ),
        100_001_465 => (
            "flash_loan",
            "tx_hash, borrow_quantity, type_name",
            "DzuGc5r1R6yocW2uNHh5ULbggTJLSqXdwtCFydtf8xfU 22976181 \
             dba34672e30cb065b1f93e3ab55318768fd6fef66c15942c9f7cb846e2f900e7::usdc::USDC",
        ),
        _ => return,
    };
    assert!(db.rows(table, columns).iter().any(|stored| stored == row));
}
