//! Events from real networks, served by the simulated node.

use std::fs;

use diesel::prelude::*;
use serde_json::Value;
use supra_indexer::prelude::*;
use supra_indexer::{LastBlock, with_connection};
use supra_indexer_testkit::supra::{Chain, Node};
use supra_indexer_tests::events::Deposit;
use supra_indexer_tests::recorded::*;

use crate::support::{Db, chain_data};

on_both_databases!(
    #[ignore = "needs recorded chain data in $CHAIN_DATA"]
    real_events_arrive_with_their_values
);

const DEXLYN: &str = "0xdc694898dff98a1b0447e0992d0413e123ea80da1021d464a4fbaf0265870d8";
const FILES: [&str; 7] = [
    "recorded/mainnet-dexlyn-swap-events.json",
    "recorded/v3-transaction.node-v11.json",
    "recorded/v4-transaction.node-v12.json",
    "recorded/testnet-transfer-transaction.json",
    "recorded/testnet-dex-transactions.json",
    "aptos-supplement/events-generic-swap.json",
    "aptos-supplement/events-aggregator-swap.json",
];
const ADDRESSES: [&str; 5] = [
    "0x4496a672452b0bf5eff5e1616ebfaf7695e14b02a12ed211dd4f28ac38a5d54c",
    "lbp=0x6970b4878c3aea96732be3f31c2dded12d94d9455ff0c76c67d84859dce35136",
    "bridge=0xf22bede237a07e121b56d91a491eb7bcdfd1f5907926a9e58338f964a01b17fa",
    "thala=0x07fd500c11216f0fe3095d0c4b8aa4d64a4e2e04f83758462f2b127255643615",
    "stable=0x007730cd28ee1cdc9e999336cbc430f99e7c44397c0aa77516f6f23a78559bb5",
];

fn read(path: &str) -> Value {
    serde_json::from_slice(&fs::read(chain_data("supra").join(path)).unwrap()).unwrap()
}

fn events_in(json: &Value) -> Vec<(&str, Value)> {
    match (json, json["type"].as_str(), json.get("data")) {
        (_, Some(event_type), Some(data)) => vec![(event_type, data.clone())],
        (Value::Array(items), ..) => items.iter().flat_map(events_in).collect(),
        (Value::Object(fields), ..) => fields.values().flat_map(events_in).collect(),
        _ => Vec::new(),
    }
}

fn real_events_arrive_with_their_values(db: &Db) {
    let (chain, files) = (Chain::new(), FILES.map(read));
    for file in &files {
        chain.push_events(&events_in(file));
    }
    let node = Node::start(&chain);
    let config = IndexerConfig::new()
        .rpc_url(node.url())
        .database_url(&db.url)
        .last_block(LastBlock::Latest);
    let config = ADDRESSES
        .into_iter()
        .fold(config.contract_address(format!("dex={DEXLYN}")), IndexerConfig::contract_address);
    let indexer = Indexer::new(config).migrations(migrations!()).shutdown(std::future::pending());
    let indexer =
        indexer.index::<DexSwap>().index::<Oracle>().index::<CoinRegister>().index::<Deposit>();
    let indexer = indexer.index::<AssetDeposit>().index::<GenericSwap>().index::<StableSwap>();
    tokio::runtime::Runtime::new().unwrap().block_on(indexer.run()).unwrap();
    assert_eq!(db.rows("ingestion_errors", "reason"), [""; 0]);

    // Each flat column against the JSON that it came from.
    let flat = [
        ("dex_swap", "870d8::liquidity_pool::SwapEvent", 3, "pair_x, reserve_x, x_out, y_in"),
        ("oracle", "::OracleUpdatedEvent", 14, "last_price_x_cumulative"),
        ("deposit", "::coin::CoinDeposit", 16, "coin_type, account, amount"),
        ("asset_deposit", "::fungible_asset::Deposit", 26, "store, amount"),
    ];
    for (table, type_end, count, columns) in flat {
        let events = files
            .iter()
            .flat_map(events_in)
            .filter(|(event_type, _)| event_type.ends_with(type_end));
        let line = |(_, data): (_, Value)| {
            let value = |column| match data[column].as_str().unwrap() {
                address if ["account", "store"].contains(&column) => {
                    format!("0x{:0>64}", &address[2..])
                }
                number if table == "oracle" && !db.is_postgres() => format!("{number:0>78}"),
                text => text.to_owned(),
            };
            columns.split(", ").map(value).collect::<Vec<_>>().join(" ")
        };
        let expected: Vec<_> = events.map(line).collect();
        assert_eq!((expected.len(), db.rows(table, columns)), (count, expected));
    }

    db.with(|connection| {
        with_connection!(connection, |db| {
            let coins: Vec<CoinRegisterRow> =
                coin_register::table.order(coin_register::block_height).load(db)?;
            let names: Vec<_> = coins.iter().map(|coin| &*coin.type_info.struct_name).collect();
            assert_eq!(names, [&b"SupraCoin"[..], b"USDT", b"THL"]);
            let swap: GenericSwapRow = generic_swap::table.first(db)?;
            assert_eq!((swap.is_buy, swap.weight_1.v), (true, 15_514_434_263_465_953_201));
            let swap: StableSwapRow = stable_swap::table.first(db)?;
            assert_eq!(swap.pool_balances, [572_253_136, 3_241_629_542]);
            assert_eq!(
                [swap.metadata[1], swap.pool_obj].map(|address| format!("{address:.8}")),
                ["0x357b0b", "0xaf5f75"]
            );
            QueryResult::Ok(())
        })
    })
    .unwrap();
}
