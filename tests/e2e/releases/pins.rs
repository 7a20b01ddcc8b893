//! The files that pin a release: its databases, messages, flags and routes.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Api, Db, Package, Process, checkout};

/// Only a new release's folder lacks its dumps, and only then are these programs needed.
pub fn dump(db: &Db) -> String {
    let (program, arguments) = match db.url.strip_prefix("sqlite://") {
        Some(file) => ("sqlite3", vec![file, ".dump"]),
        None => ("pg_dump", vec!["--inserts", "--no-owner", &db.url]),
    };
    let sql = Process::start(Command::new(program).args(arguments)).finish().succeeded();
    let is_sql =
        |line: &&str| !line.is_empty() && !line.starts_with("--") && !line.starts_with('\\');
    sql.lines().filter(is_sql).flat_map(|line| [line, "\n"]).collect()
}

/// The id and the row of each message in `log`.
pub fn published(log: &str) -> BTreeSet<&str> {
    log.lines().filter_map(|line| line.strip_prefix("published ")).collect()
}

/// The files in the folder `dumps` of a release.
pub struct Dumps {
    folder: PathBuf,
    written: Vec<String>,
}

impl Dumps {
    pub fn of(release: &str) -> Self {
        Self { folder: checkout().join("tests").join(release).join("dumps"), written: Vec::new() }
    }

    /// The text of the file `name`. One that is missing is written first.
    pub fn read(&mut self, name: String, make: impl FnOnce() -> String) -> String {
        let file = self.folder.join(&name);
        if !file.exists() {
            fs::write(&file, make()).unwrap();
            self.written.push(name);
        }
        fs::read_to_string(file).unwrap()
    }

    /// Consumers keep the ids of these messages, and parse their rows.
    pub fn check_messages(&mut self, chain: &str, messages: &BTreeSet<&str>) {
        let text = String::from_iter(messages.iter().flat_map(|line| [line, "\n"]));
        assert_eq!(self.read(format!("{chain}-messages.txt"), || text.clone()), text);
    }

    pub fn check_none_was_missing(self) {
        assert_eq!(self.written, [""; 0], "these were missing, and have been written");
    }
}

pub fn check_flags(package: &Package) {
    for line in package.read("flags.txt").lines() {
        let (command, flags) = line.split_once(':').unwrap();
        let help = match command.split_once(' ').unwrap_or((command, "")) {
            ("supra-indexer", subcommand) => package.cli(&format!("{subcommand} --help")),
            (_, subcommand) => package.run(&format!("{subcommand} --help")),
        };
        let help = help.succeeded();
        let words = BTreeSet::from_iter(help.split([' ', '\n', '=', ']', ':']));
        assert_eq!(flags.split_whitespace().find(|flag| !words.contains(flag)), None, "{command}");
    }
}

/// Whether `reply` has all that `pinned` has. An object may have gained keys, and `"*"` is any value.
fn has(reply: &Value, pinned: &Value) -> bool {
    match (reply, pinned) {
        (Value::Object(own), Value::Object(old)) => {
            old.iter().all(|(key, old)| own.get(key).is_some_and(|own| has(own, old)))
        }
        (Value::Array(own), Value::Array(old)) => {
            own.len() == old.len() && own.iter().zip(old).all(|(own, old)| has(own, old))
        }
        _ => pinned == "*" || reply == pinned,
    }
}

/// Each line has a status, a path, and the JSON of the reply, of its first event, or a metric.
pub fn check_routes(api: &Api, routes: &str) {
    api.wait_for("/ready", r#""ready":true"#);
    for line in routes.lines() {
        let [status, path, pinned] = line.splitn(3, ' ').collect::<Vec<_>>().try_into().unwrap();
        let mut response = api.open(path);
        assert_eq!(response.status.to_string(), status, "{path}");
        if path == "/metrics" {
            assert!(response.text().lines().any(|own| own.starts_with(pinned)), "no {pinned}");
        } else {
            let reply =
                if path.contains("/stream") { json!(response.event()) } else { response.json() };
            assert!(has(&reply, &serde_json::from_str(pinned).unwrap()), "{path}: {reply}");
        }
    }
}
