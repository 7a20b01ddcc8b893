//! Standard error is full, and nobody reads it.

use std::io::{ErrorKind, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;

use supra_indexer_testkit::supra::{Chain, Node};

use crate::projections::push_blocks;
use crate::support::{
    Api, Db, Process, Swaps, command, for_each_at_once, free_port, in_shell, wait_until,
};

/// Starts the test indexer with a full socket for its standard error, as a stalled journal leaves
/// it. Returns the end that could be read, too.
fn with_full_log(program: &str, node_url: &str, db: &Db, flags: &str) -> (Process, UnixStream) {
    let (reader, mut writer) = UnixStream::pair().unwrap();
    writer.set_nonblocking(true).unwrap();
    let filled = std::iter::repeat_with(|| writer.write(b"\n")).find_map(Result::err);
    assert_eq!(filled.unwrap().kind(), ErrorKind::WouldBlock);
    writer.set_nonblocking(false).unwrap();

    // `Process` takes both outputs for itself, so the socket goes in as standard input.
    let mut shell = in_shell(r#"exec "$@" 2>&0"#, &command(program, node_url, db, flags));
    (Process::start(shell.stdin(OwnedFd::from(writer))), reader)
}

#[test]
fn it_indexes_answers_and_stops_at_a_signal() {
    let (swaps, db) = (Swaps::new(100, |n| n), Db::sqlite());
    let node = Node::start(&swaps.chain);
    let api = Api::at(format!("127.0.0.1:{}", free_port()));
    let (process, _unread) =
        with_full_log("", &node.url(), &db, &format!("--listen {}", api.address));
    db.wait_for("swap", 99);
    assert_eq!(api.open("/health").status, 200);
    process.signal("TERM");
    process.finish().succeeded();
    swaps.check(&db);
}

#[test]
fn it_exits_at_the_last_block_after_a_failure_and_after_a_usage_error() {
    let node = Node::start(&Swaps::new(100, |n| n).chain);
    let cases = [("--last-block 99", 0), ("--streaming-url nowhere", 1), ("--events swp", 2)];
    for_each_at_once(cases, |(flags, code)| {
        let db = Db::sqlite();
        let (process, _unread) = with_full_log("", &node.url(), &db, flags);
        process.finish().exited(code, &[]);
    });
}

#[test]
fn a_reader_that_comes_late_gets_every_line_in_order() {
    let (node, db) = (Node::start(&Swaps::new(100, |n| n).chain), Db::sqlite());
    let (process, mut reader) = with_full_log("", &node.url(), &db, "--events swap");
    db.wait_for("swap", 99);
    let reading = std::thread::spawn(move || {
        let mut log = String::new();
        reader.read_to_string(&mut log).map(|_| log)
    });
    process.signal("TERM");
    process.finish().succeeded();
    let log = reading.join().unwrap().unwrap();
    let parts = ["not registered", "indexing chain", "starts at block 0", "stopping"];
    let places = parts.map(|part| log.find(part));
    assert!(places[0].is_some() && places.is_sorted(), "{}", log.trim());
}

#[test]
fn a_handler_that_panics_keeps_no_collector_from_writing() {
    let (chain, db) = (Chain::new(), Db::sqlite());
    let node = Node::start(&chain);
    let (_process, _unread) = with_full_log("journal", &node.url(), &db, "");
    db.wait_for("direct", 0);
    db.execute("INSERT INTO traps VALUES ('direct', 11, 'panic')");
    push_blocks(&chain, 1);
    wait_until("it has panicked", || db.status_of("direct")["state"] == "failing");
    push_blocks(&chain, 3);
    db.wait_for("batched", 4);
}
