//! A simulated Supra node as a program, to try an indexer on.

use std::process::ExitCode;
use std::thread;
use std::time::Duration;

use clap::Parser;
use supra_indexer_testkit::supra::{Node, samples};

const BLOCK_TIME: Duration = Duration::from_millis(220);

/// Serves a made-up, growing Supra chain on loopback: coin deposits at 0x1, and an exchange at 0xde.
#[derive(Parser)]
#[command(name = "simulated-supra-node", version)]
struct Args {
    /// The port to listen on; 0 takes any that is free
    #[arg(long, default_value_t = 27_001)]
    port: u16,
    /// How many blocks there are at the start
    #[arg(long, default_value_t = 10_000)]
    blocks: u32,
    /// How many milliseconds each reply takes
    #[arg(long, value_name = "MS", default_value_t = 0)]
    latency: u16,
}

fn main() -> ExitCode {
    let Args { port, blocks, latency } = Args::parse();
    let chain = samples::live(blocks, BLOCK_TIME);

    let node = match Node::start_on(&chain, port) {
        Ok(node) => node,
        Err(error) => {
            eprintln!(
                "error: cannot listen on port {port}: {error}\nhelp: pass another with `--port`"
            );
            return ExitCode::FAILURE;
        }
    };
    node.set_latency(Duration::from_millis(latency.into()));
    println!("A SIMULATED Supra node is at {}", node.url());
    loop {
        thread::park();
    }
}
