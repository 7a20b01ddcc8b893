//! `/metrics`, in the text format of Prometheus.

use std::fmt::Display;

use super::status::{Overview, stream_name};
use crate::progress::{Histogram, Snapshot, WorkerStatus};
use crate::status::{Entry, Kind};

/// `stored` is absent while the database does not answer, when the rest matters most.
pub(super) fn render(live: &Snapshot, stored: Option<&Overview>) -> String {
    let mut text = Exposition::default();
    let entries = || {
        stored.into_iter().flat_map(|overview| {
            overview.status.collectors.iter().chain(&overview.status.projections)
        })
    };
    let unresolved = |entry: &Entry| match entry.kind {
        Kind::Collector { unresolved_errors, .. } => Some((named(&entry.name), unresolved_errors)),
        Kind::Consumer { .. } => None,
    };
    let possible_losses = |entry: &Entry| match entry.kind {
        Kind::Collector { possible_losses, .. } => Some((named(&entry.name), possible_losses)),
        Kind::Consumer { .. } => None,
    };
    let is_ready = stored.is_some_and(|overview| overview.verdict.is_ready());
    text.family(
        "ready",
        "gauge",
        "Whether /ready succeeds.",
        [(String::new(), u8::from(is_ready))],
    );
    text.family(
        "tip_height",
        "gauge",
        "The newest block that is known.",
        live.tip.map(|tip| (String::new(), tip)),
    );
    let heights = entries().filter_map(|entry| Some((named(&entry.name), entry.block_height?)));
    text.family("block_height", "gauge", "The last block that is committed.", heights);
    text.family(
        "unresolved_errors",
        "gauge",
        "Events in ingestion_errors without a row.",
        entries().filter_map(unresolved),
    );
    text.family(
        "possible_losses",
        "gauge",
        "Unresolved errors that only say that a transaction may have had more events.",
        entries().filter_map(possible_losses),
    );
    let set_aside = entries()
        .filter(|entry| entry.is_sink())
        .map(|sink| (named(&sink.name), sink.set_aside().map_or(0, |it| it.rows)));
    text.family(
        "set_aside_rows",
        "gauge",
        "Rows that a sink's receiver has refused for good.",
        set_aside,
    );

    let each = |value: fn(&WorkerStatus) -> f64| {
        live.workers.iter().map(move |worker| (named(&worker.name), value(worker)))
    };
    text.family(
        "lag_blocks",
        "gauge",
        "Blocks that could be taken now.",
        each(|worker| worker.lag as f64),
    );
    text.family(
        "progress_age_seconds",
        "gauge",
        "Time since it last moved.",
        each(|worker| worker.since_progress.as_secs_f64()),
    );
    text.family(
        "events_total",
        "counter",
        "Events stored or handled in this run.",
        each(|worker| worker.events as f64),
    );
    text.family(
        "errors_total",
        "counter",
        "Events sent to ingestion_errors in this run.",
        each(|worker| worker.errors as f64),
    );
    let activities = live.workers.iter().map(|worker| {
        (format!("{},activity=\"{}\"", named(&worker.name), worker.activity.name()), 1)
    });
    text.family("activity", "gauge", "What it is doing.", activities);
    let hold_ups = live.workers.iter().filter_map(|worker| {
        let cause = worker.hold_up.as_ref()?.cause.name();
        Some((format!("{},cause=\"{cause}\"", named(&worker.name)), 1))
    });
    text.family("held_up", "gauge", "What has held it up for some seconds.", hold_ups);

    let outcomes = live.traffic.iter().flat_map(|traffic| &traffic.outcomes);
    text.family(
        "node_requests_total",
        "counter",
        "Requests to the nodes.",
        outcomes.map(|(outcome, count)| (format!("outcome=\"{outcome}\""), count)),
    );
    let states = ["off", "down", "flowing"]
        .map(|state| (format!("state=\"{state}\""), u8::from(state == stream_name(&live.stream))));
    text.family("node_stream_state", "gauge", "The state of the stream of new blocks.", states);

    text.family("commit_seconds", "histogram", "Time that a commit takes.", None::<(String, u8)>);
    for WorkerStatus { name, commits, .. } in &live.workers {
        let bounds = Histogram::BOUNDS.iter().map(f64::to_string).chain(["+Inf".to_owned()]);
        for (bound, count) in bounds.zip(commits.within.iter().chain([&commits.count])) {
            text.sample("commit_seconds_bucket", &format!("{},le=\"{bound}\"", named(name)), count);
        }
        text.sample("commit_seconds_sum", &named(name), commits.seconds);
        text.sample("commit_seconds_count", &named(name), commits.count);
    }
    text.0
}

fn named(name: &str) -> String {
    format!("name=\"{}\"", name.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n"))
}

#[derive(Default)]
struct Exposition(String);

impl Exposition {
    fn family(
        &mut self,
        name: &str,
        kind: &str,
        help: &str,
        samples: impl IntoIterator<Item = (String, impl Display)>,
    ) {
        self.0 += &format!("# HELP indexer_{name} {help}\n# TYPE indexer_{name} {kind}\n");
        for (labels, value) in samples {
            self.sample(name, &labels, value);
        }
    }

    fn sample(&mut self, name: &str, labels: &str, value: impl Display) {
        let labels = if labels.is_empty() { String::new() } else { format!("{{{labels}}}") };
        self.0 += &format!("indexer_{name}{labels} {value}\n");
    }
}
