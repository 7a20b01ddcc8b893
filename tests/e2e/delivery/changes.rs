//! The changes of an entity, from which a receiver can keep a copy of it.

use std::collections::BTreeMap;

use super::{Scene, TO_TIP};
use crate::support::{Db, Request};

on_both_databases!(
    a_copy_follows_changes_and_removals_through_an_outage,
    a_row_that_a_rebuild_takes_away_is_removed_from_the_copy
);

/// The tallies that `requests` leave, each as its remainder and its digest.
fn copy_from(requests: &[Request]) -> Vec<String> {
    let mut copy = BTreeMap::new();
    for body in requests.iter().filter(|request| request.is_taken()).map(Request::json) {
        let text = |column: &str| body["data"][column].as_str().unwrap().to_owned();
        match body["type"].as_str().unwrap() {
            "tally" => copy.insert(text("remainder"), text("digest")),
            "tally.removed" => copy.remove(&text("remainder")),
            other => panic!("{other}"),
        };
    }
    copy.iter().map(|(remainder, digest)| format!("{remainder} {digest}")).collect()
}

fn a_copy_follows_changes_and_removals_through_an_outage(db: &Db) {
    let scene = Scene::new(db, 20);
    let flags = "--webhook-filter tally --webhook-from earliest";
    let running = scene.hook(flags);
    db.wait_for("webhook:tally", 20);
    scene.receiver.answer(|_| 503);
    scene.grow(1);
    running.wait_for_line("503");
    scene.grow(3);
    db.wait_for("tallies", 24);
    drop(running);

    // The removal of block 22 is now too old for any stream, and the next one would delete its record.
    db.execute("UPDATE __supra_indexer_removals SET unix_micros = 0");
    scene.grow(9);
    scene.run("tallies", TO_TIP).finish().succeeded();
    scene.receiver.answer(|_| 200);
    scene.hook(&format!("{flags} {TO_TIP}")).finish().succeeded();
    let stored = db.sorted("remainder, digest", "tally");
    assert_eq!((copy_from(&scene.receiver.take()), stored.len()), (stored, 15));
}

#[test]
fn a_sink_from_the_earliest_row_gets_all_rows_of_a_new_version() {
    let db = Db::postgres();
    let scene = Scene::new(&db, 10);
    let flags = format!(
        "--webhook {} --webhook-filter total?bucket.lt=2 --webhook-from earliest {TO_TIP}",
        scene.receiver.url
    );
    scene.run("ledger-1", TO_TIP).finish().succeeded();
    for (program, last_amounts) in [("ledger-1", ["7", "15"]), ("ledger-2", ["14", "30"])] {
        scene.run(program, &flags).finish().succeeded();
        let amounts = Vec::from_iter(
            scene.receiver.take().iter().map(|it| it.json()["data"]["amount"].take()),
        );
        assert_eq!(amounts, last_amounts);
    }
}

fn a_row_that_a_rebuild_takes_away_is_removed_from_the_copy(db: &Db) {
    let scene = Scene::new(db, 0);
    let run =
        |flags: &str| scene.hook(&format!("--webhook-filter tally {flags}")).finish().succeeded();
    run(TO_TIP);
    scene.grow(3);
    run(TO_TIP);
    db.execute("DELETE FROM deposit WHERE block_height = 2");
    run("--allow-loss rebuild tallies");
    scene.grow(1);
    run(TO_TIP);
    let requests = scene.receiver.take();
    assert_eq!(
        (copy_from(&requests), requests.len()),
        (["1 1", "3 3", "4 4"].map(String::from).into(), 5)
    );
}

#[test]
fn a_replay_undoes_no_later_change() {
    let db = Db::sqlite();
    let scene = Scene::new(&db, 15);
    let run = |flags: &str| {
        let all = format!(
            "--webhook-filter tally --webhook-from earliest --webhook-on-refusal set-aside {flags}"
        );
        scene.hook(&all).finish().succeeded()
    };
    scene.receiver.answer(|_| 422);
    run(TO_TIP);
    scene.receiver.answer(|_| 200);
    scene.grow(14);
    run(TO_TIP);
    run("replay");
    assert_eq!(copy_from(&scene.receiver.take()), db.sorted("remainder, digest", "tally"));
    assert_eq!(db.value("count(*)", "__supra_indexer_set_aside"), "0");
}
