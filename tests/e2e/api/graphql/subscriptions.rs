//! Live queries and streams.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use serde_json::{Value, json};
use supra_indexer_testkit::supra::Chain;

use super::socket::Socket;
use super::{Served, check_error, serve, small_chain, start};
use crate::state::step;
use crate::support::{Db, wait_until};

on_both_databases!(
    a_live_query_is_sent_again_only_when_its_result_changes,
    a_stream_misses_no_row_among_equal_values,
);

fn a_live_query_is_sent_again_only_when_its_result_changes(db: &Db) {
    let served = start(&small_chain(), db, "");
    // The second process sees none of the first one's commits, and has to look for them.
    let (_server, other_api) = serve("relations", &served.node, db, "serve");
    let mut sockets = [&served.api, &other_api].map(Socket::open);
    let query = r#"subscription { tag_by_pk(name: "iron") { owner_by_last_owner { holdings { amount } } } }"#;
    sockets.iter_mut().for_each(|socket| socket.subscribe("a", query));
    let mut expect = |amounts: Value| {
        for socket in &mut sockets {
            assert_eq!(
                socket.next_of("a")["tag_by_pk"]["owner_by_last_owner"]["holdings"][1],
                amounts
            );
        }
    };
    expect(json!({ "amount": "-7" }));
    for amount in [8, -7, 8] {
        served.chain.push_events(&[step(1, 3, "lead", amount, None)]);
        db.wait_for("holdings", served.chain.tip());
        served.chain.push_events(&[step(1, 1, "iron", amount, None)]);
        expect(json!({ "amount": amount.to_string() }));
    }
}

/// The amounts in the next batches of the operation `id`, until there are `count`.
fn amounts(socket: &mut Socket, id: &str, count: usize) -> Vec<i128> {
    let mut amounts = Vec::new();
    while amounts.len() < count {
        let batch = socket.next_of(id)["rows"].take();
        let batch = batch.as_array().unwrap();
        assert!((1..=2).contains(&batch.len()), "{batch:?}");
        amounts.extend(
            batch.iter().map(|row| row["amount"].as_str().unwrap().parse::<i128>().unwrap()),
        );
    }
    amounts
}

fn a_stream_misses_no_row_among_equal_values(db: &Db) {
    let chain = Chain::new();
    let push = |amounts: &[i128]| {
        let of_amount =
            |&n: &i128| step(1, n as u32, "gold", n, Some(n as u32 / 4).filter(|_| n != 3));
        chain.push_events(&Vec::from_iter(amounts.iter().map(of_amount)));
    };
    push(&[1, 2]);
    push(&[3, 4, 5, 6, 7]);
    let Served { api, .. } = &start(&chain, db, "");
    let cases: [(&str, &str, &[i128], &[i128]); 7] = [
        ("entry", "{initial_value: {block_height: 1}}", &[3, 4, 5, 6, 7], &[8, 9, 10]),
        ("entry", "{initial_value: {block_height: 2}}", &[], &[8, 9, 10]),
        ("entry", "{initial_value: {fee: null}}", &[1, 2, 4, 5, 6, 7], &[8, 9, 10]),
        (
            "entry",
            "[{initial_value: {block_height: 2}}, {initial_value: {amount: 5}}]",
            &[6, 7],
            &[8, 9, 10],
        ),
        ("entry", "{initial_value: {amount: 4}, ordering: DESC}", &[3, 2, 1], &[]),
        ("entry", "{initial_value: {block_height: 0}}, where: {amount: {_in: [2, 9]}}", &[2], &[9]),
        ("holding", "{initial_value: {block_height: 1}}", &[3, 4, 5, 6, 7], &[8, 9, 10]),
    ];
    let mut sockets = cases.map(|(table, cursor, stored, _)| {
        let mut socket = Socket::open(api);
        let field = format!("rows: {table}_stream(batch_size: 2, cursor: {cursor})");
        socket.subscribe("s", &format!("subscription {{ {field} {{ amount }} }}"));
        assert_eq!(amounts(&mut socket, "s", stored.len()), stored, "{cursor}");
        socket
    });
    push(&[8, 9, 10]);
    for (socket, (_, cursor, _, new)) in sockets.iter_mut().zip(cases) {
        assert_eq!(amounts(socket, "s", new.len()), new, "{cursor}");
    }
}

