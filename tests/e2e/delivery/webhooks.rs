//! What a webhook sends, and from which block on.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};
use supra_indexer_testkit::supra::samples::DEPOSIT;
use tempfile::NamedTempFile;

use super::{Scene, TO_TIP, python};
use crate::support::{Api, Db, Receiver};
use crate::values::deposit;

on_both_databases!(it_begins_at_the_tip_and_never_goes_back_before_it);

fn secret(byte: u8) -> String {
    format!("whsec_{}", BASE64_STANDARD.encode([byte; 32]))
}

#[test]
fn the_standards_own_verifier_accepts_each_request_under_either_secret() {
    let db = Db::sqlite();
    let scene = Scene::new(&db, 2);
    let mut awkward = deposit(u64::MAX);
    awkward["coin_type"] = "é \"quoted\"\n\u{1f600}".into();
    scene.chain.push_events(&[(DEPOSIT, awkward)]);
    let [old, new, wrong] = [1, 2, 3].map(secret);
    let flags = format!(
        "--events timed_deposit --webhook {} --webhook-secret {old},{new} --webhook-from earliest --listen 0",
        scene.receiver.url
    );
    let timed = scene.run("details", &flags);
    db.wait_for("webhook:timed_deposit", 3);
    let rows = Api::of(&timed).get("/tables/timed_deposit?order=asc")["data"].take();
    drop(timed);
    scene
        .hook(&format!("--webhook-secret {old} --webhook-secret {new} --webhook-from 3 {TO_TIP}"))
        .finish()
        .succeeded();

    let requests = scene.receiver.take();
    let body_of = |row: &Value| json!({ "type": "timed_deposit", "timestamp": row["block_time"], "data": row });
    let bodies = Vec::from_iter(requests.iter().map(|request| request.json()));
    assert_eq!(bodies[..3], Vec::from_iter(rows.as_array().unwrap().iter().map(body_of)));
    assert_eq!(bodies[3]["data"]["coin_type"], "é \"quoted\"\n\u{1f600}");
    assert_eq!(requests[0].headers["content-type"], "application/json");

    let file = NamedTempFile::new().unwrap();
    let saved =
        requests.iter().map(|request| json!({ "body": request.body, "headers": request.headers }));
    serde_json::to_writer(&file, &Value::from_iter(saved)).unwrap();
    assert_eq!(
        python("verify.py", &[file.path().to_str().unwrap(), &old, &new, &wrong]),
        ["4", "4", "0"]
    );
}

fn it_begins_at_the_tip_and_never_goes_back_before_it(db: &Db) {
    let scene = Scene::new(db, 40);
    let run = |flags: &str| {
        scene.hook(&format!("--webhook-filter deposit,tally {flags}")).finish().succeeded()
    };
    let taken = || {
        let mut blocks = scene.taken_blocks();
        blocks.sort_unstable();
        blocks
    };
    // The first start ends within the backfill, and the chain grows before the second.
    run("--first-block 10 --last-block 20");
    scene.grow(2);
    run(TO_TIP);
    assert_eq!(taken(), [41, 41, 42, 42]);

    run("rebuild tallies");
    run("refetch deposit --from 1");
    run(TO_TIP);
    // A migration empties a table like this.
    db.execute(
        "DELETE FROM deposit;
         UPDATE block_heights SET block_height = first_block - 1, generation = generation + 1 WHERE name = 'deposit'",
    );
    scene.grow(1);
    run(TO_TIP);
    assert_eq!(taken(), [43, 43]);

    assert!(
        run(&format!("--webhook-from earliest {TO_TIP}")).contains("run `rebuild webhook:deposit`")
    );
    run("rebuild webhook:deposit");
    assert_eq!(taken(), [41, 42, 43]);
    run("--webhook-from earliest rebuild webhook:deposit");
    assert_eq!(taken(), Vec::from_iter(1..=43));
    run("rebuild webhook:deposit");
    assert_eq!(taken(), Vec::from_iter(1..=43));
    scene
        .hook("--webhook-from tip rebuild webhook")
        .finish()
        .exited(2, &["has never begun at the tip"]);
}

