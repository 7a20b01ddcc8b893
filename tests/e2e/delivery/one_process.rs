//! One process at a time delivers, and the next goes on where that one was.

use std::time::Duration;

use super::{Scene, block_of};
use crate::support::{Answer, Db, wait_until};

on_both_databases!(a_rebuild_beside_an_indexer_delivers_each_row_once_more);

fn slowly(scene: &Scene<'_>) {
    scene.receiver.answer(|_| Answer {
        status: 200,
        delay: Duration::from_millis(10),
        ..Answer::default()
    });
}

fn a_rebuild_beside_an_indexer_delivers_each_row_once_more(db: &Db) {
    let scene = Scene::new(db, 100);
    let _running = scene.hook("--webhook-from earliest");
    db.wait_for("webhook:deposit", 100);
    assert_eq!(scene.taken_blocks(), Vec::from_iter(1..=100));

    slowly(&scene);
    scene.hook("--webhook-from earliest rebuild webhook").finish().exited(0, &["left to it"]);
    scene.receiver.wait_for_requests(100);
    db.wait_for("webhook:deposit", 100);
    assert_eq!(scene.taken_blocks(), Vec::from_iter(1..=100));
}

/// The runs of `blocks` in which each is `step` past the one before.
fn runs(blocks: &[u64], step: u64) -> Vec<(u64, u64)> {
    let runs = blocks.chunk_by(|before, block| before + step == *block);
    runs.map(|run| (run[0], run[run.len() - 1])).collect()
}

#[test]
fn a_replica_that_takes_a_sink_over_waits_for_its_last_holder() {
    let db = Db::postgres();
    let scene = Scene::new(&db, 2_000);
    slowly(&scene);
    let holder = || db.value("holder", "block_heights WHERE name = 'alerts:deposit'");
    let _first = scene.run("alerts", "");
    scene.receiver.wait_for_requests(30);
    let first_holder = holder();
    let _second = scene.run("alerts", "");
    wait_until("the second has the sink", || holder() != first_holder);
    scene.receiver.wait_for_requests(scene.receiver.requests().len() + 120);

    // Had both sent at once, their rows would alternate.
    let runs = runs(&Vec::from_iter(scene.receiver.requests().iter().map(block_of)), 2);
    assert!(matches!(runs[..], [(10, _)] | [(10, _), _]), "{runs:?}");
}

#[test]
fn after_a_kill_it_goes_on_within_its_batch() {
    let db = Db::sqlite();
    let scene = Scene::new(&db, 150);
    scene.run("tallies", super::TO_TIP).finish().succeeded();
    slowly(&scene);
    let killed = scene.hook("--webhook-from earliest");
    scene.receiver.wait_for_requests(80);
    drop(killed);
    let checkpoint = db.checkpoint("webhook:deposit").unwrap();
    assert!((1..150).contains(&checkpoint), "{checkpoint}");

    scene.hook("--webhook-from earliest --last-block latest").finish().succeeded();
    let runs = runs(&scene.taken_blocks(), 1);
    let is_whole = match runs[..] {
        [only] => only == (1, 150),
        [(1, _), second] => second == (checkpoint.unsigned_abs() + 1, 150),
        _ => false,
    };
    assert!(is_whole, "{runs:?}");
}
