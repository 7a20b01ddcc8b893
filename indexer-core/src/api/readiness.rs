//! Whether the data is up to date, and if not, why.

use std::collections::BTreeMap;
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::time::Instant;

use crate::config::ApiSettings;
use crate::db::checkpoints::State;
use crate::height::Height;
use crate::progress::{Activity, Snapshot, WorkerStatus};
use crate::registry::Registry;
use crate::status::{Entry, Kind, Status};

/// While no node answers, the lag is not known. The indexer stays ready for this long.
const MAX_NODE_OUTAGE: Duration = Duration::from_secs(5);

/// Readiness is computed for each request, since a stored flag could be stale.
pub(super) struct Readiness {
    /// The collectors and projections that it answers for.
    names: Vec<String>,
    limits: ApiSettings,
    seen: Mutex<BTreeMap<String, Seen>>,
}

/// A height, and when it was seen to change. The database does not say when it did.
struct Seen {
    height: Option<Height>,
    moved: Option<Instant>,
}

#[derive(Default)]
pub(super) struct Verdict {
    /// Why it is not ready.
    reasons: Vec<Finding>,
    /// What holds up a sink, and which tables are being rebuilt. Clients can still be served.
    warnings: Vec<Finding>,
}

struct Finding {
    summary: String,
    /// It may name a host, a role or a row, so it is not for a client without the token.
    detail: Option<String>,
}

impl Readiness {
    pub fn new(registry: &Registry, limits: ApiSettings) -> Self {
        let collectors = registry.collectors.iter().map(|collector| collector.name);
        let writers = registry.writers().into_iter().map(|writer| writer.cursor().name.clone());
        Self {
            names: collectors.map(str::to_owned).chain(writers).collect(),
            limits,
            seen: Mutex::default(),
        }
    }

    pub fn observe(&self, status: &Status) {
        let mut seen = self.seen.lock();
        for Entry { name, block_height, .. } in &status.collectors {
            let seen =
                seen.entry(name.clone()).or_insert(Seen { height: *block_height, moved: None });
            if seen.height != *block_height {
                *seen = Seen { height: *block_height, moved: Some(Instant::now()) };
            }
        }
    }

    /// `status` is absent if the database could not be read.
    pub fn evaluate(&self, status: Option<&Status>, live: &Snapshot) -> Verdict {
        let mut verdict = Verdict::default();
        if live.is_starting {
            let detail = live.start_waits_for.as_ref().map(|wait| wait.reason.clone());
            verdict.reasons.push(Finding { summary: "the indexer is starting".to_owned(), detail });
        }
        if let Some(time) = live.traffic.as_ref().and_then(|traffic| traffic.failing_for)
            && time > MAX_NODE_OUTAGE
        {
            verdict.add_reason(format!("no node has answered for {} s", time.as_secs()));
        }
        match status {
            Some(status) => self.evaluate_entries(status, live, &mut verdict),
            None => verdict.add_reason("the database is not ready".to_owned()),
        }
        for worker in &live.workers {
            let Some(hold_up) = &worker.hold_up else { continue };
            let summary = format!("`{}` is held up by {}", worker.name, hold_up.cause.phrase());
            let finding = Finding { summary, detail: Some(hold_up.reason.clone()) };
            match self.names.contains(&worker.name) {
                true => verdict.reasons.push(finding),
                false => verdict.warnings.push(finding),
            }
        }
        verdict
    }

    fn evaluate_entries(&self, status: &Status, live: &Snapshot, verdict: &mut Verdict) {
        self.observe(status);
        let worker_named = |name: &str| live.workers.iter().find(|worker| worker.name == name);
        for name in &self.names {
            let worker = worker_named(name);
            let is_its_rebuild =
                |entry: &&Entry| entry.rebuild().is_some_and(|rebuild| rebuild.of == *name);
            let rebuild = status.projections.iter().find(is_its_rebuild);
            let finding = match status.entries().find(|entry| entry.name == *name) {
                // Outdated tables are whole, and are being replaced.
                Some(entry) => problem(entry, worker)
                    .filter(|_| rebuild.is_none() || entry.state != "outdated")
                    .or_else(|| self.slowness(entry, worker).map(|why| Finding::about(name, &why))),
                None => Some(Finding::about(name, "has not started")),
            };
            match rebuild {
                Some(rebuild) => verdict.add_rebuild(
                    rebuild,
                    worker_named(&rebuild.name),
                    finding,
                    worker.is_some(),
                ),
                None => verdict.reasons.extend(finding),
            }
        }
        for past in status.collectors.iter().filter(|entry| entry.name.contains('/')) {
            let findings =
                if past.state == "stopped" { &mut verdict.reasons } else { &mut verdict.warnings };
            findings.push(Finding::about(
                &past.name,
                &format!("is {}, so its table lacks some of the past", past.state),
            ));
        }
        let sinks =
            status.projections.iter().filter(|entry| entry.is_sink() && entry.problem.is_some());
        verdict.warnings.extend(sinks.filter_map(|sink| problem(sink, worker_named(&sink.name))));
    }

