//! GraphQL on the `dex` example, with a million swaps.

use std::time::Duration;

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use supra_indexer_testkit::Postgres;
use supra_indexer_testkit::supra::{Node, samples};

use crate::GLANCE;
use crate::contestant::Contestant;
use crate::figures::{print_percentiles, print_ratio};
use crate::http::{SAMPLES, free_port, get, post};

/// Fifty pools of very different ages and sizes, and a thousand traders. The last swap of most pools is long ago.
const FILL_TABLES: &str = "
    INSERT INTO swap_event
    SELECT -n, 0, '0x' || md5(n::text) || md5(n::text), now() - n * interval '1 second',
           '0x' || lpad(to_hex(n % 1000), 64, '0'), 'dex::liquidity_pool::SwapEvent', '0x1::supra_coin::SupraCoin',
           '0x' || md5(pool::text) || md5(pool::text) || '::coin::Coin', '0xde::curves::Uncorrelated',
           n, 0, 0, n * 3, n, n * 1000, n * 3000
    FROM generate_series(1000000::bigint, 1, -1) AS n, LATERAL (SELECT floor(sqrt(n / 400.01) * (n % 4 > 0)::int) AS pool) AS it;
    INSERT INTO pool SELECT pair_x, pair_y, curve, 1, 1, count(*), 0
    FROM swap_event WHERE block_height < 0 GROUP BY 1, 2, 3";

const ALL_COLUMNS: &str = "block_height event_index tx_hash block_time tx_sender pair_x pair_y curve \
                           x_in x_out y_in y_out timestamp reserve_x reserve_y";

pub fn measure(postgres: &Postgres) -> Result<()> {
    println!("GraphQL on a million swaps");
    let chain = samples::exchange(0, 1);
    chain.compute(samples::SWAP, 5, |n| 1 + n, samples::swap);
    chain.grow_to(5);
    let (node, port) = (Node::start(&chain), free_port()?);
    let flags = format!("--rpc-url {} --contract-address dex=0xde --listen {port}", node.url());
    let mut indexer = Contestant::start("dex", "pool", &flags, &postgres.create_database())?;
    indexer.wait_for(chain.tip(), GLANCE)?;
    indexer.execute(FILL_TABLES)?;
    // As autovacuum and the checkpointer would within minutes.
    indexer.execute("VACUUM ANALYZE")?;
    indexer.execute("CHECKPOINT")?;
    compare_with_rest(port)?;
    time_last_swaps(port)
}

fn ask(port: u16, query: &str) -> Result<(Value, Duration)> {
    let (mut reply, time) = post(port, "/graphql", &json!({ "query": query }).to_string())?;
    ensure!(reply["errors"].is_null(), "{reply}");
    Ok((reply["data"].take(), time))
}

/// The two take turns, so that both meet the same noise.
fn compare_with_rest(port: u16) -> Result<()> {
    let (mut by_rest, mut by_graphql) = (Vec::new(), Vec::new());
    for trader in 0..SAMPLES {
        let path = format!("/tables/swap_event?tx_sender={trader:#x}&order=desc&limit=100");
        let arguments = format!(
            r#"where: {{tx_sender: {{_eq: "{trader:#x}"}}}}, order_by: {{block_height: desc}}, limit: 100"#
        );
        // This request brings the rows into Postgres's cache for both.
        get(port, &path)?;
        let (page, rest_time) = get(port, &path)?;
        let (data, time) =
            ask(port, &format!("{{ swap_event({arguments}) {{ {ALL_COLUMNS} }} }}"))?;
        ensure!(
            page["data"][99].is_object() && data["swap_event"] == page["data"],
            "the pages differ"
        );
        by_rest.push(rest_time);
        by_graphql.push(time);
    }
    let seconds = |times: &[Duration]| Vec::from_iter(times.iter().map(Duration::as_secs_f64));
    print_ratio(
        "GraphQL's time to REST's",
        &seconds(&by_graphql),
        &seconds(&by_rest),
        "at most 1.5",
    );
    print_percentiles("100 swaps of one trader, by REST", by_rest);
    print_percentiles("the same by GraphQL", by_graphql);
    Ok(())
}

fn time_last_swaps(port: u16) -> Result<()> {
    let query = format!(
        "{{ pool(order_by: {{swaps: desc}}, limit: 50) {{
            pair_x pair_y reserve_x reserve_y
            swap_events(order_by: {{block_height: desc}}, limit: 20) {{ {ALL_COLUMNS} }}
        }} }}"
    );
    let time = |_| {
        let (data, time) = ask(port, &query)?;
        let is_whole = |at: usize| {
            let pool = &data["pool"][at];
            pool["pair_y"].is_string() && pool["swap_events"][19]["pair_y"] == pool["pair_y"]
        };
        ensure!((0..50).all(is_whole), "a pool lacks its swaps");
        Ok(time)
    };
    print_percentiles(
        "50 pools, each with its last 20 swaps",
        (0..SAMPLES).map(time).collect::<Result<_>>()?,
    );
    Ok(())
}
