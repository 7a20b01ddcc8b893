//! Real mainnet transactions and IDLs.

use std::fs;

use supra_indexer_testkit::solana::{Chain, Node};

use crate::support::{Db, Package, chain_data, program};

on_both_databases!(
    #[ignore = "needs recorded chain data in $CHAIN_DATA"]
    a_real_slot_gives_its_events,
    #[ignore = "needs recorded chain data in $CHAIN_DATA"]
    real_transactions_give_their_values,
);

const PUMP: &str = "6EF8rrecthR5Dkzon8Nwu78hRvfCKubJ14M5uBEwF6P";
const JUPITER: &str = "JUP6LkbZbjS1jKKwapdHNy74zcZ3tLUZoi5QNyVTaV4";
const RAYDIUM: &str = "CAMMCzo5YL8w4VFF8KVHrK22GGUsp5VTaW7grrKgrWqK";

fn read(path: &str) -> String {
    fs::read_to_string(chain_data("solana").join(path)).unwrap()
}

fn index(chain: &Chain, db: &Db) {
    let (node, flags) = (
        Node::start(chain),
        format!("--program {PUMP},{JUPITER},{RAYDIUM} --first-block 0 --last-block latest"),
    );
    program("mainnet", &node.url(), db, &flags).finish().succeeded();
    assert_eq!(db.rows("ingestion_errors", "reason"), [""; 0]);
}

#[track_caller]
fn has(db: &Db, table: &str, columns: &str, row: &str) {
    assert!(db.rows(table, columns).iter().any(|stored| stored == row), "no {row} in {table}");
}

fn a_real_slot_gives_its_events(db: &Db) {
    let chain = Chain::new();
    read("derived/one_slot_json.jsonl").lines().for_each(|line| drop(chain.insert_recorded(line)));
    index(&chain, db);
    let counts = ["pump_trade", "jupiter_swap", "jupiter_fee", "raydium_swap"]
        .map(|table| db.rows(table, "tx_hash").len());
    assert_eq!(counts, [13, 53, 3, 26]);
    assert_eq!(
        db.sorted("count(*)", "program_transactions GROUP BY program_id"),
        ["16", "40", "47"]
    );
    assert_eq!(db.sorted("count(*)", "transactions"), ["92"]);
    has(
        db,
        "raydium_swap",
        "pool_state, amount_0, amount_1, sqrt_price_x64, liquidity, tick",
        "CYbD9RaToYMtWKA7QZyoLahnHdWq553Vm62Lh6qWtuxq 3392324233 641617072 8021928879273993216 24192395798672 -16656",
    );
}

fn real_transactions_give_their_values(db: &Db) {
    let chain = Chain::new();
    let files =
        fs::read_dir(chain_data("solana/tx")).unwrap().map(|file| file.unwrap().file_name());
    // The node is asked for JSON, and the failed transaction is also here in that form.
    let files = files
        .filter(|name| name != "v1_failed_base64.json")
        .map(|name| format!("tx/{}", name.display()));
    files
        .chain(["derived/v1_failed_json.json".into()])
        .for_each(|path| drop(chain.insert_recorded(&read(&path))));
    index(&chain, db);

    let per_slot = |table: &str| {
        db.sorted("block_height, count(*)", &format!("{table} GROUP BY block_height"))
    };
    assert_eq!(
        per_slot("pump_trade"),
        ["278536429 1", "288997318 4", "290506981 1", "292743221 1", "323876932 1", "435946190 1"]
    );
    assert_eq!(per_slot("jupiter_swap"), ["260327797 4", "343121592 1"]);
    has(
        db,
        "pump_trade",
        "mint, sol_amount, token_amount, \"user\", \"timestamp\", virtual_sol_reserves, virtual_token_reserves, fee_recipient",
        "CnNVDyM7GXBBcH8giuRYm17YCn6kpFTTbnd6Tx4hpump 37437283903 592443959000000 \
         4DdrfiDHpmx55i4SPssxVzS9ZaKLb8qr45NKY9Er9nNh 1721436000 30112848041 1068978927601996 NULL",
    );
    has(db, "pump_create", "block_height, symbol", "292743221 MOODOG");
    has(
        db,
        "jupiter_swap",
        "amm, input_amount, output_amount",
        "pAMMBay6oceH9fJKBRHGP5D4bD4sWpmSwMn52FMfXEA 393647577456 141068907",
    );
    has(db, "jupiter_fee", "amount", "141068");
    assert_eq!(db.sorted("fee", "transactions WHERE slot = 278536429"), ["36500"]);
    assert_eq!(db.sorted("slot", "transactions WHERE NOT success"), ["452311494"]);
    let order =
        "pump_create c JOIN pump_trade t USING (tx_hash) WHERE c.event_index < t.event_index";
    assert_eq!(db.sorted("count(*)", order), ["2"]);
}

#[test]
#[ignore = "needs recorded chain data in $CHAIN_DATA"]
fn every_real_idl_scaffolds_and_builds() {
    let idl = |name: &str| chain_data(&format!("solana/idl/{name}.json")).display().to_string();
    for name in ["pump_old_format", "pump_2025-08"] {
        Package::planned("pump")
            .scaffold(&format!("--chain solana --event {PUMP} --abi {}", idl(name)))
            .succeeded();
    }
    let wide = Package::planned("wide");
    wide.scaffold(&format!("--chain solana --event {PUMP} --abi {}", idl("pump_2026-05")))
        .exited(0, &["64-column-tables"]);
    wide.build().succeeded();

    let (project, chain, db) = (Package::planned("mainnet"), Chain::new(), Db::sqlite());
    let calls = format!("{PUMP}::sell {JUPITER}::route {RAYDIUM}::swap_v2");
    let files = ["pump_2025-08", "jupiter_old_format", "raydium_clmm"].map(idl).join(" --abi ");
    project
        .scaffold(&format!(
            "--chain solana --event {PUMP} {JUPITER} {RAYDIUM} --call {calls} --abi {files}"
        ))
        .succeeded();
    assert!(!project.build().succeeded().contains("warning"));
    read("derived/one_slot_json.jsonl").lines().for_each(|line| drop(chain.insert_recorded(line)));
    let node = Node::start(&chain);
    project
        .run(&format!(
            "--rpc-url {} --database-url {} --first-block 0 --last-block latest",
            node.url(),
            db.url
        ))
        .succeeded();
    let mut counts = db
        .tables()
        .into_iter()
        .filter(|name| name.ends_with("swap_event") || name == "trade_event")
        .map(|name| db.rows(&name, "tx_hash").len())
        .collect::<Vec<_>>();
    counts.sort_unstable();
    assert_eq!(counts, [13, 26, 53]);

    // The programs have encoded their events apart from the instructions that they were given.
    let count = |rest: &str| db.value("count(*)", rest);
    let sales =
        "sell s JOIN trade_event t USING (tx_hash, mint, user) WHERE s.amount = t.token_amount";
    assert_eq!([count("sell"), count(sales)], ["4", "4"]);
    assert_eq!([count("route"), count("swap_v2")], ["10", "16"]);
    // Jupiter has gained kinds of swaps since its IDL was written.
    let unknown_swaps = "ingestion_errors WHERE reason LIKE '%route_plan.swap%no variant%'";
    assert_eq!([count("ingestion_errors"), count(unknown_swaps)], ["14", "14"]);
}
