//! The examples, copied out of the checkout as a user would.

use supra_indexer_testkit::supra::{Chain, Node, samples};

use crate::support::{Db, Package};
use crate::values::deposit;

fn indexes(package: &Package, table: &str, repair: &str, expected: &[&str]) {
    let chain = Chain::new();
    chain.push_block(&[1, 600_000_000, 2].map(|amount| (samples::DEPOSIT, deposit(amount))));
    let node = Node::start(&chain);
    package.build().succeeded();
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
    let main = include_str!("../../examples/quickstart/src/main.rs");
    let package = Package::with_main("copied-quickstart", main);
    package.build().exited(101, &["supra-indexer migrate generate init"]);
    package.cli("migrate generate init").succeeded();
    indexes(&package, "coin_deposit", "refetch coin_deposit", &["0 1", "1 600000000", "2 2"]);

    let program = &main[main.find("use supra_indexer").unwrap()..];
    assert!(include_str!("../../README.md").contains(program));
}

#[test]
fn the_custom_store_keeps_large_deposits_once() {
    let package = Package::copy_of("examples/custom-store", "copied-store");
    indexes(&package, "large_deposits", "replay", &["1 600000000"]);
}
