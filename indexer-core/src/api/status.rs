//! `/status` and `/ready`: what the database says, with what this process knows.

use std::collections::BTreeMap;
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::time::Instant;

use super::Api;
use super::reply::Refusal;
use crate::commands::status::{Entry, Kind, Status};
use crate::config::ApiSettings;
use crate::program::Program;
use crate::progress::{Activity, Reading, Snapshot, StreamState};

/// While no node answers, the lag is not known. For this long that is let pass.
const BLIND_PATIENCE: Duration = Duration::from_secs(5);

/// Judges anew at each request. A flag that was once set would outlive the truth.
pub(super) struct Readiness {
    /// For each collector and projection, its height and when that was first seen.
    seen: Mutex<BTreeMap<&'static str, (Option<i64>, Instant)>>,
}

impl Readiness {
    pub fn new(program: &Program) -> Self {
        let collectors = program.collectors.iter().map(|collector| collector.name);
        let names = collectors.chain(program.projections.iter().map(|projection| projection.name));
        Self { seen: Mutex::new(names.map(|name| (name, (None, Instant::now()))).collect()) }
    }

    /// Why it is not ready.
    fn objections(&self, status: &Status, live: &Snapshot, limits: &ApiSettings) -> Vec<String> {
        let mut objections = Vec::new();
        if let Some(time) = live.traffic.as_ref().and_then(|traffic| traffic.failing_for)
            && time > BLIND_PATIENCE
        {
            objections.push(format!("no node has answered for {} s", time.as_secs()));
        }
        for (name, seen) in self.seen.lock().iter_mut() {
            let reading = live.readings.iter().find(|reading| reading.name == *name);
            // A process that indexes answers for what it runs, and one that only serves for all.
            if reading.is_none() && !live.readings.is_empty() {
                continue;
            }
            let mut entries = status.collectors.iter().chain(&status.projections);
            let Some(entry) = entries.find(|entry| entry.name == *name) else {
                objections.push(format!("`{name}` has not started"));
                continue;
            };
            if seen.0 != entry.block_height {
                *seen = (entry.block_height, Instant::now());
            }
            objections.extend(
                objection(entry, reading, seen.1.elapsed(), limits)
                    .map(|why| format!("`{name}` {why}")),
            );
        }
        objections
    }
}

fn objection(
    entry: &Entry,
    reading: Option<&Reading>,
    unchanged_for: Duration,
    limits: &ApiSettings,
) -> Option<String> {
    let (lag, age) = match (reading, &entry.kind) {
        (_, Kind::Projection { blocks_behind, .. }) => {
            (blocks_behind.cast_unsigned(), Duration::ZERO)
        }
        (Some(reading), _) => (reading.lag, reading.since_progress),
        (None, _) => (0, unchanged_for),
    };
    match reading.map(|reading| reading.activity) {
        Some(Activity::Stopped) => Some("has stopped".to_owned()),
        _ if entry.problem.is_some() || entry.state == "outdated" => {
            Some(format!("is {}", entry.state))
        }
        _ if lag > limits.ready_max_lag => Some(format!("is {lag} blocks behind")),
        Some(Activity::Done) => None,
        _ => (age > limits.ready_max_age).then(|| format!("has not moved for {} s", age.as_secs())),
    }
}

/// Everything, at one moment.
pub(super) struct Overview {
    pub status: Status,
    pub live: Snapshot,
    pub objections: Vec<String>,
}

impl Overview {
    pub async fn of(api: &Api) -> Result<Self, Refusal> {
        let (status, live) = (api.read(Status::read).await?, api.board.snapshot());
        let mut objections = api.readiness.objections(&status, &live, &api.settings);
        if api.board.is_starting() {
            objections.insert(0, "the indexer is starting".to_owned());
        }
        Ok(Self { status, live, objections })
    }

    pub fn to_json(&self, api: &Api) -> Value {
        let entry = |entry: &Entry| {
            let reading = self.live.readings.iter().find(|reading| reading.name == entry.name);
            let mut json = json!(entry);
            json["live"] = reading.map(live).into();
            json
        };
        json!({
            "chain": format!("{:?}", api.chain).to_lowercase(),
            "chain_id": self.status.chain_id,
            "tip": self.live.tip,
            "stream": stream_name(&self.live.stream),
            "ready": self.objections.is_empty(),
            "reasons": self.objections,
            "collectors": Value::from_iter(self.status.collectors.iter().map(entry)),
            "projections": Value::from_iter(self.status.projections.iter().map(entry)),
        })
    }
}

pub(super) fn stream_name(stream: &StreamState) -> &'static str {
    match stream {
        StreamState::Off => "off",
        StreamState::Down(_) => "down",
        StreamState::Flowing => "flowing",
    }
}

fn live(reading: &Reading) -> Value {
    json!({
        "activity": reading.activity.name(),
        "reason": reading.reason,
        "lag": reading.lag,
        "share_done": reading.share_done,
        "events": reading.events,
        "events_per_second": reading.events_per_second,
        "seconds_left": reading.time_left.map(|left| left.as_secs_f64()),
    })
}
