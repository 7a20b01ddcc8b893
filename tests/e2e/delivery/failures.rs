//! What follows each answer of a webhook's receiver.

use std::collections::VecDeque;
use std::time::Duration;

use super::{Scene, TO_TIP, block_of};
use crate::support::{Answer, Api, Db, Receiver, wait_until};

on_both_databases!(a_refused_row_stops_its_table_or_is_set_aside_until_it_is_replayed);

const FROM_START: &str = "--webhook-from earliest";

#[test]
fn a_row_is_tried_under_one_id_until_it_gets_a_2xx_and_no_other_is_repeated() {
    let db = Db::sqlite();
    let scene = Scene::new(&db, 3);
    let with_header = |status, name, value: &str| Answer {
        status,
        header: Some((name, value.into())),
        ..Answer::default()
    };
    let mut answers = VecDeque::from([
        200.into(),
        with_header(429, "retry-after", "2"),
        503.into(),
        with_header(307, "location", "/elsewhere"),
        401.into(),
        Answer { status: 200, delay: Duration::from_secs(3_600), ..Answer::default() },
    ]);
    scene.receiver.answer(move |_| answers.pop_front().unwrap_or(202.into()));
    let flags =
        format!("{FROM_START} --webhook-timeout 2s --webhook-on-refusal set-aside {TO_TIP}");
    scene.hook(&flags).finish().succeeded();

    let requests = scene.receiver.requests();
    assert_eq!(Vec::from_iter(requests.iter().map(block_of)), [1, 2, 2, 2, 2, 2, 2, 3]);
    assert!(requests[1..7].iter().all(|request| request.id() == requests[1].id()));
    assert!(requests.iter().all(|request| request.path.ends_with(Receiver::KEY)));
    assert!(requests[2].came_at - requests[1].came_at >= Duration::from_secs(2));
}

#[test]
fn a_run_with_a_last_block_does_not_wait_an_hour_for_its_receiver() {
    let db = Db::sqlite();
    let scene = Scene::new(&db, 1);
    scene.receiver.answer(|_| Answer {
        status: 503,
        header: Some(("retry-after", "3600".into())),
        ..Answer::default()
    });
    scene
        .hook(&format!("{FROM_START} {TO_TIP}"))
        .finish()
        .exited(1, &["503 Service Unavailable", "a wait of 3600 s"]);
    assert_eq!(scene.receiver.requests().len(), 1);
}

#[test]
fn a_410_disables_every_table_until_a_replay_names_it_or_its_url_changes() {
    let db = Db::sqlite();
    let scene = Scene::new(&db, 0);
    let flags = "--webhook-filter deposit --webhook-filter tally?remainder=3";
    let running = scene.hook(&format!("{flags} --listen 0"));
    db.wait_for("webhook:tally", 0);
    scene.receiver.answer(|_| 410);
    scene.grow(1);
    running.wait_for_line("410 Gone");
    assert_eq!(db.status_of("webhook:tally")["state"], "stopped");
    scene.grow(2);
    db.wait_for("tallies", 3);
    Api::of(&running).expect(200, "/ready");
    drop(running);
    scene.hook(&format!("{flags} {TO_TIP}")).finish().exited(1, &["`replay webhook`"]);
    scene.hook(&format!("{flags} replay")).finish().exited(0, &["nothing to replay"]);
    assert_eq!(scene.receiver.requests().len(), 1);

    scene.receiver.answer(|_| 200);
    let running = scene.hook(flags);
    running.wait_for_line("410 Gone");
    scene.run("tallies", "replay webhook").finish().exited(0, &["webhook:deposit: enabled again"]);
    ["webhook:deposit", "webhook:tally"].iter().for_each(|name| db.wait_for(name, 3));
    assert_eq!(scene.taken_blocks().len(), 4);

    scene.receiver.answer(|request| if request.path.ends_with("/new") { 200 } else { 410 });
    scene.grow(1);
    wait_until("it is disabled again", || db.status_of("webhook:tally")["state"] == "stopped");
    drop(running);
    scene
        .run("tallies", &format!("--webhook {}/new {flags} {TO_TIP}", scene.receiver.url))
        .finish()
        .succeeded();
    assert_eq!(scene.taken_blocks(), [4]);
}

