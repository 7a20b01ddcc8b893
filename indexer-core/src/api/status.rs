//! What the database says, with what this process knows.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::timeout;

use super::Api;
use super::reader::Purpose;
use super::readiness::Verdict;
use super::reply::Refusal;
use crate::progress::{Snapshot, StreamState, WorkerStatus};
use crate::status::{Entry, Status};

/// How long a probe waits for the database while a worker is held up. The same lock may hold up both.
const BRIEF_WAIT: Duration = Duration::from_secs(1);

/// Everything, at one moment.
pub(super) struct Overview {
    pub status: Arc<Status>,
    pub live: Snapshot,
    pub verdict: Verdict,
}

impl Overview {
    pub async fn of(api: &Api) -> Result<Self, Refusal> {
        let read = async { api.reader.read(Purpose::Probe, Status::read).await.map(Arc::new) };
        let status = api.status.get(read).await?;
        let live = api.run_progress.snapshot();
        let verdict = api.readiness.evaluate(Some(&status), &live);
        Ok(Self { status, live, verdict })
    }

    /// Like [`Self::of`], for a probe, which has something to say even without the database.
    pub async fn if_readable(api: &Api) -> Option<Self> {
        let wait =
            if api.run_progress.snapshot().is_held_up() { BRIEF_WAIT } else { Duration::MAX };
        timeout(wait, Self::of(api)).await.ok()?.ok()
    }

    pub fn to_json(&self, api: &Api) -> Value {
        let entry = |entry: &Entry| {
            let worker = self.live.workers.iter().find(|worker| worker.name == entry.name);
            let mut json = json!(entry);
            json["live"] = worker.map(live).into();
            json
        };
        let mut json = self.verdict.to_json(true);
        json["chain"] = api.chain.to_string().to_lowercase().into();
        json["chain_id"] = json!(self.status.chain_id);
        json["tip_height"] = json!(self.live.tip);
        json["node_stream"] = stream_name(&self.live.stream).into();
        json["collectors"] = self.status.collectors.iter().map(entry).collect();
        json["projections"] = self.status.projections.iter().map(entry).collect();
        if !self.status.notices.is_empty() {
            json["notices"] = json!(self.status.notices);
        }
        json
    }
}

pub(super) fn stream_name(stream: &StreamState) -> &'static str {
    match stream {
        StreamState::Off => "off",
        StreamState::Opening | StreamState::Down(_) => "down",
        StreamState::Flowing | StreamState::Silent => "flowing",
    }
}

fn live(worker: &WorkerStatus) -> Value {
    json!({
        "activity": worker.activity.name(),
        "reason": worker.reason,
        "lag_blocks": worker.lag,
        "share_done": worker.share_done,
        "events": worker.events,
        "events_per_second": worker.events_per_second,
        "seconds_left": worker.time_left.map(|left| left.as_secs_f64()),
    })
}
