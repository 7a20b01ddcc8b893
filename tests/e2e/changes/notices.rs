//! An upgrade that adds an event is noticed.

use serde_json::Value;
use supra_indexer_testkit::supra::samples::{coin_abi, event_abi, exchange_abi};
use supra_indexer_testkit::{sui, supra};

use crate::support::{Api, Db, indexer, program, wait_until};

on_both_databases!(a_new_event_is_named_once_in_the_log_and_in_the_status);

fn with_event(mut module: Value, name: &str) -> Value {
    module["structs"].as_array_mut().unwrap().push(event_abi(name, &[("amount", "u64")]));
    module
}

fn a_new_event_is_named_once_in_the_log_and_in_the_status(db: &Db) {
    let chain = supra::Chain::new();
    chain.publish(&coin_abi());
    // It came while no indexer ran, and only its name gives it away.
    let upgraded = with_event(exchange_abi(), "SwapEventV2");
    chain.publish(&upgraded);
    let node = supra::Node::start(&chain);
    let first = indexer(&node.url(), db, "--events swap --listen 0");
    first.wait_for_line(r#"`swap`, add `also = "0xde::liquidity_pool::SwapEventV2"`"#);

    let upgraded = with_event(upgraded, "FlashLoan");
    chain.publish(&upgraded);
    first.wait_for_line("run `supra-indexer add 0xde::liquidity_pool::FlashLoan`");
    assert_eq!(first.output().matches("nothing indexes").count(), 2, "{}", first.output());
    assert_eq!(Api::of(&first).get("/status")["notices"].as_array().unwrap().len(), 2);
    indexer("", db, "status").finish().exited(0, &["SwapEventV2", "FlashLoan"]);
    drop(first);

    chain.publish(&with_event(upgraded, "SwapEventV3"));
    let second = indexer(&node.url(), db, "--events swap");
    second.wait_for_line("SwapEventV3");
    assert_eq!(second.output().matches("nothing indexes").count(), 1, "{}", second.output());
}

#[test]
fn on_sui_the_newest_version_of_the_package_is_looked_at() {
    let (chain, db) = (sui::Chain::new(), Db::sqlite());
    let original = sui::Package::new("0xa")
        .with(sui::Datatype::structure("0xa::shop::Sale", &[("amount", "u64")]));
    let second = original
        .upgrade("0xb")
        .with(sui::Datatype::structure("0xb::shop::SaleV2", &[("amount", "u64"), ("fee", "u64")]));
    [&original, &second].into_iter().for_each(|package| chain.publish(package));
    let node = sui::Node::start(&chain);
    let indexer = program("sui-sales", &node.url(), &db, "--first-block 0");
    let lists = || {
        node.requests()
            .iter()
            .filter(|request| request.method == sui::Method::ListPackageVersions)
            .count()
    };
    wait_until("it has begun its second look", || lists() > 4);

    chain.publish(&second.upgrade("0xc").with(sui::Datatype::structure("0xc::shop::Refund", &[])));
    indexer.wait_for_line("nothing indexes, `0xc::shop::Refund`");
    assert_eq!(indexer.output().matches("nothing indexes").count(), 1, "{}", indexer.output());
}