#[test]
fn a_repair_sends_the_changed_block_alone() {
    let db = Db::sqlite();
    let scene = Scene::new(&db, 3);
    scene.chain.push_events(&[(DEPOSIT, deposit("9?"))]);
    scene.grow(3);
    let run =
        |flags: &str| scene.hook(&format!("--webhook-from earliest {flags}")).finish().succeeded();
    run(TO_TIP);
    assert_eq!(scene.taken_blocks(), [1, 2, 3, 5, 6, 7]);
    db.execute("UPDATE ingestion_errors SET raw_event = replace(raw_event, '9?', '4')");
    run("replay");
    scene.grow(1);
    run(TO_TIP);
    assert_eq!(scene.taken_blocks(), [4, 8]);
}

#[test]
fn a_row_is_sent_if_it_passes_any_filter() {
    let db = Db::sqlite();
    let scene = Scene::new(&db, 12);
    let filters = "--webhook-filter deposit?amount.gte=9&amount.lt=11 \
                   --webhook-filter /tables/Deposit/?amount.in=2,10 --webhook-filter deposit?account=0x1";
    scene.hook(&format!("{filters} --webhook-from 0 {TO_TIP}")).finish().succeeded();
    assert_eq!(scene.taken_blocks(), [2, 9, 10]);
}

#[test]
fn a_wrong_setting_is_refused_before_the_database_is_made() {
    let folder = tempfile::tempdir().unwrap();
    let db = Db::at(format!("sqlite://{}/new.db", folder.path().display()));
    let scene = Scene::new(&db, 1);
    for (flags, code, cause) in [
        (
            "--webhook-filter deposit --webhook-filter deposti",
            2,
            "`deposti`; did you mean `deposit`?",
        ),
        ("--webhook-filter deposit?amuont.gte=1", 2, "did you mean `amount`?"),
        ("--webhook-filter deposit?amount.gte=much", 2, "a whole number"),
        ("--webhook-filter deposit?amount.above=1", 2, "is not an operator"),
        ("--webhook-secret hunter2", 1, "a secret"),
        ("--webhook-secret=", 2, "`--webhook-secret` is empty"),
        ("--webhook-secret whsec_old, whsec_hunter2", 2, "whsec_***"),
        ("https://127.0.0.1/hunter2", 2, "https://***"),
        ("--webhook-timeout 0s", 2, "cannot be zero"),
        ("--webhook-from yesterday", 2, "`tip`, `earliest` or a height"),
        ("--parquet-url files --parquet-table tally", 2, "name only collected tables"),
    ] {
        assert!(!scene.hook(flags).finish().exited(code, &[cause]).contains("hunter2"));
    }
    for (url, cause) in [
        ("example/hunter2", "`https://`"),
        ("http://127.0.0.1:1,http://127.0.0.1:1/hunter2", "several URLs"),
    ] {
        assert!(
            !scene
                .run("tallies", &format!("--webhook {url}"))
                .finish()
                .exited(1, &[cause])
                .contains("hunter2")
        );
    }
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
}

#[test]
fn typed_closures_pick_rows_and_shape_bodies() {
    let db = Db::sqlite();
    let scene = Scene::new(&db, 14);
    scene.run("two-webhooks", TO_TIP).finish().succeeded();
    let bodies = Vec::from_iter(scene.receiver.take().iter().map(|request| request.json()));
    let values_of =
        |key: &str| Vec::from_iter(bodies.iter().filter_map(|body| body.get(key)).cloned());
    assert_eq!(values_of("content"), [10, 12, 14]);
    // The deposit of 11 removes a tally.
    let tallies = (1..=14).filter(|amount| *amount != 11).map(|amount| json!([amount, amount]));
    assert_eq!(values_of("tally"), Vec::from_iter(tallies));
}

#[test]
fn a_url_shows_nowhere() {
    let db = Db::sqlite();
    let scene = Scene::new(&db, 1);
    scene.receiver.answer(|_| 404);
    let flags =
        format!("--webhook {}/a?b=c&d --webhook-from earliest --listen 0", scene.receiver.url);
    let running = scene.run("careless", &flags);
    let api = Api::of(&running);
    for reason in
        ["Cannot POST ***?***", "`failing:deposit` is failing", "`panicking:deposit` is failing"]
    {
        api.wait_for("/status", reason);
    }
    running.wait_for_line("panicked: Custom");
    let status = scene.run("careless", "status").finish().exited(0, &["for url (http://***)"]);
    let of_routes = ["/status", "/ready", "/metrics"].map(|path| api.send("GET", path).text());
    for text in [status, running.output(), of_routes.concat(), db.value("problem", "block_heights")]
    {
        assert!(!text.contains(Receiver::KEY), "{text}");
    }
}
