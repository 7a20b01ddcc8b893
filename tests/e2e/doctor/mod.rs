//! `doctor`, on sound nodes and with each assumption broken in turn. Every run is recorded and replayed.

mod solana;
mod sui;
mod supra;

use std::fs;
use std::path::Path;
use std::thread;
use std::time::Duration;

use supra_indexer_testkit::Replay;

use crate::support::cli;

/// What the tests put in URLs and headers, with a digit after it.
const SECRET: &str = "hunter";

struct Report {
    output: String,
}

impl Report {
    /// The subject of each line with this verdict.
    fn subjects(&self, verdict: &str) -> Vec<&str> {
        let lines = self.output.lines().filter_map(|line| line.strip_prefix(verdict));
        lines.filter_map(|line| Some(line.trim().split_once(':')?.0)).collect()
    }

    #[track_caller]
    fn has(&self, parts: &[&str]) -> &Self {
        parts.iter().for_each(|part| {
            assert!(self.output.contains(part), "no `{part}` in:\n{}", self.output)
        });
        self
    }

    #[track_caller]
    fn fails(&self, subjects: &[&str]) -> &Self {
        assert_eq!(self.subjects("FAILED"), subjects, "{}", self.output);
        self
    }
}

/// Runs `doctor` while `grow` adds blocks. `request_count` is that of the simulated servers.
fn examine(flags: &str, grow: impl Fn(), request_count: impl Fn() -> usize) -> Report {
    let folder = tempfile::tempdir().unwrap();
    let arguments = format!("doctor {flags} --header x-key:{SECRET}4 --record recording");
    let finished = thread::scope(|scope| {
        let doctor = scope.spawn(|| cli(folder.path(), &arguments));
        while !doctor.is_finished() {
            grow();
            thread::sleep(Duration::from_millis(50));
        }
        doctor.join().unwrap()
    });
    let is_unproven =
        ["FAILED", "it gave too few"].iter().any(|part| finished.output.contains(part));
    let output = finished
        .exited(is_unproven.into(), &[&format!("\n{} requests were sent", request_count())]);
    assert!(request_count() <= 72 && !output.contains(SECRET), "{output}");

    let recording = folder.path().join("recording");
    for file in fs::read_dir(&recording).unwrap() {
        let text = fs::read_to_string(file.unwrap().path()).unwrap();
        let in_hex = String::from_iter(SECRET.bytes().map(|byte| format!("{byte:02x}")));
        assert!(!text.contains(SECRET) && !text.contains(&in_hex), "{text}");
    }
    let report = Report { output };
    // A stream that was silent costs as many seconds again.
    if !report.output.contains("no block came") && !report.output.contains("no event to compare") {
        check_replay(&recording);
    }
    report
}

/// Checks that `doctor`, given the recorded replies, still comes to the recorded verdicts.
#[track_caller]
pub fn check_replay(recording: &Path) {
    let replay = Replay::start(recording);
    let output = cli(recording, &format!("doctor {}", replay.arguments().join(" "))).output;
    let replayed = Report { output };
    let recorded = Report { output: fs::read_to_string(recording.join("report.txt")).unwrap() };
    assert_eq!(replay.unknown_requests(), [""; 0], "{}", replayed.output);
    for verdict in ["ok ", "FAILED", "untried", "note"] {
        assert_eq!(replayed.subjects(verdict), recorded.subjects(verdict), "{}", replayed.output);
    }
}

#[test]
fn the_recordings_of_real_nodes_give_their_verdicts() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("recordings");
    let recordings: Vec<_> =
        fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(!recordings.is_empty());
    recordings.iter().for_each(|recording| check_replay(recording));
}

#[test]
fn a_flag_of_another_chain_and_a_folder_in_use_are_refused_before_any_request() {
    let node =
        supra_indexer_testkit::supra::Node::start(&supra_indexer_testkit::supra::Chain::new());
    let doctor =
        |flags: &str| cli(Path::new("."), &format!("doctor --rpc-url {} {flags}", node.url()));
    doctor("--chain sui --program abc").exited(1, &["`--program` is for Solana"]);
    doctor("--program 0x1").exited(1, &["bad `--program`"]);
    doctor("--max-rps 0").exited(1, &["--max-rps"]);
    doctor("--record e2e").exited(1, &["cannot record into e2e: it is not empty"]);
    assert_eq!(node.request_count(), 0);
}
