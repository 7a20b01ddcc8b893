//! The indexer's processes, which are killed and frozen, and restarted as a supervisor would.

use std::fs;
use std::process::Command;

use fastrand::Rng;
use tempfile::NamedTempFile;

use super::SECRET;
use super::storage::{Storage, limit_file_size};
use super::worlds::World;
use crate::support::{Db, Process, command};

pub struct Fleet {
    command: Command,
    members: Vec<Member>,
    sink: NamedTempFile,
}

struct Member {
    process: Process,
    is_frozen: bool,
    is_stopping: bool,
}

impl Fleet {
    pub fn new(world: &dyn World, storage: &Storage, size: usize) -> Self {
        let flags = format!("{} --first-block 0 --header x-key:{SECRET}", world.flags());
        let (plain, sink) = (
            command(world.program(), "", &Db::at(storage.url()), &flags),
            NamedTempFile::new().unwrap(),
        );
        // A write past the limit on file size then fails, as on a full disk, and kills nobody.
        let mut command = Command::new("/bin/sh");
        command
            .args(["-c", r#"trap "" XFSZ; exec "$@""#, "sh"])
            .arg(plain.get_program())
            .args(plain.get_args());
        command.env_clear().envs(plain.get_envs().filter_map(|(name, value)| Some((name, value?))));
        command.env("SINK", sink.path());
        let members = (0..size).map(|_| Member::start(&mut command)).collect();
        Self { command, members, sink }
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
                assert!(is_allowed, "it exited with {:?}:\n{}", finished.code, finished.output);
            }
        }
    }

    pub fn strike(&mut self, random: &mut Rng) {
        let n = random.usize(..self.members.len());
        let member = &mut self.members[n];
        match random.u8(..5) {
            _ if member.is_frozen => member.set_frozen(false),
            0 | 1 => member.set_frozen(true),
            2 if !member.is_stopping => {
                member.is_stopping = true;
                member.process.signal("TERM");
            }
            _ => drop(self.replace(n)),
        }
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

    /// Kills all, and returns what the sink has received.
    pub fn stop(self) -> String {
        self.members.iter().for_each(Member::check_log);
        drop(self.members);
        fs::read_to_string(self.sink.path()).unwrap()
    }

    fn replace(&mut self, n: usize) -> Member {
        self.members[n].check_log();
        std::mem::replace(&mut self.members[n], Member::start(&mut self.command))
    }
}

impl Member {
    fn start(command: &mut Command) -> Self {
        Self { process: Process::start(command), is_frozen: false, is_stopping: false }
    }

    fn set_frozen(&mut self, is_frozen: bool) {
        self.is_frozen = is_frozen;
        self.process.signal(if is_frozen { "STOP" } else { "CONT" });
    }

    fn check_log(&self) {
        let log = self.process.output();
        assert!([SECRET, "panicked", "` stopped"].iter().all(|part| !log.contains(part)), "{log}");
    }
}
