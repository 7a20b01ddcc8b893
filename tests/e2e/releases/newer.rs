//! What a later release has written is refused, and left as it is.

use supra_indexer_testkit::supra;

use crate::support::{Db, Package, indexer, program};

on_both_databases!(a_database_of_a_newer_release_is_refused_and_left_alone);

fn a_database_of_a_newer_release_is_refused_and_left_alone(db: &Db) {
    let node = supra::Node::start(&supra::Chain::new());
    indexer("", db, "migrate").finish().succeeded();
    db.execute("INSERT INTO __supra_indexer_versions VALUES (99)");
    let state = || {
        (
            db.tables(),
            db.sorted("name", "block_heights"),
            db.sorted("version", "__diesel_schema_migrations"),
        )
    };
    let before = state();
    for command in [
        "",
        "--no-migrate",
        "status",
        "migrate",
        "migrate --revert",
        "replay",
        "refetch swap",
        "serve --listen 0",
    ] {
        indexer(&node.url(), db, command)
            .finish()
            .exited(1, &["a newer supra-indexer wrote this database"]);
    }
    assert_eq!(state(), before);
}

#[test]
fn newer_tables_of_solana_are_refused_too() {
    let db = Db::sqlite();
    let run = |command: &str| program("solana", "", &db, command).finish();
    run("migrate").succeeded();
    db.execute("INSERT INTO __supra_indexer_solana_versions VALUES (99)");
    for command in ["status", "migrate", "serve --listen 0"] {
        run(command).exited(1, &["a newer supra-indexer wrote this database"]);
    }
}

#[test]
fn a_lock_of_a_newer_release_is_refused_and_left_alone() {
    let package = Package::copy_of("tests/release-1", "newer-lock");
    package.edit("indexer.lock", "version = 1", "version = 3");
    let before = package.files();
    for command in
        ["migrate generate next", "migrate new next", "migrate check", "abi pull", "add 0x1::coin"]
    {
        package.cli(command).exited(1, &["has format version 3"]);
    }
    assert_eq!(package.files(), before);
}
