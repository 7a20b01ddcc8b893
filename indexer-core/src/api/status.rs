//! `/status` and `/ready`: what the database says, with what this process knows.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::time::Instant;

use super::Api;
use super::reader::Purpose;
use super::reply::Refusal;
use crate::commands::status::{Entry, Kind, Status};
use crate::config::ApiSettings;
use crate::program::Program;
use crate::progress::{Activity, Reading, Snapshot, StreamState};

/// While no node answers, the lag is not known. For this long that is let pass.
const BLIND_PATIENCE: Duration = Duration::from_secs(5);

/// Judges anew at each request. A flag that was once set would outlive the truth.
pub(super) struct Readiness {
    /// The collectors and projections that it answers for.
    names: Vec<&'static str>,
    seen: Mutex<BTreeMap<String, Seen>>,
}

/// A height, and when it was seen to change. The database does not say when it did.
struct Seen {
    height: Option<i64>,
    moved: Option<Instant>,
}

impl Readiness {
    pub fn new(program: &Program) -> Self {
        let collectors = program.collectors.iter().map(|collector| collector.name);
        let names = collectors.chain(program.projections.iter().map(|projection| projection.name));
        Self { names: names.collect(), seen: Mutex::default() }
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

    /// Why it is not ready.
    fn objections(&self, status: &Status, live: &Snapshot, limits: &ApiSettings) -> Vec<String> {
        self.observe(status);
        let mut objections = Vec::new();
        if let Some(time) = live.traffic.as_ref().and_then(|traffic| traffic.failing_for)
            && time > BLIND_PATIENCE
        {
            objections.push(format!("no node has answered for {} s", time.as_secs()));
        }
        for &name in &self.names {
            let reading = live.readings.iter().find(|reading| reading.name == name);
            let moved = self.seen.lock().get(name).and_then(|seen| seen.moved);
            let mut entries = status.collectors.iter().chain(&status.projections);
            let why = match entries.find(|entry| entry.name == name) {
                Some(entry) => objection(entry, reading, moved, limits),
                None => Some("has not started".to_owned()),
            };
            objections.extend(why.map(|why| format!("`{name}` {why}")));
        }
        objections
    }
}

fn objection(
    entry: &Entry,
    reading: Option<&Reading>,
    moved: Option<Instant>,
    limits: &ApiSettings,
) -> Option<String> {
    let (lag, age) = match (reading, &entry.kind) {
        (_, Kind::Projection { lag_blocks, .. }) => {
            (lag_blocks.cast_unsigned(), Some(Duration::ZERO))
        }
        (Some(reading), _) => (reading.lag, Some(reading.since_progress)),
        (None, _) => (0, moved.map(|moved| moved.elapsed())),
    };
    match reading.map(|reading| reading.activity) {
        Some(Activity::Stopped) => Some("has stopped".to_owned()),
        _ if entry.problem.is_some() || entry.state == "outdated" => {
            Some(format!("is {}", entry.state))
        }
        _ if lag > limits.ready_max_lag => Some(format!("is {lag} blocks behind")),
        Some(Activity::Done) => None,
        _ if limits.ready_max_age.is_zero() => None,
        _ => match age {
            Some(age) if age <= limits.ready_max_age => None,
            Some(age) => Some(format!("has not moved for {} s", age.as_secs())),
            None => Some("has not yet been seen to move".to_owned()),
        },
    }
}

/// Everything, at one moment.
pub(super) struct Overview {
    pub status: Arc<Status>,
    pub live: Snapshot,
    pub objections: Vec<String>,
}

impl Overview {
    pub async fn of(api: &Api) -> Result<Self, Refusal> {
        let read = async { api.reader.read(Purpose::Probe, Status::read).await.map(Arc::new) };
        let status = api.status.get(read).await?;
        let live = api.board.snapshot();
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
            "chain": api.chain.to_string().to_lowercase(),
            "chain_id": self.status.chain_id,
            "tip_height": self.live.tip,
            "node_stream": stream_name(&self.live.stream),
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
        "lag_blocks": reading.lag,
        "share_done": reading.share_done,
        "events": reading.events,
        "events_per_second": reading.events_per_second,
        "seconds_left": reading.time_left.map(|left| left.as_secs_f64()),
    })
}
