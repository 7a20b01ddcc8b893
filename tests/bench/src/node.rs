//! A simulated Supra node in a process of its own.

use std::io::{self, BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStdout, Stdio};
use std::time::Duration;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use serde_json::json;
use supra_indexer_testkit::supra::{BlockEvents, Chain, Node, Version, samples};

use crate::contestant::role;

pub const EVENTS_PER_BLOCK: u64 = 4;
pub const RARE_TYPES: u64 = 49;
pub const EVENTS_OF_A_RARE_TYPE: u64 = 10;

/// Swaps in blocks 1 to `blocks`, the last of which has one.
#[derive(Clone, Copy, Deserialize, Serialize)]
pub struct Workload {
    pub events: u64,
    pub blocks: u64,
    /// Whether ten bursts, in 1% of the blocks, hold 99% of the events.
    pub has_bursts: bool,
    pub latency: Duration,
    /// Whether the node has version 12, and so serves transactions by their hashes.
    pub is_v12: bool,
    /// Whether its events route lists `NewBlockEvent`.
    pub lists_block_events: bool,
}

impl Workload {
    pub fn even(events: u64, milliseconds: u64) -> Self {
        let latency = Duration::from_millis(milliseconds);
        Self {
            events,
            blocks: events / EVENTS_PER_BLOCK,
            has_bursts: false,
            latency,
            is_v12: false,
            lists_block_events: true,
        }
    }

    fn height(self, n: u64) -> u64 {
        let share = (n + 1) as f64 / self.events as f64;
        let (period, within) = ((share * 10.0).floor(), (share * 10.0).fract());
        let share = match within {
            _ if !self.has_bursts => return ((n + 1) * self.blocks).div_ceil(self.events),
            ..0.005 => within * 99.0,
            ..0.995 => 0.495 + (within - 0.005) / 99.0,
            _ => 0.505 + (within - 0.995) * 99.0,
        };
        (((period + share) / 10.0 * self.blocks as f64).ceil() as u64).clamp(1, self.blocks)
    }
}

/// Prints its URL, and then for each line of input how many requests it has had and how many bytes it has sent.
pub fn serve(workload: &str) -> Result<()> {
    let (workload, chain): (Workload, _) = (serde_json::from_str(workload)?, Chain::new());
    chain.compute(samples::SWAP, workload.events, move |n| workload.height(n), samples::swap);
    let texts = ["curve", "pair_x", "pair_y"].map(|name| (name, "0x1::string::String"));
    let numbers = ["reserve_x", "reserve_y", "timestamp", "x_in", "x_out", "y_in", "y_out"]
        .map(|name| (name, "u64"));
    let mut structs = vec![samples::event_abi("SwapEvent", &[&texts[..], &numbers].concat())];
    for kind in 0..RARE_TYPES {
        let height = move |n| 1 + n * workload.blocks / EVENTS_OF_A_RARE_TYPE;
        chain.compute(
            &format!("0xde::liquidity_pool::Rare{kind}"),
            EVENTS_OF_A_RARE_TYPE,
            height,
            samples::swap,
        );
        structs.push(samples::event_abi(&format!("Rare{kind}"), &numbers));
    }
    chain.publish(&json!({ "address": "0xde", "name": "liquidity_pool", "structs": structs }));
    // Empty blocks follow, so that nobody has to wait out their distance from the tip.
    chain.grow_to(workload.blocks + 200);

    let node = Node::start(&chain);
    node.set(|node| {
        node.latency = workload.latency;
        node.version = if workload.is_v12 { Version::V12 } else { Version::V11 };
        node.block_events =
            if workload.lists_block_events { BlockEvents::Listed } else { BlockEvents::Unlisted };
    });
    println!("{}", node.url());
    io::stdin()
        .lines()
        .for_each(|_| println!("{}", json!([node.request_count(), node.sent_bytes()])));
    Ok(())
}

pub struct NodeProcess {
    pub url: String,
    process: Child,
    output: Lines<BufReader<ChildStdout>>,
}

impl NodeProcess {
    pub fn start(workload: Workload) -> Result<Self> {
        let mut command = role("node")?;
        command.arg(serde_json::to_string(&workload)?).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut process = command.spawn()?;
        let mut output = BufReader::new(process.stdout.take().context("it is piped")?).lines();
        Ok(Self { url: output.next().context("the node did not start")??, process, output })
    }

    /// How many requests it has had, and how many bytes it has sent.
    pub fn traffic(&mut self) -> Result<[u64; 2]> {
        writeln!(self.process.stdin.as_mut().context("it is piped")?)?;
        Ok(serde_json::from_str(&self.output.next().context("the node has ended")??)?)
    }
}

impl Drop for NodeProcess {
    fn drop(&mut self) {
        // Waiting closes its input first, which ends it.
        let _ = self.process.wait();
    }
}
