//! Views, coins and functions of the user's: each key is fetched once, and its answer is kept.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use base64::prelude::{BASE64_STANDARD, Engine};
use diesel::{QueryDsl, RunQueryDsl, SelectableHelper};
use serde_json::json;
use supra_indexer::Tables;
use supra_indexer::prelude::*;
use supra_indexer::{CoinInfoRow, coin_info};
use supra_indexer_testkit::supra::samples::{event_abi, function_abi};
use supra_indexer_testkit::supra::{Chain, Fault, Node, Transaction, Version};
use supra_indexer_testkit::{solana, sui};
use supra_indexer_tests::calls::Trace;
use supra_indexer_tests::lookups::{FETCHES, Opened, OpenedRow, Review};
use supra_indexer_tests::solana::Trade;
use supra_indexer_tests::sui::Fill;

use crate::support::{Api, Db, Process, free_port, program, wait_until};

on_both_databases!(
    each_key_is_fetched_once_and_a_rebuild_fetches_none,
    a_refresh_changes_the_table_and_not_what_reducers_get,
    a_replay_takes_a_lookup_back_only_as_far_as_its_event,
);

const GOLD: &str = "0xc::coins::Gold";
const RANGE: &str = "--last-block latest --tip-lag 0s";
/// The view `fee` aborts for this pool.
const CLOSED: u64 = 13;

/// A pool's fee is ten times its number, and a reserve is what the counter holds.
fn market() -> (Chain, Arc<AtomicU64>) {
    let (chain, reserve) = (Chain::new(), Arc::new(AtomicU64::new(100)));
    chain.issue_coin(GOLD, "<b>Gold</b>'; --\0", "AU", 0);
    chain.answer_view("0xde::pool::fee", |_, arguments| {
        match arguments[0].as_str().unwrap().parse().unwrap() {
            CLOSED => Err(4_001),
            pool => Ok(json!([10 * pool])),
        }
    });
    let current = Arc::clone(&reserve);
    chain.answer_view("0xde::pool::reserve", move |types, _| match &*types[0] {
        GOLD => Ok(json!([current.load(Ordering::SeqCst).to_string()])),
        _ => Err(1),
    });
    (chain, reserve)
}

fn open(pool: u64, coin: &str) -> Transaction {
    Transaction::new("0xa")
        .emit("0xde::pool::Opened", json!({ "pool": pool.to_string(), "coin": coin }))
}

fn lookups(node: &Node, db: &Db, flags: &str) -> Process {
    program("lookups", &node.url(), db, flags)
}

fn ours(config: IndexerConfig) -> Indexer {
    Indexer::new(config).migrations(migrations!())
}

/// How many requests have asked for the view `fee`: alone, and in batches.
fn fee_requests(node: &Node) -> [usize; 2] {
    let requests = node.requests();
    let of_fee = requests.iter().filter(|request| request.body.to_string().contains("pool::fee"));
    ["/view", "/batch"]
        .map(|route| of_fee.clone().filter(|request| request.path.ends_with(route)).count())
}

fn each_key_is_fetched_once_and_a_rebuild_fetches_none(db: &Db) {
    let (chain, _) = market();
    chain.issue_coin("0xa", "Supra Coin", "SUPRA", 8);
    chain.push_block([open(1, GOLD), open(CLOSED, "0xc::coins::Unknown"), open(1, GOLD)]);
    let node = Node::start(&chain);
    lookups(&node, db, RANGE).finish().succeeded();
    chain.push_block([
        open(2, "0x0a"),
        open(3, "../../block"),
        open(CLOSED, "0xc::coins::Unknown"),
    ]);
    lookups(&node, db, RANGE).finish().succeeded();

    let listings = ["1 10 AU 100", "13 NULL NULL NULL", "2 20 SUPRA NULL", "3 30 NULL NULL"];
    assert_eq!(db.sorted("pool, fee, symbol, reserve", "listing"), listings);
    assert_eq!(
        db.sorted("coin, name, decimals", "coin_info"),
        [
            "../../block NULL NULL",
            "0x0a Supra Coin 8",
            "0xc::coins::Gold <b>Gold</b>'; --\u{fffd} 0",
            "0xc::coins::Unknown NULL NULL"
        ]
    );
    assert_eq!(db.sorted("pool", "pool_fee"), ["1", "2", "3"]);
    let refusal = db
        .value("error", "__supra_indexer_lookups WHERE lookup = 'pool_fee' AND error IS NOT NULL");
    assert!(refusal.contains("ABORTED with sub status 4001"), "{refusal}");
    assert_eq!(fee_requests(&node)[0], 4);
    assert_eq!(
        node.requests().iter().filter(|request| request.path.contains("/resources/")).count(),
        3
    );

    let requests = node.request_count();
    db.execute("DELETE FROM listing");
    for name in ["listings", "pool_fee", "coin_info"] {
        lookups(&node, db, &format!("rebuild {name}")).finish().succeeded();
    }
    assert_eq!(db.sorted("pool, fee, symbol, reserve", "listing"), listings);
    assert_eq!(db.sorted("pool", "pool_fee"), ["1", "2", "3"]);
    assert_eq!(node.request_count(), requests);
}

