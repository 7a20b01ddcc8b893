//! Rows on their way to webhooks, sinks, NATS and Parquet files.

mod changes;
mod failures;
mod nats;
mod one_process;
mod own_sinks;
mod parquet;
#[cfg(feature = "readers")]
mod readers;
mod webhooks;

use std::path::Path;
use std::process::Command;

use supra_indexer_testkit::supra::samples::DEPOSIT;
use supra_indexer_testkit::supra::{Chain, Node};

use crate::support::{Db, Process, Receiver, Request, command};
use crate::values::deposit;

const TO_TIP: &str = "--last-block latest";

/// A chain whose blocks each have one deposit of as much as their height, its node, and a receiver.
struct Scene<'a> {
    chain: Chain,
    node: Node,
    db: &'a Db,
    receiver: Receiver,
}

impl<'a> Scene<'a> {
    fn new(db: &'a Db, blocks: u64) -> Self {
        let chain = Chain::new();
        let this = Self { node: Node::start(&chain), chain, db, receiver: Receiver::start() };
        this.grow(blocks);
        this
    }

    fn grow(&self, blocks: u64) {
        for _ in 0..blocks {
            self.chain.push_events(&[(DEPOSIT, deposit(self.chain.tip() + 1))]);
        }
    }

    /// Starts a program of the test binary, in which `HOOK` is the receiver's URL.
    fn run(&self, program: &str, flags: &str) -> Process {
        Process::start(
            command(program, &self.node.url(), self.db, flags).env("HOOK", &self.receiver.url),
        )
    }

    /// Starts the program that has deposits and their tallies, with `--webhook`.
    fn hook(&self, flags: &str) -> Process {
        self.run("tallies", &format!("--webhook {} {flags}", self.receiver.url))
    }

    /// The blocks of the rows that the receiver has taken since this was last called.
    fn taken_blocks(&self) -> Vec<u64> {
        self.receiver.take().iter().map(block_of).collect()
    }
}

fn block_of(request: &Request) -> u64 {
    request.id().split(':').nth(1).unwrap().parse().unwrap()
}

/// The lines that a script of `tests/readers` prints.
#[track_caller]
fn python(script: &str, arguments: &[&str]) -> Vec<String> {
    let tests = Path::new(env!("CARGO_MANIFEST_DIR"));
    let python = tests.join("../target/python/bin/python");
    assert!(python.exists(), "there is no Python environment, which `tests/run` makes");
    let script = tests.join("readers").join(script);
    let output =
        Process::start(Command::new(python).arg(script).args(arguments)).finish().succeeded();
    output.lines().map(str::to_owned).collect()
}
