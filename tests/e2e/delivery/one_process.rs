//! One process at a time delivers, and the next goes on where that one was.

use std::time::Duration;

use supra_indexer_testkit::supra::samples::DEPOSIT;

use super::{Scene, block_of};
use crate::support::{Answer, Db, Request, wait_until};
use crate::values::deposit;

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
    scene.hook("--webhook-from earliest rebuild webhook").finish().exited(0, &["left to that one"]);
    scene.run("tallies", "drop webhook").finish().exited(1, &["still runs `webhook:deposit`"]);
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
fn after_a_kill_it_goes_on_within_its_block() {
    let db = Db::sqlite();
    let scene = Scene::new(&db, 0);
    scene.chain.push_events(&Vec::from_iter((0..40).map(|amount| (DEPOSIT, deposit(amount)))));
    let amount_of = |request: &Request| {
        request.json()["data"]["amount"].as_str().unwrap().parse::<u64>().unwrap()
    };
    scene.receiver.answer(move |request| {
        let delay = Duration::from_millis(if amount_of(request) == 25 { 3_600_000 } else { 25 });
        Answer { status: 200, delay, ..Answer::default() }
    });
    let killed = scene.hook("--webhook-from earliest");
    scene.receiver.wait_for_requests(26);
    drop(killed);

    scene.receiver.answer(|_| 200);
    scene.hook("--last-block latest").finish().succeeded();
    let amounts = Vec::from_iter(scene.receiver.take().iter().map(amount_of));
    assert_eq!(runs(&amounts, 1), [(0, 25), (25, 39)]);
}

#[test]
fn a_replica_with_a_new_url_goes_on_after_the_old_one_has_got_a_410() {
    let db = Db::postgres();
    let scene = Scene::new(&db, 0);
    scene.receiver.answer(|request| if request.path.ends_with("/new") { 200 } else { 410 });
    let old = scene.hook("");
    db.wait_for("webhook:deposit", 0);
    let _new = scene.run("tallies", &format!("--webhook {}/new", scene.receiver.url));
    wait_until("both are running", || db.value("count(*)", "__supra_indexer_replicas") == "2");
    scene.grow(1);
    old.wait_for_line("410 Gone");
    drop(old);
    db.wait_for("webhook:deposit", 1);
    assert_eq!(scene.taken_blocks(), [1]);
}
