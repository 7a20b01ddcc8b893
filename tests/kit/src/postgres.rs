//! A throwaway Postgres cluster.

use std::net::TcpListener;
use std::os::unix::fs::{MetadataExt, chown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicU32, Ordering};
use std::{env, fs};

/// Postgres refuses to run as root, so root runs it as `nobody`.
const NOBODY: u32 = 65_534;

/// Its input closes when we end, even by a kill, and the cluster then goes too.
const CLEAN_UP: &str = r#"read -r _; "$1" stop -D "$2/data" -m immediate; rm -rf "$2""#;

/// A real Postgres server with default durability, on a loopback port of its own.
#[derive(Debug)]
pub struct Postgres {
    programs: PathBuf,
    folder: PathBuf,
    port: u16,
    is_root: bool,
    databases: AtomicU32,
    cleaner: Option<Child>,
}

impl Postgres {
    /// Creates a cluster and starts it.
    pub fn start() -> Self {
        let folder = tempfile::Builder::new()
            .prefix("postgres-")
            .tempdir()
            .expect("a temporary folder")
            .keep();
        let is_root = fs::metadata(&folder).expect("the new folder").uid() == 0;
        if is_root {
            chown(&folder, Some(NOBODY), Some(NOBODY)).expect("root can give a folder away");
        }
        let mut this = Self {
            programs: find_programs(),
            folder,
            port: 0,
            is_root,
            databases: 0.into(),
            cleaner: None,
        };
        let mut cleaner = this.command(Path::new("/bin/sh"));
        cleaner.args(["-c", CLEAN_UP, "sh"]).arg(this.programs.join("pg_ctl")).arg(&this.folder);
        // In a group of its own, so that the Ctrl-C that ends us does not end it first.
        cleaner.process_group(0).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        this.cleaner = Some(cleaner.spawn().expect("a shell"));

        this.expect(
            "initdb",
            &[
                "-D",
                "data",
                "-U",
                "postgres",
                "-A",
                "trust",
                "-E",
                "UTF8",
                "--no-locale",
                "--no-sync",
            ],
        );
        // Another process may take the port between our look and the server's bind.
        for _ in 0..5 {
            this.port = TcpListener::bind("127.0.0.1:0")
                .and_then(|free| free.local_addr())
                .expect("a port")
                .port();
            if this.try_resume().is_ok() {
                return this;
            }
        }
        panic!(
            "Postgres did not start: {}",
            fs::read_to_string(this.folder.join("log")).unwrap_or_default()
        );
    }

    /// Creates an empty database, and returns its URL.
    pub fn create_database(&self) -> String {
        let (name, port) = (
            format!("test_{}", self.databases.fetch_add(1, Ordering::Relaxed)),
            self.port.to_string(),
        );
        self.expect(
            "createdb",
            &["-h", "127.0.0.1", "-p", &port, "-U", "postgres", "-T", "template0", &name],
        );
        format!("postgres://postgres@127.0.0.1:{port}/{name}")
    }

    /// Stops the server without a word to its clients, as a crash would.
    pub fn crash(&self) {
        self.expect("pg_ctl", &["stop", "-D", "data", "-m", "immediate"]);
    }

    /// Starts the server again after a [`crash`](Self::crash).
    pub fn resume(&self) {
        self.try_resume().unwrap_or_else(|output| panic!("Postgres did not start again: {output}"));
    }

    fn try_resume(&self) -> Result<(), String> {
        let options = format!(
            "-h 127.0.0.1 -p {} -c unix_socket_directories= -c max_connections=300",
            self.port
        );
        self.run("pg_ctl", &["start", "-w", "-D", "data", "-l", "log", "-o", &options])
    }

    fn expect(&self, program: &str, arguments: &[&str]) {
        self.run(program, arguments).unwrap_or_else(|output| panic!("{program} failed: {output}"));
    }

    fn run(&self, program: &str, arguments: &[&str]) -> Result<(), String> {
        let output = self
            .command(&self.programs.join(program))
            .args(arguments)
            .output()
            .map_err(|e| e.to_string())?;
        if output.status.success() {
            Ok(())
        } else {
            Err(String::from_utf8_lossy(&output.stderr).into_owned())
        }
    }

    fn command(&self, program: &Path) -> Command {
        let mut command = Command::new(program);
        command
            .current_dir(&self.folder)
            .env_clear()
            .env("PATH", "/usr/bin:/bin")
            .env("LC_ALL", "C");
        if self.is_root {
            command.uid(NOBODY).gid(NOBODY);
        }
        command
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        // Waiting closes its input first.
        let _ = self.cleaner.as_mut().map(Child::wait);
    }
}

fn find_programs() -> PathBuf {
    let debian = fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
    let on_path = env::var_os("PATH").unwrap_or_default();
    let mut folders = (env::var_os("PG_BIN").map(PathBuf::from).into_iter())
        .chain(env::split_paths(&on_path))
        .chain(debian.map(|version| version.path().join("bin")));
    let found = folders.find(|folder| {
        ["initdb", "pg_ctl", "createdb"].iter().all(|name| folder.join(name).is_file())
    });
    found.expect(
        "Postgres is not installed; install its server, or set PG_BIN to the folder of `initdb`",
    )
}
