//! The first release's own binary, on databases that this code has written.

use std::process::Command;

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

    // Pruned tables are new, and the first release would take them for whole ones.
    [&old, &new].iter().for_each(|package| package.write("chain", "supra"));
    for (_, new_database) in DATABASES {
        let db = new_database();
        with_node("supra", 9, |node| {
            new.run(&format!("{} --keep 2blocks", flags(node, &db))).succeeded();
            old.run(&flags(node, &db)).exited(1, &["a newer supra-indexer wrote this database"]);
        });
    }
}
