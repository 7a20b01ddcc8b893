//! The HTTP API and the dashboard.

mod access;
mod dashboard;
mod health;
mod pages;
mod streams;

use supra_indexer_testkit::supra::{Chain, Node, samples};

use crate::support::{Api, Db, Process, program};
use crate::values::deposit;

/// Deposits of the `amounts`, three to a block.
fn deposits(chain: &Chain, amounts: impl IntoIterator<Item = u64>) {
    let events: Vec<_> =
        amounts.into_iter().map(|amount| (samples::DEPOSIT, deposit(amount))).collect();
    for block in events.chunks(3) {
        chain.push_events(block);
    }
}

/// Starts the program `name` with the API.
fn serve(name: &str, node: &Node, db: &Db, flags: &str) -> (Process, Api) {
    let process = program(name, &node.url(), db, &format!("--listen 0 {flags}"));
    let api = Api::of(&process);
    (process, api)
}

fn texts(numbers: impl IntoIterator<Item = u64>) -> Vec<String> {
    numbers.into_iter().map(|number| number.to_string()).collect()
}