fn a_refused_row_stops_its_table_or_is_set_aside_until_it_is_replayed(db: &Db) {
    let scene = Scene::new(db, 6);
    let refuse = |blocks: &'static [u64]| {
        scene
            .receiver
            .answer(move |request| if blocks.contains(&block_of(request)) { 422 } else { 200 });
    };
    refuse(&[2, 4, 5]);
    let stopping = scene.hook(FROM_START);
    scene.receiver.wait_for_requests(4);
    let stop =
        ["`webhook:deposit` is failing at event 0 of block 2", "422", "set refused rows aside"];
    scene.hook("status").finish().exited(0, &stop);
    drop(stopping);
    assert_eq!(scene.taken_blocks(), [1]);

    // The rows are pruned, so only their records have them.
    let flags = format!("{FROM_START} --webhook-on-refusal set-aside --keep deposit=1blocks");
    scene.hook(&format!("{flags} {TO_TIP}")).finish().exited(0, &["block 2 is set aside"]);
    assert_eq!((scene.taken_blocks(), db.value("count(*)", "deposit")), (vec![3, 6], "1".into()));
    scene
        .hook("status")
        .finish()
        .exited(0, &["sends again: 3. The first is of block 2: its receiver has answered 422"]);

    refuse(&[4, 5]);
    scene
        .hook(&format!("{flags} replay"))
        .finish()
        .exited(1, &["1 of 3 rows", "still has 2 set aside"]);
    assert_eq!(scene.receiver.take()[0].json()["data"]["amount"], "2");

    refuse(&[5]);
    let running = scene.hook(&format!("{flags} --listen 0"));
    let api = Api::of(&running);
    api.wait_for("/metrics", "indexer_set_aside_rows{name=\"webhook:deposit\"} 2");
    scene.run("tallies", "replay deposit").finish().exited(0, &["sends 2 rows again"]);
    api.wait_for("/metrics", "indexer_set_aside_rows{name=\"webhook:deposit\"} 1");
    assert_eq!(scene.taken_blocks(), [4]);
    assert_eq!(db.status_of("webhook:deposit")["set_aside"]["block_height"], 5);

    running.signal("TERM");
    running.finish().succeeded();
    scene.hook("drop webhook").finish().exited(2, &["this program still has"]);
    scene.run("tallies", "rebuild webhook:deposit").finish().exited(2, &["needs those flags"]);
    scene.run("tallies", "drop Webhook").finish().exited(0, &["webhook:deposit: dropped"]);
    assert_eq!(db.value("count(*)", "__supra_indexer_set_aside"), "0");
}

#[test]
fn a_row_stays_set_aside_until_it_is_taken_however_often_it_is_replayed() {
    let db = Db::sqlite();
    let scene = Scene::new(&db, 3);
    scene.receiver.answer(|_| 422);
    let flags = format!("{FROM_START} --webhook-on-refusal set-aside");
    let running = scene.hook(&flags);
    db.wait_for("webhook:deposit", 3);

    // As if a second replay came at the very moment of each refusal.
    db.execute(
        "CREATE TRIGGER second_replay AFTER UPDATE ON __supra_indexer_set_aside WHEN NOT NEW.is_due
         BEGIN UPDATE __supra_indexer_set_aside SET is_due = true WHERE id = NEW.id; END",
    );
    scene.run("tallies", "replay").finish().succeeded();
    scene.receiver.wait_for_requests(9);
    drop(running);
    db.execute("DROP TRIGGER second_replay");
    assert_eq!(db.value("count(*)", "__supra_indexer_set_aside"), "3");

    scene.receiver.answer(|_| 200);
    scene.hook(&format!("{flags} rebuild webhook")).finish().succeeded();
    assert_eq!(scene.taken_blocks(), [1, 2, 3]);
    assert_eq!(db.value("count(*)", "__supra_indexer_set_aside"), "0");
}
