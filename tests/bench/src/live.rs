//! At the tip, and under limits and outages. These cases steer their node, so it is in this process.

use std::process::Command;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use supra_indexer_testkit::Postgres;
use supra_indexer_testkit::supra::{Chain, Fault, Node, samples};

use crate::GLANCE;
use crate::contestant::Contestant;
use crate::figures::{Figure, print_percentiles, rounds};
use crate::node::EVENTS_PER_BLOCK;

const BLOCK_TIME: Duration = Duration::from_millis(220);

/// A chain whose swaps fill blocks 1 and on, grown to `tip`.
pub fn chain(events: u64, tip: u64) -> Chain {
    let chain = Chain::new();
    chain.compute(samples::SWAP, events, |n| 1 + n / EVENTS_PER_BLOCK, samples::swap);
    chain.grow_to(tip);
    chain
}

fn start(who: &str, node: &Node, postgres: &Postgres) -> Result<Contestant> {
    Contestant::start(
        who,
        "swaps",
        &format!("--rpc-url {}", node.url()),
        &postgres.create_database(),
    )
}

pub fn tip(postgres: &Postgres) -> Result<()> {
    println!("From a new block to its committed rows");
    for (who, samples, block_time, glance) in
        [("peer", 60, BLOCK_TIME, GLANCE), ("ours", 400, BLOCK_TIME / 5, GLANCE / 100)]
    {
        let chain = chain(u64::from(u32::MAX), 20);
        let node = Node::start(&chain);
        let mut indexer = start(who, &node, postgres)?;
        indexer.wait_for(1, GLANCE)?;
        thread::sleep(Duration::from_secs(2));
        let (pushed, pushes) = std::sync::mpsc::channel();
        thread::spawn(move || {
            while pushed.send((chain.tip() + 1, Instant::now())).is_ok() {
                chain.grow_to(chain.tip() + 1);
                thread::sleep(block_time);
            }
        });
        let delay = |(height, at)| Ok(indexer.wait_for(height, glance)? - at);
        print_percentiles(who, pushes.iter().take(samples).map(delay).collect::<Result<_>>()?);
    }
    Ok(())
}

/// Both nodes are pressed at once, since that takes almost no processor time.
pub fn rate(postgres: &Postgres) -> Result<()> {
    const LIMIT: u32 = 20;
    const EVENTS: u64 = 110_000;
    println!(
        "A node that allows {LIMIT} requests a second; the target is 90% used, and under 3% rejected"
    );
    let run = |kind: &str, has_sliding_window: bool| -> Result<()> {
        let node = Node::start(&chain(EVENTS, EVENTS));
        node.set(|node| {
            (node.rate_limit, node.has_sliding_window) = (Some(LIMIT), has_sliding_window)
        });
        let mut indexer = start("ours", &node, postgres)?;
        let seconds =
            (indexer.wait_for(EVENTS / EVENTS_PER_BLOCK, GLANCE)? - indexer.started).as_secs_f64();
        let (sent, rejected) = (node.request_count() as f64, node.rejected_count() as f64);
        indexer.check_rows(EVENTS)?;
        let (used, rejected) =
            ((sent - rejected) / seconds / f64::from(LIMIT) * 100.0, rejected / sent * 100.0);
        println!("  {kind}: {used:.0}% of it used over {seconds:.0} s, {rejected:.1}% rejected");
        Ok(())
    };
    thread::scope(|scope| {
        let bucket = scope.spawn(|| run("a token bucket", false));
        run("a sliding window", true).and(bucket.join().expect("the case does not panic"))
    })
}

/// One node drops every connection and another swallows every request, for the same minute.
pub fn outage(postgres: &Postgres) -> Result<()> {
    println!("From the end of a 60 s outage to the next row");
    let run = |fault: Fault| -> Result<()> {
        let chain = chain(u64::from(u32::MAX), 10);
        let node = Node::start(&chain);
        node.set(|node| node.streams = false);
        let mut indexer = start("ours", &node, postgres)?;
        indexer.wait_for(10, GLANCE)?;
        node.set(|node| node.fail_requests(move |_| Some(fault)));
        chain.grow_to(280);
        thread::sleep(Duration::from_secs(60));
        node.set(|node| node.fail_requests(|_| None));
        let ended = Instant::now();
        println!("  ours, after {fault:?}: {:.1?}", indexer.wait_for(11, GLANCE)? - ended);
        Ok(())
    };
    thread::scope(|scope| {
        let hung = scope.spawn(|| run(Fault::Hang));
        run(Fault::Reset).and(hung.join().expect("the case does not panic"))
    })
}

pub fn takeover(postgres: &Postgres) -> Result<()> {
    println!("From a signal to one replica, to the next row from the other");
    for signal in ["TERM", "KILL", "STOP"] {
        let run = |_| -> Result<f64> {
            let (chain, url) = (chain(u64::from(u32::MAX), 10), postgres.create_database());
            let node = Node::start(&chain);
            let start =
                || Contestant::start("ours", "swaps", &format!("--rpc-url {}", node.url()), &url);
            let mut first = start()?;
            first.wait_for(10, GLANCE)?;
            let mut second = start()?;
            thread::sleep(Duration::from_secs(2));
            let began = Instant::now();
            Command::new("sh").args(["-c", &format!("kill -{signal} {}", first.id())]).status()?;
            thread::sleep(GLANCE);
            chain.grow_to(11);
            Ok((second.wait_for(11, GLANCE)? - began).as_secs_f64())
        };
        println!("  {signal}: {:.2} s", (0..rounds()).map(run).collect::<Result<Figure>>()?);
    }
    Ok(())
}