#[test]
fn a_stream_that_begins_now_keeps_that_moment() {
    let db = Db::postgres();
    let Served { api, .. } = &start(&small_chain(), &db, "");
    db.execute("UPDATE entry SET block_time = '2020-01-01'");
    let mut socket = Socket::open(api);
    let cursor = r#"{initial_value: {block_time: "now()"}}"#;
    let field = format!("rows: entry_stream(batch_size: 2, cursor: {cursor})");
    socket.subscribe("s", &format!("subscription {{ {field} {{ amount }} }}"));
    // Each time is already past when a read finds it. One of them is later than the first read.
    let is_sent = AtomicBool::new(false);
    thread::scope(|scope| {
        scope.spawn(|| {
            wait_until("a row is sent", || {
                db.execute(
                    "UPDATE entry SET block_time = now() - interval '1 s' WHERE amount = -7",
                );
                is_sent.load(Ordering::Relaxed)
            });
        });
        assert_eq!(amounts(&mut socket, "s", 1), [-7]);
        is_sent.store(true, Ordering::Relaxed);
    });
}

#[test]
fn a_subscription_outlasts_an_outage_and_ends_with_the_run() {
    let db = Db::postgres();
    let Served { chain, process, api, .. } = &start(&small_chain(), &db, "");
    let mut socket = Socket::open(api);
    socket.subscribe("a", "subscription { order_aggregate { aggregate { count } } }");
    assert_eq!(socket.next_of("a")["order_aggregate"]["aggregate"]["count"], 0);

    db.execute(r#"ALTER TABLE "order" RENAME TO away"#);
    process.wait_for_line("the API cannot read");
    db.execute(
        r#"INSERT INTO away (block_height, event_index, tx_hash, "from", "order", type, "user", "table", own_height)
           VALUES (1, 0, '', '', 0, '', true, 0, 0);
           ALTER TABLE away RENAME TO "order""#,
    );
    chain.grow_to(chain.tip() + 1);
    assert_eq!(socket.next_of("a")["order_aggregate"]["aggregate"]["count"], 1);
    process.signal("TERM");
    let end = socket.receive();
    assert!(end == 1001 || end.is_null(), "{end}");
}

#[test]
fn each_operation_of_a_socket_has_its_own_end() {
    let db = Db::sqlite();
    let Served { chain, api, .. } = &start(&small_chain(), &db, "");
    let mut socket = Socket::open(api);
    let id = "a \"quoted\" id";
    socket.subscribe(id, "{ __typename }");
    assert_eq!(socket.next_of(id), json!({ "__typename": "query_root" }));
    assert_eq!(socket.receive(), json!({ "type": "complete", "id": id }));

    let stream = |arguments: &str| format!("subscription {{ tag_stream({arguments}) {{ name }} }}");
    for (query, cause) in [
        ("subscription { tag { name } owner { address } }".to_owned(), "one root field"),
        (stream("batch_size: 0, cursor: {initial_value: {block_height: 0}}"), "at least one row"),
        (stream("batch_size: 1, cursor: []"), "no column"),
        (
            stream("batch_size: 1, cursor: {initial_value: {block_height: 0, name: null}}"),
            "each column",
        ),
    ] {
        socket.subscribe(id, &query);
        let message = socket.receive();
        assert_eq!([&message["type"], &message["id"]], ["error", id]);
        check_error(&json!({ "errors": message["payload"] }), "validation-failed", cause);
    }

    // An id is free again once its operation is completed.
    socket.subscribe(id, "subscription { tag { name } }");
    socket.next_of(id);
    socket.send(json!({ "type": "complete", "id": id }));
    socket.subscribe(id, "subscription { tag_aggregate { aggregate { count } } }");
    assert_eq!(socket.next_of(id)["tag_aggregate"]["aggregate"]["count"], 2);
    chain.push_events(&[step(1, 1, "lead", 0, None)]);
    assert_eq!(socket.next_of(id)["tag_aggregate"]["aggregate"]["count"], 3);
    socket.send(json!({ "type": "ping" }));
    assert_eq!(socket.receive(), json!({ "type": "pong" }));
}
