//! A reader of the manual, with a folder, a shell and a simulated node.

use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{fs, thread};

use rustix::process::{Pid, Signal, kill_process_group};
use supra_indexer_testkit::supra::{Node, samples};
use tempfile::TempDir;

use super::markdown::Block;
use super::output;
use crate::dex::EXAMPLE;
use crate::support::{Db, Process, checkout, free_port, share_built_dependencies, wait_until};

const BLOCKS: u32 = 300;
const NODE_URL: &str = "http://127.0.0.1:27001";
const POSTGRES_URL: &str = "postgres://localhost/indexer";
const PORTS: [&str; 5] = ["4222", "8000", "8080", "8081", "9000"];
/// A command may wait for the builds of other tests.
const BUILD_PATIENCE: Duration = Duration::from_secs(1_200);

pub struct Reader {
    /// The commands that were left running.
    running: Vec<Terminal>,
    /// What the manual writes, and what stands for it here, so that tests can run side by side.
    replacements: Vec<(&'static str, String)>,
    /// How many scripts it has run. Each leaves its state in a file of that number.
    scripts: usize,
    home: TempDir,
    _node: Node,
    _database: Db,
}

/// A script and all that it has started. They are killed when it is dropped.
struct Terminal(Process);

impl Terminal {
    fn signal(&self, signal: Signal) {
        let group = Pid::from_raw(self.0.id().cast_signed()).unwrap();
        // The group is gone once all of it has ended.
        let _ = kill_process_group(group, signal);
    }

    /// Returns once `is_true`, or the script has ended.
    fn wait_while_running(&mut self, mut is_true: impl FnMut(&Process) -> bool) {
        let began = Instant::now();
        while !self.0.has_exited() && !is_true(&self.0) {
            assert!(began.elapsed() < BUILD_PATIENCE, "gave up waiting for a command");
            thread::sleep(Duration::from_millis(50));
        }
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        if !self.0.has_exited() {
            self.signal(Signal::KILL);
        }
    }
}

impl Reader {
    pub fn new() -> Self {
        let node = Node::start(&samples::live(BLOCKS, Duration::from_millis(220)));
        let database = Db::postgres();
        let mut replacements = Vec::from(PORTS.map(|port| (port, free_port().to_string())));
        replacements.extend([(NODE_URL, node.url()), (POSTGRES_URL, database.url.clone())]);
        let home = tempfile::tempdir().unwrap();
        fs::write(home.path().join("state-0"), "").unwrap();
        Self {
            running: Vec::new(),
            replacements,
            scripts: 0,
            home,
            _node: node,
            _database: database,
        }
    }

    /// Runs a script of the test's own, which has to succeed.
    pub fn run(&mut self, script: &str) -> String {
        self.run_block(&Block::new("sh", script.to_owned()), None)
    }

    /// Runs a block of commands as its marks say, and returns what it has printed. That has to match `shown`.
    pub fn run_block(&mut self, block: &Block, shown: Option<&Block>) -> String {
        let script = self.localize(&block.text);
        let is_as_shown = |printed: &str| shown.is_none_or(|shown| output::matches(shown, printed));
        if block.has("after-stop") {
            self.stop_all();
        }
        if block.has("keeps-running") {
            return self.keep_running(&script, is_as_shown);
        }
        let mut printed = self.run_to_end(&script, !block.has("fails"));
        // A query may come before its rows.
        if script.starts_with("curl") {
            wait_until(&format!("`{script}` gives what is shown, and not {printed}"), || {
                is_as_shown(&printed) || {
                    printed = self.run_to_end(&script, true);
                    false
                }
            });
        }
        assert!(is_as_shown(&printed), "`{script}` has printed something else:\n{printed}");
        printed
    }

    /// The path of `file` in the folder that the reader is in.
    pub fn path_of(&mut self, file: &str) -> PathBuf {
        PathBuf::from(self.run("pwd").trim_end()).join(file)
    }

    pub fn localize(&self, text: &str) -> String {
        // A port that stands for another may hold the digits of a third, so each gets a marker first.
        let marker = |position: usize| format!("\0{position}\0");
        let numbered = || self.replacements.iter().enumerate();
        let marked =
            numbered().fold(text.to_owned(), |text, (n, it)| text.replace(it.0, &marker(n)));
        numbered().fold(marked, |text, (n, it)| text.replace(&marker(n), &it.1))
    }

    /// Stops each command that was left running. None may have ended by itself.
    pub fn stop_all(&mut self) {
        while let Some(mut terminal) = self.running.pop() {
            assert!(!terminal.0.has_exited(), "a command has ended:\n{}", terminal.0.output());
            // Not SIGINT, which is ignored by all that a background job starts.
            terminal.signal(Signal::TERM);
            wait_until("a command stops", || terminal.0.has_exited());
        }
    }

    fn keep_running(&mut self, script: &str, is_as_shown: impl Fn(&str) -> bool) -> String {
        let mut terminal = self.start(script);
        let mut words = script.split_whitespace();
        let port = words.find(|word| *word == "--listen").and_then(|_| words.next());
        let is_indexer = script.contains("cargo run");
        terminal.wait_while_running(|process| match port {
            Some(port) => is_ready(port),
            None => !is_indexer || process.output().contains("indexing chain"),
        });
        wait_until(&format!("`{script}` prints what is shown"), || {
            assert!(!terminal.0.has_exited(), "`{script}` has ended");
            is_as_shown(&terminal.0.output()) && self.state_file(self.scripts).exists()
        });
        let printed = terminal.0.output();
        self.running.push(terminal);
        printed
    }

    fn run_to_end(&mut self, script: &str, should_succeed: bool) -> String {
        let mut terminal = self.start(script);
        terminal.wait_while_running(|_| false);
        assert_eq!(terminal.0.has_succeeded(), should_succeed, "`{script}`");
        terminal.0.output()
    }

    fn start(&mut self, script: &str) -> Terminal {
        let mut bash = Command::new("bash");
        share_built_dependencies(&mut bash);
        let earlier_state = fs::read_to_string(self.state_file(self.scripts)).unwrap();
        self.scripts += 1;
        let next_state = self.state_file(self.scripts);
        let preamble = include_str!("shell.sh");
        bash.arg("-c")
            .arg(format!("{earlier_state}\nNEXT_STATE={next_state:?}\n{preamble}\n{script}"))
            .env("CHECKOUT", checkout())
            .env("TEST_CLI", env!("CARGO_BIN_EXE_test-cli"))
            .env("DEX", EXAMPLE.binary())
            .env_remove("DATABASE_URL")
            .current_dir(self.home.path())
            .stdin(Stdio::null())
            .process_group(0);
        Terminal(Process::start(&mut bash))
    }

    fn state_file(&self, script: usize) -> PathBuf {
        self.home.path().join(format!("state-{script}"))
    }

    /// The folder that it has begun in.
    pub fn home(&self) -> PathBuf {
        self.home.path().to_owned()
    }
}

fn is_ready(port: &str) -> bool {
    let url = format!("localhost:{port}/ready");
    let mut curl = Command::new("curl");
    curl.args(["--silent", "--fail", "--noproxy", "*", &url]).output().unwrap().status.success()
}
