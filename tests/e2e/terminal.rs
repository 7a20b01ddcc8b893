//! Progress and logs, on a terminal and off it.

use std::process::Command;

use serde_json::Value;
use supra_indexer_testkit::supra::{Fault, Node};

use crate::support::{Db, Process, Swaps, command, indexer};

/// A node that serves the first half of a chain's events, and then fails.
fn failing_halfway() -> Node {
    let node = Node::start(&Swaps::new(2_000, |n| n).chain);
    node.set(|node| {
        node.streams = false;
        node.fail_requests(|request| {
            (request.number("start_height") > Some(1_000)).then_some(Fault::Status(500))
        });
    });
    node
}

/// Runs `inner` under `script`, which gives it a terminal.
fn on_terminal(inner: &Command) -> Process {
    let words = [inner.get_program()].into_iter().chain(inner.get_args());
    let words: Vec<_> = words.map(|word| format!("'{}'", word.display())).collect();
    let mut script = Command::new("script");
    script
        .env_clear()
        .env("TERM", "xterm")
        .envs(inner.get_envs().filter_map(|(name, value)| Some((name, value?))));
    Process::start(
        script
            .args(["-qefc", &format!("stty cols 200; exec {}", words.join(" ")), "/dev/null"])
            .stdin(std::process::Stdio::piped()),
    )
}

#[test]
fn a_terminal_gets_a_bar_for_each_and_colour_unless_it_is_refused() {
    let node = failing_halfway();
    let run = |variables: &[(&str, &str)], part: &str| {
        let db = Db::sqlite();
        let process =
            on_terminal(command("journal", &node.url(), &db, "").envs(variables.iter().copied()));
        process.wait_for_line(part);
        process.output()
    };
    let coloured = run(&[], "% node away");
    for part in ["━", "swap", "direct", "% ", "HTTP 500", "\x1b[0m"] {
        assert!(coloured.contains(part), "no {part:?} in:\n{coloured}");
    }
    let plain = run(&[("NO_COLOR", "1")], "% node away");
    assert!(plain.contains('━') && !plain.contains("\x1b[0m"), "{plain:?}");
    let quiet = run(&[("RUST_LOG", "warn")], "trying again");
    assert!(!quiet.contains('─') && !quiet.contains("INFO"), "{quiet}");
}

#[test]
fn a_file_gets_plain_lines_or_json() {
    let (node, dbs) = (failing_halfway(), [Db::sqlite(), Db::sqlite()]);
    let text = indexer(&node.url(), &dbs[0], "--events swap");
    let json = indexer(&node.url(), &dbs[1], "--events swap --log-format JSON");
    for process in [&text, &json] {
        process.wait_for_line("%, node away");
        assert!(!process.output().contains('\x1b'));
    }
    json.signal("TERM");
    for line in json.finish().succeeded().lines() {
        let line: Value = serde_json::from_str(line).unwrap();
        assert!(
            ["timestamp", "level", "message"].iter().all(|key| line[key].is_string()),
            "{line}"
        );
    }
}

#[test]
fn a_program_keeps_its_own_subscriber() {
    let (node, db) = (Node::start(&Swaps::new(5, |n| n).chain), Db::sqlite());
    let process =
        on_terminal(command("", &node.url(), &db, "--last-block latest").env("OWN_LOG", "1"));
    let output = process.finish().succeeded();
    assert!(
        output.contains("supra_indexer::pipeline::start: indexing chain") && !output.contains('━'),
        "{output}"
    );
}
