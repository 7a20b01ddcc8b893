//! Probes, status and metrics.

use std::thread;

use serde_json::json;
use supra_indexer_testkit::supra::{Chain, Fault, Node, samples};

use super::{deposits, serve};
use crate::support::{Db, index, wait_until};
use crate::values::deposit;

on_both_databases!(
    readiness_follows_lag_age_and_problems,
    a_server_alone_is_ready_once_the_chosen_events_move,
    status_and_metrics_say_what_happened
);

fn readiness_follows_lag_age_and_problems(db: &Db) {
    let chain = Chain::new();
    deposits(&chain, 0..90);
    let node = Node::start(&chain);
    let fail_pages = |fault| {
        node.set(|node| {
            node.fail_requests(move |request| {
                request.path.ends_with("SwapEvent").then_some(fault)?
            })
        })
    };
    node.set(|node| node.streams = false);
    fail_pages(Some(Fault::Status(500)));
    let (_indexer, api) = serve("journal", &node, db, "--ready-max-lag 5 --ready-max-age 2s");
    api.wait_for("/ready", "`swap` is 31 blocks behind");
    api.wait_for("/status", r#""activity":"retrying""#);
    assert!(
        api.get("/status")["collectors"][1]["live"]["reason"]
            .as_str()
            .unwrap()
            .contains("HTTP 500")
    );
    assert_eq!(api.get("/health"), json!({"alive": true}));

    fail_pages(None);
    let becomes = |part: &str| {
        wait_until(part, || {
            chain.grow_to(chain.tip() + 1);
            api.open("/ready").text().contains(part)
        });
    };
    becomes(r#""ready":true"#);
    api.wait_for("/ready", "has not moved for");
    assert_eq!(api.expect(503, "/ready")["ready"], false);
    becomes(r#""ready":true"#);

    db.execute("INSERT INTO traps VALUES ('direct', 777, 'no')");
    deposits(&chain, [777]);
    becomes("`direct` is failing");
}

fn a_server_alone_is_ready_once_the_chosen_events_move(db: &Db) {
    let chain = Chain::new();
    deposits(&chain, 0..3);
    let node = Node::start(&chain);
    index(&node, db, "--events deposit").succeeded();
    let (_server, api) = serve("", &node, db, "--events deposit serve --ready-max-age 1h");
    assert_eq!(
        api.expect(503, "/ready")["reasons"],
        json!(["`deposit` has not yet been seen to move"])
    );

    let (_server, ageless) = serve("", &node, db, "--events deposit serve --ready-max-age 0");
    assert_eq!(ageless.get("/ready")["ready"], true);

    let (_server, unasked) = serve("", &node, db, "--events deposit serve --ready-max-age 1h");
    deposits(&chain, 3..6);
    index(&node, db, "--events deposit").succeeded();
    assert_eq!([api, unasked].map(|api| api.open("/ready").status), [200; 2]);
}

#[test]
fn slow_queries_are_given_up_and_keep_no_probe_waiting() {
    let (node, db) = (Node::start(&Chain::new()), Db::postgres());
    index(&node, &db, "").succeeded();
    let (_server, api) = serve("", &node, &db, "serve");
    // On a busy machine the queries may run out of time first, and it takes another round.
    let probe_overtakes = || {
        thread::scope(|scope| {
            let queries = [(); 4]
                .map(|()| scope.spawn(|| api.refuses(504, "/events/deposit", "took over 5s")));
            let are_stuck = || db.waiting_sessions() == 4;
            wait_until("all have begun", || are_stuck() || queries[0].is_finished());
            api.open("/status").status == 200 && are_stuck()
        })
    };
    db.holding("BEGIN; LOCK TABLE deposit", || wait_until("a probe overtakes", probe_overtakes));
}

fn status_and_metrics_say_what_happened(db: &Db) {
    let chain = Chain::new();
    deposits(&chain, 0..9);
    chain.push_events(&[(samples::DEPOSIT, deposit("many"))]);
    let node = Node::start(&chain);
    let mut faults = [Fault::Status(429), Fault::Status(500)].into_iter();
    node.set(|node| {
        node.path_prefix = "/hunter2".to_owned();
        node.fail_requests(move |request| request.is_for_events().then(|| faults.next())?);
    });
    let (_indexer, api) = serve("journal", &node, db, "");
    wait_until("it streams", || {
        chain.grow_to(chain.tip() + 1);
        api.open("/status").text().contains(r#""activity":"streaming""#)
    });
    db.wait_for("batched", chain.tip());
    api.wait_for("/status", r#""state":"waiting""#);

    let status = api.get("/status");
    let collector = &status["collectors"][0];
    assert_eq!(
        json!([
            status["chain"],
            status["node_stream"],
            status["ready"],
            collector["unresolved_errors"],
            collector["live"]["events"]
        ]),
        json!(["supra", "flowing", false, 1, 9])
    );
    assert_eq!(status["projections"][1]["problem"]["event"]["block_height"], 4);
    assert!(api.get("/errors")["data"][0]["raw_event"].as_str().unwrap().contains("many"));

    let metrics = api.open("/metrics").text();
    for line in [
        "indexer_ready 0",
        &format!(r#"indexer_block_height{{name="deposit"}} {}"#, chain.tip()),
        r#"indexer_lag_blocks{name="deposit"} 0"#,
        r#"indexer_events_total{name="batched"} 9"#,
        r#"indexer_errors_total{name="deposit"} 1"#,
        r#"indexer_unresolved_errors{name="deposit"} 1"#,
        r#"indexer_node_requests_total{outcome="throttled"} 1"#,
        r#"indexer_node_requests_total{outcome="error"} 1"#,
        r#"indexer_node_stream_state{state="flowing"} 1"#,
        r#"indexer_commit_seconds_bucket{name="deposit",le="+Inf"} "#,
    ] {
        assert!(metrics.contains(&format!("\n{line}")), "no {line} in:\n{metrics}");
    }
    assert!(!format!("{metrics}{status}").contains("hunter2"));
}
