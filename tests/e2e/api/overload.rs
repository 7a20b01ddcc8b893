//! Too many clients: idle connections, streams, slow queries and probes.

use std::fs;
use std::io::{ErrorKind, Read, Write};
use std::net::TcpStream;

use supra_indexer_testkit::supra::{Chain, Fault, Node};

use super::{deposits, serve, table_counter};
use crate::support::{
    Api, Db, Process, command, in_shell, index, raise_descriptor_limit, wait_until,
};

/// Starts an indexer with the API, which may have `descriptors` files open.
fn serve_with_limit(descriptors: usize, node: &Node, db: &Db) -> (Process, Api) {
    let plain = command("", &node.url(), db, "--listen 0 --no-streaming");
    let script = format!(r#"ulimit -n {descriptors} && exec "$@""#);
    let process = Process::start(&mut in_shell(&script, &plain));
    let api = Api::of(&process);
    (process, api)
}

/// Whether the server has closed `socket`, which does not block.
fn is_closed(mut socket: &TcpStream) -> bool {
    match socket.read(&mut [0; 1024]) {
        Ok(bytes) => bytes == 0,
        Err(error) => error.kind() != ErrorKind::WouldBlock,
    }
}

#[test]
fn idle_connections_stop_nothing_and_are_closed() {
    const SENT: [&str; 3] =
        ["", "GET /health HTTP/1.1\r\nHo", "GET /health HTTP/1.1\r\nHost: a\r\n\r\n"];
    raise_descriptor_limit();
    let (chain, db) = (Chain::new(), Db::postgres());
    let node = Node::start(&chain);
    let (indexer, api) = serve_with_limit(1_024, &node, &db);
    db.wait_for("deposit", 0);
    let mut stream = api.open("/events/deposit/stream?after=start");

    let connect = |sent: &&str| {
        let mut socket = TcpStream::connect(&api.address).unwrap();
        socket.write_all(sent.as_bytes()).unwrap();
        socket.set_nonblocking(true).unwrap();
        socket
    };
    let mut idle = Vec::from_iter(SENT.iter().cycle().take(1_100).map(connect));
    assert_eq!(api.open("/health").status, 200);
    let in_use = fs::read_dir(format!("/proc/{}/fd", indexer.id())).unwrap().count();
    assert!(in_use < 900, "{in_use} descriptors are in use");
    indexer.wait_for_line("limit of 768 connections");

    // The indexer has to connect again, to both.
    let mut resets = [Fault::Reset; 4].into_iter();
    node.set(|node| node.fail_requests(move |_| resets.next()));
    let others = "pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()";
    db.value("count(pg_terminate_backend(pid))", others);
    deposits(&chain, [7]);
    assert_eq!(stream.event().1["amount"], "7");

    wait_until("every idle connection is closed", || {
        idle.retain(|socket| !is_closed(socket));
        idle.is_empty()
    });
    deposits(&chain, [8]);
    assert_eq!(stream.event().1["amount"], "8");
}

#[test]
fn open_requests_leave_room_for_probes() {
    let (node, db) = (Node::start(&Chain::new()), Db::sqlite());
    let (indexer, api) = serve_with_limit(200, &node, &db);
    indexer.wait_for_line("takes only 16 connections");
    api.wait_for("/ready", r#""ready":true"#);
    let streams = Vec::from_iter((0..12).map(|_| api.open("/events/deposit/stream")));
    assert!(streams.iter().all(|stream| stream.status == 200));
    api.open("/events/deposit").check_overload(503);
    assert_eq!(["/health", "/ready"].map(|path| api.open(path).status), [200; 2]);
    drop(streams);
    wait_until("there is room again", || api.open("/events/deposit").status == 200);
}

#[test]
fn searches_keep_no_lookup_waiting_and_are_told_of_the_overload() {
    let (node, db) = (Node::start(&Chain::new()), Db::postgres());
    index(&node, &db, "").succeeded();
    let (server, api) = serve("", &node, &db, "serve");
    let answers = db.holding("BEGIN; LOCK TABLE swap", || {
        let searches = Vec::from_iter((0..300).map(|_| api.ask("/events/swap?x_in=1")));
        wait_until("searches have begun", || db.waiting_sessions() >= 3);
        for path in ["/events/deposit?limit=1", "/events/deposit?account=0x1&block_height.gt=5"] {
            assert_eq!(api.open(path).status, 200, "{path}");
        }
        assert!(db.waiting_sessions() <= 3, "searches have taken every connection");
        // It waits behind the searches, and is not refused for that.
        let stream = api.ask("/events/deposit/stream?after=start&amount=1");
        let answers = Vec::from_iter(searches.into_iter().map(|search| search.answer()));
        assert_eq!(stream.answer().status, 200);
        answers
    });
    let count = |status| answers.iter().filter(|answer| answer.status == status).count();
    let counts = [429, 503, 504].map(count);
    assert!(!counts.contains(&0) && counts.iter().sum::<usize>() == 300, "{counts:?}");
    for answer in answers.into_iter().filter(|answer| answer.status != 504) {
        let status = answer.status;
        answer.check_overload(status);
    }
    assert!(!server.output().contains("cannot read"));
}

#[test]
fn probes_that_wait_share_one_read() {
    let (node, db) = (Node::start(&Chain::new()), Db::postgres());
    index(&node, &db, "").succeeded();
    let scans = || table_counter(&db, "block_heights", "seq_scan + idx_scan");
    let before = scans();
    let (server, api) = serve("", &node, &db, "serve --ready-max-age 0");
    let probes = db.holding("BEGIN; LOCK TABLE block_heights", || {
        let paths = ["/status"; 500].into_iter().chain(["/ready"]);
        let probes = Vec::from_iter(paths.map(|path| api.ask(path)));
        // The server has accepted all of them once it answers this.
        assert_eq!(api.open("/health").status, 200);
        probes
    });
    probes.into_iter().for_each(|probe| assert_eq!(probe.answer().status, 200));
    drop(server);
    let reads = scans() - before;
    assert!((1..50).contains(&reads), "{reads} reads");
}
