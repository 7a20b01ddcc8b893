//! The HTTP API and the dashboard.

mod access;
mod dashboard;
mod health;
mod memory;
mod overload;
mod pages;
mod streams;
mod strings;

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
pub fn serve(name: &str, node: &Node, db: &Db, flags: &str) -> (Process, Api) {
    let process = program(name, &node.url(), db, &format!("--listen 0 {flags}"));
    let api = Api::of(&process);
    (process, api)
}

/// A sum of Postgres's statistics for `table`.
fn table_counter(db: &Db, table: &str, sum: &str) -> u64 {
    db.statistic(sum, &format!("pg_stat_user_tables WHERE relname = '{table}'"))
}

fn texts(numbers: impl IntoIterator<Item = u64>) -> Vec<String> {
    numbers.into_iter().map(|number| number.to_string()).collect()
}
