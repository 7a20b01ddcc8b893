//! Each worker as the overview shows it, from the program, the database and this process together.

use std::collections::BTreeSet;

use serde::Serialize;
use serde_json::{Value, json};

use super::summary::Summary;
use crate::db::checkpoints::{HELP_FOR_ERRORS, is_name_of_rebuild, rebuild_name};
use crate::db::set_aside;
use crate::height::Height;
use crate::progress::{ShownState, Snapshot, WorkerStatus};
use crate::registry::Registry;
use crate::status::{Entry, Kind, Status};

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Role {
    Collector,
    Lookup,
    Projection,
    Rebuild,
    Sink,
}

/// The workers that the program defines, whether or not they have a checkpoint yet.
pub(in crate::api) struct ProgramWorkers {
    all: Vec<(String, Role)>,
    /// Those that `--events` leaves in.
    chosen: BTreeSet<String>,
}

pub(super) struct Worker<'a> {
    name: &'a str,
    pub role: Role,
    /// Whether the program has it, and `--events` leaves it in.
    pub is_chosen: bool,
    stored: Option<&'a Entry>,
    live: Option<&'a WorkerStatus>,
    pub summary: Summary,
    /// The chain's newest block or the last block of the run, where that is known.
    goal: Option<Height>,
}

impl ProgramWorkers {
    pub fn new(whole: &Registry, narrowed: &Registry) -> Self {
        let chosen = names_and_roles(narrowed).into_iter().map(|(name, _)| name).collect();
        Self { all: names_and_roles(whole), chosen }
    }

    /// The program's workers, and then any others that the database or this process has.
    pub(super) fn describe<'a>(
        &'a self,
        status: Option<&'a Status>,
        live: &'a Snapshot,
    ) -> Vec<Worker<'a>> {
        let entries = || status.into_iter().flat_map(Status::entries);
        let of_program = self.all.iter().map(|(name, role)| (&**name, *role));
        let stored = entries().map(|entry| (&*entry.name, Role::of_entry(entry)));
        let running = live.workers.iter().map(|worker| (&*worker.name, Role::of_extra(worker)));
        let mut seen = BTreeSet::new();
        let all = of_program.chain(stored).chain(running).filter(|(name, _)| seen.insert(*name));
        let all = Vec::from_iter(all);
        all.into_iter().map(|(name, role)| self.worker(name, role, status, live)).collect()
    }

    fn worker<'a>(
        &self,
        name: &'a str,
        role: Role,
        status: Option<&'a Status>,
        run: &'a Snapshot,
    ) -> Worker<'a> {
        let stored = find_entry(status, name);
        let live = run.workers.iter().find(|worker| worker.name == name);
        let problem = stored.and_then(|entry| entry.problem.as_ref());
        let is_chosen = self.chosen.iter().any(|own| is_work_of(own, name));
        let summary = match (live, problem) {
            (Some(worker), _) => Summary::of_worker(worker, problem),
            _ if run.is_starting && is_chosen => {
                Summary::without_help(Summary::of_start(run).state)
            }
            (None, Some(problem)) => Summary::of_problem(problem),
            (None, None) if is_chosen => summarise_absent(name, status),
            (None, None) => self.summarise_left_out(name),
        };
        let goal = run.newest_block.map(|newest| newest.min(run.last_block.unwrap_or(newest)));
        Worker { name, role, is_chosen, stored, live, summary, goal }
    }

    fn summarise_left_out(&self, name: &str) -> Summary {
        let cause = match self.all.iter().any(|(own, _)| is_work_of(own, name)) {
            true => "`--events` leaves it out of this process",
            false => "the database has it, and this program or its flags do not",
        };
        Summary::new(ShownState::LeftOut).because(cause)
    }
}

/// A rebuild and the past of an added version are named after their `owner`, with a `/`.
fn is_work_of(owner: &str, name: &str) -> bool {
    name.strip_prefix(owner).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

fn find_entry<'a>(status: Option<&'a Status>, name: &str) -> Option<&'a Entry> {
    status?.entries().find(|entry| entry.name == name)
}

