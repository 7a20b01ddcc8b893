//! New keys of a lookup, against the bound that the requests in flight allow.

use std::time::Duration;

use anyhow::Result;
use serde_json::json;
use supra_indexer::prelude::*;
use supra_indexer_testkit::Postgres;
use supra_indexer_testkit::supra::{Chain, Node, Version, samples};

use crate::GLANCE;
use crate::contestant::Contestant;
use crate::ours::{self, Swap};

const LATENCY: Duration = Duration::from_millis(135);
/// The default of `--max-in-flight`.
const IN_FLIGHT: f64 = 32.0;
const VIEWS_PER_BATCH: f64 = 20.0;

#[derive(SupraView)]
#[supra(view = "0xde::oracle::price_at")]
struct Price {
    #[supra(arg)]
    timestamp: u64,
    price: u64,
}

fn coin(number: u64) -> String {
    format!("0xc::coins::C{number}")
}

pub fn of_coins(config: IndexerConfig) -> Indexer {
    ours::indexer(config).lookup::<CoinInfo, Swap>(|swap| vec![coin(swap.timestamp)])
}

pub fn of_views(config: IndexerConfig) -> Indexer {
    ours::indexer(config).lookup::<Price, Swap>(|swap| vec![swap.timestamp])
}

pub fn measure(postgres: &Postgres) -> Result<()> {
    println!(
        "Lookups at {LATENCY:?} latency, from the start of an indexer that also collects the keys' events"
    );
    for (who, table, value, keys_per_request, keys) in [
        ("coins", "coin_info", "decimals", 1.0, 10_000),
        ("views", "price", "price", VIEWS_PER_BATCH, 10_000),
        ("views", "price", "price", VIEWS_PER_BATCH, 100_000),
    ] {
        let chain = Chain::new();
        chain.compute(samples::SWAP, keys, |n| 1 + n / 4, samples::swap);
        chain.grow_to(keys / 4);
        (0..keys).for_each(|number| chain.issue_coin(&coin(number), "A coin", "COIN", 8));
        chain.answer_view("0xde::oracle::price_at", |_, _| Ok(json!(["8"])));
        let node = Node::start(&chain);
        node.set(|node| (node.latency, node.version) = (LATENCY, Version::V12));

        let flags = format!("--rpc-url {}", node.url());
        let mut indexer = Contestant::start(who, table, &flags, &postgres.create_database())?;
        let done = indexer.wait_until(&format!("SELECT count(*) FROM {table}"), keys, GLANCE)?;
        indexer.check_sum(value, 8 * keys)?;
        let rate = keys as f64 / (done - indexer.started).as_secs_f64();
        let bound = IN_FLIGHT * keys_per_request / LATENCY.as_secs_f64();
        println!(
            "  {keys} {who}, {keys_per_request} to a request: {rate:.0} a second, {:.2} of the bound, {:.0} MiB",
            rate / bound,
            indexer.peak_mib()?
        );
    }
    Ok(())
}
