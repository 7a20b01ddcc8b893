//! The demo as it is run.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;
use std::process::{Command, Stdio};

use supra_indexer_testkit::supra::{Node, samples};

const DEMO: &str = env!("CARGO_BIN_EXE_demo");

fn demo(arguments: &[&str]) -> String {
    let mut command = Command::new(DEMO);
    let output = command.env_clear().args(arguments).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn it_shows_state_and_a_chart_and_says_when_its_node_is_simulated() {
    let output = demo(&["--last-block", "300"]);
    for part in ["SIMULATED", "Stored 1200 swaps", "SUPRA/GOLD", "│"] {
        assert!(output.contains(part), "{output}");
    }

    let node = Node::start(&samples::exchange(1, 3));
    let output = demo(&["--rpc-url", &node.url(), "--contract-address", "dex=0xde"]);
    assert!(output.contains("Stored 3 swaps") && !output.contains("SIMULATED"));
}

#[test]
fn on_a_terminal_it_follows_the_chain_and_serves_the_dashboard_until_ctrl_c() {
    let command = format!("exec timeout --foreground 120 '{DEMO}' --first-block latest");
    let mut terminal = Command::new("script")
        .args(["-qefc", &command, "/dev/null"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(terminal.stdout.take().unwrap()).lines();
    let mut next_with = |part: &str| {
        let found = lines.find(|line| line.as_ref().unwrap().contains(part));
        found.expect(part).unwrap()
    };

    let first_price = next_with("1 SUPRA = ");
    while next_with("1 SUPRA = ") == first_price {}
    let note = next_with("http://");
    let address = note.split('/').nth(2).unwrap();
    let mut socket = TcpStream::connect(address).unwrap();
    socket.write_all(b"GET / HTTP/1.0\r\n\r\n").unwrap();
    let status = BufReader::new(socket).lines().next().unwrap().unwrap();
    assert!(status.contains("200 OK"), "{status}");

    let mut keyboard = terminal.stdin.take().unwrap();
    keyboard.write_all(b"\x03").unwrap();
    lines.for_each(drop);
    assert!(terminal.wait().unwrap().success());
}