/// For one of the program's workers that this process does not run, and that has no problem.
fn summarise_absent(name: &str, status: Option<&Status>) -> Summary {
    let rebuilding = Summary::new(ShownState::Rebuilding);
    if is_name_of_rebuild(name) {
        rebuilding.because("this process does not run it; if no other will, `drop` it")
    } else if find_entry(status, &rebuild_name(name)).is_some() {
        rebuilding.because("its tables are served as they are until the rebuild replaces them")
    } else if find_entry(status, name).is_some_and(Entry::is_outdated_by_a_change) {
        Summary::new(ShownState::Outdated).because("a table that it has read has changed")
    } else {
        Summary::new(ShownState::Unknown)
    }
}

fn names_and_roles(registry: &Registry) -> Vec<(String, Role)> {
    let collectors = registry.collectors.iter().map(|it| (it.name.to_owned(), Role::Collector));
    let lookups = registry.lookups.iter().map(|it| (it.name().to_owned(), Role::Lookup));
    let projections =
        registry.projections.iter().map(|it| (it.name().to_owned(), Role::Projection));
    let sinks = registry.sink_consumers();
    let sinks = sinks.iter().map(|sink| (sink.cursor().name.clone(), Role::Sink));
    collectors.chain(lookups).chain(projections).chain(sinks).collect()
}

impl Role {
    fn of_entry(entry: &Entry) -> Self {
        match &entry.kind {
            Kind::Collector { .. } => Self::Collector,
            Kind::Consumer { rebuild: Some(_), .. } => Self::Rebuild,
            Kind::Consumer { version: None, .. } => Self::Sink,
            Kind::Consumer { is_lookup: true, .. } => Self::Lookup,
            Kind::Consumer { .. } => Self::Projection,
        }
    }

    /// That of a worker which the program does not name: a rebuild, or the past of an added version.
    fn of_extra(worker: &WorkerStatus) -> Self {
        if is_name_of_rebuild(&worker.name) { Self::Rebuild } else { Self::Collector }
    }
}

impl Worker<'_> {
    /// A collector's checkpoint may be some empty blocks behind what it has reached.
    fn height(&self) -> Option<Height> {
        let reached = self.live.map(|live| live.height).filter(|it| *it >= Height::GENESIS);
        reached.or_else(|| self.stored?.block_height)
    }

    pub fn blocks_behind(&self) -> Option<u64> {
        // The past of an added version ends before the chain does.
        if self.summary.state == ShownState::Done {
            return Some(0);
        }
        let reached = self.height().or_else(|| Some(self.stored?.first_block.previous()))?;
        Some(self.goal?.blocks_above(reached))
    }

    fn share_done(&self) -> Option<f64> {
        let of_rebuild = self.stored.and_then(Entry::rebuild).map(|rebuild| rebuild.share_done);
        let has_resumed = |live: &&WorkerStatus| live.shown != ShownState::Starting;
        let is_goal_known = self.goal.is_some();
        self.live
            .filter(|live| is_goal_known && has_resumed(live))
            .map(|live| live.share_done)
            .or(of_rebuild)
    }

    pub fn to_json(&self) -> Value {
        let time_left = self.live.and_then(|live| live.time_left);
        let mut json = json!({
            "name": self.name,
            "role": self.role,
            "summary": self.summary.to_json(),
            "block_height": self.height(),
            "blocks_behind": self.blocks_behind(),
            "share_done": self.share_done(),
            "events_per_second": self.live.map(|live| live.events_per_second),
            "seconds_left": time_left.map(|left| left.as_secs_f64()),
        });
        match self.stored.map(|entry| &entry.kind) {
            Some(Kind::Collector { event_type, unresolved_errors, pruned_through, .. }) => {
                json["event_type"] = json!(event_type);
                json["pruned_through"] = json!(pruned_through);
                json["errors"] = json!({ "rows": unresolved_errors, "help": HELP_FOR_ERRORS });
            }
            Some(Kind::Consumer { inputs, lag_blocks, set_aside, .. }) => {
                json["inputs"] = json!(inputs);
                json["blocks_behind_inputs"] = json!(lag_blocks);
                if let Some(set_aside::Summary { rows, reason, .. }) = set_aside {
                    json["set_aside"] =
                        json!({ "rows": rows, "reason": reason, "help": set_aside::HELP });
                }
            }
            None => {}
        }
        json
    }
}
