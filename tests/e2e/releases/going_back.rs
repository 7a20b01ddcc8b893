//! The first release's own binary, on databases that this code has written.

use std::process::Command;

use supra_indexer_testkit::supra::{Node, samples};

use super::DATABASES;
use super::first::{TABLES, with_node};
use crate::support::{Db, Package, Process, checkout};

const FIRST_RELEASE: &str = "9c4911bf4f2310f93ef4a114ef84dcbb2f1b0b1a";

/// The program of `tests/release-1`, built with the library of that release.
fn build_old_program() -> Package {
    let package = Package::copy_of("tests/release-1", "old-release");
    let library = package.root.with_file_name("library");
    let script = format!("mkdir {library:?} && git archive {FIRST_RELEASE} | tar -xC {library:?}");
    Process::start(Command::new("sh").args(["-c", &script]).current_dir(checkout()))
        .finish()
        .succeeded();
    package.edit("Cargo.toml", &checkout().display().to_string(), &library.display().to_string());
    package.plain_cargo("build").succeeded();
    package
}

#[test]
fn the_first_release_runs_on_a_database_that_uses_nothing_new() {
    let (old, new) = (build_old_program(), Package::copy_of("tests/release-1", "new-release"));
    new.build().succeeded();
    let flags = |node: &str, db: &Db| {
        format!("{node} --database-url {} --first-block 1 --last-block latest", db.url)
    };

    for (chain, tables) in TABLES {
        [&old, &new].iter().for_each(|package| package.write("chain", chain));
        for (_, new_database) in DATABASES {
            let (shared, fresh) = (new_database(), new_database());
            for (package, blocks) in [(&new, 3), (&old, 5), (&new, 7), (&old, 9)] {
                with_node(chain, blocks, |node| {
                    let log = package.run(&flags(node, &shared)).succeeded();
                    assert!(blocks == 3 || !log.contains("building"), "{log}");
                });
            }
            with_node(chain, 9, |node| drop(old.run(&flags(node, &fresh)).succeeded()));
            for table in tables {
                assert_eq!(shared.rows(table, "tx_hash"), fresh.rows(table, "tx_hash"));
                assert!(fresh.rows(table, "tx_hash").len() >= 8);
            }
            assert_eq!(shared.value("count(*)", "handled"), fresh.value("count(*)", "handled"));
        }
    }

    // A long backfill defers its indexes, which the first release allows. It refuses pruned tables.
    [&old, &new].iter().for_each(|package| package.write("chain", "supra"));
    for (_, new_database) in DATABASES {
        let (chain, db) = (samples::exchange(0, 1), new_database());
        chain.compute(samples::DEPOSIT, 30, |n| 1 + n * 1_000, samples::deposit);
        let node = Node::start(&chain);
        let node = format!("--rpc-url {} --tip-lag 0s --events deposit", node.url());
        chain.grow_to(20_000);
        new.run(&flags(&node, &db)).exited(0, &["indexes will be built"]);
        chain.grow_to(30_000);
        old.run(&flags(&node, &db)).succeeded();
        assert_eq!(db.value("count(*)", "deposit"), "30");
        new.run(&format!("{} --keep 10blocks", flags(&node, &db))).succeeded();
        old.run(&flags(&node, &db)).exited(1, &["a newer supra-indexer wrote this database"]);
    }
}
