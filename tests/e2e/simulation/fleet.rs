//! The indexer's processes, which are killed and frozen, and restarted as a supervisor would.

use std::net::TcpStream;
use std::process::Command;
use std::time::Duration;

use fastrand::Rng;

use super::SECRET;
use super::outlets::Outlets;
use super::storage::{Storage, limit_file_size};
use super::worlds::{PROCESS_HEADER, World};
use crate::support::{Api, Db, Process, command, in_shell, raise_descriptor_limit, wait_until};

const DESCRIPTOR_LIMIT: usize = 448;
const IDLE_CLIENTS: usize = DESCRIPTOR_LIMIT + 50;
const CONNECT_TIMEOUT: Duration = Duration::from_millis(100);

pub struct Fleet {
    launcher: Launcher,
    members: Vec<Member>,
    idle_clients: Vec<TcpStream>,
    /// The subcommand `rebuild`.
    rebuild: Option<Process>,
}

struct Launcher {
    command: Command,
    outlets: Outlets,
    /// The rules for `--keep`, if any.
    keep: Option<String>,
    started: usize,
}

struct Member {
    process: Process,
    is_frozen: bool,
    is_stopping: bool,
}

impl Fleet {
    pub fn new(
        world: &dyn World,
        storage: &Storage,
        size: usize,
        kept_blocks: Option<u64>,
    ) -> Self {
        let rules = |count| {
            Vec::from_iter(world.tables().iter().map(|(table, _)| format!("{table}={count}blocks")))
        };
        raise_descriptor_limit();
        let flags = format!("{} --first-block 0 --listen 0 --header x-key:{SECRET}", world.flags());
        let mut launcher = Launcher {
            command: command(world.program(), "", &Db::at(storage.url()), &flags),
            outlets: Outlets::new(world.tables()),
            keep: kept_blocks.map(|count| rules(count).join(",")),
            started: 0,
        };
        let members = (0..size).map(|_| launcher.start()).collect();
        Self { launcher, members, idle_clients: Vec::new(), rebuild: None }
    }

    /// Restarts those that have exited, which they may only when told to, or when they cannot start.
    pub fn supervise(&mut self) {
        for n in 0..self.members.len() {
            if self.members[n].process.has_exited() {
                let Member { process, is_stopping, .. } = self.replace(n);
                let finished = process.finish();
                let has_started = finished.output.contains("indexing chain");
                let is_allowed = match finished.code {
                    Some(0) => is_stopping,
                    Some(1) => !has_started,
                    None => is_stopping && !has_started,
                    Some(_) => false,
                };
                let (code, signal) = (finished.code, finished.signal);
                assert!(is_allowed, "status {code:?}, signal {signal:?}:\n{}", finished.output);
            }
        }
    }

    pub fn strike(&mut self, random: &mut Rng) {
        let n = random.usize(..self.members.len());
        let member = &mut self.members[n];
        match random.u8(..6) {
            _ if member.is_frozen => member.set_frozen(false),
            0 | 1 => member.set_frozen(true),
            2 if !member.is_stopping => {
                member.is_stopping = true;
                member.process.signal("TERM");
            }
            3 => self.idle_clients = member.connect_idle_clients(),
            _ => drop(self.replace(n)),
        }
    }

    /// Now and then starts a rebuild of the reducer, or kills the last, which the replicas then finish.
    pub fn start_or_kill_rebuild(&mut self, random: &mut Rng) {
        match random.u8(..8) {
            0 => {
                self.kill_rebuild();
                self.rebuild =
                    Some(Process::start(self.launcher.command().args(["rebuild", "tallies"])));
            }
            1 | 2 => self.kill_rebuild(),
            _ => {}
        }
    }

    pub fn kill_rebuild(&mut self) {
        let log = self.rebuild.take().map(|process| process.output()).unwrap_or_default();
        assert!(
            [SECRET, "panicked", "have been deleted"].iter().all(|part| !log.contains(part)),
            "{log}"
        );
    }

    pub fn outlets(&self) -> &Outlets {
        &self.launcher.outlets
    }

    pub fn has_frozen(&self) -> bool {
        self.members.iter().any(|member| member.is_frozen)
    }

    pub fn set_disk_full(&self, is_full: bool) {
        self.members.iter().for_each(|member| limit_file_size(member.process.id(), is_full));
    }

    /// Frees the disk and thaws all, except up to `spared` whose work another can take.
    pub fn heal(&mut self, spared: usize) {
        self.set_disk_full(false);
        let spared = spared.min(self.members.len() - 1);
        let frozen = self.members.iter_mut().filter(|member| member.is_frozen);
        frozen.skip(spared).for_each(|member| member.set_frozen(false));
    }

    pub fn has_logged(&self, part: &str) -> bool {
        self.members.iter().any(|member| member.process.output().contains(part))
    }

    /// Waits until each has exited over a chain that is not the database's.
    pub fn check_all_refuse(&mut self) {
        for mut member in self.members.drain(..).filter(|member| !member.is_stopping) {
            wait_until("it refuses the new chain", || member.process.has_exited());
            member.check_log_has_none_of(&[SECRET, "panicked"]);
            member.process.finish().exited(1, &["has another chain than the database"]);
        }
    }

    /// Kills all, and returns what they have delivered to.
    pub fn stop(self) -> Outlets {
        self.members.iter().for_each(Member::check_log);
        drop(self.members);
        self.launcher.outlets
    }

    fn replace(&mut self, n: usize) -> Member {
        self.members[n].check_log();
        std::mem::replace(&mut self.members[n], self.launcher.start())
    }
}

impl Launcher {
    fn start(&mut self) -> Member {
        self.started += 1;
        Member {
            process: Process::start(&mut self.command()),
            is_frozen: false,
            is_stopping: false,
        }
    }

    fn command(&self) -> Command {
        // With `XFSZ` ignored, a write past the limit on file size fails as on a full disk.
        let script = format!(r#"trap "" XFSZ; ulimit -n {DESCRIPTOR_LIMIT}; exec "$@""#);
        let mut command = in_shell(&script, &self.command);
        command.args(["--header", &format!("{PROCESS_HEADER}:{}", self.started)]);
        // A reducer's cache holds every row, a few of them, or none.
        command.args(["--cache-mib", ["0", "32", "0.002"][self.started % 3]]);
        self.outlets.add_to(&mut command);
        command.envs(self.keep.iter().map(|rules| ("INDEXER_KEEP", rules)));
        command
    }
}

impl Member {
    /// Opens more connections to its API than it may have descriptors, and sends nothing on them.
    fn connect_idle_clients(&mut self) -> Vec<TcpStream> {
        let address = Api::address_of(&self.process).filter(|_| !self.process.has_exited());
        let Some(address) = address else { return Vec::new() };
        let connect = |_| TcpStream::connect_timeout(&address, CONNECT_TIMEOUT).ok();
        (0..IDLE_CLIENTS).map_while(connect).collect()
    }

    fn set_frozen(&mut self, is_frozen: bool) {
        self.is_frozen = is_frozen;
        self.process.signal(if is_frozen { "STOP" } else { "CONT" });
    }

    fn check_log(&self) {
        self.check_log_has_none_of(&[SECRET, "panicked", "` stopped", "Too many open files"]);
    }

    fn check_log_has_none_of(&self, parts: &[&str]) {
        let log = self.process.output();
        assert!(parts.iter().all(|part| !log.contains(part)), "{log}");
    }
}
