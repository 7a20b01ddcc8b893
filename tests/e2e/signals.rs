//! What a signal does to a program in which a run has returned.

use supra_indexer_testkit::supra::Node;
use supra_indexer_tests::hosts::RUN_RETURNED;

use crate::support::{Db, Process, Swaps, command, for_each_at_once, program};

fn node() -> Node {
    Node::start(&Swaps::new(10, |n| n).chain)
}

#[test]
fn a_program_without_a_handler_is_killed_as_usual() {
    let (node, db) = (node(), Db::sqlite());
    let process = program("host-without-handler", &node.url(), &db, "");
    process.wait_for_line(RUN_RETURNED);
    process.signal("TERM");
    // A process that a signal has killed has no exit status.
    assert_eq!(process.finish().code, None);
}

#[test]
fn a_program_with_a_handler_stops_in_its_own_time() {
    let node = node();
    for_each_at_once(["before", "during", "after", "beside"], |when| {
        let db = Db::sqlite();
        let mut command = command("host-with-handler", &node.url(), &db, "");
        let process = Process::start(command.env("HANDLER", when));
        match when {
            "beside" => db.wait_for("swap", 9),
            _ => process.wait_for_line(RUN_RETURNED),
        }
        process.signal("TERM");
        process.finish().succeeded();
    });
}

#[test]
fn an_indexer_that_has_finished_lets_another_stop_cleanly() {
    let (node, db) = (node(), Db::sqlite());
    let process = program("host-with-two-indexers", &node.url(), &db, "");
    process.wait_for_line(RUN_RETURNED);
    db.wait_for("swap", 9);
    process.signal("TERM");
    process.finish().exited(0, &["stopping"]);
}
