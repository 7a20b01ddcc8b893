//! Programs under test, as child processes.

use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command};

use supra_indexer_testkit::supra::Node;
use tempfile::NamedTempFile;

use super::{Db, wait_until};

const MAX_PEAK_MIB: u64 = 256;

/// It is killed when it is dropped.
pub struct Process {
    child: Child,
    output: NamedTempFile,
}

pub struct Finished {
    pub code: Option<i32>,
    /// The signal that killed it, if one did.
    pub signal: Option<i32>,
    pub output: String,
}

/// Starts the test indexer. `flags` are split at spaces, and come after quick polling defaults.
pub fn indexer(node_url: &str, db: &Db, flags: &str) -> Process {
    program("", node_url, db, flags)
}

/// Like [`indexer`], for the program of the test binary that is called `name`.
pub fn program(name: &str, node_url: &str, db: &Db, flags: &str) -> Process {
    Process::start(&mut command(name, node_url, db, flags))
}

/// What [`program`] starts.
pub fn command(name: &str, node_url: &str, db: &Db, flags: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_test-indexer"));
    command
        .env_clear()
        .env("PROGRAM", name)
        .env("INDEXER_POLL_INTERVAL", "20ms")
        .env("INDEXER_TIP_LAG", "0s");
    command.args(["--rpc-url", node_url, "--database-url", &db.url]).args(flags.split_whitespace());
    command
}

/// `inner`, as run by the shell's `script`, which ends in `exec "$@"`.
pub fn in_shell(script: &str, inner: &Command) -> Command {
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", script, "sh"]).arg(inner.get_program()).args(inner.get_args());
    shell.env_clear().envs(inner.get_envs().filter_map(|(name, value)| Some((name, value?))));
    shell
}

/// Runs the test indexer up to the node's tip.
pub fn index(node: &Node, db: &Db, flags: &str) -> Finished {
    indexer(&node.url(), db, &format!("--last-block latest {flags}")).finish()
}

impl Process {
    pub fn start(command: &mut Command) -> Self {
        let output = NamedTempFile::new().unwrap();
        let file = || output.as_file().try_clone().unwrap();
        Self { child: command.stdout(file()).stderr(file()).spawn().unwrap(), output }
    }

    pub fn output(&self) -> String {
        String::from_utf8_lossy(&fs::read(self.output.path()).unwrap()).into_owned()
    }

    #[track_caller]
    pub fn wait_for_line(&self, part: &str) {
        wait_until(&format!("it logs `{part}`"), || self.output().contains(part));
    }

    pub fn has_exited(&mut self) -> bool {
        self.child.try_wait().unwrap().is_some()
    }

    pub fn has_succeeded(&mut self) -> bool {
        self.child.try_wait().unwrap().is_some_and(|status| status.success())
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// The most memory that it has had at once.
    fn peak_mib(&self) -> u64 {
        let status = fs::read_to_string(format!("/proc/{}/status", self.id())).unwrap();
        let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
        line.trim_end_matches("kB").trim().parse::<u64>().unwrap() / 1024
    }

    #[track_caller]
    pub fn check_peak_memory(&self) {
        let peak = self.peak_mib();
        eprintln!("{}: the peak is {peak} MiB", std::thread::current().name().unwrap_or_default());
        assert!(peak < MAX_PEAK_MIB, "the peak is {peak} MiB");
    }

    pub fn signal(&self, name: &str) {
        let kill = format!("kill -{name} {}", self.child.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    }

    #[track_caller]
    pub fn finish(mut self) -> Finished {
        wait_until("it exits", || self.has_exited());
        self.finish_eventually()
    }

    /// For builds, which take as long as they take.
    pub fn finish_eventually(mut self) -> Finished {
        let status = self.child.wait().unwrap();
        Finished { code: status.code(), signal: status.signal(), output: self.output() }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
        if std::thread::panicking() {
            eprintln!("The process printed:\n{}", self.output());
        }
    }
}

impl Finished {
    #[track_caller]
    pub fn succeeded(self) -> String {
        self.exited(0, &[])
    }

    /// Checks the exit status and that the output has each of `parts`, and returns the output.
    #[track_caller]
    pub fn exited(self, code: i32, parts: &[&str]) -> String {
        assert_eq!(self.code, Some(code), "{}", self.output);
        for part in parts {
            assert!(self.output.contains(part), "no `{part}` in:\n{}", self.output);
        }
        self.output
    }
}