#[test]
fn views_go_in_batches_where_the_node_takes_them() {
    let (chain, _) = market();
    chain.push_block((1..=400).map(|pool| open(pool, GOLD)));
    let requests_at = |version, views_per_batch| {
        let (node, db) = (Node::start(&chain), Db::sqlite());
        node.set(|node| (node.version, node.views_per_batch) = (version, views_per_batch));
        lookups(&node, &db, RANGE).finish().succeeded();
        assert_eq!(db.value("count(*)", "listing WHERE fee = 10 * pool"), "399");
        fee_requests(&node)
    };
    assert_eq!(requests_at(Version::V12, 20), [1, 20], "only the abort is repeated alone");
    assert_eq!(requests_at(Version::V11, 20)[0], 400);
    requests_at(Version::V12, 7);
}

#[test]
fn a_fault_shows_in_status_and_holds_up_only_the_readers() {
    let ((chain, _), db) = (market(), Db::postgres());
    let node = Node::start(&chain);
    let indexer = lookups(&node, &db, &format!("--tip-lag 0s --listen {}", free_port()));
    let first = chain.push_block([open(1, GOLD)]);
    db.wait_for("listings", first);

    node.set(|node| {
        node.fail_requests(|request| {
            request.body.to_string().contains("pool::fee").then_some(Fault::Status(500))
        })
    });
    let second = chain.push_block([open(2, GOLD)]);
    ["opened", "pool_count", "coin_info"].iter().for_each(|name| db.wait_for(name, second));
    wait_until("`status` shows the fault", || {
        db.status_of("pool_fee").to_string().contains("/rpc/v3/view")
    });
    assert_eq!(db.sorted("pool", "listing"), ["1"]);

    node.set(|node| node.fail_at_random(1, 0.2));
    let last = chain.push_block((3..40).map(|pool| open(pool, GOLD)));
    db.wait_for("listings", last);
    assert_eq!(db.value("count(*)", "listing WHERE fee = 10 * pool AND symbol = 'AU'"), "38");
    let api = Api::of(&indexer);
    assert_eq!(api.all("/tables/coin_info", "symbol"), ["AU"]);
    assert!(api.get("/lookups?lookup=pool_fee").to_string().contains("ABORTED"));
}

fn a_refresh_changes_the_table_and_not_what_reducers_get(db: &Db) {
    let (chain, reserve) = market();
    let node = Node::start(&chain);
    let indexer = lookups(&node, db, "--tip-lag 0s");
    db.wait_for("listings", chain.push_block([open(1, GOLD)]));
    reserve.store(200, Ordering::SeqCst);
    wait_until("the table has the new answer", || db.sorted("amount", "reserve") == ["200"]);
    db.wait_for("listings", chain.push_block([open(2, GOLD)]));
    drop(indexer);
    assert_eq!(db.sorted("reserve", "listing"), ["100", "100"]);
    lookups(&node, db, "rebuild listings").finish().succeeded();
    assert_eq!(db.sorted("reserve", "listing"), ["100", "100"]);
}

