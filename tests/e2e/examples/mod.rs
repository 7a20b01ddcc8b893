//! The examples and the manual, used outside the checkout as a user would.

mod manual;
mod markdown;
mod output;
mod reader;

use supra_indexer_testkit::supra::{Chain, Node, samples};

use crate::support::{Db, Package};
use crate::values::deposit;

fn indexes(package: &Package, table: &str, repair: &str, expected: &[&str]) {
    let chain = Chain::new();
    chain.push_events(&[1, 600_000_000, 2].map(|amount| (samples::DEPOSIT, deposit(amount))));
    let node = Node::start(&chain);
    for db in [Db::postgres(), Db::sqlite()] {
        let flags =
            format!("--rpc-url {} --database-url {} --last-block latest", node.url(), db.url);
        package.run(&flags).succeeded();
        db.execute("UPDATE block_heights SET block_height = 0");
        package.run(&flags).succeeded();
        db.execute(&format!(
            "DELETE FROM {table};
             INSERT INTO ingestion_errors VALUES ('{table}', 1, 7, '', 'made up', '{{}}', NULL, false)"
        ));
        package.run(&format!("{flags} {repair}")).succeeded();
        assert_eq!(db.rows(table, "event_index, amount"), expected);
    }
}

#[test]
fn the_quickstart_needs_only_its_migrations() {
    let main = include_str!("../../../examples/quickstart/src/main.rs");
    let package = Package::with_main("copied-quickstart", main);
    package.plain_cargo("build --offline").exited(101, &["supra-indexer migrate generate init"]);
    package.cli("migrate generate init").succeeded();
    package.plain_cargo("build --offline").succeeded();
    indexes(&package, "coin_deposit", "refetch coin_deposit", &["0 1", "1 600000000", "2 2"]);

    package
        .run("--database-url postgres://127.0.0.1/none?sslmode=require")
        .exited(1, &["`postgres-tls`"]);
    package
        .run("--database-url postgres://db.invalid/none")
        .exited(1, &["cannot encrypt the connection", "`postgres-tls`"]);
}

#[test]
fn the_custom_store_keeps_large_deposits_once() {
    let package = Package::copy_of("examples/custom-store", "copied-store");
    package.build().succeeded();
    indexes(&package, "large_deposits", "replay", &["1 600000000"]);
}

/// A passing case would make `trybuild` build every dependency again, so it is a package of its own.
#[test]
fn generated_code_is_hygienic() {
    let package = Package::with_main("hygiene", include_str!("../../ui/pass/hygiene.rs"));
    package.write("indexer.lock", include_str!("../../ui/pass/indexer.lock"));
    package.build().succeeded();
}
