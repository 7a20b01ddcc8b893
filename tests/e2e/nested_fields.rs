//! A value inside a nested struct: as a column of its own, and in the TypeScript client.

use serde_json::json;
use supra_indexer_testkit::solana::{self, Carrier, Event};
use supra_indexer_testkit::supra::{Chain, Node, Transaction, samples};

use crate::api::client::check_types;
use crate::support::{Api, Db, Package};

const LENT: &str = "0xa::bank::Lent";

/// The indexer is made where a test could call it.
const MAIN: &str = "mod events;
use supra_indexer::prelude::*;

fn indexer(config: IndexerConfig) -> Indexer {
    Indexer::new(config)
        .migrations(migrations!())
}

#[tokio::main]
async fn main() -> Result<(), supra_indexer::Error> {
    indexer(IndexerConfig::from_args()).run().await
}
";

const TYPES: &str = r#"import type { Row } from "./client.js";
type Header = Row<"lent">["header"];
export const header: Header = { wallet: "0xb", level: 1, total: "2", note: "0x00", hops: [{ fee: "3" }] };
// @ts-expect-error
export const wrong: Header = { ...header, total: 2 };
// @ts-expect-error
export const missing = header.owner;
"#;

fn bank() -> Chain {
    let header = [
        ("wallet", "address"),
        ("level", "u8"),
        ("total", "u64"),
        ("note", "vector<u8>"),
        ("hops", "vector<0xa::bank::Hop>"),
        ("referrer", "0x1::option::Option<address>"),
    ];
    let structs = [
        samples::event_abi("Lent", &[("header", "0xa::bank::Header"), ("amount", "u64")]),
        samples::event_abi("Header", &header),
        samples::event_abi("Hop", &[("fee", "u64")]),
    ];
    let chain = Chain::new();
    chain.publish(&json!({ "address": "0xa", "name": "bank", "structs": structs }));
    chain
}

fn lend(chain: &Chain, wallet: &str, amount: &str) {
    let header = json!({
        "wallet": wallet, "level": 1, "total": "2", "note": "0x00", "hops": [{ "fee": "3" }],
        "referrer": { "vec": [] },
    });
    chain.push_block([
        Transaction::new("0xfee").emit(LENT, json!({ "header": header, "amount": amount }))
    ]);
}

#[test]
fn a_copy_is_added_to_a_filled_table_and_brings_its_rows_into_the_activity() {
    let (chain, db) = (bank(), Db::postgres());
    lend(&chain, "0xb", "900");
    lend(&chain, "0xc", "5");
    let node = Node::start(&chain);
    let flags = format!("--rpc-url {} --database-url {} --tip-lag 0s", node.url(), db.url);
    let package = Package::planned("nested-supra");
    package.scaffold("").succeeded();
    package.write("src/main.rs", MAIN);
    package.write("src/events.rs", "");
    package.cli(&format!("add {LENT} --rpc-url {}", node.url())).succeeded();
    assert!(
        package.read("src/main.rs").contains("!())\n        .index::<events::bank::Lent>()\n}")
    );
    package.build().succeeded();
    package.run(&format!("{flags} --last-block latest")).succeeded();
    assert!(package.read("indexer.lock").contains("version = 1"));

    let copy = "#[supra(copy = header.wallet, index)] pub wallet: Option<Address>, pub amount";
    package.edit("src/events/bank.rs", "pub amount", copy);
    package.cli("migrate generate wallet").succeeded();
    assert!(package.read("indexer.lock").contains("version = 2"));
    assert!(!package.build().succeeded().contains("warning"));
    lend(&chain, "0xb", "100");
    package.run(&format!("{flags} --last-block latest")).succeeded();
    assert_eq!(db.value("count(wallet)", "lent"), "1");
    package.run(&format!("{flags} refetch lent")).succeeded();

    let server = package.start(&format!("{flags} --listen 0"));
    let activity = Api::of(&server).open("/activity?address=0xb").json();
    let rows = activity["data"].as_array().unwrap().iter();
    assert_eq!(Vec::from_iter(rows.map(|item| &item["row"]["amount"])), ["100", "900"]);

    package.write("app/client.ts", &package.run("client typescript").succeeded());
    let stored =
        format!("export const stored: Header = {};\n", activity["data"][0]["row"]["header"]);
    package.write("app/main.ts", &format!("{TYPES}{stored}"));
    check_types(&package.root.join("app"));
}

#[test]
fn in_bytes_a_copy_takes_no_place_in_any_version() {
    let program = solana::samples::PROGRAM;
    let structs = format!(
        r#"
        #[derive(SolanaEvent)]
        #[solana(program = "{program}", also = "LentV2")]
        struct Lent {{
            #[solana(copy = header.limits.0)]
            limit: u64,
            header: Header,
            amount: u8,
            #[solana(trailing)]
            fee: Option<u8>,
        }}
        #[derive(MoveStruct)]
        struct Header {{ level: u8, limits: Limits }}
        #[derive(MoveStruct)]
        struct Limits(u8, u8);
        "#
    );
    let package = Package::planned("nested-solana");
    package.scaffold("--chain solana").succeeded();
    package.edit("src/main.rs", ".run()", ".index::<Lent>().run()");
    package.write("src/main.rs", &(package.read("src/main.rs") + &structs));
    package.cli("migrate generate init").succeeded();
    assert!(!package.build().succeeded().contains("warning"));

    let (chain, db) = (solana::Chain::new(), Db::sqlite());
    let events = [("Lent", &[1, 2, 3, 4][..]), ("LentV2", &[5, 6, 7, 8, 9]), ("Lent", &[1])];
    for (name, bytes) in events {
        let event = Event::named(name, bytes);
        chain.push_slot([solana::Transaction::emitting(program, Carrier::Log, event)]);
    }
    let node = solana::Node::start(&chain);
    let range = "--first-block 0 --last-block latest";
    package.run(&format!("--rpc-url {} --database-url {} {range}", node.url(), db.url)).succeeded();
    assert_eq!(db.rows("lent", "\"limit\", amount"), ["2 4", "6 8"]);
    let [error] = &db.kit().errors()[..] else { panic!("{:?}", db.kit().errors()) };
    assert!(error.starts_with("lent: ") && error.contains("header"), "{error}");
}