fn a_replay_takes_a_lookup_back_only_as_far_as_its_event(db: &Db) {
    let (chain, _) = market();
    chain.push_block([open(1, GOLD)]);
    chain.push_block([Transaction::new("0xa").emit("0xde::pool::Opened", json!({}))]);
    chain.push_block([open(3, GOLD)]);
    let node = Node::start(&chain);
    lookups(&node, db, RANGE).finish().exited(1, &["it waits at"]);
    assert_eq!([db.checkpoint("listings"), db.checkpoint("pool_fee")], [Some(1), Some(3)]);

    // As if the struct had been at fault, and were corrected now.
    db.execute(&format!(
        "UPDATE ingestion_errors SET raw_event = '{}'",
        json!({ "pool": "2", "coin": GOLD })
    ));
    let output = lookups(&node, db, "--tip-lag 0s replay").finish().succeeded();
    assert!(!output.contains("all stored rows") && !output.contains("building"), "{output}");
    assert_eq!(db.sorted("pool, fee, symbol", "listing"), ["1 10 AU", "2 20 AU", "3 30 AU"]);
    assert_eq!(fee_requests(&node)[0], 3);
}

#[test]
fn a_lookup_changes_nothing_unless_it_can_get_its_events_again() {
    let ((chain, _), db) = (market(), Db::sqlite());
    for pool in 1..=3 {
        chain.push_block([open(pool, GOLD)]);
    }
    let node = Node::start(&chain);
    lookups(&node, &db, RANGE).finish().succeeded();
    db.execute("DELETE FROM opened WHERE pool = 1");
    lookups(&node, &db, "rebuild pool_fee").finish().exited(1, &["no table was changed"]);
    assert_eq!(db.checkpoint("pool_fee"), Some(3));

    lookups(&node, &db, "--allow-loss rebuild pool_fee").finish().succeeded();
    let named =
        db.sorted("key", "__supra_indexer_lookups WHERE lookup = 'pool_fee' AND block_height <= 3");
    assert_eq!(named, [r#"["2"]"#, r#"["3"]"#]);
}

#[test]
fn a_node_that_fails_only_lookups_is_passed_over() {
    let ((chain, _), db) = (market(), Db::sqlite());
    chain.push_block((1..=40).map(|pool| open(pool, GOLD)));
    let [faulty, sound] = [(); 2].map(|()| Node::start(&chain));
    faulty.set(|node| {
        node.fail_requests(|request| request.is_for_state().then_some(Fault::Status(500)))
    });
    let output =
        lookups(&faulty, &db, &format!("--rpc-url {} {RANGE}", sound.url())).finish().succeeded();
    assert!(!output.contains("has no answer"), "{output}");
    assert_eq!(db.value("count(*)", "listing WHERE fee = 10 * pool AND symbol = 'AU'"), "39");
}

#[test]
fn the_start_compares_a_view_with_the_chain() {
    let chain = Chain::new();
    let opened = event_abi("Opened", &[("pool", "u64"), ("coin", "0x1::string::String")]);
    let functions = [
        function_abi("fee", 0, &["u64"], &["address"]),
        function_abi("reserves", 1, &[], &["u128"]),
    ];
    chain.publish(&json!({ "address": "0xde", "name": "pool", "structs": [opened], "exposed_functions": functions }));
    let finished = lookups(&Node::start(&chain), &Db::sqlite(), RANGE).finish();
    finished.exited(1, &["`pool_fee` does not match the chain", "did you mean `reserves`"]);
}

#[test]
fn a_function_is_called_until_it_answers_or_rejects() {
    let (chain, db) = (Chain::new(), Db::sqlite());
    let check = |opened: OpenedRow, tables: &mut Tables<'_>| {
        let expected = (2..=4).contains(&opened.pool).then(|| Review::of(opened.pool));
        assert_eq!(tables.get::<Review>(opened.pool)?, expected);
        tables.entry::<Trace>(0)?.steps += &opened.pool.to_string();
        Ok(())
    };
    let indexer = |config| {
        let reader = Reducer::new("reader").reads::<Review>().writes::<Trace>().on::<Opened>(check);
        ours(config).lookup::<Review, Opened>(|opened| vec![opened.pool]).project(reader)
    };
    for _ in 0..2 {
        chain.push_block((1..=5).map(|pool| open(pool, GOLD)));
        db.kit().index(&chain, indexer).unwrap();
    }
    assert_eq!(db.kit().entities::<Review>(), [2, 3, 4].map(Review::of));
    assert_eq!(db.value("steps", "trace"), "1234512345");
    assert_eq!(*FETCHES.lock().unwrap(), BTreeMap::from([(1, 1), (2, 2), (3, 2), (4, 1), (5, 1)]));
}

#[test]
fn a_coin_of_sui_is_found_by_its_type_name() {
    let (chain, db) = (sui::Chain::new(), Db::sqlite());
    chain.issue_coin("0x2::sui::SUI", "Sui", "SUI", 9);
    let fill = |n| {
        sui::Transaction::new("0xa").emit(sui::samples::ORDER_FILLED, sui::samples::order_filled(n))
    };
    chain.push_checkpoint((0..20).map(fill));
    db.kit()
        .index(&chain, |config| ours(config).lookup::<CoinInfo, Fill>(|fill| vec![fill.asset]))
        .unwrap();
    assert_eq!(db.sorted("name, symbol, decimals", "coin_info"), ["NULL NULL NULL", "Sui SUI 9"]);
    let query = coin_info::table.select(CoinInfoRow::as_select()).order(coin_info::coin);
    let rows: Vec<CoinInfoRow> = db.with(|db| query.load(db.sqlite().unwrap())).unwrap();
    assert_eq!(rows, db.kit().entity_rows::<CoinInfo>());
    assert_eq!(rows.iter().filter_map(|row| row.decimals).collect::<Vec<_>>(), [9]);
}

#[test]
fn mints_are_read_many_at_once_with_either_kind_of_metadata() {
    const USDC: &str = "EPjFWdd5AufqSSqeM2qN1xzybapC8G4wEGGkZwyTDt1v";
    let account = |owner: &str, parts: &[&[u8]]| json!({ "data": [BASE64_STANDARD.encode(parts.concat()), "base64"], "owner": owner });
    let plain_mint =
        account("TokenkegQfeZyiNwAJbNbGKPFXCWuBvf9Ss623VQ5DA", &[&[0; 44], &[6, 1], &[0; 36]]);
    let texts: &[u8] = b"\x0a\0\0\0USD Coin\0\0\x06\0\0\0USDC\0\0";
    let metadata = account("metaqbxxUerdq28cj1RbAWkYQm3ybzjb6a8bt518x1s", &[&[4], &[0; 64], texts]);
    let (chain, db) = (solana::Chain::new(), Db::sqlite());
    chain.insert_account(USDC, plain_mint.clone());
    chain.insert_account("5x38Kp4hvdomTCnCrAny4UtMUt5rQBdB6px2K1Ui45Wq", metadata);
    chain.insert_account(&solana::samples::address(0), plain_mint);
    chain.issue_coin(&solana::samples::address(1), "PayPal USD", "PYUSD", 9);
    chain.push_slot([crate::solana::trade(1)]);

    let node = solana::Node::start(&chain);
    let mints = |_| {
        (0..118).map(solana::samples::address).chain([USDC.to_owned(), "0x1".to_owned()]).collect()
    };
    // The kit's own node cannot be asked what it has received.
    let config = IndexerConfig::new().database_url(&db.url).rpc_url(node.url());
    let config = config.first_block(0).last_block(supra_indexer::LastBlock::Latest);
    db.kit().index(&chain, |_| ours(config).lookup::<CoinInfo, Trade>(mints)).unwrap();
    assert_eq!(
        db.sorted("name, symbol, decimals", "coin_info WHERE decimals IS NOT NULL"),
        ["NULL NULL 6", "PayPal USD PYUSD 9", "USD Coin USDC 6"]
    );
    assert_eq!(db.value("count(*)", "coin_info"), "120");
    assert_eq!(
        node.requests().iter().filter(|request| request.method == "getMultipleAccounts").count(),
        3
    );
}
