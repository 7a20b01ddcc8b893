//! What a request costs Postgres, and what it sees there.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::{io, thread};

use diesel::connection::SimpleConnection;
use serde_json::json;
use supra_indexer::with_connection;
use supra_indexer_testkit::supra::Chain;

use super::socket::Socket;
use super::{Served, serve, small_chain, start};
use crate::api::{deposits, table_counter};
use crate::state::step;
use crate::support::{Db, wait_until};

/// Stands before a Postgres database, and keeps all that its clients send.
struct Recorder {
    db: Db,
    sent: Arc<Mutex<Vec<u8>>>,
}

impl Recorder {
    fn start(db: &Db) -> Self {
        let server = db.url.rsplit('/').nth(1).unwrap().rsplit('@').next().unwrap().to_owned();
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = db.url.replace(&server, &listener.local_addr().unwrap().to_string());
        let this = Self { db: Db::at(format!("{url}?sslmode=disable")), sent: Arc::default() };
        let sent = Arc::clone(&this.sent);
        thread::spawn(move || {
            for client in listener.incoming().map(Result::unwrap) {
                let (server, sent) = (TcpStream::connect(&server).unwrap(), Arc::clone(&sent));
                thread::spawn(move || relay(&client, &server, &sent));
            }
        });
        this
    }

    /// How often `text` was sent since the last call.
    fn take_count(&self, text: &str) -> usize {
        String::from_utf8_lossy(&std::mem::take(&mut *self.sent.lock().unwrap()))
            .matches(text)
            .count()
    }
}

fn relay(mut client: &TcpStream, mut server: &TcpStream, sent: &Mutex<Vec<u8>>) {
    [client, server].iter().for_each(|socket| socket.set_nodelay(true).unwrap());
    thread::scope(|scope| {
        scope.spawn(move || io::copy(&mut server, &mut client));
        let mut buffer = [0; 8_192];
        while let Ok(length @ 1..) = client.read(&mut buffer) {
            sent.lock().unwrap().extend(&buffer[..length]);
            let _ = server.write_all(&buffer[..length]);
        }
        let _ = server.shutdown(Shutdown::Both);
    });
}

/// Fifty tags, each with as many owners and entries.
fn fifty_tags(entries_each: u32) -> Chain {
    let chain = Chain::new();
    for tag in 0..50 {
        let entry = |owner| step(1, owner, &format!("tag {tag:02}"), 0, None);
        chain.push_events(&Vec::from_iter((1..=entries_each).map(entry)));
    }
    chain
}

#[test]
fn a_nested_query_takes_as_many_statements_for_many_rows_as_for_one() {
    let db = Db::postgres();
    let Served { node, .. } = start(&fifty_tags(4), &db, "");
    let recorder = Recorder::start(&db);
    let (_server, api) = serve("relations", &node, &recorder.db, "serve");
    let count_for = |limit: usize| {
        let fields = "entries { holding { owner_by_owner { total } } } entries_aggregate { aggregate { count } }";
        let tags = api.data(&format!("{{ tag(limit: {limit}) {{ {fields} }} }}"))["tag"].take();
        assert_eq!(tags[limit - 1]["entries"].as_array().unwrap().len(), 4);
        recorder.take_count("SELECT")
    };
    count_for(1);
    let for_one = count_for(1);
    assert!(for_one >= 5);
    assert_eq!(count_for(50), for_one);
}

#[test]
fn related_rows_are_found_by_their_index() {
    let db = Db::postgres();
    let Served { node, .. } = start(&fifty_tags(200), &db, "");
    db.execute("ANALYZE");
    let rows_read = || table_counter(&db, "entry", "seq_tup_read + idx_tup_fetch");
    let before = rows_read();
    let (server, api) = serve("relations", &node, &db, "serve");
    let tags =
        api.data("{ tag { entries(order_by: {block_height: desc}, limit: 2) { event_index } } }");
    assert_eq!(tags["tag"][7]["entries"], json!([{ "event_index": 199 }, { "event_index": 198 }]));
    let holdings = api.data("{ holding(limit: 3, where: {entries_aggregate: {count: {predicate: {_eq: 1}}}}) { label } }");
    assert_eq!(holdings["holding"][2]["label"], "tag 02");
    api.data("{ tariff { entries { name } } holding(limit: 1) { owner_by_owner { tags_by_last_owner { name } } } }");
    server.wait_for_line("add `#[entity(index(last_owner))]` to `Tag`");
    drop(server);
    let read = rows_read() - before;
    assert!(read < 1_000, "{read} of 10,000 rows were read");
}

#[test]
fn a_query_reads_one_snapshot() {
    let (chain, db) = (Chain::new(), Db::postgres());
    deposits(&chain, [1, 2]);
    let Served { node, .. } = start(&chain, &db, "");
    let (_server, api) = serve("relations", &node, &db, "serve");
    let query = json!({ "query": "{ before: deposit { amount } order { user } after: deposit { amount } }" });
    let asked = db.with(|connection| {
        let mut execute =
            |sql| with_connection!(&mut *connection, |db| db.batch_execute(sql)).unwrap();
        execute(r#"BEGIN; LOCK TABLE "order""#);
        let asked = api.ask_with_body("/graphql", &query.to_string());
        wait_until("the query waits", || db.waiting_sessions() == 1);
        execute("DELETE FROM deposit; COMMIT");
        asked
    });
    let both = json!([{ "amount": "1" }, { "amount": "2" }]);
    assert_eq!(
        asked.answer().json()["data"],
        json!({ "before": both, "order": [], "after": both })
    );
    assert_eq!(api.data("{ deposit { amount } }")["deposit"], json!([]));
}

#[test]
fn clients_that_ask_the_same_share_each_read() {
    const CLIENTS: usize = 100;
    let db = Db::postgres();
    let Served { chain, node, .. } = &start(&small_chain(), &db, "");
    let recorder = Recorder::start(&db);
    let (_server, api) = serve("relations", node, &recorder.db, "serve");
    for query in [
        "subscription { rows: entry(order_by: {block_height: desc}, limit: 1) { block_height } }",
        "subscription { rows: entry_stream(batch_size: 9, cursor: {initial_value: {block_height: 1}}) { block_height } }",
    ] {
        let subscribe = |_| {
            let mut socket = Socket::open(&api);
            socket.subscribe("a", query);
            socket.next_of("a");
            socket
        };
        let mut sockets = Vec::from_iter((0..CLIENTS).map(subscribe));
        recorder.take_count("");
        for _ in 0..2 {
            chain.push_events(&[step(1, 1, "gold", 1, None)]);
            for socket in &mut sockets {
                assert_eq!(socket.next_of("a")["rows"], json!([{ "block_height": chain.tip() }]));
            }
        }
        let reads = recorder.take_count(r#"FROM "entry""#);
        assert!((2..CLIENTS / 2).contains(&reads), "{reads} reads");
    }
}
