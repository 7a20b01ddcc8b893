//! How soon a webhook is called, and what a dead one costs a backfill.

use std::net::TcpListener;
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use axum::Router;
use axum::http::HeaderMap;
use supra_indexer_testkit::supra::Node;
use supra_indexer_testkit::{Postgres, TestDatabase};
use tokio::runtime::Runtime;

use crate::GLANCE;
use crate::backfill::{race, rates, run};
use crate::contestant::Contestant;
use crate::figures::{print_percentiles, print_ratio};
use crate::live::chain;
use crate::node::{EVENTS_PER_BLOCK, Workload};

const SECRET: &str = "whsec_AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8=";

/// The moment of a commit is not known from outside. So this measures from the block's coming at the node,
/// which is earlier, and from the moment at which a query first sees its rows, which is a little later.
pub fn delay(postgres: &Postgres) -> Result<()> {
    const SAMPLES: usize = 400;
    const BLOCK_TIME: Duration = Duration::from_millis(44);

    println!(
        "To the request for a block's first row; the target for p50, from the commit, is 10 ms"
    );
    let sqlite = TestDatabase::sqlite();
    for (name, database) in [("Postgres", &*postgres.create_database()), ("SQLite", sqlite.url())] {
        let runtime = Runtime::new()?;
        let (url, requests) = receive(&runtime)?;
        let chain = chain(u64::from(u32::MAX), 20);
        let node = Node::start(&chain);
        let flags = format!("--rpc-url {} --webhook {url} --webhook-secret {SECRET}", node.url());
        let mut indexer = Contestant::start("ours", "swaps", &flags, database)?;
        indexer.wait_for(1, GLANCE)?;
        thread::sleep(Duration::from_secs(2));

        let (mut from_block, mut from_commit) = (Vec::new(), Vec::new());
        for _ in 0..SAMPLES {
            let (height, pushed) = (chain.tip() + 1, Instant::now());
            chain.grow_to(height);
            let committed = indexer.wait_for(height, GLANCE / 100)?;
            for index in 0..EVENTS_PER_BLOCK {
                let (id, came) = requests.recv_timeout(Duration::from_secs(30))?;
                ensure!(
                    id.starts_with(&format!("swaps:{height}:{index}:")),
                    "`{id}` is out of order"
                );
                if index == 0 {
                    from_block.push(came - pushed);
                    from_commit.push(came.saturating_duration_since(committed));
                }
            }
            thread::sleep(BLOCK_TIME);
        }
        print_percentiles(&format!("{name}, from the new block"), from_block);
        print_percentiles(&format!("{name}, from its commit"), from_commit);
    }
    Ok(())
}

/// Starts a receiver. Returns its URL, and the id and the moment of each request.
fn receive(runtime: &Runtime) -> Result<(String, mpsc::Receiver<(String, Instant)>)> {
    let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0"))?;
    let url = format!("http://{}/", listener.local_addr()?);
    let (sender, requests) = mpsc::channel();
    let routes = Router::new().fallback(async move |headers: HeaderMap, _body: String| {
        let id = headers.get("webhook-id").and_then(|id| id.to_str().ok()).unwrap_or_default();
        let _ = sender.send((id.to_owned(), Instant::now()));
    });
    runtime.spawn(axum::serve(listener, routes).into_future());
    Ok((url, requests))
}

pub fn beside_a_dead_one(postgres: &Postgres) -> Result<()> {
    let refusing = TcpListener::bind("127.0.0.1:0")?.local_addr()?;
    let silent = TcpListener::bind("127.0.0.1:0")?;
    let flags = [
        String::new(),
        format!("--webhook http://{refusing} --webhook-from earliest"),
        format!("--webhook http://{} --webhook-from earliest", silent.local_addr()?),
        format!("--webhook http://{refusing}"),
    ];
    for (title, workload) in [
        ("A backfill at 135 ms", Workload::even(400_000, 135)),
        ("A backfill with no latency", Workload::even(1_000_000, 0)),
    ] {
        let go = |flags| run("ours", flags, workload, &postgres.create_database());
        let [alone, refused, unanswered, at_tip] = race(
            title,
            [
                ("alone", &|| go(&flags[0])),
                ("beside a webhook whose port is closed", &|| go(&flags[1])),
                ("beside one that never answers", &|| go(&flags[2])),
                ("beside one that waits for the tip", &|| go(&flags[3])),
            ],
        )?
        .map(rates);
        print_ratio("closed, to alone", &refused, &alone, "0.95");
        print_ratio("never answering, to alone", &unanswered, &alone, "0.95");
        print_ratio("waiting for the tip, to alone", &at_tip, &alone, "0.95");
    }
    Ok(())
}