    /// How it is too far behind, or has stood still for too long.
    fn slowness(&self, entry: &Entry, worker: Option<&WorkerStatus>) -> Option<String> {
        let (lag, age) = match (worker, &entry.kind) {
            (_, Kind::Consumer { lag_blocks, .. }) => (*lag_blocks, Some(Duration::ZERO)),
            (Some(worker), _) => (worker.lag, Some(worker.since_progress)),
            (None, _) => {
                let moved = self.seen.lock().get(&entry.name).and_then(|seen| seen.moved);
                (0, moved.map(|moved| moved.elapsed()))
            }
        };
        if lag > self.limits.ready_max_lag {
            return Some(format!("is {lag} blocks behind"));
        }
        let is_done = worker.is_some_and(|worker| worker.activity == Activity::Done);
        match age {
            _ if is_done || self.limits.ready_max_age.is_zero() => None,
            Some(age) if age <= self.limits.ready_max_age => None,
            Some(age) => Some(format!("has not moved for {} s", age.as_secs())),
            None => Some("has not yet been seen to move".to_owned()),
        }
    }
}

/// What is known to be wrong with `entry`. It leaves out a hold-up that `worker` reports itself.
fn problem(entry: &Entry, worker: Option<&WorkerStatus>) -> Option<Finding> {
    if worker.is_some_and(|worker| worker.activity == Activity::Stopped) {
        return Some(Finding::about(&entry.name, "has stopped"));
    }
    let mut finding = Finding::about(&entry.name, &format!("is {}", entry.state));
    let Some(problem) = &entry.problem else {
        return (entry.state == "outdated").then_some(finding);
    };
    if problem.state == State::Blocked {
        if worker.is_some_and(|worker| worker.hold_up.is_some()) {
            return None;
        }
        finding.detail = Some(problem.reason.clone());
    }
    Some(finding)
}

impl Verdict {
    pub fn is_ready(&self) -> bool {
        self.reasons.is_empty()
    }

    pub fn to_json(&self, has_details: bool) -> Value {
        let texts = |findings: &[Finding]| {
            Value::from_iter(findings.iter().map(|finding| finding.text(has_details)))
        };
        json!({
            "ready": self.is_ready(),
            "reasons": texts(&self.reasons),
            "warnings": texts(&self.warnings),
        })
    }

    /// The old tables are whole while `rebuild` is under way, so `of_old_tables` is only a warning,
    /// unless this replica has an older version and answers for nothing else.
    ///
    /// A new version that cannot get on is not ready, so that a deploy does not stop the old one for it.
    fn add_rebuild(
        &mut self,
        rebuild: &Entry,
        worker: Option<&WorkerStatus>,
        of_old_tables: Option<Finding>,
        runs_old_tables: bool,
    ) {
        match runs_old_tables && worker.is_none() {
            true => self.reasons.extend(of_old_tables),
            false => self.warnings.extend(of_old_tables),
        }
        let is_new_version = worker.is_some() && !runs_old_tables;
        let is_blocked =
            rebuild.problem.as_ref().is_some_and(|problem| problem.state == State::Blocked);
        match problem(rebuild, worker) {
            Some(finding) if is_new_version && !is_blocked => self.reasons.push(finding),
            Some(finding) => self.warnings.push(finding),
            None => self.warnings.push(Finding::about(&rebuild.name, "is under way")),
        }
    }

    fn add_reason(&mut self, summary: String) {
        self.reasons.push(Finding { summary, detail: None });
    }
}

impl Finding {
    fn about(name: &str, predicate: &str) -> Self {
        Self { summary: format!("`{name}` {predicate}"), detail: None }
    }

    fn text(&self, has_details: bool) -> String {
        match self.detail.as_ref().filter(|_| has_details) {
            Some(detail) => format!("{}: {detail}", self.summary),
            None => self.summary.clone(),
        }
    }
}
