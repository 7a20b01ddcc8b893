//! The HTTP API and the dashboard.

mod access;
mod activity;
mod aggregates;
pub mod client;
pub mod dashboard;
mod entity_streams;
mod graphql;
mod health;
mod memory;
mod overload;
mod own_routes;
mod own_tables;
mod pages;
mod pasted;
mod random_queries;
mod streams;
mod strings;
mod tables;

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

/// The program `queries`, which follows a chain.
struct Served {
    chain: Chain,
    node: Node,
    process: Process,
    api: Api,
}

impl Served {
    /// Returns once it has all of `chain`.
    fn start(chain: &Chain, db: &Db, flags: &str) -> Self {
        let node = Node::start(chain);
        let (process, api) = serve("queries", &node, db, flags);
        let this = Self { chain: chain.clone(), node, process, api };
        this.catch_up(db);
        this
    }

    fn catch_up(&self, db: &Db) {
        for name in ["holdings", "bar", "deposit", "order"] {
            db.wait_for(name, self.chain.tip());
        }
    }
}

/// `text` as a value in a query string.
fn encoded(text: &str) -> String {
    text.bytes().map(|byte| format!("%{byte:02x}")).collect()
}

/// A sum of Postgres's statistics for `table`.
fn table_counter(db: &Db, table: &str, sum: &str) -> u64 {
    db.statistic(sum, &format!("pg_stat_user_tables WHERE relname = '{table}'"))
}

fn texts(numbers: impl IntoIterator<Item = u64>) -> Vec<String> {
    numbers.into_iter().map(|number| number.to_string()).collect()
}
